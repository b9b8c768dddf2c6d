//! Lists the keys that nono accepts in a profile, because any other key stops nono from starting.

use crate::sandbox::rule::shown;
use crate::syntax::Node;

const SCHEMA_VERSION: &str = "nono 0.81.0";

#[rustfmt::skip]
const TOP: &[&str] = &[
    "$schema", "extends", "meta", "security", "groups", "commands", "filesystem", "network", "diagnostics", "linux",
    "env_credentials", "environment", "command_policies", "credential_capture", "credential_providers",
    "credential_routes", "workdir", "hooks", "session_hooks", "rollback", "open_urls", "allow_launch_services",
    "allow_gpu", "allow_parent_of_protected", "skipdirs", "packs", "binary", "command_args",
    "unsafe_macos_seatbelt_rules", "platform_overrides",
];

/// The keys that each profile section accepts, by the section's dotted path. `*` matches any name
/// that the user chooses.
#[rustfmt::skip]
const SECTIONS: &[(&str, &[&str])] = &[
    ("meta", &["name", "version", "description", "author"]),
    ("groups", &["include", "exclude"]),
    ("commands", &["allow", "deny"]),
    ("workdir", &["access"]),
    ("environment", &["allow_vars", "deny_vars", "case_insensitive_vars", "set_vars"]),
    ("security", &[
        "signal_mode", "process_info_mode", "ipc_mode", "capability_elevation", "approval_backends", "approval_defaults",
        "wsl2_proxy_policy",
    ]),
    ("filesystem", &[
        "allow", "read", "write", "allow_file", "read_file", "write_file", "unix_socket", "unix_socket_bind",
        "unix_socket_dir", "unix_socket_dir_bind", "unix_socket_subtree", "unix_socket_subtree_bind", "deny",
        "bypass_protection", "suppress_save_prompt",
    ]),
    ("network", &[
        "block", "allow_http2", "network_profile", "allow_domain", "deny_domain", "credentials", "open_port",
        "open_port_range", "listen_port", "listen_port_range", "connect_port", "no_proxy", "custom_credentials",
        "tls_intercept", "upstream_proxy", "upstream_bypass", "approval_backends", "approval_defaults",
    ]),
    ("network.tls_intercept", &["ca_lifecycle", "ca_validity", "leaf_validity", "ca_env_vars"]),
    ("network.custom_credentials.*", &[
        "upstream", "credential_key", "redeem_phantoms", "auth", "inject_mode", "inject_header", "credential_format",
        "path_pattern", "path_replacement", "query_param_name", "proxy", "env_var", "endpoint_rules", "endpoint_policy",
        "tls_ca", "tls_client_cert", "tls_client_key", "aws_auth", "spiffe", "rate_limit",
    ]),
    ("credential_capture.*", &[
        "command", "provider", "timeout_secs", "ttl_secs", "cache_ttl_secs", "cache_path_regex", "stdin", "output",
        "interaction",
    ]),
    ("diagnostics", &["suppress_system_services", "redaction", "network_denial_audit"]),
    ("linux", &["af_unix_mediation", "sandbox_policy", "isolate"]),
    ("linux.isolate", &["network", "loopback", "ipc", "uts"]),
    ("hooks.*", &["event", "matcher", "script"]),
    ("session_hooks", &["before", "after"]),
    ("session_hooks.*", &["script", "timeout_secs"]),
    ("rollback", &["exclude_patterns", "exclude_globs"]),
    ("open_urls", &["allow_origins", "allow_localhost"]),
    ("platform_overrides", &["macos", "linux", "windows"]),
];

/// Returns a clause that names the first key that nono would reject, or `None` if all keys are
/// valid.
pub(super) fn refused_key(root: &Node) -> Option<String> {
    // nono validates the overrides of every platform, each as a profile of its own.
    let overrides = root.entries_at("platform_overrides").map(|(_, node)| node);
    [root].into_iter().chain(overrides).find_map(|profile| {
        unknown_in(profile, "", TOP).or_else(|| {
            let mut sections = SECTIONS.iter();
            sections.find_map(|(path, keys)| match path.strip_suffix(".*") {
                Some(table) => profile
                    .entries_at(table)
                    .find_map(|(_, entry)| unknown_in(entry, &format!("{path}."), keys)),
                None => unknown_in(profile.at(path)?, &format!("{path}."), keys),
            })
        })
    })
}

fn unknown_in(section: &Node, prefix: &str, keys: &[&str]) -> Option<String> {
    let (key, node) = section.entries().find(|(key, _)| !keys.contains(key))?;
    Some(format!(
        "the key {prefix}{} (line {}) is unknown to {SCHEMA_VERSION}",
        shown(key),
        node.line
    ))
}
