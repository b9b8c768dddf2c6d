//! Models Codex's `shell_environment_policy`, which decides the environment variables that commands
//! get. Codex applies `inherit`, then the exclusions, then `set`, and finally `include_only`.

use anyhow::Result;

use super::layers::{CodexConfig, Precedence};
use crate::sandbox::assignments::Assignments;
use crate::sandbox::matching::names::{NameSyntax, Names};
use crate::sandbox::{Barrier, Edit, SAVED};

const TABLE: &str = "shell_environment_policy";
pub(super) const INHERIT: &str = "shell_environment_policy.inherit";
const EXCLUDE: &str = "shell_environment_policy.exclude";
pub(super) const INCLUDE_ONLY: &str = "shell_environment_policy.include_only";
const FILTERS: &str = "shell_environment_policy.filters";
pub(super) const SET: &str = "shell_environment_policy.set";
const KEEP_SECRETS: &str = "shell_environment_policy.ignore_default_excludes";
pub(super) const KEYS: &[&str] = &[INHERIT, EXCLUDE, INCLUDE_ONLY, FILTERS, SET, KEEP_SECRETS];

#[rustfmt::skip]
const CORE: &[&str] = &[
    "HOME", "LOGNAME", "PATH", "SHELL", "USER", "USERNAME", "TMPDIR", "TEMP", "TMP", "LANG", "LC_ALL", "LC_CTYPE",
];
const SECRET_WORDS: [&str; 3] = ["KEY", "SECRET", "TOKEN"];

/// The effective `shell_environment_policy`, merged across all config layers.
pub(super) struct ShellEnvironment {
    /// The names of the variables that commands inherit, or `None` if they inherit all.
    inherited: Option<&'static [&'static str]>,
    drops_secrets: bool,
    excluded: Names,
    pub assigned: Assignments,
    included: Names,
    uses_filters: bool,
    /// The display name of the layer that sets `include_only`, unless our edits can extend
    /// its list.
    list_owner: Option<String>,
}

impl ShellEnvironment {
    pub fn load(config: &CodexConfig, is_run: bool) -> Result<Self> {
        for layer in &config.layers {
            layer.document.choice(INHERIT, &["all", "core", "none"])?;
            layer.document.flag(KEEP_SECRETS)?;
        }
        // A `filters` table overrides the older `exclude` and `include_only` lists in lower layers,
        // and vice versa.
        let rank_of = |key| config.rank(&[TABLE, key]);
        let of_lists = rank_of("exclude").max(rank_of("include_only"));
        let of_filters = rank_of("filters");
        let uses_filters = of_filters > of_lists;
        let mut excluded = Names::new(NameSyntax::GlobInAnyCase, []);
        let mut included = Names::new(NameSyntax::GlobInAnyCase, []);
        for (pattern, found) in config.entries(&[TABLE, "filters"]) {
            if Some(found.layer.rank) > of_lists {
                let rule = found.rule(FILTERS, pattern);
                match found.node.text() {
                    Some("include") => included.extend([rule]),
                    _ => excluded.extend([rule]),
                }
            }
        }
        if rank_of("exclude") >= of_filters {
            excluded.extend(config.rules(EXCLUDE)?);
        }
        if rank_of("include_only") >= of_filters {
            included.extend(config.rules(INCLUDE_ONLY)?);
        }
        let mut assigned = Assignments::default();
        for (name, found) in config.entries(&[TABLE, "set"]) {
            let value = found.node.text().unwrap_or_default();
            assigned.insert(name, found.rule(SET, name), value);
        }
        let list = config.strongest(&[TABLE, "include_only"]);
        // `run` passes `-c` flags, which can extend the list of any layer but the managed one.
        let can_extend = |rank| rank == Precedence::User || (is_run && rank != Precedence::Managed);
        let list = list.filter(|found| !can_extend(found.layer.rank));
        Ok(Self {
            inherited: match config.text(&[TABLE, "inherit"]) {
                Some("core") => Some(CORE),
                Some("none") => Some(&[]),
                _ => None,
            },
            drops_secrets: config.text(&[TABLE, "ignore_default_excludes"]) == Some("false"),
            excluded,
            assigned,
            included,
            uses_filters,
            list_owner: list.map(|found| found.label().to_owned()),
        })
    }

    fn is_uninherited(&self, name: &str) -> bool {
        self.inherited.is_some_and(|names| !names.contains(&name))
    }

    fn looks_secret(&self, name: &str) -> bool {
        let upper = name.to_ascii_uppercase();
        self.drops_secrets && SECRET_WORDS.iter().any(|word| upper.contains(word))
    }

