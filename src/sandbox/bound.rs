//! A policy on this machine, for those who may ask it questions but not reach the machine itself.

use std::collections::BTreeSet;
use std::path::Path;

use super::{
    Barrier, Edit, Exposure, Interception, Neighbour, Overlay, Policy, Rule, Swap, ToolAccess,
    UngrantedOverride, hiding,
};
use crate::machine::Machine;
use crate::secret::Host;

/// Each method is that of `Policy`.
#[derive(Clone, Copy)]
pub struct BoundPolicy<'a> {
    policy: &'a dyn Policy,
    machine: &'a Machine,
    /// The variables that the launcher will not get.
    withdrawn: Option<&'a BTreeSet<String>>,
}

impl<'a> BoundPolicy<'a> {
    pub fn new(policy: &'a dyn Policy, machine: &'a Machine) -> Self {
        Self {
            policy,
            machine,
            withdrawn: None,
        }
    }

    pub fn withdrawing(self, variables: &'a BTreeSet<String>) -> Self {
        Self {
            withdrawn: Some(variables),
            ..self
        }
    }

    pub fn file(&self, path: &Path, grant: &Path) -> Option<Barrier> {
        self.policy.file(self.machine, path, grant)
    }

    pub fn exposure(&self, path: &Path) -> Option<Exposure> {
        self.policy.exposure(self.machine, path)
    }

    pub fn writer(&self, path: &Path) -> Option<Rule> {
        self.policy.writer(self.machine, path)
    }

    pub fn withdraws(&self, name: &str) -> bool {
        self.withdrawn.is_some_and(|names| names.contains(name))
    }

    pub fn variable(&self, name: &str) -> Option<Barrier> {
        if self.withdraws(name) {
            return Some(Barrier::withdrawn());
        }
        self.policy.variable(name)
    }

    /// Whether what the tool itself puts in the variable arrives.
    pub fn reference(&self, name: &str) -> Option<Barrier> {
        self.policy.variable(name)
    }

    pub fn export(&self, name: &str, value: &str) -> Option<Barrier> {
        self.policy.export(name, value)
    }

    pub fn masks_parts(&self, path: &Path) -> bool {
        self.policy.masked_file(self.machine, path).is_some()
    }

    pub fn masked_variable(&self, name: &str) -> Option<Swap> {
        self.policy.masked_variable(name)
    }

    pub fn interception(&self, host: &Host) -> Option<Interception> {
        self.policy.interception(host)
    }

    pub fn tool_access(&self, path: &Path) -> Option<ToolAccess> {
        self.policy.tool_access(self.machine, path)
    }

    /// Hides the file's folder, and keeps these entries of it in view.
    pub fn hiding_with_folder(&self, file: &Path, kept: &[Neighbour]) -> Option<Vec<Edit>> {
        hiding::with_folder(self.policy, self.machine, file, kept)
    }

    /// As `Sandbox::edits_for`.
    pub fn edits_for(&self, overlay: &Overlay) -> Vec<Edit> {
        overlay.additions(self.machine, self.policy, &|_| false)
    }

    pub fn host(&self, host: &Host) -> Option<Barrier> {
        self.policy.host(host)
    }

    pub fn ungranted_override(&self, path: &Path) -> Option<UngrantedOverride> {
        self.policy.ungranted_override(self.machine, path)
    }

    pub fn restores_mappings(&self, path: &Path) -> bool {
        self.policy.restores_mappings(self.machine, path)
    }
}
