//! Matches environment variable names against a profile's allow-lists and deny-lists.

use std::collections::HashMap;

use super::{in_order, push_capped};
use crate::sandbox::Rule;
use crate::syntax::glob;

/// Environment variables that can inject code or unlock a password manager. omac and nono never
/// pass them to a command.
#[rustfmt::skip]
const LOADING_CODE: &[&str] = &[
    "LD_*", "DYLD_*", "NODE_OPTIONS", "NODE_PATH", "PYTHONPATH", "PYTHONSTARTUP", "JAVA_TOOL_OPTIONS",
    "_JAVA_OPTIONS", "GOFLAGS", "RUBYOPT", "RUBYLIB", "GEM_HOME", "GEM_PATH", "BASH_ENV", "ENV", "CDPATH",
    "GLOBIGNORE", "PROMPT_COMMAND", "IFS", "PERL5OPT", "PERL5LIB", "DOTNET_STARTUP_HOOKS", "BASH_FUNC_*",
    "OP_SERVICE_ACCOUNT_TOKEN", "OP_CONNECT_TOKEN", "OP_CONNECT_HOST", "OP_SESSION_*",
];

pub fn loads_code(name: &str) -> bool {
    is_listed(LOADING_CODE, name)
}

/// Whether `name` matches any of `patterns`, a short, fixed list of names and globs.
pub fn is_listed(patterns: &[&str], name: &str) -> bool {
    patterns
        .iter()
        .any(|pattern| glob::matches_name(pattern, name))
}

/// The wildcard syntax of a sandbox's rules for environment variable names.
#[derive(Clone, Copy, PartialEq, Default)]
pub enum NameSyntax {
    #[default]
    Exact,
    /// A rule is an exact name, or a prefix followed by `*`.
    Prefix,
    Glob,
    GlobInAnyCase,
}

/// A list of rules for environment variable names, indexed for fast lookup.
#[derive(Default)]
pub struct Names {
    syntax: NameSyntax,
    /// The rules in insertion order. Change them only through `extend`, which keeps the index up to
    /// date.
    pub rules: Vec<Rule>,
    exact: HashMap<String, Vec<usize>>,
    /// The wildcard patterns and their rule indices, keyed by the longest literal substring of each
    /// pattern.
    patterns: HashMap<String, HashMap<String, Vec<usize>>>,
    longest_run: usize,
}

impl Names {
    pub fn new(syntax: NameSyntax, rules: impl IntoIterator<Item = Rule>) -> Self {
        let mut names = Self {
            syntax,
            ..Self::default()
        };
        names.extend(rules);
        names
    }

    pub fn extend(&mut self, rules: impl IntoIterator<Item = Rule>) {
        for rule in rules {
            let text = self.folded(&rule.written);
            let bucket = if self.is_pattern(&text) {
                let run = super::paths::longest_plain_run(&text).to_owned();
                self.longest_run = self.longest_run.max(run.len());
                let patterns = self.patterns.entry(run).or_default();
                patterns.entry(text).or_default()
            } else {
                self.exact.entry(text).or_default()
            };
            push_capped(bucket, self.rules.len());
            self.rules.push(rule);
        }
    }

    fn folded(&self, text: &str) -> String {
        match self.syntax {
            NameSyntax::GlobInAnyCase => text.to_ascii_uppercase(),
            _ => text.to_owned(),
        }
    }

    fn is_pattern(&self, text: &str) -> bool {
        match self.syntax {
            NameSyntax::Exact => false,
            NameSyntax::Prefix => text
                .strip_suffix('*')
                .is_some_and(|prefix| !glob::has_wildcard(prefix)),
            NameSyntax::Glob | NameSyntax::GlobInAnyCase => glob::has_wildcard(text),
        }
    }

    pub fn matching(&self, name: &str) -> Vec<&Rule> {
        let name = self.folded(name);
        let mut found = self.exact.get(&name).cloned().unwrap_or_default();
        for (pattern, indices) in self.candidates(&name) {
            if glob::matches_name(pattern, &name) {
                found.extend(indices);
            }
        }
        in_order(&self.rules, found)
    }

    /// Returns the patterns whose literal substring occurs in `name`. Scans either the patterns or
    /// the substrings of `name`, whichever are fewer.
    fn candidates(&self, name: &str) -> Vec<(&String, &Vec<usize>)> {
        if self.patterns.len() <= name.len() * self.longest_run {
            let within = self
                .patterns
                .iter()
                .filter(|(run, _)| name.contains(run.as_str()));
            return within.flat_map(|(_, patterns)| patterns).collect();
        }
        let mut candidates = Vec::from_iter(self.patterns.get("").into_iter().flatten());
        for start in 0..name.len() {
            for end in start + 1..=name.len().min(start + self.longest_run) {
                let patterns = name
                    .get(start..end)
                    .and_then(|part| self.patterns.get(part));
                candidates.extend(patterns.into_iter().flatten());
            }
        }
        candidates
    }

    pub fn has(&self, name: &str) -> bool {
        !self.matching(name).is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::rule::Author;

    #[test]
    fn each_syntax_matches_the_same_names_in_short_and_long_lists() {
        for padding in [0, 2000] {
            for (pattern, syntax, expected) in [
                ("NPM_*", NameSyntax::Exact, false),
                ("NPM_*", NameSyntax::Prefix, true),
                ("*", NameSyntax::Prefix, true),
                ("*_TOKEN", NameSyntax::Prefix, false),
                ("*_TOKEN", NameSyntax::Glob, true),
                ("*m_t?ken", NameSyntax::Glob, false),
                ("*m_t?ken", NameSyntax::GlobInAnyCase, true),
            ] {
                let others =
                    (0..padding).map(|number| Rule::new("", &format!("X{number}*"), Author::User));
                let names = Names::new(syntax, others.chain([Rule::built_in("", pattern)]));
                assert_eq!(names.has("NPM_TOKEN"), expected, "{pattern}");
            }
        }
    }
}
