//! Looks up programs on `PATH` without running them. The results are not checked for trust:
//! `scan/programs.rs` does that.

use std::path::{Path, PathBuf};

use super::Machine;
use super::raw::{RawFiles, RawVariables};

impl Machine {
    /// The first file with this name on `PATH`. A name that contains a slash is treated as a path.
    pub fn program(&self, name: impl AsRef<Path>) -> Option<PathBuf> {
        self.programs(name.as_ref()).next()
    }

    /// Every file that a command name could refer to, in the order in which a shell tries them.
    pub fn programs(&self, name: &Path) -> impl Iterator<Item = PathBuf> {
        let mut found = self.programs.0.borrow_mut();
        let places = found.entry(name.into());
        places
            .or_insert_with(|| self.search(name))
            .clone()
            .into_iter()
    }

    /// The folders listed in `PATH`, in order.
    pub fn path_folders(&self) -> Vec<PathBuf> {
        let list = self.env.bytes("PATH");
        list.into_iter().flat_map(std::env::split_paths).collect()
    }

    /// The programs in a script's `#!` line, as in `#!/usr/bin/env node`.
    pub fn interpreters(&self, script: &Path) -> Vec<PathBuf> {
        let head = self.files.head(script, 256).unwrap_or_default();
        let head = String::from_utf8_lossy(&head);
        let line = head.strip_prefix("#!").and_then(|rest| rest.lines().next());
        let words = line.unwrap_or_default().split_whitespace();
        words.filter_map(|word| self.program(word)).collect()
    }

    fn search(&self, name: &Path) -> Vec<PathBuf> {
        let folders = match name.components().count() {
            1 => self.path_folders(),
            _ => vec![PathBuf::new()],
        };
        let places = folders
            .iter()
            .map(|folder| self.absolute(folder.join(name)));
        places.filter(|place| self.files.is_file(place)).collect()
    }
}
