//! The sources as the sandbox sees them: all that plans and checks start from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::TokenSpec;
use crate::machine::{Machine, paths};
use crate::registry::{Credential, Entry, Inventory, Origin, Source, Standing, Usage};
use crate::sandbox::{Barrier, Policy, Sight};
use crate::secret::Host;

pub struct Scene<'a> {
    pub machine: &'a Machine,
    pub policy: &'a dyn Policy,
    pub usage: &'a Usage<'a>,
    pub inventory: &'a Inventory,
    /// The projection's folder: absolute, UTF-8 and with no control character.
    pub dir: &'a Path,
    pub tokens: &'a [TokenSpec],
    /// A command follows, so the tool itself fills in the variables.
    pub is_exec: bool,
    sights: Vec<Sight>,
    logins: BTreeMap<&'a Host, Vec<&'a Credential>>,
}

impl<'a> Scene<'a> {
    pub fn new(
        machine: &'a Machine,
        policy: &'a dyn Policy,
        usage: &'a Usage<'a>,
        inventory: &'a Inventory,
        dir: &'a Path,
        tokens: &'a [TokenSpec],
        is_exec: bool,
    ) -> Self {
        let mut logins: BTreeMap<&Host, Vec<&Credential>> = BTreeMap::new();
        for credential in inventory
            .sources
            .iter()
            .flat_map(|source| &source.credentials)
        {
            if let Some(host) = credential
                .host
                .as_ref()
                .filter(|_| credential.standing != Standing::Inert)
            {
                logins.entry(host).or_default().push(credential);
            }
        }
        let sights = inventory
            .sources
            .iter()
            .map(|source| look(machine, policy, source))
            .collect();
        Self {
            machine,
            policy,
            usage,
            inventory,
            dir,
            tokens,
            is_exec,
            sights,
            logins,
        }
    }

    pub fn in_dir(&self, name: &str) -> PathBuf {
        paths::join(self.dir, name)
    }

    pub fn sources(&self) -> &'a [Source] {
        &self.inventory.sources
    }

    pub fn source_of(&self, entry: Entry) -> &'a Source {
        &self.inventory.sources[entry.source]
    }

    pub fn sight(&self, source: &Source) -> &Sight {
        &self.sights[source.index]
    }

    pub fn is_hidden(&self, source: &Source) -> bool {
        self.sight(source).barrier.is_some()
    }

    /// Whether it is one of the user's files, and leaks without the profile having asked for that.
    pub fn leaks(&self, source: &Source) -> bool {
        source.is_trusted()
            && self
                .sight(source)
                .exposure
                .as_ref()
                .is_some_and(|exposure| !exposure.is_opted_in)
    }

    /// The credentials for this host that a client of the source would use.
    pub fn logins(&self, source: &'a Source, host: &Host) -> impl Iterator<Item = &'a Credential> {
        let for_host = self.logins.get(host).into_iter().flatten().copied();
        for_host.filter(move |credential| {
            self.source_of(credential.entry)
                .format
                .shares_a_client(source.format)
        })
    }

    /// What strips the variable that a credential refers to, where it is set now.
    pub fn stripped_reference(&self, credential: &Credential) -> Option<Barrier> {
        credential
            .reference()
            .filter(|variable| self.machine.env.get(variable).is_some())
            .and_then(|variable| self.policy.variable(variable))
    }

    /// Whether the client inside would be without a credential that it has outside.
    pub fn loses(&self, credential: &Credential) -> bool {
        credential.standing != Standing::Inert
            && (self.is_hidden(self.source_of(credential.entry))
                || self.stripped_reference(credential).is_some())
    }
}

fn look(machine: &Machine, policy: &dyn Policy, source: &Source) -> Sight {
    let path = match &source.origin {
        Origin::File(path) => path,
        Origin::Variable(name) => {
            return Sight {
                barrier: policy.variable(name),
                ..Sight::default()
            };
        }
    };
    let at_file = policy.file(machine, path, path);
    let ungranted_override = at_file
        .as_ref()
        .and_then(|_| policy.ungranted_override(machine, path));
    let at_locator = source.locator.and_then(|(variable, is_moved)| {
        let barrier = policy
            .variable(variable)
            .filter(|barrier| is_moved || barrier.overwrites)?;
        Some(Barrier {
            reason: format!("it is found through {variable}, and {}", barrier.reason),
            ..barrier
        })
    });
    let barrier = match (at_file, at_locator) {
        (Some(mut first), Some(second)) => {
            first.edits = if second.edits.is_empty() {
                Vec::new()
            } else {
                [first.edits, second.edits].concat()
            };
            Some(first)
        }
        (first, second) => first.or(second),
    };
    Sight {
        barrier,
        ungranted_override,
        exposure: source
            .literals()
            .next()
            .and_then(|_| policy.exposure(machine, path)),
    }
}
