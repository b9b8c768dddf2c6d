//! Converts a Codex permissions profile, and the profiles that it extends, into path and host
//! rules.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::layers::{CodexConfig, Found, last_of_each};
use super::proxy_hooks::Hooks;
use super::selection::{FULL_ACCESS, READ_ONLY, Selection, WORKSPACE};
use crate::machine::Machine;
use crate::sandbox::Rule;
use crate::sandbox::loading::Loading;
use crate::sandbox::matching::domains::Domains;
use crate::sandbox::matching::paths::{PathRule, PathRules};
use crate::sandbox::rule::{Author, shown};
use crate::sandbox::words::Words;

pub(super) const LOCAL_BINDING: &str = "allow_local_binding";
pub(super) const LEGACY: &str = "sandbox_workspace_write";
pub(super) const WRITABLE_ROOTS: &str = "sandbox_workspace_write.writable_roots";
/// The `sandbox_workspace_write` options that make a temporary folder read-only, each with the
/// special path that it affects.
pub(super) const EXCLUSIONS: [(&str, &str); 2] = [
    ("exclude_slash_tmp", ":slash_tmp"),
    ("exclude_tmpdir_env_var", ":tmpdir"),
];

const MINIMAL: &[&str] = &["/bin", "/sbin", "/usr", "/etc", "/lib", "/lib64"];
const MAX_ANCESTORS: usize = 32;
/// The limit on the number of path rules. A relative rule is repeated for each workspace root, so a
/// small config can expand enormously.
const MAX_RULES: usize = 200_000;

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Write,
    Deny,
}

/// The file and network access that the selected Codex profile gives, including what it inherits.
#[derive(Default)]
pub(super) struct Permissions {
    pub read: PathRules,
    pub write: PathRules,
    pub denied: PathRules,
    pub has_network: bool,
    /// Whether Codex's proxy may connect to private IP addresses.
    pub allows_local_binding: bool,
    pub allowed_domains: Domains,
    pub denied_domains: Domains,
    pub hooks: Hooks,
}

/// Collects the path rules of a profile and its ancestors, starting with the base profile.
struct PathEntries<'a, 'l> {
    config: &'a CodexConfig,
    loading: &'a mut Loading<'l>,
    roots: Vec<PathBuf>,
    entries: Vec<(PathRule, Access)>,
}

impl Permissions {
    pub fn load(
        selection: &Selection,
        config: &CodexConfig,
        words: &Words,
        loading: &mut Loading<'_>,
    ) -> Result<Self> {
        let machine = loading.machine;
        let lineage = lineage(&selection.name, config)?;
        let mut roots = vec![machine.workdir.clone()];
        roots.extend(
            words
                .values(&["--add-dir"])
                .map(|path| machine.absolute(path)),
        );
        for name in &lineage {
            for (path, found) in config.entries(&["permissions", name, "workspace_roots"]) {
                if found.node.text() == Some("true") {
                    roots.push(machine.absolute(path));
                }
            }
        }
        let mut reader = PathEntries {
            config,
            loading,
            roots,
            entries: Vec::new(),
        };
        let mut permissions = Self {
            hooks: Hooks::load(config, &lineage),
            allows_local_binding: config.is_on(&["features", "network_proxy", LOCAL_BINDING]),
            ..Self::default()
        };
        let mut domains = named_domains(config, &["features", "network_proxy", "domains"]);
        for name in &lineage {
            if name.starts_with(':') {
                reader.add_built_in(name, selection.is_legacy)?;
                permissions.has_network = *name == FULL_ACCESS;
                continue;
            }
            reader.add_profile(name)?;
            if let Some(enabled) = config.text(&["permissions", name, "network", "enabled"]) {
                permissions.has_network = enabled == "true";
            }
            if let Some(allowed) = config.text(&["permissions", name, "network", LOCAL_BINDING]) {
                permissions.allows_local_binding = allowed == "true";
            }
            let keys = ["permissions", name, "network", "domains"];
            domains.extend(named_domains(config, &keys));
        }
        if selection.is_legacy && selection.name == WORKSPACE {
            permissions.has_network = config.is_on(&[LEGACY, "network_access"]);
        }
        for (_, (rule, is_allowed)) in last_of_each(domains) {
            match is_allowed {
                true => permissions.allowed_domains.extend([rule]),
                false => permissions.denied_domains.extend([rule]),
            }
        }
        for (rule, access) in reader.effective_entries() {
            match access {
                Access::Read => permissions.read.push(rule),
                Access::Write => permissions.write.push(rule),
                Access::Deny => permissions.denied.push(rule),
            }
        }
        Ok(permissions)
    }
}

/// Returns the names of a profile and of all the profiles that it extends, base profile first.
fn lineage<'a>(name: &'a str, config: &'a CodexConfig) -> Result<Vec<&'a str>> {
    let label = &config.target.label;
    let mut lineage = vec![name];
    while ![READ_ONLY, WORKSPACE, FULL_ACCESS].contains(&lineage[0]) {
        let (name, shown) = (lineage[0], shown(lineage[0]));
        if config.strongest(&["permissions", name]).is_none() {
            bail!(
                "{label} does not define [permissions.{shown}]; add that table or correct the name"
            );
        }
        if lineage.len() > MAX_ANCESTORS {
            bail!("in {label}, [permissions.{shown}] extends itself; remove the cycle");
        }
        match config.text(&["permissions", name, "extends"]) {
            Some(parent) => lineage.insert(0, parent),
            None => break,
        }
    }
    Ok(lineage)
}

