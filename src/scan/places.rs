//! Helpers for the common ways in which clients locate their config files.
//!
//! Guarantee: a path named in a file is trusted no more than that file.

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

    /// The location in an environment variable, if the variable is set.
    pub fn named_by(&self, variable: &'static str) -> Option<Location> {
        let path = self.machine.path_in(variable)?;
        Some(Location::new(path, Place::User).moved_by(variable))
    }

    /// The location in the first of these environment variables that is set.
    pub fn named_by_any(&self, variables: &[&'static str]) -> Option<Location> {
        variables.iter().find_map(|name| self.named_by(name))
    }

    /// The location in an environment variable, or else `default` relative to the home folder.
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

    /// The config folder of a client that follows `XDG_CONFIG_HOME` if it is set, and otherwise
    /// uses `macos_folder` on macOS and `~/.config` elsewhere.
    pub fn platform_config(&self, macos_folder: &str) -> Location {
        if self.machine.is_macos && !self.machine.env.is_set("XDG_CONFIG_HOME") {
            return self.home(macos_folder);
        }
        self.config_home()
    }

    /// The locations of a file in the folders of `XDG_CONFIG_DIRS`, highest priority first.
    pub fn in_config_dirs(&self, relative: &str) -> Vec<Location> {
        let Some(list) = self.machine.env.setting("XDG_CONFIG_DIRS") else {
            return vec![self.system("xdg").join(relative)];
        };
        let folders = list.split(':').filter(|folder| folder.starts_with('/'));
        let place = |folder| Location::system(self.machine.absolute(folder).join(relative));
        folders.map(place).collect()
    }

    /// The candidate locations of a file in the workdir and its parent folders, nearest first.
    /// Folders that lack the first component of `relative` are skipped.
    pub fn in_project(&self, relative: &str) -> Vec<Location> {
        let first = relative.split('/').next().unwrap_or(relative);
        self.usage
            .folders()
            .iter()
            .filter(|folder| folder.has(first))
            .map(|folder| Location::project(folder.path.join(relative)))
            .collect()
    }

    /// Whether only the user can have chosen and written the file at this location.
    pub(super) fn is_users(&self, file: &Location) -> bool {
        !file.is_sandboxs_choice
            && file.place != Place::Workdir
            && self.trust.control_of(&file.path) == Control::User
    }

    /// The location of a path that is named in the file at `origin`. It is trusted no more than
    /// that file.
    pub fn named_in(&self, origin: &Location, path: &Path) -> Location {
        Location {
            path: self.machine.absolute(path),
            is_sandboxs_choice: !self.is_users(origin),
            named_in: Some(origin.path.clone()),
            ..*origin
        }
    }

    /// The location of a path that is named in the file at `origin`, and is relative to that file's
    /// folder.
    pub fn named_beside(&self, origin: &Location, path: &str) -> Option<Location> {
        Some(self.named_in(origin, &origin.path.parent()?.join(path)))
    }

    /// A program's installation prefix: the parent of the `bin` folder that holds it, after
    /// resolving symlinks.
    pub fn installation(&self, name: &str) -> Option<PathBuf> {
        let found = self.machine.program(name)?;
        // Sandboxed code that can replace the program's symlink must not get to choose which files
        // are read.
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

    /// Reads the nearest file with this relative path, searching upward from the workdir.
    pub fn nearest_file(&mut self, reader: &'static Reader, relative: &str) {
        for location in self.in_project(relative) {
            if self.file(reader, location) {
                return;
            }
        }
    }

    /// Reads two alternative files, of which the client uses the first that exists. A shadowed file
    /// is read only for secrets that could leak.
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

    /// Reads as a source each of the named environment variables that is set.
    pub fn variables_named(&mut self, reader: &'static Reader, names: &[&str]) {
        self.variables(reader, |name| names.contains(&name));
    }
}
