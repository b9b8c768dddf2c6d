//! Forwards tokens to clients that bind a login to a registry's name. These need care because a
//! project can redefine the name.

use std::collections::{BTreeMap, BTreeSet};

use super::{Projector, SandboxView, Token, TokenInput};
use crate::model::{Credential, Ecosystem, Format, Importance, Mapping, Role, SourceList};
use crate::secret::Host;
use crate::text::env_name;

/// A token to forward under a registry's name, with the mapping that defines the name, if any.
pub struct NamedToken<'a> {
    pub name: &'a str,
    pub mapping: Option<&'a Mapping>,
    pub token: Token,
}

impl<'a> Projector<'a> {
    /// Returns a token for each registry name that a spec covers, matched by host or, if there is
    /// no host, by name. `is_safe` says whether the token would go only to that mapping's registry.
    pub fn named_tokens(
        &mut self,
        formats: &[&Format],
        channel: TokenInput,
        is_safe: impl Fn(&str, Option<&Mapping>) -> bool,
    ) -> Vec<NamedToken<'a>> {
        if !self.forwards_tokens() {
            return Vec::new();
        }
        let own = self.view.users_sources(formats);
        // A later insertion wins, so the user's own sources decide what a name stands for.
        let mut registries: BTreeMap<String, (&str, &Mapping)> = BTreeMap::new();
        let project = self.view.project_sources(formats);
        for mapping in project.mappings().chain(own.mappings()) {
            if let Some(name) = mapping
                .name
                .as_ref()
                .filter(|_| mapping.role != Role::Alias)
            {
                registries.insert(env_name(name), (name, mapping));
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
        for login in own.credentials() {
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
        channel: TokenInput,
    ) -> Option<NamedToken<'a>> {
        let as_host = Host::parse(name)?;
        let spec = self.spec_at(&as_host, &format!("/{}", self.ecosystem.name()))?;
        // The same name in two ecosystems means two different logins, so the spec is ambiguous.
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

impl SandboxView<'_> {
    /// The names of logins with no host that are used in more than one ecosystem.
    pub fn names_in_several_ecosystems(&self) -> BTreeSet<Host> {
        let mut first_use: BTreeMap<Host, Ecosystem> = BTreeMap::new();
        let mut shared = BTreeSet::new();
        for source in self.sources().iter().filter(|source| source.is_trusted()) {
            for login in source
                .credentials
                .iter()
                .filter(|login| login.host.is_none())
            {
                if let Some(name) = login.name().and_then(Host::parse)
                    && *first_use.entry(name.clone()).or_insert(login.ecosystem) != login.ecosystem
                {
                    shared.insert(name);
                }
            }
        }
        shared
    }
}
