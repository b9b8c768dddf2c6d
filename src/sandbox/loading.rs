//! What a dialect has at hand while it loads, and what it hands back.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, anyhow, bail};

use super::keys::{self, Repeats};
use super::launcher::Launcher;
use super::rule::Author;
use super::{Document, EnvFileUse, Image, Notation, Policy, budget};
use crate::machine::Machine;
use crate::machine::raw::RawFiles;

pub(super) struct Loading<'a> {
    pub machine: &'a Machine,
    /// The machine that the policy keeps for its answers. It is empty when a profile is judged by itself.
    pub judged: Rc<Machine>,
    /// The profile of `--profile`, which takes the place of the sandbox's own files.
    pub given: Option<&'a Document>,
    /// Empty unless the launcher is this sandbox's.
    pub launcher: &'a [OsString],
    /// An overlay is to be added, which holds for this launch alone.
    pub is_run: bool,
    pub image: &'a Image,
    pub env_file: Option<&'a EnvFileUse>,
    /// Whether files beside the profile, such as learned decisions, may be read.
    pub reads_neighbours: bool,
    /// Files that are about to be written, and count as there.
    pub pending: &'a BTreeMap<PathBuf, String>,
    pub remarks: Vec<String>,
    pub asides: Vec<String>,
    /// The labels of the files that were read.
    pub layers: Vec<String>,
}

pub(super) struct Loaded {
    pub policy: Rc<dyn Policy>,
    pub launcher: Rc<dyn Launcher>,
    pub target: Target,
}

impl Loaded {
    pub fn new(model: impl Policy + Launcher + 'static, target: Target) -> Self {
        let model = Rc::new(model);
        Self {
            policy: model.clone(),
            launcher: model,
            target,
        }
    }
}

/// The layer that advice goes to. It is never a project's or a managed file, unless `--profile` names that.
#[derive(Clone)]
pub struct Target {
    /// None where there is no file that `--fix` may write.
    pub path: Option<PathBuf>,
    pub label: String,
    pub notation: Notation,
    /// For a file that is not there yet: the JSON of what the sandbox does without one.
    pub start: Option<&'static str>,
}

impl Target {
    pub(super) fn of(document: &Document) -> Self {
        let label = match document.path {
            Some(_) => document.label.clone(),
            None => format!("the profile {}", document.label),
        };
        let path = document.path.as_deref().map(Path::to_owned);
        Self {
            path,
            label,
            notation: document.notation,
            start: None,
        }
    }

    pub(super) fn new_file(
        machine: &Machine,
        path: &Path,
        notation: Notation,
        start: &'static str,
    ) -> Self {
        Self {
            path: Some(path.to_owned()),
            label: format!("{} (a new file)", machine.abbreviate(path)),
            notation,
            start: Some(start),
        }
    }

    /// A place that only the user can change.
    pub(super) fn by_hand(label: impl Into<String>, notation: Notation) -> Self {
        Self {
            path: None,
            label: label.into(),
            notation,
            start: None,
        }
    }
}

impl Loading<'_> {
    /// The file at this place, if it is there.
    pub fn find(&self, path: &Path) -> Result<Option<Document>> {
        find(self.machine, self.pending, path)
    }

    /// As `find`, for a file that sandboxed code may have written.
    pub fn find_in_project(&mut self, path: &Path) -> Result<Option<Document>> {
        let start = self.machine.files.head(path, budget::MOST_BYTES + 1);
        if start.is_some_and(|bytes| bytes.len() > budget::MOST_BYTES) {
            let label = self.machine.abbreviate(path);
            self.remarks
                .push(format!("{label} is too large, and is not judged"));
            return Ok(None);
        }
        let document = self.find(path)?;
        Ok(document.map(|document| Document {
            author: Author::Project,
            ..document
        }))
    }

    /// A file that the launcher names, and so must be there.
    pub fn require(&self, path: &Path) -> Result<Document> {
        let label = super::rule::shown(&self.machine.abbreviate(path));
        self.find(path)?
            .ok_or_else(|| anyhow!("the launcher's profile {label} does not exist"))
    }

    /// Reads repeated keys as the sandbox does, and names them and the near misses.
    pub fn take_in(&mut self, document: &mut Document, known: &[&str], repeats: Repeats) {
        let label = &document.label;
        let reading = match repeats {
            Repeats::LastCounts => "only the last one counts",
            Repeats::SectionsMerge => "sections are merged, and of two lists only the last counts",
        };
        for key in keys::merge_repeats(&mut document.root, repeats) {
            self.remarks
                .push(format!("{label}: the key {key} is repeated; {reading}"));
        }
        for miss in keys::near_misses(&document.root, known) {
            self.remarks.push(format!("{label}: {miss}"));
        }

        if document.author == Author::Project && budget::cut(&mut document.root) {
            self.remarks.push(format!(
                "{label} has too many rules, and the rest are not judged"
            ));
        }
        if document.path.is_some() {
            self.layers.push(label.clone());
        }
    }

    /// The nearest folder with a `.git`, from the workdir up.
    pub fn git_root(&self) -> Option<PathBuf> {
        let mut folders = self.machine.workdir.ancestors();
        folders
            .find(|folder| self.machine.files.exists(&folder.join(".git")))
            .map(Path::to_owned)
    }
}

pub(super) fn find(
    machine: &Machine,
    pending: &BTreeMap<PathBuf, String>,
    path: &Path,
) -> Result<Option<Document>> {
    let label = machine.abbreviate(path);
    let bytes = match pending.get(path) {
        Some(text) => Some(text.clone().into_bytes()),
        None => machine
            .files
            .read(path)
            .map_err(|problem| anyhow!("the profile {label} {problem}"))?,
    };
    let document = bytes.map(|bytes| Document::parse(&bytes, Some(path), label));
    let is_managed = path.starts_with(machine.in_etc("")) || path.starts_with("/Library");
    Ok(document.transpose()?.map(|document| Document {
        author: if is_managed {
            Author::Administrator
        } else {
            document.author
        },
        ..document
    }))
}

/// Refuses a file that has keys, and none of the dialect's.
pub(super) fn require_a_key(document: &Document, dialect: &str, known: &[&str]) -> Result<()> {
    let is_known = |key: &str| known.iter().any(|path| path.split('.').next() == Some(key));
    let root = &document.root;
    if root.entries().next().is_none() || root.entries().any(|(key, _)| is_known(key)) {
        return Ok(());
    }
    let misses = keys::near_misses(root, known);
    let hint = misses
        .first()
        .map(|miss| format!(": {miss}"))
        .unwrap_or_default();
    bail!(
        "{} has none of the keys of a profile for {dialect}{hint}",
        document.label
    );
}
