//! Loads Claude Code's settings files and `--settings` flag as layers, from lowest to highest
//! precedence.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::schema;
use crate::machine::Machine;
use crate::sandbox::document::Malformed;
use crate::sandbox::loading::{Loading, ProfileTarget, require_a_key};
use crate::sandbox::words::Words;
use crate::sandbox::{Document, Edit, Notation, Repeats};

pub(super) const SETTINGS: &[&str] = &["--settings"];

/// Where a layer of Claude Code's settings comes from. Later variants override earlier ones.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Rank {
    User,
    /// The project's `.claude/settings.json` and `.claude/settings.local.json`.
    Project,
    Flag,
    Managed,
}

/// One Claude Code settings file, or the value of `--settings`, with its precedence.
pub(super) struct Layer {
    pub document: Document,
    pub rank: Rank,
    /// The folder that relative paths in this layer are resolved against.
    pub base: PathBuf,
}

pub(super) fn user_file(machine: &Machine) -> PathBuf {
    machine
        .path_from("CLAUDE_CONFIG_DIR", ".claude")
        .join("settings.json")
}

fn managed_folder(machine: &Machine) -> PathBuf {
    if machine.is_macos && !machine.env.is_set(crate::machine::ETC_VARIABLE) {
        "/Library/Application Support/ClaudeCode".into()
    } else {
        machine.in_etc("claude-code")
    }
}

pub(super) fn managed_files(machine: &Machine) -> Vec<PathBuf> {
    let folder = managed_folder(machine);
    let drop_ins = folder.join("managed-settings.d");
    let mut files = vec![folder.join("managed-settings.json")];
    for name in machine.files.list(&drop_ins) {
        if name.ends_with(".json") && !name.starts_with('.') {
            files.push(drop_ins.join(name));
        }
    }
    files
}

/// All the settings layers that Claude Code would load, and the file that fixes should edit.
pub(super) struct Layers {
    pub all: Vec<Layer>,
    pub target: ProfileTarget,
    pub obstacle: Option<String>,
}

impl Layers {
    pub fn load(loading: &mut Loading<'_>, words: &Words) -> Result<Self> {
        let machine = loading.machine;
        let user_file = user_file(machine);
        let mut layers = Self {
            all: Vec::new(),
            target: ProfileTarget::new_file(machine, &user_file, "{}"),
            obstacle: None,
        };
        if let Some(given) = loading.given {
            layers.add_given(given, loading)?;
            layers.add_flag(words, loading)?;
            return Ok(layers);
        }
        let reads = |source: &str| match words.last(&["--setting-sources"]) {
            _ if words.has(&["--restricted"]) => false,
            Some(list) => list.split(',').any(|listed| listed.trim() == source),
            None => true,
        };
        if !reads("user") {
            layers.target = ProfileTarget::by_hand("the launcher's --settings", Notation::Json);
        } else if machine.files.exists(&user_file) || loading.pending.contains_key(&user_file) {
            layers.target.label = machine.abbreviate(&user_file);
            layers.target.start = None;
            layers.add_file(&user_file, Rank::User, loading)?;
        }
        let shared = machine.workdir.join(".claude/settings.json");
        if reads("project") && shared != user_file {
            layers.add_file(&shared, Rank::Project, loading)?;
        }
        if reads("local") {
            let root = loading.git_root();
            let main_checkout = root.as_ref().and_then(|root| loading.main_checkout(root));
            let others = [root, main_checkout].into_iter().flatten();
            let others = others.filter(|root| *root != machine.home && *root != machine.workdir);
            for folder in [machine.workdir.clone()].into_iter().chain(others) {
                let file = folder.join(".claude/settings.local.json");
                layers.add_file(&file, Rank::Project, loading)?;
            }
        }
        layers.add_flag(words, loading)?;
        for path in managed_files(machine) {
            layers.add_file(&path, Rank::Managed, loading)?;
        }
        Ok(layers)
    }

    fn add_given(&mut self, given: &Document, loading: &mut Loading<'_>) -> Result<()> {
        let path = given.path.as_deref().unwrap_or(Path::new(""));
        // A real settings file may have no sandbox keys at all.
        if !path.to_string_lossy().contains("settings") {
            require_a_key(given, "claude", &schema::keys())?;
        }
        self.target = ProfileTarget::of(given);
        let is_managed = path.to_string_lossy().contains("managed-settings");
        let rank = if is_managed {
            Rank::Managed
        } else {
            Rank::User
        };
        self.add(given.clone(), rank, loading);
        Ok(())
    }

