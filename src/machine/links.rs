//! Follows symlinks one at a time, so that the place of each can be judged.

use std::path::{Component, Path, PathBuf};

use super::Files;

/// As in Linux.
const MAX_HOPS: usize = 40;

/// The way from a path to what it stands for.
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
