//! nono: nothing is readable but what is granted, and the kernel checks real paths.

mod builtin;
mod policy;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use self::policy::Nono;
use super::path_rule::PathRule;
use super::{Dialect, Document, Loading, Notation, Policy, Rule};
use crate::machine::Machine;
use crate::syntax::Node;

pub const DIALECT: Dialect = Dialect {
    name: "nono",
    places: &["/nono/profiles/", ".jsonc"],
    own_keys: &[
        "extends",
        "groups",
        "security.groups",
        READ_FILE,
        "filesystem.allow_file",
        BYPASS,
        BLOCK,
        NETWORK_PROFILE,
        SET_VARS,
    ],
    discover: |machine| {
        let found = find_profile(machine, &[profile_folder(machine)], "default")?;
        let default = || {
            Document::find_or(
                machine,
                &profile_folder(machine).join("default.json"),
                Notation::Json,
                "{}",
            )
        };
        Ok(vec![found.map_or_else(default, Ok)?])
    },
    load,
};

const READ: &str = "filesystem.read";
const READ_FILE: &str = "filesystem.read_file";
const DENY: &str = "filesystem.deny";
const BYPASS: &str = "filesystem.bypass_protection";
const GROUPS: &str = "groups.include";
const BLOCK: &str = "network.block";
const NETWORK_PROFILE: &str = "network.network_profile";
const ALLOW_DOMAIN: &str = "network.allow_domain";
const OPEN_PORT: &str = "network.open_port";
const ALLOW_VARS: &str = "environment.allow_vars";
const SET_VARS: &str = "environment.set_vars";

/// Each key that grants, and whether it lets the sandbox read and write.
const GRANTS: [(&str, bool, bool); 6] = [
    (READ, true, false),
    (READ_FILE, true, false),
    ("filesystem.allow", true, true),
    ("filesystem.allow_file", true, true),
    ("filesystem.write", false, true),
    ("filesystem.write_file", false, true),
];

#[rustfmt::skip]
const OTHER_KEYS: &[&str] = &[
    "meta", "extends", "security", "workdir.access", GROUPS, "groups.exclude", DENY, BYPASS, BLOCK, NETWORK_PROFILE,
    ALLOW_DOMAIN, "network.deny_domain", OPEN_PORT, ALLOW_VARS, "environment.deny_vars", SET_VARS,
];

const MAX_ANCESTORS: usize = 32;

fn profile_folder(machine: &Machine) -> PathBuf {
    machine
        .path_from("XDG_CONFIG_HOME", ".config")
        .join("nono/profiles")
}

fn find_profile(machine: &Machine, folders: &[PathBuf], name: &str) -> Result<Option<Document>> {
    let paths = folders.iter().flat_map(|folder| {
        ["jsonc", "json"].map(|extension| folder.join(format!("{name}.{extension}")))
    });
    { paths }
        .find_map(|path| Document::find(machine, &path).transpose())
        .transpose()
}

fn load(documents: &[Document], loading: &mut Loading<'_>) -> Result<Box<dyn Policy>> {
    let machine = loading.machine;
    let mut nono = Nono::default();
    nono.inherit(&documents[0], loading, &mut 0)?;
    nono.resolve_groups(loading);
    let built_in = |paths: &'static [&str]| {
        paths
            .iter()
            .filter_map(|path| expand(Rule::built_in("nono's defaults", path), path, machine))
    };
    nono.protected.extend(built_in(builtin::PROTECTED));
    nono.read.extend(built_in(builtin::BASELINE));
    nono.write.extend(built_in(builtin::TEMPORARY));
    if let Some(access) = nono.workdir.take() {
        let grant = PathRule::exact(access.clone(), machine.workdir.clone());
        nono.read
            .extend(access.text.starts_with("read").then(|| grant.clone()));
        nono.write
            .extend(access.text.ends_with("write").then_some(grant));
    }
    if let Some(name) = nono
        .network_profile
        .as_ref()
        .filter(|name| builtin::network_profile(&name.text).is_none())
    {
        loading.remarks.push(format!(
            "nono's network profile {} is unknown here, so no host counts as allowed by it",
            name.text
        ));
    }
    Ok(Box::new(nono))
}

/// nono knows a fixed set of variables, and no braces.
fn expand(rule: Rule, text: &str, machine: &Machine) -> Option<PathRule> {
    let (first, rest) = text.split_once('/').unwrap_or((text, ""));
    let base = match first.strip_prefix('$') {
        None => {
            return (!text.is_empty())
                .then(|| PathRule::globbed(rule, text, &machine.workdir, machine));
        }
        Some("HOME") => machine.home.clone(),
        Some("WORKDIR") => machine.workdir.clone(),
        Some("XDG_CONFIG_HOME") => machine.path_from("XDG_CONFIG_HOME", ".config"),
        Some("XDG_DATA_HOME") => machine.path_from("XDG_DATA_HOME", ".local/share"),
        Some("XDG_STATE_HOME") => machine.path_from("XDG_STATE_HOME", ".local/state"),
        Some("XDG_CACHE_HOME") => machine.path_from("XDG_CACHE_HOME", ".cache"),
        Some(name @ ("TMPDIR" | "XDG_RUNTIME_DIR")) => machine.absolute(machine.env.get(name)?),
        Some(_) => return None,
    };
    Some(PathRule::globbed(rule, rest, &base, machine))
}

/// An entry may be limited to a platform, as in `"when": "linux"` or `"when": ["!macos"]`.
fn applies(item: &Node, machine: &Machine) -> bool {
    let platform = if machine.is_macos { "macos" } else { "linux" };
    let holds = |condition: &str| {
        condition.trim_start_matches('!').starts_with(platform) != condition.starts_with('!')
    };
    item.get("when")
        .is_none_or(|when| when.items().iter().filter_map(Node::text).any(holds))
}

