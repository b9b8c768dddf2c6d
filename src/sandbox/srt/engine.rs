//! srt's rules, which are also those of Claude Code's sandbox.

use std::collections::HashMap;
use std::net::IpAddr;
use std::path::Path;

use anyhow::Result;
use regex_lite::Regex;

use super::files::Files;
use super::masks::{FileMask, Masking, NoMatch};
use super::{
    ALLOW_READ, ALLOW_WRITE, ALLOWED_DOMAINS, DENIED_DOMAINS, DENY_READ, DENY_WRITE, PLAINTEXT,
    PROXY, SECRET_FILES, SECRET_VARIABLES, SYSTEM_TRUST, TLS_TERMINATE,
};
use crate::machine::Machine;
use crate::sandbox::loading::Loading;
use crate::sandbox::matching::domains::Domains;
use crate::sandbox::matching::names::Names;
use crate::sandbox::matching::paths::PathRule;
use crate::sandbox::{
    Barrier, Document, Edit, Interception, Loopback, MaskedFile, Rule, SandboxFacts, Swap,
};
use crate::secret::Host;
use crate::syntax::Node;

#[derive(Clone, Copy, PartialEq)]
pub enum Flavour {
    Srt,
    /// Its keys are under `sandbox`, and a denial beats a mask.
    Claude,
}

impl Flavour {
    pub fn key(self, key: &str) -> String {
        match self {
            Self::Srt => key.to_owned(),
            Self::Claude => format!("sandbox.{key}"),
        }
    }
}

pub struct VariableMask {
    swap: Swap,
    /// Only what a pattern matches is replaced.
    is_partial: bool,
}

/// What one file says.
#[derive(Default)]
pub struct Section {
    pub deny_read: Vec<PathRule>,
    pub allow_read: Vec<PathRule>,
    pub allow_write: Vec<PathRule>,
    pub deny_write: Vec<PathRule>,
    pub denied_files: Vec<PathRule>,
    pub masked_files: Vec<FileMask>,
    pub denied_variables: Vec<Rule>,
    pub masked_variables: Vec<VariableMask>,
    pub allowed_domains: Vec<Rule>,
    pub denied_domains: Vec<Rule>,
    pub terminates_tls: bool,
    pub unterminated: Vec<Rule>,
    pub swaps_in_plain_text: bool,
    pub reaches_loopback: bool,
    pub reaches_system_trust: bool,
}

impl Section {
    /// Relative paths start from `base`.
    pub(in crate::sandbox) fn read(
        document: &Document,
        flavour: Flavour,
        base: &Path,
        loading: &mut Loading<'_>,
    ) -> Result<Self> {
        let machine = loading.machine;
        let paths = |name: &str| -> Result<Vec<PathRule>> {
            let key = flavour.key(name);
            let items = document.list(&key)?.iter();
            items
                .map(|item| path_rule(document, &key, item, base, machine))
                .collect()
        };
        let written_paths = |name: &str| -> Result<Vec<PathRule>> {
            let mut rules = paths(name)?;
            // bubblewrap has no globs, and srt expands them for reads alone.
            rules.retain(|rule| machine.is_macos || !rule.is_glob());
            Ok(rules)
        };
        let mut section = Self {
            deny_read: paths(DENY_READ)?,
            allow_read: paths(ALLOW_READ)?,
            allow_write: written_paths(ALLOW_WRITE)?,
            deny_write: written_paths(DENY_WRITE)?,
            allowed_domains: document.rules(&flavour.key(ALLOWED_DOMAINS))?,
            denied_domains: document.rules(&flavour.key(DENIED_DOMAINS))?,
            terminates_tls: document.section(&flavour.key(TLS_TERMINATE))?.is_some(),
            unterminated: document.rules(&flavour.key("network.tlsTerminate.excludeDomains"))?,
            swaps_in_plain_text: document.flag(&flavour.key(PLAINTEXT))? == Some(true),
            reaches_system_trust: document.flag(&flavour.key(SYSTEM_TRUST))? == Some(true),
            reaches_loopback: machine.is_macos
                && document.flag(&flavour.key("network.allowLocalBinding"))? == Some(true),
            ..Self::default()
        };
        let key = flavour.key(SECRET_FILES);
        for item in document.list(&key)? {
            let at = path_rule(document, &key, item, base, machine)?;
            if item.text_at("mode") == Some("mask") {
                section
                    .masked_files
                    .extend(file_mask(at, item, document, loading));
            } else {
                section.denied_files.push(at);
            }
        }
        let key = flavour.key(SECRET_VARIABLES);
        for item in document.list(&key)? {
            let rule = document.item(&key, item, "name")?;
            if item.text_at("mode") == Some("mask") {
                let is_partial = item.get("extract").is_some() || item.get("decode").is_some();
                section.masked_variables.push(VariableMask {
                    swap: swap(rule, item),
                    is_partial,
                });
            } else {
                section.denied_variables.push(rule);
            }
        }
        Ok(section)
    }
}

