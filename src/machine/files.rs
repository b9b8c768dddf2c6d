//! What a file system can be asked, and how its symlinks are followed.

use std::io::Read;
use std::path::{Component, Path, PathBuf};

use crate::syntax::Problem;

/// As in Linux.
const MAX_HOPS: usize = 40;

/// Read-only access to a file system. The content of a file is reached through `raw::RawFiles`.
pub trait Files {
    /// Opens a regular file, or gives `None` when nothing is there.
    fn open(&self, path: &Path, permit: ReadPermit) -> Result<Option<Box<dyn Read + '_>>, Problem>;
    fn is_file(&self, path: &Path) -> bool;
    /// Whether a file or a folder is there.
    fn exists(&self, path: &Path) -> bool;
    /// The sorted names in one folder.
    fn list(&self, folder: &Path) -> Vec<String>;
    fn link_target(&self, path: &Path) -> Option<PathBuf>;

    /// The path with every symlink followed, as far as it exists.
    fn resolve(&self, path: &Path) -> PathBuf {
        Trail::of(path, self).end
    }
}

/// `Files::open` needs this value, which only `machine` can make.
pub struct ReadPermit(pub(super) ());

/// The way from a path to what it stands for. Symlinks are followed one at a time, so that the place
/// of each can be judged.
#[derive(Clone)]
pub struct Trail {
    /// Where each symlink on the way is. None of these paths has a symlink before its last name.
    pub links: Vec<PathBuf>,
    /// The path with every symlink followed, as far as it exists.
    pub end: PathBuf,
}

impl Trail {
    pub fn of(path: &Path, files: &(impl Files + ?Sized)) -> Self {
        let root = Self {
            links: Vec::new(),
            end: "/".into(),
        };
        root.then(path, files)
    }

    /// Goes on from the end of this trail.
    pub fn then(mut self, path: &Path, files: &(impl Files + ?Sized)) -> Self {
        self.end.reserve(path.as_os_str().len() + 1);
        for component in path.components() {
            match component {
                Component::RootDir => self.end.push("/"),
                Component::ParentDir => _ = self.end.pop(),
                Component::Normal(name) => {
                    self.end.push(name);
                    if self.links.len() < MAX_HOPS
                        && let Some(target) = files.link_target(&self.end)
                    {
                        self.links.push(self.end.clone());
                        self.end.pop();
                        self = self.then(&target, files);
                    }
                }
                _ => {}
            }
        }
        self
    }
}
