//! Works out how a mask in srt's `credentials.files` changes what a command sees in a file.

use regex_lite::Regex;

use crate::machine::Machine;
use crate::machine::raw::RawFiles;
use crate::sandbox::matching::paths::PathRule;
use crate::sandbox::{MaskedFile, Rule, Swap};

/// An entry of `credentials.files` that replaces all or part of a file with placeholders.
pub struct FileMask {
    pub at: PathRule,
    /// The pattern that selects the secrets to replace. `None` if the whole file is masked.
    pub extract: Option<Regex>,
    pub no_match: NoMatch,
    pub swap: Swap,
}

/// What srt does when a mask's pattern matches nothing in the file, as set by `onExtractNoMatch`.
#[derive(PartialEq)]
pub enum NoMatch {
    Show,
    Deny,
    Stop,
}

/// The effect of srt's masks on one file.
pub enum Masking<'a> {
    None,
    /// The whole file is replaced by a placeholder.
    Whole(&'a Rule),
    Denied(&'a Rule),
    Parts(Box<MaskedFile>),
    /// The mask's pattern matches nothing, and that stops the sandbox from starting.
    Failed(&'a Rule),
}

impl FileMask {
    /// Returns the effect of this mask on the file that it names.
    pub fn effect(&self, machine: &Machine) -> Masking<'_> {
        let rule = &self.at.rule;
        if machine.is_macos {
            return Masking::Denied(rule);
        }
        let Some(pattern) = &self.extract else {
            return Masking::Whole(rule);
        };
        let Ok(Some(content)) = machine.files.read(self.at.real()) else {
            return Masking::None;
        };
        let text = String::from_utf8_lossy(&content);
        match MaskedFile::new(&text, pattern, self.swap.clone()) {
            Some(file) => Masking::Parts(Box::new(file)),
            None if self.no_match == NoMatch::Deny => Masking::Denied(rule),
            None if self.no_match == NoMatch::Stop => Masking::Failed(rule),
            None => Masking::None,
        }
    }
}
