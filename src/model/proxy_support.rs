//! What it takes for a client to install while a proxy holds its login.

use super::Ecosystem;
use crate::secret::Host;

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

impl Ecosystem {
    /// On macOS its client asks the system whom to trust, and so refuses every sandbox's proxy.
    pub fn ignores_ca_variables_on_macos(self) -> bool {
        matches!(self, Self::Go | Self::Nuget)
    }

    /// The paths below which a registry at `path` serves its metadata and its downloads.
    pub fn paths_served(self, host: &Host, path: &str) -> Vec<String> {
        let path = path.trim_end_matches('/');
        // Azure puts a feed's id in the place of its name.
        let is_azure = host.is_within("dev.azure.com") || host.is_within("visualstudio.com");
        let index = path
            .strip_suffix("/simple")
            .or_else(|| path.strip_suffix("/+simple"));
        match (self, index) {
            // Their index says where the downloads are.
            _ if is_azure || matches!(self, Self::Cargo | Self::Nuget) => vec!["/".to_owned()],
            (Self::Python, Some("")) => [path, "/packages", "/files"]
                .map(|path| format!("{path}/"))
                .to_vec(),
            (Self::Python, Some(parent)) => vec![format!("{parent}/")],
            _ => vec![format!("{path}/")],
        }
    }
}
