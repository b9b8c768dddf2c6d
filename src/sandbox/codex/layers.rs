//! Loads Codex's config files and `-c` flags as layers, from lowest to highest precedence. Tables
//! are merged key by key.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::machine::Machine;
use crate::sandbox::loading::{Loading, ProfileTarget, require_a_key};
use crate::sandbox::rule::Author;
use crate::sandbox::words::Words;
use crate::sandbox::{Document, Notation, Repeats, Rule, edit, to_json};
use crate::syntax::{Node, json, toml};

pub(super) const OVERRIDE_FLAGS: &[&str] = &["-c", "--config", "--enable", "--disable"];

/// Where a layer of Codex's config comes from. Later variants override earlier ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Precedence {
    System,
    User,
    /// The file `NAME.config.toml` that `-p NAME` selects.
    Named,
    Project,
    Flags,
    Managed,
}

/// One Codex config file, or the `-c` flags, with its precedence.
pub(super) struct CodexLayer {
    pub document: Document,
    pub rank: Precedence,
}

/// A config value together with the layer that sets it, so that reports can name the file.
#[derive(Clone, Copy)]
pub(super) struct Found<'a> {
    pub layer: &'a CodexLayer,
    pub node: &'a Node,
}

impl<'a> Found<'a> {
    /// Returns the display name of the file that sets the value.
    pub fn label(&self) -> &'a str {
        &self.layer.document.label
    }

    pub fn rule(&self, key: &str, text: &str) -> Rule {
        match self.layer.rank {
            Precedence::Flags => Rule::new(&format!("the launcher's -c {key}"), text, Author::User),
            _ => self.layer.document.rule(key, text, self.node),
        }
    }
}

/// All layers of Codex's config, with lookups that apply Codex's precedence rules.
pub(super) struct CodexConfig {
    pub layers: Vec<CodexLayer>,
    /// The keys that this tool reads, used to warn about likely misspellings.
    known_keys: Vec<&'static str>,
    /// The combined value of all `-c` flags, as one JSON tree.
    pub overrides: Value,
    /// The project's trusted `.codex` folders, which Codex loads.
    pub project_folders: Vec<PathBuf>,
    pub is_trusted: bool,
    pub target: ProfileTarget,
    /// The path by which Codex loads the `target` file. `None` if `--profile` names a file that
    /// Codex does not load.
    pub loaded_as: Option<PathBuf>,
}

/// Returns Codex's config folder. Like Codex, this resolves symlinks in `CODEX_HOME` but not in the
/// default `~/.codex`.
pub(super) fn codex_home(machine: &Machine) -> PathBuf {
    let named = machine.path_in("CODEX_HOME");
    named.map_or_else(
        || machine.in_home(".codex"),
        |folder| machine.files.resolve(&folder),
    )
}

impl CodexConfig {
    pub fn load(
        loading: &mut Loading<'_>,
        words: &Words,
        known_keys: Vec<&'static str>,
        reads_project: bool,
    ) -> Result<Self> {
        let machine = loading.machine;
        let user_file = codex_home(machine).join("config.toml");
        let mut config = Self {
            layers: Vec::new(),
            known_keys,
            overrides: overrides(words),
            project_folders: Vec::new(),
            is_trusted: false,
            target: ProfileTarget::new_file(machine, &user_file, "{}"),
            loaded_as: Some(user_file.clone()),
        };
        if let Some(given) = loading.given {
            // A real `config.toml` may have no sandbox keys at all.
            let path = given.path.as_deref().unwrap_or(Path::new(""));
            if !path.to_string_lossy().ends_with("config.toml") {
                require_a_key(given, "codex", &config.known_keys)?;
            }
            config.target = ProfileTarget::of(given);
            let is_given =
                |own: &PathBuf| machine.files.resolve(own) == machine.files.resolve(path);
            let beside = path.file_name().map(|name| codex_home(machine).join(name));
            config.loaded_as =
                beside.and_then(|beside| [user_file, beside].into_iter().find(is_given));
            config.add(Some(given.clone()), Precedence::User, loading);
        } else {
            let system = loading.find(&machine.in_etc("codex/config.toml"))?;
            config.add(system, Precedence::System, loading);
            if words.has(&["--ignore-user-config"]) {
                config.target = ProfileTarget::by_hand("the launcher's -c", Notation::Toml);
            } else if let Some(document) = loading.find(&user_file)? {
                config.target = ProfileTarget::of(&document);
                config.add(Some(document), Precedence::User, loading);
            }
            if let Some(name) = words.last(&["-p", "--profile"]) {
                ensure!(
                    !name.contains('/'),
                    "Codex's -p takes a profile name, not a path"
                );
                let path = codex_home(machine).join(format!("{name}.config.toml"));
                config.add(loading.find(&path)?, Precedence::Named, loading);
            }
            let managed = loading.find(&machine.in_etc("codex/managed_config.toml"))?;
            config.add(managed, Precedence::Managed, loading);
        }
        if config.overrides.is_object() {
            let root = json::parse(&config.overrides.to_string());
            let root = root.map_err(|problem| anyhow::anyhow!("the launcher's -c {problem}"))?;
            let flags = Document::new(root, Notation::Toml, "of the launcher's -c");
            config.add(Some(flags), Precedence::Flags, loading);
        }
        config.add_project(words, reads_project && loading.given.is_none(), loading)?;
        Ok(config)
    }

