//! Looks up programs on `PATH` without running them. The results are not checked for trust:
//! `scan/programs.rs` does that.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::Machine;
use super::raw::{RawFiles, RawVariables};

/// A cache of `PATH` lookups, because every plan asks about the same two dozen clients.
#[derive(Clone, Default)]
pub struct Programs {
    /// The folders on `PATH` that exist, as absolute paths.
    folders: OnceCell<Vec<PathBuf>>,
    by_name: RefCell<BTreeMap<OsString, Vec<PathBuf>>>,
}

impl Machine {
    /// The first file with this name on `PATH`. A name that contains a slash is treated as a path.
    pub fn program(&self, name: impl AsRef<Path>) -> Option<PathBuf> {
        self.programs(name.as_ref()).next()
    }

    /// Every file that a command name could refer to, in the order in which a shell tries them.
    pub fn programs(&self, name: &Path) -> impl Iterator<Item = PathBuf> {
        let mut found = self.programs.by_name.borrow_mut();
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

    /// The words of a script's `#!` line, such as `/usr/bin/env` and `node`.
    pub fn interpreters(&self, script: &Path) -> Vec<PathBuf> {
        let head = self.files.head(script, 256).unwrap_or_default();
        let head = String::from_utf8_lossy(&head);
        let line = head.strip_prefix("#!").and_then(|rest| rest.lines().next());
        let words = line.unwrap_or_default().split_whitespace();
        words.map(PathBuf::from).collect()
    }

    fn search(&self, name: &Path) -> Vec<PathBuf> {
        let existing = || {
            let folders = self.path_folders().into_iter();
            let folders = folders.flat_map(|folder| self.meanings(&folder));
            folders.filter(|folder| self.files.exists(folder)).collect()
        };
        let mut places = match name.components().count() {
            1 => {
                let folders = self.programs.folders.get_or_init(existing);
                folders.iter().map(|folder| folder.join(name)).collect()
            }
            _ => self.meanings(name),
        };
        places.retain(|place| self.files.is_file(place));
        places
    }

    /// What a path means to `execvp` in this process, which expands no `~`, and then to a shell in
    /// the workdir.
    fn meanings(&self, path: &Path) -> Vec<PathBuf> {
        let from_here = std::path::absolute(Path::new(".").join(path)).into_iter();
        let mut meanings = Vec::from_iter(
            from_here
                .chain([path.to_owned()])
                .map(|own| self.absolute(own)),
        );
        meanings.dedup();
        meanings
    }
}
