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
use crate::syntax::Node;

pub(super) struct Loading<'a> {
    pub machine: &'a Machine,
    /// The machine that the policy and its path rules keep for their answers. It is empty when a profile is judged by itself.
    pub judged: Rc<Machine>,
    /// The profile of `--profile`, which takes the place of the sandbox's own files.
    pub given: Option<&'a Document>,
    /// Empty unless the launcher is this sandbox's.
    pub launcher: &'a [OsString],
    /// An overlay is to be added, which holds for this launch alone.
    pub is_run: bool,
    /// Files beside the profile, such as learned decisions, must not be read.
    pub is_profile_only: bool,
    pub image: &'a Image,
    pub env_file: Option<&'a EnvFileUse>,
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
    pub target: ProfileTarget,
}

impl Loaded {
    pub fn new(model: impl Policy + Launcher + 'static, target: ProfileTarget) -> Self {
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
pub struct ProfileTarget {
    /// None where there is no file that `--fix` may write.
    pub path: Option<PathBuf>,
    pub label: String,
    pub notation: Notation,
    /// For a file that is not there yet: the JSON of what the sandbox does without one.
    pub start: Option<&'static str>,
}

impl ProfileTarget {
    /// The document's own file.
    pub(super) fn of(document: &Document) -> Self {
        let Some(path) = &document.path else {
            return Self::by_hand(format!("the profile {}", document.label), document.notation);
        };
        Self {
            path: Some(path.to_path_buf()),
            ..Self::by_hand(&document.label, document.notation)
        }
    }

    /// For a JSON profile that must not be edited: what the user has to write in its place.
    pub(super) fn instead_of(what: &str, document: &Document) -> Self {
        Self::by_hand(
            format!("{what} in the place of {}", document.label),
            Notation::Json,
        )
    }

    /// A file that `--fix` may create. Its name gives its notation.
    pub(super) fn new_file(machine: &Machine, path: &Path, start: &'static str) -> Self {
        let is_toml = path.extension().is_some_and(|end| end == "toml");
        Self {
            path: Some(path.to_owned()),
            label: format!("{} (a new file)", machine.abbreviate(path)),
            notation: if is_toml {
                Notation::Toml
            } else {
                Notation::Json
            },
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
            self.remark(format!("{label} is too large, and is not judged"));
            return Ok(None);
        }
        Ok(self.find(path)?.map(|found| found.by(Author::Project)))
    }

    /// The file at this place, or else the profile that the sandbox uses when it has none.
    pub fn find_or_default(
        &self,
        path: &Path,
        default: &'static str,
        label: &str,
    ) -> Result<(Document, ProfileTarget)> {
        let Some(document) = self.find(path)? else {
            let target = ProfileTarget::new_file(self.machine, path, default);
            return Ok((Document::built_in(default, label)?, target));
        };
        Ok(with_target(document))
    }

    /// Notes something that looks wrong in the profile, or that could not be resolved.
    pub fn remark(&mut self, text: impl Into<String>) {
        self.remarks.push(text.into());
    }

    /// Notes something that loosens the sandbox beyond the model, and is no news at every launch.
    pub fn aside(&mut self, text: impl Into<String>) {
        self.asides.push(text.into());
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
            self.remark(format!("{label}: the key {key} is repeated; {reading}"));
        }
        for miss in keys::near_misses(&document.root, known) {
            self.remark(format!("{label}: {miss}"));
        }

        if document.author == Author::Project && budget::cut(&mut document.root) {
            self.remark(format!(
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

    /// In a worktree, `.git` is a file that names a folder in the main checkout's `.git/worktrees`.
    pub fn main_checkout(&self, worktree: &Path) -> Option<PathBuf> {
        let head = self.machine.files.head(&worktree.join(".git"), 4096)?;
        let named = std::str::from_utf8(&head).ok()?.strip_prefix("gitdir:")?;
        let folder = self.machine.absolute(worktree.join(named.trim()));
        let worktrees = folder
            .parent()
            .filter(|up| up.ends_with(".git/worktrees"))?;
        Some(worktrees.parent()?.parent()?.to_owned())
    }
}

/// The document, with its own file as the one that advice goes to.
pub(super) fn with_target(document: Document) -> (Document, ProfileTarget) {
    let target = ProfileTarget::of(&document);
    (document, target)
}

/// The tree of a JSON or TOML file that is no profile. A file that is missing or broken counts as empty.
pub(super) fn read_tree(machine: &Machine, file: &Path) -> Node {
    let format = match file.extension() {
        Some(extension) if extension == "json" => "file.json",
        _ => "file.toml",
    };
    let bytes = machine.files.read(file).ok().flatten().unwrap_or_default();
    let document = Document::parse(&bytes, Some(format.as_ref()), String::new());
    document.map_or(Node::EMPTY, |document| document.root)
}

pub(super) fn find(
    machine: &Machine,
    pending: &BTreeMap<PathBuf, String>,
    path: &Path,
) -> Result<Option<Document>> {
    let label = machine.abbreviate(path);
    let bytes = match pending.get(path) {
        Some(text) => Ok(Some(text.clone().into_bytes())),
        None => machine.files.read(path),
    };
    let Some(bytes) = bytes.map_err(|problem| anyhow!("the profile {label} {problem}"))? else {
        return Ok(None);
    };
    let mut document = Document::parse(&bytes, Some(path), label)?;
    if path.starts_with(machine.in_etc("")) || path.starts_with("/Library") {
        document.author = Author::Administrator;
    }
    Ok(Some(document))
}

/// Refuses a file that has keys, and none of the dialect's.
pub(super) fn require_a_key(document: &Document, dialect: &str, known: &[&str]) -> Result<()> {
    let is_known = |key: &str| known.iter().any(|path| path.split('.').next() == Some(key));
    let root = &document.root;
    if root.entries().next().is_none() || root.entries().any(|(key, _)| is_known(key)) {
        return Ok(());
    }
    let miss = keys::near_misses(root, known).into_iter().next();
    let hint = miss.map_or(String::new(), |miss| format!(": {miss}"));
    let label = &document.label;
    bail!("{label} has none of the keys of a profile for {dialect}{hint}");
}
