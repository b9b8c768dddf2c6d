//! Decides which programs may be run or given a token.
//!
//! Guarantee: a program counts as trusted only if sandboxed code cannot have chosen or changed it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::Trust;

use crate::model::Control;

impl Trust<'_> {
    /// The first program with this name on `PATH` that sandboxed code cannot change.
    pub fn program(&self, name: &Path) -> Option<PathBuf> {
        let mut programs = self.machine.programs(name);
        programs.find(|program| self.control_of(program) == Control::User)
    }

    /// Like `program`, for one that will be run with `search_path`. That covers an interpreter
    /// which `env` looks up, so only one that the `#!` line gives by its path is checked here.
    pub fn program_to_run(&self, name: &Path) -> Option<PathBuf> {
        let is_users = |path: &Path| self.control_of(path) == Control::User;
        self.machine.programs(name).find(|program| {
            let interpreters = self.machine.interpreters(program);
            let mut paths = interpreters.iter().filter(|word| word.is_absolute());
            is_users(program) && paths.all(|path| is_users(path))
        })
    }

    /// `PATH`, without the folders that sandboxed code can write.
    pub fn search_path(&self) -> OsString {
        let mut folders = self.machine.path_folders();
        folders.retain(|folder| folder.is_absolute() && self.control_of(folder) == Control::User);
        std::env::join_paths(folders).unwrap_or_default()
    }

    /// Returns the program that this name would start, or its interpreter, if sandboxed code could
    /// have changed it.
    pub fn planted(&self, name: &Path) -> Option<PathBuf> {
        let program = self.machine.program(name)?;
        let interpreters = self.machine.interpreters(&program);
        let interpreters = interpreters
            .iter()
            .filter_map(|word| self.machine.program(word));
        let mut all = [program].into_iter().chain(interpreters);
        all.find(|program| self.control_of(program) != Control::User)
    }
}
