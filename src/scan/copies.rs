//! Reads the places other than registry files where people keep copies of tokens: environment
//! variables and shell startup files.
//!
//! Guarantee: their contents are returned only as `Secret`s, which can be searched but not read.

use std::path::PathBuf;

use super::{Outside, Visibility};
use crate::machine::raw::{RawFiles, RawVariables};
use crate::model::Source;
use crate::sandbox::Policy;
use crate::secret::Secret;

/// Shell startup files, relative to the home folder.
#[rustfmt::skip]
const STARTUP_FILES: [&str; 10] = [
    ".profile", ".bash_profile", ".bash_login", ".bashrc", ".zshenv", ".zprofile", ".zshrc", ".zlogin",
    ".config/fish/config.fish", ".config/fish/fish_variables",
];

/// Environment variables that are never searched for secrets. Every launch needs them, and a weak
/// password may equal one by chance.
const ESSENTIAL: [&str; 7] = [
    "HOME", "PATH", "PWD", "USER", "LOGNAME", "SHELL", "HOSTNAME",
];

impl Outside<'_> {
    pub fn secret_in(&self, variable: &str) -> Option<Secret> {
        self.machine.env.get(variable).map(Secret::new)
    }

    /// The name and searchable value of each environment variable that could hold a copy of a
    /// secret.
    pub fn variables_to_search(&self) -> Vec<(&str, Secret)> {
        self.machine
            .env
            .iter()
            .filter(|(name, _)| !ESSENTIAL.contains(name))
            .map(|(name, value)| (name, Secret::in_every_spelling(value)))
            .collect()
    }

    /// The path and searchable contents of each shell startup file.
    pub fn startup_files_to_search(&self) -> Vec<(PathBuf, Secret)> {
        let machine = self.machine;
        let mut files = STARTUP_FILES.map(|name| machine.in_home(name)).to_vec();
        let moved = machine.path_in("ZDOTDIR");
        if let Some(folder) = moved.filter(|folder| *folder != machine.home) {
            let of_zsh = STARTUP_FILES.iter().filter(|name| name.starts_with(".z"));
            files.extend(of_zsh.map(|name| folder.join(name)));
        }
        let fish = machine.in_home(".config/fish/conf.d");
        files.extend(machine.files.list(&fish).iter().map(|name| fish.join(name)));
        let read = |file: PathBuf| {
            let content = machine.files.read(&file).ok()??;
            let text = Secret::in_every_spelling(&String::from_utf8_lossy(&content));
            Some((file, text))
        };
        files.into_iter().filter_map(read).collect()
    }

    /// Evaluates whether `policy` hides or leaks a source when the launcher is not given the
    /// `withdrawn` variables.
    pub fn visibility(
        &self,
        source: &Source,
        policy: &dyn Policy,
        withdrawn: &std::collections::BTreeSet<String>,
    ) -> Visibility {
        Visibility::at_launch(source, self.machine, policy, withdrawn)
    }

    pub fn state_root(&self) -> PathBuf {
        self.machine.state_root()
    }

    /// Whether a program with this name is on `PATH` in a place that sandboxed code cannot write.
    pub fn has_own_program(&self, name: &str) -> bool {
        self.trust.program(name.as_ref()).is_some()
    }
}
