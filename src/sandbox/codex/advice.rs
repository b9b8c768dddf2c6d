//! Builds the edits that change Codex's permissions. Codex's built-in profiles cannot be edited, so
//! an edit may first have to create a permissions profile and select it.

use std::path::Path;

use serde_json::Value;

use super::layers::Precedence;
use super::permissions::{EXCLUSIONS, LEGACY, WRITABLE_ROOTS};
use super::selection::{DEFAULT, READ_ONLY, WORKSPACE};
use super::{Codex, Preparation};
use crate::sandbox::Edit;
use crate::sandbox::rule::shown;

/// The name of the permissions profile that a fix creates when the user has no profile to edit.
const NEW_PROFILE: &str = "registries";

/// The most edits that a fix may spend on creating a profile. Every fix repeats those edits, so
/// beyond this limit a manual step replaces them.
const MAX_CREATION_EDITS: usize = 24;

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

    /// Returns the edits that set a key in the active permissions profile. If that profile is built
    /// in, the edits also create and select a replacement.
    pub(super) fn edits(&self, keys: &[&str], value: impl Into<Value>) -> Vec<Edit> {
        let mut edits = self.preparation.edits.clone();
        if !self.preparation.depends_on_trust {
            edits.push(set_in(&self.preparation.profile, keys, value));
        }
        edits
    }

    /// Returns the edits that give a path `read`, `write` or `deny` access in the active
    /// permissions profile.
    pub(super) fn setting_access(&self, path: &Path, access: &str) -> Vec<Edit> {
        self.edits(&["filesystem", &self.machine.abbreviate(path)], access)
    }

    /// Whether an overlay or `--fix` can change the permissions that Codex runs with.
    pub(super) fn can_change_permissions(&self) -> bool {
        !self.selection.is_built_in()
            || !(self.selection.is_fixed || self.preparation.depends_on_trust)
    }

    /// Chooses the permissions profile that fixes will edit, and the edits that make Codex use it.
    pub(super) fn prepare(&self, is_for_one_folder: bool) -> Preparation {
        if !self.selection.is_built_in() {
            return Preparation {
                profile: self.selection.name.clone(),
                ..Preparation::default()
            };
        }
        // Permissions set in the user's config would apply in untrusted folders too, so the user
        // must make that choice.
        if self.selection.depends_on_trust && !is_for_one_folder {
            let step = format!(
                "set {DEFAULT} = \"{WORKSPACE}\" at the top of {} (this also applies to untrusted folders)",
                self.config.target.label
            );
            return Preparation {
                depends_on_trust: true,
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
                if creation.len() <= MAX_CREATION_EDITS {
                    edits.extend(creation);
                } else {
                    edits.push(Edit::ByHand(format!("move {WRITABLE_ROOTS} into [permissions.{name}], and set {DEFAULT} = \"{name}\"")));
                }
                name
            }
        };
        Preparation {
            profile,
            edits,
            depends_on_trust: false,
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

    /// Returns the edits that create and select a profile with the same access as the active
    /// built-in profile plus `sandbox_workspace_write`. Writable roots from a project's config are
    /// included only if `with_projects_folders` is set, which suggested fixes never do.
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
