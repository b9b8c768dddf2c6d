//! The keys of omac's profiles.

pub const READ: &str = "filesystem.read";
pub const DENY: &str = "filesystem.deny";
pub const OVERRIDE: &str = "filesystem.override_deny";
pub const PROTECTED_PATHS: &str = "filesystem.protected_paths";
pub const REGISTRY_CONFIG: &str = "filesystem.registry_config";
pub const WORKDIR: &str = "workdir.access";
pub const ALLOW_VARS: &str = "environment.allow_vars";
pub const DENY_VARS: &str = "environment.deny_vars";
pub const SET: &str = "environment.set";

/// The profile keys that omac shares with nono but with no other sandbox.
pub const SHARED_KEYS: &[&str] = &[
    "workdir",
    READ,
    "filesystem.allow",
    "filesystem.deny",
    "environment",
    "network.allow_domain",
];

#[rustfmt::skip]
pub const KEYS: &[&str] = &[
    "meta", WORKDIR, READ, "filesystem.write", "filesystem.allow", "filesystem.allow_unix_dir", DENY, OVERRIDE,
    PROTECTED_PATHS, REGISTRY_CONFIG, ALLOW_VARS, DENY_VARS, SET, "network.mode", "network.allow_domain",
    "network.deny_domain", "network.open_port", "network.network_prompt.enabled",
];
