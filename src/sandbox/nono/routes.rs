//! The profile's own routes, by which nono's proxy adds a login for a host.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::sandbox::{Document, Interception, LoginPlace, Rule};
use crate::secret::Host;
use crate::syntax::Node;

pub(super) const ENABLED: &str = "network.credentials";
pub(super) const DEFINED: &str = "network.custom_credentials";
pub(super) const CA_VARIABLE: &str = "SSL_CERT_FILE";

/// nono leaves this as it is, and Cargo would then refuse its proxy.
pub(super) const STALE_CA_VARIABLE: &str = "CARGO_HTTP_CAINFO";

#[derive(Default)]
pub(super) struct Routes {
    enabled: BTreeSet<String>,
    defined: BTreeMap<String, Route>,
}

struct Route {
    /// The host of its upstream.
    rule: Rule,
    /// None for an upstream with no TLS.
    interception: Option<Interception>,
}

impl Routes {
    pub fn add_profile(&mut self, document: &Document) -> Result<()> {
        let names = document.list(ENABLED)?.iter().filter_map(Node::text);
        self.enabled.extend(names.map(str::to_owned));
        for (name, node) in document.root.entries_at(DEFINED) {
            let upstream = node.text_at("upstream").unwrap_or_default();
            if let Some(authority) = upstream.split('/').nth(2) {
                let route = Route {
                    rule: document.rule(DEFINED, authority, node),
                    interception: upstream.starts_with("https:").then(|| interception(node)),
                };
                self.defined.insert(name.to_owned(), route);
            }
        }
        Ok(())
    }

    pub fn enable(&mut self, name: String) {
        self.enabled.insert(name);
    }

    pub fn any_is_enabled(&self) -> bool {
        !self.enabled.is_empty()
    }

    fn in_effect(&self) -> impl Iterator<Item = &Route> {
        let defined = self.defined.iter();
        defined.filter_map(|(name, route)| self.enabled.contains(name).then_some(route))
    }

    /// A route's host needs no entry of its own.
    pub fn allowed_domains(&self) -> impl Iterator<Item = Rule> {
        self.in_effect().map(|route| route.rule.clone())
    }

    pub fn by_host(&self) -> BTreeMap<Host, Interception> {
        let mut by_host: BTreeMap<Host, Interception> = BTreeMap::new();
        for route in self.in_effect() {
            let authority = route.rule.written.trim_end_matches(":443");
            let (Some(host), Some(own)) = (Host::parse(authority), &route.interception) else {
                continue;
            };
            // With several routes only their rules can choose, and those refuse a `%2f`.
            by_host
                .entry(host)
                .and_modify(|shared| {
                    shared.login = None;
                    shared.carries_scoped_npm = false;
                })
                .or_insert_with(|| own.clone());
        }
        by_host
    }
}

fn interception(route: &Node) -> Interception {
    let key = route.text_at("credential_key");
    let login = match key.map(|key| key.strip_prefix("env://")) {
        Some(Some(variable)) => Some(LoginPlace::Variable(variable.to_owned())),
        Some(None) => Some(LoginPlace::Elsewhere),
        None => route.get("auth").map(|_| LoginPlace::Elsewhere),
    };
    Interception {
        key: DEFINED.to_owned(),
        ca_variable: CA_VARIABLE,
        stale_ca_variable: Some(STALE_CA_VARIABLE),
        login,
        carries_scoped_npm: route.items_at("endpoint_rules").is_empty()
            && route.get("endpoint_policy").is_none(),
    }
}
