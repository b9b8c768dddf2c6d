//! Models srt, Anthropic's sandbox-runtime, in which every file is readable unless a rule denies
//! it.

mod dialect;
mod files;
pub(super) mod keys;
mod launcher;
mod logins;
mod masks;
mod policy;
mod rules;
mod start;

use std::rc::Rc;

pub(super) use self::dialect::{DIALECT, name_loosening_keys};
pub(super) use self::keys::Flavour;
pub(super) use self::logins::{PROXY, with_masks};
pub(super) use self::rules::SrtRules;
use super::matching::paths::PathRule;
use super::words::Words;
use super::{Document, Edit};
use crate::machine::Machine;

/// The environment variables that srt sets to its own values.
pub(super) const SET_BY_SANDBOX: &[&str] = &["JAVA_TOOL_OPTIONS", "TMPDIR"];

/// The folders that srt always makes writable, whatever the profile says.
const ALWAYS_WRITABLE: &[&str] = &["/tmp/claude", "~/.npm/_logs", "~/.claude/debug"];

/// Evaluates srt's rules on one machine. This is srt's `Policy`, and most of Claude Code's.
pub(super) struct Engine {
    flavour: Flavour,
    machine: Rc<Machine>,
    pub rules: SrtRules,
    /// The edit that turns the file rules back on. `None` unless the profile has disabled them.
    pub switch: Option<Edit>,
}

impl Engine {
    pub fn new(flavour: Flavour, machine: Rc<Machine>) -> Self {
        let mut rules = SrtRules::default();
        let defaults = PathRule::built_in("the sandbox's defaults", ALWAYS_WRITABLE, &machine);
        rules.allow_write.extend(defaults);
        Self {
            flavour,
            machine,
            rules,
            switch: None,
        }
    }
}

struct Srt {
    engine: Rc<Engine>,
    document: Document,
    words: Words,
}
