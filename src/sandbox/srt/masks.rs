//! What a mask in `credentials.files` makes of a file.

use std::path::Path;

use regex_lite::Regex;

use super::files::Files;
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

impl Files {
    /// Of two masks for one file, the last counts.
    pub fn masking(&self, machine: &Machine, path: &Path) -> Masking<'_> {
        if self.switch.is_some() || self.masks.is_empty() {
            return Masking::None;
        }
        let real = machine.files.resolve(path);
        let Some(mask) = self
            .masks
            .iter()
            .rfind(|mask| !mask.at.is_glob() && mask.at.names(machine, &real))
        else {
            return Masking::None;
        };
        let rule = &mask.at.rule;
        if machine.is_macos {
            return Masking::Denied(rule);
        }
        let Some(pattern) = &mask.extract else {
            return Masking::Whole(rule);
        };
        let Ok(Some(content)) = machine.files.read(&real) else {
            return Masking::None;
        };
        match MaskedFile::new(
            &String::from_utf8_lossy(&content),
            pattern,
            mask.swap.clone(),
        ) {
            Some(file) => Masking::Parts(Box::new(file)),
            None if mask.no_match == NoMatch::Deny => Masking::Denied(rule),
            None if mask.no_match == NoMatch::Stop => Masking::Failed(rule),
            None => Masking::None,
        }
    }
}
