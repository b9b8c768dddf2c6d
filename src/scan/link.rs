//! Works out which host each credential is for, because a credential and its registry URL are often
//! in different files.
//!
//! Guarantee: a credential whose host comes only from an untrusted source is marked
//! `is_placed_by_workdir`, so that a project cannot redirect a token unnoticed.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{
    Credential, Ecosystem, Format, Importance, Mapping, NetrcRule, Owner, Reach, Role, Source,
};
use crate::secret::{CleanUrl, Host};
use crate::syntax::glob;
use crate::text::env_name;

/// The limit on host patterns, because each is matched against every machine in a netrc.
const MAX_PATTERNS: usize = 64;
/// The limit on copies of one login. A login is copied for each port of its host and each
/// ecosystem, and a project can name any number of ports.
const MAX_COPIES: usize = 24;

/// A registry that a credential can be assigned to.
#[derive(Clone)]
struct Address {
    host: Host,
    /// The registry's URL, set only if it comes from a trusted source.
    url: Option<CleanUrl>,
    ecosystem: Ecosystem,
    netrc: NetrcRule,
    is_from_workdir: bool,
}

impl Address {
    fn of(source: &Source, mapping: &Mapping) -> Option<Self> {
        let is_users_url = source.is_trusted() && mapping.replaced_for.is_none();
        Some(Self {
            url: mapping.url().filter(|_| is_users_url).cloned(),
            ..Self::in_source(source, mapping.host.as_ref()?)
        })
    }

    fn in_source(source: &Source, host: &Host) -> Self {
        Self {
            netrc: source.client().netrc,
            is_from_workdir: !source.is_trusted(),
            ..Self::at(host, source.client().ecosystem)
        }
    }

    fn at(host: &Host, ecosystem: Ecosystem) -> Self {
        Self {
            host: host.clone(),
            url: None,
            ecosystem,
            netrc: NetrcRule::AnyPort,
            is_from_workdir: false,
        }
    }
}

/// An index of the mappings that a format's clients see. The user's mappings take priority over the
/// project's.
#[derive(Default)]
struct Directory {
    by_name: BTreeMap<String, Address>,
    by_host_name: BTreeMap<String, Vec<Address>>,
    /// Host name patterns, each with the index of its source.
    patterns: Vec<(String, usize)>,
    for_all_packages: Option<Address>,
    /// The registry that receives netrc's `default` login.
    for_any_machine: Option<Address>,
    /// Whether clients of several ecosystems read the format. See `Format::spans_ecosystems`.
    spans_ecosystems: bool,
}

impl Directory {
    fn of(format: &Format, sources: &[Source]) -> Self {
        let mut directory = Self {
            spans_ecosystems: format.spans_ecosystems(),
            ..Self::default()
        };
        for is_trusted in [true, false] {
            for source in sources.iter().rev() {
                if source.is_trusted() == is_trusted && source.format.shares_a_client(format) {
                    for mapping in &source.mappings {
                        directory.add(source, mapping);
                    }
                }
            }
        }
        directory
    }

    fn add(&mut self, source: &Source, mapping: &Mapping) {
        if let Some(pattern) = mapping.host_pattern()
            && self.patterns.len() < MAX_PATTERNS
        {
            self.patterns.push((pattern.to_owned(), source.index));
        }
        let Some(address) = Address::of(source, mapping) else {
            return;
        };
        if let Some(name) = &mapping.name
            && mapping.role != Role::Alias
        {
            let place = self.by_name.entry(env_name(name));
            place.or_insert_with(|| address.clone());
        }
        if mapping.reach == Reach::All {
            self.for_all_packages.get_or_insert_with(|| address.clone());
            if address.netrc == NetrcRule::AnyPortOrDefault {
                self.for_any_machine.get_or_insert_with(|| address.clone());
            }
        }
        let host_name = address.host.name().to_owned();
        let ports = self.by_host_name.entry(host_name).or_default();
        let serves_it = |known: &Address| {
            known.host == address.host
                && (!self.spans_ecosystems || known.ecosystem == address.ecosystem)
        };
        if ports.len() < MAX_COPIES && !ports.iter().any(serves_it) {
            // A login matched by host name applies to the whole host, not to one URL.
            ports.push(Address {
                url: None,
                ..address
            });
        }
    }

    fn serving(&self, machine: &Host, sources: &[Source]) -> Vec<Address> {
        let mut served = Vec::new();
        for address in self.by_host_name.get(machine.name()).into_iter().flatten() {
            let takes_any_port = !machine.has_own_port() && address.netrc != NetrcRule::ExactPort;
            if takes_any_port || address.host == *machine {
                served.push(address.clone());
            }
        }
        let fits = |(pattern, _): &&(String, usize)| glob::matches_name(pattern, machine.name());
        if let Some((_, source)) = self.patterns.iter().find(fits) {
            let address = Address::in_source(&sources[*source], machine);
            let serves_it =
                |known: &Address| !self.spans_ecosystems || known.ecosystem == address.ecosystem;
            if !served.iter().any(serves_it) {
                served.push(address);
            }
        }
        served
    }
}