/// Returns each domain in a `domains` table, with its rule and whether the domain is allowed.
fn named_domains<'a>(config: &'a CodexConfig, keys: &[&str]) -> Vec<(&'a str, (Rule, bool))> {
    let key = shown(&keys.join("."));
    let verdict = |(domain, found): (&'a str, Found<'a>)| {
        let is_allowed = found.node.text() == Some("allow");
        (domain, (found.rule(&key, domain), is_allowed))
    };
    config.entries(keys).into_iter().map(verdict).collect()
}

/// Builds a deny rule for a path pattern. In a denial, a trailing `/**` matches the files below the
/// folder. In a grant, it matches the folder itself.
pub(super) fn denial(rule: &Rule, pattern: &str, base: &Path, machine: &Machine) -> PathRule {
    let files = if pattern.ends_with("/**") { "/*" } else { "" };
    PathRule::globbed(rule.clone(), &format!("{pattern}{files}"), base, machine)
}

impl PathEntries<'_, '_> {
    /// Returns the folders that a special `filesystem` key such as `:tmpdir` means, or `None` for
    /// any other key.
    fn special_folders(&self, name: &str) -> Option<Vec<PathBuf>> {
        Some(match name {
            ":root" => vec!["/".into()],
            ":minimal" => MINIMAL.iter().map(PathBuf::from).collect(),
            ":workspace_roots" | ":project_roots" => self.roots.clone(),
            ":slash_tmp" => vec!["/tmp".into()],
            ":tmpdir" => Vec::from_iter(self.loading.machine.path_in("TMPDIR")),
            _ => return None,
        })
    }

    fn add_built_in(&mut self, name: &str, is_legacy: bool) -> Result<()> {
        let machine = &self.loading.judged;
        let mut grants = match name {
            FULL_ACCESS => vec![(":root", Access::Write)],
            _ => vec![(":root", Access::Read)],
        };
        if name == WORKSPACE {
            grants.push((":workspace_roots", Access::Write));
            for (switch, folder) in EXCLUSIONS {
                if !(is_legacy && self.config.is_on(&[LEGACY, switch])) {
                    grants.push((folder, Access::Write));
                }
            }
        }
        for (special, access) in grants {
            for folder in self.special_folders(special).unwrap_or_default() {
                let at = PathRule::exact(
                    Rule::new("Codex's profile", name, Author::Sandbox),
                    folder,
                    machine,
                );
                self.entries.push((at, access));
            }
        }
        if name == WORKSPACE && is_legacy {
            for rule in self.config.rules(WRITABLE_ROOTS)? {
                let at = PathRule::literal(rule, machine);
                self.entries.push((at, Access::Write));
            }
        }
        Ok(())
    }

    fn add_profile(&mut self, name: &str) -> Result<()> {
        let key = format!("permissions.{}.filesystem", shown(name));
        let mut listed = Vec::new();
        for Found { layer, node: table } in self.config.each(&["permissions", name, "filesystem"]) {
            for (path, node) in table.entries() {
                if path == "glob_scan_max_depth" {
                    continue;
                }
                if !path.starts_with(['/', '~', ':']) {
                    let expected = "a table of paths that start with /, ~ or :";
                    return Err(layer.document.invalid(&key, node, expected));
                }
                let entry = |(below, node)| ((path, below), Found { layer, node });
                match node.is_map() {
                    true => listed.extend(node.entries().map(entry)),
                    false => listed.push(entry((".", node))),
                }
            }
        }
        for ((path, below), found) in last_of_each(listed) {
            self.add_path(&key, path, below, found)?;
        }
        Ok(())
    }

    fn add_path(&mut self, key: &str, path: &str, below: &str, found: Found<'_>) -> Result<()> {
        let (document, machine) = (&found.layer.document, &self.loading.judged);
        let access = match found.node.text() {
            Some("read") => Access::Read,
            Some("write") => Access::Write,
            Some("deny" | "none") => Access::Deny,
            _ => {
                return Err(document.invalid(key, found.node, "read, write or deny for each path"));
            }
        };
        let (bases, pattern) = match self.special_folders(path) {
            Some(folders) => (folders, below),
            None if path.starts_with(':') => {
                self.loading.remark(format!(
                    "Codex's special path {} is not recognised, so this check ignores it",
                    shown(path)
                ));
                return Ok(());
            }
            None if below == "." => (vec!["/".into()], path),
            None => (vec![machine.absolute(path)], below),
        };
        let rule = found.rule(key, if below == "." { path } else { below });
        for base in bases {
            let at = match access {
                Access::Deny => denial(&rule, pattern, &base, machine),
                _ => PathRule::globbed(rule.clone(), pattern, &base, machine),
            };
            self.entries.push((at, access));
        }
        if self.entries.len() > MAX_RULES {
            let label = &document.label;
            bail!(
                "{label} expands to more than {MAX_RULES} path rules, which is too many to check"
            );
        }
        Ok(())
    }

    /// Returns the path rules that remain in effect. A profile's entry replaces its parent's entry
    /// for the same path.
    fn effective_entries(mut self) -> Vec<(PathRule, Access)> {
        let profile_of = |at: &PathRule| at.rule.key.rsplit(' ').next().map(str::to_owned);
        let exact = self.entries.iter().filter(|(at, _)| !at.is_glob());
        let last = exact.map(|(at, _)| (at.path.clone(), profile_of(at)));
        let last: HashMap<_, _> = last.collect();
        self.entries
            .retain(|(at, _)| at.is_glob() || last[&at.path] == profile_of(at));
        self.entries
    }
}
