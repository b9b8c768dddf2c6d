//! What a loaded Codex configuration lets through.

use std::net::IpAddr;
use std::path::Path;

use super::advice::set_in;
use super::selection::FULL_ACCESS;
use super::{Codex, PROXY};
use crate::machine::Machine;
use crate::sandbox::matching::paths::{PathRule, PathRules, entries};
use crate::sandbox::{Barrier, Edit, Exposure, Interception, Mask, Policy, Rule};
use crate::secret::Host;
use crate::text::paths::{covers, rebase};

/// The tool resolves no names, so it cannot tell whether this applies.
const PRIVATE_ADDRESS: &str = " (a private address needs allow_local_binding too)";

fn depth(machine: &Machine, rule: &PathRule) -> usize {
    rule.real(machine).components().count()
}

fn deepest(machine: &Machine, rules: &PathRules, path: &Path) -> Option<usize> {
    rules
        .covering(machine, path)
        .into_iter()
        .map(|rule| depth(machine, rule))
        .max()
}

impl Codex {
    /// A glob denies regular files alone. Below a denied folder, `write` reopens a path and `read` does not.
    pub(super) fn denials(&self, machine: &Machine, path: &Path) -> Vec<&PathRule> {
        let write_depth = deepest(machine, &self.permissions.write, path);
        let mut denials = self.permissions.denied.covering(machine, path);
        denials.retain(|rule| rule.is_glob() || Some(depth(machine, rule)) >= write_depth);
        denials.extend(self.required.covering(machine, path));
        denials.retain(|rule| {
            !rule.is_glob()
                || (rule.names(machine, path) && rule.names(machine, &machine.files.resolve(path)))
        });
        denials
    }

    /// The nearest grant above the path. Each is mounted where it is written, and a `write` also where it leads.
    fn grant(&self, machine: &Machine, path: &Path) -> Option<&PathRule> {
        let mut grants = self.permissions.read.exactly_covering(machine, path);
        grants.retain(|rule| covers(&rule.path, path));
        grants.extend(self.permissions.write.exactly_covering(machine, path));
        grants
            .into_iter()
            .max_by_key(|rule| rule.path.as_os_str().len())
    }

    pub(super) fn has_folder_in_view(&self, machine: &Machine, path: &Path) -> bool {
        path.parent()
            .is_some_and(|folder| self.grant(machine, folder).is_some())
    }

    /// The `read` grant that mounts a symlink's target in the link's own place.
    fn mounted_link(&self, machine: &Machine, path: &Path) -> Option<&PathRule> {
        let real = machine.files.resolve(path);
        if real == path {
            return None;
        }
        self.permissions
            .read
            .exactly_covering(machine, path)
            .into_iter()
            .find(|rule| {
                let leads_there =
                    rebase(path, &rule.path, rule.real(machine)).as_ref() == Some(&real);
                leads_there && !self.has_folder_in_view(machine, &rule.path)
            })
    }
}

impl Policy for Codex {
    fn file(&self, path: &Path, grant: &Path) -> Option<Barrier> {
        let machine = &*self.machine;
        let real = machine.files.resolve(path);
        let target = if self.mounted_link(machine, path).is_some() {
            path
        } else {
            &real
        };
        let granting =
            |place: &Path| self.edits(&["filesystem", &machine.abbreviate(place)], "read");
        let edits = if self.grant(machine, path).is_none() {
            granting(grant)
        } else if self.grant(machine, target).is_none() {
            granting(&machine.files.resolve(grant))
        } else {
            Vec::new()
        };
        let mut denials = self.denials(machine, path);
        if target != path {
            denials.extend(self.denials(machine, target));
        }
        let mut rules = entries(&denials);
        rules.dedup();
        if let Some(barrier) = Barrier::denied_by(rules, &edits) {
            // A denied folder cannot even be searched, unless a grant to write reopens an entry of it.
            let is_denied = |folder: &Path| denials.iter().any(|rule| rule.names(machine, folder));
            let mut writable = self.permissions.write.iter();
            let is_there = denials.iter().all(|rule| rule.names(machine, &real));
            let mask = if is_there {
                Mask::Forbidden
            } else if writable.any(|rule| rule.path.parent().is_some_and(is_denied)) {
                Mask::Missing
            } else {
                Mask::Sealed
            };
            return Some(barrier.masked_as(mask.or_sealed(machine)));
        }
        if edits.is_empty() {
            return None;
        }
        let barrier = Barrier::new("no grant covers it", &self.field("filesystem"), edits);
        Some(barrier.masked_as(Mask::Missing.or_sealed(machine)))
    }

    fn exposure(&self, path: &Path) -> Option<Exposure> {
        let machine = &*self.machine;
        let real = machine.files.resolve(path);
        let place = [path, &real]
            .into_iter()
            .find(|place| self.file(place, place).is_none())?;
        let link = self.mounted_link(machine, place);
        let grant = link.or_else(|| self.grant(machine, &real))?;
        let names_file = grant.names(machine, &real);
        let denying =
            |place: &Path| self.edits(&["filesystem", &machine.abbreviate(place)], "deny");
        let mut closing = match link {
            Some(link) if link.path == path => vec![Edit::Remove(link.rule.clone())],
            Some(_) => denying(path),
            None => denying(&real),
        };
        // A stronger layer's entry for the same path would replace the denial.
        if link.is_none()
            && names_file
            && grant.rule.file.as_deref() != self.config.target.path.as_deref()
        {
            closing.insert(0, Edit::Remove(grant.rule.clone()));
        }
        let mut shown_grant = grant.rule.clone();
        if let Some(Edit::Remove(rule)) = &self.selection.outranking
            && self.selection.is_built_in()
        {
            shown_grant = rule.clone();
        }
        Some(Exposure {
            path: place.to_owned(),
            grant: Some(shown_grant),
            field: self.field("filesystem"),
            is_opted_in: names_file && grant.rule.is_users(),
            is_unconfined: self.selection.name == FULL_ACCESS,
            closing,
            closed_mask: Mask::Forbidden.or_sealed(machine),
        })
    }

