//! A profile's entry that stands for a path or a glob.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use super::Rule;
use crate::machine::Machine;
use crate::syntax::glob;
use crate::text::paths::{clean, covers};

#[derive(Clone)]
pub struct PathRule {
    pub rule: Rule,
    /// The whole path, or what comes before a glob's first wildcard.
    pub path: PathBuf,
    glob: Option<String>,
    real: OnceCell<PathBuf>,
}

impl PathRule {
    pub fn exact(rule: Rule, path: PathBuf) -> Self {
        Self {
            rule,
            path,
            glob: None,
            real: OnceCell::new(),
        }
    }

    /// `pattern` may start with `~`, and is otherwise relative to `base`. Wildcards in the home or in `base` are literal.
    pub fn globbed(rule: Rule, pattern: &str, base: &Path, machine: &Machine) -> Self {
        let pattern = pattern
            .strip_suffix("/**")
            .map_or(pattern, |rest| if rest.is_empty() { "/" } else { rest });
        let glob_start = pattern
            .find(['*', '?', '['])
            .map(|at| pattern[..at].rfind('/').map_or(0, |slash| slash + 1));
        let (fixed, glob) = pattern.split_at(glob_start.unwrap_or(pattern.len()));
        let path = if fixed == "~" || fixed.starts_with("~/") {
            machine.absolute(fixed)
        } else {
            clean(&base.join(fixed))
        };
        Self {
            glob: glob_start.map(|_| glob.trim_end_matches('/').to_owned()),
            ..Self::exact(rule, path)
        }
    }

    pub fn is_glob(&self) -> bool {
        self.glob.is_some()
    }

    /// `path`, with symlinks followed.
    pub fn real(&self, machine: &Machine) -> &Path {
        self.real.get_or_init(|| machine.files.resolve(&self.path))
    }

    /// Whether the last part of its path is a symlink.
    pub fn is_link(&self, machine: &Machine) -> bool {
        let place = self
            .path
            .parent()
            .zip(self.path.file_name())
            .filter(|_| !self.is_glob());
        place.is_some_and(|(folder, name)| {
            self.real(machine) != machine.files.resolve(folder).join(name)
        })
    }

    /// Whether it stands for this very path, as written or through a symlink.
    pub fn names(&self, machine: &Machine, path: &Path) -> bool {
        let fits = |fixed: &Path| match &self.glob {
            None => fixed.as_os_str() == path.as_os_str(),
            Some(glob) => {
                let rest = path
                    .strip_prefix(fixed)
                    .ok()
                    .filter(|rest| !rest.as_os_str().is_empty());
                rest.is_some_and(|rest| glob::matches_path(glob, &rest.to_string_lossy()))
            }
        };
        fits(&self.path) || fits(self.real(machine))
    }

    /// Whether it stands for this path or a folder above it.
    pub fn covers(&self, machine: &Machine, path: &Path) -> bool {
        match self.glob {
            None => covers(&self.path, path) || covers(self.real(machine), path),
            Some(_) => path
                .ancestors()
                .any(|ancestor| self.names(machine, ancestor)),
        }
    }
}

/// Those of the rules that stand for the path or a folder above it.
pub fn covering<'a>(rules: &'a [PathRule], machine: &Machine, path: &Path) -> Vec<&'a Rule> {
    rules
        .iter()
        .filter(|rule| rule.covers(machine, path))
        .map(|rule| &rule.rule)
        .collect()
}
