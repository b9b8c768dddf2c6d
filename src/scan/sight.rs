//! How the sandbox stands to one source.

use std::path::Path;

use crate::machine::Machine;
use crate::model::{Control, Origin, Source};
use crate::sandbox::{Barrier, Exposure, Policy, UngrantedOverride};

#[derive(Default)]
pub struct Sight {
    pub barrier: Option<Barrier>,
    pub ungranted_override: Option<UngrantedOverride>,
    pub exposure: Option<Exposure>,
}

impl Sight {
    pub(super) fn of(source: &Source, machine: &Machine, policy: &dyn Policy) -> Self {
        match &source.origin {
            Origin::File(path) => Self::of_file(source, path, machine, policy),
            Origin::Variable(name) => Self {
                barrier: policy.variable(name),
                ..Self::default()
            },
        }
    }

    fn of_file(source: &Source, path: &Path, machine: &Machine, policy: &dyn Policy) -> Self {
        let mut sight = Self {
            barrier: policy.file(machine, path, path),
            ..Self::default()
        };
        if sight.barrier.is_some() {
            sight.ungranted_override = policy.ungranted_override(machine, path);
        }
        if source.literals().next().is_some() {
            sight.exposure = policy.exposure(machine, path);
        }
        match (&mut sight.barrier, at_locator(source, policy)) {
            (Some(barrier), Some(second)) if second.edits.is_empty() => barrier.edits.clear(),
            (Some(barrier), Some(second)) => barrier.edits.extend(second.edits),
            (None, second) => sight.barrier = second,
            (Some(_), None) => {}
        }
        // Lifting the barrier would open whichever file sandboxed code has pointed the link at.
        if source.control == Control::SandboxLink {
            sight.ungranted_override = None;
            if let Some(barrier) = &mut sight.barrier {
                barrier.edits.clear();
            }
        }
        sight
    }
}

/// What keeps the client from finding the file through its variable.
fn at_locator(source: &Source, policy: &dyn Policy) -> Option<Barrier> {
    let (variable, is_moved) = source.locator?;
    let mut barrier = policy.variable(variable)?;
    if !is_moved && !barrier.overwrites {
        return None;
    }
    barrier.reason = format!("it is found through {variable}, and {}", barrier.reason);
    Some(barrier)
}
