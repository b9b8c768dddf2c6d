//! The profile's own routes, by which nono's proxy adds a login for a host.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::sandbox::{Carrier, Document, Interception, LoginPlace, Proxy, Rule};
use crate::secret::Host;
use crate::syntax::Node;

pub(super) const ENABLED: &str = "network.credentials";
pub(super) const DEFINED: &str = "network.custom_credentials";

/// What nono's proxy can do for a login.
pub(super) const PROXY: Proxy = Proxy {
    carrier: Carrier::Header,
    reads_pipe: true,
    // Its rules for methods and paths refuse every path with `%2f`.
    is_read_only: false,
    refuses_writes: false,
    carries_scoped_npm: true,
    gives_back: None,
    ca_variable: "SSL_CERT_FILE",
    // nono leaves this as it is, and Cargo would then refuse its proxy.
    stale_ca_variable: Some("CARGO_HTTP_CAINFO"),
};

#[derive(Default)]
pub(super) struct CredentialRoutes {
    pub enabled: BTreeSet<String>,
    defined: BTreeMap<String, CredentialRoute>,
}

struct CredentialRoute {
    /// The host of its upstream.
    rule: Rule,
    /// None for an upstream with no TLS.
    interception: Option<Interception>,
}

impl CredentialRoutes {
    pub fn add_profile(&mut self, document: &Document) -> Result<()> {
        let names = document.list(ENABLED)?.iter().filter_map(Node::text);
        self.enabled.extend(names.map(str::to_owned));
        for (name, node) in document.root.entries_at(DEFINED) {
            let upstream = node.text_at("upstream").unwrap_or_default();
            if let Some(authority) = upstream.split('/').nth(2) {
                let route = CredentialRoute {
                    rule: document.rule(DEFINED, authority, node),
                    interception: upstream.starts_with("https:").then(|| interception(node)),
                };
                self.defined.insert(name.to_owned(), route);
            }
        }
        Ok(())
    }

    fn in_effect(&self) -> impl Iterator<Item = &CredentialRoute> {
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
    let has_rules =
        !route.items_at("endpoint_rules").is_empty() || route.get("endpoint_policy").is_some();
    Interception {
        carries_scoped_npm: !has_rules,
        ..PROXY.interception(DEFINED.to_owned(), login)
    }
}
