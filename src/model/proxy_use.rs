//! How a client finds the sandbox's proxy, which is the only way out of most sandboxes.

/// What a client makes of `HTTPS_PROXY` and `NO_PROXY`, and how it is told better.
#[derive(Clone, Copy)]
pub struct ProxyUse {
    /// Set where it ignores `HTTPS_PROXY`: how to give it the proxy by hand.
    pub by_hand: Option<&'static str>,
    /// It takes a proxy from the settings of its files, which then outranks the sandbox's.
    pub has_setting: bool,
    /// The variables that outrank those settings and name a proxy. A sandbox that sets the first
    /// has done all that is needed.
    pub variables: &'static [&'static str],
    /// Those variables only have it follow `HTTPS_PROXY`, and are set to 1.
    pub is_switch: bool,
    /// The variables that outrank `NO_PROXY` for this client alone.
    pub exception_variables: &'static [&'static str],
    /// How it is sent to the proxy for a registry on loopback, where no such variable does that.
    pub for_loopback: ForLoopback,
    /// It understands address ranges in `NO_PROXY`, and not only names.
    pub reads_ranges: bool,
    /// It talks to a process of its own on a port that it picks at random.
    pub needs_own_sockets: bool,
}

/// A way to have one client ignore `NO_PROXY`, while other programs still go by it.
#[derive(Clone, Copy, PartialEq)]
pub enum ForLoopback {
    Nothing,
    /// It does so once it has a proxy of its own.
    OwnProxy,
    /// This wrapper empties the list.
    Wrapper(&'static str),
}

impl ProxyUse {
    pub const USUAL: Self = Self {
        by_hand: None,
        has_setting: true,
        variables: &[],
        is_switch: false,
        exception_variables: &[],
        for_loopback: ForLoopback::Nothing,
        reads_ranges: true,
        needs_own_sockets: false,
    };
}
