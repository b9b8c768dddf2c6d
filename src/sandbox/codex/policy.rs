//! What a loaded Codex configuration lets through.

use std::path::Path;

use serde_json::Value;

use super::variables::Variables;
use super::{DEFAULT, PROXY, WRITABLE_ROOTS};
use crate::machine::Machine;
use crate::sandbox::path_rule::{PathRule, covering};
use crate::sandbox::srt::matches_domain;
use crate::sandbox::{Barrier, Edit, Exposure, Mask, Policy, Rule};
use crate::secret::Host;
use crate::text::paths::{covers, rebase};

/// The name of the permissions profile that fixes create, when there is none to change.
const NEW_PROFILE: &str = "registries";
/// The tool resolves no names, so it cannot tell whether this applies.
const PRIVATE_ADDRESS: &str =
    " (a name with a private address also needs network.allow_local_binding)";

#[derive(Default)]
pub(super) struct Codex {
    /// The user's permissions profile, or the built-in one, whose name starts with `:`.
    pub profile: String,
    pub read: Vec<PathRule>,
    pub write: Vec<PathRule>,
    pub denied: Vec<PathRule>,
    pub has_network: bool,
    pub has_proxy: bool,
    pub allowed_domains: Vec<Rule>,
    pub denied_domains: Vec<Rule>,
    pub variables: Variables,
}

impl Codex {
    fn is_built_in(&self) -> bool {
        self.profile.starts_with(':')
    }

    fn field(&self, table: &str) -> String {
        if self.is_built_in() {
            DEFAULT.to_owned()
        } else {
            format!("permissions.{}.{table}", self.profile)
        }
    }

    /// Sets a key in the user's permissions profile. A new one keeps what `sandbox_workspace_write` gave.
    fn edits(&self, keys: &[&str], value: impl Into<Value>) -> Vec<Edit> {
        let name = if self.is_built_in() {
            NEW_PROFILE
        } else {
            &self.profile
        };
        let set = |keys: &[&str], value| {
            Edit::Set(
                ["permissions", name]
                    .iter()
                    .chain(keys)
                    .map(|key| key.to_string())
                    .collect(),
                value,
            )
        };
        let parent = if self.profile == ":read-only" {
            ":read-only"
        } else {
            ":workspace"
        };
        let network = self
            .has_network
            .then(|| set(&["network", "enabled"], true.into()));
        let roots = self
            .write
            .iter()
            .filter(|root| root.rule.key == WRITABLE_ROOTS);
        let creation = [Edit::set(DEFAULT, name), set(&["extends"], parent.into())]
            .into_iter()
            .chain(network)
            .chain(roots.map(|root| set(&["filesystem", &root.rule.text], "write".into())));
        creation
            .filter(|_| self.is_built_in())
            .chain([set(keys, value.into())])
            .collect()
    }

    fn depth(machine: &Machine, rules: &[PathRule], path: &Path) -> Option<usize> {
        let covering = rules.iter().filter(|rule| rule.covers(machine, path));
        covering
            .map(|rule| rule.real(machine).components().count())
            .max()
    }

    /// A glob denies regular files alone. Below a denied folder, `write` reopens a path and `read` does not.
    fn denials(&self, machine: &Machine, path: &Path) -> Vec<&PathRule> {
        let write_depth = Self::depth(machine, &self.write, path);
        let stands = |rule: &&PathRule| match rule.is_glob() {
            true => rule.names(machine, path) && rule.names(machine, &machine.files.resolve(path)),
            false => {
                rule.covers(machine, path)
                    && Some(rule.real(machine).components().count()) >= write_depth
            }
        };
        self.denied.iter().filter(stands).collect()
    }

    /// The nearest grant above the path. Each is mounted where it is written, and a `write` also where it leads.
    fn grant(&self, machine: &Machine, path: &Path) -> Option<&PathRule> {
        let read = self.read.iter().filter(|rule| covers(&rule.path, path));
        let write = self.write.iter().filter(|rule| rule.covers(machine, path));
        read.chain(write)
            .max_by_key(|rule| rule.path.as_os_str().len())
    }

    /// The `read` grant that mounts a symlink's target in the link's own place.
    fn mounted_link(&self, machine: &Machine, path: &Path) -> Option<&PathRule> {
        let real = machine.files.resolve(path);
        self.read.iter().find(|rule| {
            let is_in_view = rule
                .path
                .parent()
                .is_some_and(|folder| self.grant(machine, folder).is_some());
            real != path
                && !is_in_view
                && rebase(path, &rule.path, rule.real(machine)).as_ref() == Some(&real)
        })
    }
}

