//! Finds the git repository that a folder belongs to, without running git.

use std::path::{Path, PathBuf};

use super::Machine;
use super::raw::RawFiles;

/// A `.git` file or a `gitdir` file holds one path.
const MOST_BYTES: usize = 4096;

impl Machine {
    /// The real path of the git folder that all worktrees of the workdir's repository share. A
    /// repository that holds the whole home, as one for dotfiles does, is no project's.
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

    /// Sandboxed code can write a `.git` file or symlink, so one counts only if the repository that
    /// it names lists this checkout as its worktree.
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

    /// The first line of one of the files in which git keeps a path.
    fn first_line(&self, file: &Path) -> Option<String> {
        let text = String::from_utf8(self.files.head(file, MOST_BYTES)?).ok()?;
        Some(text.lines().next().unwrap_or_default().to_owned())
    }
}