    /// Returns the edit that adds a variable to the include list, or `None` if the list does not
    /// block it.
    fn inclusion(&self, name: &str) -> Option<Edit> {
        if self.included.rules.is_empty() || self.included.has(name) {
            return None;
        }
        // Codex rejects a file that has both `filters` and `include_only`.
        if self.uses_filters {
            // Codex ignores case in `filters`, and rejects two keys that differ only in case.
            let name = name.to_ascii_uppercase();
            return Some(Edit::set(&format!("{FILTERS}.{name}"), "include"));
        }
        let edit = Edit::append(INCLUDE_ONLY, name);
        Some(match &self.list_owner {
            Some(label) => edit.in_file(label),
            None => edit,
        })
    }

    pub fn barrier(&self, name: &str) -> Option<Barrier> {
        let mut causes = Vec::new();
        let mut edits = Vec::new();
        // Changing either of the next two settings would let every secret in, so the fixes are
        // manual steps.
        if self.is_uninherited(name) {
            causes.push((INHERIT, "does not include it"));
            edits.push(Edit::ByHand(format!("replace {INHERIT} with an include_only list of {name} and the variables that commands need, such as PATH and HOME")));
        }
        if self.looks_secret(name) {
            causes.push((KEEP_SECRETS, "is false"));
            edits.push(Edit::ByHand(format!(
                "rename {name} so that it does not contain KEY, SECRET or TOKEN"
            )));
        }
        if let Some(edit) = self.inclusion(name) {
            causes.push((self.key_of_included(), "does not list it"));
            edits.push(edit);
        }
        let denials = self.excluded.matching(name);
        self.assigned.barrier(name, denials, &edits).or_else(|| {
            let (key, state) = causes.first()?;
            Some(Barrier::new(format!("{key} {state}"), key, edits))
        })
    }

    fn key_of_included(&self) -> &'static str {
        if self.uses_filters {
            FILTERS
        } else {
            INCLUDE_ONLY
        }
    }

    /// Returns the barrier that stops commands from getting a variable with this value, if any. An
    /// entry in `set` bypasses every filter except the include list.
    pub fn barrier_to_value(&self, name: &str, value: &str) -> Option<Barrier> {
        let barrier = self.barrier(name)?;
        if self.assigned.value(name) == Some(value) {
            let edit = self.inclusion(name)?;
            return Some(Barrier::not_in(self.key_of_included(), vec![edit]));
        }
        let mut edits = Vec::from_iter(self.assigned.rule(name).map(Edit::removing));
        if self.is_uninherited(name) || self.looks_secret(name) || self.excluded.has(name) {
            edits.push(Edit::set(&format!("{SET}.{name}"), value));
        }
        edits.extend(self.inclusion(name));
        Some(Barrier { edits, ..barrier })
    }

    /// Whether the user, rather than `--fix`, assigned the variable in `set`.
    pub fn is_users(&self, name: &str) -> bool {
        let mut saved = self.assigned.value(SAVED).unwrap_or_default().split(',');
        self.assigned.has(name) && !saved.any(|own| own == name)
    }

    /// Returns the edits that give commands this variable with this value.
    pub fn assigning(&self, name: &str, value: &str) -> Vec<Edit> {
        if self.assigned.value(name) == Some(value) {
            return Vec::new();
        }
        let setting = Edit::set(&format!("{SET}.{name}"), value);
        [setting].into_iter().chain(self.inclusion(name)).collect()
    }

    /// Returns the edits that let commands inherit one more variable. They replace a restrictive
    /// `inherit` with an `include_only` list of exactly the variables that got through before, plus
    /// this one.
    pub fn inheriting(&self, name: &str) -> Vec<Edit> {
        let is_denied =
            self.looks_secret(name) || self.excluded.has(name) || self.assigned.has(name);
        if !self.is_uninherited(name) || is_denied {
            return Vec::new();
        }
        let inherited = self.inherited.unwrap_or_default().iter().copied();
        let mut names: Vec<&str> = inherited.filter(|name| !self.excluded.has(name)).collect();
        names.extend(self.assigned.names());
        names.retain(|name| self.inclusion(name).is_none());
        names.sort_unstable();
        names.push(name);
        let mut edits = vec![Edit::set(INHERIT, "all")];
        edits.extend(names.iter().map(|&name| Edit::append(INCLUDE_ONLY, name)));
        edits
    }

    /// Returns edits that repeat the current `include_only` entries. Lists do not merge across
    /// layers, so a flag that extends the list must restate it.
    pub fn listed(&self) -> impl Iterator<Item = Edit> {
        let rules = self.included.rules.iter();
        rules.map(|rule| Edit::append(INCLUDE_ONLY, rule.written.as_str()))
    }
}
