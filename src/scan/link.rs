//! Works out which host each credential is for, since the two often stand in different files.

use std::collections::BTreeMap;

use crate::model::{Credential, Ecosystem, Format, Mapping, Owner, Reach, Source, Standing};
use crate::secret::Host;
use crate::text::env_name;

#[derive(Clone)]
struct Address {
    host: Host,
    ecosystem: Ecosystem,
    is_from_workdir: bool,
}

/// The mappings that a format's clients see. The user's own come before the workdir's.
#[derive(Default)]
struct Directory {
    by_name: BTreeMap<String, Address>,
    by_host_name: BTreeMap<String, Vec<Address>>,
    for_all_packages: Option<Address>,
}

impl Directory {
    fn of(format: &Format, sources: &[Source]) -> Self {
        let mut directory = Self::default();
        let related = || {
            sources
                .iter()
                .rev()
                .filter(|source| source.format.shares_a_client(format))
        };
        for source in related()
            .filter(|source| source.is_trusted())
            .chain(related().filter(|source| !source.is_trusted()))
        {
            for mapping in &source.mappings {
                directory.add(source, mapping);
            }
        }
        directory
    }

    fn add(&mut self, source: &Source, mapping: &Mapping) {
        let Some(address) = address(source, mapping) else {
            return;
        };
        if let Some(name) = &mapping.name {
            self.by_name
                .entry(env_name(name))
                .or_insert_with(|| address.clone());
        }
        if mapping.reach == Reach::All {
            self.for_all_packages.get_or_insert_with(|| address.clone());
        }
        let same_name = self
            .by_host_name
            .entry(address.host.name().to_owned())
            .or_default();
        if !same_name.iter().any(|known| known.host == address.host) {
            same_name.push(address);
        }
    }

    /// A name with no port serves each port of its host, but not for go.
    fn serving(&self, machine: &Host) -> Vec<Address> {
        let takes_any_port =
            |address: &Address| !machine.has_own_port() && address.ecosystem != Ecosystem::Go;
        let same_name = self.by_host_name.get(machine.name()).into_iter().flatten();
        same_name
            .filter(|address| address.host == *machine || takes_any_port(address))
            .cloned()
            .collect()
    }
}

fn address(source: &Source, mapping: &Mapping) -> Option<Address> {
    Some(Address {
        host: mapping.host.clone()?,
        ecosystem: source.client().ecosystem,
        is_from_workdir: !source.is_trusted(),
    })
}

pub fn credentials_to_hosts(sources: &mut [Source], is_selected: &dyn Fn(Ecosystem) -> bool) {
    let mut directories: Vec<(&Format, Directory)> = Vec::new();
    for index in 0..sources.len() {
        let credentials = std::mem::take(&mut sources[index].credentials);
        let source = &sources[index];
        let needs_directory = credentials
            .iter()
            .any(|credential| !matches!(credential.owner, Owner::Host(_)));
        if needs_directory
            && !directories
                .iter()
                .any(|(format, _)| *format == source.format)
        {
            directories.push((source.format, Directory::of(source.format, sources)));
        }
        let empty = Directory::default();
        let directory = directories
            .iter()
            .find(|(format, _)| *format == source.format)
            .map_or(&empty, |(_, directory)| directory);
        let mut ecosystems = source.format.clients.iter().map(|client| client.ecosystem);
        let ecosystem = ecosystems
            .find(|&ecosystem| is_selected(ecosystem))
            .unwrap_or(source.client().ecosystem);
        let linked = credentials.into_iter().flat_map(|credential| {
            link(
                Credential {
                    ecosystem,
                    ..credential
                },
                source,
                directory,
            )
        });
        sources[index].credentials = linked.collect();
    }
}

/// One copy of the credential for each host that it serves.
fn link(mut credential: Credential, source: &Source, directory: &Directory) -> Vec<Credential> {
    let own = |host: Option<Host>| {
        host.map(|host| Address {
            host,
            ecosystem: credential.ecosystem,
            is_from_workdir: false,
        })
    };
    let for_all_packages = || {
        let in_own_file = source
            .mappings
            .iter()
            .rfind(|mapping| mapping.reach == Reach::All);
        in_own_file.map_or_else(
            || {
                directory
                    .for_all_packages
                    .clone()
                    .or_else(|| own(credential.ecosystem.default_host()))
            },
            |mapping| address(source, mapping),
        )
    };
    let addresses = match &credential.owner {
        Owner::Host(host) => Vec::from_iter(own(Some(host.clone()))),
        Owner::HostName(host) => Some(directory.serving(host))
            .filter(|found| !found.is_empty())
            .unwrap_or_else(|| Vec::from_iter(own(Some(host.clone())))),
        Owner::Name(name) => Vec::from_iter(directory.by_name.get(&env_name(name)).cloned()),
        Owner::Default => Vec::from_iter(for_all_packages()),
        Owner::Machine(Some(machine)) => directory.serving(machine),
        Owner::Machine(None) => Vec::from_iter(
            directory
                .for_all_packages
                .clone()
                .filter(|address| address.ecosystem == Ecosystem::Python),
        ),
        Owner::Unknown => Vec::new(),
    };
    let demoted = |standing: Standing| {
        if standing == Standing::Private {
            Standing::Minor
        } else {
            standing
        }
    };
    if addresses.is_empty() {
        if let Owner::Machine(machine) = &credential.owner {
            (credential.host, credential.standing) =
                (machine.clone(), demoted(credential.standing));
        }
        return vec![credential];
    }
    let placed = addresses.into_iter().map(
        |Address {
             host,
             ecosystem,
             is_from_workdir,
         }| Credential {
            standing: if ecosystem.is_private(&host) {
                credential.standing
            } else {
                demoted(credential.standing)
            },
            host: Some(host),
            ecosystem,
            is_placed_by_workdir: is_from_workdir,
            ..credential.clone()
        },
    );
    placed.collect()
}
