//! What it takes for a client to install while a proxy holds its login.

/// What a client can do behind a sandbox's proxy. Each `true` has a test with the real client.
#[derive(Clone, Copy)]
pub struct ProxySupport {
    pub spelling: Spelling,
    /// It works through a proxy that ends TLS and sets the header by itself.
    pub takes_injected_header: bool,
    /// It can be made to send a placeholder unchanged, after `Bearer ` and after `Basic `.
    pub sends_bearer_placeholder: bool,
    pub sends_basic_placeholder: bool,
    /// It asks for a scoped package with `%2f` in the path, which some proxies refuse.
    pub encodes_slashes: bool,
    /// It fetches with POST, which a read-only proxy refuses.
    pub posts: bool,
    /// A CA in its own settings outranks the one that the sandbox gives it for the proxy.
    pub keeps_own_authority: bool,
}

/// What a client takes from a variable.
#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    /// A password, and perhaps a name, from which it builds the header.
    Password,
    /// What follows the header's scheme.
    AfterScheme,
    WholeHeader,
}

impl ProxySupport {
    /// No proxy can carry its logins, or nobody has seen one do so.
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
