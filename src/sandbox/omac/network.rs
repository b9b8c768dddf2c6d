//! omac's network rules.

use std::net::IpAddr;

use anyhow::Result;

use crate::sandbox::{Barrier, Document, Edit, Loading, Rule};
use crate::secret::Host;

const MODE: &str = "network.mode";
const ALLOW: &str = "network.allow_domain";
const OPEN_PORT: &str = "network.open_port";

pub struct Network {
    mode: String,
    allowed: Vec<Rule>,
    /// Learned denials first.
    denied: Vec<Rule>,
    learned_allowed: Vec<Rule>,
    asks: bool,
    open_ports: Vec<u16>,
}

impl Network {
    pub(super) fn load(document: &Document, loading: &mut Loading<'_>) -> Result<Self> {
        let pages = learned_decisions(document, loading);
        let learned = |decision: &str| {
            pages
                .as_ref()
                .map(|pages| learned_rules(pages, decision))
                .unwrap_or_default()
        };
        let has_prompt = document.section("network.network_prompt")?.is_some();
        Ok(Self {
            mode: document
                .choice(MODE, &["filtered", "blocked", "open"])?
                .map(|mode| mode.text)
                .unwrap_or_default(),
            allowed: document.rules(ALLOW)?,
            denied: [learned("deny"), document.rules("network.deny_domain")?].concat(),
            learned_allowed: learned("allow"),
            asks: has_prompt && document.flag("network.network_prompt.enabled")? != Some(false),
            open_ports: [
                document.ports(OPEN_PORT)?,
                document.ports("network.allow_tcp_connect")?,
            ]
            .concat(),
        })
    }

    pub fn barrier(&self, host: &Host) -> Option<Barrier> {
        match self.mode.as_str() {
            "open" => None,
            "blocked" => {
                // The host is listed even where an empty list would let it through, so that nothing else opens.
                let removals = self.denials(host).map(|rule| Edit::Remove(rule.clone()));
                let edits = [Edit::set(MODE, "filtered"), opening(host)]
                    .into_iter()
                    .chain(removals);
                Some(Barrier::new(
                    format!("{MODE} is blocked"),
                    MODE,
                    edits.collect(),
                ))
            }
            _ => self.filter(host),
        }
    }

    fn denials<'a>(&'a self, host: &'a Host) -> impl Iterator<Item = &'a Rule> {
        self.denied.iter().filter(|rule| matches(&rule.text, host))
    }

    fn filter(&self, host: &Host) -> Option<Barrier> {
        if host.is_loopback() {
            let closed = || {
                Barrier::new(
                    format!("its port is not in {OPEN_PORT}"),
                    OPEN_PORT,
                    vec![opening(host)],
                )
            };
            return (!self.open_ports.contains(&host.port())).then(closed);
        }
        if matches!(host.address(), Some(IpAddr::V4(address)) if address.is_link_local()) {
            return Some(Barrier::new(
                "omac denies link-local addresses",
                "network",
                Vec::new(),
            ));
        }
        let is_listed = self
            .allowed
            .iter()
            .chain(&self.learned_allowed)
            .any(|rule| matches(&rule.text, host));
        let is_open = is_listed || (!self.asks && self.allowed.is_empty());
        let edits = Vec::from_iter((!is_open).then(|| opening(host)));
        Barrier::denied_by(self.denials(host), &edits).or_else(|| {
            (!is_open).then(|| Barrier {
                is_soft: self.asks,
                ..Barrier::new(format!("it is not in {ALLOW}"), ALLOW, edits)
            })
        })
    }
}

fn opening(host: &Host) -> Edit {
    if host.is_loopback() {
        Edit::append(OPEN_PORT, host.port())
    } else {
        Edit::append(ALLOW, host.name())
    }
}

/// Case and port do not count, and `*.suffix` includes the suffix itself.
fn matches(pattern: &str, host: &Host) -> bool {
    let pattern = pattern.trim().to_ascii_lowercase();
    let name = pattern
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
        .map_or(&*pattern, |(name, _)| name);
    let name = name.trim_end_matches('.');
    name.strip_prefix("*.").map_or_else(
        || host.name().trim_end_matches('.') == name,
        |suffix| host.is_within(suffix),
    )
}

fn learned_decisions(profile: &Document, loading: &mut Loading<'_>) -> Option<Document> {
    let path = profile
        .path
        .as_deref()
        .filter(|_| loading.reads_neighbours)?
        .with_extension("pages.json");
    Document::find(loading.machine, &path).unwrap_or_else(|error| {
        loading
            .remarks
            .push(format!("{error}, so learned decisions are left out"));
        None
    })
}

fn learned_rules(pages: &Document, decision: &str) -> Vec<Rule> {
    let entries = pages
        .root
        .items_at("entries")
        .iter()
        .filter(|entry| entry.text_at("decision") == Some(decision));
    let rules = entries.filter_map(|entry| {
        let host = entry.text_at("host")?.trim_start_matches(['*', '.']);
        let pattern = if entry.text_at("scope") == Some("suffix") {
            format!("*.{host}")
        } else {
            host.to_owned()
        };
        Some(pages.rule(&pages.label, &pattern, entry))
    });
    rules.collect()
}
