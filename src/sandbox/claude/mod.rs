//! Support for Claude Code's sandbox. It enforces srt's rules, which Claude Code merges from
//! several settings files, from `permissions` and from flags.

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

/// Claude Code's effective settings for one launch. Implements `Policy` and `Launcher`.
struct Claude {
    machine: Rc<Machine>,
    layers: Layers,
    words: Words,
    rules: Merged,
    /// The edits that turn the sandbox on, or `None` if it is already on.
    enabling: Option<Vec<Edit>>,
    /// The environment variables that the `env` setting assigns, with their values.
    assigned: Assignments,
    /// The step that turns `CLAUDE_CODE_SUBPROCESS_ENV_SCRUB` off, or `None` if it is already off.
    scrub: Option<Edit>,
}

impl Claude {
    /// Whether the file rules apply to commands. On Linux, `CLAUDE_CODE_SUBPROCESS_ENV_SCRUB`
    /// enforces them even when the sandbox is off.
    fn confines_files(&self) -> bool {
        self.enabling.is_none() || (self.scrub.is_some() && !self.machine.is_macos)
    }
}
