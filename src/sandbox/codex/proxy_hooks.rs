//! Reads the `network.mitm` hooks of a permissions profile, which make Codex's proxy set request
//! headers for a host.

use std::collections::{BTreeMap, HashMap};

use super::layers::CodexConfig;
use crate::sandbox::rule::shown;
use crate::sandbox::{Carrier, Interception, LoginPlace, Proxy};
use crate::secret::Host;
use crate::syntax::Node;

/// The capabilities of Codex's proxy for adding logins.
pub(super) const CODEX_PROXY: Proxy = Proxy {
    carrier: Carrier::Header,
    reads_pipe: false,
    is_read_only: true,
    refuses_writes: false,
    carries_scoped_npm: false,
    gives_back: None,
    ca_variable: "SSL_CERT_FILE",
    stale_ca_variable: None,
};

/// The proxy hooks of a permissions profile, indexed by lower-case host name.
#[derive(Default)]
pub(super) struct Hooks(HashMap<String, Vec<Hook>>);

struct Hook {
    key: String,
    /// The ports that the hook applies to. An empty list means every port.
    ports: Vec<u16>,
    /// Where the hook gets the login that it adds to GET requests, if it adds one.
    login: Option<LoginPlace>,
}

impl Hooks {
    /// Loads the proxy hooks of the profiles named in `lineage`, which lists the base profile
    /// first.
    pub fn load(config: &CodexConfig, lineage: &[&str]) -> Self {
        let (mut hooks, mut actions) = (BTreeMap::new(), HashMap::new());
        for profile in lineage {
            let table = |name| config.entries(&["permissions", profile, "network", "mitm", name]);
            for (name, found) in table("hooks") {
                hooks.insert(name, (profile, found.node));
            }
            for (name, found) in table("actions") {
                actions.insert(name, login_of(found.node));
            }
        }
        let mut by_host: HashMap<String, Vec<Hook>> = HashMap::new();
        for (profile, node) in hooks.into_values() {
            let texts = |key| node.items_at(key).iter().filter_map(Node::text);
            let takes_get = texts("methods").any(|method| method.eq_ignore_ascii_case("get"));
            let login = texts("action").find_map(|name| actions.get(name)?.clone());
            let host = node.text_at("host").unwrap_or_default();
            by_host.entry(host.to_lowercase()).or_default().push(Hook {
                key: shown(&format!("permissions.{profile}.network.mitm.hooks")),
                ports: texts("ports").flat_map(str::parse).collect(),
                login: login.filter(|_| takes_get),
            });
        }
        Self(by_host)
    }

    pub fn interception(&self, host: &Host) -> Option<Interception> {
        let hooks = self.0.get(host.name())?;
        let is_for_port = |hook: &&Hook| hook.ports.is_empty() || hook.ports.contains(&host.port());
        let mut on_its_port = hooks.iter().filter(is_for_port);
        let login = on_its_port.find_map(|hook| hook.login.clone());
        Some(CODEX_PROXY.interception(hooks.first()?.key.clone(), login))
    }
}

fn login_of(action: &Node) -> Option<LoginPlace> {
    let header = action.items_at("inject_request_headers").first()?;
    Some(match header.text_at("secret_env_var") {
        Some(variable) => LoginPlace::Variable(variable.to_owned()),
        None => LoginPlace::Elsewhere,
    })
}