    fn writer(&self, path: &Path) -> Option<Rule> {
        let machine = &*self.machine;
        let real = machine.files.resolve(path);
        let permissions = &self.permissions;
        let grant = permissions
            .write
            .covering(machine, &real)
            .into_iter()
            .max_by_key(|rule| depth(machine, rule))?;
        let is_narrowed = deepest(machine, &permissions.read, &real) > Some(depth(machine, grant));
        // Codex keeps the git folder at the top of each writable folder read-only.
        let is_git_folder = real.starts_with(grant.real(machine).join(".git"));
        if self.selection.name == FULL_ACCESS
            || is_git_folder
            || is_narrowed
            || !self.denials(machine, &real).is_empty()
        {
            return None;
        }
        Some(grant.rule.clone())
    }

    fn variable(&self, name: &str) -> Option<Barrier> {
        self.variables.barrier(name)
    }

    fn export(&self, name: &str, value: &str) -> Option<Barrier> {
        self.variables.barrier_to_value(name, value)
    }

    fn host(&self, host: &Host) -> Option<Barrier> {
        let permissions = &self.permissions;
        let is_filtered = self.has_proxy || !permissions.has_network;
        if !is_filtered || self.selection.name == FULL_ACCESS {
            return None;
        }
        let denials = permissions.denied_domains.matching(host);
        let mut edits = Vec::new();
        if !permissions.allowed_domains.has(host) {
            edits = self.allowing(host);
        }
        let field = self.field("network");
        if !permissions.has_network && self.preparation.goes_by_trust {
            let edits = self.preparation.edits.clone();
            return Some(Barrier::new("the network is off", &field, edits).deliberate());
        }
        if !permissions.has_network {
            if edits.is_empty() {
                edits = self.preparation.edits.clone();
            }
            edits.push(set_in(
                &self.preparation.profile,
                &["network", "enabled"],
                true,
            ));
            // With the proxy, so that only the listed hosts open.
            if !self.has_proxy {
                edits.push(self.enabling_proxy());
            }
            edits.extend(denials.into_iter().cloned().map(Edit::Remove));
            return Some(Barrier::new("the network is off", &field, edits).deliberate());
        }
        if let Some(barrier) = Barrier::denied_by(denials, &edits) {
            return Some(barrier);
        }
        (!edits.is_empty()).then(|| {
            Barrier::new(
                format!("it is not in {field}.domains{PRIVATE_ADDRESS}"),
                &field,
                edits,
            )
        })
    }

    fn address(&self, _: &Host, address: IpAddr) -> Option<Barrier> {
        let is_private = match address {
            // 100.64.0.0/10 is that of many VPNs.
            IpAddr::V4(own) => {
                own.is_private()
                    || own.is_link_local()
                    || matches!(own.octets(), [100, 64..128, ..])
            }
            IpAddr::V6(own) => own.is_unique_local() || own.is_unicast_link_local(),
        };
        let keys = ["network", super::launcher::LOCAL_BINDING];
        let is_allowed = !self.has_proxy
            || self.selection.name == FULL_ACCESS
            || self.permissions.allows_local_binding;
        let field = self.field(&keys.join("."));
        ((is_private || address.is_loopback()) && !is_allowed)
            .then(|| Barrier::new(format!("{field} is off"), &field, self.edits(&keys, true)))
    }

    fn interception(&self, host: &Host) -> Option<Interception> {
        let hooks = &self.permissions.hooks;
        hooks.interception(host).filter(|_| self.has_proxy)
    }

    fn way_to_command(&self, name: &str) -> Option<String> {
        let is_inherited = self
            .variables
            .inherits(name)
            .then(|| "shell_environment_policy passes it".to_owned());
        self.way_out().or(is_inherited)
    }

    fn can_hide_folder(&self, folder: &Path) -> bool {
        let may_be_inside = |rule: &PathRule| {
            covers(folder, &rule.path) || (rule.is_glob() && covers(&rule.path, folder))
        };
        !self
            .permissions
            .denied
            .iter()
            .chain(self.required.iter())
            .any(may_be_inside)
    }

    fn reopening(&self, folder: &Path, is_writable: bool) -> Option<Vec<Edit>> {
        // Below a denied folder, only `write` reopens a path.
        is_writable.then(|| self.edits(&["filesystem", &self.machine.abbreviate(folder)], "write"))
    }
}

impl Codex {
    /// With a built-in profile and a network, the proxy's own list is the smaller change.
    fn allowing(&self, host: &Host) -> Vec<Edit> {
        let has_table = self
            .config
            .each(&["features", "network_proxy"])
            .iter()
            .all(|found| found.node.is_map());
        if self.selection.is_built_in() && self.permissions.has_network && has_table {
            let keys = ["features", "network_proxy", "domains", host.name()].map(str::to_owned);
            return vec![Edit::Set(keys.to_vec(), "allow".into())];
        }
        self.edits(&["network", "domains", host.name()], "allow")
    }

    fn enabling_proxy(&self) -> Edit {
        match self.config.strongest(&["features", "network_proxy"]) {
            Some(found) if found.node.is_map() => Edit::set(&format!("{PROXY}.enabled"), true),
            _ => Edit::set(PROXY, true),
        }
    }
}
