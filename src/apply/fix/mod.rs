//! `--fix`: makes additions in the user's own profile, and changes nothing else in it. `--undo` takes them out again.

mod addition;
mod diff;
mod json;
mod outline;
mod own_entries;
mod record;
mod removal;
mod replace;
mod save;
mod toml;
mod yaml;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use self::addition::Addition;
use self::record::{NewFile, Record, Step, Steps};
use self::removal::Removal;
use crate::machine::Machine;
use crate::machine::raw::RawFiles;
use crate::model::Control;
use crate::sandbox::{
    Document, Edit, Notation, Repeats, Sandbox, apply_edits, merge_repeats, render, to_json,
};
use crate::scan::Trust;

/// The editors take time for each, and nobody would read such a diff.
const MOST_EDITS: usize = 10_000;

/// A profile's text, before and after the edits so far.
pub struct Rewrite {
    /// With symlinks followed, so that a link stays one.
    path: PathBuf,
    label: String,
    notation: Notation,
    repeats: Repeats,
    /// The path under which Codex records the trust in this file's hooks.
    hooks_recorded_as: Option<PathBuf>,
    /// None for a new file.
    original: Option<String>,
    pub text: String,
    edits: Vec<Edit>,
    /// The settings of `original`, or those that a new file starts with, and the settings of `text`.
    settings_before: Value,
    settings: Value,
    record_path: PathBuf,
    /// Where the record was found, if the profile has become a symlink since it was written.
    moved_record: Option<PathBuf>,
    /// The record's file as it was found.
    stored: Option<String>,
    /// Sandboxed code could have written the record, to have a denial taken out of the profile.
    is_record_exposed: bool,
    /// What earlier runs added: the steps that are still in `text`, and those that have been taken out.
    earlier: Vec<Step>,
    taken_out: Vec<Step>,
    added: Steps,
    is_undone: bool,
    /// Set if this run or an earlier one creates the file.
    new_file: Option<NewFile>,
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
        let trust = Trust::new(machine, &*sandbox.policy);
        Self::open(path, Some(sandbox), machine, &trust).map(Some)
    }

    /// The user's config file, which need not exist yet.
    pub fn of_config(path: &Path, machine: &Machine, trust: &Trust<'_>) -> Result<Self> {
        Self::open(path, None, machine, trust)
    }

    fn open(
        path: &Path,
        sandbox: Option<&Sandbox>,
        machine: &Machine,
        trust: &Trust<'_>,
    ) -> Result<Self> {
        let (notation, start) = sandbox.map_or((Notation::Toml, Some("{}")), |sandbox| {
            (sandbox.target.notation, sandbox.target.start)
        });
        let label = machine.abbreviate(path);
        let bytes = machine.files.read(path);
        let bytes = bytes.map_err(|problem| anyhow!("the profile {label} {problem}"))?;
        let original = bytes.map(String::from_utf8).transpose().ok();
        let original =
            original.with_context(|| format!("{label} is not UTF-8, so --fix leaves it alone"))?;
        let text = match (&original, start) {
            (Some(text), _) => text.clone(),
            (None, Some("{}")) if notation == Notation::Toml => String::new(),
            (None, start) => {
                render(&serde_json::from_str(start.unwrap_or("{}"))?, notation).join("\n") + "\n"
            }
        };
        // An empty file has no notation but that of its name.
        let is_json = path
            .extension()
            .is_some_and(|end| end == "json" || end == "jsonc");
        let notation = match is_json && text.trim().is_empty() {
            true => Notation::Json,
            false => notation,
        };
        let moved_record = Some(record::path_for(path, machine));
        let path = machine.files.resolve(path);
        let record_path = record::path_for(&path, machine);
        let moved_record = moved_record
            .filter(|old| machine.files.exists(old) && !machine.files.exists(&record_path));
        let is_users = |path| trust.control_of(path) == Control::User;
        let mut rewrite = Self {
            is_record_exposed: is_users(&path) && !is_users(&record_path),
            path,
            label,
            notation,
            repeats: sandbox.map_or(Repeats::LastCounts, |sandbox| sandbox.facts.repeats),
            hooks_recorded_as: sandbox.and_then(|sandbox| sandbox.facts.hooks_recorded_as.clone()),
            moved_record,
            original,
            text,
            edits: Vec::new(),
            settings_before: Value::Null,
            settings: Value::Null,
            record_path,
            stored: None,
            earlier: Vec::new(),
            taken_out: Vec::new(),
            added: Steps::default(),
            is_undone: false,
            new_file: None,
        };
        rewrite.settings = rewrite.meaning(&rewrite.text)?;
        rewrite.settings_before = rewrite.settings.clone();
        rewrite.read_record(machine).with_context(|| {
            let record = machine.abbreviate(&rewrite.record_path);
            format!("cannot use {record}, the record of an earlier --fix; remove it to go on")
        })?;
        Ok(rewrite)
    }

    fn found_record(&self) -> &Path {
        self.moved_record.as_ref().unwrap_or(&self.record_path)
    }

    /// Whether this machine has a record of an earlier `--fix` of the file.
    pub fn has_record(&self) -> bool {
        self.stored.is_some()
    }

    /// Whether `--fix` has set up any profile besides these files.
    pub fn has_other_records(files: [&Self; 2], machine: &Machine) -> bool {
        let folder = files[0].record_path.parent().unwrap_or(Path::new(""));
        let is_listed = |name: &String| files.iter().any(|own| own.found_record().ends_with(name));
        let names = machine.files.list(folder);
        names
            .iter()
            .any(|name| name.ends_with(".json") && !is_listed(name))
    }

    fn read_record(&mut self, machine: &Machine) -> Result<()> {
        let bytes = machine.files.read(self.found_record());
        let bytes = bytes.map_err(|problem| anyhow!("it {problem}"))?;
        self.stored = bytes.map(String::from_utf8).transpose()?;
        if self.original.is_none() {
            let folders = self.path.ancestors().skip(1);
            let missing = folders.take_while(|folder| !machine.files.exists(folder));
            self.new_file = Some(NewFile::new(&self.text, missing.count()));
        } else if let Some(stored) = &self.stored {
            let record = Record::parse(stored.as_bytes())?;
            (self.earlier, self.new_file) = (record.steps, record.new_file);
        }
        Ok(())
    }

    /// `--fix --undo`: takes out of `text` what earlier runs added, but for what the user has changed since.
    pub fn undo(&mut self) -> Result<()> {
        ensure!(
            !self.is_record_exposed || self.earlier.is_empty(),
            "the sandbox can write the record of what --fix added to {}, so nothing was changed",
            self.label
        );
        self.is_undone = true;
        self.take_out(|_| true, own_entries::take_out_all)
    }

    /// Takes out the hook and the variables that earlier runs saved, for a `--fix` that saves them afresh.
    /// Hosts, grants and denials add up from one run to the next. Call it before `apply`.
    pub fn take_out_hook_and_variables(&mut self) -> Result<()> {
        let is_trusted = !self.is_record_exposed;
        let is_saved_afresh =
            |key: &String| ["set", "set_vars", "hooks", "session_hooks"].contains(&key.as_str());
        let is_chosen = |keys: &[String]| is_trusted && keys.iter().any(is_saved_afresh);
        self.take_out(is_chosen, own_entries::take_out_hook_and_variables)
    }

    /// Takes back the record's steps under the chosen keys, and then what `recognise` knows to be ours.
    fn take_out(
        &mut self,
        is_chosen: impl Fn(&[String]) -> bool,
        recognise: fn(&mut Value) -> Vec<Value>,
    ) -> Result<()> {
        let (chosen, kept) = record::choose(&self.earlier, is_chosen);
        let mut expected = self.settings.clone();
        let mut ours = record::take_back(&mut expected, &chosen);
        ours.extend(recognise(&mut expected));
        let removals = Removal::all(&self.settings, &expected);
        let renamed = match &self.hooks_recorded_as {
            Some(file) => own_entries::move_trust_records(file, &self.settings, &mut expected),
            None => Vec::new(),
        };
        let text = self.edited(|mut body| {
            for removal in &removals {
                body = match self.notation {
                    Notation::Json => json::remove(&body, removal, self.repeats),
                    Notation::Toml => toml::remove(&body, removal),
                    Notation::Yaml => yaml::remove(&body, removal, self.repeats),
                }?;
            }
            for (old, new) in &renamed {
                body = body.replace(old, new);
            }
            Some(body)
        });
        // A table that has lost its last key may have no text left at all.
        let is_expected = |settings: &Value| without_empty(settings) == without_empty(&expected);
        (self.text, self.settings) = self.read_back(text, is_expected).with_context(|| {
            format!("what --fix added to {} cannot be taken out without changing another of its settings, so nothing was changed", self.label)
        })?;
        self.added.ours.extend(ours);
        self.taken_out.extend(chosen);
        self.earlier = kept;
        Ok(())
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
        let mut expected = self.settings.clone();
        let additions = Addition::all(edits, &expected);
        apply_edits(&mut expected, edits);

        let text = self.edited(|body| match self.notation {
            Notation::Json => json::edit(&body, &additions, self.repeats),
            Notation::Toml => toml::edit(&body, &additions),
            Notation::Yaml => yaml::edit(&body, &additions, self.repeats),
        });
        let (text, settings) = self.read_back(text, |settings| *settings == expected).with_context(|| {
            format!("{label} cannot be edited without changing another of its settings, so nothing was changed; run without --fix for the lines to add")
        })?;
        self.added
            .record(&self.settings, &settings)
            .with_context(|| format!("nothing was changed in {label}"))?;
        (self.text, self.settings) = (text, settings);
        self.edits.extend_from_slice(edits);
        Ok(())
    }

    /// Gives the editor the text without its byte order mark.
    fn edited(&self, editor: impl FnOnce(String) -> Option<String>) -> Option<String> {
        let body = self.text.strip_prefix('\u{FEFF}').unwrap_or(&self.text);
        let mark = &self.text[..self.text.len() - body.len()];
        editor(body.to_owned()).map(|body| format!("{mark}{body}"))
    }

    fn read_back(
        &self,
        text: Option<String>,
        is_expected: impl Fn(&Value) -> bool,
    ) -> Option<(String, Value)> {
        let text = text?;
        let settings = self.meaning(&text).ok().filter(is_expected)?;
        Some((text, settings))
    }

    fn meaning(&self, text: &str) -> Result<Value> {
        let name = match self.notation {
            Notation::Toml => Path::new("profile.toml"),
            _ => Path::new("profile"),
        };
        let mut document = Document::parse(text.as_bytes(), Some(name), self.label.clone())?;
        merge_repeats(&mut document.root, self.repeats);
        Ok(to_json(&document.root))
    }

    /// Additions that were taken out and made again are no change, though they now stand in another place.
    pub fn has_changes(&self) -> bool {
        self.removes_file() || in_order(&self.settings) != in_order(&self.settings_before)
    }

    /// Whether `--fix` created the file, and nothing else is left in it.
    pub fn removes_file(&self) -> bool {
        let is_bare = |new_file: &NewFile| new_file.started_as(&self.text);
        self.is_undone && !self.taken_out.is_empty() && self.new_file.as_ref().is_some_and(is_bare)
    }

    pub fn label(&self) -> &str {
        &self.label
    }

    /// The lines of a unified diff, less every word that might be a secret.
    pub fn diff(&self) -> Result<Vec<String>> {
        let words = diff::Showable::of(&[&self.settings_before, &self.settings], &self.added.ours);
        let text = Some(self.text.as_str()).filter(|_| !self.removes_file());
        let original = self.original.as_deref();
        Ok(diff::lines(&self.label, original, text, &words))
    }
}

/// The settings without the keys that hold nothing.
fn without_empty(value: &Value) -> Value {
    let Some(entries) = value.as_object() else {
        return value.clone();
    };
    let kept: Value = entries
        .iter()
        .map(|(key, inner)| (key.as_str(), without_empty(inner)))
        .filter(|(_, inner)| !record::is_empty(inner))
        .collect();
    Some(kept)
        .filter(|kept| !record::is_empty(kept))
        .unwrap_or_default()
}

/// The settings with each list sorted. Tables are equal in any order.
fn in_order(value: &Value) -> Value {
    match value {
        Value::Object(entries) => entries
            .iter()
            .map(|(key, inner)| (key.as_str(), in_order(inner)))
            .collect(),
        Value::Array(items) => {
            let mut items = items.clone();
            items.iter_mut().for_each(Value::sort_all_objects);
            items.sort_by_cached_key(Value::to_string);
            items.into()
        }
        _ => value.clone(),
    }
}
