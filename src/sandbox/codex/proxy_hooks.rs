//! The hooks of a permissions profile, by which Codex's proxy sets a host's headers.

use std::collections::HashMap;

use super::layers::Config;
use crate::sandbox::rule::shown;
use crate::sandbox::{Interception, LoginPlace};
use crate::secret::Host;
use crate::syntax::Node;

pub(super) const CA_VARIABLE: &str = "SSL_CERT_FILE";

/// By the name of their host.
#[derive(Default)]
pub(super) struct Hooks(HashMap<String, Vec<Hook>>);

struct Hook {
    key: String,
    /// Empty for every port.
    ports: Vec<u16>,
    /// What it adds to a GET.
    login: Option<LoginPlace>,
}

impl Hooks {
    /// `lineage` has the names of the profile and its ancestors, the oldest first.
    pub fn load(config: &Config, lineage: &[&str]) -> Self {
        let (mut hooks, mut actions) = (HashMap::new(), HashMap::new());
        for profile in lineage {
            let table = |name| config.entries(&["permissions", profile, "network", "mitm", name]);
            for (name, found) in table("hooks") {
                hooks.insert(name, (profile, found.node));
            }
            for (name, found) in table("actions") {
                actions.insert(name, login_of(found.node));
            }
        }
        let mut hooks = Vec::from_iter(hooks);
        hooks.sort_by_key(|(name, _)| *name);

        let mut by_host: HashMap<String, Vec<Hook>> = HashMap::new();
        for (_, (profile, node)) in hooks {
            let texts = |key| node.items_at(key).iter().filter_map(Node::text);
            let takes_get = texts("methods").any(|method| method.eq_ignore_ascii_case("get"));
            let login = texts("action").find_map(|name| actions.get(name)?.clone());
            let host = node.text_at("host").unwrap_or_default();
            by_host.entry(host.to_lowercase()).or_default().push(Hook {
                key: shown(&format!("permissions.{profile}.network.mitm.hooks")),
                ports: texts("ports")
                    .filter_map(|port| port.parse().ok())
                    .collect(),
                login: login.filter(|_| takes_get),
            });
        }
        Self(by_host)
    }

    pub fn interception(&self, host: &Host) -> Option<Interception> {
        let hooks = self.0.get(host.name())?;
        let mut on_its_port = hooks
            .iter()
            .filter(|hook| hook.ports.is_empty() || hook.ports.contains(&host.port()));
        Some(Interception {
            key: hooks.first()?.key.clone(),
            ca_variable: CA_VARIABLE,
            stale_ca_variable: None,
            login: on_its_port.find_map(|hook| hook.login.clone()),
            carries_scoped_npm: false,
        })
    }
}

fn login_of(action: &Node) -> Option<LoginPlace> {
    let header = action.items_at("inject_request_headers").first()?;
    Some(match header.text_at("secret_env_var") {
        Some(variable) => LoginPlace::Variable(variable.to_owned()),
        None => LoginPlace::Elsewhere,
    })
}
