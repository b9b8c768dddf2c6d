//! Models omac's network rules: which hosts and loopback ports the sandbox can reach.

use std::collections::BTreeSet;
use std::net::IpAddr;

use anyhow::Result;

use crate::sandbox::loading::Loading;
use crate::sandbox::matching::domains::{DomainSyntax, Domains};
use crate::sandbox::words::Words;
use crate::sandbox::{Barrier, Document, Edit, Loopback, Rule, SandboxFacts};
use crate::secret::Host;

const MODE: &str = "network.mode";
pub(super) const ALLOW: &str = "network.allow_domain";
pub(super) const DENY: &str = "network.deny_domain";
pub(super) const OPEN_PORT: &str = "network.open_port";
/// An internal key, unknown to omac, for the hosts that `omac provenance` lists as allowed at a
/// network prompt.
pub(super) const LEARNED: &str = "network.learned";

enum NetworkMode {
    Open,
    Filtered,
    /// All network access is blocked. `undoing` is the edit that turns it back on.
    Blocked {
        reason: String,
        undoing: Edit,
    },
}

/// The network rules of an omac sandbox, from its profile, its flags and the user's saved answers
/// to network prompts.
pub(super) struct OmacNetwork {
    mode: NetworkMode,
    allowed: Domains,
    /// The denied domains, starting with those that the user denied at a network prompt.
    denied: Domains,
    learned_allowed: Domains,
    asks: bool,
    open_ports: BTreeSet<u16>,
}

impl OmacNetwork {
    pub fn load(document: &Document, words: &Words, loading: &mut Loading<'_>) -> Result<Self> {
        let pages = learned_decisions(document, loading);
        let learned = |decision| {
            pages
                .as_ref()
                .map_or(Vec::new(), |own| learned_rules(own, decision))
        };
        let domains = |lists: &[Vec<Rule>]| Domains::new(DomainSyntax::Omac, lists.concat());
        let has_prompt = document.section("network.network_prompt")?.is_some();
        let mut open_ports: BTreeSet<u16> = document.ports(OPEN_PORT)?.into_iter().collect();
        open_ports.extend(document.ports("network.allow_tcp_connect")?);
        open_ports.extend(words.ports(&["--open-port", "--allow-tcp-connect"]));
        Ok(Self {
            mode: mode(document, words)?,
            allowed: domains(&[document.rules(ALLOW)?, words.rules(&["--allow-domain"])]),
            denied: domains(&[
                learned("deny"),
                document.rules(DENY)?,
                words.rules(&["--deny-domain"]),
            ]),
            learned_allowed: domains(&[learned("allow"), document.rules(LEARNED)?]),
            asks: has_prompt && document.flag("network.network_prompt.enabled")? != Some(false),
            open_ports,
        })
    }

    /// Returns `SandboxFacts` with only the network fields filled in.
    pub fn facts(&self) -> SandboxFacts {
        SandboxFacts {
            is_offline: matches!(self.mode, NetworkMode::Blocked { .. }),
            has_proxy: !matches!(self.mode, NetworkMode::Open),
            loopback: match self.mode {
                NetworkMode::Open => Loopback::Open,
                NetworkMode::Filtered => Loopback::ByPort(self.open_ports.clone()),
                NetworkMode::Blocked { .. } => Loopback::ByPort(BTreeSet::new()),
            },
            ..SandboxFacts::default()
        }
    }

    pub fn barrier(&self, host: &Host) -> Option<Barrier> {
        match &self.mode {
            NetworkMode::Open => None,
            NetworkMode::Filtered => self.filter(host),
            NetworkMode::Blocked { reason, undoing } => {
                // Add the host even if the allow list is empty, because an empty list would allow
                // every host.
                let mut edits = vec![undoing.clone(), opening(host)];
                edits.extend(self.denied.matching(host).into_iter().map(Edit::removing));
                Some(Barrier::new(reason, MODE, edits).deliberate())
            }
        }
    }

    fn filter(&self, host: &Host) -> Option<Barrier> {
        if host.is_loopback() {
            let reason = format!("its port is not in {OPEN_PORT}");
            let barrier = Barrier::new(reason, OPEN_PORT, vec![opening(host)]);
            return (!self.open_ports.contains(&host.port())).then_some(barrier);
        }
        if matches!(host.address(), Some(IpAddr::V4(address)) if address.is_link_local()) {
            let reason = "omac always denies link-local addresses";
            return Some(Barrier::new(reason, "network", Vec::new()));
        }
        let denials = self.denied.matching(host);
        let is_listed = self.allowed.has(host) || self.learned_allowed.has(host);
        if is_listed || (!self.asks && self.allowed.is_empty()) {
            return Barrier::denied_by(denials, &[]);
        }
        let edits = vec![opening(host)];
        Barrier::denied_by(denials, &edits).or(Some(Barrier {
            is_soft: self.asks,
            ..Barrier::not_in(ALLOW, edits)
        }))
    }
}

fn mode(document: &Document, words: &Words) -> Result<NetworkMode> {
    let listed = document.choice(MODE, &["filtered", "blocked", "open"])?;
    if let Some(rule) = words.switch(&["--block-net"]) {
        return Ok(NetworkMode::Blocked {
            reason: "omac is started with --block-net".to_owned(),
            undoing: Edit::Remove(rule),
        });
    }
    Ok(match listed.as_ref().map(|rule| rule.written.as_str()) {
        Some("open") => NetworkMode::Open,
        Some("blocked") => NetworkMode::Blocked {
            reason: format!("{MODE} is set to blocked"),
            undoing: Edit::set(MODE, "filtered"),
        },
        _ => NetworkMode::Filtered,
    })
}

fn opening(host: &Host) -> Edit {
    if host.is_loopback() {
        Edit::append(OPEN_PORT, host.port())
    } else {
        Edit::append(ALLOW, host.name())
    }
}

fn learned_decisions(profile: &Document, loading: &mut Loading<'_>) -> Option<Document> {
    if loading.is_profile_only {
        return None;
    }
    let path = profile.path.as_deref()?.with_extension("pages.json");
    loading.find(&path).unwrap_or_else(|error| {
        loading.remark(format!(
            "{error}, so the check ignores your saved answers to omac's network prompts"
        ));
        None
    })
}

fn learned_rules(pages: &Document, decision: &str) -> Vec<Rule> {
    let mut rules = Vec::new();
    for entry in pages.root.items_at("entries") {
        if entry.text_at("decision") == Some(decision)
            && let Some(host) = entry.text_at("host")
        {
            let is_suffix = entry.text_at("scope") == Some("suffix");
            let prefix = if is_suffix { "*." } else { "" };
            let pattern = format!("{prefix}{}", host.trim_start_matches(['*', '.']));
            rules.push(pages.rule(&pages.label, &pattern, entry));
        }
    }
    rules
}
