//! Works out what a profile must allow so that a projection reaches the clients.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use super::dir::holds_other_files;
use crate::clients;
use crate::model::Ecosystem;
use crate::projection::{Assumptions, Export, ProjectedFile, Projection, SandboxView};
use crate::sandbox::{Barrier, Edit, Loopback};
use crate::secret::Host;
use crate::text::is_variable_name;

/// The folders, variables, hosts and ports that the profile does not allow yet. The JSON report
/// shows them as `needs`.
#[derive(Default)]
pub struct Needs {
    pub read: Vec<PathBuf>,
    pub env: BTreeSet<String>,
    pub hosts: BTreeSet<String>,
    pub ports: BTreeSet<u16>,
    /// The blocked hosts that only the project names.
    pub projects_hosts: BTreeSet<Host>,
    /// The edits that allow all of the above, including the removal of deny rules.
    pub edits: Vec<Edit>,
}

impl Needs {
    /// What the profile lacks for every ecosystem, if each token's variable is taken to be set.
    pub fn of_any_projection(view: &SandboxView<'_>) -> Self {
        let assumptions = Assumptions {
            tokens_arrive: true,
            ..Assumptions::default()
        };
        Self::of(
            view,
            &Projection::new(view, clients::ALL, assumptions),
            &|_| true,
        )
    }

    pub fn of(
        view: &SandboxView<'_>,
        plan: &Projection,
        counts: &dyn Fn(Ecosystem) -> bool,
    ) -> Self {
        let mut needs = Self::default();
        for (file, barrier) in plan.unreadable_files(view) {
            if counts(file.ecosystem) && !barrier.edits.is_empty() {
                needs.read = vec![view.request.dir.to_owned()];
                needs.edits.extend(barrier.edits);
            }
        }
        for variable in plan.variables_read_inside() {
            if counts(variable.ecosystem)
                && let Some(barrier) = variable.barrier(view)
            {
                needs.env.insert(variable.name.to_owned());
                needs.edits.extend(barrier.edits);
            }
        }
        for used in plan.token_uses.iter().filter(|used| counts(used.ecosystem)) {
            if let Some(barrier) = &used.unswapped {
                needs.edits.extend(barrier.edits.iter().cloned());
            }
        }
        let trusted = view.inventory.trusted_hosts();
        for host in view.private_hosts(counts) {
            let Some(barrier) = view.policy.host(host) else {
                continue;
            };
            if host.is_loopback() && matches!(view.policy.facts.loopback, Loopback::ByPort(_)) {
                needs.ports.insert(host.port());
            } else {
                needs.hosts.insert(host.name().to_owned());
            }
            if !trusted.contains(host) {
                needs.projects_hosts.insert(host.clone());
            }
            needs.edits.extend(barrier.edits);
        }
        let mut seen = HashSet::new();
        needs.edits.retain(|edit| seen.insert(edit.clone()));
        needs
    }
}

/// A variable that a client reads inside the sandbox.
struct Arrival<'a> {
    name: &'a str,
    /// None for a token in a variable of the user's.
    export: Option<&'a Export>,
    ecosystem: Ecosystem,
}

impl Arrival<'_> {
    fn barrier(&self, view: &SandboxView<'_>) -> Option<Barrier> {
        match self.export {
            Some(export) => export.barrier(&view.policy),
            None if view.policy.facts.supplied.contains(self.name) => None,
            None => view.policy.variable(self.name),
        }
    }
}

impl Projection {
    /// The projected files that the sandbox needs and cannot read. If the folder holds other
    /// files too, it must never be granted, so the barrier then has no edits.
    pub fn unreadable_files(&self, view: &SandboxView<'_>) -> Vec<(&ProjectedFile, Barrier)> {
        let dir = view.request.dir;
        let mut unreadable = Vec::new();
        for file in self.files.iter().filter(|file| file.is_needed) {
            let barrier = view.policy.file(&view.in_dir(file.name), dir);
            unreadable.extend(barrier.map(|barrier| (file, barrier)));
        }
        if !unreadable.is_empty() && holds_other_files(dir, &view.outside) {
            for (_, barrier) in &mut unreadable {
                barrier.edits.clear();
            }
        }
        unreadable
    }

    fn variables_read_inside(&self) -> Vec<Arrival<'_>> {
        let mut variables = Vec::new();
        for export in &self.exports {
            if let Some(ecosystem) = export.ecosystem {
                variables.push(Arrival {
                    name: &export.name,
                    export: Some(export),
                    ecosystem,
                });
            }
        }
        for used in self.token_uses.iter().filter(|used| used.is_read_inside) {
            variables.push(Arrival {
                name: &used.variable,
                export: None,
                ecosystem: used.ecosystem,
            });
        }
        let mut seen = BTreeSet::new();
        variables.retain(|variable| {
            is_variable_name(variable.name) && seen.insert((variable.name, variable.ecosystem))
        });
        variables
    }
}
