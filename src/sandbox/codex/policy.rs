//! Implements `Policy` for Codex: which files, environment variables and hosts a command can reach.

use std::net::IpAddr;
use std::path::Path;

use super::advice::set_in;
use super::permissions::LOCAL_BINDING;
use super::selection::FULL_ACCESS;
use super::{Codex, PROXY, PROXY_TABLE};
use crate::sandbox::matching::paths::{PathRule, PathRules, entries};
use crate::sandbox::{Barrier, Edit, Exposure, Interception, Mask, Policy, Rule};
use crate::secret::Host;
use crate::text::paths::{covers, rebase};

/// A hint added to the reason for a blocked host. This tool does no DNS lookups, so it cannot tell
/// whether the host has a private address.
const PRIVATE_ADDRESS: &str = " (private IPs also need allow_local_binding)";

fn depth(rule: &PathRule) -> usize {
    rule.real().components().count()
}

fn deepest(rules: &PathRules, path: &Path) -> Option<usize> {
    rules.covering(path).into_iter().map(depth).max()
}

impl Codex {
    /// Returns the deny rules that apply to a path. A glob denies only regular files. Inside a
    /// denied folder, a `write` grant restores access but a `read` grant does not.
    pub(super) fn denials(&self, path: &Path) -> Vec<&PathRule> {
        let write_depth = deepest(&self.permissions.write, path);
        let mut denials = self.permissions.denied.covering(path);
        denials.retain(|rule| rule.is_glob() || Some(depth(rule)) >= write_depth);
        denials.extend(self.required.covering(path));
        denials.retain(|rule| {
            !rule.is_glob() || (rule.names(path) && rule.names(&self.machine.files.resolve(path)))
        });
        denials
    }

    /// Returns the most specific grant that covers a path. Codex mounts each grant at the path as
    /// written, and mounts a `write` grant at its symlink target too.
    fn grant(&self, path: &Path) -> Option<&PathRule> {
        let mut grants = self.permissions.read.exactly_covering(path);
        grants.retain(|rule| covers(&rule.path, path));
        grants.extend(self.permissions.write.exactly_covering(path));
        grants
            .into_iter()
            .max_by_key(|rule| rule.path.as_os_str().len())
    }

    pub(super) fn is_parent_visible(&self, path: &Path) -> bool {
        path.parent()
            .is_some_and(|folder| self.grant(folder).is_some())
    }

    /// Returns the `read` grant, if any, that makes Codex mount a symlink's target at the symlink's
    /// own path.
    fn mounted_link(&self, path: &Path) -> Option<&PathRule> {
        let real = self.machine.files.resolve(path);
        if real == path {
            return None;
        }
        let mut grants = self.permissions.read.exactly_covering(path).into_iter();
        grants.find(|rule| {
            let leads_there = rebase(path, &rule.path, rule.real()).as_ref() == Some(&real);
            leads_there && !self.is_parent_visible(&rule.path)
        })
    }
}

