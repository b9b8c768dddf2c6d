//! Lists the environment variables that Claude Code removes from commands when
//! `CLAUDE_CODE_SUBPROCESS_ENV_SCRUB` is set.

use crate::sandbox::matching::names::is_listed;

pub(super) const VARIABLE: &str = "CLAUDE_CODE_SUBPROCESS_ENV_SCRUB";

const KEPT: &[&str] = &["GITHUB_TOKEN", "GH_TOKEN"];

/// Patterns of variables that Claude Code strips because they can hold credentials or point to a
/// file that does.
#[rustfmt::skip]
const STRIPPED: &[&str] = &[
    "NPM_CONFIG_USERCONFIG", "NPM_CONFIG_GLOBALCONFIG", "PIP_CONFIG_FILE", "UV_CONFIG_FILE", "NETRC", "CARGO_HOME",
    "GRADLE_USER_HOME", "GOENV", "CONDARC", "BUNDLE_USER_CONFIG", "BUNDLE_CONFIG", "BUNDLE_*__*", "POETRY_CONFIG_DIR",
    "MAVEN_OPTS", "GRADLE_OPTS", "XDG_CONFIG_HOME", "XDG_CONFIG_DIRS", "GOAUTH", "GIT_CONFIG_GLOBAL", "GIT_ASKPASS",
    "NUGETPACKAGESOURCECREDENTIALS_*", "ORG_GRADLE_PROJECT_*USERNAME", "*PASSWORD*",
];

/// Claude Code treats a variable as a secret if any underscore-separated part of its name is in
/// this list.
const SECRET_WORDS: &[&str] = &[
    "TOKEN",
    "SECRET",
    "KEY",
    "PAT",
    "AUTH",
    "PASS",
    "CREDENTIALS",
    "AUTHTOKEN",
];

pub(super) fn is_on(value: &str) -> bool {
    ["1", "true", "yes", "on"].contains(&value.to_ascii_lowercase().as_str())
}

pub(super) fn strips(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    if KEPT.contains(&name.as_str()) {
        return false;
    }
    is_listed(STRIPPED, &name)
        || name.ends_with("_PWD")
        || name.split('_').any(|word| SECRET_WORDS.contains(&word))
}
