//! Keeps a project from diverting a token: **a token goes only where the user's own files or
//! options send it.** A project could change three things, and each has a check here.
//!
//! - The host, if the user's login has only a registry's name: `SandboxView::project_chooses_host`.
//! - The scheme, from `https` to `http`: `Projector::downgraded_hosts`.
//! - The URL behind a name, in clients that bind a login to a name: `ProjectNames::diverts`.

use std::collections::{BTreeMap, BTreeSet};

use super::{Projector, SandboxView, Status};
use crate::model::{Control, Credential, Mapping, Role, Source};
use crate::secret::{CleanUrl, Flaw, Host};
use crate::syntax::Cause;
use crate::text::env_name;

/// The maximum number of project-defined URLs that get a token, per client. Without a limit, a
/// project could inflate the exports.
const MAX_PROJECT_URLS: usize = 16;

impl SandboxView<'_> {
    /// Whether the login's host comes from a file that sandboxed code may have written.
    pub fn project_chooses_host(&self, login: &Credential) -> bool {
        login.is_placed_by_workdir || !self.source_of(login.entry).is_trusted()
    }

    /// Whether the source is trusted enough for this tool to send a login to the hosts it names. A
    /// file shared with a container is not, although it is otherwise trusted, because the container
    /// may have written it.
    pub fn is_users_own(&self, source: &Source) -> bool {
        let is_closed = |path| self.outside.control_of(path) == Control::User;
        source.is_trusted() && !source.is_shadowed && source.path().is_none_or(is_closed)
    }
}

impl<'a> Projector<'a> {
    /// Whether a token may go to this URL, which only the project names.
    pub(super) fn admits_projects_url(&mut self, host: &Host, url: &'a CleanUrl) -> bool {
        if !self.is_users_scheme(host, url) {
            return false;
        }
        let served = &mut self.forwarding.projects_urls;
        if served.len() < MAX_PROJECT_URLS {
            served.insert(url.normal());
        }
        served.contains(url.normal())
    }

    /// Whether the user's own sources use this URL's scheme for the host. If they do not map the
    /// host, plain HTTP is accepted only for loopback or for a port that the user gave explicitly.
    pub fn is_users_scheme(&mut self, host: &Host, url: &CleanUrl) -> bool {
        let sources = self.view.sources();
        let schemes = self.forwarding.users_schemes.get_or_insert_with(|| {
            let mut schemes: BTreeMap<&Host, BTreeSet<bool>> = BTreeMap::new();
            for source in sources.iter().filter(|source| source.is_trusted()) {
                for mapping in &source.mappings {
                    if let (Some(host), Some(url)) = (&mapping.host, mapping.url()) {
                        schemes.entry(host).or_default().insert(url.is_plain_text());
                    }
                }
            }
            schemes
        });
        match schemes.get(host) {
            Some(users) => users.contains(&url.is_plain_text()),
            None => !url.is_plain_text() || host.is_loopback() || host.has_own_port(),
        }
    }

    /// The hosts that these sources of the project may contact over plain HTTP, although the user
    /// does not. A URL that could not be read counts as plain HTTP. A host that was sealed counts
    /// as every host that has a token, and so does a file that is beyond the scan's limits. A file
    /// with a syntax error does not, because its client refuses it too.
    pub fn downgraded_hosts(&mut self, project: &[&'a Source]) -> BTreeSet<&'a Host> {
        let mut hosts = BTreeSet::new();
        let mut problems = project.iter().filter_map(|source| source.problem.as_ref());
        let mut has_unknown = problems.any(|problem| {
            matches!(
                problem.cause,
                Cause::TooLarge | Cause::TooDeep | Cause::TooManyValues
            )
        });
        for mapping in project.iter().flat_map(|source| &source.mappings) {
            match (&mapping.host, mapping.url()) {
                (Some(host), Some(url))
                    if !url.is_plain_text() || self.is_users_scheme(host, url) => {}
                (Some(host), _) => _ = hosts.insert(host),
                (None, _) => {
                    has_unknown |= matches!(mapping.target, Err(Flaw::HoldsSecret | Flaw::BadName))
                }
            }
        }
        if has_unknown {
            let users = self.view.sources().iter().filter(|own| own.is_trusted());
            let logins = users.flat_map(|source| &source.credentials);
            hosts.extend(logins.filter_map(|login| login.host.as_ref()));
            hosts.extend(self.view.request.tokens.iter().map(|token| &token.host));
        }
        hosts
    }

    /// Records that a login's token is withheld, because the project could send it elsewhere.
    pub fn withhold(&mut self, login: &Credential) {
        self.record(login.entry, Status::Withheld);
    }

    /// Withholds every login that the source's clients have for this host and that would have
    /// received a token.
    pub fn withhold_all(&mut self, source: &'a Source, host: &Host) {
        for login in self.view.logins(source, host) {
            let is_users = self.view.source_of(login.entry).is_trusted();
            if is_users
                && (self.spec_for(login).is_some()
                    || (login.reference().is_some() && self.view.hides(login.entry)))
            {
                self.withhold(login);
            }
        }
    }
}

/// Where a registry name points: the host, and whether it uses plain HTTP. `None` if unknown.
type NameTarget<'a> = Option<(&'a Host, bool)>;

/// The destinations that the project's files give each registry name, used to detect token
/// diversion. Names are normalised as in environment variables.
#[derive(Default)]
pub struct ProjectNames<'a> {
    destinations: BTreeMap<String, BTreeSet<NameTarget<'a>>>,
    /// Whether a project file or registry name was unreadable, and so may redefine any name.
    pub has_unknown: bool,
}

impl<'a> ProjectNames<'a> {
    pub fn of(sources: &[&'a Source]) -> Self {
        Self::among(sources, |_| true)
    }

    pub fn among(sources: &[&'a Source], counts: impl Fn(&Mapping) -> bool) -> Self {
        let mut names = Self::default();
        for source in sources {
            names.has_unknown |= source.problem.is_some();
            for mapping in source.mappings.iter().filter(|mapping| counts(mapping)) {
                names.add(mapping);
            }
        }
        names
    }

    fn add(&mut self, mapping: &'a Mapping) {
        match &mapping.name {
            _ if mapping.role == Role::Alias => {}
            // Clients have their own uppercasing rules: Python turns `ſ` into `S`.
            Some(name) if !name.is_ascii() => self.has_unknown = true,
            Some(name) => {
                let destinations = self.destinations.entry(env_name(name)).or_default();
                destinations.insert(destination(mapping));
            }
            None => self.has_unknown |= mapping.target == Err(Flaw::BadName),
        }
    }

    pub fn defines(&self, name: &str) -> bool {
        self.destinations.contains_key(&env_name(name))
    }

    /// Whether the project could send a token bound to this registry name anywhere other than the
    /// mapping's destination.
    pub fn diverts(&self, name: &str, mapping: Option<&Mapping>) -> bool {
        let own = mapping.and_then(destination);
        let mut others = self.destinations.get(&env_name(name)).into_iter().flatten();
        self.has_unknown || others.any(|other| other.is_none() || *other != own)
    }
}

fn destination(mapping: &Mapping) -> NameTarget<'_> {
    Some((mapping.host.as_ref()?, mapping.url()?.is_plain_text()))
}
