//! Follows symlinks one at a time, so that the place of each can be judged.

use std::path::{Component, Path, PathBuf};

use super::Files;

/// As in Linux.
const MAX_HOPS: usize = 40;

type LinkTarget<'a> = dyn Fn(&Path) -> Option<PathBuf> + 'a;

/// The way from a path to what it stands for.
pub struct Trail {
    /// Where each symlink on the way is. None of these paths has a symlink before its last name.
    pub links: Vec<PathBuf>,
    /// The path with every symlink followed, as far as it exists.
    pub end: PathBuf,
}

impl Trail {
    pub fn of(path: &Path, files: &(impl Files + ?Sized)) -> Self {
        Self::by(path, &|place| files.link_target(place))
    }

    pub(super) fn by(path: &Path, link_target: &LinkTarget<'_>) -> Self {
        let mut trail = Self {
            links: Vec::new(),
            end: PathBuf::with_capacity(path.as_os_str().len()),
        };
        trail.end.push("/");
        trail.follow(path, link_target);
        trail
    }

    fn follow(&mut self, path: &Path, link_target: &LinkTarget<'_>) {
        for component in path.components() {
            match component {
                Component::RootDir => self.end.push("/"),
                Component::ParentDir => _ = self.end.pop(),
                Component::Normal(name) => {
                    self.end.push(name);
                    if self.links.len() < MAX_HOPS
                        && let Some(target) = link_target(&self.end)
                    {
                        self.links.push(self.end.clone());
                        self.end.pop();
                        self.follow(&target, link_target);
                    }
                }
                _ => {}
            }
        }
    }
}
