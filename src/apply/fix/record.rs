//! The undo record: a file that lists what `--fix` added to one profile, so that `--undo` can
//! remove it. This is a stored format, described in docs/reference.md as version 1.
//!
//! The record holds no secrets. Added values are stored only as digests, and `--fix` never replaces
//! a value that may be a secret.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::diff::holds_rules;
use crate::machine::Machine;
use crate::plan::dir::RECORDS_FOLDER;
use crate::sandbox::is_showable;
use crate::text::sha256;

const VERSION: u32 = 1;

/// The undo record of one profile, as it is stored in JSON.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    version: u32,
    profile: String,
    pub new_file: Option<NewFile>,
    pub steps: Vec<Step>,
}

/// Describes a profile that `--fix` created, so that `--undo` can delete it: a digest of its
/// initial text, and the number of parent folders created for it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct NewFile {
    start: String,
    pub folders: usize,
}

/// One addition that `--fix` made to a profile, with what is needed to revert it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Step {
    keys: Vec<String>,
    added: Added,
    before: Before,
}

/// What a step added: a table or list, or the digest of a list item or a value.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Added {
    Container,
    Item(String),
    Value(String),
}

/// What a key held before a step changed it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Before {
    Nothing,
    Value(Value),
    /// The old string is this byte range of the new string.
    Part(usize, usize),
    /// The old value was moved under this key of the new table.
    Entry(String),
}

pub(super) fn path_for(profile: &Path, machine: &Machine) -> PathBuf {
    let name = sha256(profile.as_os_str().as_encoded_bytes());
    machine
        .state_root()
        .join(format!("{RECORDS_FOLDER}/{name}.json"))
}

impl Record {
    pub fn new(profile: &Path, new_file: Option<NewFile>, steps: Vec<Step>) -> Self {
        Self {
            version: VERSION,
            profile: profile.to_string_lossy().into_owned(),
            new_file,
            steps,
        }
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        // Discard the parser's error message, because it would quote the file.
        let root: Value = serde_json::from_slice(bytes)
            .ok()
            .context("the file is damaged")?;
        ensure!(
            root["version"] == VERSION,
            "another version of registry-preflight wrote it"
        );
        serde_json::from_value(root)
            .ok()
            .context("the file is damaged")
    }

    pub fn text(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }
}

impl NewFile {
    pub fn new(start: &str, folders: usize) -> Self {
        Self {
            start: digest_of_text(start),
            folders,
        }
    }

    /// Whether `text` equals the file's initial text, ignoring whitespace. An added comment counts
    /// as a difference.
    pub fn started_as(&self, text: &str) -> bool {
        self.start == digest_of_text(text)
    }
}

/// The steps that this run has recorded. `ours` holds the keys and values that came only from the
/// tool, which a diff may therefore show.
#[derive(Default)]
pub(super) struct Steps {
    pub steps: Vec<Step>,
    pub ours: Vec<Value>,
}

impl Steps {
    /// Records the steps that turn the settings `old` into `new`.
    pub fn record(&mut self, old: &Value, new: &Value) -> Result<()> {
        for (key, value) in new.as_object().into_iter().flatten() {
            self.record_at(vec![key.clone()], old.get(key), value)?;
        }
        Ok(())
    }

    fn record_at(&mut self, keys: Vec<String>, old: Option<&Value>, new: &Value) -> Result<()> {
        if old == Some(new) {
            return Ok(());
        }
        let old = match (old, new) {
            (Some(Value::Object(old)), Value::Object(new))
                if old.keys().all(|key| new.contains_key(key)) =>
            {
                return self.record_entries(&keys, Some(old), new);
            }
            (Some(Value::Array(old)), Value::Array(new)) if new.starts_with(old) => {
                self.record_items(&keys, &new[old.len()..]);
                return Ok(());
            }
            _ => old,
        };
        // A dev container's existing `initializeCommand` becomes one entry of an object, next to
        // ours.
        if let (Some(old), Some(entries)) = (old, new.as_object())
            && let Some((key, _)) = entries.iter().find(|(_, value)| *value == old)
        {
            self.push(&keys, Added::Container, Before::Entry(key.clone()));
            let moved = serde_json::Map::from_iter([(key.clone(), old.clone())]);
            self.ours.push(key.as_str().into());
            return self.record_entries(&keys, Some(&moved), entries);
        }
        let before = Before::of(&keys, old, new)?;
        self.ours.extend(keys.last().cloned().map(Value::from));
        if !matches!(before, Before::Part(..)) {
            self.ours.push(new.clone());
        }
        match new {
            Value::Object(entries) => {
                self.push(&keys, Added::Container, before);
                self.record_entries(&keys, None, entries)?;
            }
            Value::Array(items) => {
                self.push(&keys, Added::Container, before);
                self.record_items(&keys, items);
            }
            _ => self.push(&keys, Added::Value(digest_of_value(new)), before),
        }
        Ok(())
    }

