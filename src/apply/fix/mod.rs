//! `--fix`: adds settings to the user's own sandbox profile, and changes nothing else in the file.
//! `--undo` removes them again.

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

/// The maximum number of edits to one profile. Each edit takes time, and nobody would read a longer
/// diff.
const MOST_EDITS: usize = 10_000;

/// A pending change to a profile or to the tool's config file. It holds the original text, the
/// edited text and the undo record in memory, so that a diff can be shown before anything is
/// written.
pub struct Rewrite {
    /// The file's path with symlinks resolved, so that saving does not replace a symlink with a
    /// regular file.
    path: PathBuf,
    label: String,
    notation: Notation,
    repeats: Repeats,
    /// The path under which Codex records that this file's hooks are trusted.
    hooks_recorded_as: Option<PathBuf>,
    /// The file's text before any edit, or `None` if the file does not exist yet.
    original: Option<String>,
    pub text: String,
    edits: Vec<Edit>,
    /// The parsed settings of `original`, or the initial settings of a new file. `settings` holds
    /// those of `text`.
    settings_before: Value,
    settings: Value,
    record_path: PathBuf,
    /// The undo record's old path, if the profile became a symlink after the record was written.
    moved_record: Option<PathBuf>,
    /// The undo record's text as read from disk, if there is a record.
    stored: Option<String>,
    /// Whether sandboxed code can write the undo record. A forged record could make `--undo` remove
    /// a deny rule from the profile.
    is_record_exposed: bool,
    /// The additions of earlier runs that are still in `text`. `taken_out` holds those that this
    /// run has removed.
    earlier: Vec<Step>,
    taken_out: Vec<Step>,
    added: Steps,
    is_undone: bool,
    /// How the file was created, if this run or an earlier `--fix` created it.
    new_file: Option<NewFile>,
}

impl Rewrite {
    /// Opens the sandbox's profile for editing. Returns `None` if it has no path, if sandboxed code
    /// could retarget a symlink in the path, or if the path leads into the project and the user did
    /// not name it with `--profile` (`is_named`).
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

    /// Opens the user's registry-preflight config file for editing. The file need not exist yet.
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
        let original = original.with_context(|| {
            format!("--fix cannot edit {label}, because the file is not UTF-8. Convert it to UTF-8")
        })?;
        let text = match (&original, start) {
            (Some(text), _) => text.clone(),
            (None, Some("{}")) if notation == Notation::Toml => String::new(),
            (None, start) => {
                render(&serde_json::from_str(start.unwrap_or("{}"))?, notation).join("\n") + "\n"
            }
        };
        // An empty file's format can only be known from its extension.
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
            format!(
                "cannot use {record}, the undo record of an earlier --fix (delete it to continue)"
            )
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

    /// Whether there is an undo record for any file other than these two, which means that `--fix`
    /// has set up another profile.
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

    /// `--fix --undo`: removes from `text` what earlier runs added, except for settings that the
    /// user has changed afterwards.
    pub fn undo(&mut self) -> Result<()> {
        ensure!(
            !self.is_record_exposed || self.earlier.is_empty(),
            "nothing was undone in {}: sandboxed code can modify the record of what --fix added. Remove the additions by hand",
            self.label
        );
        self.is_undone = true;
        self.take_out(|_| true, own_entries::take_out_all)
    }

    /// Removes the hook and the environment variables that earlier runs saved, so that this `--fix`
    /// can save them again. Hosts, grants and denials stay, because they accumulate across runs.
    /// Call this before `apply`.
    pub fn take_out_hook_and_variables(&mut self) -> Result<()> {
        let is_trusted = !self.is_record_exposed;
        let is_saved_afresh =
            |key: &String| ["set", "set_vars", "hooks", "session_hooks"].contains(&key.as_str());
        let is_chosen = |keys: &[String]| is_trusted && keys.iter().any(is_saved_afresh);
        self.take_out(is_chosen, own_entries::take_out_hook_and_variables)
    }

    /// Reverts the recorded steps whose keys match `is_chosen`, then removes the entries that
    /// `recognise` identifies as written by this tool.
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
        // A table that has lost its last key may vanish from the text, so ignore empty tables.
        let is_expected = |settings: &Value| without_empty(settings) == without_empty(&expected);
        (self.text, self.settings) = self.read_back(text, is_expected).with_context(|| {
            format!("nothing was changed in {}: removing what --fix added would also change another setting. Remove the additions by hand", self.label)
        })?;
        self.added.ours.extend(ours);
        self.taken_out.extend(chosen);
        self.earlier = kept;
        Ok(())
    }

    /// Applies the edits to `text`, then parses the result to check that it holds exactly the old
    /// settings plus these additions.
    pub fn apply(&mut self, edits: &[Edit]) -> Result<()> {
        let label = &self.label;
        ensure!(
            edits.len() <= MOST_EDITS,
            "nothing was changed in {label}: it would need more than {MOST_EDITS} edits. Allow the hosts with a wildcard instead"
        );
        ensure!(
            !edits.iter().any(|edit| self.edits.contains(edit)),
            "nothing was changed in {label}: an edit that --fix needs would have no effect. Run without --fix to see what is blocked"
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
            format!("nothing was changed in {label}: the edit would also change another setting. Run without --fix to see the lines to add by hand")
        })?;
        self.added
            .record(&self.settings, &settings)
            .with_context(|| format!("nothing was changed in {label}"))?;
        (self.text, self.settings) = (text, settings);
        self.edits.extend_from_slice(edits);
        Ok(())
    }

    /// Runs `editor` on the text without its byte order mark, and puts the mark back on the result.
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

    /// Whether the file needs to be written or deleted. Settings that were removed and added again
    /// do not count, even if their order has changed.
    pub fn has_changes(&self) -> bool {
        self.removes_file() || in_order(&self.settings) != in_order(&self.settings_before)
    }

    /// Whether `--undo` will delete the file, because `--fix` created it and nothing else is left
    /// in it.
    pub fn removes_file(&self) -> bool {
        let is_bare = |new_file: &NewFile| new_file.started_as(&self.text);
        self.is_undone && !self.taken_out.is_empty() && self.new_file.as_ref().is_some_and(is_bare)
    }

    pub fn label(&self) -> &str {
        &self.label
    }

    /// Returns the lines of a unified diff of the file, with anything that might be a secret
    /// redacted.
    pub fn diff(&self) -> Result<Vec<String>> {
        let words = diff::Showable::of(&[&self.settings_before, &self.settings], &self.added.ours);
        let text = Some(self.text.as_str()).filter(|_| !self.removes_file());
        let original = self.original.as_deref();
        Ok(diff::lines(&self.label, original, text, &words))
    }
}

/// Returns the settings without keys whose value is null, an empty list or an empty table.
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

/// Returns the settings with every list sorted, for comparison. Tables already compare equal in any
/// order.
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
