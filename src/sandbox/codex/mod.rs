//! Codex: a permissions profile maps paths to `read`, `write` or `deny`.

mod policy;
mod variables;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use self::policy::Codex;
use self::variables::Variables;
use super::path_rule::PathRule;
use super::{Dialect, Document, Loading, Notation, Policy, Rule};
use crate::machine::Machine;
use crate::syntax::Node;

pub const DIALECT: Dialect = Dialect {
    name: "codex",
    places: &["/.codex/", ".toml"],
    own_keys: &[
        DEFAULT,
        "sandbox_mode",
        "sandbox_workspace_write",
        "shell_environment_policy",
        "permissions",
    ],
    discover: |machine| {
        let path = machine
            .path_from("CODEX_HOME", ".codex")
            .join("config.toml");
        Ok(vec![Document::find_or(
            machine,
            &path,
            Notation::Toml,
            "{}",
        )?])
    },
    load,
};

const DEFAULT: &str = "default_permissions";
const PROXY: &str = "features.network_proxy";
const LEGACY_NETWORK: &str = "sandbox_workspace_write.network_access";
const WRITABLE_ROOTS: &str = "sandbox_workspace_write.writable_roots";
const KEYS: &[&str] = &[
    DEFAULT,
    "permissions",
    "sandbox_mode",
    "model",
    PROXY,
    LEGACY_NETWORK,
];

const MINIMAL: &[&str] = &["/bin", "/sbin", "/usr", "/etc", "/lib", "/lib64"];
const MAX_ANCESTORS: usize = 32;

fn load(documents: &[Document], loading: &mut Loading<'_>) -> Result<Box<dyn Policy>> {
    let (document, machine) = (&documents[0], loading.machine);
    // Codex's own file may hold nothing that bears on the sandbox.
    let is_own_file = document
        .path
        .as_deref()
        .is_some_and(|path| path.ends_with("config.toml"));
    document
        .check_keys(
            "codex",
            &[KEYS, variables::KEYS].concat(),
            &mut loading.remarks,
        )
        .or_else(|error| if is_own_file { Ok(()) } else { Err(error) })?;
    let mode = document.choice(
        "sandbox_mode",
        &["read-only", "workspace-write", "danger-full-access"],
    )?;
    let named = document.root.text_at(DEFAULT);
    let profile = named.unwrap_or(match mode.as_ref().map(|mode| mode.text.as_str()) {
        Some("read-only") => ":read-only",
        Some("danger-full-access") => ":danger-full-access",
        _ => ":workspace",
    });
    let mut codex = Codex {
        profile: profile.to_owned(),
        has_network: named.is_none()
            && profile == ":workspace"
            && document.flag(LEGACY_NETWORK)? == Some(true),
        has_proxy: document
            .root
            .at(PROXY)
            .is_some_and(|proxy| proxy.text().or(proxy.text_at("enabled")) == Some("true")),
        variables: Variables::load(document)?,
        ..Codex::default()
    };
    codex.add_profile(document, profile, loading, 0)?;
    if named.is_none() {
        let roots = document.rules(WRITABLE_ROOTS)?.into_iter();
        codex
            .write
            .extend(roots.map(|rule| PathRule::exact(rule.clone(), machine.absolute(&rule.text))));
    }
    Ok(Box::new(codex))
}

/// The folders that a key of the `filesystem` table stands for, when it starts with `:`.
fn special_folders(name: &str, machine: &Machine) -> Option<Vec<PathBuf>> {
    Some(match name {
        ":root" => vec!["/".into()],
        ":minimal" => MINIMAL.iter().map(PathBuf::from).collect(),
        ":workspace_roots" | ":project_roots" => vec![machine.workdir.clone()],
        ":slash_tmp" => vec!["/tmp".into()],
        ":tmpdir" => Vec::from_iter(machine.env.get("TMPDIR").map(|path| machine.absolute(path))),
        _ => return None,
    })
}