    fn record_entries(
        &mut self,
        keys: &[String],
        old: Option<&serde_json::Map<String, Value>>,
        new: &serde_json::Map<String, Value>,
    ) -> Result<()> {
        new.iter().try_for_each(|(key, value)| {
            let keys = [keys, std::slice::from_ref(key)].concat();
            self.record_at(keys, old.and_then(|old| old.get(key)), value)
        })
    }

    fn record_items(&mut self, keys: &[String], items: &[Value]) {
        for item in items {
            self.push(keys, Added::Item(digest_of_value(item)), Before::Nothing);
            self.ours.push(item.clone());
        }
    }

    fn push(&mut self, keys: &[String], added: Added, before: Before) {
        self.steps.push(Step {
            keys: keys.to_vec(),
            added,
            before,
        });
    }
}

impl Before {
    fn of(keys: &[String], old: Option<&Value>, new: &Value) -> Result<Self> {
        let Some(old) = old else {
            return Ok(Self::Nothing);
        };
        // These hold no secret: a dev container's command for this tool, and Codex's hash of a
        // trusted hook.
        let is_known = keys
            .last()
            .is_some_and(|key| key == "registry-preflight" || key == "trusted_hash");
        if is_known || is_harmless(old, holds_rules(keys)) {
            return Ok(Self::Value(old.clone()));
        }
        if let (Some(old), Some(new)) = (old.as_str(), new.as_str())
            && let Some(start) = new.find(old)
        {
            return Ok(Self::Part(start, start + old.len()));
        }
        bail!(
            "--fix will not replace {}: its value may be a secret, so it cannot be saved for --undo. Remove that setting first",
            keys.join(".")
        )
    }
}

/// Whether a value is safe to store in the undo record: a boolean, an empty value, a path or a
/// sandbox rule.
fn is_harmless(value: &Value, is_rule: bool) -> bool {
    match value {
        Value::Null | Value::Bool(_) => true,
        Value::Number(_) => is_rule,
        Value::String(text) => {
            let is_path = text.starts_with(['/', '~']) && !text.contains(char::is_whitespace);
            text.is_empty() || ((is_rule || is_path) && is_showable(text))
        }
        Value::Array(items) => items.iter().all(|item| is_harmless(item, is_rule)),
        Value::Object(entries) => entries.is_empty(),
    }
}

/// Splits the steps into those whose keys match `is_chosen` and the rest. A step that created a
/// table or list is chosen only if everything added to it is.
pub(super) fn choose(
    steps: &[Step],
    is_chosen: impl Fn(&[String]) -> bool,
) -> (Vec<Step>, Vec<Step>) {
    steps.iter().cloned().partition(|step| match step.added {
        Added::Container => steps
            .iter()
            .filter(|inner| inner.added != Added::Container && inner.keys.starts_with(&step.keys))
            .all(|inner| is_chosen(&inner.keys)),
        _ => is_chosen(&step.keys),
    })
}

/// Reverts the steps in the settings `root`, skipping any value that the user has changed
/// afterwards. Returns the removed values that came only from the tool.
pub(super) fn take_back(root: &mut Value, steps: &[Step]) -> Vec<Value> {
    let taken = steps.iter().rev().filter_map(|step| step.take_back(root));
    taken.collect()
}

impl Step {
    fn take_back(&self, root: &mut Value) -> Option<Value> {
        let (key, sections) = self.keys.split_last()?;
        let mut sections = sections.iter();
        let table = sections.try_fold(root, |table, key| table.get_mut(key))?;
        let table = table.as_object_mut()?;
        let now = table.get_mut(key)?;
        let is_as_added = match &self.added {
            Added::Item(digest) => {
                let items = now.as_array_mut()?;
                let is_ours = |item: &Value| digest_of_value(item) == *digest;
                return Some(items.remove(items.iter().rposition(is_ours)?));
            }
            Added::Value(digest) => digest_of_value(now) == *digest,
            Added::Container => is_empty(now),
        };
        match &self.before {
            Before::Entry(moved) => {
                let entries = now.as_object_mut().filter(|entries| entries.len() == 1)?;
                *now = entries.remove(moved)?;
                None
            }
            _ if !is_as_added => None,
            Before::Nothing => table.shift_remove(key),
            Before::Value(before) => Some(std::mem::replace(now, before.clone())),
            Before::Part(start, end) => {
                *now = now.as_str()?.get(*start..*end)?.into();
                None
            }
        }
    }
}

/// Whether a value is null, an empty list or an empty table.
pub(super) fn is_empty(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.is_empty(),
        _ => value.is_null(),
    }
}

/// Hashes a value with its keys sorted, because an agent may reorder keys when it saves its
/// settings.
fn digest_of_value(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    sha256(sorted.to_string().as_bytes())
}

fn digest_of_text(text: &str) -> String {
    sha256(text.replace(char::is_whitespace, "").as_bytes())
}
