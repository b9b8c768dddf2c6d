//! The locations of omac's config files and profiles, and its default profile.

use std::path::PathBuf;

use anyhow::Result;

use crate::machine::Machine;
use crate::sandbox::Document;
use crate::sandbox::loading::{Loading, ProfileTarget};

/// The folder in which a project keeps its omac config and profiles.
pub(super) const PROJECT_FOLDER: &str = ".omac";

/// The default profile that omac creates when the user has none.
pub(super) const DEFAULT_PROFILE: &str = r#"{
    "meta": {"name": "default"},
    "workdir": {"access": "readwrite"},
    "filesystem": {"read": ["~/.gitconfig", "~/.gitignore_global", "~/.nvm", "~/.bun/bin", "~/.cargo/bin", "~/.rustup",
        "~/go/bin", "~/.config/agents/skills", "~/.agents/skills"]},
    "network": {"mode": "filtered", "listen_port": [4097], "allow_tcp_connect": [22],
        "network_prompt": {"enabled": true, "prompt_timeout_secs": 60, "on_unavailable": "deny"}},
    "environment": {"allow_vars": ["OMAC_*", "HOME", "PATH", "PWD", "TMPDIR", "LANG", "LC_*", "TERM", "COLORTERM", "SHELL",
        "USER", "LOGNAME", "TZ", "EDITOR", "VISUAL", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME",
        "NPM_CONFIG_PREFIX", "DISPLAY"]}
}"#;

/// Returns omac's config folder. Only versions after 0.9.0 honour `XDG_CONFIG_HOME`, so that
/// location is used only if it already has an `omac` folder.
pub(super) fn config_folder(machine: &Machine) -> PathBuf {
    let moved = machine.path_in("XDG_CONFIG_HOME").map(|up| up.join("omac"));
    let moved = moved.filter(|folder| machine.files.exists(folder));
    moved.unwrap_or_else(|| machine.in_home(".config/omac"))
}

pub(super) fn profile_folder(machine: &Machine) -> PathBuf {
    config_folder(machine).join("sandbox-profiles")
}

/// Loads the user's `default.json`, or omac's built-in default profile if that file does not exist.
pub(super) fn default_profile(loading: &Loading<'_>) -> Result<(Document, ProfileTarget)> {
    let path = profile_folder(loading.machine).join("default.json");
    loading.find_or_default(&path, DEFAULT_PROFILE, "omac's default")
}
