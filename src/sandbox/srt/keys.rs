//! The key names in srt's settings, which Claude Code also uses under `sandbox`.

use crate::sandbox::matching::domains::split_port;

pub const DENY_READ: &str = "filesystem.denyRead";
pub const ALLOW_READ: &str = "filesystem.allowRead";
pub const ALLOW_WRITE: &str = "filesystem.allowWrite";
pub const DENY_WRITE: &str = "filesystem.denyWrite";
pub const DISABLED: &str = "filesystem.disabled";
pub const ALLOWED_DOMAINS: &str = "network.allowedDomains";
pub const DENIED_DOMAINS: &str = "network.deniedDomains";
pub const TLS_TERMINATE: &str = "network.tlsTerminate";
pub const SECRET_FILES: &str = "credentials.files";
pub const SECRET_VARIABLES: &str = "credentials.envVars";
pub const SYSTEM_TRUST: &str = "enableWeakerNetworkIsolation";
pub const PLAINTEXT: &str = "credentials.allowPlaintextInject";

/// The program that enforces srt's rules: srt itself, or Claude Code, which differs in small ways.
#[derive(Clone, Copy, PartialEq)]
pub enum Flavour {
    Srt,
    /// Claude Code, whose keys are under `sandbox`, and in which a denial overrides a mask.
    Claude,
}

impl Flavour {
    pub fn key(self, key: &str) -> String {
        match self {
            Self::Srt => key.to_owned(),
            Self::Claude => format!("sandbox.{key}"),
        }
    }
}

/// Whether srt accepts `entry` in `allowedDomains`.
pub fn is_domain(entry: &str) -> bool {
    let (name, _) = split_port(entry);
    if name == "localhost" || name.starts_with('[') {
        return true;
    }
    let name = name.strip_prefix("*.").unwrap_or(name);
    name.contains('.') && !name.contains(['*', '/', ':']) && name.trim_matches('.') == name
}
