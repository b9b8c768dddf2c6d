//! What Claude Code lets through, to its commands and to its Read tool.

use std::path::Path;

use super::merge::{DOMAIN_LOCK, READ_LOCK, RULE_LOCK, Unlisted};
use super::{Claude, ENABLED, permissions, scrub};
use crate::sandbox::{
    Barrier, Edit, Exposure, Interception, Mask, MaskedFile, Policy, Rule, Swap, ToolAccess,
};
use crate::secret::Host;

/// Under a lock, an addition has effect only in the managed file.
fn behind_lock(mut barrier: Barrier, lock: Option<&String>, key: &str) -> Barrier {
    if let Some(label) = lock
        && barrier.edits.iter().any(Edit::is_addition)
    {
        barrier.edits = barrier
            .edits
            .into_iter()
            .map(|edit| edit.in_file(label))
            .collect();
        barrier.reason += &format!(", and {label} sets {key}");
    }
    barrier
}

impl Policy for Claude {
    fn file(&self, path: &Path, grant: &Path) -> Option<Barrier> {
        if !self.confines_files() {
            return None;
        }
        let barrier = self
            .rules
            .engine
            .files
            .barrier(&self.machine, path, grant)?;
        let lock = self
            .rules
            .locks
            .read
            .as_ref()
            .filter(|label| **label != self.layers.target.label);
        Some(behind_lock(barrier, lock, READ_LOCK))
    }

    fn exposure(&self, path: &Path) -> Option<Exposure> {
        let machine = &*self.machine;
        let confined = self.rules.engine.files.exposure(machine, path);
        let mut exposure = if self.confines_files() {
            confined?
        } else {
            let mut closing = self.enabling.clone().unwrap_or_default();
            closing.extend(confined.into_iter().flat_map(|exposure| exposure.closing));
            Exposure {
                path: path.to_owned(),
                grant: None,
                field: ENABLED.to_owned(),
                is_opted_in: false,
                is_unconfined: true,
                closing,
                closed_mask: Mask::Device.or_sealed(machine),
            }
        };
        if !exposure.is_unconfined {
            exposure.field = permissions::DENY.to_owned();
        }
        exposure.closing.push(permissions::denying(machine, path));
        Some(exposure)
    }

    fn writer(&self, path: &Path) -> Option<Rule> {
        if self.enabling.is_some() {
            return None;
        }
        self.rules.engine.files.writer(&self.machine, path)
    }

    fn variable(&self, name: &str) -> Option<Barrier> {
        let overwriting = || self.assigned.barrier(name, Vec::new(), &[]);
        self.stripping(name).or_else(overwriting)
    }

    fn export(&self, name: &str, value: &str) -> Option<Barrier> {
        match self.assigned.value(name) == Some(value) {
            true => self.stripping(name),
            false => self.variable(name),
        }
    }

    fn address(&self, host: &Host, address: std::net::IpAddr) -> Option<Barrier> {
        self.rules
            .engine
            .address(host, address)
            .filter(|_| self.enabling.is_none())
    }

    fn host(&self, host: &Host) -> Option<Barrier> {
        if self.enabling.is_some() {
            return None;
        }
        let engine = &self.rules.engine;
        if self.rules.unlisted == Unlisted::Allowed {
            return engine.denial(host, &[]);
        }
        let mut barrier = engine.host(host)?;
        barrier.is_soft = self.rules.unlisted == Unlisted::Asked && barrier.rule().is_none();
        let lock = self
            .rules
            .locks
            .domains
            .as_ref()
            .filter(|label| **label != self.layers.target.label);
        Some(behind_lock(barrier, lock, DOMAIN_LOCK))
    }

    fn masked_file(&self, path: &Path) -> Option<MaskedFile> {
        if self.enabling.is_some() {
            return None;
        }
        self.rules.engine.masked_file(&self.machine, path)
    }

    fn masked_variable(&self, name: &str) -> Option<Swap> {
        if self.enabling.is_some() {
            return None;
        }
        self.rules.engine.masked_variable(name)
    }

    fn interception(&self, host: &Host) -> Option<Interception> {
        if self.enabling.is_some() {
            return None;
        }
        self.rules.engine.interception(host)
    }

    fn tool_access(&self, path: &Path) -> Option<ToolAccess> {
        let machine = &*self.machine;
        let rules = &self.rules;
        let real = machine.files.resolve(path);
        if rules.tool_denied.cover(machine, path) || rules.tool_denied.cover(machine, &real) {
            return None;
        }
        let is_at_hand = rules.working_folders.cover(machine, &real);
        if rules.blocks_outside_reads && !is_at_hand {
            return None;
        }
        let mut access = ToolAccess {
            reason: "Claude Code's Read tool runs outside the sandbox".to_owned(),
            field: permissions::DENY.to_owned(),
            asks: !is_at_hand && !rules.tool_allowed.cover(machine, &real),
            closing: vec![permissions::denying(machine, path)],
        };
        if let Some(label) = &rules.locks.rules {
            access.reason += &format!(", and under {RULE_LOCK} only a managed rule binds it");
            access.closing = vec![permissions::denying(machine, path).in_file(label)];
        }
        Some(access)
    }

    fn can_hide_folder(&self, _: &Path) -> bool {
        true
    }

    fn reopening(&self, folder: &Path, is_writable: bool) -> Option<Vec<Edit>> {
        if self.rules.locks.read.is_some() && !is_writable {
            return None;
        }
        Some(vec![self.rules.engine.files.granting(
            &self.machine,
            folder,
            is_writable,
        )])
    }
}

impl Claude {
    fn stripping(&self, name: &str) -> Option<Barrier> {
        if let Some(undoing) = &self.scrub
            && scrub::strips(name)
        {
            let reason = format!("{} is set", scrub::VARIABLE);
            return Some(Barrier::new(reason, scrub::VARIABLE, vec![undoing.clone()]));
        }
        if self.enabling.is_some() {
            return None;
        }
        self.rules.engine.variable(name)
    }
}
