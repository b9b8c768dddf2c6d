//! What a loaded nono profile lets through.

use std::path::Path;

use super::{ALLOW_DOMAIN, ALLOW_VARS, BLOCK, BYPASS, DENY, Nono, OPEN_PORT, READ, READ_FILE};
use crate::machine::Machine;
use crate::sandbox::matching::names::loads_code;
use crate::sandbox::matching::paths::{PathRule, PathRules, entries};
use crate::sandbox::{
    Barrier, Edit, Exposure, Interception, Mask, Policy, Rule, UngrantedOverride, omac,
};
use crate::secret::Host;

impl Nono {
    /// Those of the denials that hold for the file. On Linux, a folder's denial yields to a grant at or below it.
    fn in_effect<'a>(
        &self,
        denials: &'a PathRules,
        machine: &Machine,
        real: &Path,
    ) -> Vec<&'a Rule> {
        let mut denials = denials.covering(machine, real);
        if denials.is_empty() || self.bypassed.cover(machine, real) {
            return Vec::new();
        }
        if !machine.is_macos {
            let grants = self.read.covering(machine, real);
            denials.retain(|denial| {
                denial.names(machine, real)
                    || !grants
                        .iter()
                        .any(|grant| denial.covers(machine, grant.real(machine)))
            });
        }
        entries(&denials)
    }

    /// Landlock cannot carve a denial out of a grant.
    fn grant_above<'a>(&'a self, denial: &PathRule, machine: &Machine) -> Option<&'a Rule> {
        if denial.is_glob() || self.bypassed.cover(machine, denial.real(machine)) {
            return None;
        }
        let mut grants = Vec::new();
        for folder in [&denial.path, denial.real(machine)]
            .into_iter()
            .filter_map(Path::parent)
        {
            grants.extend(self.read.exactly_covering(machine, folder));
            grants.extend(self.write.exactly_covering(machine, folder));
        }
        entries(&grants)
            .into_iter()
            .find(|grant| grant.file.is_some() || grant.is_users())
    }

    /// Why nono would refuse to start.
    pub(super) fn obstacle_to_start(&self, machine: &Machine) -> Option<String> {
        if let Some(obstacle) = &self.lineage.obstacle {
            return Some(format!("nono will not start: {obstacle}"));
        }
        if self.block.is_some() && self.has_routes {
            return Some(
                "nono will not start: its network is blocked, and it has a route for a credential"
                    .to_owned(),
            );
        }
        if machine.is_macos {
            return None;
        }
        self.denied
            .iter()
            .chain(self.protected.iter())
            .find_map(|denial| {
                let Rule { text, key, .. } = self.grant_above(denial, machine)?;
                Some(format!(
                    "nono will not start on Linux: {text} in {key} covers {}, which is denied",
                    denial.rule.text
                ))
            })
    }
}

impl Policy for Nono {
    fn file(&self, path: &Path, grant: &Path) -> Option<Barrier> {
        let machine = &*self.machine;
        let real = machine.files.resolve(path);
        let is_protected = !self.in_effect(&self.protected, machine, &real).is_empty();
        let read_key = if grant == path { READ_FILE } else { READ };
        let mut edits = Vec::new();
        if is_protected {
            edits.push(Edit::append(BYPASS, machine.abbreviate(path)));
        }
        if !self.read.cover(machine, &real) {
            edits.push(Edit::append(read_key, machine.abbreviate(grant)));
        }
        // Seatbelt lets `stat` through for a denied path, and not for one that no grant covers.
        if let Some(barrier) =
            Barrier::denied_by(self.in_effect(&self.denied, machine, &real), &edits)
        {
            return Some(barrier.masked_as(Mask::Forbidden));
        }
        if is_protected {
            return Some(
                Barrier::new("nono protects it", BYPASS, edits)
                    .masked_as(Mask::Forbidden)
                    .deliberate(),
            );
        }
        if edits.is_empty() {
            return None;
        }
        Some(
            Barrier::new("no grant covers it", read_key, edits)
                .masked_as(Mask::Forbidden.or_sealed(machine)),
        )
    }

