//! Adds up nono's profiles, flags and variables.

mod flags;
pub(super) mod schema;

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use anyhow::Result;

use super::lineage::Lineage;
use super::routes::Routes;
use super::{
    ALLOW_DOMAIN, ALLOW_VARS, BLOCK, BYPASS, DENY, DENY_VARS, NETWORK_PROFILE, Nono, OPEN_PORT,
    READ, READ_FILE, SET_VARS, builtin,
};
use crate::machine::Machine;
use crate::sandbox::assignments::Assignments;
use crate::sandbox::loading::Loading;
use crate::sandbox::matching::domains::{self, Domains};
use crate::sandbox::matching::names::{self, Names};
use crate::sandbox::matching::paths::PathRule;
use crate::sandbox::rule::Author;
use crate::sandbox::words::Words;
use crate::sandbox::{Document, Rule};
use crate::syntax::Node;

const GROUPS: &str = "groups.include";

struct GrantKey {
    key: &'static str,
    flags: &'static [&'static str],
    reads: bool,
    writes: bool,
}

#[rustfmt::skip]
const GRANTS: [GrantKey; 6] = [
    GrantKey { key: READ, flags: &["-r", "--read"], reads: true, writes: false },
    GrantKey { key: READ_FILE, flags: &["--read-file"], reads: true, writes: false },
    GrantKey { key: "filesystem.allow", flags: &["-a", "--allow"], reads: true, writes: true },
    GrantKey { key: "filesystem.allow_file", flags: &["--allow-file"], reads: true, writes: true },
    GrantKey { key: "filesystem.write", flags: &["-w", "--write"], reads: false, writes: true },
    GrantKey { key: "filesystem.write_file", flags: &["--write-file"], reads: false, writes: true },
];

#[rustfmt::skip]
pub(super) fn keys() -> Vec<&'static str> {
    let others = [
        "meta", "extends", "security", "workdir.access", GROUPS, "groups.exclude", DENY, BYPASS, BLOCK, NETWORK_PROFILE,
        ALLOW_DOMAIN, "network.deny_domain", OPEN_PORT, ALLOW_VARS, DENY_VARS, SET_VARS,
    ];
    GRANTS.iter().map(|grant| grant.key).chain(others).collect()
}

pub(super) struct Settings<'a> {
    machine: &'a Machine,
    workdir: PathBuf,
    lists: Lists,
}

#[derive(Default)]
struct Lists {
    read: Vec<PathRule>,
    write: Vec<PathRule>,
    denied: Vec<PathRule>,
    bypassed: Vec<PathRule>,
    groups: Vec<Rule>,
    excluded_groups: HashSet<String>,
    workdir_access: Option<Rule>,
    allow_vars: Option<Vec<Rule>>,
    deny_vars: Vec<Rule>,
    set_vars: Assignments,
    ignores_case: bool,
    block: Option<Rule>,
    network_profile: Option<Rule>,
    routes: Routes,
    allowed_domains: Vec<Rule>,
    denied_domains: Vec<Rule>,
    open_ports: BTreeSet<u16>,
}

impl<'a> Settings<'a> {
    pub fn new(machine: &'a Machine, workdir: PathBuf) -> Self {
        Self {
            machine,
            workdir,
            lists: Lists::default(),
        }
    }

    /// nono knows a fixed set of variables, and no braces.
    fn expand(&self, rule: Rule, text: &str) -> Option<PathRule> {
        let machine = self.machine;
        let (first, rest) = text.split_once('/').unwrap_or((text, ""));
        let base = match first.strip_prefix('$') {
            None if text.is_empty() => return None,
            None => return Some(PathRule::globbed(rule, text, &machine.workdir, machine)),
            Some("HOME") => machine.home.clone(),
            Some("WORKDIR") => self.workdir.clone(),
            Some(name @ "XDG_CONFIG_HOME") => machine.path_from(name, ".config"),
            Some(name @ "XDG_DATA_HOME") => machine.path_from(name, ".local/share"),
            Some(name @ "XDG_STATE_HOME") => machine.path_from(name, ".local/state"),
            Some(name @ "XDG_CACHE_HOME") => machine.path_from(name, ".cache"),
            Some(name @ ("TMPDIR" | "XDG_RUNTIME_DIR")) => machine.path_in(name)?,
            Some(_) => return None,
        };
        Some(PathRule::globbed(rule, rest, &base, machine))
    }

