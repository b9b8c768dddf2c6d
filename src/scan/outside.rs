//! The restricted view of the machine that plans, checks and reports get.
//!
//! Guarantee: no method returns the unchecked value of an environment variable or the unchecked
//! contents of a file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Inventory, Trust};
use crate::machine::Machine;
use crate::machine::raw::{RawFiles, RawVariables};
use crate::model::{Client, Control};
use crate::secret::Label;
use crate::syntax::jks;
use crate::syntax::text::lossy;
use crate::text::encoding::is_percent_encoded;
use crate::text::paths::abbreviate;

/// Answers questions about the machine outside the sandbox, for code that must not see secrets.
#[derive(Clone, Copy)]
pub struct Outside<'a> {
    pub home: &'a Path,
    pub workdir: &'a Path,
    pub is_macos: bool,
    pub is_root: bool,
    pub(super) machine: &'a Machine,
    pub(super) trust: &'a Trust<'a>,
    inventory: &'a Inventory,
    /// The environment variables that `run` will set, whose values are not known yet.
    provided: Option<&'a BTreeSet<String>>,
}

impl<'a> Outside<'a> {
    pub fn new(machine: &'a Machine, trust: &'a Trust<'a>, inventory: &'a Inventory) -> Self {
        Self {
            home: &machine.home,
            workdir: &machine.workdir,
            is_macos: machine.is_macos,
            is_root: machine.is_root,
            machine,
            trust,
            inventory,
            provided: None,
        }
    }

    pub fn providing(self, variables: &'a BTreeSet<String>) -> Self {
        Self {
            provided: Some(variables),
            ..self
        }
    }

    fn is_provided(&self, variable: &str) -> bool {
        self.provided.is_some_and(|names| names.contains(variable))
    }

    pub fn abbreviate(&self, path: &Path) -> String {
        abbreviate(self.home, path)
    }

    /// Whether the variable has a value that is not empty.
    pub fn is_set(&self, variable: &str) -> bool {
        self.machine.env.is_set(variable) || self.is_provided(variable)
    }

    pub fn is_defined(&self, variable: &str) -> bool {
        self.machine.env.is_defined(variable)
    }

    /// Whether a variable's value can go into a URL without encoding. `raw` lists extra characters
    /// that the client accepts unencoded.
    pub fn is_fit_for_a_url(&self, variable: &str, raw: &str) -> bool {
        let value = self.machine.env.get(variable).unwrap_or_default();
        !self.is_provided(variable) && is_percent_encoded(&value.replace(|c| raw.contains(c), ""))
    }

    /// The variable's value, if it is a path and nothing else.
    pub fn path_in(&self, variable: &str) -> Option<Label> {
        self.checked_path(self.machine.env.get(variable)?)
    }

    /// The variable's value, if it is a colon-separated list of paths and nothing else.
    pub fn paths_in(&self, variable: &str) -> Option<String> {
        let list = self.machine.env.get(variable)?;
        let is_path = |item| self.checked_path(item).is_some();
        list.split(':').all(is_path).then(|| list.to_owned())
    }

    /// The variable's value, if it consists only of `known` options with plain values.
    pub fn options_in(&self, variable: &str, known: &[&str]) -> Option<String> {
        let is_plain = |part: &str| part.is_empty() || Label::path(part, false).is_some();
        let is_harmless = |word: &str| {
            let value = known.iter().find_map(|option| word.strip_prefix(option));
            value.is_some_and(|value| value.split('=').all(is_plain))
                && !self.inventory.guard.trips_on(word)
        };
        let list = self.machine.env.get(variable)?;
        list.split(' ').all(is_harmless).then(|| list.to_owned())
    }

    fn checked_path(&self, text: &str) -> Option<Label> {
        let exists = self.machine.files.exists(&self.machine.absolute(text));
        Label::path(text, exists).filter(|path| !self.inventory.guard.trips_on(path))
    }

    /// The folder in an environment variable, or else `default` relative to the home folder.
    pub fn folder_from(&self, variable: &str, default: &str) -> PathBuf {
        match self.path_in(variable) {
            Some(path) => self.machine.absolute(path.as_str()),
            None => self.home.join(default),
        }
    }

    /// The current time in Unix seconds.
    pub fn now(&self) -> u64 {
        std::time::UNIX_EPOCH
            .elapsed()
            .map_or(0, |time| time.as_secs())
    }

    pub fn control_of(&self, path: &Path) -> Control {
        self.trust.control_of(path)
    }

    pub fn has_program(&self, name: &str) -> bool {
        self.machine.program(name).is_some()
    }

    /// The real path of a program on `PATH`.
    pub fn program(&self, name: &str) -> Option<PathBuf> {
        Some(self.resolve(&self.machine.program(name)?))
    }

    /// Whether the client is on `PATH`.
    pub fn has_client(&self, client: &Client) -> bool {
        client.programs.iter().any(|name| self.has_program(name))
    }

    /// Whether the workdir is the imaginary project that represents all projects.
    pub fn is_any_project(&self) -> bool {
        self.machine.real_workdir.is_some()
    }

    pub fn git_folder(&self) -> Option<PathBuf> {
        self.machine.git_folder()
    }

    /// The path with every symlink followed.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        self.machine.files.resolve(path)
    }

    pub fn is_file(&self, path: &Path) -> bool {
        self.machine.files.is_file(path)
    }

    pub fn exists(&self, path: &Path) -> bool {
        self.machine.files.exists(path)
    }

    /// Whether the start of a file contains `text`, a string that the tool itself supplies.
    pub fn mentions(&self, path: &Path, text: &str) -> bool {
        self.machine.mentions(path, text)
    }

    pub fn names_in(&self, folder: &Path) -> Vec<String> {
        self.machine.files.list(folder)
    }

    /// The certificates in a CA bundle. Returns `None` if sandboxed code could have redirected the
    /// path to another file.
    pub fn certificates(&self, bundle: &Path) -> Option<Rc<Label>> {
        let mut known = self.inventory.bundles.borrow_mut();
        let entry = known.entry(bundle.to_owned());
        entry
            .or_insert_with(|| self.read_certificates(bundle).map(Rc::new))
            .clone()
    }

    fn read_certificates(&self, bundle: &Path) -> Option<Label> {
        if self.control_of(bundle) == Control::SandboxLink {
            return None;
        }
        let content = self.machine.files.read(bundle).ok()??;
        let bundle = jks::to_pem(&content).map_or_else(|| lossy(&content), Into::into);
        Label::certificates(&bundle).filter(|blocks| !self.inventory.guard.trips_on(blocks))
    }
}
