//! Implements `Policy` for Claude Code: what its sandboxed commands and its Read tool can reach.

use std::path::Path;

use super::merge::{DOMAIN_LOCK, READ_LOCK, RULE_LOCK, Unlisted};
use super::{Claude, ENABLED, permissions, scrub};
use crate::sandbox::srt::Engine;
use crate::sandbox::{
    Barrier, Edit, Exposure, Interception, Mask, MaskedFile, Policy, Rule, Swap, ToolAccess,
};
use crate::secret::Host;

impl Policy for Claude {
    fn file(&self, path: &Path, grant: &Path) -> Option<Barrier> {
        if !self.confines_files() {
            return None;
        }
        let barrier = self.rules.engine.file(path, grant)?;
        Some(self.behind_lock(barrier, &self.rules.read_lock, READ_LOCK))
    }

    fn exposure(&self, path: &Path) -> Option<Exposure> {
        let confined = self.rules.engine.exposure(path);
        let mut exposure = if self.confines_files() {
            confined?
        } else {
            let mut closing = self.enabling.clone().unwrap_or_default();
            closing.extend(confined.into_iter().flat_map(|exposure| exposure.closing));
            Exposure {
                is_unconfined: true,
                closing,
                ..Exposure::by_default(ENABLED, path, Mask::Device.or_sealed(&self.machine))
            }
        };
        if !exposure.is_unconfined {
            exposure.field = permissions::DENY.to_owned();
        }
        exposure
            .closing
            .push(permissions::denying(&self.machine, path));
        Some(exposure)
    }

    fn writer(&self, path: &Path) -> Option<Rule> {
        self.engine()?.writer(path)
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
        self.engine()?.address(host, address)
    }

    fn host(&self, host: &Host) -> Option<Barrier> {
        if self.rules.unlisted == Unlisted::Allowed {
            return self.engine()?.denial(host, &[]);
        }
        let mut barrier = self.engine()?.host(host)?;
        barrier.is_soft = self.rules.unlisted == Unlisted::Asked && barrier.rule().is_none();
        Some(self.behind_lock(barrier, &self.rules.domain_lock, DOMAIN_LOCK))
    }

    fn masked_file(&self, path: &Path) -> Option<MaskedFile> {
        self.engine()?.masked_file(path)
    }

    fn masked_variable(&self, name: &str) -> Option<Swap> {
        self.engine()?.masked_variable(name)
    }

    fn interception(&self, host: &Host) -> Option<Interception> {
        self.engine()?.interception(host)
    }

    fn tool_access(&self, path: &Path) -> Option<ToolAccess> {
        let machine = &*self.machine;
        let rules = &self.rules;
        let real = machine.files.resolve(path);
        if rules.tool_denied.cover(path) || rules.tool_denied.cover(&real) {
            return None;
        }
        let is_in_working_folder = rules.working_folders.cover(&real);
        if rules.blocks_outside_reads && !is_in_working_folder {
            return None;
        }
        let mut access = ToolAccess {
            reason: "Claude Code's Read tool runs outside the sandbox".to_owned(),
            field: permissions::DENY.to_owned(),
            asks: !is_in_working_folder && !rules.tool_allowed.cover(&real),
            closing: vec![permissions::denying(machine, path)],
        };
        if let Some(label) = &rules.rule_lock {
            access.reason += &format!(", and {RULE_LOCK} makes it obey only managed rules");
            access.closing = vec![permissions::denying(machine, path).in_file(label)];
        }
        Some(access)
    }

    fn can_hide_folder(&self, _: &Path) -> bool {
        true
    }

    fn reopening(&self, folder: &Path, is_writable: bool) -> Option<Vec<Edit>> {
        let edits = self.rules.engine.reopening(folder, is_writable);
        edits.filter(|_| is_writable || self.rules.read_lock.is_none())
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
        self.engine()?.variable(name)
    }

    /// Returns the srt rule engine, or `None` if Claude Code's sandbox is off.
    pub(super) fn engine(&self) -> Option<&Engine> {
        self.enabling.is_none().then_some(&self.rules.engine)
    }

    /// Redirects a barrier's edits to the managed file `lock`. When that file sets `key`, Claude
    /// Code ignores additions made anywhere else.
    fn behind_lock(&self, mut barrier: Barrier, lock: &Option<String>, key: &str) -> Barrier {
        if let Some(label) = lock
            && *label != self.layers.target.label
            && barrier.edits.iter().any(Edit::is_addition)
        {
            let edits = barrier.edits.into_iter();
            barrier.edits = edits.map(|edit| edit.in_file(label)).collect();
            barrier.reason += &format!(", and {label} sets {key}");
        }
        barrier
    }
}