impl Nono {
    /// Takes in the document's parents, and then the document.
    fn inherit(
        &mut self,
        document: &Document,
        loading: &mut Loading<'_>,
        ancestors: &mut usize,
    ) -> Result<()> {
        let machine = loading.machine;
        let known: Vec<&str> = GRANTS
            .iter()
            .map(|grant| grant.0)
            .chain(OTHER_KEYS.iter().copied())
            .collect();
        document.check_keys("nono", &known, &mut loading.remarks)?;
        let beside = document
            .path
            .as_deref()
            .and_then(Path::parent)
            .map(Path::to_owned);
        let folders: Vec<PathBuf> = beside
            .into_iter()
            .chain([profile_folder(machine)])
            .collect();
        for item in document.root.items_at("extends") {
            let name = document.item("extends", item, "")?.text;
            *ancestors += 1;
            if *ancestors > MAX_ANCESTORS {
                bail!(
                    "the profile {} extends itself, or more than {MAX_ANCESTORS} others",
                    document.label
                );
            }
            let on_disk = find_profile(machine, &folders, &name)?
                .filter(|parent| parent.path != document.path);
            let parent = match (on_disk, builtin::profile(&name)) {
                (Some(parent), _) => parent,
                (None, Some(text)) => Document::parse(text.as_bytes(), None, name)?,
                (None, None) => {
                    bail!(
                        "the profile {} extends {name}, which is neither a file nor built in",
                        document.label
                    )
                }
            };
            self.inherit(&parent, loading, ancestors)?;
        }
        self.add(document, machine)?;
        let platform = if machine.is_macos {
            "platform_overrides.macos"
        } else {
            "platform_overrides.linux"
        };
        let Some(root) = document.section(platform)?.cloned() else {
            return Ok(());
        };
        self.add(
            &Document {
                root,
                path: document.path.clone(),
                label: document.label.clone(),
                ..*document
            },
            machine,
        )
    }

    fn add(&mut self, document: &Document, machine: &Machine) -> Result<()> {
        let rules = |key: &str, inner_key: &str| -> Result<Vec<Rule>> {
            document
                .list(key)?
                .iter()
                .filter(|item| applies(item, machine))
                .map(|item| document.item(key, item, inner_key))
                .collect()
        };
        let paths = |key: &str| -> Result<Vec<PathRule>> {
            Ok(rules(key, "path")?
                .into_iter()
                .filter_map(|rule| expand(rule.clone(), &rule.text, machine))
                .collect())
        };
        for (key, reads, writes) in GRANTS {
            let grants = paths(key)?;
            self.lists_a_grant |= !grants.is_empty();
            self.read.extend(grants.iter().filter(|_| reads).cloned());
            self.write.extend(grants.into_iter().filter(|_| writes));
        }
        self.denied.extend(paths(DENY)?);
        self.bypassed.extend(paths(BYPASS)?);
        self.groups
            .extend([rules(GROUPS, "name")?, rules("security.groups", "name")?].concat());
        self.excluded_groups
            .extend(rules("groups.exclude", "name")?);
        let access = document.choice("workdir.access", &["none", "read", "write", "readwrite"])?;
        self.workdir = access
            .filter(|access| access.text != "none")
            .or(self.workdir.take());
        if document.node(ALLOW_VARS)?.is_some() {
            self.allow_vars
                .get_or_insert_default()
                .extend(document.rules(ALLOW_VARS)?);
        }
        self.ignores_case |= document.flag("environment.case_insensitive_vars")? == Some(true);
        self.deny_vars
            .extend(document.rules("environment.deny_vars")?);
        self.set_vars.extend(
            document
                .root
                .entries_at(SET_VARS)
                .map(|(name, node)| document.rule(SET_VARS, name, node)),
        );
        self.is_blocked |= document.flag(BLOCK)? == Some(true);
        if let Some(node) = document.root.at(NETWORK_PROFILE) {
            self.network_profile = node
                .text()
                .map(|name| document.rule(NETWORK_PROFILE, name, node));
        }
        for key in [ALLOW_DOMAIN, "network.proxy_allow", "network.allow_proxy"] {
            self.allowed_domains.extend(rules(key, "domain")?);
        }
        self.denied_domains
            .extend(rules("network.deny_domain", "domain")?);
        for key in [
            OPEN_PORT,
            "network.connect_port",
            "network.port_allow",
            "network.allow_port",
        ] {
            self.open_ports.extend(document.ports(key)?);
        }
        Ok(())
    }

    fn resolve_groups(&mut self, loading: &mut Loading<'_>) {
        let machine = loading.machine;
        let (platform, other_platform) = if machine.is_macos {
            ("_macos", "_linux")
        } else {
            ("_linux", "_macos")
        };
        let is_active = |rule: &&Rule| {
            !rule.text.ends_with(other_platform)
                && !self
                    .excluded_groups
                    .iter()
                    .any(|excluded| excluded.text == rule.text)
        };
        for rule in self.groups.iter().filter(is_active) {
            let grants = |paths: &'static [&str]| {
                paths
                    .iter()
                    .filter_map(|path| expand(rule.clone(), path, machine))
            };
            if let Some(group) = builtin::GROUPS.iter().find(|group| group.name == rule.text) {
                self.read.extend(grants(group.read));
                self.write.extend(grants(group.write));
            } else if !builtin::UNRELATED_GROUPS.contains(&rule.text.trim_end_matches(platform)) {
                loading.remarks.push(format!(
                    "nono's group {} is unknown here, so what it grants is left out",
                    rule.text
                ));
            }
        }
    }
}