    /// Adds the layer from the `--settings` flag. If the flag is repeated, Claude Code uses only
    /// the last one.
    fn add_flag(&mut self, words: &Words, loading: &mut Loading<'_>) -> Result<()> {
        let Some(value) = words.last(SETTINGS) else {
            return Ok(());
        };
        if words.named(SETTINGS).count() > 1 {
            loading.remark(
                "Claude Code ignores all but the last --settings; merge them into one".to_owned(),
            );
        }
        let document = if value.trim_start().starts_with('{') {
            Document::parse(value.as_bytes(), None, "of --settings".to_owned())?
        } else {
            loading.require(&loading.machine.absolute(value))?
        };
        self.add(document, Rank::Flag, loading);
        Ok(())
    }

    fn add_file(&mut self, path: &Path, rank: Rank, loading: &mut Loading<'_>) -> Result<()> {
        let found = match rank {
            Rank::Project => loading.find_in_project(path),
            _ => loading.find(path),
        };
        match found {
            Ok(Some(document))
                if document.notation != Notation::Json && !document.root.is_null() =>
            {
                self.refuse(&format!("{} is not JSON", document.label), rank, loading);
            }
            Ok(Some(document)) => self.add(document, rank, loading),
            Ok(None) => {}
            // Sandboxed code can write the project's settings, and must not be able to stop this
            // tool by breaking them.
            Err(error) if rank == Rank::Project || error.is::<Malformed>() => {
                self.refuse(&error.to_string(), rank, loading)
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn add(&mut self, mut document: Document, rank: Rank, loading: &mut Loading<'_>) {
        let label = document.label.clone();
        if document.is_loose {
            let fault = format!("{label} has a comment or a trailing comma");
            return self.refuse(&fault, rank, loading);
        }

        loading.take_in(&mut document, &schema::keys(), Repeats::LastCounts);
        let is_yaml = document.notation == Notation::Yaml;
        if let Some(fault) = schema::remove_wrong_types(&mut document.root, is_yaml) {
            if rank != Rank::Managed {
                return self.refuse(&format!("in {label}, {fault}"), rank, loading);
            }
            loading.remark(format!(
                "in {label}, {fault}, so Claude Code ignores that key"
            ));
        }

        let machine = loading.machine;
        let base = match (rank, document.folder()) {
            (Rank::User, Some(folder)) if user_file(machine).parent() == Some(folder) => {
                folder.to_owned()
            }
            (Rank::Flag, Some(folder)) => folder.to_owned(),
            // Claude Code puts inline settings in a temporary file.
            (Rank::Flag, None) => "/tmp".into(),
            _ => machine.workdir.clone(),
        };
        self.all.push(Layer {
            document,
            rank,
            base,
        });
    }

    fn refuse(&mut self, fault: &str, rank: Rank, loading: &mut Loading<'_>) {
        if rank >= Rank::Flag {
            self.obstacle
                .get_or_insert(format!("Claude Code will not start: {fault}"));
        } else {
            loading.remark(format!(
                "{fault}, so Claude Code ignores the whole file, including its sandbox settings"
            ));
        }
    }

    /// Returns the highest layer that sets the key, and the value. Only layers whose rank passes
    /// `counts` are considered.
    pub fn setting(&self, key: &str, counts: fn(Rank) -> bool) -> Option<(&Layer, &str)> {
        let mut layers = self.all.iter().rev().filter(|layer| counts(layer.rank));
        layers.find_map(|layer| Some((layer, layer.document.root.text_at(key)?)))
    }

    /// Returns the key's value in the highest layer that sets it and whose rank passes `counts`.
    pub fn value(&self, key: &str, counts: fn(Rank) -> bool) -> Option<&str> {
        Some(self.setting(key, counts)?.1)
    }

    /// Returns the layer that decides a boolean key, if the key's effective value is `true`.
    pub fn turned_on(&self, key: &str, counts: fn(Rank) -> bool) -> Option<&Layer> {
        let (layer, value) = self.setting(key, counts)?;
        (value == "true").then_some(layer)
    }
}

pub(super) fn any_layer(_: Rank) -> bool {
    true
}

pub(super) fn not_the_project(rank: Rank) -> bool {
    rank != Rank::Project
}

pub(super) fn managed(rank: Rank) -> bool {
    rank == Rank::Managed
}

impl Layer {
    /// Returns the edit that changes a boolean key in this layer. For a project's file, the edit is
    /// a manual step that removes the key.
    pub fn changing(&self, key: &str, value: bool) -> Edit {
        let label = &self.document.label;
        match self.rank {
            Rank::User => Edit::set(key, value),
            Rank::Project => Edit::ByHand(format!("remove {key} from {label}")),
            Rank::Flag => Edit::set(key, value).in_file("the launcher's --settings"),
            Rank::Managed => Edit::set(key, value).in_file(label),
        }
    }
}
