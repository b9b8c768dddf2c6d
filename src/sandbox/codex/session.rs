//! Codex's session hook. It can show warnings and give the model a note, but it sets no variable.

use std::path::Path;

use serde_json::json;
use sha2::{Digest, Sha256};

use super::Codex;
use super::layers::{Layer, Rank};
use crate::machine::Machine;
use crate::sandbox::{Edit, HookFormat, Notice, session_hook};

const SESSION_START: &str = "hooks.SessionStart";

/// The file that Codex names as the source of a hook in a `-c` flag.
const FILE_OF_FLAGS: &str = "/<session-flags>/config.toml";

pub(super) const FORMAT: HookFormat = HookFormat {
    answer: session_hook::answer,
    script_file: None,
};

impl Codex {
    /// The layer that has the hook of `--fix`, and its place in that layer's list.
    pub(super) fn installed_hook(&self) -> Option<(&Layer, usize)> {
        let layers = self.config.layers.iter();
        layers
            .filter(|layer| layer.rank != Rank::Project)
            .find_map(|layer| {
                let place = session_hook::place_among(layer.document.root.items_at(SESSION_START))?;
                Some((layer, place))
            })
    }

    pub(super) fn installing_hook(&self, machine: &Machine, command: &str) -> Vec<Edit> {
        // Codex complains at each start of a folder that has hooks in both of its notations.
        let file = self.config.target.path.as_deref();
        let file = file.filter(|file| !machine.files.exists(&file.with_file_name("hooks.json")));
        match file {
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
        if let Some((layer, place)) = self.installed_hook()
            && let Some(file) = &layer.document.path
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
        let identity = json!({
            "event_name": "session_start",
            "hooks": [{"async": false, "command": command, "timeout": 600, "type": "command"}],
        });
        let digest = Sha256::digest(identity.to_string());
        let hash = String::from_iter(digest.iter().map(|byte| format!("{byte:02x}")));
        vec![
            Edit::append(SESSION_START, session_hook::entry(command)),
            Edit::Set(
                state(file, place, "trusted_hash"),
                json!(format!("sha256:{hash}")),
            ),
        ]
    }
}

fn state(file: &Path, place: usize, field: &str) -> Vec<String> {
    let hook = format!("{}:session_start:{place}:0", file.display());
    ["hooks", "state", &hook, field].map(str::to_owned).into()
}
