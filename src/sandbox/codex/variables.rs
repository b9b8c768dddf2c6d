//! Codex's `shell_environment_policy`. It inherits, excludes, sets, and last keeps only what is included.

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

pub(super) struct ShellEnvironment {
    /// None when all are inherited.
    inherited: Option<&'static [&'static str]>,
    drops_secrets: bool,
    excluded: Names,
    pub assigned: Assignments,
    included: Names,
    uses_filters: bool,
    /// The label of the layer that gives `include_only`, if that is not the user's own file.
    list_owner: Option<String>,
}

impl ShellEnvironment {
    pub fn load(config: &CodexConfig) -> Result<Self> {
        for layer in &config.layers {
            layer.document.choice(INHERIT, &["all", "core", "none"])?;
            layer.document.flag(KEEP_SECRETS)?;
        }
        // A layer with the table of filters voids the older lists in weaker layers, and the other way round.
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
        let list = list.filter(|found| found.layer.rank != Precedence::User);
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

    /// What the list of included names needs, if it lacks this one.
    fn inclusion(&self, name: &str) -> Option<Edit> {
        if self.included.rules.is_empty() || self.included.has(name) {
            return None;
        }
        // Codex refuses a file that has both the table and the list.
        if self.uses_filters {
            // It ignores case there, and refuses a name that comes in two spellings.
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
        // The switches for these two would let every secret in, so they are never in a snippet.
        if self.is_uninherited(name) {
            causes.push((INHERIT, "leaves it out"));
            edits.push(Edit::ByHand(format!("replace {INHERIT} with an include_only that lists {name} and what commands need, such as PATH and HOME")));
        }
        if self.looks_secret(name) {
            causes.push((KEEP_SECRETS, "is false"));
            edits.push(Edit::ByHand(format!(
                "use a name with no KEY, SECRET or TOKEN in the place of {name}"
            )));
        }
        if let Some(edit) = self.inclusion(name) {
            causes.push((self.key_of_included(), "lacks it"));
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

    /// `set` delivers a value past everything but the list of included names.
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

    /// Whether the user, and not `--fix`, has given the variable a value.
    pub fn is_users(&self, name: &str) -> bool {
        let mut saved = self.assigned.value(SAVED).unwrap_or_default().split(',');
        self.assigned.has(name) && !saved.any(|own| own == name)
    }

    /// What gives the variable this value.
    pub fn assigning(&self, name: &str, value: &str) -> Vec<Edit> {
        if self.assigned.value(name) == Some(value) {
            return Vec::new();
        }
        let setting = Edit::set(&format!("{SET}.{name}"), value);
        [setting].into_iter().chain(self.inclusion(name)).collect()
    }

    /// Lets one more variable be inherited, by an exact list in the place of `inherit`.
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

    /// The list that a longer `include_only` has to repeat, since lists do not merge.
    pub fn listed(&self) -> impl Iterator<Item = Edit> {
        let rules = self.included.rules.iter();
        rules.map(|rule| Edit::append(INCLUDE_ONLY, rule.written.as_str()))
    }
}
