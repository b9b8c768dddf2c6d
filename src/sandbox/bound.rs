//! A policy on this machine, for those who may ask it questions but not reach the machine itself.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{
    Abilities, Barrier, Edit, Exposure, ImageValue, Interception, Launch, Neighbour, Overlay,
    Policy, Proxy, Rule, Sandbox, Swap, ToolAccess, UngrantedOverride, hiding,
};
use crate::machine::Machine;
use crate::model::Part;
use crate::secret::Host;

/// Each method is that of `Policy`.
#[derive(Clone, Copy)]
pub struct BoundPolicy<'a> {
    policy: &'a dyn Policy,
    machine: &'a Machine,
    /// The variables that the launcher will not get.
    withdrawn: Option<&'a BTreeSet<String>>,
    /// The variables that a script sets inside, past the sandbox's filters.
    scripted: Option<&'a BTreeSet<String>>,
}

impl<'a> BoundPolicy<'a> {
    pub fn new(policy: &'a dyn Policy, machine: &'a Machine) -> Self {
        Self {
            policy,
            machine,
            withdrawn: None,
            scripted: None,
        }
    }

    /// The policy of a launch on the same machine.
    pub fn of_launch(
        self,
        policy: &'a dyn Policy,
        withdrawn: &'a BTreeSet<String>,
        scripted: &'a BTreeSet<String>,
    ) -> Self {
        Self {
            policy,
            withdrawn: Some(withdrawn),
            scripted: Some(scripted),
            ..self
        }
    }

    fn is_scripted(&self, name: &str) -> bool {
        self.scripted.is_some_and(|names| names.contains(name))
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
    pub fn composed(&self, name: &str, parts: &[Part]) -> Option<Barrier> {
        self.policy
            .composed(name, parts)
            .filter(|_| !self.is_scripted(name))
    }

    pub fn path_inside(&self, path: &Path) -> Option<PathBuf> {
        self.policy.path_inside(self.machine, path)
    }

    pub fn image_value(&self, name: &str) -> ImageValue<'a> {
        self.policy.image_value(self.machine, name)
    }

    pub fn supplies(&self, name: &str) -> bool {
        self.policy.supplies(name)
    }

    pub fn has_program(&self, name: &str) -> bool {
        self.policy.has_program(name)
    }

    pub fn may_have_proxy(&self) -> bool {
        self.policy.may_have_proxy()
    }

    pub fn export(&self, name: &str, value: &str) -> Option<Barrier> {
        self.policy
            .export(name, value)
            .filter(|_| !self.is_scripted(name))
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

    /// The edits that hide the overlay's files, and lift the barriers in its way.
    pub fn edits_for(&self, overlay: &Overlay) -> Vec<Edit> {
        super::overlay::distinct_additions(overlay.edits(self.machine, self.policy, &|_| false))
    }

    pub fn host(&self, host: &Host) -> Option<Barrier> {
        self.policy.host(host)
    }

    pub fn address(&self, host: &Host, address: std::net::IpAddr) -> Option<Barrier> {
        self.policy.address(host, address)
    }

    pub fn ungranted_override(&self, path: &Path) -> Option<UngrantedOverride> {
        self.policy.ungranted_override(self.machine, path)
    }

    pub fn assigned(&self) -> Vec<(&'a str, &'a str)> {
        self.policy.assigned()
    }

    /// The names of the variables that `--fix` has saved in this profile.
    pub fn saved_variables(&self) -> BTreeSet<&'a str> {
        let lists = self
            .assigned()
            .into_iter()
            .filter(|(name, _)| *name == super::SAVED);
        lists
            .flat_map(|(_, list)| list.split(','))
            .filter(|name| crate::text::is_variable_name(name))
            .collect()
    }

    /// Whether the file can be hidden along with its folder, while what lies beside it stays in view.
    pub fn can_hide_with_folder(&self, file: &Path) -> bool {
        hiding::among_neighbours(self.policy, self.machine, file, &[], &|_| false).is_some()
    }

    pub fn system_trust(&self) -> Option<Barrier> {
        self.policy.system_trust()
    }

    pub fn runs_outside(&self, program: &str) -> bool {
        self.policy.runs_outside(program)
    }

    /// The edits that let the sandbox write this folder, where the dialect knows them.
    pub fn granting_write(&self, folder: &Path) -> Option<Vec<Edit>> {
        self.policy.reopening(self.machine, folder, true)
    }

    pub fn sets_itself(&self, name: &str) -> bool {
        self.policy.sets_itself(name)
    }

    pub fn restores_mappings(&self, path: &Path) -> bool {
        self.policy.restores_mappings(self.machine, path)
    }
}

/// A sandbox on this machine, for the plan. Each method is that of `Sandbox` or of its `Launcher`.
#[derive(Clone, Copy)]
pub struct BoundSandbox<'a> {
    pub sandbox: &'a Sandbox,
    machine: &'a Machine,
}

impl<'a> BoundSandbox<'a> {
    pub fn new(sandbox: &'a Sandbox, machine: &'a Machine) -> Self {
        Self { sandbox, machine }
    }

    pub fn policy(&self) -> BoundPolicy<'a> {
        BoundPolicy::new(&*self.sandbox.policy, self.machine)
    }

    /// Another sandbox on the same machine.
    pub fn rebound(self, sandbox: &'a Sandbox) -> Self {
        Self { sandbox, ..self }
    }

    pub fn abilities(&self) -> Abilities {
        self.sandbox.abilities(self.machine)
    }

    pub fn proxy(&self, host: &Host, is_opened: bool) -> Result<Proxy, String> {
        self.sandbox.launcher.proxy(self.machine, host, is_opened)
    }

    /// Whether an overlay can lift this barrier.
    pub fn can_lift(&self, barrier: &Barrier) -> bool {
        let mut edits = barrier
            .edits
            .iter()
            .filter(|edit| !self.sandbox.launcher.supersedes(edit))
            .peekable();
        edits.peek().is_some()
            && edits.all(|edit| edit.is_addition() && self.sandbox.launcher.can_overlay(edit))
    }

    pub fn side_effects(&self, overlay: &Overlay) -> Vec<String> {
        self.sandbox.launcher.side_effects(self.machine, overlay)
    }

    pub fn running_first(&self, dir: &Path, options: &[String]) -> Option<Vec<Edit>> {
        self.sandbox
            .launcher
            .running_first(self.machine, dir, options, false)
    }

    /// As `running_first`, for edits that go straight into the file.
    pub fn saving_first(&self, dir: &Path, options: &[String]) -> Option<Vec<Edit>> {
        let launcher = &self.sandbox.launcher;
        launcher.running_first(self.machine, dir, options, true)
    }

    pub fn edits_for(&self, overlay: &Overlay) -> Vec<Edit> {
        self.sandbox.edits_for(self.machine, overlay)
    }

    pub fn with_edits(&self, edits: &[Edit]) -> Result<Sandbox> {
        self.sandbox.with_edits(self.machine, edits)
    }

    pub fn launch(&self, overlay: &Overlay, root: &Path) -> Result<Launch> {
        self.sandbox.launch(self.machine, overlay, root)
    }

    pub fn read_back(&self, launch: &Launch) -> Result<Sandbox> {
        self.sandbox.read_back(self.machine, launch)
    }

    pub fn started_by(&self, words: Vec<OsString>) -> Result<Sandbox> {
        self.sandbox.started_by(self.machine, words)
    }
}