fn path_rule(
    document: &Document,
    key: &str,
    item: &Node,
    base: &Path,
    machine: &Machine,
) -> Result<PathRule> {
    let rule = document.item(key, item, "path")?;
    let text = rule.written.clone();
    if item.text_at("literal") == Some("true") {
        Ok(PathRule::exact(rule, machine.absolute(&text)))
    } else {
        Ok(PathRule::globbed(rule, &text, base, machine))
    }
}

fn swap(rule: Rule, item: &Node) -> Swap {
    let hosts = item.get("injectHosts").map(|hosts| {
        hosts
            .items()
            .iter()
            .filter_map(Node::text)
            .map(str::to_owned)
            .collect()
    });
    Swap {
        rule,
        hosts,
        missing_key: None,
    }
}

/// None, and a remark, for a mask whose effect cannot be told. The file then counts as readable.
fn file_mask(
    at: PathRule,
    item: &Node,
    document: &Document,
    loading: &mut Loading<'_>,
) -> Option<FileMask> {
    let extract = item.text_at("extract").map(Regex::new).transpose();
    let (Ok(extract), None) = (extract, item.get("decode")) else {
        let (label, line) = (&document.label, item.line);
        loading.remarks.push(format!(
            "{label}: the mask in line {line} is not modelled, so its file counts as readable"
        ));
        return None;
    };
    let no_match = match item.text_at("onExtractNoMatch") {
        Some("deny") => NoMatch::Deny,
        Some("error") => NoMatch::Stop,
        _ => NoMatch::Show,
    };
    Some(FileMask {
        swap: swap(at.rule.clone(), item),
        at,
        extract,
        no_match,
    })
}

pub struct Engine {
    flavour: Flavour,
    pub files: Files,
    denied_variables: Names,
    masked_variables: HashMap<String, VariableMask>,
    pub allowed_domains: Domains,
    denied_domains: Domains,
    unterminated: Domains,
    terminates_tls: bool,
    swaps_in_plain_text: bool,
    reaches_loopback: bool,
    reaches_system_trust: bool,
}

impl Engine {
    pub fn new(flavour: Flavour, machine: &Machine) -> Self {
        Self {
            flavour,
            files: Files::new(flavour, machine),
            denied_variables: Names::default(),
            masked_variables: HashMap::new(),
            allowed_domains: Domains::default(),
            denied_domains: Domains::default(),
            unterminated: Domains::default(),
            terminates_tls: false,
            swaps_in_plain_text: false,
            reaches_loopback: false,
            reaches_system_trust: !machine.is_macos,
        }
    }

    pub fn add(&mut self, section: Section) {
        self.files.deny_read.extend(section.deny_read);
        self.files.allow_read.extend(section.allow_read);
        self.files.allow_write.extend(section.allow_write);
        self.files.deny_write.extend(section.deny_write);
        self.files.denied.extend(section.denied_files);
        self.files.masks.extend(section.masked_files);
        self.denied_variables.extend(section.denied_variables);
        for mask in section.masked_variables {
            self.masked_variables
                .insert(mask.swap.rule.written.clone(), mask);
        }
        self.allowed_domains.extend(section.allowed_domains);
        self.denied_domains.extend(section.denied_domains);
        self.unterminated.extend(section.unterminated);
        self.terminates_tls |= section.terminates_tls;
        self.swaps_in_plain_text |= section.swaps_in_plain_text;
        self.reaches_loopback |= section.reaches_loopback;
        self.reaches_system_trust |= section.reaches_system_trust;
    }

    pub fn variable(&self, name: &str) -> Option<Barrier> {
        if name == "TMPDIR" {
            let barrier = Barrier::new(
                "the sandbox points it at a folder of its own",
                "environment",
                Vec::new(),
            );
            return Some(barrier.overwriting());
        }
        if self.flavour == Flavour::Srt && self.masked_variables.contains_key(name) {
            return None;
        }
        Barrier::denied_by(self.denied_variables.matching(name), &[])
    }

    pub fn way_to_command(&self, name: &str) -> Option<String> {
        let is_masked = self
            .masked_variables
            .get(name)
            .is_some_and(|mask| !mask.is_partial);
        if is_masked || self.variable(name).is_some() {
            return None;
        }
        Some(format!(
            "{} does not mask it",
            self.flavour.key(SECRET_VARIABLES)
        ))
    }

    /// What denies the host outright.
    pub fn denial(&self, host: &Host, further: &[Edit]) -> Option<Barrier> {
        Barrier::denied_by(self.denied_domains.matching(host), further)
    }

