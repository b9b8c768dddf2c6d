//! Implements `Policy` for nono: which files, environment variables and hosts a command can reach.

use std::path::Path;

use super::Nono;
use super::keys::{ALLOW_DOMAIN, ALLOW_VARS, BLOCK, BYPASS, DENY, OPEN_PORT, READ, READ_FILE};
use crate::sandbox::matching::names::loads_code;
use crate::sandbox::matching::paths::{PathRule, PathRules, entries};
use crate::sandbox::{
    Barrier, Edit, Exposure, Interception, Mask, Policy, Rule, UngrantedOverride,
};
use crate::secret::Host;

impl Nono {
    /// Returns the deny rules that apply to a resolved path. On Linux, a grant at or below a denied
    /// folder overrides that denial.
    fn in_effect<'a>(&self, denials: &'a PathRules, real: &Path) -> Vec<&'a Rule> {
        let mut denials = denials.covering(real);
        if denials.is_empty() || self.rules.bypassed.cover(real) {
            return Vec::new();
        }
        if !self.machine.is_macos {
            let grants = self.rules.read.covering(real);
            let has_grant = |denial: &PathRule| grants.iter().any(|own| denial.covers(own.real()));
            denials.retain(|denial| denial.names(real) || !has_grant(denial));
        }
        entries(&denials)
    }

    /// Returns a user's grant that covers the parent folder of a denied path. Landlock cannot deny
    /// a path inside a granted folder, so nono refuses that combination.
    fn grant_above<'a>(&'a self, denial: &PathRule) -> Option<&'a Rule> {
        if denial.is_glob() || self.rules.bypassed.cover(denial.real()) {
            return None;
        }
        let mut grants = Vec::new();
        for folder in [denial.path.parent(), denial.real().parent()]
            .into_iter()
            .flatten()
        {
            grants.extend(self.rules.read.exactly_covering(folder));
            grants.extend(self.rules.write.exactly_covering(folder));
        }
        entries(&grants)
            .into_iter()
            .find(|grant| grant.file.is_some() || grant.is_users())
    }

    /// Returns a message that says why nono would refuse to start, or `None` if it would start.
    pub(super) fn obstacle_to_start(&self) -> Option<String> {
        if let Some(obstacle) = &self.lineage.obstacle {
            return Some(format!("nono will not start: {obstacle}"));
        }
        if self.rules.block.is_some() && self.rules.has_routes {
            return Some(
                "nono will not start: the network is blocked, but a credential route is enabled; remove one of the two"
                    .to_owned(),
            );
        }
        if self.machine.is_macos {
            return None;
        }
        let mut denials = self.rules.denied.iter().chain(self.rules.protected.iter());
        denials.find_map(|denial| {
            let Rule { text, key, .. } = self.grant_above(denial)?;
            Some(format!(
                "nono will not start on Linux: {text} in {key} contains the denied path {}; grant a narrower path",
                denial.rule.text
            ))
        })
    }
}

impl Policy for Nono {
    fn file(&self, path: &Path, grant: &Path) -> Option<Barrier> {
        let machine = &*self.machine;
        let real = machine.files.resolve(path);
        let is_protected = !self.in_effect(&self.rules.protected, &real).is_empty();
        let read_key = if grant == path { READ_FILE } else { READ };
        let mut edits = Vec::new();
        if is_protected {
            edits.push(Edit::append(BYPASS, machine.abbreviate(path)));
        }
        if !self.rules.read.cover(&real) {
            edits.push(Edit::append(read_key, machine.abbreviate(grant)));
        }
        // Seatbelt allows `stat` on a denied path, but not on a path that has no grant.
        let denials = self.in_effect(&self.rules.denied, &real);
        let protection =
            || Barrier::new("nono blocks it by default", BYPASS, edits.clone()).deliberate();
        let denial = Barrier::denied_by(denials, &edits).or_else(|| is_protected.then(protection));
        if let Some(barrier) = denial {
            return Some(barrier.masked_as(Mask::Forbidden));
        }
        let mask = Mask::Forbidden.or_sealed(machine);
        (!edits.is_empty())
            .then(|| Barrier::new("no rule grants access to it", read_key, edits).masked_as(mask))
    }

