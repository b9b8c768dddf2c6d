//! What a profile lacks for a plan to work.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{Plan, SandboxView};
use crate::model::Source;
use crate::sandbox::{Barrier, Edit};
use crate::text::is_variable_name;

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
    pub fn of(view: &SandboxView<'_>, plan: &Plan) -> Self {
        let mut needs = Self::default();
        for (_, barrier) in plan.unreadable_files(view) {
            needs.read = vec![view.request.dir.to_owned()];
            needs.edits.extend(barrier.edits);
        }
        for name in plan.variables_read_inside() {
            if let Some(barrier) = view.policy.variable(name) {
                needs.env.insert(name.to_owned());
                needs.edits.extend(barrier.edits);
            }
        }
        for host in view
            .sources()
            .iter()
            .flat_map(Source::private_hosts)
            .map(|(host, _)| host)
            .collect::<BTreeSet<_>>()
        {
            let Some(barrier) = view.policy.host(host) else {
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
        view: &'a SandboxView<'_>,
    ) -> impl Iterator<Item = (usize, Barrier)> {
        let needed = self
            .files
            .iter()
            .enumerate()
            .filter(|(_, file)| file.is_needed);
        needed.filter_map(|(index, file)| {
            Some((
                index,
                view.policy
                    .file(&view.in_dir(file.name), view.request.dir)?,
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
