//! The file system interface, and symlink resolution.
//!
//! Guarantee: the interface cannot write, and opening a file requires a `ReadPermit`, which only
//! `machine` can create.

use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use crate::syntax::Problem;

/// The most symlinks that are followed for one path. Linux has the same limit.
const MAX_HOPS: usize = 40;

/// Read-only access to a file system. Reading the contents of a file requires `raw::RawFiles`.
pub trait Files {
    /// Opens a regular file, or returns `None` if the path does not exist.
    fn open(&self, path: &Path, permit: ReadPermit) -> Result<Option<Box<dyn Read + '_>>, Problem>;
    fn is_file(&self, path: &Path) -> bool;
    /// Whether a file or folder exists at the path.
    fn exists(&self, path: &Path) -> bool;
    /// The names of a folder's entries, sorted.
    fn list(&self, folder: &Path) -> Vec<String>;
    fn link_target(&self, path: &Path) -> Option<PathBuf>;

    /// Follows every symlink in an absolute path.
    fn trail(&self, path: &Path) -> Rc<Trail> {
        Trail::of(path, self).into()
    }

    /// Returns the path with every symlink resolved. Components that do not exist are kept as
    /// written.
    fn resolve(&self, path: &Path) -> PathBuf {
        self.trail(path).end.clone()
    }
}

/// Permission to call `Files::open`. Only `machine` can create one, so other modules cannot open
/// files directly.
pub struct ReadPermit(pub(super) ());

/// A resolved path, together with the symlinks that were followed to reach it. The symlinks are
/// recorded so that the trust check can ask whether sandboxed code could replace any of them.
#[derive(Clone)]
pub struct Trail {
    /// The location of each symlink that was followed. In these paths only the last component is a
    /// symlink.
    pub links: Vec<PathBuf>,
    /// The path with every symlink resolved. Components that do not exist are kept as written.
    pub end: PathBuf,
}

impl Trail {
    pub(super) fn of(path: &Path, files: &(impl Files + ?Sized)) -> Self {
        let root = Self {
            links: Vec::new(),
            end: "/".into(),
        };
        root.then(path, files)
    }

    /// Resolves `path` starting from the end of this trail, and returns the extended trail.
    pub(super) fn then(mut self, path: &Path, files: &(impl Files + ?Sized)) -> Self {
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
