//! The hook that an agent runs when a session starts. Claude Code and Codex share its format.

use serde_json::json;

use super::{Edit, Notice};
use crate::syntax::Node;
use crate::text::quote::Shell;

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

/// Which of these items runs `registry-preflight hook`.
pub(super) fn place_among(entries: &[Node]) -> Option<usize> {
    let is_ours = |command: &str| {
        command.contains("registry-preflight") && command.split(' ').any(|word| word == "hook")
    };
    entries.iter().position(|entry| {
        let hooks = entry.items_at("hooks").iter();
        hooks
            .filter_map(|hook| hook.text_at("command"))
            .any(is_ours)
    })
}

pub(super) fn answer(notice: &Notice) -> String {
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
    format!("printf %s {}", Shell::Posix.word(&answer(notice)))
}
