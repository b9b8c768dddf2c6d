//! Finds the git repository that a folder belongs to, without running git.
//!
//! Guarantee: sandboxed code cannot make a checkout pass as part of another repository by forging a
//! `.git` file or symlink.

use std::path::{Path, PathBuf};

use super::Machine;
use super::raw::RawFiles;

/// How much of a `.git` or `gitdir` file is read. Each holds a single path.
const MAX_BYTES: usize = 4096;

impl Machine {
    /// The real path of the git folder that all worktrees of the workdir's repository share. A
    /// repository that contains the whole home folder, such as a dotfiles repository, is ignored.
    pub fn git_folder(&self) -> Option<PathBuf> {
        let (workdir, home) = (
            self.files.resolve(&self.workdir),
            self.files.resolve(&self.home),
        );
        let mut folders = workdir
            .ancestors()
            .take_while(|folder| !home.starts_with(folder));
        self.git_folder_of(folders.find(|folder| self.files.exists(&folder.join(".git")))?)
    }

    /// The shared git folder of a checkout. Sandboxed code can write a `.git` file or symlink, so
    /// one is followed only if the repository it names lists this checkout as a worktree.
    pub fn git_folder_of(&self, checkout: &Path) -> Option<PathBuf> {
        let entry = self.files.resolve(checkout).join(".git");
        let named = match self.first_line(&entry) {
            Some(line) => checkout.join(line.strip_prefix("gitdir: ")?),
            None if self.files.link_target(&entry).is_some() => entry.clone(),
            None => return Some(entry),
        };
        let record = self.files.resolve(&named);
        let listed = record.join(self.first_line(&record.join("gitdir"))?);
        let worktrees = record.parent()?;
        let points_back = Some(&*self.files.resolve(listed.parent()?)) == entry.parent();
        let shared = worktrees.parent()?.to_owned();
        (points_back && worktrees.ends_with("worktrees")).then_some(shared)
    }

    /// Reads the first line of a `.git` or `gitdir` file, where git stores a path.
    fn first_line(&self, file: &Path) -> Option<String> {
        let text = String::from_utf8(self.files.head(file, MAX_BYTES)?).ok()?;
        Some(text.lines().next().unwrap_or_default().to_owned())
    }
}
