//! Permissions that Codex cannot start with.

use super::Codex;
use crate::machine::Machine;
use crate::sandbox::Rule;
use crate::sandbox::matching::paths::PathRule;

impl Codex {
    /// Why Codex would refuse to start.
    pub(super) fn obstacle_to_start(&self, machine: &Machine) -> Option<String> {
        let in_settings = self.obstacle.clone();
        if let Some(obstacle) = in_settings.or_else(|| self.grant_below_requirement(machine)) {
            return Some(format!("Codex will not start: {obstacle}"));
        }
        if machine.is_macos {
            return None;
        }
        let link = self.mounted_symlink(machine);
        let obstacle = link.or_else(|| self.impossible_mount(machine))?;
        Some(format!("Codex will not start on Linux: {obstacle}"))
    }

    /// A denied folder is empty and read-only, so nothing can be mounted in it. A grant to write must be a folder.
    pub(super) fn impossible_mount(&self, machine: &Machine) -> Option<String> {
        for denial in self.permissions.denied.iter().chain(self.required.iter()) {
            if !denial.is_glob()
                && let Some(folder) = denial.path.parent()
                && let Some(outer) = self.denials(machine, folder).first()
                && machine.files.exists(&denial.path)
            {
                return Some(format!(
                    "it denies both {} and {}, which lies in that",
                    outer.rule.text, denial.rule.text
                ));
            }
        }
        let mut grants = self.permissions.write.iter();
        let file = grants.find(|grant| !grant.is_glob() && machine.files.is_file(&grant.path))?;
        Some(format!(
            "{} is a file, and only a folder can have write",
            file.rule.text
        ))
    }

    /// bubblewrap mounts nothing on a symlink that the sandbox can see. Under a readable root, `read` mounts nothing.
    pub(super) fn mounted_symlink(&self, machine: &Machine) -> Option<String> {
        let mut mounts: Vec<&PathRule> = self
            .permissions
            .denied
            .iter()
            .chain(self.required.iter())
            .collect();
        if !self.reads_root() {
            mounts.extend(self.permissions.read.iter());
        }
        let link = mounts.into_iter().find(|rule| {
            let is_hidden = || {
                rule.path
                    .parent()
                    .is_some_and(|folder| !self.denials(machine, folder).is_empty())
            };
            !rule.rule.written.starts_with(':')
                && rule.is_link(machine)
                && self.has_folder_in_view(machine, &rule.path)
                && !is_hidden()
        })?;
        let Rule { text, key, .. } = &link.rule;
        Some(format!(
            "{text} in {key} is a symlink; name {} instead",
            machine.abbreviate(link.real(machine))
        ))
    }

    pub(super) fn grant_below_requirement(&self, machine: &Machine) -> Option<String> {
        let grants = self
            .permissions
            .read
            .iter()
            .chain(self.permissions.write.iter());
        let mut own_grants = grants.filter(|grant| grant.rule.file.is_some());
        own_grants.find_map(|grant| {
            let denial = self.required.exactly_covering(machine, &grant.path).pop()?;
            Some(format!(
                "{}, but the requirements deny {}",
                grant.rule.clause(),
                denial.rule.text
            ))
        })
    }
}