    fn paths(&self, rules: Vec<Rule>) -> Vec<PathRule> {
        rules
            .into_iter()
            .filter_map(|rule| self.expand(rule.clone(), &rule.written))
            .collect()
    }

    /// An entry may be limited to a platform, as in `"when": "linux"` or `"when": ["!macos"]`.
    fn applies(&self, item: &Node) -> bool {
        let platform = if self.machine.is_macos {
            "macos"
        } else {
            "linux"
        };
        let holds = |condition: &str| match condition.strip_prefix('!') {
            Some(other) => !other.starts_with(platform),
            None => condition.starts_with(platform),
        };
        item.get("when")
            .is_none_or(|when| when.items().iter().filter_map(Node::text).any(holds))
    }

    fn rules(&self, document: &Document, key: &str, inner_key: &str) -> Result<Vec<Rule>> {
        let items = document.list(key)?.iter().filter(|item| self.applies(item));
        items
            .map(|item| document.item(key, item, inner_key))
            .collect()
    }

    fn grant(&mut self, kind: &GrantKey, grants: Vec<PathRule>) {
        if kind.reads {
            self.lists.read.extend(grants.iter().cloned());
        }
        if kind.writes {
            self.lists.write.extend(grants);
        }
    }

    pub fn add_profile(&mut self, document: &Document) -> Result<()> {
        for kind in &GRANTS {
            self.grant(kind, self.paths(self.rules(document, kind.key, "path")?));
        }
        self.lists
            .denied
            .extend(self.paths(self.rules(document, DENY, "path")?));
        self.lists
            .bypassed
            .extend(self.paths(self.rules(document, BYPASS, "path")?));
        for key in [GROUPS, "security.groups"] {
            self.lists.groups.extend(self.rules(document, key, "name")?);
        }
        let excluded = self.rules(document, "groups.exclude", "name")?;
        self.lists
            .excluded_groups
            .extend(excluded.into_iter().map(|rule| rule.written));
        let access = document.choice("workdir.access", &["none", "read", "write", "readwrite"])?;
        if let Some(access) = access.filter(|access| access.written != "none") {
            self.lists.workdir_access = Some(access);
        }
        self.add_variables(document)?;
        self.add_network(document)
    }

    fn add_variables(&mut self, document: &Document) -> Result<()> {
        let lists = &mut self.lists;
        if document.node(ALLOW_VARS)?.is_some() {
            lists
                .allow_vars
                .get_or_insert_default()
                .extend(document.rules(ALLOW_VARS)?);
        }
        lists.ignores_case |= document.flag("environment.case_insensitive_vars")? == Some(true);
        lists.deny_vars.extend(document.rules(DENY_VARS)?);
        lists.set_vars.read(document, SET_VARS);
        Ok(())
    }

    fn add_network(&mut self, document: &Document) -> Result<()> {
        if let Some(rule) = document
            .choice(BLOCK, &["true", "false"])?
            .filter(|rule| rule.written == "true")
        {
            self.lists.block = Some(rule);
        }
        if let Some(node) = document.root.at(NETWORK_PROFILE) {
            self.lists.network_profile = node
                .text()
                .map(|name| document.rule(NETWORK_PROFILE, name, node));
        }
        self.lists.routes.add_profile(document)?;
        for key in [ALLOW_DOMAIN, "network.proxy_allow", "network.allow_proxy"] {
            self.lists
                .allowed_domains
                .extend(self.rules(document, key, "domain")?);
        }
        self.lists
            .denied_domains
            .extend(self.rules(document, "network.deny_domain", "domain")?);
        for key in [
            OPEN_PORT,
            "network.connect_port",
            "network.port_allow",
            "network.allow_port",
        ] {
            self.lists.open_ports.extend(document.ports(key)?);
        }
        Ok(())
    }

