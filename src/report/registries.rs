//! The private registries of a view, each with the packages that come from it.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Ecosystem, Reach, Source};
use crate::secret::Host;
use crate::text::enumerate;

const MAX_SCOPES: usize = 6;

pub(super) struct MappedRegistry<'a> {
    pub host: &'a Host,
    pub ecosystem: Ecosystem,
    serves_all: bool,
    scopes: BTreeSet<&'a str>,
}

impl MappedRegistry<'_> {
    /// A phrase such as "all npm packages".
    pub fn packages(&self) -> String {
        let name = self.ecosystem.name();
        match self.scopes.len() {
            _ if self.serves_all => format!("all {name} packages"),
            1..=MAX_SCOPES => {
                let scopes = enumerate(&Vec::from_iter(&self.scopes));
                format!("the {name} packages of {scopes}")
            }
            _ => format!("some {name} packages"),
        }
    }
}

/// The registries that these sources map, by ecosystem and host.
pub(super) fn mapped_by<'a>(sources: impl Iterator<Item = &'a Source>) -> Vec<MappedRegistry<'a>> {
    let mut registries = BTreeMap::new();
    for source in sources.filter(|source| !source.is_shadowed && !source.format.names_hosts_only) {
        let ecosystem = source.client().ecosystem;
        for mapping in source.mappings.iter().filter(|mapping| mapping.is_private) {
            let Some(host) = &mapping.host else { continue };
            let registry = registries
                .entry((ecosystem, host))
                .or_insert(MappedRegistry {
                    host,
                    ecosystem,
                    serves_all: false,
                    scopes: BTreeSet::new(),
                });
            registry.serves_all |= mapping.reach == Reach::All;
            registry.scopes.extend(mapping.scope.as_deref());
        }
    }
    registries.into_values().collect()
}
