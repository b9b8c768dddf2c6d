//! Which variables omac lets through.

use anyhow::Result;

use super::REGISTRY_CONFIG;
use super::start::Harness;
use crate::sandbox::matching::names::{Names, Syntax, is_listed, loads_code};
use crate::sandbox::words::Words;
use crate::sandbox::{Barrier, Document, Edit, Rule};

pub(super) const ALLOW_VARS: &str = "environment.allow_vars";
pub(super) const DENY_VARS: &str = "environment.deny_vars";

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

/// `omac start` points these at a cache of its own.
pub(in crate::sandbox) fn overwritten_at_start(name: &str) -> Option<Barrier> {
    let barrier = Barrier::new("omac overwrites it", "environment", Vec::new());
    OVERWRITTEN.contains(&name).then(|| barrier.overwriting())
}

pub(super) struct Variables {
    allowed: Names,
    denied: Names,
    lists_any: bool,
    of_harness: &'static [&'static str],
    /// The entry by which omac projects `~/.npmrc` itself.
    registry_config: Option<Rule>,
    is_started: bool,
}

impl Variables {
    pub fn load(document: &Document, words: &Words, is_started: bool) -> Result<Self> {
        let mut allowed = Names::new(Syntax::Prefix, document.rules(ALLOW_VARS)?);
        let lists_any = !allowed.rules().is_empty();
        allowed.extend(words.rules(&["--allow-env"]));
        Ok(Self {
            allowed,
            denied: Names::new(Syntax::Prefix, document.rules(DENY_VARS)?),
            lists_any,
            of_harness: &[],
            registry_config: document
                .rules(REGISTRY_CONFIG)?
                .into_iter()
                .find(|rule| rule.written == "npm"),
            is_started,
        })
    }

    /// With an empty list, omac passes nothing of the harness's.
    pub fn add_harness(&mut self, harness: &'static Harness) {
        if self.lists_any {
            self.of_harness = harness.variables;
        }
    }

    pub fn of_harness(&self) -> impl Iterator<Item = &str> {
        self.of_harness.iter().copied()
    }

    pub fn injects_npmrc(&self) -> bool {
        self.registry_config.is_some()
    }

    pub fn barrier(&self, name: &str) -> Option<Barrier> {
        if self.is_started
            && let Some(barrier) = overwritten_at_start(name)
        {
            return Some(barrier);
        }
        if loads_code(name) {
            return Some(Barrier::new(
                "omac always strips it",
                "environment",
                Vec::new(),
            ));
        }
        let mut edits = Vec::new();
        if !(self.allowed.has(name)
            || is_listed(ALWAYS_PASSED, name)
            || self.of_harness.contains(&name))
        {
            edits.push(Edit::append(ALLOW_VARS, name));
        }
        if let Some(barrier) = Barrier::denied_by(self.denied.matching(name), &edits) {
            return Some(barrier);
        }
        if name == "NPM_CONFIG_USERCONFIG"
            && let Some(barrier) = Barrier::denied_by(&self.registry_config, &edits)
        {
            return Some(barrier.overwriting());
        }
        (!edits.is_empty()).then(|| Barrier::not_in(ALLOW_VARS, edits))
    }
}
