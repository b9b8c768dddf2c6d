//! Codex's session hook. It can show warnings and give the model a note, but it sets no variable.

use std::path::Path;

use serde_json::json;

use super::Codex;
use super::layers::{Layer, Rank, codex_home};
use crate::machine::Machine;
use crate::sandbox::session_hook::{SESSION_START, start_of_records};
use crate::sandbox::{Document, Edit, HookFormat, Notice, session_hook};
use crate::syntax::Node;

pub(super) const UNTRUSTED: &str = "Codex has no record that you trust the hook as it is now";

const SWITCH: &str = "features.hooks";

/// The file that Codex names as the source of a hook in a `-c` flag.
const FILE_OF_FLAGS: &str = "/<session-flags>/config.toml";

pub(super) const FORMAT: HookFormat = HookFormat {
    answer: session_hook::answer,
    // The saved values lead to the script without the hook's help.
    with_fallback: |command, _, notice| format!("{command} || {}", session_hook::printing(notice)),
    values_file: None,
    script_file: None,
    session_variable: Some("CODEX_SESSION_ID"),
};

impl Codex {
    /// The layer that has the hook of `--fix`, its place in that layer's list, and its table.
    pub(super) fn installed_hook(&self) -> Option<(&Layer, usize, &Node)> {
        let layers = self.config.layers.iter();
        layers
            .filter(|layer| layer.rank != Rank::Project)
            .find_map(|layer| {
                let (place, hook) =
                    session_hook::find_among(layer.document.root.items_at(SESSION_START))?;
                Some((layer, place, hook))
            })
    }

    /// The path by which Codex knows the layer's file, and so records its trust in the hooks there.
    fn loaded_path<'a>(&'a self, layer: &'a Layer) -> Option<&'a Path> {
        match layer.rank {
            Rank::User => self.config.loaded_as.as_deref(),
            _ => layer.document.path.as_deref(),
        }
    }

    /// Why the hook of `--fix` does not run, or would not once it is added.
    pub(super) fn without_hooks(&self, machine: &Machine) -> Option<String> {
        let installed = self.installed_hook();
        let is_managed =
            installed.is_some_and(|(layer, ..)| matches!(layer.rank, Rank::System | Rank::Managed));
        let required = |key, value| sets(self.requirements.as_ref()?, key, value);
        let switch = self.config.strongest(&["features", "hooks"]);
        let turned_off = required(SWITCH, "false")
            .or_else(|| required("allow_managed_hooks_only", "true").filter(|_| !is_managed))
            .or_else(|| sets(&switch?.layer.document, SWITCH, "false"));
        if turned_off.is_some() || is_managed {
            return turned_off;
        }
        let Some((layer, place, hook)) = installed else {
            // Codex complains at each start of a folder that has hooks in both of its notations.
            let file = codex_home(machine).join("hooks.json");
            let why = || {
                format!(
                    "your hooks are in {}, and Codex wants them in one file",
                    machine.abbreviate(&file)
                )
            };
            return machine.files.exists(&file).then(why);
        };
        let label = &layer.document.label;
        let Some(file) = self.loaded_path(layer) else {
            let home = machine.abbreviate(&codex_home(machine));
            return Some(format!("Codex loads the files in {home}, and not {label}"));
        };
        // The hash also covers keys whose form in it is not known here.
        let is_known = hook
            .entries()
            .all(|(key, _)| ["type", "command", "timeout"].contains(&key));
        let timeout = hook
            .text_at("timeout")
            .and_then(|seconds| seconds.parse().ok());
        let expected = session_hook::codex_hash(hook.text_at("command")?, timeout);
        let recorded = |field| {
            let keys = state(file, place, field);
            self.config
                .text(&Vec::from_iter(keys.iter().map(String::as_str)))
        };
        match (recorded("enabled"), recorded("trusted_hash")) {
            (Some("false"), _) => Some(format!("the hook is disabled in {label}")),
            (_, Some(hash)) if hash == expected || !is_known => None,
            _ => Some(UNTRUSTED.to_owned()),
        }
    }

    pub(super) fn installing_hook(&self, command: &str) -> Vec<Edit> {
        match self
            .config
            .loaded_as
            .as_deref()
            .or(self.config.target.path.as_deref())
        {
            Some(file) if self.installed_hook().is_none() => self.adding(Rank::User, file, command),
            _ => Vec::new(),
        }
    }

    /// A hook that prints the notice, in the place of the hook of `--fix`.
    pub(super) fn hook_for_one_launch(&self, notice: &Notice) -> Vec<Edit> {
        let mut edits = Vec::new();
        if !notice.is_empty() {
            let command = session_hook::printing(notice);
            edits = self.adding(Rank::Flags, Path::new(FILE_OF_FLAGS), &command);
        }
        if let Some((layer, place, _)) = self.installed_hook()
            && let Some(file) = self.loaded_path(layer)
        {
            edits.push(Edit::Set(state(file, place, "enabled"), json!(false)));
        }
        edits
    }

    /// Codex runs a hook only if it has the hash of that very command on record. The hook goes last,
    /// since the records of the user's own hooks go by their places.
    fn adding(&self, rank: Rank, file: &Path, command: &str) -> Vec<Edit> {
        let layer = self.config.layers.iter().find(|layer| layer.rank == rank);
        let place = layer.map_or(0, |layer| layer.document.root.items_at(SESSION_START).len());
        vec![
            session_hook::installing(command),
            Edit::Set(
                state(file, place, "trusted_hash"),
                json!(session_hook::codex_hash(command, None)),
            ),
        ]
    }
}

fn sets(document: &Document, key: &str, value: &str) -> Option<String> {
    (document.root.text_at(key) == Some(value))
        .then(|| format!("{} sets {key} to {value}", document.label))
}

fn state(file: &Path, place: usize, field: &str) -> Vec<String> {
    let hook = start_of_records(file, place) + "0";
    ["hooks", "state", &hook, field].map(str::to_owned).into()
}
