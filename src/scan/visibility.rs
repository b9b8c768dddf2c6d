//! Works out whether the sandbox hides, masks or leaks each source.
//!
//! Guarantee: no profile edit is offered that would open a file which sandboxed code chose through
//! a symlink.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::machine::Machine;
use crate::machine::raw::RawVariables;
use crate::model::{Control, Credential, Held, Origin, Scheme, Source};
use crate::sandbox::{Barrier, Exposure, MaskedFile, Policy, Swap, ToolAccess, UngrantedOverride};
use crate::secret::{Guard, Secret, Secrets};

/// The most credentials that are searched for by value in a masked file. With more, only line
/// numbers decide which are masked.
const MAX_SEARCHED: usize = 32;

/// Whether the sandbox hides a source, or leaks it.
#[derive(Default)]
pub struct Visibility {
    pub barrier: Option<Barrier>,
    pub ungranted_override: Option<UngrantedOverride>,
    /// How sandboxed code can read the file. Set only if the file has an unmasked literal
    /// credential.
    pub exposure: Option<Exposure>,
    /// How the agent's own tools can read the file. Set only if it has a literal credential that is
    /// hidden from commands but not from those tools.
    pub tool_access: Option<ToolAccess>,
    /// The credentials that commands see as placeholders, by entry id. Each has the barrier, if
    /// any, that stops the proxy from substituting the real value.
    pub masked: BTreeMap<usize, Option<Barrier>>,
}

impl Visibility {
    pub(super) fn of(source: &Source, machine: &Machine, policy: &dyn Policy) -> Self {
        let mut visibility = match &source.origin {
            Origin::File(path) => Self::of_file(source, path, machine, policy),
            Origin::Variable(name) => Self {
                barrier: policy.variable(name),
                ..Self::default()
            },
        };
        visibility.add_masked_variables(source, machine, policy);
        visibility
    }

    /// The visibility of a source in a launch that is not given the `withdrawn` environment
    /// variables.
    pub fn at_launch(
        source: &Source,
        machine: &Machine,
        policy: &dyn Policy,
        withdrawn: &BTreeSet<String>,
    ) -> Self {
        if matches!(&source.origin, Origin::Variable(name) if withdrawn.contains(name)) {
            return Self {
                barrier: Some(Barrier::withdrawn()),
                ..Self::default()
            };
        }
        Self::of(source, machine, policy)
    }

    pub fn is_masked(&self, login: &Credential) -> bool {
        self.masked.contains_key(&login.entry.id)
    }

    fn add_masked_variables(&mut self, source: &Source, machine: &Machine, policy: &dyn Policy) {
        for login in &source.credentials {
            if let Some(name) = login.reference().or(source.variable())
                && machine.env.is_set(name)
                && policy.variable(name).is_none()
                && let Some(swap) = policy.masked_variable(name)
            {
                self.masked
                    .entry(login.entry.id)
                    .or_insert_with(|| substitution_barrier(login, &swap));
            }
        }
    }

    fn add_masked_parts(&mut self, source: &Source, file: &MaskedFile) {
        let is_searched = source.credentials.len() <= MAX_SEARCHED;
        for login in &source.credentials {
            let line = login.entry.line;
            let is_on_masked_line = line.is_some_and(|line| file.lines.contains(&line));
            let is_masked = match &login.secret {
                Some(secret) if is_searched && login.held == Held::Literal => {
                    let guard = guard_of(secret);
                    // The guard ignores very short secrets, so fall back to the line number for
                    // those.
                    let is_known = guard.trips_on(&file.original);
                    !guard.trips_on(&file.remaining) && (is_known || is_on_masked_line)
                }
                _ => is_on_masked_line,
            };
            if is_masked {
                let barrier = match login.reference() {
                    Some(_) => Some(file.swap.unswappable(
                        "the registry receives the variable's name instead of its value",
                    )),
                    None => substitution_barrier(login, &file.swap),
                };
                self.masked.insert(login.entry.id, barrier);
            }
        }
    }

    fn of_file(source: &Source, path: &Path, machine: &Machine, policy: &dyn Policy) -> Self {
        let mut visibility = Self {
            barrier: policy.source(path),
            ..Self::default()
        };
        if visibility.barrier.is_some() {
            visibility.ungranted_override = policy.ungranted_override(path);
        }
        if visibility.barrier.is_none()
            && let Some(file) = policy.masked_file(path)
        {
            visibility.add_masked_parts(source, &file);
        }
        if source.literals().any(|login| !visibility.is_masked(login)) {
            visibility.exposure = policy.exposure(path);
        }
        // This file is granted for purposes other than registries, so it cannot be hidden.
        if source.format.does_other_work
            && let Some(exposure) = &mut visibility.exposure
        {
            exposure.is_opted_in = false;
            exposure.closing.clear();
        }
        if visibility.exposure.is_none() && source.literals().next().is_some() {
            visibility.tool_access = policy.tool_access(path);
        }
        match (
            &mut visibility.barrier,
            locator_barrier(source, machine, policy),
        ) {
            (Some(barrier), Some(second)) if second.edits.is_empty() => barrier.edits.clear(),
            (Some(barrier), Some(second)) => barrier.edits.extend(second.edits),
            (None, second) => visibility.barrier = second,
            (Some(_), None) => {}
        }
        // Lifting the barrier would open whichever file sandboxed code has pointed the symlink at.
        if source.control == Control::SandboxLink {
            visibility.ungranted_override = None;
            if let Some(barrier) = &mut visibility.barrier {
                barrier.edits.clear();
            }
        }
        visibility
    }
}

fn guard_of(secret: &Secret) -> Guard {
    let mut secrets = Secrets::default();
    secrets.learn(secret);
    Guard::new(secrets)
}

fn substitution_barrier(login: &Credential, swap: &Swap) -> Option<Barrier> {
    let is_encoded =
        login.is_in_url() || matches!(login.scheme, Scheme::Password | Scheme::EncodedPassword);
    swap.barrier_for(login.host.as_ref(), !is_encoded)
}

/// The barrier, if any, on the environment variable through which the client finds the file.
fn locator_barrier(source: &Source, machine: &Machine, policy: &dyn Policy) -> Option<Barrier> {
    let (variable, is_moved) = source.locator?;
    let mut barrier = policy.variable(variable)?;
    // The sandbox's settings may set the variable to the same path.
    let place = machine.env.get(variable);
    let is_same_place = place.is_some_and(|place| policy.export(variable, place).is_none());
    if is_same_place || (!is_moved && !barrier.overwrites) {
        return None;
    }
    barrier.reason = format!(
        "the path to it depends on {variable}, and {}",
        barrier.reason
    );
    Some(barrier)
}