impl Codex {
    fn add_profile(
        &mut self,
        document: &Document,
        name: &str,
        loading: &mut Loading<'_>,
        depth: usize,
    ) -> Result<()> {
        let (read, write): (&[&str], &[&str]) = match name {
            ":read-only" => (&[":root"], &[]),
            ":workspace" => (&[":root"], &[":workspace_roots", ":slash_tmp", ":tmpdir"]),
            ":danger-full-access" => (&[":root"], &[":root"]),
            _ => return self.add_users_profile(document, name, loading, depth),
        };
        let grants = |names: &[&str]| -> Vec<PathRule> {
            let folders = names
                .iter()
                .filter_map(|name| special_folders(name, loading.machine))
                .flatten();
            folders
                .map(|folder| PathRule::exact(Rule::built_in("Codex's permissions", name), folder))
                .collect()
        };
        self.read.extend(grants(read));
        self.write.extend(grants(write));
        self.has_network |= name == ":danger-full-access";
        Ok(())
    }

    fn add_users_profile(
        &mut self,
        document: &Document,
        name: &str,
        loading: &mut Loading<'_>,
        depth: usize,
    ) -> Result<()> {
        let Some(profile) = document
            .section("permissions")?
            .and_then(|all| all.get(name))
        else {
            bail!(
                "the profile {} has no permissions named {name}",
                document.label
            );
        };
        if depth > MAX_ANCESTORS {
            bail!(
                "in the profile {}, the permissions {name} extend themselves",
                document.label
            );
        }
        if let Some(parent) = profile.text_at("extends") {
            self.add_profile(document, parent, loading, depth + 1)?;
        }
        let key = format!("permissions.{name}.filesystem");
        for (path, access) in profile
            .entries_at("filesystem")
            .filter(|(path, _)| *path != "glob_scan_max_depth")
        {
            if !path.starts_with(['/', '~', ':']) {
                return Err(document.invalid(
                    &key,
                    access,
                    "keyed by paths that start with /, ~ or :",
                ));
            }
            for (below, access) in access.entries().chain(access.text().map(|_| (".", access))) {
                self.add_path(
                    document.rule(&key, if below == "." { path } else { below }, access),
                    [path, below],
                    access,
                    document,
                    loading,
                )?;
            }
        }
        self.has_network = profile
            .text_at("network.enabled")
            .map_or(self.has_network, |enabled| enabled == "true");
        for (domain, verdict) in profile.entries_at("network.domains") {
            let rules = if verdict.text() == Some("allow") {
                &mut self.allowed_domains
            } else {
                &mut self.denied_domains
            };
            rules.push(document.rule(
                &format!("permissions.{name}.network.domains"),
                domain,
                verdict,
            ));
        }
        Ok(())
    }

    fn add_path(
        &mut self,
        rule: Rule,
        [path, below]: [&str; 2],
        access: &Node,
        document: &Document,
        loading: &mut Loading<'_>,
    ) -> Result<()> {
        let machine = loading.machine;
        // A denial that ends in `/**` stands for the files below, where a grant stands for the folder.
        let is_denial = matches!(access.text(), Some("deny" | "none"));
        let globbed = |pattern: &str, base: &Path| {
            let files = if is_denial && pattern.ends_with("/**") {
                "/*"
            } else {
                ""
            };
            PathRule::globbed(rule.clone(), &format!("{pattern}{files}"), base, machine)
        };
        let entries = match special_folders(path, machine) {
            Some(folders) => folders
                .iter()
                .map(|folder| globbed(below, folder))
                .collect(),
            None if path.starts_with(':') => {
                loading.remarks.push(format!(
                    "Codex's special path {path} is unknown here, and is left out"
                ));
                Vec::new()
            }
            None if below == "." => vec![globbed(path, Path::new("/"))],
            None => vec![globbed(below, &machine.absolute(path))],
        };
        // A profile's entry replaces its parent's for the same path.
        let is_replaced = |old: &PathRule| {
            !old.is_glob()
                && old.rule.key != rule.key
                && entries
                    .iter()
                    .any(|new| !new.is_glob() && new.path == old.path)
        };
        for rules in [&mut self.read, &mut self.write, &mut self.denied] {
            rules.retain(|old| !is_replaced(old));
        }
        match access.text() {
            Some("read") => self.read.extend(entries),
            Some("write") => self.write.extend(entries),
            _ if is_denial => self.denied.extend(entries),
            _ => {
                return Err(document.invalid(
                    &rule.key,
                    access,
                    "read, write or deny for each path",
                ));
            }
        }
        Ok(())
    }
}
