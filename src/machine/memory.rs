//! An in-memory file system, which never touches the disk. `--profile-only` uses an empty one, and
//! tests and fuzzers fill it.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::Files;
use super::files::ReadPermit;
use crate::syntax::Problem;

/// An implementation of `Files` that maps paths to file contents, for checks that must not read the
/// disk.
#[derive(Default)]
pub struct Memory(pub BTreeMap<PathBuf, Vec<u8>>);

impl Files for Memory {
    fn open(&self, path: &Path, _: ReadPermit) -> Result<Option<Box<dyn Read + '_>>, Problem> {
        Ok(self.0.get(path).map(|content| Box::new(&content[..]) as _))
    }

    fn is_file(&self, path: &Path) -> bool {
        self.0.contains_key(path)
    }

    fn list(&self, folder: &Path) -> Vec<String> {
        let below = self
            .0
            .keys()
            .filter_map(|path| path.strip_prefix(folder).ok()?.iter().next()?.to_str());
        let mut names: Vec<String> = below.map(str::to_owned).collect();
        names.dedup();
        names
    }

    fn exists(&self, path: &Path) -> bool {
        self.0.keys().any(|file| file.starts_with(path))
    }

    fn link_target(&self, _: &Path) -> Option<PathBuf> {
        None
    }
}
