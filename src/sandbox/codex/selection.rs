//! Works out which permissions profile Codex runs with. `sandbox_mode` and `default_permissions`
//! both select one, and the key in the higher layer wins.

use anyhow::Result;

use super::layers::{CodexConfig, Found, Precedence};
use crate::sandbox::words::Words;
use crate::sandbox::{Edit, Rule};

pub(super) const DEFAULT: &str = "default_permissions";
pub(super) const MODE: &str = "sandbox_mode";
pub(super) const READ_ONLY: &str = ":read-only";
pub(super) const WORKSPACE: &str = ":workspace";
pub(super) const FULL_ACCESS: &str = ":danger-full-access";

const MODE_FLAGS: &[&str] = &["-s", "--sandbox"];
const WORKSPACE_FLAGS: &[&str] = &["--approve-for-me", "--full-auto"];
const BYPASS_FLAGS: &[&str] = &["--dangerously-bypass-approvals-and-sandbox", "--yolo"];
pub(super) const PERMISSION_FLAGS: &[&str] = &["-P", "--permission-profile"];

/// The flags that are removed from the command line when an overlay selects its own permissions
/// profile.
pub(super) const REPLACEABLE_FLAGS: &[&str] = &["-s", "--sandbox", "-P", "--permission-profile"];

/// The permissions profile that Codex runs with, and how it was selected, which decides whether a
/// fix can select another.
pub(super) struct Selection {
    /// The profile's name. Built-in profiles have names that start with `:`.
    pub name: String,
    /// Whether the profile was selected by `sandbox_mode` or by default. `sandbox_workspace_write`
    /// applies only then.
    pub is_legacy: bool,
    /// The edit that removes the flag or config key that selected this permissions profile, if it
    /// takes precedence over the user's config file. Until it is removed, selecting another profile
    /// in that file has no effect.
    pub outranking: Option<Edit>,
    /// Whether the selection takes precedence over anything that an overlay can add.
    pub is_fixed: bool,
    /// Whether no key selects a profile, so that Codex picks one by the folder's trust level.
    pub depends_on_trust: bool,
}

impl Selection {
    pub fn of(config: &CodexConfig, words: &Words) -> Result<Self> {
        let modes = ["read-only", "workspace-write", "danger-full-access"];
        for layer in &config.layers {
            layer.document.choice(MODE, &modes)?;
        }
        if let Some(mut selection) = Self::of_flags(words) {
            // An overlay removes `-s`, and only `-s` overrides a managed file.
            let is_managed = |key| config.rank(&[key]) == Some(Precedence::Managed);
            selection.is_fixed |= selection.is_legacy && (is_managed(DEFAULT) || is_managed(MODE));
            return Ok(selection);
        }
        let (named, mode) = (config.strongest(&[DEFAULT]), config.strongest(&[MODE]));
        let layers = || config.layers.iter();
        let place = |found: Found<'_>| layers().position(|own| std::ptr::eq(own, found.layer));
        // Within one file, `default_permissions` wins.
        let (key, found) = match (named, mode) {
            (Some(named), Some(mode)) if place(mode) > place(named) => (MODE, mode),
            (Some(named), _) => (DEFAULT, named),
            (None, Some(mode)) => (MODE, mode),
            (None, None) => {
                let mut selection = match config.is_trusted {
                    true => Self::legacy(WORKSPACE),
                    false => Self::read_only(),
                };
                selection.depends_on_trust = true;
                return Ok(selection);
            }
        };
        let invalid = || found.layer.document.invalid(key, found.node, "a string");
        let text = found.node.text().ok_or_else(invalid)?;
        Ok(Self {
            name: match key {
                MODE => built_in_for(text).to_owned(),
                _ => text.to_owned(),
            },
            is_legacy: key == MODE,
            outranking: (found.layer.rank > Precedence::User)
                .then(|| Edit::Remove(found.rule(key, text))),
            is_fixed: found.layer.rank == Precedence::Managed,
            depends_on_trust: false,
        })
    }

    fn legacy(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            is_legacy: true,
            outranking: None,
            is_fixed: false,
            depends_on_trust: false,
        }
    }

    fn of_flags(words: &Words) -> Option<Self> {
        let by_flag = |rule: Rule, name: &str| Self {
            outranking: Some(Edit::Remove(rule)),
            ..Self::legacy(name)
        };
        if words.subcommand() == Some("sandbox") {
            let rule = words.rules(PERMISSION_FLAGS).pop()?;
            return Some(Self {
                is_legacy: false,
                ..by_flag(rule.clone(), &rule.written)
            });
        }
        for (flags, name) in [(BYPASS_FLAGS, FULL_ACCESS), (WORKSPACE_FLAGS, WORKSPACE)] {
            if let Some(rule) = words.switch(flags) {
                return Some(Self {
                    is_fixed: true,
                    ..by_flag(rule, name)
                });
            }
        }
        let rule = words.rules(MODE_FLAGS).pop()?;
        Some(by_flag(rule.clone(), built_in_for(&rule.written)))
    }

    /// Whether `codex sandbox` would ignore this selection. That command honours `sandbox_mode` in
    /// a file only if some layer also sets `default_permissions`.
    pub fn is_ignored_by_sandbox_command(&self, config: &CodexConfig) -> bool {
        let is_by_flag = config.overrides.get(MODE).is_some();
        self.is_legacy
            && self.name != READ_ONLY
            && !is_by_flag
            && config.strongest(&[DEFAULT]).is_none()
    }

    pub fn is_built_in(&self) -> bool {
        self.name.starts_with(':')
    }

    pub fn read_only() -> Self {
        Self::legacy(READ_ONLY)
    }
}

fn built_in_for(mode: &str) -> &'static str {
    match mode {
        "workspace-write" => WORKSPACE,
        "danger-full-access" => FULL_ACCESS,
        _ => READ_ONLY,
    }
}
