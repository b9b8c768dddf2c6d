//! What a profile lacks for a plan to work.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{Plan, Scene};
use crate::machine::is_variable_name;
use crate::registry::{Source, Standing};
use crate::sandbox::{Barrier, Edit};
use crate::secret::Host;

#[derive(Default)]
pub struct Needs {
    pub read: Vec<PathBuf>,
    pub env: BTreeSet<String>,
    pub hosts: BTreeSet<String>,
    pub ports: BTreeSet<u16>,
    /// All of that in the profile's own keys, with the deny rules that must go.
    pub edits: Vec<Edit>,
}

impl Needs {
    pub fn of(scene: &Scene<'_>, plan: &Plan) -> Self {
        let mut needs = Self::default();
        for (_, barrier) in plan.unreadable_files(scene) {
            needs.read = vec![scene.dir.to_owned()];
            needs.edits.extend(barrier.edits);
        }
        for name in plan.variables_read_inside() {
            if let Some(barrier) = scene.policy.variable(name) {
                needs.env.insert(name.to_owned());
                needs.edits.extend(barrier.edits);
            }
        }
        for host in scene
            .sources()
            .iter()
            .flat_map(private_hosts)
            .map(|(host, _)| host)
            .collect::<BTreeSet<_>>()
        {
            let Some(barrier) = scene.policy.host(host) else {
                continue;
            };
            match barrier
                .edits
                .iter()
                .any(|edit| matches!(edit, Edit::Append(_, port) if port.is_number()))
            {
                true => _ = needs.ports.insert(host.port()),
                false => _ = needs.hosts.insert(host.name().to_owned()),
            }
            needs.edits.extend(barrier.edits);
        }
        needs
    }
}

impl Plan {
    /// The files that the sandbox needs and cannot read, with their indices.
    pub fn unreadable_files<'a>(
        &'a self,
        scene: &'a Scene<'_>,
    ) -> impl Iterator<Item = (usize, Barrier)> {
        let needed = self
            .files
            .iter()
            .enumerate()
            .filter(|(_, file)| file.is_needed);
        needed.filter_map(|(index, file)| {
            Some((
                index,
                scene
                    .policy
                    .file(scene.machine, &scene.in_dir(file.name), scene.dir)?,
            ))
        })
    }

    pub fn variables_read_inside(&self) -> BTreeSet<&str> {
        let tokens = self
            .token_uses
            .iter()
            .filter(|used| used.is_read_inside)
            .map(|used| used.variable.as_str());
        self.needed_exports()
            .map(|export| export.name.as_str())
            .chain(tokens)
            .filter(|name| is_variable_name(name))
            .collect()
    }
}

/// The private hosts that a source names, with their lines: those of its mappings, then those of its credentials.
pub fn private_hosts(source: &Source) -> impl Iterator<Item = (&Host, Option<u32>)> {
    let mapped = source
        .mappings
        .iter()
        .filter(|mapping| mapping.is_private)
        .map(|mapping| (&mapping.host, mapping.entry));
    let logins = source
        .credentials
        .iter()
        .filter(|login| login.standing == Standing::Private)
        .map(|login| (&login.host, login.entry));
    mapped
        .chain(logins)
        .filter_map(|(host, entry)| Some((host.as_ref()?, entry.line)))
}
