//! Where omac keeps its files.

use std::path::PathBuf;

use anyhow::Result;

use crate::machine::Machine;
use crate::sandbox::Document;
use crate::sandbox::loading::{Loading, ProfileTarget};

/// The folder of omac's files in a project.
pub(super) const PROJECT_FOLDER: &str = ".omac";

/// The file that omac writes when it has none.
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

/// omac follows `XDG_CONFIG_HOME` only after 0.9.0, and a folder there shows such a version.
pub(super) fn config_folder(machine: &Machine) -> PathBuf {
    let moved = machine.path_in("XDG_CONFIG_HOME").map(|up| up.join("omac"));
    let moved = moved.filter(|folder| machine.files.exists(folder));
    moved.unwrap_or_else(|| machine.in_home(".config/omac"))
}

pub(super) fn profile_folder(machine: &Machine) -> PathBuf {
    config_folder(machine).join("sandbox-profiles")
}

/// The user's `default.json`, or else what omac would write there.
pub(super) fn default_profile(loading: &Loading<'_>) -> Result<(Document, ProfileTarget)> {
    let path = profile_folder(loading.machine).join("default.json");
    loading.find_or_default(&path, DEFAULT_PROFILE, "omac's default")
}
