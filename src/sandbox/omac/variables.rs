//! Models which environment variables omac passes into the sandbox.

use std::collections::HashSet;

use anyhow::Result;

use super::keys::{ALLOW_VARS, DENY_VARS, REGISTRY_CONFIG, SET};
use crate::machine::Machine;
use crate::sandbox::assignments::Assignments;
use crate::sandbox::matching::names::{NameSyntax, Names, is_listed, loads_code};
use crate::sandbox::rule::Author;
use crate::sandbox::words::Words;
use crate::sandbox::{Barrier, Document, Edit, Rule, expansion};

#[rustfmt::skip]
const ALWAYS_PASSED: &[&str] = &[
    "OMAC_*", "HOME", "PATH", "PWD", "TMPDIR", "LANG", "LC_*", "TERM", "COLORTERM", "SHELL", "USER", "LOGNAME", "TZ",
    "EDITOR", "VISUAL", "DISPLAY", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "NPM_CONFIG_PREFIX",
];

const OVERWRITTEN: &[&str] = &[
    "CARGO_HOME",
    "XDG_CACHE_HOME",
    "GOCACHE",
    "GOMODCACHE",
    "NPM_CONFIG_CACHE",
    "PIP_CACHE_DIR",
];

/// Returns a barrier if `omac start` overwrites this environment variable with the path of its own
/// cache.
pub(super) fn overwritten_at_start(name: &str) -> Option<Barrier> {
    let barrier = Barrier::of_environment("omac overwrites it");
    OVERWRITTEN.contains(&name).then(|| barrier.overwriting())
}

/// The rules by which an omac sandbox passes, strips and sets environment variables.
pub(super) struct OmacVariables {
    allowed: Names,
    denied: Names,
    lists_any: bool,
    pub of_harness: &'static [&'static str],
    /// The `filesystem.registry_config` entry that makes omac generate its own copy of `~/.npmrc`,
    /// if the profile has one.
    pub registry_config: Option<Rule>,
    is_started: bool,
    /// The entries of `environment.set`, with `~` and variables expanded.
    pub assigned: Assignments,
    /// The variables that `environment.set` merely forwards, as in `"NAME": "$NAME"`.
    passed_on: HashSet<String>,
    /// Whether the user's omac supports `environment.set`. Older versions refuse to start with that
    /// key.
    pub has_set: bool,
}

impl OmacVariables {
    pub fn load(
        document: &Document,
        words: &Words,
        is_started: bool,
        machine: &Machine,
    ) -> Result<Self> {
        let (mut assigned, mut passed_on) = (Assignments::default(), HashSet::new());
        for (name, node) in document.root.entries_at(SET) {
            let written = node.text().unwrap_or_default();
            let in_home = shellexpand::tilde_with_context(written, || machine.home.to_str());
            let value = expansion::as_omac(&in_home, machine);
            assigned.insert(name, document.rule(SET, name, node), &value);
            if written == format!("${name}") || written == format!("${{{name}}}") {
                passed_on.insert(name.to_owned());
            }
        }
        let mut allowed = Names::new(NameSyntax::Prefix, document.rules(ALLOW_VARS)?);
        let lists_any = !allowed.rules.is_empty();
        allowed.extend(words.rules(&["--allow-env"]));
        let mut registries = document.rules(REGISTRY_CONFIG)?.into_iter();
        Ok(Self {
            allowed,
            denied: Names::new(NameSyntax::Prefix, document.rules(DENY_VARS)?),
            lists_any,
            of_harness: &[],
            registry_config: registries.find(|rule| rule.written == "npm"),
            is_started,
            assigned,
            passed_on,
            has_set: document.has(SET)
                && matches!(document.author, Author::User | Author::Administrator),
        })
    }

    /// Lets the coding agent's own environment variables through. omac does so only if `allow_vars`
    /// is not empty.
    pub fn add_harness(&mut self, variables: &'static [&'static str]) {
        if self.lists_any {
            self.of_harness = variables;
        }
    }

    /// Returns the edit that sets a variable through `environment.set`, or `None` if omac would not
    /// deliver exactly this value.
    pub fn assigning(&self, name: &str, value: &str) -> Option<Edit> {
        let is_literal = !value.contains('$') && !value.starts_with('~');
        let is_free = !self.assigned.has(name) && self.refusal(name, &[]).is_none();
        (self.has_set && is_literal && is_free)
            .then(|| Edit::set_at(&["environment", "set", name], value))
    }

    pub fn export(&self, name: &str, value: &str) -> Option<Barrier> {
        match self.assigned.value(name) == Some(value) {
            true => self.refusal(name, &[]),
            false => self.barrier(name),
        }
    }

    pub fn barrier(&self, name: &str) -> Option<Barrier> {
        if self.passed_on.contains(name) {
            return self.refusal(name, &[]);
        }
        let is_passed = self.allowed.has(name)
            || is_listed(ALWAYS_PASSED, name)
            || self.of_harness.contains(&name);
        let edits = Vec::from_iter((!is_passed).then(|| Edit::append(ALLOW_VARS, name)));
        self.refusal(name, &edits)
            .or_else(|| self.assigned.barrier(name, Vec::new(), &edits))
            .or_else(|| (!is_passed).then(|| Barrier::not_in(ALLOW_VARS, edits)))
    }

    /// Returns a barrier that takes precedence over both `allow_vars` and `environment.set`, if
    /// there is one. `edits` are the other edits that the variable would need.
    fn refusal(&self, name: &str, edits: &[Edit]) -> Option<Barrier> {
        if self.is_started
            && let Some(barrier) = overwritten_at_start(name)
        {
            return Some(barrier);
        }
        if loads_code(name) {
            return Some(Barrier::of_environment("omac always removes it"));
        }
        let of_npm = self
            .registry_config
            .iter()
            .filter(|_| name == "NPM_CONFIG_USERCONFIG");
        Barrier::denied_by(self.denied.matching(name), edits)
            .or_else(|| Barrier::denied_by(of_npm, edits).map(Barrier::overwriting))
    }
}
