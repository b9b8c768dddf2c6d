//! Detects permissions that would stop Codex from starting, so that reports can warn about them and
//! fixes can avoid them.

use super::Codex;
use crate::sandbox::Rule;
use crate::sandbox::matching::paths::PathRule;

impl Codex {
    /// Returns a message that says why Codex would refuse to start, or `None` if it would start.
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

    /// Describes a rule that Codex cannot mount on Linux, if there is one. A denied folder is empty
    /// and read-only, so nothing can be mounted inside it. A `write` grant must name a folder.
    pub(super) fn impossible_mount(&self) -> Option<String> {
        for denial in self.all_denials() {
            if !denial.is_glob()
                && let Some(folder) = denial.path.parent()
                && let Some(outer) = self.denials(folder).first()
                && self.machine.files.exists(&denial.path)
            {
                return Some(format!(
                    "{} is denied, and so is {} inside it; remove the inner rule",
                    outer.rule.text, denial.rule.text
                ));
            }
        }
        let mut grants = self.permissions.write.iter();
        let file =
            grants.find(|grant| !grant.is_glob() && self.machine.files.is_file(&grant.path))?;
        let text = &file.rule.text;
        Some(format!(
            "{text} is a file, but Codex can grant write access only to folders"
        ))
    }

    /// Describes a rule that would mount over a visible symlink, which bubblewrap refuses to do. If
    /// `/` is readable, `read` grants need no mount and are not affected.
    pub(super) fn mounted_symlink(&self) -> Option<String> {
        let mut mounts: Vec<&PathRule> = self.all_denials().collect();
        if !self.reads_root() {
            mounts.extend(self.permissions.read.iter());
        }
        let link = mounts.into_iter().find(|rule| {
            let is_denied = |folder| !self.denials(folder).is_empty();
            !rule.rule.written.starts_with(':')
                && rule.is_link()
                && self.is_parent_visible(&rule.path)
                && !rule.path.parent().is_some_and(is_denied)
        })?;
        let Rule { text, key, .. } = &link.rule;
        Some(format!(
            "{text} in {key} is a symlink; use {} instead",
            self.machine.abbreviate(link.real())
        ))
    }

    pub(super) fn grant_below_requirement(&self) -> Option<String> {
        let mut own_grants = self.all_grants().filter(|grant| grant.rule.file.is_some());
        own_grants.find_map(|grant| {
            let denial = self.required.exactly_covering(&grant.path).pop()?;
            let (clause, denied) = (grant.rule.clause(), &denial.rule.text);
            Some(format!("{clause}, but requirements.toml denies {denied}"))
        })
    }
}
