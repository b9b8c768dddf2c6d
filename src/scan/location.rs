//! Works out where a client looks for a file.

use super::Scan;
use crate::machine::ETC_VARIABLE;
use crate::model::{Control, Place};
use std::path::{Path, PathBuf};

/// A place where a client looks for a file.
#[derive(Clone)]
pub struct Location {
    pub path: PathBuf,
    pub place: Place,
    pub locator: Option<(&'static str, bool)>,
    pub is_shadowed: bool,
    /// A file that sandboxed code can write gave this path.
    pub is_sandboxs_choice: bool,
    /// The file that gave this path.
    pub named_in: Option<PathBuf>,
}

impl Location {
    pub fn new(path: PathBuf, place: Place) -> Self {
        Self {
            path,
            place,
            locator: None,
            is_shadowed: false,
            is_sandboxs_choice: false,
            named_in: None,
        }
    }

    pub fn join(&self, relative: &str) -> Self {
        Self {
            path: self.path.join(relative),
            ..self.clone()
        }
    }

    pub fn shadowed_if(self, is_shadowed: bool) -> Self {
        Self {
            is_shadowed: self.is_shadowed || is_shadowed,
            ..self
        }
    }
}

impl<'a> Scan<'a> {
    pub fn home(&self, relative: &str) -> Location {
        Location::new(self.machine.in_home(relative), Place::User)
    }

    pub fn system(&self, relative_to_etc: &str) -> Location {
        Location::new(self.machine.in_etc(relative_to_etc), Place::System)
    }

    pub fn has_stand_in_for_etc(&self) -> bool {
        self.machine.env.is_set(ETC_VARIABLE)
    }

    /// The place that a variable names, if it is set.
    pub fn named_by(&self, variable: &'static str) -> Option<Location> {
        let path = self.machine.path_in(variable)?;
        Some(Location {
            locator: Some((variable, true)),
            ..Location::new(path, Place::User)
        })
    }

    /// The place that a variable names, or else the default one in the home.
    pub fn movable(&self, variable: &'static str, default: &str) -> Location {
        let default = Location {
            locator: Some((variable, false)),
            ..self.home(default)
        };
        self.named_by(variable)
            .filter(|moved| moved.path != default.path)
            .unwrap_or(default)
    }

    pub fn config_home(&self) -> Location {
        self.movable("XDG_CONFIG_HOME", ".config")
    }

    /// Where a client keeps its files that follows XDG on Linux, and uses a folder in `~/Library`
    /// on macOS.
    pub fn platform_config(&self, macos_folder: &str) -> Location {
        if self.machine.is_macos {
            self.home(macos_folder)
        } else {
            self.config_home()
        }
    }

    /// The folders of `XDG_CONFIG_DIRS`, strongest first.
    pub fn config_dirs(&self) -> Vec<Location> {
        let Some(list) = self.machine.env.setting("XDG_CONFIG_DIRS") else {
            return vec![self.system("xdg")];
        };
        let folders = list.split(':').filter(|folder| folder.starts_with('/'));
        folders
            .map(|folder| Location::new(self.machine.absolute(folder), Place::System))
            .collect()
    }

    /// The folders above the workdir, nearest first.
    pub fn above_workdir(&self) -> impl Iterator<Item = &'a Path> + use<'a> {
        self.machine.workdir.ancestors().skip(1)
    }

    /// The places of a file in those of the project's folders that have its first component,
    /// nearest first.
    pub fn in_project(&self, relative: &str) -> Vec<Location> {
        let first = relative.split('/').next().unwrap_or(relative);
        let folders = self
            .usage
            .folders()
            .iter()
            .filter(|folder| folder.has(first));
        folders
            .map(|folder| Location::new(folder.path.join(relative), Place::Workdir))
            .collect()
    }

    /// The place that the file at `origin` names. It is trusted no further than that file.
    pub fn named_in(&self, origin: &Location, path: &Path) -> Location {
        let is_users =
            origin.place != Place::Workdir && self.trust.control_of(&origin.path) == Control::User;
        Location {
            path: self.machine.absolute(path),
            is_sandboxs_choice: origin.is_sandboxs_choice || !is_users,
            named_in: Some(origin.path.clone()),
            ..*origin
        }
    }

    /// The program that `PATH` gives for this name, with its symlinks followed.
    pub fn program(&self, name: &str) -> Option<PathBuf> {
        let found = self.machine.program(name)?;
        // Whoever can replace the program's link must not get to choose which files are read.
        let is_steered = self.trust.control_of(&found) == Control::SandboxLink;
        (!is_steered).then(|| self.machine.files.resolve(&found))
    }
}
