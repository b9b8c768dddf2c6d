//! Permissions that Codex cannot start with.

use super::Codex;
use crate::sandbox::Rule;
use crate::sandbox::matching::paths::PathRule;

impl Codex {
    /// Why Codex would refuse to start.
    pub(super) fn obstacle_to_start(&self) -> Option<String> {
        let in_settings = self.obstacle.clone();
        if let Some(obstacle) = in_settings.or_else(|| self.grant_below_requirement()) {
            return Some(format!("Codex will not start: {obstacle}"));
        }
        if self.machine.is_macos {
            return None;
        }
        let link = self.mounted_symlink();
        let obstacle = link.or_else(|| self.impossible_mount())?;
        Some(format!("Codex will not start on Linux: {obstacle}"))
    }

    /// A denied folder is empty and read-only, so nothing can be mounted in it. A grant to write must be a folder.
    pub(super) fn impossible_mount(&self) -> Option<String> {
        for denial in self.all_denials() {
            if !denial.is_glob()
                && let Some(folder) = denial.path.parent()
                && let Some(outer) = self.denials(folder).first()
                && self.machine.files.exists(&denial.path)
            {
                return Some(format!(
                    "it denies both {} and {}, which lies in that",
                    outer.rule.text, denial.rule.text
                ));
            }
        }
        let mut grants = self.permissions.write.iter();
        let file =
            grants.find(|grant| !grant.is_glob() && self.machine.files.is_file(&grant.path))?;
        let text = &file.rule.text;
        Some(format!(
            "{text} is a file, and only a folder can have write"
        ))
    }

    /// bubblewrap mounts nothing on a symlink that the sandbox can see. Under a readable root, `read` mounts nothing.
    pub(super) fn mounted_symlink(&self) -> Option<String> {
        let mut mounts: Vec<&PathRule> = self.all_denials().collect();
        if !self.reads_root() {
            mounts.extend(self.permissions.read.iter());
        }
        let link = mounts.into_iter().find(|rule| {
            let is_denied = |folder| !self.denials(folder).is_empty();
            !rule.rule.written.starts_with(':')
                && rule.is_link()
                && self.has_folder_in_view(&rule.path)
                && !rule.path.parent().is_some_and(is_denied)
        })?;
        let Rule { text, key, .. } = &link.rule;
        Some(format!(
            "{text} in {key} is a symlink; name {} instead",
            self.machine.abbreviate(link.real())
        ))
    }

    pub(super) fn grant_below_requirement(&self) -> Option<String> {
        let mut own_grants = self.all_grants().filter(|grant| grant.rule.file.is_some());
        own_grants.find_map(|grant| {
            let denial = self.required.exactly_covering(&grant.path).pop()?;
            let (clause, denied) = (grant.rule.clause(), &denial.rule.text);
            Some(format!("{clause}, but the requirements deny {denied}"))
        })
    }
}