    fn add(&mut self, document: Option<Document>, rank: Precedence, loading: &mut Loading<'_>) {
        let Some(mut document) = document else {
            return;
        };

        loading.take_in(&mut document, &self.known_keys, Repeats::LastCounts);

        let place = self.layers.partition_point(|layer| layer.rank <= rank);
        self.layers.insert(place, CodexLayer { document, rank });
    }

    /// Adds the `.codex/config.toml` of each trusted folder from the git root down to the workdir.
    /// A folder with no trust level of its own inherits the root's.
    fn add_project(
        &mut self,
        words: &Words,
        reads_files: bool,
        loading: &mut Loading<'_>,
    ) -> Result<()> {
        let machine = loading.machine;
        let git_root = loading.git_root().filter(|_| !loading.is_profile_only);
        let root = git_root.unwrap_or_else(|| machine.workdir.clone());
        let by_flag = words.has(&["--trust"]);
        let is_root_trusted = self.trust_of(&root, machine).unwrap_or(by_flag);
        let is_trusted = |folder: &&Path| self.trust_of(folder, machine).unwrap_or(is_root_trusted);
        let folders = machine.workdir.ancestors();
        let folders = folders.take_while(|folder| folder.starts_with(&root));
        let trusted: Vec<&Path> = folders.filter(is_trusted).collect();
        self.is_trusted = trusted.first() == Some(&machine.workdir.as_path());
        for folder in trusted.iter().rev().map(|folder| folder.join(".codex")) {
            if reads_files && folder != codex_home(machine) {
                let document = loading.find_in_project(&folder.join("config.toml"))?;
                self.add(document, Precedence::Project, loading);
                self.project_folders.push(folder);
            }
        }
        Ok(())
    }

    fn trust_of(&self, folder: &Path, machine: &Machine) -> Option<bool> {
        let level = |folder: &Path| self.text(&["projects", folder.to_str()?, "trust_level"]);
        let level = level(folder).or_else(|| level(&machine.files.resolve(folder)))?;
        Some(level == "trusted")
    }

    /// Returns the key's value in every layer that sets it, from lowest to highest precedence.
    pub fn each<'a>(&'a self, keys: &[&str]) -> Vec<Found<'a>> {
        let in_layer = |layer: &'a CodexLayer| {
            let root = &layer.document.root;
            let node = keys.iter().try_fold(root, |node, key| node.get(key))?;
            (!node.is_null()).then_some(Found { layer, node })
        };
        self.layers.iter().filter_map(in_layer).collect()
    }

    pub fn strongest(&self, keys: &[&str]) -> Option<Found<'_>> {
        self.each(keys).pop()
    }

    pub fn text(&self, keys: &[&str]) -> Option<&str> {
        self.strongest(keys)?.node.text()
    }

    /// Returns the precedence of the highest layer that sets the key.
    pub fn rank(&self, keys: &[&str]) -> Option<Precedence> {
        Some(self.strongest(keys)?.layer.rank)
    }

    pub fn is_on(&self, keys: &[&str]) -> bool {
        self.text(keys) == Some("true")
    }

    /// Returns the entries of a table, merged across all layers.
    pub fn entries(&self, keys: &[&str]) -> Vec<(&str, Found<'_>)> {
        let mut entries = Vec::new();
        for Found { layer, node } in self.each(keys) {
            let found = |(name, node)| (name, Found { layer, node });
            entries.extend(node.entries().map(found));
        }
        last_of_each(entries)
    }

    /// Returns the items of a list as rules. Lists are not merged: the highest layer's list wins.
    pub fn rules(&self, key: &str) -> Result<Vec<Rule>> {
        let keys: Vec<&str> = key.split('.').collect();
        let Some(found) = self.strongest(&keys) else {
            return Ok(Vec::new());
        };
        let rules = found.layer.document.rules(key)?;
        let own = |rule: Rule| Rule {
            line: rule.line,
            ..found.rule(key, &rule.written)
        };
        Ok(rules.into_iter().map(own).collect())
    }
}

/// Removes duplicate keys, keeping each key's first position and last value.
pub(super) fn last_of_each<K: Copy + Eq + std::hash::Hash, V>(entries: Vec<(K, V)>) -> Vec<(K, V)> {
    let mut places = HashMap::new();
    let mut kept: Vec<(K, V)> = Vec::new();
    for (key, value) in entries {
        let place = *places.entry(key).or_insert(kept.len());
        match kept.get_mut(place) {
            Some(earlier) => earlier.1 = value,
            None => kept.push((key, value)),
        }
    }
    kept
}

/// Combines the `-c`, `--enable` and `--disable` flags into one JSON tree. Codex splits a `-c` key
/// at every dot, and a later flag replaces an earlier flag's value.
fn overrides(words: &Words) -> Value {
    let mut root = Value::Null;
    for flag in words.named(&["-c", "--config"]) {
        let Some((key, text)) = flag.values.first().and_then(|value| value.split_once('=')) else {
            continue;
        };
        let parsed = toml::parse(&format!("value = {text}")).ok();
        let value = match parsed.as_ref().and_then(|document| document.get("value")) {
            Some(node) => to_json(node),
            None => text.trim().trim_matches(['"', '\'']).into(),
        };
        let keys: Vec<String> = key.trim().split('.').map(str::to_owned).collect();
        *edit::slot(&mut root, &keys) = value;
    }
    for (flag, is_on) in [("--enable", true), ("--disable", false)] {
        if words.values(&[flag]).any(|name| name == "network_proxy") {
            let keys = ["features", "network_proxy", "enabled"].map(str::to_owned);
            *edit::slot(&mut root, &keys) = is_on.into();
        }
    }
    root
}
