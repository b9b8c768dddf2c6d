//! What a mask in `credentials.files` makes of a file.

use regex_lite::Regex;

use crate::machine::Machine;
use crate::machine::raw::RawFiles;
use crate::sandbox::matching::paths::PathRule;
use crate::sandbox::{MaskedFile, Rule, Swap};

pub struct FileMask {
    pub at: PathRule,
    /// None for a mask of the whole file.
    pub extract: Option<Regex>,
    pub no_match: NoMatch,
    pub swap: Swap,
}

/// What becomes of a file in which the pattern matches nothing.
#[derive(PartialEq)]
pub enum NoMatch {
    Show,
    Deny,
    Stop,
}

pub enum Masking<'a> {
    None,
    /// A placeholder is all that the file holds.
    Whole(&'a Rule),
    Denied(&'a Rule),
    Parts(Box<MaskedFile>),
    /// The sandbox does not start.
    Failed(&'a Rule),
}

impl FileMask {
    /// What the mask makes of its file.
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