/// Gives each alias the host of the registry that it names, and marks a dormant registry as private
/// if an alias names it.
pub fn aliases_to_hosts(sources: &mut [Source]) {
    let key = |source: &Source, mapping: &Mapping| {
        Some((source.client().ecosystem, mapping.name.clone()?))
    };
    let mut named = BTreeSet::new();
    for source in &*sources {
        let aliases = source.mappings.iter().filter(|own| own.role == Role::Alias);
        named.extend(aliases.filter_map(|alias| key(source, alias)));
    }
    if named.is_empty() {
        return;
    }
    let mut hosts = BTreeMap::new();
    for source in &*sources {
        for mapping in &source.mappings {
            if let (Some(key), Some(host)) = (key(source, mapping), &mapping.host) {
                let key = (key, source.is_trusted());
                hosts.entry(key).or_insert(host.clone());
            }
        }
    }
    for source in sources {
        let (ecosystem, is_trusted) = (source.client().ecosystem, source.is_trusted());
        for mapping in &mut source.mappings {
            let key = (ecosystem, mapping.name.clone().unwrap_or_default());
            match mapping.role {
                // A host from the project must not be mistaken for one from the user.
                Role::Alias => mapping.host = hosts.get(&(key, is_trusted)).cloned(),
                Role::Dormant => mapping.is_private = named.contains(&key),
                _ => {}
            }
        }
    }
}

/// Assigns each credential to its hosts. A credential for several hosts is copied, and
/// `entry_count` grows by the number of copies.
pub fn credentials_to_hosts(
    sources: &mut [Source],
    is_selected: &dyn Fn(Ecosystem) -> bool,
    entry_count: &mut usize,
) {
    let mut directories: Vec<(&Format, Directory)> = Vec::new();
    for index in 0..sources.len() {
        let credentials = std::mem::take(&mut sources[index].credentials);
        if credentials.is_empty() {
            continue;
        }
        let source = &sources[index];
        let known = directories.iter().position(|(format, _)| source.is(format));
        let place = known.unwrap_or_else(|| {
            directories.push((source.format, Directory::of(source.format, sources)));
            directories.len() - 1
        });
        let ecosystem = source.format.ecosystems().find(|&own| is_selected(own));
        let linker = Linker {
            sources,
            directory: &directories[place].1,
            for_all_packages: for_all_packages(source, &directories[place].1),
            ecosystem: ecosystem.unwrap_or(source.client().ecosystem),
        };
        let mut linked = Vec::new();
        for credential in credentials {
            linker.link(credential, &mut linked, entry_count);
        }
        sources[index].credentials = linked;
    }
}

/// The registry for a credential that does not name one. A mapping in the same file takes priority.
fn for_all_packages(source: &Source, directory: &Directory) -> Option<Address> {
    let ecosystem = source.client().ecosystem;
    let in_own_file = source.mappings.iter().rfind(|own| own.reach == Reach::All);
    match (in_own_file, &directory.for_all_packages) {
        (Some(mapping), _) => Address::of(source, mapping),
        (None, Some(address)) => Some(address.clone()),
        (None, None) => Some(Address::at(&ecosystem.default_host(), ecosystem)),
    }
}

/// Assigns the credentials of one source to hosts.
struct Linker<'a> {
    sources: &'a [Source],
    directory: &'a Directory,
    for_all_packages: Option<Address>,
    ecosystem: Ecosystem,
}

impl Linker<'_> {
    fn addresses(&self, owner: &Owner) -> Vec<Address> {
        let directory = self.directory;
        match owner {
            Owner::Host(host) => vec![Address::at(host, self.ecosystem)],
            Owner::HostName(host) => {
                let mut served = directory.serving(host, self.sources);
                // The user's source names this host itself, so ignore the ports that the project
                // adds.
                served.retain(|address| !address.is_from_workdir);
                if served.is_empty() {
                    served.push(Address::at(host, self.ecosystem));
                }
                served
            }
            Owner::Name(name) => Vec::from_iter(directory.by_name.get(&env_name(name)).cloned()),
            Owner::Default => Vec::from_iter(self.for_all_packages.clone()),
            Owner::Machine(Some(machine)) => directory.serving(machine, self.sources),
            Owner::Machine(None) => Vec::from_iter(directory.for_any_machine.clone()),
            Owner::Unknown => Vec::new(),
        }
    }

    /// Adds one copy of the credential for each address that it applies to. Each copy is a separate
    /// entry, because one may reach the sandbox while another does not.
    fn link(
        &self,
        mut credential: Credential,
        linked: &mut Vec<Credential>,
        entry_count: &mut usize,
    ) {
        credential.ecosystem = self.ecosystem;
        let addresses = self.addresses(&credential.owner);
        if addresses.is_empty() {
            if let Owner::Machine(machine) = &credential.owner {
                credential.host = machine.clone();
                demote(&mut credential);
            }
            linked.push(credential);
            return;
        }
        let users = || addresses.iter().filter(|own| !own.is_from_workdir);
        for (number, address) in addresses.iter().enumerate() {
            let mut placed = credential.clone();
            if number > 0 {
                placed.entry.id = *entry_count;
                *entry_count += 1;
            }
            if !address.ecosystem.is_private(&address.host) {
                demote(&mut placed);
            }
            placed.host = Some(address.host.clone());
            placed.url = placed.url.or_else(|| address.url.clone());
            placed.ecosystem = address.ecosystem;
            placed.is_placed_by_workdir = !users().any(|own| own.host == address.host);
            placed.is_projects_copy = address.is_from_workdir && users().next().is_some();
            linked.push(placed);
        }
    }
}

fn demote(credential: &mut Credential) {
    if credential.importance == Importance::Private {
        credential.importance = Importance::Minor;
    }
}