    fn built_in(&self, owner: Option<&Rule>, paths: &[&str]) -> Vec<PathRule> {
        let rule = |path: &str| {
            owner
                .cloned()
                .unwrap_or_else(|| Rule::built_in("nono's defaults", path))
        };
        paths
            .iter()
            .filter_map(|path| self.expand(rule(path), path))
            .collect()
    }

    fn add_groups(&mut self, loading: &mut Loading<'_>) {
        const MOST_NAMED: usize = 8;
        let (platform, other) = if self.machine.is_macos {
            ("_macos", "_linux")
        } else {
            ("_linux", "_macos")
        };
        let mut unknown = Vec::new();
        for rule in std::mem::take(&mut self.lists.groups) {
            let name = rule.written.as_str();
            if name.ends_with(other) || self.lists.excluded_groups.contains(name) {
                continue;
            }
            if let Some(group) = builtin::GROUPS.iter().find(|group| group.name == name) {
                // A group is no choice of one file.
                let rule = Rule {
                    author: Author::Sandbox,
                    ..rule
                };
                self.lists
                    .read
                    .extend(self.built_in(Some(&rule), group.read));
                self.lists
                    .write
                    .extend(self.built_in(Some(&rule), group.write));
            } else if !builtin::UNRELATED_GROUPS.contains(&name.trim_end_matches(platform)) {
                unknown.push(format!(
                    "nono's group {} is unknown here, so what it grants is left out",
                    rule.text
                ));
            }
        }
        loading.remarks.extend(unknown.into_iter().take(MOST_NAMED));
    }

    pub fn finish(mut self, words: Words, lineage: Lineage, loading: &mut Loading<'_>) -> Nono {
        let lists_a_grant = !self.lists.read.is_empty() || !self.lists.write.is_empty();
        self.add_groups(loading);
        let baseline = if self.machine.is_macos {
            builtin::MACOS_BASELINE
        } else {
            builtin::BASELINE
        };
        self.lists.read.extend(self.built_in(None, baseline));
        self.lists
            .write
            .extend(self.built_in(None, builtin::TEMPORARY));
        let protected = self.built_in(None, builtin::PROTECTED);
        let mut lists = self.lists;
        if let Some(access) = lists.workdir_access {
            let (reads, writes) = (
                access.written.starts_with("read"),
                access.written.ends_with("write"),
            );
            let grant = PathRule::exact(access, self.workdir);
            lists.read.extend(reads.then(|| grant.clone()));
            lists.write.extend(writes.then_some(grant));
        }
        let is_filtered = lists.network_profile.is_some() || !lists.allowed_domains.is_empty();
        if let Some(name) = &lists.network_profile {
            match builtin::network_profile(&name.written) {
                Some(hosts) => lists.allowed_domains.extend(
                    hosts
                        .iter()
                        .map(|host| Rule::built_in(NETWORK_PROFILE, host)),
                ),
                None => loading.remarks.push(format!(
                    "nono's network profile {} is unknown here, so no host counts as allowed by it",
                    name.text
                )),
            }
        }
        lists.allowed_domains.extend(lists.routes.allowed_domains());
        let syntax = if lists.ignores_case {
            names::Syntax::GlobInAnyCase
        } else {
            names::Syntax::Glob
        };
        Nono {
            machine: loading.judged.clone(),
            words,
            lineage,
            read: lists.read.into_iter().collect(),
            write: lists.write.into_iter().collect(),
            lists_a_grant,
            denied: lists.denied.into_iter().collect(),
            protected: protected.into_iter().collect(),
            bypassed: lists.bypassed.into_iter().collect(),
            allow_vars: lists.allow_vars.map(|rules| Names::new(syntax, rules)),
            deny_vars: Names::new(syntax, lists.deny_vars),
            set_vars: lists.set_vars,
            block: lists.block,
            is_filtered,
            has_routes: lists.routes.any_is_enabled(),
            routes: lists.routes.by_host(),
            allowed_domains: Domains::new(domains::Syntax::Usual, lists.allowed_domains),
            denied_domains: Domains::new(domains::Syntax::Usual, lists.denied_domains),
            open_ports: lists.open_ports,

            is_under_omac: false,
        }
    }
}
