//! Defines `Dialect`, the description that each supported sandbox provides so that it can be
//! recognised and loaded.

use std::ffi::OsString;

use anyhow::Result;

use super::loading::{Loaded, Loading};
use super::program::{Program, start_of_launcher};
use super::words::Words;
use crate::machine::Machine;

/// One supported kind of sandbox, such as srt or Codex: how to recognise it, and how to load its
/// files and flags.
pub struct Dialect {
    pub name: &'static str,
    /// What messages call the sandbox, such as "Claude Code".
    pub title: &'static str,
    pub program: Program,
    /// Files, relative to the workdir, whose presence shows that a project uses this sandbox.
    pub(super) project_files: &'static [&'static str],
    /// Substrings of a file path that identify a profile as this sandbox's.
    pub(super) places: &'static [&'static str],
    /// Profile keys that no other sandbox uses, and which therefore identify its profiles.
    pub(super) own_keys: &'static [&'static str],
    /// Whether this sandbox has user or system settings on the machine. Project settings do not
    /// count.
    pub(super) is_set_up: fn(&Machine) -> bool,

    /// Returns the usual command line that starts this sandbox, given the path of its profile.
    pub(super) usual_launcher: fn(Option<&str>) -> Vec<&str>,
    pub(super) load: fn(&mut Loading<'_>) -> Result<Loaded>,
}

impl Dialect {
    pub fn is_started_by(&self, words: &[OsString]) -> Result<bool> {
        (self.program.starts_sandbox)(&words[start_of_launcher(words)..])
    }

    /// Returns the working directory that the launcher's flags select for the sandboxed command, if
    /// any.
    pub fn workdir_in(&self, words: &[OsString]) -> Option<String> {
        let (flags, grammar) = self.program.workdir_flags.as_ref()?;
        let words = Words::parse(&words[start_of_launcher(words)..], grammar);
        words.last(flags).map(str::to_owned)
    }
}
