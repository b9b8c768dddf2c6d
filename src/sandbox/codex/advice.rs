//! Where a change to Codex's permissions goes, so that it has effect.

use std::path::Path;

use serde_json::Value;

use super::layers::Precedence;
use super::permissions::{EXCLUSIONS, LEGACY, WRITABLE_ROOTS};
use super::selection::{DEFAULT, READ_ONLY, WORKSPACE};
use super::{Codex, Preparation};
use crate::sandbox::Edit;
use crate::sandbox::rule::shown;

/// The name of the permissions profile that fixes create, when there is none to change.
const NEW_PROFILE: &str = "registries";

/// Every piece of advice repeats these edits, so they must not grow with the profile.
const LONGEST_CREATION: usize = 24;

pub(super) fn set_in(profile: &str, keys: &[&str], value: impl Into<Value>) -> Edit {
    Edit::set_at(&[&["permissions", profile], keys].concat(), value)
}

impl Codex {
    pub(super) fn field(&self, table: &str) -> String {
        if self.selection.is_built_in() {
            DEFAULT.to_owned()
        } else {
            format!("permissions.{}.{table}", shown(&self.selection.name))
        }
    }

    /// Sets a key in the permissions profile that is in use, or in one that takes a built-in one's place.
    pub(super) fn edits(&self, keys: &[&str], value: impl Into<Value>) -> Vec<Edit> {
        let mut edits = self.preparation.edits.clone();
        if !self.preparation.goes_by_trust {
            edits.push(set_in(&self.preparation.profile, keys, value));
        }
        edits
    }

    /// Gives a path `read`, `write` or `deny` in those permissions.
    pub(super) fn setting_access(&self, path: &Path, access: &str) -> Vec<Edit> {
        self.edits(&["filesystem", &self.machine.abbreviate(path)], access)
    }

    /// Whether an overlay or `--fix` can change the permissions that are in use.
    pub(super) fn can_change_permissions(&self) -> bool {
        !self.selection.is_built_in()
            || !(self.selection.is_fixed || self.preparation.goes_by_trust)
    }

    pub(super) fn prepare(&self, is_for_one_folder: bool) -> Preparation {
        if !self.selection.is_built_in() {
            return Preparation {
                profile: self.selection.name.clone(),
                ..Preparation::default()
            };
        }
        // Permissions in the user's file would hold in every folder, trusted or not.
        if self.selection.goes_by_trust && !is_for_one_folder {
            let step = format!(
                "set {DEFAULT} = \"{WORKSPACE}\" at the top of {}, which then holds in untrusted folders too",
                self.config.target.label
            );
            return Preparation {
                goes_by_trust: true,
                edits: vec![Edit::ByHand(step)],
                ..Preparation::default()
            };
        }
        let mut edits = Vec::from_iter(self.selection.outranking.clone());
        let mut choices = self.config.each(&[DEFAULT]).into_iter();
        let own_choice = choices.find(|found| found.layer.rank == Precedence::User);
        let voided = own_choice
            .and_then(|found| found.node.text())
            .filter(|name| !name.starts_with(':'));
        let profile = match voided {
            Some(name) => name.to_owned(),
            None => {
                let name = self.unused_name(NEW_PROFILE);
                let creation = self.creation(&name, false);
                if creation.len() <= LONGEST_CREATION {
                    edits.extend(creation);
                } else {
                    edits.push(Edit::ByHand(format!("move {WRITABLE_ROOTS} into permissions named {name}, and set {DEFAULT} to that")));
                }
                name
            }
        };
        Preparation {
            profile,
            edits,
            goes_by_trust: false,
        }
    }

    pub(super) fn unused_name(&self, wanted: &str) -> String {
        let taken = self.config.entries(&["permissions"]).into_iter();
        let alike = taken.filter(|(name, _)| name.starts_with(wanted));
        match alike.map(|(name, _)| name.len()).max() {
            Some(length) => format!("{wanted:_<width$}", width = length + 1),
            None => wanted.to_owned(),
        }
    }

    /// A profile that grants what the built-in one and `sandbox_workspace_write` do now.
    /// Advice leaves out the folders that a project's file adds.
    pub(super) fn creation(&self, name: &str, with_projects_folders: bool) -> Vec<Edit> {
        let is_read_only = self.selection.name == READ_ONLY;
        let parent = if is_read_only { READ_ONLY } else { WORKSPACE };
        let mut edits = vec![Edit::set(DEFAULT, name), set_in(name, &["extends"], parent)];
        if self.permissions.has_network {
            edits.push(set_in(name, &["network", "enabled"], true));
        }
        if self.selection.is_legacy && self.selection.name == WORKSPACE {
            for root in self.permissions.write.iter() {
                let counts = with_projects_folders || !root.rule.is_projects();
                if counts && root.rule.key.ends_with(WRITABLE_ROOTS) {
                    let path = root.path.to_string_lossy();
                    edits.push(set_in(name, &["workspace_roots", &path], true));
                }
            }
            for (switch, folder) in EXCLUSIONS {
                if self.config.is_on(&[LEGACY, switch]) {
                    edits.push(set_in(name, &["filesystem", folder], "read"));
                }
            }
        }
        edits
    }
}
