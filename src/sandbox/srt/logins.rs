//! Routes logins through srt's proxy. The command gets a placeholder, which the proxy replaces with
//! the token for one host only.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::{Map, json};

use super::keys::{ALLOWED_DOMAINS, SECRET_VARIABLES, TLS_TERMINATE};
use super::{Engine, Srt};
use crate::sandbox::launcher::Change;
use crate::sandbox::matching::domains::{is_within_pattern, split_port};
use crate::sandbox::{Carrier, Edit, Overlay, Policy, Proxy, ProxyLogin, upstream};
use crate::secret::Host;
use crate::text::enumerate;

pub const PROXY: Proxy = Proxy {
    carrier: Carrier::Placeholder,
    reads_pipe: false,
    is_read_only: true,
    refuses_writes: true,
    carries_scoped_npm: true,
    gives_back: None,
    ca_variable: "NODE_EXTRA_CA_CERTS",
    stale_ca_variable: None,
};

/// Keys that replace srt's proxy with an external one, which does not substitute placeholders.
const OUTSIDE_PROXIES: [&str; 2] = ["network.httpProxyPort", "network.mitmProxy"];

/// Returns the change's edits, plus edits that mask each login's variable and allow its host.
pub(in crate::sandbox) fn with_masks(change: &Change<'_>, engine: &Engine) -> Vec<Edit> {
    let flavour = engine.flavour;
    let domains = flavour.key(ALLOWED_DOMAINS);
    let logins = &change.overlay.logins;
    // `injectHosts` takes no port, so only the `allowedDomains` entry can restrict a login to one
    // port.
    let on_any_port: HashSet<Edit> = logins
        .iter()
        .map(|login| Edit::append(&domains, login.host.name()))
        .collect();
    let mut edits = change.edits.to_vec();
    edits.retain(|edit| !on_any_port.contains(edit));
    for ProxyLogin { host, variable, .. } in logins {
        if !engine.rules.allowed_domains.has(host) {
            edits.push(Edit::append(&domains, with_port(host)));
        }
        let mask = json!({"name": variable, "mode": "mask", "injectHosts": [host.name()]});
        edits.push(Edit::append(&flavour.key(SECRET_VARIABLES), mask));
    }
    edits
}

fn with_port(host: &Host) -> String {
    format!("{}:{}", host.name(), host.port())
}

impl Srt {
    pub(super) fn obstacle_to_login(&self, host: &Host) -> Option<String> {
        let (document, machine) = (&self.document, &self.engine.machine);
        if machine.is_macos {
            return Some(
                "on macOS, other processes could read the token from srt's environment".to_owned(),
            );
        }
        if let Some(key) = OUTSIDE_PROXIES.iter().find(|key| document.has(key)) {
            return Some(format!("srt's proxy cannot add a login while {key} is set"));
        }
        let has_upstream = document.has("network.parentProxy") || upstream::serves(machine, host);
        if has_upstream && !self.engine.rules.terminates_tls {
            return Some("srt would bypass your company's proxy for that host".to_owned());
        }
        self.engine.obstacle_to_mask(host)
    }

    /// Returns the change's edits, plus edits that route its logins through the proxy with the
    /// least access possible.
    pub(super) fn with_logins(&self, change: &Change<'_>) -> Vec<Edit> {
        let overlay = change.overlay;
        let mut edits = with_masks(change, &self.engine);
        let mut ports: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
        for ProxyLogin { host, .. } in &overlay.logins {
            let of_host = ports.entry(host.name()).or_default();
            of_host.insert(with_port(host));
        }
        for (name, ports) in ports {
            // The proxy also replaces placeholders in request bodies, so a write could store the
            // token in the registry.
            edits.push(Edit::append("network.denyWrite", name));
            let other_ports = json!({"path": name, "unless": ports});
            edits.push(Edit::append("network.denyRead", other_ports));
        }
        if overlay.logins.is_empty() || self.engine.rules.terminates_tls {
            return edits;
        }
        edits.push(Edit::set(TLS_TERMINATE, Map::new()));
        for entry in self.other_entries(overlay).0 {
            edits.push(Edit::append("network.tlsTerminate.excludeDomains", entry));
        }
        // srt points clients at its own CA bundle, even for hosts that it does not intercept.
        for bundle in &overlay.authorities {
            let key = "network.tlsTerminate.extraCaCertPaths";
            edits.push(Edit::append(key, bundle.to_string_lossy()));
        }
        edits
    }

    /// Splits the allowed domains other than the logins' hosts into two sets: those that can be
    /// excluded from TLS interception, and wildcards that also cover a login's host.
    fn other_entries(&self, overlay: &Overlay) -> (BTreeSet<String>, BTreeSet<String>) {
        let hosts: BTreeSet<&Host> = overlay.logins.iter().map(|login| &login.host).collect();
        let names: BTreeSet<&str> = hosts.iter().map(|host| host.name()).collect();
        let own = self.engine.rules.allowed_domains.rules.iter();
        let added = overlay
            .hosts
            .iter()
            .chain(&overlay.opened)
            .map(Host::as_str);
        let entries = own.map(|rule| rule.written.as_str()).chain(added);
        // srt will not start if an entry in `excludeDomains` has a port.
        let others = entries
            .map(|entry| split_port(&entry.to_ascii_lowercase()).0.to_owned())
            .filter(|name| !names.contains(name.as_str()));
        others.partition(|entry| {
            !entry.starts_with('*') || !hosts.iter().any(|host| is_within_pattern(entry, host))
        })
    }

    /// Describes the side effects of routing the overlay's logins through the proxy. Hosts that
    /// were blocked before lose nothing, and are left out.
    pub(super) fn side_effects_of_logins(&self, overlay: &Overlay) -> Vec<String> {
        let hosts = overlay.logins.iter().map(|login| &login.host);
        let reachable: BTreeSet<&str> = hosts
            .filter(|host| self.engine.host(host).is_none())
            .map(Host::name)
            .collect();
        let mut costs = Vec::new();
        if !reachable.is_empty() {
            costs.push(format!(
                "{} will be read-only, limited to the registry's port and served with the proxy's certificate, so publishing and git fetch will fail there",
                enumerate(&Vec::from_iter(reachable))
            ));
        }
        let (_, wildcards) = self.other_entries(overlay);
        if !wildcards.is_empty() && !self.engine.rules.terminates_tls {
            costs.push(format!(
                "the proxy will intercept TLS for all of {}, so programs with their own certificate store will fail there",
                enumerate(&Vec::from_iter(wildcards))
            ));
        }
        costs
    }
}
