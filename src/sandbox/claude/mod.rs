//! Claude Code: srt's rules, merged from several settings files, from `permissions` and from flags.

mod dialect;
mod hook;
mod launcher;
mod layers;
mod merge;
mod permissions;
mod policy;
mod schema;
mod scrub;

use std::rc::Rc;

pub(super) use self::dialect::DIALECT;
use self::layers::Layers;
use self::merge::Merged;
use super::Edit;
use super::assignments::Assignments;
use super::words::Words;
use crate::machine::Machine;

const ENABLED: &str = "sandbox.enabled";

struct Claude {
    machine: Rc<Machine>,
    layers: Layers,
    words: Words,
    rules: Merged,
    /// What turns the sandbox on, if it is off.
    enabling: Option<Vec<Edit>>,
    /// The variables of `env`, with their values.
    assigned: Assignments,
    /// What turns the scrub off, if it is on.
    scrub: Option<Edit>,
}

impl Claude {
    /// On Linux, the scrub puts commands under the file rules even where the sandbox is off.
    fn confines_files(&self) -> bool {
        self.enabling.is_none() || (self.scrub.is_some() && !self.machine.is_macos)
    }
}
