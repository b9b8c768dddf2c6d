//! Claude Code's session hook. It writes the file of shell code that runs before each command, so
//! that our variables reach sandboxed commands and not the agent, its hooks or its MCP servers.

use std::path::Path;

use serde_json::json;

use super::Claude;
use super::layers::{Layer, Rank};
use super::layers::{any_layer, managed};
use crate::sandbox::session_hook::installing;
use crate::sandbox::{Edit, HookFormat, Notice, session_hook};
use crate::text::quote::Shell;

const SCRIPT_FILE: &str = "CLAUDE_ENV_FILE";

/// An excluded command runs the same file outside, where the user's own settings work.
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

/// A shell command that has the session's sandboxed commands run the script at this path.
fn adding(script: &str) -> String {
    let [open, close] = WHEN_SANDBOXED.map(|line| Shell::Posix.word(line));
    format!(r#"{{ echo {open}; cat {script}; echo {close}; }} >>"${SCRIPT_FILE}""#)
}

/// The hook of one launch. All is decided by then, so it needs nothing but a shell.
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
    /// Why a hook in a layer of this rank does not run.
    pub(super) fn without_hooks(&self, rank: Rank) -> Option<String> {
        if let Some(flag) = self.words.named(&["--bare", "--safe-mode"]).next() {
            return Some(format!("{} skips hooks", flag.name));
        }
        // Only a managed `disableAllHooks` stops a managed hook.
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

    /// The strongest layer, other than the project's, that has the hook of `--fix`, and the hook's command.
    pub(super) fn installed_hook(&self) -> Option<(Rank, &str)> {
        let mut layers = self.layers.all.iter().rev();
        layers.find_map(|layer| {
            let (_, hook) = session_hook::find_in(&layer.document)?;
            (layer.rank != Rank::Project).then_some((layer.rank, hook.text_at("command")?))
        })
    }
}
