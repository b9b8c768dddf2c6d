//! The description by which a sandbox is recognised and loaded.

use std::ffi::OsString;

use anyhow::Result;

use super::loading::{Loaded, Loading};
use super::program::{Program, start_of_launcher};
use super::words::Words;
use crate::machine::Machine;

/// One sandbox that the tool knows: how it is recognised, and how its files and flags are loaded.
pub struct Dialect {
    pub name: &'static str,
    /// What messages call the sandbox, such as "Claude Code".
    pub title: &'static str,
    pub program: Program,
    /// The files, from the workdir, that show a project to use it.
    pub(super) project_files: &'static [&'static str],
    /// Parts of a path that only this sandbox's profiles have.
    pub(super) places: &'static [&'static str],
    /// Keys that only this dialect has.
    pub(super) own_keys: &'static [&'static str],
    /// Whether the user or the machine has a file of it. The project's do not count.
    pub(super) is_set_up: fn(&Machine) -> bool,

    /// The words that start it, given the file of its profile.
    pub(super) usual_launcher: fn(Option<&str>) -> Vec<&str>,
    pub(super) load: fn(&mut Loading<'_>) -> Result<Loaded>,
}

impl Dialect {
    pub fn is_started_by(&self, words: &[OsString]) -> Result<bool> {
        (self.program.starts_sandbox)(&words[start_of_launcher(words)..])
    }

    /// The folder that the launcher's own flags move the command to.
    pub fn workdir_in(&self, words: &[OsString]) -> Option<String> {
        let (flags, grammar) = self.program.workdir_flags.as_ref()?;
        let words = Words::parse(&words[start_of_launcher(words)..], grammar);
        words.last(flags).map(str::to_owned)
    }
}
