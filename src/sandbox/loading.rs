//! The context that each sandbox's loader works with, the result it returns, and helpers for
//! reading profile files.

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

/// The inputs available to a sandbox's loader, and the remarks that it collects.
pub(super) struct Loading<'a> {
    pub machine: &'a Machine,
    /// The machine that the policy and its path rules consult after loading. It has no files when a
    /// profile is checked by itself.
    pub judged: Rc<Machine>,
    /// The profile given with `--profile`, which replaces the sandbox's own settings files.
    pub given: Option<&'a Document>,
    /// The launcher's command line. Empty if the command is not this sandbox's launcher.
    pub launcher: &'a [OsString],
    /// Whether `run` is starting the sandbox, and so will add an overlay for this launch only.
    pub is_run: bool,
    /// Whether only the profile may be read, and not related files such as learned decisions.
    pub is_profile_only: bool,
    pub image: &'a Image,
    pub env_file: Option<&'a EnvFileUse>,
    /// The contents of files that are about to be written. Loading treats them as already on disk.
    pub pending: &'a BTreeMap<PathBuf, String>,
    pub remarks: Vec<String>,
    pub asides: Vec<String>,
    /// The labels of the files that were read.
    pub layers: Vec<String>,
}

/// The result of loading a sandbox: its policy, its launcher, and the profile to make changes in.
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

/// The profile that advice and `--fix` apply to. It is never a project's or an administrator's
/// file, unless `--profile` names one.
#[derive(Clone)]
pub struct ProfileTarget {
    /// The file that `--fix` may write, or `None` if there is no such file.
    pub path: Option<PathBuf>,
    pub label: String,
    pub notation: Notation,
    /// The initial JSON for a profile that does not exist yet, equivalent to the sandbox's
    /// defaults.
    pub start: Option<&'static str>,
}

impl ProfileTarget {
    /// Returns a target for the file that `document` was read from.
    pub(super) fn of(document: &Document) -> Self {
        let Some(path) = &document.path else {
            return Self::by_hand(format!("the profile {}", document.label), document.notation);
        };
        Self {
            path: Some(path.to_path_buf()),
            ..Self::by_hand(&document.label, document.notation)
        }
    }

    /// Returns a target for a JSON profile that must not be edited. `what` describes what the user
    /// should write instead.
    pub(super) fn instead_of(what: &str, document: &Document) -> Self {
        Self::by_hand(
            format!("{what} instead of {}", document.label),
            Notation::Json,
        )
    }

    /// Returns a target for a file that `--fix` may create. The file's extension determines its
    /// format.
    pub(super) fn new_file(machine: &Machine, path: &Path, start: &'static str) -> Self {
        let is_toml = path.extension().is_some_and(|end| end == "toml");
        Self {
            path: Some(path.to_owned()),
            label: format!("{} (not created yet)", machine.abbreviate(path)),
            notation: if is_toml {
                Notation::Toml
            } else {
                Notation::Json
            },
            start: Some(start),
        }
    }

    /// Returns a target that `--fix` cannot write, so the user must edit it by hand.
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
    /// Reads the profile at `path`, or returns `None` if it does not exist.
    pub fn find(&self, path: &Path) -> Result<Option<Document>> {
        find(self.machine, self.pending, path)
    }

    /// Reads a project's profile, which sandboxed code may have written. An oversized file is
    /// skipped with a remark.
    pub fn find_in_project(&mut self, path: &Path) -> Result<Option<Document>> {
        let start = self.machine.files.head(path, budget::MOST_BYTES + 1);
        if start.is_some_and(|bytes| bytes.len() > budget::MOST_BYTES) {
            let label = self.machine.abbreviate(path);
            self.remark(format!(
                "{label} is too large, so its rules were not checked"
            ));
            return Ok(None);
        }
        Ok(self.find(path)?.map(|found| found.by(Author::Project)))
    }

    /// Reads the profile at `path`, falling back to the sandbox's built-in `default` if it does not
    /// exist.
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

    /// Records a remark about something in the profile that looks wrong or could not be resolved.
    pub fn remark(&mut self, text: impl Into<String>) {
        self.remarks.push(text.into());
    }

    /// Records a low-priority note about a setting that loosens the sandbox in a way we do not
    /// model. Such notes are not repeated at every launch.
    pub fn aside(&mut self, text: impl Into<String>) {
        self.asides.push(text.into());
    }

    /// Reads a profile that the launcher's flags name. A missing file is an error.
    pub fn require(&self, path: &Path) -> Result<Document> {
        let label = super::rule::shown(&self.machine.abbreviate(path));
        self.find(path)?.ok_or_else(|| {
            anyhow!("the profile {label}, named on the sandbox's command line, does not exist")
        })
    }

    /// Registers a profile as a layer: resolves duplicate keys as the sandbox does, warns about
    /// duplicate and misspelt keys, and limits the size of a project's rules.
    pub fn take_in(&mut self, document: &mut Document, known: &[&str], repeats: Repeats) {
        let label = &document.label;
        let reading = match repeats {
            Repeats::LastCounts => "only the last one counts",
            Repeats::SectionsMerge => {
                "repeated sections are merged, but only the last of two lists counts"
            }
        };
        for key in keys::merge_repeats(&mut document.root, repeats) {
            self.remark(format!("{label}: the key {key} is repeated; {reading}"));
        }
        for miss in keys::near_misses(&document.root, known) {
            self.remark(format!("{label}: {miss}"));
        }

        if document.author == Author::Project && budget::cut(&mut document.root) {
            self.remark(format!(
                "{label} has too many rules, so only the first ones were checked"
            ));
        }
        if document.path.is_some() {
            self.layers.push(label.clone());
        }
    }

    /// Returns the nearest folder at or above the workdir that contains `.git`.
    pub fn git_root(&self) -> Option<PathBuf> {
        let mut folders = self.machine.workdir.ancestors();
        folders
            .find(|folder| self.machine.files.exists(&folder.join(".git")))
            .map(Path::to_owned)
    }

    /// Returns the main checkout of a git worktree. A worktree's `.git` is a file that points into
    /// the main checkout's `.git/worktrees`.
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

/// Pairs a document with its own file as the target for advice and `--fix`.
pub(super) fn with_target(document: Document) -> (Document, ProfileTarget) {
    let target = ProfileTarget::of(&document);
    (document, target)
}

/// Parses a JSON or TOML file other than a profile. A missing or invalid file gives an empty tree.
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

/// Returns an error if a non-empty document has none of the sandbox's `known` keys.
pub(super) fn require_a_key(document: &Document, dialect: &str, known: &[&str]) -> Result<()> {
    let is_known = |key: &str| known.iter().any(|path| path.split('.').next() == Some(key));
    let root = &document.root;
    if root.entries().next().is_none() || root.entries().any(|(key, _)| is_known(key)) {
        return Ok(());
    }
    let miss = keys::near_misses(root, known).into_iter().next();
    let hint = miss.map_or(String::new(), |miss| format!(": {miss}"));
    let label = &document.label;
    bail!(
        "{label} does not look like a profile for {dialect}, because none of its keys is recognised{hint}"
    );
}
