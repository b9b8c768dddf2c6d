//! Which programs may be run, or be given a token: those that sandboxed code cannot have chosen.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::Trust;
use crate::machine::raw::{RawFiles, RawVariables};
use crate::model::Control;

impl Trust<'_> {
    /// The first program of this name that is the user's.
    pub fn program(&self, name: &Path) -> Option<PathBuf> {
        let mut programs = self.machine.programs(name);
        programs.find(|program| self.control_of(program) == Control::User)
    }

    /// `PATH`, without the folders that sandboxed code can write.
    pub fn search_path(&self) -> OsString {
        let folders = std::env::split_paths(self.machine.env.bytes("PATH").unwrap_or_default());
        let trusted = folders
            .filter(|folder| folder.is_absolute() && self.control_of(folder) == Control::User);
        std::env::join_paths(trusted).unwrap_or_default()
    }

    /// The program that this name starts, or its interpreter, if sandboxed code can change it.
    pub fn planted(&self, name: &Path) -> Option<PathBuf> {
        let program = self.machine.program(name)?;
        let interpreters = self.interpreters(&program);
        let mut all = [program].into_iter().chain(interpreters);
        all.find(|program| self.control_of(program) != Control::User)
    }

    /// The programs in a script's `#!` line, as in `#!/usr/bin/env node`.
    fn interpreters(&self, script: &Path) -> Vec<PathBuf> {
        let head = self.machine.files.head(script, 256).unwrap_or_default();
        let head = String::from_utf8_lossy(&head);
        let line = head.strip_prefix("#!").and_then(|rest| rest.lines().next());
        let words = line.unwrap_or_default().split_whitespace();
        words
            .filter_map(|word| self.machine.program(word))
            .collect()
    }
}
