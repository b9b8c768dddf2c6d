//! The diff that `--fix` prints. A settings file may hold secrets, so only words that are known to be harmless are shown.

use std::collections::HashSet;

use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::sandbox::is_showable;

const CONTEXT_LINES: usize = 1;

/// The top-level keys that hold a sandbox's rules, in any dialect, and the config file's registries.
#[rustfmt::skip]
const OF_RULES: &[&str] = &[
    "workdir", "filesystem", "network", "environment", "credentials", "sandbox", "permissions", "meta", "extends", "groups",
    "security", "default_permissions", "sandbox_mode", "sandbox_workspace_write", "shell_environment_policy", "features",
    "registry",
];
/// The keys below them whose values may be anything.
const OF_VALUES: &[&str] = &[
    "command",
    "set",
    "env",
    "set_vars",
    "headers",
    "custom_credentials",
    "mitm",
    "parentProxy",
    "upstream_proxy",
];

/// Whether the value under these keys is one of the sandbox's rules, and not free text.
pub(super) fn holds_rules(keys: &[String]) -> bool {
    keys.first()
        .is_some_and(|key| OF_RULES.contains(&key.as_str()))
        && !keys.iter().any(|key| OF_VALUES.contains(&key.as_str()))
}

pub(super) struct Showable(HashSet<String>);

impl Showable {
    /// `ours` are the keys and values that the tool has written itself.
    pub fn of(roots: &[&Value], ours: &[Value]) -> Self {
        let mut words = Self(HashSet::from(["-".to_owned()]));
        for (key, section) in roots.iter().filter_map(|root| root.as_object()).flatten() {
            words.add_word(key);
            words.add(section, OF_RULES.contains(&key.as_str()));
        }
        ours.iter().for_each(|value| words.add_whole(value));
        words
    }

    fn add_whole(&mut self, value: &Value) {
        match value {
            Value::Object(map) => {
                self.0.extend(map.keys().cloned());
                map.values().for_each(|inner| self.add_whole(inner));
            }
            Value::Array(items) => items.iter().for_each(|item| self.add_whole(item)),
            // A string stands in the text with its escapes.
            _ => _ = self.0.insert(unquoted(&value.to_string()).to_owned()),
        }
    }

    fn add_word(&mut self, word: &str) {
        if is_showable(word) && !word.contains(char::is_whitespace) {
            self.0.insert(word.to_owned());
        }
    }

    fn add(&mut self, value: &Value, are_rules: bool) {
        match value {
            Value::Object(map) => {
                for (key, inner) in map {
                    self.add_word(key);
                    self.add(inner, are_rules && !OF_VALUES.contains(&key.as_str()));
                }
            }
            Value::Array(items) => items.iter().for_each(|item| self.add(item, are_rules)),
            Value::String(text) if are_rules => self.add_word(text),
            Value::Number(_) if are_rules => self.add_word(&value.to_string()),
            Value::Bool(_) | Value::Null => self.add_word(&value.to_string()),
            _ => {}
        }
    }

    /// A bare word may be several keys with dots between them, or have the colon of its key at either end.
    fn has(&self, word: &str) -> bool {
        self.0.contains(word)
            || word
                .trim_matches(':')
                .split('.')
                .all(|key| key.is_empty() || self.0.contains(key))
    }

    fn censor(&self, line: &str) -> String {
        let mut shown = String::new();
        let mut rest = line;
        while !rest.is_empty() {
            let (word, after) = rest.split_at(length_of_word(rest));
            let is_mark = word.chars().all(|c| is_separator(c) || "#/*:".contains(c));
            if is_mark || self.has(unquoted(word)) {
                shown += word;
            } else if word.starts_with(['"', '\'']) {
                shown += "\"…\"";
            } else if shown.ends_with("… ") {
                shown.pop();
            } else {
                shown.push('…');
            }
            rest = after;
        }
        shown
    }
}

fn unquoted(word: &str) -> &str {
    word.trim_matches(['"', '\''])
}

fn is_separator(c: char) -> bool {
    c.is_whitespace() || "{}[],=".contains(c)
}

/// A quoted text, one separator, or all that comes before the next of either.
fn length_of_word(text: &str) -> usize {
    let mut characters = text.char_indices();
    match characters.next() {
        Some((_, quote @ ('"' | '\''))) => {
            while let Some((at, c)) = characters.next() {
                if c == quote {
                    return at + 1;
                }
                if c == '\\' && quote == '"' {
                    characters.next();
                }
            }
            text.len()
        }
        Some((_, c)) if is_separator(c) => c.len_utf8(),
        _ => text
            .find(|c| is_separator(c) || c == '"' || c == '\'')
            .unwrap_or(text.len()),
    }
}

pub(super) fn lines(
    label: &str,
    old: Option<&str>,
    new: Option<&str>,
    words: &Showable,
) -> Vec<String> {
    let name = |text: Option<&str>| text.map_or("/dev/null", |_| label);
    let mut lines = vec![format!("--- {}", name(old)), format!("+++ {}", name(new))];
    let diff = TextDiff::from_lines(old.unwrap_or_default(), new.unwrap_or_default());
    for hunk in diff
        .unified_diff()
        .context_radius(CONTEXT_LINES)
        .iter_hunks()
    {
        lines.push(hunk.header().to_string());
        for change in hunk.iter_changes() {
            let sign = match change.tag() {
                ChangeTag::Equal => ' ',
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
            };
            lines.push(format!("{sign}{}", words.censor(change.value().trim_end())));
        }
    }
    lines
}
