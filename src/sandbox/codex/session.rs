//! Installs and checks Codex's session-start hook. The hook can show warnings and give the model a
//! note, but cannot set environment variables.

use std::path::Path;

use serde_json::Value;

use super::Codex;
use super::layers::{CodexLayer, Precedence, codex_home};
use crate::sandbox::session_hook::{SESSION_START, start_of_records};
use crate::sandbox::{Document, Edit, HookFormat, Notice, session_hook};
use crate::syntax::Node;

pub(super) const UNTRUSTED: &str = "the hook's current command is not marked as trusted in Codex";

const SWITCH: &str = "features.hooks";

/// The pseudo-path that Codex records as the source of a hook defined in a `-c` flag.
const FILE_OF_FLAGS: &str = "/<session-flags>/config.toml";

pub(super) const FORMAT: HookFormat = HookFormat {
    answer: session_hook::answer,
    // The fallback need not run the script, because the saved variables already point to it.
    with_fallback: |command, _, notice| format!("{command} || {}", session_hook::printing(notice)),
    values_file: None,
    script_file: None,
    session_variable: Some("CODEX_SESSION_ID"),
};

impl Codex {
    /// Finds the hook that `--fix` installed. Returns its layer, its index in that layer's hook
    /// list, and its table.
    pub(super) fn installed_hook(&self) -> Option<(&CodexLayer, usize, &Node)> {
        self.config.layers.iter().find_map(|layer| {
            let (place, hook) = session_hook::find_in(&layer.document)?;
            (layer.rank != Precedence::Project).then_some((layer, place, hook))
        })
    }

    /// Returns the path by which Codex loads a layer's file. Codex records trust in hooks under
    /// that path.
    fn loaded_path<'a>(&'a self, layer: &'a CodexLayer) -> Option<&'a Path> {
        match layer.rank {
            Precedence::User => self.config.loaded_as.as_deref(),
            _ => layer.document.path.as_deref(),
        }
    }

    /// Returns the reason why the hook from `--fix` does not run, or would not run once installed.
    pub(super) fn without_hooks(&self) -> Option<String> {
        let machine = &*self.machine;
        let installed = self.installed_hook();
        let is_managed = installed.is_some_and(|(layer, ..)| {
            matches!(layer.rank, Precedence::System | Precedence::Managed)
        });
        let required = |key, value| sets(self.requirements.as_ref()?, key, value);
        let switch = self.config.strongest(&["features", "hooks"]);
        let turned_off = required(SWITCH, "false")
            .or_else(|| required("allow_managed_hooks_only", "true").filter(|_| !is_managed))
            .or_else(|| sets(&switch?.layer.document, SWITCH, "false"));
        if turned_off.is_some() || is_managed {
            return turned_off;
        }
        let Some((layer, place, hook)) = installed else {
            // Codex warns at every start if one folder defines hooks in both JSON and TOML.
            let file = codex_home(machine).join("hooks.json");
            let label = machine.abbreviate(&file);
            let why = || {
                format!("your hooks are in {label}, and Codex warns if config.toml has hooks too")
            };
            return machine.files.exists(&file).then(why);
        };
        let label = &layer.document.label;
        let Some(file) = self.loaded_path(layer) else {
            let home = machine.abbreviate(&codex_home(machine));
            return Some(format!(
                "Codex loads its config from {home}, not from {label}"
            ));
        };
        // Codex's hash also covers other keys, in an encoding that we do not know. A hook with such
        // keys cannot be checked.
        let mut keys = hook.entries().map(|(key, _)| key);
        let is_known = keys.all(|key| ["type", "command", "timeout"].contains(&key));
        let timeout = hook.text_at("timeout").and_then(|text| text.parse().ok());
        let expected = session_hook::codex_hash(hook.text_at("command")?, timeout);
        let record = record_of(file, place);
        let recorded = |field| self.config.text(&["hooks", "state", &record, field]);
        match (recorded("enabled"), recorded("trusted_hash")) {
            (Some("false"), _) => Some(format!("the hook is disabled in {label}")),
            (_, Some(hash)) if hash == expected || !is_known => None,
            _ => Some(UNTRUSTED.to_owned()),
        }
    }

    pub(super) fn installing_hook(&self, command: &str) -> Vec<Edit> {
        let config = &self.config;
        match config.loaded_as.as_ref().or(config.target.path.as_ref()) {
            Some(file) if self.installed_hook().is_none() => {
                self.adding(Precedence::User, file, command)
            }
            _ => Vec::new(),
        }
    }

    /// Returns the edits that disable the hook from `--fix` for one launch, and add a hook that
    /// prints the notice instead.
    pub(super) fn hook_for_one_launch(&self, notice: &Notice) -> Vec<Edit> {
        let mut edits = Vec::new();
        if !notice.is_empty() {
            let command = session_hook::printing(notice);
            edits = self.adding(Precedence::Flags, Path::new(FILE_OF_FLAGS), &command);
        }
        if let Some((layer, place, _)) = self.installed_hook()
            && let Some(file) = self.loaded_path(layer)
        {
            edits.push(recording(file, place, "enabled", false));
        }
        edits
    }

    /// Returns the edits that add a hook and mark it as trusted. Codex runs a hook only if it has
    /// recorded the hash of that exact command. The hook is added last, because Codex keys its
    /// trust records by position, and the user's hooks must keep theirs.
    fn adding(&self, rank: Precedence, file: &Path, command: &str) -> Vec<Edit> {
        let layer = self.config.layers.iter().find(|layer| layer.rank == rank);
        let place = layer.map_or(0, |layer| layer.document.root.items_at(SESSION_START).len());
        let hash = session_hook::codex_hash(command, None);
        let trust = recording(file, place, "trusted_hash", hash);
        vec![session_hook::installing(command), trust]
    }
}

fn sets(document: &Document, key: &str, value: &str) -> Option<String> {
    (document.root.text_at(key) == Some(value))
        .then(|| format!("{} sets {key} to {value}", document.label))
}

/// Returns the key under `hooks.state` for the hook at this index in the file.
fn record_of(file: &Path, place: usize) -> String {
    start_of_records(file, place) + "0"
}

fn recording(file: &Path, place: usize, field: &str, value: impl Into<Value>) -> Edit {
    Edit::set_at(&["hooks", "state", &record_of(file, place), field], value)
}
