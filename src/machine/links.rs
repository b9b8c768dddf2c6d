//! Follows symlinks, and remembers what it has met, so that no name costs a second system call.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use super::paths::{below, parent};

const MAX_HOPS: u32 = 40;
const USUAL_ENTRIES: usize = 100;

#[derive(Clone, PartialEq)]
enum Entry {
    Missing,
    Link(PathBuf),
    Other,
}

pub struct Links {
    entries: HashMap<OsString, Entry>,
    /// No part of it is a symlink, and the next path mostly starts as it does.
    last_resolved: PathBuf,
}

impl Default for Links {
    fn default() -> Self {
        Self {
            entries: HashMap::with_capacity(USUAL_ENTRIES),
            last_resolved: "/".into(),
        }
    }
}

impl Links {
    pub fn is_missing(&mut self, path: &Path) -> bool {
        self.entry(path) == Entry::Missing
    }

    pub fn note_no_link(&mut self, path: &Path) {
        self.entries.insert(path.into(), Entry::Other);
    }

    pub fn forget_missing(&mut self) {
        self.entries.retain(|_, entry| *entry != Entry::Missing);
    }

    /// The path with every symlink followed, as far as it exists.
    pub fn resolve(&mut self, path: &Path) -> PathBuf {
        let (start, rest) =
            std::iter::successors(Some(self.last_resolved.as_path()), |known| parent(known))
                .find_map(|known| Some((known, below(known, path)?)))
                .unwrap_or((Path::new("/"), path));
        let mut hops_left = MAX_HOPS;
        let real = self.resolve_from(start.to_owned(), rest, &mut hops_left);
        if hops_left > 0 {
            self.last_resolved.clone_from(&real);
        }
        real
    }

    fn resolve_from(&mut self, mut real: PathBuf, path: &Path, hops_left: &mut u32) -> PathBuf {
        let mut exists = self.entries.get(real.as_os_str()) != Some(&Entry::Missing);
        for name in path.as_os_str().as_bytes().split(|&byte| byte == b'/') {
            match name {
                b"" | b"." => continue,
                b".." => (_, exists) = (real.pop(), true),
                _ => real.push(OsStr::from_bytes(name)),
            }
            match if exists {
                self.entry(&real)
            } else {
                Entry::Missing
            } {
                Entry::Missing => exists = false,
                Entry::Link(target) if *hops_left > 0 => {
                    *hops_left -= 1;
                    real.pop();
                    real = self.resolve_from(
                        if target.is_absolute() {
                            "/".into()
                        } else {
                            real
                        },
                        &target,
                        hops_left,
                    );
                }
                _ => {}
            }
        }
        real
    }

    fn entry(&mut self, path: &Path) -> Entry {
        if let Some(known) = self.entries.get(path.as_os_str()) {
            return known.clone();
        }
        let entry = match rustix::fs::readlink(path, Vec::new()) {
            Ok(target) => Entry::Link(OsString::from_vec(target.into_bytes()).into()),
            Err(Errno::NOENT | Errno::NOTDIR | Errno::NAMETOOLONG) => Entry::Missing,
            Err(_) => Entry::Other,
        };
        self.entries.insert(path.into(), entry.clone());
        entry
    }
}