impl Policy for Codex {
    /// bubblewrap mounts nothing on a symlink that the sandbox can see. Under a readable root, `read` mounts nothing.
    fn obstacle_to_start(&self, machine: &Machine) -> Option<String> {
        let is_in_view = |folder: &Path| {
            self.grant(machine, folder).is_some() && self.denials(machine, folder).is_empty()
        };
        let reads_root = self.read.iter().any(|rule| rule.path.parent().is_none());
        let mut mounts = self
            .denied
            .iter()
            .chain(self.read.iter().filter(|_| !reads_root));
        let link = mounts.find(|rule| {
            let is_special = rule.rule.text.starts_with(':');
            !machine.is_macos
                && !is_special
                && rule.is_link(machine)
                && rule.path.parent().is_some_and(is_in_view)
        })?;
        let (Rule { text, key, .. }, target) = (&link.rule, machine.abbreviate(link.real(machine)));
        Some(format!(
            "Codex will not start on Linux: {text} in {key} is a symlink; name {target} instead"
        ))
    }

    fn file(&self, machine: &Machine, path: &Path, grant: &Path) -> Option<Barrier> {
        let real = machine.files.resolve(path);
        let target = if self.mounted_link(machine, path).is_some() {
            path
        } else {
            &real
        };
        let unlisted = [
            (path, grant.to_owned()),
            (target, machine.files.resolve(grant)),
        ]
        .into_iter()
        .find(|(place, _)| self.grant(machine, place).is_none());
        let edits = unlisted
            .map(|(_, grant)| self.edits(&["filesystem", &machine.abbreviate(&grant)], "read"));
        let denials = [self.denials(machine, path), self.denials(machine, target)].concat();
        // Below a denied folder, clients take the file for missing.
        let is_there = machine.is_macos || denials.iter().all(|rule| rule.names(machine, &real));
        let mask = if is_there {
            Mask::Forbidden
        } else {
            Mask::Missing
        };
        let mut rules: Vec<&Rule> = denials.iter().map(|denial| &denial.rule).collect();
        rules.dedup();
        Barrier::denied_by(rules, edits.as_deref().unwrap_or_default())
            .map(|barrier| Barrier { mask, ..barrier })
            .or_else(|| {
                Some(Barrier::new(
                    "no grant covers it",
                    &self.field("filesystem"),
                    edits?,
                ))
            })
    }

    fn exposure(&self, machine: &Machine, path: &Path) -> Option<Exposure> {
        let real = machine.files.resolve(path);
        let place = [path, &real]
            .into_iter()
            .find(|place| self.file(machine, place, place).is_none())?;
        let link = self.mounted_link(machine, place);
        let grant = link.or_else(|| self.grant(machine, &real))?;
        let closing = match link {
            Some(link) if link.path == path => vec![Edit::Remove(link.rule.clone())],
            Some(_) => self.edits(&["filesystem", &machine.abbreviate(path)], "deny"),
            None => self.edits(&["filesystem", &machine.abbreviate(&real)], "deny"),
        };
        Some(Exposure {
            closed_mask: Mask::Forbidden,
            path: place.to_owned(),
            grant: Some(grant.rule.clone()),
            field: self.field("filesystem"),
            is_opted_in: grant.names(machine, &real),
            closing,
        })
    }

    fn writer(&self, machine: &Machine, path: &Path) -> Option<Rule> {
        let real = machine.files.resolve(path);
        let is_writable = self.denials(machine, &real).is_empty()
            && Self::depth(machine, &self.write, &real) >= Self::depth(machine, &self.read, &real);
        covering(&self.write, machine, &real)
            .pop()
            .filter(|_| is_writable)
            .cloned()
    }

    fn variable(&self, name: &str) -> Option<Barrier> {
        self.variables.barrier(name)
    }

    fn host(&self, host: &Host) -> Option<Barrier> {
        // `**.suffix` includes the suffix itself.
        let fits = |rule: &&Rule| {
            rule.text.strip_prefix("**.").map_or_else(
                || matches_domain(&rule.text, host),
                |suffix| host.is_within(suffix),
            )
        };
        let is_unlisted = (self.has_proxy || !self.has_network)
            && !self.allowed_domains.iter().any(|rule| fits(&rule));
        let mut edits = if is_unlisted {
            self.edits(&["network", "domains", host.name()], "allow")
        } else {
            Vec::new()
        };
        let field = self.field("network");
        if !self.has_network {
            // With the proxy, so that only the listed hosts open.
            edits.extend(self.edits(&["network", "enabled"], true).pop());
            edits.extend((!self.has_proxy).then(|| Edit::set(PROXY, true)));
            edits.extend(
                self.denied_domains
                    .iter()
                    .filter(fits)
                    .cloned()
                    .map(Edit::Remove),
            );
            return Some(Barrier::new(
                format!("the network is off{PRIVATE_ADDRESS}"),
                &field,
                edits,
            ));
        }
        Barrier::denied_by(
            self.denied_domains
                .iter()
                .filter(|rule| self.has_proxy && fits(rule)),
            &edits,
        )
        .or_else(|| {
            is_unlisted.then(|| {
                Barrier::new(
                    format!("it is not in {field}.domains{PRIVATE_ADDRESS}"),
                    &field,
                    edits,
                )
            })
        })
    }
}
