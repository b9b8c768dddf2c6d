//! Codex: a permissions profile maps paths to `read`, `write` or `deny`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::path_rule::{PathRule, covering};
use super::srt::matches_domain;
use super::{Barrier, Dialect, Document, Edit, Exposure, Loading, Notation, Policy, Rule};
use crate::machine::Machine;
use crate::secret::Host;
use crate::syntax::{Node, glob};

pub const DIALECT: Dialect = Dialect {
    name: "codex",
    places: &["/.codex/", ".toml"],
    own_keys: &[DEFAULT, "sandbox_mode", "sandbox_workspace_write", "shell_environment_policy", "permissions"],
    discover: |machine| {
        let path = machine.path_from("CODEX_HOME", ".codex").join("config.toml");
        Ok(vec![Document::find_or(machine, &path, Notation::Toml, "{}")?])
    },
    load,
};

const DEFAULT: &str = "default_permissions";
const INHERIT: &str = "shell_environment_policy.inherit";
const EXCLUDE: &str = "shell_environment_policy.exclude";
const INCLUDE_ONLY: &str = "shell_environment_policy.include_only";
const SET: &str = "shell_environment_policy.set";
const KEEP_SECRETS: &str = "shell_environment_policy.ignore_default_excludes";
const PROXY: &str = "features.network_proxy";
const LEGACY_NETWORK: &str = "sandbox_workspace_write.network_access";
const KEYS: &[&str] = &[
    DEFAULT,
    "permissions",
    "sandbox_mode",
    "model",
    INHERIT,
    EXCLUDE,
    INCLUDE_ONLY,
    SET,
    KEEP_SECRETS,
    PROXY,
    LEGACY_NETWORK,
];

/// The name of the permissions profile that fixes create, when there is none to change.
const NEW_PROFILE: &str = "registries";
const MINIMAL: &[&str] = &["/bin", "/sbin", "/usr", "/etc", "/lib", "/lib64"];
const CORE_VARIABLES: &[&str] =
    &["HOME", "LOGNAME", "PATH", "SHELL", "USER", "USERNAME", "TMPDIR", "TEMP", "TMP", "LANG", "LC_ALL", "LC_CTYPE"];
const MAX_ANCESTORS: usize = 32;

#[derive(Default)]
struct Codex {
    /// The user's permissions profile, or the built-in one, whose name starts with `:`.
    profile: String,
    read: Vec<PathRule>,
    write: Vec<PathRule>,
    denied: Vec<PathRule>,
    is_legacy: bool,
    has_network: bool,
    has_proxy: bool,
    allowed_domains: Vec<Rule>,
    denied_domains: Vec<Rule>,
    inherit: Option<Rule>,
    drops_secrets: bool,
    /// Set first, then excluded.
    replaced_variables: Vec<Rule>,
    include_only: Vec<Rule>,
}

