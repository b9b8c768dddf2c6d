//! Describes whether and how a client can install while a sandbox's proxy holds its login.

/// What a client can do behind a sandbox's proxy. Each `true` has a test with the real client.
#[derive(Clone, Copy)]
pub struct ProxySupport {
    pub spelling: Spelling,
    /// Whether the client works through a proxy that terminates TLS and adds the `Authorization`
    /// header.
    pub takes_injected_header: bool,
    /// Whether the client can send a placeholder unchanged after `Bearer `. The next field says the
    /// same for `Basic `.
    pub sends_bearer_placeholder: bool,
    pub sends_basic_placeholder: bool,
    /// Whether the client requests scoped packages with `%2f` in the path, which some proxies
    /// refuse.
    pub encodes_slashes: bool,
    /// Whether the client fetches with POST, which a read-only proxy refuses.
    pub posts: bool,
    /// Whether a CA in the client's own settings overrides the proxy CA that the sandbox provides.
    pub keeps_own_authority: bool,
}

/// Which part of a login a client reads from an environment variable.
#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    /// A password and optional user name, from which the client builds the header.
    Password,
    /// The text after `Bearer ` or `Basic ` in the `Authorization` header.
    AfterScheme,
    WholeHeader,
}

impl ProxySupport {
    /// The support of a client whose logins no proxy is known to be able to deliver.
    pub const NONE: Self = Self {
        spelling: Spelling::Password,
        takes_injected_header: false,
        sends_bearer_placeholder: false,
        sends_basic_placeholder: false,
        encodes_slashes: false,
        posts: false,
        keeps_own_authority: false,
    };

    pub const INJECTED: Self = Self {
        takes_injected_header: true,
        ..Self::NONE
    };

    pub const fn any(spelling: Spelling) -> Self {
        Self {
            spelling,
            sends_bearer_placeholder: true,
            sends_basic_placeholder: true,
            ..Self::INJECTED
        }
    }
}
