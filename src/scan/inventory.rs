//! Runs the scan and builds the inventory of all sources.
//!
//! Guarantee: every source is sealed, which removes values that contain a known secret, before
//! later stages see it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Location, Project, Scan, Trust, Visibility, link, seal};
use crate::machine::Machine;
use crate::model::{Client, Ecosystem, FailClosed, Format, Importance, Place, Source, Usage};
use crate::sandbox::{Mask, Policy};
use crate::secret::{Guard, Host, Label};

/// A function that finds the sources of a group of clients.
pub struct Finder {
    pub clients: &'static [&'static Client],
    pub find: fn(&mut Scan<'_>),
}

/// The options of a scan: which finders to run, and how to treat what they find.
pub struct Search<'a> {
    pub finders: Vec<Finder>,
    pub named_clients: &'a [&'static Client],
    /// The ecosystems to scan. Empty means all.
    pub only: &'a [Ecosystem],
    pub trusted_paths: &'a [Host],
    /// Environment variables whose values must also be treated as secrets.
    pub token_variables: Vec<&'a str>,
    pub fail_closed: FailClosed,
}

impl Search<'_> {
    fn selects(&self, ecosystem: Ecosystem) -> bool {
        self.only.is_empty() || self.only.contains(&ecosystem)
    }
}

/// The result of a scan: every source, and whether the sandbox hides or leaks it. Plans and checks
/// work from this instead of raw files.
pub struct Inventory {
    pub sources: Vec<Source>,
    /// The visibility of each source, in the same order as `sources`.
    pub visibilities: Vec<Visibility>,
    /// Every location that was tried, whether or not a file exists there.
    pub tried: Vec<(&'static Format, Location)>,
    pub entry_count: usize,
    pub usage: Usage,
    /// The ecosystems that the project uses but the tool does not check.
    pub unchecked: Vec<&'static str>,
    /// The ecosystems that were scanned. Empty means all.
    pub only: Vec<Ecosystem>,
    /// A guard for the secrets of trusted sources only, so that an untrusted source cannot cause a
    /// value to be dropped.
    pub guard: Guard,
    /// The CA bundles that have been read. A bundle is large, and each projection asks for it.
    pub(super) bundles: RefCell<BTreeMap<PathBuf, Option<Rc<Label>>>>,
}

impl Inventory {
    pub fn take(
        machine: &Machine,
        policy: &dyn Policy,
        trust: &Trust<'_>,
        search: &Search<'_>,
    ) -> Self {
        let project = Project::new(machine, search.named_clients);
        let mut scan = Scan::new(machine, &project, trust, search.trusted_paths);
        for finder in &search.finders {
            let mut clients = finder.clients.iter();
            if clients.any(|client| search.selects(client.ecosystem)) {
                (finder.find)(&mut scan);
            }
        }
        for variable in &search.token_variables {
            scan.learn_variable(variable);
        }

        crate::secret::watch_for(&scan.users_secrets);
        let guard = Guard::new(scan.users_secrets);
        let projects_guard = Guard::new(scan.projects_secrets);
        let borrowed_guard = Guard::new(scan.borrowed_secrets);
        let mut sources = scan.sources;
        for source in &mut sources {
            if source.is_trusted() {
                seal::whole(source, &guard);
                seal::close_refused(source, search.fail_closed);
            } else if scan.borrowed.contains(&source.index) {
                // Never compare the project's values with a hidden secret: the projection would
                // confirm a correct guess.
                seal::whole(source, &borrowed_guard);
                seal::whole(source, &guard);
            } else {
                seal::whole(source, &projects_guard);
                seal::shown_parts(source, &guard);
            }
        }
        link::aliases_to_hosts(&mut sources);
        let is_selected = |ecosystem| search.selects(ecosystem);
        link::credentials_to_hosts(&mut sources, &is_selected, &mut scan.entry_count);

        let mut in_use = Vec::new();
        for &client in search.finders.iter().flat_map(|finder| finder.clients) {
            if !in_use.contains(&client) && project.includes_anywhere(client) {
                in_use.push(client);
            }
        }
        let mut visibilities: Vec<Visibility> = sources
            .iter()
            .map(|source| Visibility::of(source, machine, policy))
            .collect();
        hide_what_hidden_files_name(&mut visibilities, &sources, &scan.tried, machine);
        Self {
            visibilities,
            sources,
            tried: scan.tried,
            entry_count: scan.entry_count,
            usage: Usage {
                named: search.named_clients.to_vec(),
                in_use,
            },
            unchecked: project.unchecked_ecosystems(),
            only: search.only.to_vec(),
            guard,
            bundles: RefCell::default(),
        }
    }

    /// The private hosts named in the user's own sources, or in the system-wide sources if the
    /// user's name none.
    pub fn own_private_hosts(&self) -> BTreeSet<&Host> {
        let users = self.private_hosts_in(Place::User);
        if users.is_empty() {
            self.private_hosts_in(Place::System)
        } else {
            users
        }
    }

    /// The private hosts that any trusted source names.
    pub fn trusted_hosts(&self) -> BTreeSet<&Host> {
        let mut hosts = &self.private_hosts_in(Place::User) | &self.private_hosts_in(Place::System);
        for source in self.sources.iter().filter(|source| source.is_trusted()) {
            hosts.extend(source.vendors_download_hosts().map(|(host, _)| host));
        }
        hosts
    }

    fn private_hosts_in(&self, place: Place) -> BTreeSet<&Host> {
        let mut hosts = BTreeSet::new();
        for source in &self.sources {
            if source.place != place || !source.is_trusted() {
                continue;
            }
            for mapping in source.mappings.iter().filter(|mapping| mapping.is_private) {
                hosts.extend(&mapping.host);
            }
            for login in &source.credentials {
                if login.importance == Importance::Private && !login.is_placed_by_workdir {
                    hosts.extend(&login.host);
                }
            }
        }
        hosts
    }
}

/// Marks a file as hidden if the file that names it is hidden. The client would not find it, even
/// though it could read it.
fn hide_what_hidden_files_name(
    visibilities: &mut [Visibility],
    sources: &[Source],
    tried: &[(&'static Format, Location)],
    machine: &Machine,
) {
    let index_of = |path: &Path| sources.iter().position(|own| own.path() == Some(path));
    let mut leads = Vec::new();
    for (_, location) in tried {
        if let Some(origin) = &location.named_in
            && let (Some(from), Some(to)) = (index_of(origin), index_of(&location.path))
        {
            leads.push((from, to, origin));
        }
    }
    // Repeat enough times for the longest possible chain of files.
    for &(from, to, origin) in leads.iter().cycle().take(leads.len() * leads.len()) {
        if visibilities[to].barrier.is_none()
            && let Some(mut barrier) = visibilities[from].barrier.clone()
        {
            let origin = machine.abbreviate(origin);
            barrier.reason = format!("the path to it is set in {origin}, and {}", barrier.reason);
            barrier.mask = Mask::Missing;
            barrier.edits.clear();
            visibilities[to].barrier = Some(barrier);
        }
    }
}

/// Lists the paths at which the clients look for their config files.
pub fn usual_places(machine: &Machine, finders: &[Finder]) -> Vec<PathBuf> {
    let project = Project::new(machine, &[]);
    let trust = Trust::without_sandbox(machine);
    let mut scan = Scan::new(machine, &project, &trust, &[]);
    for finder in finders {
        (finder.find)(&mut scan);
    }
    Vec::from_iter(scan.tried.into_iter().map(|(_, location)| location.path))
}
