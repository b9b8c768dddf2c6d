//! Points clients at the repository's package caches. A script inside the sandbox chooses the
//! location, so unsandboxed commands cannot inherit it.

use std::path::Path;

use super::Projector;
use crate::text::quote::Shell;

/// The name of the package cache folder inside the repository's git folder.
pub const CACHES_IN_GIT: &str = "registry-preflight";
/// The package cache folder in the workdir, used when the git folder is not writable. It is named
/// `__pycache__` because hatch packages even a folder that ignores itself, but skips that name at
/// any depth.
pub const CACHES_IN_WORKDIR: &str = ".registry-preflight/__pycache__";

/// Shell code that sets `$top` to the folder in which the session most likely started.
const FIND_WORKDIR: &str = r#"top=$PWD
while [ -n "$top" ] && [ ! -e "$top/.git" ] && [ ! -d "$top/.registry-preflight" ]; do top=${top%/*}; done
[ -w "$top" ] && [ "$top" != "$HOME" ] || top=$PWD
"#;

fn word(path: &Path) -> String {
    Shell::Posix.word(&path.to_string_lossy())
}

impl Projector<'_> {
    /// Adds lines to the script that runs inside the sandbox. In them, `$caches` is the package
    /// cache folder.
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

    /// Points an environment variable at a subfolder of the repository's package caches.
    pub fn give_cache(&mut self, variable: &str, folder: &str) {
        self.plan.exports.retain(|earlier| earlier.name != variable);
        let caches = self.view.request.cache;
        let first = caches.and_then(|caches| caches.folders().next());
        match first.filter(|_| !self.view.has_step_inside()) {
            // Exporting is safe here: a hook's values reach only one session's sandboxed commands.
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

    /// Symlinks the entries of a read-only cache that match `patterns` into a subfolder of the
    /// repository's caches, so that they stay usable. A pattern that ends in `/` matches every file
    /// below it.
    pub fn mirror(&mut self, from: &Path, folder: &str, patterns: &[&str]) {
        let from = word(from);
        let patterns = Vec::from_iter(patterns.iter().map(|pattern| Shell::Posix.word(pattern)));
        self.with_caches(&format!(
            "mirror {from} \"$caches/{folder}\" {}\n",
            patterns.join(" ")
        ));
    }
}