impl Policy for Codex {
    fn file(&self, path: &Path, grant: &Path) -> Option<Barrier> {
        let machine = &*self.machine;
        let real = machine.files.resolve(path);
        let target = self.mounted_link(path).map_or(&*real, |_| path);
        let edits = if self.grant(path).is_none() {
            self.setting_access(grant, "read")
        } else if self.grant(target).is_none() {
            self.setting_access(&machine.files.resolve(grant), "read")
        } else {
            Vec::new()
        };
        let mut denials = self.denials(path);
        if target != path {
            denials.extend(self.denials(target));
        }
        let mut rules = entries(&denials);
        rules.dedup();
        if let Some(barrier) = Barrier::denied_by(rules, &edits) {
            // Even `stat` fails inside a denied folder, unless a `write` grant restores one of its
            // entries.
            let is_denied = |folder: &Path| denials.iter().any(|rule| rule.names(folder));
            let mut writable = self.permissions.write.iter();
            let is_there = denials.iter().all(|rule| rule.names(&real));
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
        let barrier = Barrier::new(
            "no rule grants access to it",
            &self.field("filesystem"),
            edits,
        );
        Some(barrier.masked_as(Mask::Missing.or_sealed(machine)))
    }

    fn exposure(&self, path: &Path) -> Option<Exposure> {
        let real = self.machine.files.resolve(path);
        let place = [path, &real]
            .into_iter()
            .find(|place| self.file(place, place).is_none())?;
        let link = self.mounted_link(place);
        let grant = link.or_else(|| self.grant(&real))?;
        let names_file = grant.names(&real);
        let mut closing = match link {
            Some(link) if link.path == path => vec![Edit::Remove(link.rule.clone())],
            Some(_) => self.setting_access(path, "deny"),
            None => self.setting_access(&real, "deny"),
        };
        // An entry for the same path in a higher layer would override the new denial.
        if link.is_none()
            && names_file
            && grant.rule.file.as_deref() != self.config.target.path.as_deref()
        {
            closing.insert(0, Edit::Remove(grant.rule.clone()));
        }
        let shown_grant = match &self.selection.outranking {
            Some(Edit::Remove(rule)) if self.selection.is_built_in() => rule,
            _ => &grant.rule,
        };
        Some(Exposure {
            path: place.to_owned(),
            grant: Some(shown_grant.clone()),
            field: self.field("filesystem"),
            is_opted_in: names_file && grant.rule.is_users(),
            is_unconfined: self.selection.name == FULL_ACCESS,
            closing,
            closed_mask: Mask::Forbidden.or_sealed(&self.machine),
        })
    }

    fn writer(&self, path: &Path) -> Option<Rule> {
        let real = self.machine.files.resolve(path);
        let permissions = &self.permissions;
        let grants = permissions.write.covering(&real).into_iter();
        let grant = grants.max_by_key(|rule| depth(rule))?;
        let is_narrowed = deepest(&permissions.read, &real) > Some(depth(grant));
        // Codex keeps `.git` read-only at the top of each writable folder.
        let is_git_folder = real.starts_with(grant.real().join(".git"));
        let is_read_only = is_git_folder || is_narrowed || !self.denials(&real).is_empty();
        (self.selection.name != FULL_ACCESS && !is_read_only).then(|| grant.rule.clone())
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
        if !permissions.has_network && self.preparation.depends_on_trust {
            let edits = self.preparation.edits.clone();
            return Some(Barrier::new("the network is off", &field, edits).deliberate());
        }
        if !permissions.has_network {
            if edits.is_empty() {
                edits = self.preparation.edits.clone();
            }
            let profile = &self.preparation.profile;
            edits.push(set_in(profile, &["network", "enabled"], true));
            // Enable the proxy too, so that only the listed hosts become reachable.
            if !self.has_proxy {
                edits.push(self.enabling_proxy());
            }
            edits.extend(denials.into_iter().map(Edit::removing));
            return Some(Barrier::new("the network is off", &field, edits).deliberate());
        }
        let reason = format!("it is not in {field}.domains{PRIVATE_ADDRESS}");
        Barrier::denied_by(denials, &edits)
            .or_else(|| (!edits.is_empty()).then(|| Barrier::new(reason, &field, edits)))
    }

    fn address(&self, _: &Host, address: IpAddr) -> Option<Barrier> {
        let is_private = match address {
            // Many VPNs use 100.64.0.0/10.
            IpAddr::V4(own) => {
                own.is_private()
                    || own.is_link_local()
                    || matches!(own.octets(), [100, 64..128, ..])
            }
            IpAddr::V6(own) => own.is_unique_local() || own.is_unicast_link_local(),
        };
        let keys = ["network", LOCAL_BINDING];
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
        let is_inherited = self.variables.barrier(name).is_none();
        let way_in = is_inherited
            .then(|| "shell_environment_policy passes the variable to commands".to_owned());
        self.escape_route().or(way_in)
    }

    fn can_hide_folder(&self, folder: &Path) -> bool {
        let may_be_inside = |rule: &PathRule| {
            covers(folder, &rule.path) || (rule.is_glob() && covers(&rule.path, folder))
        };
        !self.all_denials().any(may_be_inside)
    }

    fn reopening(&self, folder: &Path, is_writable: bool) -> Option<Vec<Edit>> {
        // Inside a denied folder, only a `write` grant restores access.
        is_writable.then(|| self.setting_access(folder, "write"))
    }
}

impl Codex {
    /// Returns the edits that allow a host. If a built-in profile already has network access,
    /// adding the host to the proxy's own list is a smaller change than creating a profile.
    fn allowing(&self, host: &Host) -> Vec<Edit> {
        let values = self.config.each(&PROXY_TABLE);
        let has_table = values.iter().all(|found| found.node.is_map());
        if self.selection.is_built_in() && self.permissions.has_network && has_table {
            let keys = ["features", "network_proxy", "domains", host.name()];
            return vec![Edit::set_at(&keys, "allow")];
        }
        self.edits(&["network", "domains", host.name()], "allow")
    }

    fn enabling_proxy(&self) -> Edit {
        match self.config.strongest(&PROXY_TABLE) {
            Some(found) if found.node.is_map() => Edit::set(&format!("{PROXY}.enabled"), true),
            _ => Edit::set(PROXY, true),
        }
    }
}
