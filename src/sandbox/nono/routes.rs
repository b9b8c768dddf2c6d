//! Reads the credential routes in the user's profile, which make nono's proxy add a login for a
//! host.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::sandbox::{Carrier, Document, Interception, LoginPlace, Proxy, Rule};
use crate::secret::Host;
use crate::syntax::Node;

pub(super) const ENABLED: &str = "network.credentials";
pub(super) const DEFINED: &str = "network.custom_credentials";

/// The capabilities of nono's proxy for adding logins.
pub(super) const PROXY: Proxy = Proxy {
    carrier: Carrier::Header,
    reads_pipe: true,
    // Limiting a route to reads needs endpoint rules, which reject every path that contains `%2f`.
    is_read_only: false,
    refuses_writes: false,
    carries_scoped_npm: true,
    gives_back: None,
    ca_variable: "SSL_CERT_FILE",
    // nono does not override this variable, so Cargo would reject the proxy's certificate.
    stale_ca_variable: Some("CARGO_HTTP_CAINFO"),
};

/// The credential routes that nono's profiles define, and the names of those that are enabled.
#[derive(Default)]
pub(super) struct CredentialRoutes {
    pub enabled: BTreeSet<String>,
    defined: BTreeMap<String, CredentialRoute>,
}

struct CredentialRoute {
    /// The rule that allows the route's upstream host.
    rule: Rule,
    /// How the proxy intercepts the upstream host, or `None` if the upstream does not use TLS.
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

    /// Returns the upstream hosts of the enabled routes, which nono allows without an
    /// `allow_domain` entry.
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
            // Several routes for one host can be told apart only by endpoint rules, which reject
            // `%2f`.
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