    pub fn host(&self, host: &Host) -> Option<Barrier> {
        if host.is_loopback() && self.reaches_loopback {
            return None;
        }
        if self.allowed_domains.has(host) {
            return self.denial(host, &[]);
        }
        let key = self.flavour.key(ALLOWED_DOMAINS);
        if self.flavour == Flavour::Srt && !super::start::is_domain(host.as_str()) {
            return Some(Barrier::new(
                "srt can allow no name that lacks a dot",
                &key,
                Vec::new(),
            ));
        }
        let edits = vec![Edit::append(&key, host.as_str())];
        self.denial(host, &edits).or_else(|| {
            // Claude Code asks about a host that no list has.
            if self.flavour == Flavour::Srt && self.allowed_domains.is_empty() {
                return Some(
                    Barrier::new(format!("the network is off: {key} is empty"), &key, edits)
                        .deliberate(),
                );
            }
            Some(Barrier::not_in(&key, edits))
        })
    }

    /// The proxy refuses a name that leads to this machine or its link, unless the address is listed too.
    pub fn address(&self, host: &Host, address: IpAddr) -> Option<Barrier> {
        let (literal, is_link_local) = match address {
            IpAddr::V4(own) => (own.to_string(), own.is_link_local()),
            IpAddr::V6(own) => (format!("[{own}]"), own.is_unicast_link_local()),
        };
        let literal = format!("{literal}:{}", host.port());
        let is_listed = self.allowed_domains.has(&Host::parse(&literal)?);
        let key = self.flavour.key(ALLOWED_DOMAINS);
        ((address.is_loopback() || is_link_local) && !is_listed && !host.is_loopback()).then(|| {
            Barrier::new(
                format!("that address is not in {key}"),
                &key,
                vec![Edit::append(&key, literal)],
            )
        })
    }

    /// The facts about the network. Claude Code can let a host through that no list has.
    pub fn network_facts(&self, refuses_unlisted: bool) -> SandboxFacts {
        let denies_all = self.denied_domains.has_every_host();
        let has_proxy = denies_all || (refuses_unlisted && !self.allowed_domains.has_every_host());
        let is_loopback_open = !has_proxy || (self.reaches_loopback && refuses_unlisted);
        SandboxFacts {
            is_offline: self.flavour == Flavour::Srt
                && self.allowed_domains.is_empty()
                && !denies_all,
            has_proxy,
            loopback: match is_loopback_open {
                true => Loopback::Open,
                false => Loopback::ByProxy,
            },
            system_trust: self.system_trust(),
            ..SandboxFacts::default()
        }
    }

    fn system_trust(&self) -> Option<Barrier> {
        let key = self.flavour.key(SYSTEM_TRUST);
        (!self.reaches_system_trust).then(|| {
            Barrier::new(format!("{key} is off"), &key, vec![Edit::set(&key, true)]).deliberate()
        })
    }

    pub fn masked_file(&self, machine: &Machine, path: &Path) -> Option<MaskedFile> {
        let Masking::Parts(mut file) = self.files.masking(machine, path) else {
            return None;
        };
        file.swap.missing_key = self.missing_key();
        Some(*file)
    }

    pub fn masked_variable(&self, name: &str) -> Option<Swap> {
        let swap = self.masked_variables.get(name)?.swap.clone();
        Some(Swap {
            missing_key: self.missing_key(),
            ..swap
        })
    }

    /// The key without which no placeholder is swapped.
    pub fn missing_key(&self) -> Option<String> {
        let can_swap = self.terminates_tls || self.swaps_in_plain_text;
        (!can_swap).then(|| self.flavour.key(TLS_TERMINATE))
    }

    pub fn terminates_tls(&self) -> bool {
        self.terminates_tls
    }

    pub fn interception(&self, host: &Host) -> Option<Interception> {
        let is_ended = self.terminates_tls && !host.is_loopback() && !self.unterminated.has(host);
        is_ended.then(|| Interception {
            key: self.flavour.key(TLS_TERMINATE),
            ca_variable: PROXY.ca_variable,
            stale_ca_variable: None,
            login: None,
            carries_scoped_npm: true,
        })
    }

    /// Why the proxy cannot add a login for this host, or must not.
    pub fn obstacle_to_mask(&self, host: &Host) -> Option<String> {
        if host.is_loopback() || host.address().is_some() {
            return Some("clients reach an address, or localhost, without the proxy".to_owned());
        }
        if self.swaps_in_plain_text {
            return Some(format!(
                "{} would send the login over plain HTTP too",
                self.flavour.key(PLAINTEXT)
            ));
        }
        self.unterminated
            .matching(host)
            .first()
            .map(|rule| rule.clause())
    }
}