    fn exposure(&self, path: &Path) -> Option<Exposure> {
        let machine = &*self.machine;
        if self.file(path, path).is_some() {
            return None;
        }
        let real = machine.files.resolve(path);
        let grants = entries(&self.read.covering(machine, &real));
        let grant = *grants.first()?;
        let mut closing = Vec::new();
        if machine.is_macos {
            closing.push(Edit::append(DENY, machine.abbreviate(path)));
        } else {
            // A denial below a grant stops nono on Linux, so the grant has to be narrowed.
            closing.extend(grants.iter().map(|&grant| Edit::Remove(grant.clone())));
            if grants.iter().any(|grant| grant.written == "rust_runtime") {
                closing
                    .extend(["~/.cargo/bin", "~/.rustup"].map(|folder| Edit::append(READ, folder)));
            }
        }
        let named = [
            self.read.naming(machine, &real),
            self.bypassed.naming(machine, &real),
        ]
        .concat();
        Some(Exposure {
            path: path.to_owned(),
            grant: Some(grant.clone()),
            field: grant.key.clone(),
            is_opted_in: named
                .iter()
                .any(|rule| !rule.is_glob() && rule.rule.is_users()),
            is_unconfined: false,
            closing,
            closed_mask: Mask::Forbidden,
        })
    }

    fn writer(&self, path: &Path) -> Option<Rule> {
        let machine = &*self.machine;
        let real = machine.files.resolve(path);
        let grant = self.write.covering(machine, &real).pop()?;
        let is_denied = [&self.denied, &self.protected].into_iter().any(|rules| {
            let denials = rules.covering(machine, &real);
            denials
                .iter()
                .any(|denial| machine.is_macos || denial.names(machine, &real))
        });
        if is_denied && !self.bypassed.cover(machine, &real) {
            return None;
        }
        Some(grant.rule.clone())
    }

    fn variable(&self, name: &str) -> Option<Barrier> {
        if self.is_under_omac
            && let Some(barrier) = omac::overwritten_at_start(name)
        {
            return Some(barrier);
        }
        if loads_code(name) {
            return Some(Barrier::new(
                "nono always strips it",
                "environment",
                Vec::new(),
            ));
        }
        let mut edits = Vec::new();
        if self
            .allow_vars
            .as_ref()
            .is_some_and(|allowed| !allowed.has(name))
        {
            edits.push(Edit::append(ALLOW_VARS, name));
        }
        let denials = self.deny_vars.matching(name);
        let barrier = self.set_vars.barrier(name, denials, &edits);
        barrier.or_else(|| (!edits.is_empty()).then(|| Barrier::not_in(ALLOW_VARS, edits)))
    }

    fn export(&self, name: &str, value: &str) -> Option<Barrier> {
        let is_assigned = self.set_vars.value(name) == Some(value);
        self.variable(name).filter(|_| !is_assigned)
    }

    fn host(&self, host: &Host) -> Option<Barrier> {
        if host.is_loopback() {
            let is_confined = self.block.is_some() || self.is_filtered || self.has_routes;
            if !is_confined || self.open_ports.contains(&host.port()) {
                return None;
            }
            let edits = vec![Edit::append(OPEN_PORT, host.port())];
            let barrier = Barrier::new(format!("its port is not in {OPEN_PORT}"), OPEN_PORT, edits);
            return Some(Barrier {
                is_deliberate: self.block.is_some(),
                ..barrier
            });
        }
        let mut edits = Vec::new();
        match &self.block {
            Some(rule)
                if rule.key == BLOCK
                    && rule.file.as_deref() == self.lineage.target.path.as_deref() =>
            {
                edits.push(Edit::set(BLOCK, false));
            }
            Some(rule) => edits.push(Edit::Remove(rule.clone())),
            None => {}
        }
        if (self.block.is_some() || self.is_filtered) && !self.allowed_domains.has(host) {
            edits.push(Edit::append(ALLOW_DOMAIN, host.name()));
        }
        if let Some(barrier) = Barrier::denied_by(self.denied_domains.matching(host), &edits) {
            return Some(barrier);
        }
        if let Some(rule) = &self.block {
            return Some(Barrier::new(rule.clause(), BLOCK, edits).deliberate());
        }
        (!edits.is_empty()).then(|| Barrier::not_in(ALLOW_DOMAIN, edits))
    }

    fn interception(&self, host: &Host) -> Option<Interception> {
        let has_proxy = self.words.subcommand() != Some("wrap") && !host.is_loopback();
        self.routes.get(host).filter(|_| has_proxy).cloned()
    }

    fn ungranted_override(&self, path: &Path) -> Option<UngrantedOverride> {
        let machine = &*self.machine;
        let entry = self
            .bypassed
            .naming(machine, path)
            .into_iter()
            .find(|entry| entry.rule.is_users())?;
        if self.read.cover(machine, &machine.files.resolve(path)) {
            return None;
        }
        Some(UngrantedOverride {
            rule: entry.rule.clone(),
            grant: Edit::append(READ_FILE, machine.abbreviate(path)),
            is_fragment: !self.lists_a_grant,
        })
    }
}