    fn exposure(&self, path: &Path) -> Option<Exposure> {
        let machine = &*self.machine;
        if self.file(path, path).is_some() {
            return None;
        }
        let real = machine.files.resolve(path);
        let grants = entries(&self.rules.read.covering(&real));
        let grant = *grants.first()?;
        let mut closing = Vec::new();
        if machine.is_macos {
            closing.push(Edit::append(DENY, machine.abbreviate(path)));
        } else {
            // On Linux nono refuses to start with a denial inside a grant, so the grant must be
            // narrowed instead.
            closing.extend(grants.iter().map(|&grant| Edit::removing(grant)));
            if grants.iter().any(|grant| grant.written == "rust_runtime") {
                closing
                    .extend(["~/.cargo/bin", "~/.rustup"].map(|folder| Edit::append(READ, folder)));
            }
        }
        let mut named = self.rules.read.naming(&real);
        named.extend(self.rules.bypassed.naming(&real));
        let is_opted_in = named.iter().any(|at| !at.is_glob() && at.rule.is_users());
        Some(Exposure {
            is_opted_in,
            closing,
            ..Exposure::through(grant, path, Mask::Forbidden)
        })
    }

    fn writer(&self, path: &Path) -> Option<Rule> {
        let real = self.machine.files.resolve(path);
        let grant = self.rules.write.covering(&real).pop()?;
        let mut denials = self.rules.denied.covering(&real);
        denials.extend(self.rules.protected.covering(&real));
        denials.retain(|denial| self.machine.is_macos || denial.names(&real));
        (denials.is_empty() || self.rules.bypassed.cover(&real)).then(|| grant.rule.clone())
    }

    fn variable(&self, name: &str) -> Option<Barrier> {
        if let Some(barrier) = self.under_omac.and_then(|overwrites| overwrites(name)) {
            return Some(barrier);
        }
        if loads_code(name) {
            return Some(Barrier::of_environment("nono always removes it"));
        }
        let allowed = self.rules.allow_vars.as_ref();
        let is_unlisted = allowed.is_some_and(|allowed| !allowed.has(name));
        let edits = Vec::from_iter(is_unlisted.then(|| Edit::append(ALLOW_VARS, name)));
        let denials = self.rules.deny_vars.matching(name);
        let barrier = self.rules.set_vars.barrier(name, denials, &edits);
        barrier.or_else(|| (!edits.is_empty()).then(|| Barrier::not_in(ALLOW_VARS, edits)))
    }

    fn export(&self, name: &str, value: &str) -> Option<Barrier> {
        let is_assigned = self.rules.set_vars.value(name) == Some(value);
        self.variable(name).filter(|_| !is_assigned)
    }

    fn host(&self, host: &Host) -> Option<Barrier> {
        if host.is_loopback() {
            if self.rules.is_open() || self.rules.open_ports.contains(&host.port()) {
                return None;
            }
            let edits = vec![Edit::append(OPEN_PORT, host.port())];
            let barrier = Barrier::new(format!("its port is not in {OPEN_PORT}"), OPEN_PORT, edits);
            return Some(Barrier {
                is_deliberate: self.rules.block.is_some(),
                ..barrier
            });
        }
        let mut edits = Vec::new();
        match &self.rules.block {
            Some(rule)
                if rule.key == BLOCK
                    && rule.file.as_deref() == self.lineage.target.path.as_deref() =>
            {
                edits.push(Edit::set(BLOCK, false));
            }
            Some(rule) => edits.push(Edit::removing(rule)),
            None => {}
        }
        if (self.rules.block.is_some() || self.rules.is_filtered)
            && !self.rules.allowed_domains.has(host)
        {
            edits.push(Edit::append(ALLOW_DOMAIN, host.name()));
        }
        if let Some(barrier) = Barrier::denied_by(self.rules.denied_domains.matching(host), &edits)
        {
            return Some(barrier);
        }
        if let Some(rule) = &self.rules.block {
            return Some(Barrier::new(rule.clause(), BLOCK, edits).deliberate());
        }
        (!edits.is_empty()).then(|| Barrier::not_in(ALLOW_DOMAIN, edits))
    }

    fn interception(&self, host: &Host) -> Option<Interception> {
        let has_proxy = self.words.subcommand() != Some("wrap") && !host.is_loopback();
        self.rules.routes.get(host).filter(|_| has_proxy).cloned()
    }

    fn ungranted_override(&self, path: &Path) -> Option<UngrantedOverride> {
        let entries = self.rules.bypassed.naming(path);
        let entry = entries.iter().find(|entry| entry.rule.is_users())?;
        if self.rules.read.cover(&self.machine.files.resolve(path)) {
            return None;
        }
        Some(UngrantedOverride {
            rule: entry.rule.clone(),
            grant: Edit::append(READ_FILE, self.machine.abbreviate(path)),
            is_fragment: !self.rules.lists_a_grant,
        })
    }
}
