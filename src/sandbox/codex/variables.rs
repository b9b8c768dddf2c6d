//! Codex's `shell_environment_policy`.

use anyhow::Result;

use crate::sandbox::{Barrier, Document, Edit, Rule};
use crate::syntax::glob;

const INHERIT: &str = "shell_environment_policy.inherit";
const EXCLUDE: &str = "shell_environment_policy.exclude";
const INCLUDE_ONLY: &str = "shell_environment_policy.include_only";
const FILTERS: &str = "shell_environment_policy.filters";
const SET: &str = "shell_environment_policy.set";
const KEEP_SECRETS: &str = "shell_environment_policy.ignore_default_excludes";
pub(super) const KEYS: &[&str] = &[INHERIT, EXCLUDE, INCLUDE_ONLY, FILTERS, SET, KEEP_SECRETS];

const CORE: &[&str] = &[
    "HOME", "LOGNAME", "PATH", "SHELL", "USER", "USERNAME", "TMPDIR", "TEMP", "TMP", "LANG",
    "LC_ALL", "LC_CTYPE",
];

#[derive(Default)]
pub(super) struct Variables {
    inherit: Option<Rule>,
    drops_secrets: bool,
    /// Those that are set, then those that are excluded.
    replaced: Vec<Rule>,
    included: Vec<Rule>,
}

impl Variables {
    pub fn load(document: &Document) -> Result<Self> {
        let table = |key: &str, action: Option<&str>| -> Vec<Rule> {
            let entries = document
                .root
                .entries_at(key)
                .filter(|(_, node)| action.is_none() || node.text() == action);
            entries
                .map(|(name, node)| document.rule(key, name, node))
                .collect()
        };
        Ok(Self {
            inherit: document
                .choice(INHERIT, &["all", "core", "none"])?
                .filter(|inherit| inherit.text != "all"),
            drops_secrets: document.flag(KEEP_SECRETS)? == Some(false),
            replaced: [
                table(SET, None),
                document.rules(EXCLUDE)?,
                table(FILTERS, Some("exclude")),
            ]
            .concat(),
            included: [
                document.rules(INCLUDE_ONLY)?,
                table(FILTERS, Some("include")),
            ]
            .concat(),
        })
    }

    pub fn barrier(&self, name: &str) -> Option<Barrier> {
        let upper = name.to_ascii_uppercase();
        let fits = |rule: &&Rule| glob::matches_name(&rule.text.to_ascii_uppercase(), &upper);
        let is_uninherited = self
            .inherit
            .as_ref()
            .is_some_and(|inherit| inherit.text == "none" || !CORE.contains(&name));
        let is_secret = self.drops_secrets
            && ["KEY", "SECRET", "TOKEN"]
                .iter()
                .any(|word| upper.contains(word));
        let is_left_out =
            !self.included.is_empty() && !self.included.iter().any(|rule| fits(&rule));
        // Codex refuses a file that has both the table and the list.
        let (list, inclusion) = match self
            .included
            .first()
            .is_some_and(|rule| rule.key == FILTERS)
        {
            true => (FILTERS, Edit::set(&format!("{FILTERS}.{name}"), "include")),
            false => (INCLUDE_ONLY, Edit::append(INCLUDE_ONLY, name)),
        };
        let obstacles = [
            (
                is_uninherited,
                INHERIT,
                "is not all",
                Edit::set(INHERIT, "all"),
            ),
            (
                is_secret,
                KEEP_SECRETS,
                "is false",
                Edit::set(KEEP_SECRETS, true),
            ),
            (is_left_out, list, "lacks it", inclusion),
        ];
        let obstacles: Vec<_> = obstacles
            .into_iter()
            .filter(|obstacle| obstacle.0)
            .collect();
        let edits: Vec<Edit> = obstacles
            .iter()
            .map(|obstacle| obstacle.3.clone())
            .collect();
        let barrier =
            Barrier::denied_by(self.replaced.iter().filter(fits), &edits).or_else(|| {
                obstacles
                    .first()
                    .map(|(_, key, state, _)| Barrier::new(format!("{key} {state}"), key, edits))
            })?;
        Some(Barrier {
            overwrites: barrier.field == SET,
            ..barrier
        })
    }
}
