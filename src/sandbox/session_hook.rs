//! Installs, finds and answers the hook that an agent runs when a session starts. Claude Code and
//! Codex share its format.

use std::path::Path;

use serde_json::json;

use super::{Document, Edit, Notice};
use crate::syntax::Node;
use crate::text::quote::Shell;
use crate::text::sha256;

/// The environment variable that `run` sets to disable any hook that `--fix` installed.
pub const STAND_DOWN: &str = "REGISTRY_PREFLIGHT_RUN";

pub(super) const SESSION_START: &str = "hooks.SessionStart";

/// Returns the edit that makes the agent run `command` at the start of each session.
pub fn installing(command: &str) -> Edit {
    Edit::append(
        SESSION_START,
        json!({"hooks": [{"type": "command", "command": command}]}),
    )
}

/// The file name of our hook script in the profile's folder, for a sandbox whose hook cannot be a
/// command. The script is recognised by this name alone, so it must not clash with a user's script.
pub const HOOK_SCRIPT: &str = "run-registry-preflight-hook";

/// Whether a hook's command runs `registry-preflight hook`, or is the script that does.
pub fn is_ours(command: &str) -> bool {
    let mut words = command.split(' ');
    command.ends_with(&format!("/{HOOK_SCRIPT}"))
        || (command.contains("registry-preflight") && words.any(|word| word == "hook"))
}

/// Finds the hook that runs `registry-preflight hook`. Returns its entry's index in
/// `hooks.SessionStart` and the hook's own table.
pub(super) fn find_in(document: &Document) -> Option<(usize, &Node)> {
    let runs_ours = |hook: &&Node| hook.text_at("command").is_some_and(is_ours);
    let mut entries = document.root.items_at(SESSION_START).iter().enumerate();
    entries
        .find_map(|(place, entry)| Some((place, entry.items_at("hooks").iter().find(runs_ours)?)))
}

/// Computes the hash with which Codex records the user's trust in a hook. `timeout` is in seconds.
pub fn codex_hash(command: &str, timeout: Option<u64>) -> String {
    let identity = json!({
        "event_name": "session_start",
        "hooks": [{"async": false, "command": command, "timeout": timeout.unwrap_or(600), "type": "command"}],
    });
    format!("sha256:{}", sha256(identity.to_string()))
}

/// Returns the key prefix of Codex's trust records for the hook at index `place` in `file`.
pub fn start_of_records(file: &Path, place: usize) -> String {
    format!("{}:session_start:{place}:", file.display())
}

pub(super) fn answer(notice: &Notice, _script: &str) -> String {
    let mut answer = json!({});
    if !notice.warnings.is_empty() {
        answer["systemMessage"] = notice.warnings.as_str().into();
    }
    if !notice.note.is_empty() {
        answer["hookSpecificOutput"] =
            json!({"hookEventName": "SessionStart", "additionalContext": notice.note});
    }
    answer.to_string()
}

/// Returns a shell command that prints the hook's JSON response for `notice`.
pub(super) fn printing(notice: &Notice) -> String {
    format!("printf %s {}", Shell::Posix.word(&answer(notice, "")))
}
