//! The built-in profiles, groups and path lists of nono 0.81, limited to the parts that affect
//! package registries.

use crate::machine::Machine;

/// nono's built-in default profile. A user's profile named `default` replaces it entirely,
/// including its groups.
pub const DEFAULT_PROFILE: &str = r#"{
    "meta": {"name": "default"},
    "groups": {"include": ["deny_credentials", "deny_keychains_macos", "deny_keychains_linux", "deny_browser_data_macos",
        "deny_browser_data_linux", "deny_macos_private", "deny_shell_history", "deny_shell_configs", "system_read_macos",
        "system_read_linux_core", "system_write_macos", "system_write_linux", "user_tools", "homebrew_macos",
        "homebrew_linux", "dangerous_commands", "dangerous_commands_macos", "dangerous_commands_linux"]},
    "security": {"signal_mode": "isolated"},
    "filesystem": {"unix_socket_dir": [{"path": "/run/systemd/userdb", "when": "linux"}]},
    "network": {"block": false},
    "workdir": {"access": "none"}
}"#;

/// The paths that nono denies in every profile.
#[rustfmt::skip]
pub const PROTECTED: &[&str] = &[
    "~/.ssh", "~/.gnupg", "~/.aws", "~/.azure", "~/.config/gcloud", "~/.gcloud", "~/.kube", "~/.docker",
    "~/.git-credentials", "~/.netrc", "~/.npmrc", "~/.bunfig.toml", "~/.config/bun/bunfig.toml", "~/.vault-token",
    "~/.credentials", "~/.secrets", "~/.keys", "~/.pki", "~/.terraform.d", "~/.config/op",
];

/// The paths that are readable in every profile on Linux. The rest of `/etc` is not readable.
#[rustfmt::skip]
const BASELINE: &[&str] = &[
    "/bin", "/usr/bin", "/usr/lib", "/usr/share", "/usr/local/bin", "/usr/local/lib", "/lib", "/etc/ssl", "/etc/pki",
    "/etc/ca-certificates", "~/.local/bin",
];

#[rustfmt::skip]
const MACOS_BASELINE: &[&str] = &[
    "/bin", "/sbin", "/usr/bin", "/usr/lib", "/usr/share", "/usr/local/bin", "/usr/local/lib", "/System/Library", "/Library",
    "/etc", "/private", "/var", "/tmp", "/opt", "/Applications", "~/.local/bin",
];

/// The temporary folders, which are writable but not readable in every profile.
pub const TEMPORARY: &[&str] = &["/tmp", "$TMPDIR"];

/// A built-in set of path grants that a nono profile can include by name.
pub struct Group {
    pub name: &'static str,
    pub read: &'static [&'static str],
    pub write: &'static [&'static str],
}

#[rustfmt::skip]
pub const GROUPS: &[Group] = &[
    Group { name: "node_runtime", read: &["~/.nvm", "~/.fnm", "~/.npm", "~/.node", "~/.local/share/fnm", "~/.local/share/pnpm", "~/Library/pnpm"], write: &[] },
    Group { name: "bun_runtime", read: &["~/.bun"], write: &[] },
    Group { name: "python_runtime", read: &["~/.pyenv", "~/.local/lib", "~/.local/share/uv", "~/.conda"], write: &[] },
    Group { name: "rust_runtime", read: &["~/.cargo", "~/.rustup"], write: &[] },
    Group { name: "go_runtime", read: &["~/go"], write: &[] },
    Group { name: "java_runtime", read: &["~/.sdkman", "~/.m2/repository", "~/.m2/wrapper", "~/.gradle/caches", "~/.gradle/wrapper"], write: &[] },
    Group { name: "user_caches_linux", read: &["~/.cache"], write: &["~/.cache"] },
    Group { name: "user_caches_macos", read: &["~/Library/Caches", "~/Library/Preferences", "~/.cache"], write: &["~/Library/Caches", "~/.cache"] },
    Group { name: "git_config", read: &["~/.gitconfig", "~/.config/git/config"], write: &[] },
    Group { name: "linux_temp_read", read: &["/tmp"], write: &[] },
];

/// Built-in groups that do not affect registry files, listed without any `_linux` or `_macos`
/// suffix.
#[rustfmt::skip]
pub const UNRELATED_GROUPS: &[&str] = &[
    "deny_credentials", "deny_keychains", "deny_browser_data", "deny_macos_private", "deny_shell_history",
    "deny_shell_configs", "system_read", "system_read_linux_core", "system_write", "linux_runtime_state",
    "linux_sysfs_read", "claude_cache", "user_tools", "opencode", "rtk_state", "mise_manager", "go_runtime", "homebrew",
    "snap", "claude_code", "codex", "vscode", "nix_runtime", "nix_profile_state_write",
    "unlink_protection", "dangerous_commands",
];

/// Returns nono's name for this machine's platform.
pub fn platform(machine: &Machine) -> &'static str {
    if machine.is_macos { "macos" } else { "linux" }
}

pub fn baseline(machine: &Machine) -> &'static [&'static str] {
    match machine.is_macos {
        true => MACOS_BASELINE,
        false => BASELINE,
    }
}

/// Returns the hosts in a built-in network profile that can serve private packages, or `None` for
/// an unknown profile.
pub fn network_profile(name: &str) -> Option<&'static [&'static str]> {
    match name {
        "minimal" => Some(&[]),
        "developer" | "opencode" | "codex" | "claude-code" | "enterprise" => {
            Some(&["github.com", "gitlab.com"])
        }
        _ => None,
    }
}

/// Returns the JSON of the built-in profile with this name, if there is one.
pub fn profile(name: &str) -> Option<String> {
    let group = match name.strip_suffix("-dev") {
        None if matches!(name, "default" | "linux-host-compat") => return Some("{}".to_owned()),
        Some("mise") => "mise_manager".to_owned(),
        Some(runtime @ ("python" | "node" | "bun" | "go" | "java" | "rust")) => {
            format!("{runtime}_runtime")
        }
        _ => return None,
    };
    let rest = r#""network": {"network_profile": "developer"}, "workdir": {"access": "readwrite"}"#;
    Some(format!(
        r#"{{"groups": {{"include": ["{group}"]}}, {rest}}}"#
    ))
}
