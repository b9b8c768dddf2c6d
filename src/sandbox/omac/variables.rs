//! Which variables omac lets through.

use anyhow::Result;

use crate::sandbox::{Barrier, Document, Edit, Rule};

pub(super) const ALLOW_VARS: &str = "environment.allow_vars";
pub(super) const DENY_VARS: &str = "environment.deny_vars";

#[rustfmt::skip]
const ALWAYS_PASSED: &[&str] = &[
    "OMAC_*", "HOME", "PATH", "PWD", "TMPDIR", "LANG", "LC_*", "TERM", "COLORTERM", "SHELL", "USER", "LOGNAME", "TZ",
    "EDITOR", "VISUAL", "DISPLAY", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "NPM_CONFIG_PREFIX",
];

/// Variables that load code. nono strips the same.
#[rustfmt::skip]
const ALWAYS_STRIPPED: &[&str] = &[
    "LD_*", "DYLD_*", "NODE_OPTIONS", "NODE_PATH", "PYTHONPATH", "PYTHONSTARTUP", "JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS",
    "GOFLAGS", "RUBYOPT", "RUBYLIB", "GEM_HOME", "GEM_PATH", "BASH_ENV", "ENV", "CDPATH", "GLOBIGNORE", "PROMPT_COMMAND",
    "IFS", "PERL5OPT", "PERL5LIB", "DOTNET_STARTUP_HOOKS", "BASH_FUNC_*", "OP_SERVICE_ACCOUNT_TOKEN", "OP_CONNECT_TOKEN",
    "OP_CONNECT_HOST", "OP_SESSION_*",
];

const OVERWRITTEN: &[&str] = &[
    "CARGO_HOME",
    "XDG_CACHE_HOME",
    "GOCACHE",
    "GOMODCACHE",
    "NPM_CONFIG_CACHE",
    "PIP_CACHE_DIR",
];

pub(super) struct Variables {
    allow_vars: Vec<Rule>,
    deny_vars: Vec<Rule>,
}

impl Variables {
    pub fn load(document: &Document) -> Result<Self> {
        Ok(Self {
            allow_vars: document.rules(ALLOW_VARS)?,
            deny_vars: document.rules(DENY_VARS)?,
        })
    }

    pub fn barrier(&self, name: &str) -> Option<Barrier> {
        if OVERWRITTEN.contains(&name) {
            return Some(Barrier {
                overwrites: true,
                ..Barrier::new("omac overwrites it", "environment", Vec::new())
            });
        }
        if loads_code(name) {
            return Some(Barrier::new(
                "omac always strips it",
                "environment",
                Vec::new(),
            ));
        }
        let allowed = self
            .allow_vars
            .iter()
            .map(|rule| rule.text.as_str())
            .chain(ALWAYS_PASSED.iter().copied());
        let is_allowed = { allowed }.any(|pattern| matches_variable(pattern, name));
        let edits = Vec::from_iter((!is_allowed).then(|| Edit::append(ALLOW_VARS, name)));
        Barrier::denied_by(
            self.deny_vars
                .iter()
                .filter(|rule| matches_variable(&rule.text, name)),
            &edits,
        )
        .or_else(|| {
            (!is_allowed)
                .then(|| Barrier::new(format!("it is not in {ALLOW_VARS}"), ALLOW_VARS, edits))
        })
    }
}

fn matches_variable(pattern: &str, name: &str) -> bool {
    match pattern.as_bytes() {
        [prefix @ .., b'*'] => name.as_bytes().starts_with(prefix),
        _ => pattern == name,
    }
}

pub fn loads_code(variable: &str) -> bool {
    ALWAYS_STRIPPED
        .iter()
        .any(|pattern| matches_variable(pattern, variable))
}
