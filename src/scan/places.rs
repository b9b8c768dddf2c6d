//! The usual ways in which clients find their files.

use std::path::{Path, PathBuf};

use super::{Location, Reader, Scan};
use crate::machine::ETC_VARIABLE;
use crate::model::{Control, Place};

impl Scan<'_> {
    pub fn home(&self, relative: &str) -> Location {
        Location::new(self.machine.in_home(relative), Place::User)
    }

    pub fn system(&self, relative_to_etc: &str) -> Location {
        Location::system(self.machine.in_etc(relative_to_etc))
    }

    pub fn has_stand_in_for_etc(&self) -> bool {
        self.machine.env.is_set(ETC_VARIABLE)
    }

    /// The place that a variable names, if it is set.
    pub fn named_by(&self, variable: &'static str) -> Option<Location> {
        let path = self.machine.path_in(variable)?;
        Some(Location::new(path, Place::User).moved_by(variable))
    }

    /// The place that the first of these variables names that is set.
    pub fn named_by_any(&self, variables: &[&'static str]) -> Option<Location> {
        variables.iter().find_map(|name| self.named_by(name))
    }

    /// The place that a variable names, or else the default one in the home.
    pub fn movable(&self, variable: &'static str, default: &str) -> Location {
        let mut default = self.home(default);
        default.locator = Some((variable, false));
        let moved = self.named_by(variable);
        moved
            .filter(|own| own.path != default.path)
            .unwrap_or(default)
    }

    pub fn config_home(&self) -> Location {
        self.movable("XDG_CONFIG_HOME", ".config")
    }

    /// Where a client keeps its files that follows `XDG_CONFIG_HOME` wherever it is set, and otherwise
    /// uses this folder on macOS.
    pub fn platform_config(&self, macos_folder: &str) -> Location {
        if self.machine.is_macos && !self.machine.env.is_set("XDG_CONFIG_HOME") {
            return self.home(macos_folder);
        }
        self.config_home()
    }

    /// The places of a file in the folders of `XDG_CONFIG_DIRS`, strongest first.
    pub fn in_config_dirs(&self, relative: &str) -> Vec<Location> {
        let Some(list) = self.machine.env.setting("XDG_CONFIG_DIRS") else {
            return vec![self.system("xdg").join(relative)];
        };
        let folders = list.split(':').filter(|folder| folder.starts_with('/'));
        let place = |folder| Location::system(self.machine.absolute(folder).join(relative));
        folders.map(place).collect()
    }

    /// The places of a file in those of the project's folders that have its first component,
    /// nearest first.
    pub fn in_project(&self, relative: &str) -> Vec<Location> {
        let first = relative.split('/').next().unwrap_or(relative);
        self.usage
            .folders()
            .iter()
            .filter(|folder| folder.has(first))
            .map(|folder| Location::project(folder.path.join(relative)))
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

    /// As `named_in`, for a path that is relative to that file's folder.
    pub fn named_beside(&self, origin: &Location, path: &str) -> Option<Location> {
        Some(self.named_in(origin, &origin.path.parent()?.join(path)))
    }

    /// The folder above the `bin` in which the program of this name really is.
    pub fn installation(&self, name: &str) -> Option<PathBuf> {
        let found = self.machine.program(name)?;
        // Whoever can replace the program's link must not get to choose which files are read.
        let is_steered = self.trust.control_of(&found) == Control::SandboxLink;
        let real = (!is_steered).then(|| self.machine.files.resolve(&found))?;
        Some(real.parent()?.parent()?.to_owned())
    }

    /// Reads a file in the workdir and in each folder above it, the nearest last.
    pub fn project_files(&mut self, reader: &'static Reader, relative: &str) {
        for location in self.in_project(relative).into_iter().rev() {
            self.file(reader, location);
        }
    }

    /// Reads the first such file from the workdir upward.
    pub fn nearest_file(&mut self, reader: &'static Reader, relative: &str) {
        for location in self.in_project(relative) {
            if self.file(reader, location) {
                return;
            }
        }
    }

    /// Reads the first of these files that is there. The others can only leak.
    pub fn first_file(&mut self, reader: &'static Reader, files: [Location; 2]) {
        let [first, second] = files;
        let has_first = self.file(reader, first);
        self.file(reader, second.shadowed_if(has_first));
    }

    /// The entries of a folder whose names have one of these endings, sorted by name.
    pub fn files_in(&self, folder: &Location, endings: &[&str]) -> Vec<Location> {
        let mut names = self.machine.files.list(&folder.path);
        names.retain(|name| endings.iter().any(|ending| name.ends_with(ending)));
        names.iter().map(|name| folder.join(name)).collect()
    }

    /// Reads those of these variables that are set.
    pub fn variables_named(&mut self, reader: &'static Reader, names: &[&str]) {
        self.variables(reader, |name| names.contains(&name));
    }
}
