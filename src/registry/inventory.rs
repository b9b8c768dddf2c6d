//! All the sources of one run, linked and checked by the guard.

use std::collections::BTreeSet;

use super::setting::{Kind, is_label};
use super::{
    Credential, Ecosystem, Format, Held, Location, Mapping, Owner, Place, SUPPORTED, Scan, Source,
    Standing, Target, Usage, link,
};
use crate::machine::Machine;
use crate::secret::{Flaw, Guard, Host, Secret};

pub struct Inventory {
    pub sources: Vec<Source>,
    pub tried: Vec<(&'static Format, Location)>,
    pub entry_count: usize,
    pub guard: Guard,
}

impl Inventory {
    /// `only` may be empty, for every ecosystem. The values of `token_variables` are secrets too.
    pub fn take<'a>(
        machine: &Machine,
        usage: &Usage<'_>,
        only: &[Ecosystem],
        trusted_paths: &[Host],
        token_variables: impl Iterator<Item = &'a str>,
    ) -> Self {
        let is_selected = |ecosystem: Ecosystem| only.is_empty() || only.contains(&ecosystem);
        let mut scan = Scan {
            machine,
            usage,
            trusted_paths,
            guard: Guard::default(),
            sources: Vec::new(),
            tried: Vec::new(),
            entry_count: 0,
        };
        for support in SUPPORTED.iter().filter(|support| {
            support
                .clients
                .iter()
                .any(|client| is_selected(client.ecosystem))
        }) {
            (support.find)(&mut scan);
        }
        let Scan {
            mut guard,
            mut sources,
            tried,
            entry_count,
            ..
        } = scan;
        for value in token_variables.filter_map(|variable| machine.env.get(variable)) {
            guard.learn(&Secret::new(value));
        }
        for source in &mut sources {
            seal(source, &guard);
        }
        link::credentials_to_hosts(&mut sources, &is_selected);
        Self {
            sources,
            tried,
            entry_count,
            guard,
        }
    }

    /// The private hosts that the user's own sources name.
    pub fn own_private_hosts(&self) -> BTreeSet<&Host> {
        let hosts_of = |place: Place| -> BTreeSet<&Host> {
            let sources = || {
                self.sources
                    .iter()
                    .filter(move |source| source.place == place)
            };
            let mapped = sources()
                .flat_map(|source| &source.mappings)
                .filter(|mapping| mapping.is_private);
            let logins = sources()
                .flat_map(|source| &source.credentials)
                .filter(|login| login.standing == Standing::Private && !login.is_placed_by_workdir);
            mapped
                .filter_map(|mapping| mapping.host.as_ref())
                .chain(logins.filter_map(|login| login.host.as_ref()))
                .collect()
        };
        Some(hosts_of(Place::User))
            .filter(|hosts| !hosts.is_empty())
            .unwrap_or_else(|| hosts_of(Place::System))
    }
}

/// Takes out of a source whatever holds a secret that was read anywhere.
fn seal(source: &mut Source, guard: &Guard) {
    source
        .mappings
        .iter_mut()
        .for_each(|mapping| seal_mapping(mapping, guard));
    source
        .credentials
        .iter_mut()
        .for_each(|credential| seal_credential(credential, guard));
    for setting in &mut source.settings {
        if setting.kind != Kind::Flag && setting.values.iter().any(|value| guard.trips_on(value)) {
            setting.values.clear();
        }
    }
}

fn seal_mapping(mapping: &mut Mapping, guard: &Guard) {
    let details = mapping.details.iter().map(|(_, value)| value);
    let labels = || {
        mapping
            .name
            .iter()
            .chain(&mapping.scope)
            .chain([&mapping.section])
            .chain(details.clone())
    };
    let has_bad_label = labels().any(|label| !is_label(label));
    let has_secret_label = labels().any(|label| guard.trips_on(label));
    let has_secret_target = match &mapping.target {
        Ok(Target::Url(url)) => guard.trips_on(url.spelled()),
        Ok(Target::Word(word)) => guard.trips_on(word),
        Err(_) => false,
    };
    if has_bad_label || has_secret_label {
        (mapping.name, mapping.scope, mapping.details) = (None, None, Vec::new());
    }
    if has_bad_label || has_secret_label || has_secret_target {
        mapping.target = Err(if has_bad_label {
            Flaw::Malformed
        } else {
            Flaw::HoldsSecret
        });
    }
    mapping.host.take_if(|host| guard.trips_on(host.as_str()));
}

fn seal_credential(credential: &mut Credential, guard: &Guard) {
    let is_unsafe = match &credential.owner {
        Owner::Host(host) | Owner::HostName(host) | Owner::Machine(Some(host)) => {
            guard.trips_on(host.as_str())
        }
        Owner::Name(name) => !is_label(name) || guard.trips_on(name),
        _ => false,
    };
    if is_unsafe {
        credential.owner = Owner::Unknown;
    }
    credential.url.take_if(|url| guard.trips_on(url.spelled()));
    credential
        .property
        .take_if(|property| guard.trips_on(property));
    if credential
        .reference()
        .is_some_and(|variable| guard.trips_on(variable))
    {
        credential.held = Held::Literal;
    }
}
