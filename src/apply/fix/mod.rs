//! `--fix`: makes additions in the user's own profile, and changes nothing else in it.

mod diff;
mod json;
mod replace;
mod toml;
mod yaml;

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use crate::machine::Machine;
use crate::model::Control;
use crate::sandbox::{
    Document, Edit, Notation, Repeats, Sandbox, apply_edits, merge_repeats, render, to_json,
};
use crate::scan::Trust;

/// The editors take time for each, and nobody would read such a diff.
const MOST_EDITS: usize = 2000;

/// A profile's text, before and after the edits so far.
pub struct Rewrite {
    /// With symlinks followed, so that a link stays one.
    path: PathBuf,
    label: String,
    notation: Notation,
    repeats: Repeats,
    /// None for a new file.
    original: Option<String>,
    pub text: String,
    edits: Vec<Edit>,
}

impl Rewrite {
    /// None where the sandbox has no file that `--fix` may write.
    pub fn of(sandbox: &Sandbox, machine: &Machine, is_named: bool) -> Result<Option<Self>> {
        let target = &sandbox.target;
        let Some(path) = &target.path else {
            return Ok(None);
        };
        let trust = Trust::without_sandbox(machine);
        if trust.control_of(path) == Control::SandboxLink
            || (!is_named && trust.leads_into_project(path))
        {
            return Ok(None);
        }
        let label = machine.abbreviate(path);
        let bytes = machine
            .files
            .read(path)
            .map_err(|problem| anyhow!("the profile {label} {problem}"))?;
        let original = bytes.map(String::from_utf8).transpose().ok();
        let original =
            original.with_context(|| format!("{label} is not UTF-8, so --fix leaves it alone"))?;
        let text = match (&original, target.start) {
            (Some(text), _) => text.clone(),
            (None, Some("{}")) if target.notation == Notation::Toml => String::new(),
            (None, start) => {
                render(
                    &serde_json::from_str(start.unwrap_or("{}"))?,
                    target.notation,
                )
                .join("\n")
                    + "\n"
            }
        };
        // An empty file has no notation but that of its name.
        let is_blank_json = text.trim().is_empty()
            && path
                .extension()
                .is_some_and(|end| end == "json" || end == "jsonc");
        Ok(Some(Self {
            path: machine.files.resolve(path),
            label,
            notation: if is_blank_json {
                Notation::Json
            } else {
                target.notation
            },
            repeats: sandbox.repeats(),
            original,
            text,
            edits: Vec::new(),
        }))
    }

    /// Makes the edits, and reads the result back: it must mean what it did, and these additions.
    pub fn apply(&mut self, edits: &[Edit]) -> Result<()> {
        let label = &self.label;
        ensure!(
            edits.len() <= MOST_EDITS,
            "{label} would need more than {MOST_EDITS} changes, so nothing was changed; a wildcard may cover the hosts"
        );
        ensure!(
            !edits.iter().any(|edit| self.edits.contains(edit)),
            "a change to {label} would have no effect, so nothing was changed"
        );
        let mut expected = self.meaning(&self.text)?;
        let additions = Addition::all(edits, &expected);
        apply_edits(&mut expected, edits);

        let (mark, body) = self.text.split_at(if self.text.starts_with('\u{FEFF}') {
            '\u{FEFF}'.len_utf8()
        } else {
            0
        });
        let edited = match self.notation {
            Notation::Json => json::edit(body, &additions, self.repeats),
            Notation::Toml => toml::edit(body, &additions),
            Notation::Yaml => yaml::edit(body, &additions, self.repeats),
        };
        let text = edited.map(|body| format!("{mark}{body}"));
        let text = text.filter(|text| self.meaning(text).is_ok_and(|meaning| meaning == expected));
        self.text = text.with_context(|| {
            format!("{label} cannot be edited without changing another of its settings, so nothing was changed; run without --fix for the lines to add")
        })?;
        self.edits.extend_from_slice(edits);
        Ok(())
    }

    fn meaning(&self, text: &str) -> Result<Value> {
        let name = PathBuf::from(if self.notation == Notation::Toml {
            "profile.toml"
        } else {
            "profile"
        });
        let mut document = Document::parse(text.as_bytes(), Some(&name), self.label.clone())?;
        merge_repeats(&mut document.root, self.repeats);
        Ok(to_json(&document.root))
    }

    pub fn has_changes(&self) -> bool {
        !self.edits.is_empty()
    }

    pub fn label(&self) -> &str {
        &self.label
    }

    /// The lines of a unified diff, less every word that might be a secret.
    pub fn diff(&self) -> Result<Vec<String>> {
        let words = diff::Showable::of(&self.meaning(&self.text)?, &self.edits);
        Ok(diff::lines(
            &self.label,
            self.original.as_deref(),
            &self.text,
            &words,
        ))
    }

    pub fn write(&self, machine: &Machine) -> Result<()> {
        let is_unchanged = || {
            let now = machine.files.read(&self.path);
            now.is_ok_and(|now| now.as_deref() == self.original.as_deref().map(str::as_bytes))
        };
        replace::file(&self.path, &self.text, &is_unchanged)
            .with_context(|| format!("cannot write {}, which is as it was", self.label))
    }
}

/// All that goes under one key.
struct Addition {
    keys: Vec<String>,
    value: Value,
    /// `value` holds items for the list, if there is one already.
    extends_list: bool,
}

impl Addition {
    fn all(edits: &[Edit], root: &Value) -> Vec<Self> {
        let mut additions: Vec<Self> = Vec::new();
        for edit in edits {
            match edit {
                Edit::Set(keys, value) => additions.push(Self {
                    keys: keys.clone(),
                    value: value.clone(),
                    extends_list: false,
                }),
                Edit::Append(keys, item) => {
                    let list = keys.iter().fold(root, |node, key| &node[key]);
                    if list.as_array().is_some_and(|items| items.contains(item)) {
                        continue;
                    }
                    match additions.iter_mut().find(|addition| addition.keys == *keys) {
                        Some(Self {
                            value: Value::Array(items),
                            ..
                        }) => items.push(item.clone()),
                        _ => additions.push(Self {
                            keys: keys.clone(),
                            value: vec![item.clone()].into(),
                            extends_list: true,
                        }),
                    }
                }
                Edit::Remove(_) | Edit::ByHand(_) => {}
            }
        }
        additions
    }

    fn items(&self) -> &[Value] {
        self.value.as_array().map_or(&[], Vec::as_slice)
    }

    /// The value, inside a mapping for each of the keys from `depth` on.
    fn nested_from(&self, depth: usize) -> Value {
        let wrap = |inner: Value, key: &String| Value::from_iter([(key.as_str(), inner)]);
        self.keys[depth..]
            .iter()
            .rev()
            .fold(self.value.clone(), wrap)
    }
}
