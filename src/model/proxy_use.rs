//! How a client finds the sandbox's proxy, which is the only way out of most sandboxes.

/// How a client treats `HTTPS_PROXY` and `NO_PROXY`, and how to override that behaviour.
#[derive(Clone, Copy)]
pub struct ProxyUse {
    /// Instructions for setting the proxy by hand. Set only if the client ignores `HTTPS_PROXY`.
    pub by_hand: Option<&'static str>,
    /// Whether the client's config files can name a proxy, which then overrides the sandbox's.
    pub has_setting: bool,
    /// The proxy variables that override the client's config files. If a sandbox sets the first
    /// one, nothing more is needed.
    pub variables: &'static [&'static str],
    /// Whether `variables` are switches, set to 1, that make the client follow `HTTPS_PROXY`.
    pub is_switch: bool,
    /// The variables that outrank `NO_PROXY` for this client alone.
    pub exception_variables: &'static [&'static str],
    /// How to make the client use the proxy for a loopback registry, if `exception_variables`
    /// cannot.
    pub for_loopback: ForLoopback,
    /// Whether the client understands address ranges in `NO_PROXY`, as well as names.
    pub reads_ranges: bool,
    /// Whether the client talks to its own helper process on a random port.
    pub needs_own_sockets: bool,
}

/// A way to make one client ignore `NO_PROXY` while other programs still follow it.
#[derive(Clone, Copy, PartialEq)]
pub enum ForLoopback {
    Nothing,
    /// The client ignores `NO_PROXY` once its own proxy setting is set.
    OwnProxy,
    /// The wrapper script of this name clears `NO_PROXY`.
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
