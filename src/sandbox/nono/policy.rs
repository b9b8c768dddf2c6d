//! What a loaded nono profile lets through.

use std::path::Path;

use super::{
    ALLOW_DOMAIN, ALLOW_VARS, BLOCK, BYPASS, DENY, OPEN_PORT, READ, READ_FILE, SET_VARS, builtin,
};
use crate::machine::Machine;
use crate::sandbox::path_rule::{PathRule, covering};
use crate::sandbox::srt::matches_domain;
use crate::sandbox::{Barrier, Edit, Exposure, Mask, Policy, Rule, UngrantedOverride, omac};
use crate::secret::Host;
use crate::syntax::glob;

#[derive(Default)]
pub(super) struct Nono {
    pub read: Vec<PathRule>,
    pub write: Vec<PathRule>,
    pub lists_a_grant: bool,
    pub denied: Vec<PathRule>,
    pub protected: Vec<PathRule>,
    pub bypassed: Vec<PathRule>,
    pub groups: Vec<Rule>,
    pub excluded_groups: Vec<Rule>,
    pub workdir: Option<Rule>,
    /// An empty list lets nothing through, and a missing one everything.
    pub allow_vars: Option<Vec<Rule>>,
    pub ignores_case: bool,
    pub deny_vars: Vec<Rule>,
    pub set_vars: Vec<Rule>,
    pub is_blocked: bool,
    pub network_profile: Option<Rule>,
    pub allowed_domains: Vec<Rule>,
    pub denied_domains: Vec<Rule>,
    pub open_ports: Vec<u16>,
}

impl Nono {
    fn is_bypassed(&self, machine: &Machine, path: &Path) -> bool {
        self.bypassed.iter().any(|rule| rule.covers(machine, path))
    }

    /// Those of the denials that hold for the file. On Linux, a folder's denial yields to a grant at or below it.
    fn standing<'a>(
        &self,
        denials: &'a [PathRule],
        machine: &Machine,
        real: &Path,
    ) -> Vec<&'a Rule> {
        let yields = |denial: &PathRule| {
            let is_inside = |grant: &PathRule| {
                grant.covers(machine, real) && denial.covers(machine, grant.real(machine))
            };
            !machine.is_macos && !denial.names(machine, real) && self.read.iter().any(is_inside)
        };
        let stands = |denial: &&PathRule| {
            denial.covers(machine, real) && !yields(denial) && !self.is_bypassed(machine, real)
        };
        denials
            .iter()
            .filter(stands)
            .map(|denial| &denial.rule)
            .collect()
    }
}

impl Policy for Nono {
    /// Landlock cannot carve a denial out of a grant.
    fn obstacle_to_start(&self, machine: &Machine) -> Option<String> {
        let mut denials = self
            .denied
            .iter()
            .chain(&self.protected)
            .filter(|denial| !machine.is_macos && !denial.is_glob());
        denials.find_map(|denial| {
            let is_above = |grant: &&PathRule| {
                let places = [&denial.path, denial.real(machine)];
                !grant.is_glob()
                    && places
                        .iter()
                        .filter_map(|place| place.parent())
                        .any(|up| grant.covers(machine, up))
            };
            let mut grants = self
                .read
                .iter()
                .chain(&self.write)
                .filter(|grant| grant.rule.file.is_some());
            let grant = &grants
                .find(is_above)
                .filter(|_| !self.is_bypassed(machine, denial.real(machine)))?
                .rule;
            Some(format!(
                "nono will not start on Linux: {} in {} covers {}, which is denied",
                grant.text, grant.key, denial.rule.text
            ))
        })
    }

    fn file(&self, machine: &Machine, path: &Path, grant: &Path) -> Option<Barrier> {
        let real = machine.files.resolve(path);
        let is_protected = !self.standing(&self.protected, machine, &real).is_empty();
        let read_key = if grant == path { READ_FILE } else { READ };
        let bypass = is_protected.then(|| Edit::append(BYPASS, machine.abbreviate(path)));
        let read = covering(&self.read, machine, &real)
            .is_empty()
            .then(|| Edit::append(read_key, machine.abbreviate(grant)));
        let edits: Vec<Edit> = bypass.into_iter().chain(read).collect();
        let denials = self.standing(&self.denied, machine, &real);
        let barrier = Barrier::denied_by(denials, &edits).or_else(|| match is_protected {
            true => Some(Barrier::new("nono protects it", BYPASS, edits)),
            false => {
                (!edits.is_empty()).then(|| Barrier::new("no grant covers it", read_key, edits))
            }
        });
        barrier.map(|barrier| Barrier {
            mask: Mask::Forbidden,
            ..barrier
        })
    }

