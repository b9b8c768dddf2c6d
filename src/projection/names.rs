//! Tokens for the clients that bind a login to a registry's name, which a project can take.

use std::collections::{BTreeMap, BTreeSet};

use super::{Channel, Projector, Token};
use crate::model::{Credential, Format, Importance, Mapping, Role, Source};
use crate::secret::{Flaw, Host};
use crate::text::env_name;

pub struct NamedToken<'a> {
    pub name: &'a str,
    pub mapping: Option<&'a Mapping>,
    pub token: Token,
}

/// A host, and whether it is reached in the clear. None where that cannot be told.
type Destination<'a> = Option<(&'a Host, bool)>;

/// Where the project's files send each name, in the spelling that variables have for it.
#[derive(Default)]
pub struct ProjectNames<'a> {
    destinations: BTreeMap<String, BTreeSet<Destination<'a>>>,
    /// A file or a name could not be read, so it may have taken any name.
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
            // Clients put letters into upper case by rules of their own: Python makes `ſ` an `S`.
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

    /// Whether a token under this name could go anywhere but where the mapping leads.
    pub fn diverts(&self, name: &str, mapping: Option<&Mapping>) -> bool {
        let own = mapping.and_then(destination);
        let mut others = self.destinations.get(&env_name(name)).into_iter().flatten();
        self.has_unknown || others.any(|other| other.is_none() || *other != own)
    }
}

fn destination(mapping: &Mapping) -> Destination<'_> {
    Some((mapping.host.as_ref()?, mapping.url()?.is_plain_text()))
}

impl<'a> Projector<'a> {
    /// A token for each registry's name that a spec covers: by its host or, where it has none, by
    /// the name itself. `is_safe` says whether the token would stay with that mapping.
    pub fn named_tokens(
        &mut self,
        formats: &[&Format],
        channel: Channel,
        is_safe: impl Fn(&str, Option<&Mapping>) -> bool,
    ) -> Vec<NamedToken<'a>> {
        if !self.forwards_tokens() {
            return Vec::new();
        }
        let own = self.view.users_sources(formats);
        // A later insertion wins, so the user's own sources decide what a name stands for.
        let mut registries: BTreeMap<String, (&str, &Mapping)> = BTreeMap::new();
        for source in self.view.project_sources(formats).iter().chain(&own) {
            for mapping in source.mappings.iter().filter(|own| own.role != Role::Alias) {
                if let Some(name) = &mapping.name {
                    registries.insert(env_name(name), (name, mapping));
                }
            }
        }
        let mut tokens = Vec::new();
        let mut diverted = BTreeSet::new();
        for (spelling, (name, mapping)) in registries {
            if !is_safe(name, Some(mapping)) {
                diverted.insert(spelling);
            } else if let Some(token) = self.token_for(mapping, channel) {
                let mapping = Some(mapping);
                tokens.push(NamedToken {
                    name,
                    mapping,
                    token,
                });
            }
        }

        let served: BTreeSet<String> = tokens.iter().map(|named| env_name(named.name)).collect();
        let shared_names = self.view.names_in_several_ecosystems();
        for login in own.iter().flat_map(|source| &source.credentials) {
            let Some(name) = login.name() else { continue };
            if login.importance == Importance::Inert || served.contains(&env_name(name)) {
                continue;
            }
            if login.host.is_none() && is_safe(name, None) {
                tokens.extend(self.token_by_name(name, login, &shared_names, channel));
            } else if self.spec_for(login).is_some() && diverted.contains(&env_name(name)) {
                self.withhold(login);
            }
        }
        tokens
    }

    fn token_by_name(
        &mut self,
        name: &'a str,
        login: &Credential,
        shared_names: &BTreeSet<Host>,
        channel: Channel,
    ) -> Option<NamedToken<'a>> {
        let as_host = Host::parse(name)?;
        let spec = self.spec_at(&as_host, &format!("/{}", self.ecosystem.name()))?;
        // One name in two ecosystems is two logins.
        if spec.path.is_empty() && spec.ecosystem.is_none() && shared_names.contains(&as_host) {
            return None;
        }
        Some(NamedToken {
            name,
            mapping: None,
            token: self.forward(spec, &[login], channel)?,
        })
    }
}
