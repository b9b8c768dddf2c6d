//! How a client's writer points its client at the repository's package caches. Their location is
//! chosen by the script inside the sandbox, so it is never a value that other commands could inherit.

use std::path::Path;

use super::Projector;
use crate::text::quote::Shell;

/// The caches' folder in the repository's git folder.
pub const CACHES_IN_GIT: &str = "registry-preflight";
/// Their folder in the workdir, where the git folder cannot be written. hatch packs even a folder
/// that ignores itself, but skips `__pycache__` at any depth.
pub const CACHES_IN_WORKDIR: &str = ".registry-preflight/__pycache__";

/// Sets `$top` to the folder in which the session most likely started.
const FIND_WORKDIR: &str = r#"top=$PWD
while [ -n "$top" ] && [ ! -e "$top/.git" ] && [ ! -d "$top/.registry-preflight" ]; do top=${top%/*}; done
[ -w "$top" ] && [ "$top" != "$HOME" ] || top=$PWD
"#;

fn word(path: &Path) -> String {
    Shell::Posix.word(&path.to_string_lossy())
}

impl Projector<'_> {
    /// Adds lines to the step inside, in which `$caches` is the folder of the caches.
    pub fn with_caches(&mut self, lines: &str) {
        let (Some(caches), true) = (self.view.request.cache, self.view.has_step_inside()) else {
            return;
        };
        let mut folders = Vec::from_iter(caches.folders().map(|folder| word(folder)));
        if caches.in_workdir.is_none() {
            self.inside(FIND_WORKDIR);
            folders.push(format!("\"$top/{CACHES_IN_WORKDIR}\""));
        }
        self.inside(&format!("choose_caches {}\n", folders.join(" ")));
        self.inside(&format!("if [ -n \"$caches\" ]; then\n{lines}fi\n"));
        self.plan.uses_cache = true;
    }

    /// Points a variable at a folder among the caches.
    pub fn give_cache(&mut self, variable: &str, folder: &str) {
        self.plan.exports.retain(|earlier| earlier.name != variable);
        let caches = self.view.request.cache;
        let first = caches.and_then(|caches| caches.folders().next());
        match first.filter(|_| !self.view.has_step_inside()) {
            // A hook's values reach one session's sandboxed commands, and no others.
            Some(caches) => {
                self.export_text(variable, &caches.join(folder).to_string_lossy());
                self.plan.uses_cache = true;
                self.keep();
            }
            None => self.with_caches(&format!("give {variable} \"$caches/{folder}\"\n")),
        }
    }

    /// Moves a cache that holds no symlink to `Caches::without_links`, where worktrees can share it.
    pub fn share_cache(&mut self, variable: &str, folder: &str) {
        let caches = self.view.request.cache;
        if let Some(shared) = caches.and_then(|caches| caches.without_links.as_deref()) {
            self.with_caches(&format!(
                "(choose_caches {} && [ -n \"$caches\" ] && give {variable} \"$caches/{folder}\")\n",
                word(shared)
            ));
        }
    }

    /// Keeps what a read-only folder holds usable from a folder among the caches, by symlinks to the
    /// entries that match these patterns. A pattern that ends in `/` stands for every file below it.
    pub fn mirror(&mut self, from: &Path, folder: &str, patterns: &[&str]) {
        let from = word(from);
        let patterns = Vec::from_iter(patterns.iter().map(|pattern| Shell::Posix.word(pattern)));
        self.with_caches(&format!(
            "mirror {from} \"$caches/{folder}\" {}\n",
            patterns.join(" ")
        ));
    }
}