fn load(documents: &[Document], loading: &mut Loading<'_>) -> Result<Box<dyn Policy>> {
    let (document, machine) = (&documents[0], loading.machine);
    // Codex's own file may hold nothing that bears on the sandbox.
    let is_own_file = document.path.as_deref().is_some_and(|path| path.ends_with("config.toml"));
    document
        .check_keys("codex", KEYS, &mut loading.remarks)
        .or_else(|error| if is_own_file { Ok(()) } else { Err(error) })?;
    let mode = document.choice("sandbox_mode", &["read-only", "workspace-write", "danger-full-access"])?;
    let named = document.root.text_at(DEFAULT);
    let profile = named.unwrap_or(match mode.as_ref().map(|mode| mode.text.as_str()) {
        Some("read-only") => ":read-only",
        Some("danger-full-access") => ":danger-full-access",
        _ => ":workspace",
    });
    let set = document.root.entries_at(SET).map(|(name, node)| document.rule(SET, name, node));
    let mut codex = Codex {
        profile: profile.to_owned(),
        is_legacy: named.is_none(),
        has_network: named.is_none() && profile == ":workspace" && document.flag(LEGACY_NETWORK)? == Some(true),
        has_proxy: document
            .root
            .at(PROXY)
            .is_some_and(|proxy| proxy.text().or(proxy.text_at("enabled")) == Some("true")),
        inherit: document.choice(INHERIT, &["all", "core", "none"])?.filter(|inherit| inherit.text != "all"),
        drops_secrets: document.flag(KEEP_SECRETS)? == Some(false),
        replaced_variables: set.chain(document.rules(EXCLUDE)?).collect(),
        include_only: document.rules(INCLUDE_ONLY)?,
        ..Codex::default()
    };
    codex.add_profile(document, profile, loading, 0)?;
    if codex.is_legacy {
        let roots = document.rules("sandbox_workspace_write.writable_roots")?.into_iter();
        codex.write.extend(roots.map(|rule| PathRule::exact(rule.clone(), machine.absolute(&rule.text))));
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
    fn add_profile(&mut self, document: &Document, name: &str, loading: &mut Loading<'_>, depth: usize) -> Result<()> {
        let (read, write): (&[&str], &[&str]) = match name {
            ":read-only" => (&[":root"], &[]),
            ":workspace" => (&[":root"], &[":workspace_roots", ":slash_tmp", ":tmpdir"]),
            ":danger-full-access" => (&[":root"], &[":root"]),
            _ => return self.add_users_profile(document, name, loading, depth),
        };
        let grants = |names: &[&str]| -> Vec<PathRule> {
            let folders = names.iter().filter_map(|name| special_folders(name, loading.machine)).flatten();
            folders.map(|folder| PathRule::exact(Rule::built_in("Codex's permissions", name), folder)).collect()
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
        let Some(profile) = document.section("permissions")?.and_then(|all| all.get(name)) else {
            bail!("the profile {} has no permissions named {name}", document.label);
        };
        if depth > MAX_ANCESTORS {
            bail!("in the profile {}, the permissions {name} extend themselves", document.label);
        }
        if let Some(parent) = profile.text_at("extends") {
            self.add_profile(document, parent, loading, depth + 1)?;
        }
        let key = format!("permissions.{name}.filesystem");
        for (path, access) in profile.entries_at("filesystem").filter(|(path, _)| *path != "glob_scan_max_depth") {
            if !path.starts_with(['/', '~', ':']) {
                return Err(document.invalid(&key, access, "keyed by paths that start with /, ~ or :"));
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
        self.has_network = profile.text_at("network.enabled").map_or(self.has_network, |enabled| enabled == "true");
        for (domain, verdict) in profile.entries_at("network.domains") {
            let rules =
                if verdict.text() == Some("allow") { &mut self.allowed_domains } else { &mut self.denied_domains };
            rules.push(document.rule(&format!("permissions.{name}.network.domains"), domain, verdict));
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
        let entries = match special_folders(path, machine) {
            Some(folders) => {
                folders.iter().map(|folder| PathRule::globbed(rule.clone(), below, folder, machine)).collect()
            }
            None if path.starts_with(':') => {
                loading.remarks.push(format!("Codex's special path {path} is unknown here, and is left out"));
                Vec::new()
            }
            None if below == "." => vec![PathRule::globbed(rule.clone(), path, Path::new("/"), machine)],
            None => vec![PathRule::globbed(rule.clone(), below, &machine.absolute(path), machine)],
        };
        // A profile's entry replaces its parent's for the same path.
        let is_replaced = |old: &PathRule| {
            !old.is_glob()
                && old.rule.key != rule.key
                && entries.iter().any(|new| !new.is_glob() && new.path == old.path)
        };
        for rules in [&mut self.read, &mut self.write, &mut self.denied] {
            rules.retain(|old| !is_replaced(old));
        }
        match access.text() {
            Some("read") => self.read.extend(entries),
            Some("write") => self.write.extend(entries),
            Some("deny" | "none") => self.denied.extend(entries),
            _ => return Err(document.invalid(&rule.key, access, "read, write or deny for each path")),
        }
        Ok(())
    }

    /// Sets a key in the user's permissions profile, which is created if there is none.
    fn edits(&self, keys: &[&str], value: impl Into<serde_json::Value>) -> Vec<Edit> {
        let is_built_in = self.profile.starts_with(':');
        let name = if is_built_in { NEW_PROFILE } else { &self.profile };
        let set = |keys: &[&str], value| {
            Edit::Set(["permissions", name].iter().chain(keys).map(|key| key.to_string()).collect(), value)
        };
        let parent = if self.profile == ":read-only" { ":read-only" } else { ":workspace" };
        let network = self.has_network.then(|| set(&["network", "enabled"], true.into()));
        let creation = [Edit::set(DEFAULT, name), set(&["extends"], parent.into())].into_iter().chain(network);
        creation.filter(|_| is_built_in).chain([set(keys, value.into())]).collect()
    }

    fn depth(machine: &Machine, rules: &[PathRule], path: &Path) -> Option<usize> {
        let covering = rules.iter().filter(|rule| rule.covers(machine, path));
        covering.map(|rule| if rule.is_glob() { usize::MAX } else { rule.real(machine).components().count() }).max()
    }

    /// The denials over the path that no deeper `write` reopens. A deeper `read` reopens none.
    fn denials(&self, machine: &Machine, path: &Path) -> Vec<&Rule> {
        let write_depth = Self::depth(machine, &self.write, path);
        let stands = |rule: &&PathRule| {
            Self::depth(machine, std::slice::from_ref(rule), path).is_some_and(|depth| Some(depth) >= write_depth)
        };
        self.denied.iter().filter(stands).map(|rule| &rule.rule).collect()
    }

    fn grant(&self, machine: &Machine, path: &Path) -> Option<&PathRule> {
        self.read
            .iter()
            .chain(&self.write)
            .filter(|rule| rule.covers(machine, path))
            .max_by_key(|rule| rule.path.as_os_str().len())
    }
}

impl Policy for Codex {
    fn file(&self, machine: &Machine, path: &Path, grant: &Path) -> Option<Barrier> {
        let real = machine.files.resolve(path);
        let is_listed = self.grant(machine, path).is_some() && self.grant(machine, &real).is_some();
        let edits =
            if is_listed { Vec::new() } else { self.edits(&["filesystem", &machine.abbreviate(grant)], "read") };
        let mut denials = [self.denials(machine, path), self.denials(machine, &real)].concat();
        denials.dedup();
        let field = format!("permissions.{}.filesystem", self.profile);
        Barrier::denied_by(denials, &edits)
            .map(|barrier| Barrier { refuses_access: true, ..barrier })
            .or_else(|| (!is_listed).then(|| Barrier::new("no grant covers it", &field, edits)))
    }

    fn exposure(&self, machine: &Machine, path: &Path) -> Option<Exposure> {
        let real = machine.files.resolve(path);
        let grant = self.grant(machine, &real).filter(|_| self.denials(machine, &real).is_empty())?;
        let place = if self.file(machine, path, path).is_some() { real.as_path() } else { path };
        Some(Exposure {
            path: place.to_owned(),
            grant: Some(grant.rule.clone()),
            field: if self.profile.starts_with(':') {
                DEFAULT.to_owned()
            } else {
                format!("permissions.{}.filesystem", self.profile)
            },
            is_opted_in: grant.names(machine, &real),
            closing: self.edits(&["filesystem", &machine.abbreviate(place)], "deny"),
        })
    }

    fn writer(&self, machine: &Machine, path: &Path) -> Option<Rule> {
        let real = machine.files.resolve(path);
        let is_writable = self.denials(machine, &real).is_empty()
            && Self::depth(machine, &self.write, &real) >= Self::depth(machine, &self.read, &real);
        covering(&self.write, machine, &real).pop().filter(|_| is_writable).cloned()
    }

    fn variable(&self, name: &str) -> Option<Barrier> {
        let upper = name.to_ascii_uppercase();
        let fits = |rule: &&Rule| glob::matches_name(&rule.text.to_ascii_uppercase(), &upper);
        let is_uninherited =
            self.inherit.as_ref().is_some_and(|inherit| inherit.text == "none" || !CORE_VARIABLES.contains(&name));
        let is_secret = self.drops_secrets && ["KEY", "SECRET", "TOKEN"].iter().any(|word| upper.contains(word));
        let is_left_out = !self.include_only.is_empty() && !self.include_only.iter().any(|rule| fits(&rule));
        let obstacles = [
            (is_uninherited, INHERIT, "is not all", Edit::set(INHERIT, "all")),
            (is_secret, KEEP_SECRETS, "is false", Edit::set(KEEP_SECRETS, true)),
            (is_left_out, INCLUDE_ONLY, "lacks it", Edit::append(INCLUDE_ONLY, name)),
        ];
        let obstacles: Vec<_> = obstacles.into_iter().filter(|obstacle| obstacle.0).collect();
        let edits: Vec<Edit> = obstacles.iter().map(|obstacle| obstacle.3.clone()).collect();
        let barrier = Barrier::denied_by(self.replaced_variables.iter().filter(fits), &edits).or_else(|| {
            obstacles.first().map(|(_, key, state, _)| Barrier::new(format!("{key} {state}"), key, edits))
        })?;
        Some(Barrier { overwrites: barrier.field == SET, ..barrier })
    }

    fn host(&self, host: &Host) -> Option<Barrier> {
        // `**.suffix` includes the suffix itself.
        let fits = |rule: &&Rule| {
            rule.text
                .strip_prefix("**.")
                .map_or_else(|| matches_domain(&rule.text, host), |suffix| host.is_within(suffix))
        };
        let is_unlisted = (self.has_proxy || !self.has_network) && !self.allowed_domains.iter().any(|rule| fits(&rule));
        let mut edits =
            if is_unlisted { self.edits(&["network", "domains", host.name()], "allow") } else { Vec::new() };
        let field = if self.profile.starts_with(':') {
            DEFAULT.to_owned()
        } else {
            format!("permissions.{}.network", self.profile)
        };
        if !self.has_network {
            // With the proxy, so that only the listed hosts open.
            edits.extend(self.edits(&["network", "enabled"], true).pop());
            edits.extend((!self.has_proxy).then(|| Edit::set(PROXY, true)));
            edits.extend(self.denied_domains.iter().filter(fits).cloned().map(Edit::Remove));
            return Some(Barrier::new("the network is off", &field, edits));
        }
        Barrier::denied_by(self.denied_domains.iter().filter(|rule| self.has_proxy && fits(rule)), &edits)
            .or_else(|| is_unlisted.then(|| Barrier::new(format!("it is not in {field}.domains"), &field, edits)))
    }
}
