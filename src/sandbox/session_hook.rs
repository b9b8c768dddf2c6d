//! The hook that a sandbox runs when a session starts. Claude Code and Codex share its format.

use std::path::Path;

use serde_json::json;

use super::{Document, Edit, Notice};
use crate::syntax::Node;
use crate::text::quote::Shell;
use crate::text::sha256;

/// Set under `run`, so that a hook which `--fix` installed does nothing.
pub const STAND_DOWN: &str = "REGISTRY_PREFLIGHT_RUN";

pub(super) const SESSION_START: &str = "hooks.SessionStart";

/// The edit that has this command run at each session's start.
pub fn installing(command: &str) -> Edit {
    Edit::append(
        SESSION_START,
        json!({"hooks": [{"type": "command", "command": command}]}),
    )
}

/// The name of the hook's script in the profile's folder, for a sandbox that takes no command.
/// The name alone marks the script as this tool's, so no script of the user's may have it.
pub const HOOK_SCRIPT: &str = "run-registry-preflight-hook";

/// Whether a hook's command runs `registry-preflight hook`, or is the script that does.
pub fn is_ours(command: &str) -> bool {
    let mut words = command.split(' ');
    command.ends_with(&format!("/{HOOK_SCRIPT}"))
        || (command.contains("registry-preflight") && words.any(|word| word == "hook"))
}

/// The place of the item that runs `registry-preflight hook`, and that hook's own table.
pub(super) fn find_in(document: &Document) -> Option<(usize, &Node)> {
    let runs_ours = |hook: &&Node| hook.text_at("command").is_some_and(is_ours);
    let mut entries = document.root.items_at(SESSION_START).iter().enumerate();
    entries
        .find_map(|(place, entry)| Some((place, entry.items_at("hooks").iter().find(runs_ours)?)))
}

/// The hash by which Codex records the user's trust in a hook. The timeout is in seconds.
pub fn codex_hash(command: &str, timeout: Option<u64>) -> String {
    let identity = json!({
        "event_name": "session_start",
        "hooks": [{"async": false, "command": command, "timeout": timeout.unwrap_or(600), "type": "command"}],
    });
    format!("sha256:{}", sha256(identity.to_string()))
}

/// How the keys of Codex's records start, for the hook at this place in the file's list.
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

/// A shell command that gives the answer.
pub(super) fn printing(notice: &Notice) -> String {
    format!("printf %s {}", Shell::Posix.word(&answer(notice, "")))
}