    fn exposure(&self, machine: &Machine, path: &Path) -> Option<Exposure> {
        if self.file(machine, path, path).is_some() {
            return None;
        }
        let real = machine.files.resolve(path);
        let grants = covering(&self.read, machine, &real);
        let closing = match machine.is_macos {
            true => vec![Edit::append(DENY, machine.abbreviate(path))],
            // A denial below a grant stops nono on Linux, so the grant has to be narrowed.
            false => grants
                .iter()
                .map(|&grant| Edit::Remove(grant.clone()))
                .collect(),
        };
        let keeps_toolchain =
            !machine.is_macos && grants.iter().any(|grant| grant.text == "rust_runtime");
        let toolchain = ["~/.cargo/bin", "~/.rustup"]
            .into_iter()
            .filter(|_| keeps_toolchain)
            .map(|folder| Edit::append(READ, folder));
        Some(Exposure {
            closed_mask: Mask::Forbidden,
            path: path.to_owned(),
            grant: grants.first().copied().cloned(),
            field: grants.first()?.key.clone(),
            is_opted_in: self
                .read
                .iter()
                .chain(&self.bypassed)
                .any(|rule| !rule.is_glob() && rule.names(machine, &real)),
            closing: closing.into_iter().chain(toolchain).collect(),
        })
    }

    fn writer(&self, machine: &Machine, path: &Path) -> Option<Rule> {
        covering(&self.write, machine, &machine.files.resolve(path))
            .pop()
            .cloned()
    }

    fn variable(&self, name: &str) -> Option<Barrier> {
        if omac::variables::loads_code(name) {
            return Some(Barrier::new(
                "nono always strips it",
                "environment",
                Vec::new(),
            ));
        }
        let fold = |text: &str| {
            if self.ignores_case {
                text.to_ascii_lowercase()
            } else {
                text.to_owned()
            }
        };
        let fits = |rule: &&Rule| glob::matches_name(&fold(&rule.text), &fold(name));
        let is_allowed = self
            .allow_vars
            .as_ref()
            .is_none_or(|allowed| allowed.iter().any(|rule| fits(&rule)));
        let edits = Vec::from_iter((!is_allowed).then(|| Edit::append(ALLOW_VARS, name)));
        let barrier = Barrier::denied_by(
            self.set_vars.iter().chain(&self.deny_vars).filter(fits),
            &edits,
        )
        .or_else(|| {
            (!is_allowed)
                .then(|| Barrier::new(format!("it is not in {ALLOW_VARS}"), ALLOW_VARS, edits))
        })?;
        Some(Barrier {
            overwrites: barrier.field == SET_VARS,
            ..barrier
        })
    }

    fn host(&self, host: &Host) -> Option<Barrier> {
        let is_filtered =
            self.is_blocked || self.network_profile.is_some() || !self.allowed_domains.is_empty();
        if host.is_loopback() {
            let closed = || {
                Barrier::new(
                    format!("its port is not in {OPEN_PORT}"),
                    OPEN_PORT,
                    vec![Edit::append(OPEN_PORT, host.port())],
                )
            };
            return (is_filtered && !self.open_ports.contains(&host.port())).then(closed);
        }
        let in_profile = self
            .network_profile
            .iter()
            .filter_map(|name| builtin::network_profile(&name.text))
            .flatten()
            .copied();
        let mut allowed = self
            .allowed_domains
            .iter()
            .map(|rule| rule.text.as_str())
            .chain(in_profile);
        let is_unlisted = is_filtered && !allowed.any(|pattern| matches_domain(pattern, host));
        let unblock = self.is_blocked.then(|| Edit::set(BLOCK, false));
        let edits: Vec<Edit> = unblock
            .into_iter()
            .chain(is_unlisted.then(|| Edit::append(ALLOW_DOMAIN, host.name())))
            .collect();
        Barrier::denied_by(
            self.denied_domains
                .iter()
                .filter(|rule| matches_domain(&rule.text, host)),
            &edits,
        )
        .or_else(|| match self.is_blocked {
            true => Some(Barrier::new(format!("{BLOCK} is set"), BLOCK, edits)),
            false => is_unlisted
                .then(|| Barrier::new(format!("it is not in {ALLOW_DOMAIN}"), ALLOW_DOMAIN, edits)),
        })
    }

    fn ungranted_override(&self, machine: &Machine, path: &Path) -> Option<UngrantedOverride> {
        let entry = self
            .bypassed
            .iter()
            .find(|rule| rule.names(machine, path))?;
        covering(&self.read, machine, &machine.files.resolve(path))
            .is_empty()
            .then(|| UngrantedOverride {
                rule: entry.rule.clone(),
                grant: Edit::append(READ_FILE, machine.abbreviate(path)),
                is_fragment: !self.lists_a_grant,
            })
    }
}
