//! What the agent tells its hook about the session that is starting.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::Value;

use crate::machine::{Environment, read_limited};
use crate::sandbox::{DIALECTS, Dialect, HookFormat};

/// The JSON description of the session that the agent writes to the hook's stdin.
static EVENT: LazyLock<Value> = LazyLock::new(|| {
    let stdin = Some(io::stdin()).filter(|stdin| !stdin.is_terminal());
    let event = stdin.and_then(|stdin| serde_json::from_slice(&read_limited(stdin).ok()?).ok());
    event.unwrap_or_default()
});

/// The session's workdir. Claude Code's event names the current folder of its shell. If that is
/// only a subfolder of the folder where the session started, the latter is used. Another worktree
/// is used as it is.
pub(super) fn workdir_of_event(env: &Environment) -> Option<PathBuf> {
    let current = Some(Path::new(EVENT["cwd"].as_str()?)).filter(|folder| folder.is_absolute())?;
    let first = env
        .path_setting("CLAUDE_PROJECT_DIR")
        .filter(|_| env.is_set("CLAUDE_ENV_FILE"));
    let start = first.filter(|first| {
        let mut between = current.ancestors().take_while(|folder| folder != first);
        current.starts_with(first) && !between.any(|folder| folder.join(".git").exists())
    });
    Some(start.unwrap_or(current).to_owned())
}

/// The session's id, if it is safe to use in a file name.
pub(super) fn session_id() -> Option<&'static str> {
    let is_plain =
        |id: &&str| !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    EVENT["session_id"].as_str().filter(is_plain)
}

/// The agent that is calling the hook: the one that has named a file for the hook to write, or
/// else the first that has hooks.
pub(super) fn calling_agent(env: &Environment) -> &'static Dialect {
    let names_a_file = |format: &HookFormat| {
        format
            .script_file
            .is_some_and(|(variable, _)| env.is_set(variable))
    };
    let agents = DIALECTS
        .into_iter()
        .filter_map(|dialect| Some((dialect, dialect.program.hook.as_ref()?)));
    agents
        .min_by_key(|(_, format)| !names_a_file(format))
        .expect("some agent has hooks")
        .0
}
