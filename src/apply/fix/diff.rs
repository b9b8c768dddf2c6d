//! Renders the diff that `--fix` prints. A settings file may hold secrets, so everything that is
//! not known to be harmless is redacted.

use std::collections::HashSet;

use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::sandbox::is_showable;

const CONTEXT_LINES: usize = 1;

/// The top-level keys whose values are safe to show: the rules of every supported sandbox, and the
/// registries in the tool's config file.
#[rustfmt::skip]
const RULE_SECTIONS: &[&str] = &[
    "workdir", "filesystem", "network", "environment", "credentials", "sandbox", "permissions", "meta", "extends", "groups",
    "security", "default_permissions", "sandbox_mode", "sandbox_workspace_write", "shell_environment_policy", "features",
    "registry",
];
/// Keys inside the `RULE_SECTIONS` sections whose values are free text, and so may be secrets.
const FREE_TEXT_KEYS: &[&str] = &[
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
        .is_some_and(|key| RULE_SECTIONS.contains(&key.as_str()))
        && !keys
            .iter()
            .any(|key| FREE_TEXT_KEYS.contains(&key.as_str()))
}

/// The keys and values that may appear unredacted in a diff.
pub(super) struct Showable(HashSet<String>);

impl Showable {
    /// Collects the harmless keys and values of the settings in `roots`. `ours` holds what the tool
    /// wrote itself, all of which may be shown.
    pub fn of(roots: &[&Value], ours: &[Value]) -> Self {
        let mut words = Self(HashSet::from(["-".to_owned()]));
        for (key, section) in roots.iter().filter_map(|root| root.as_object()).flatten() {
            words.add_word(key);
            words.add(section, RULE_SECTIONS.contains(&key.as_str()));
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
            // Store strings in escaped form, as they appear in the file.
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
                    self.add(inner, are_rules && !FREE_TEXT_KEYS.contains(&key.as_str()));
                }
            }
            Value::Array(items) => items.iter().for_each(|item| self.add(item, are_rules)),
            Value::String(text) if are_rules => self.add_word(text),
            Value::Number(_) if are_rules => self.add_word(&value.to_string()),
            Value::Bool(_) | Value::Null => self.add_word(&value.to_string()),
            _ => {}
        }
    }

    /// Whether a word of the file may be shown. An unquoted word may be a dotted key path, or have
    /// a key's colon at either end.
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

/// Returns the byte length of the first word in `text`: a quoted string, one separator, or
/// everything up to the next quote or separator.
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
