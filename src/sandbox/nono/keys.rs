//! The names of the nono profile keys that several modules share.

pub const READ: &str = "filesystem.read";
pub const READ_FILE: &str = "filesystem.read_file";
pub const DENY: &str = "filesystem.deny";
pub const BYPASS: &str = "filesystem.bypass_protection";
pub const BLOCK: &str = "network.block";
pub const NETWORK_PROFILE: &str = "network.network_profile";
pub const ALLOW_DOMAIN: &str = "network.allow_domain";
pub const OPEN_PORT: &str = "network.open_port";
pub const ALLOW_VARS: &str = "environment.allow_vars";
pub const DENY_VARS: &str = "environment.deny_vars";
pub const SET_VARS: &str = "environment.set_vars";
