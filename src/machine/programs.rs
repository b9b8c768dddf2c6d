//! The one search of `PATH`.

use std::path::{Path, PathBuf};

use super::Machine;
use super::raw::RawVariables;

impl Machine {
    /// The first file of this name on `PATH`. A name with a slash is a path.
    pub fn program(&self, name: impl AsRef<Path>) -> Option<PathBuf> {
        self.programs(name.as_ref()).next()
    }

    /// Every file that the name could start, in the order in which a shell tries them.
    pub fn programs(&self, name: &Path) -> impl Iterator<Item = PathBuf> {
        let mut found = self.programs.0.borrow_mut();
        let places = found.entry(name.into());
        places
            .or_insert_with(|| self.search(name))
            .clone()
            .into_iter()
    }

    fn search(&self, name: &Path) -> Vec<PathBuf> {
        let folders = match (name.components().count(), self.env.bytes("PATH")) {
            (1, Some(path)) => Vec::from_iter(std::env::split_paths(path)),
            (1, None) => Vec::new(),
            _ => vec![PathBuf::new()],
        };
        let places = folders
            .iter()
            .map(|folder| self.absolute(folder.join(name)));
        places.filter(|place| self.files.is_file(place)).collect()
    }
}
