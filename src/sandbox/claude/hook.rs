//! Builds Claude Code's session-start hook. The hook appends to `CLAUDE_ENV_FILE`, a shell script
//! that runs before each command. Our environment variables therefore reach sandboxed commands, but
//! not the agent, its hooks or its MCP servers.

use std::path::Path;

use serde_json::json;

use super::Claude;
use super::layers::{Layer, Rank};
use super::layers::{any_layer, managed};
use crate::sandbox::session_hook::installing;
use crate::sandbox::{Edit, HookFormat, Notice, session_hook};
use crate::text::quote::Shell;

const SCRIPT_FILE: &str = "CLAUDE_ENV_FILE";

/// The opening and closing lines of a shell `if` that limits our script to sandboxed commands.
/// Excluded commands run the same file outside the sandbox, where the user's own config works.
const WHEN_SANDBOXED: [&str; 2] = [r#"if [ -n "${SANDBOX_RUNTIME-}" ]; then :"#, "fi"];

pub(super) const FORMAT: HookFormat = HookFormat {
    answer: session_hook::answer,
    with_fallback: |command, script, notice| {
        let (adding, printing) = (adding(script), session_hook::printing(notice));
        format!("{command} || {{ {adding}; {printing}; }}")
    },
    script_file: Some((SCRIPT_FILE, WHEN_SANDBOXED)),
    session_variable: None,
    values_file: None,
};

/// Returns a shell command that appends the script at this path to `CLAUDE_ENV_FILE`, so that
/// sandboxed commands run it.
fn adding(script: &str) -> String {
    let [open, close] = WHEN_SANDBOXED.map(|line| Shell::Posix.word(line));
    format!(r#"{{ echo {open}; cat {script}; echo {close}; }} >>"${SCRIPT_FILE}""#)
}

/// Returns the edits that add a session hook for a single launch. The plan is already complete, so
/// the hook is plain shell code and does not call this tool.
pub(super) fn for_one_launch(script: Option<&Path>, notice: &Notice) -> Vec<Edit> {
    let script = script.map(|script| Shell::Posix.word(&script.to_string_lossy()));
    let mut steps = Vec::from_iter(script.as_deref().map(adding));
    steps.push(session_hook::printing(notice));
    vec![
        installing(&steps.join("; ")),
        Edit::set(&format!("env.{}", session_hook::STAND_DOWN), json!("1")),
    ]
}

impl Claude {
    /// Returns the reason why Claude Code would not run a hook from a layer of this rank, if any.
    pub(super) fn without_hooks(&self, rank: Rank) -> Option<String> {
        if let Some(flag) = self.words.named(&["--bare", "--safe-mode"]).next() {
            return Some(format!("Claude Code's {} flag disables hooks", flag.name));
        }
        // Only `disableAllHooks` in a managed file disables a managed hook.
        let binds = |layer: &&Layer| rank != Rank::Managed || layer.rank == Rank::Managed;
        if let Some(layer) = self
            .layers
            .turned_on("disableAllHooks", any_layer)
            .filter(binds)
        {
            return Some(format!("{} sets disableAllHooks", layer.document.label));
        }
        let lock = self.layers.turned_on("allowManagedHooksOnly", managed)?;
        (rank != Rank::Managed)
            .then(|| format!("{} sets allowManagedHooksOnly", lock.document.label))
    }

    /// Finds the hook that `--fix` installed, ignoring the project's settings. Returns the rank of
    /// the highest layer that has the hook, and the hook's command.
    pub(super) fn installed_hook(&self) -> Option<(Rank, &str)> {
        let mut layers = self.layers.all.iter().rev();
        layers.find_map(|layer| {
            let (_, hook) = session_hook::find_in(&layer.document)?;
            (layer.rank != Rank::Project).then_some((layer.rank, hook.text_at("command")?))
        })
    }
}
