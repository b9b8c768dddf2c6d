//! The diff that `--fix` prints. A settings file may hold secrets, so only words that are known to be harmless are shown.

use std::collections::HashSet;

use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::sandbox::{Edit, is_showable};

const CONTEXT_LINES: usize = 1;

/// The top-level keys that hold a sandbox's rules, in any dialect.
#[rustfmt::skip]
const OF_RULES: &[&str] = &[
    "workdir", "filesystem", "network", "environment", "credentials", "sandbox", "permissions", "meta", "extends", "groups",
    "security", "default_permissions", "sandbox_mode", "sandbox_workspace_write", "shell_environment_policy", "features",
];
/// The keys below them whose values may be anything.
const OF_VALUES: &[&str] = &[
    "set",
    "set_vars",
    "headers",
    "custom_credentials",
    "mitm",
    "parentProxy",
    "upstream_proxy",
];

pub(super) struct Showable(HashSet<String>);

impl Showable {
    pub fn of(root: &Value, edits: &[Edit]) -> Self {
        let mut words = Self(HashSet::from(["-".to_owned()]));
        for (key, section) in root.as_object().into_iter().flatten() {
            words.add_word(key);
            words.add(section, OF_RULES.contains(&key.as_str()));
        }
        for edit in edits {
            if let Edit::Append(keys, value) | Edit::Set(keys, value) = edit {
                words.0.extend(keys.last().cloned());
                words.0.extend(value.as_str().map(str::to_owned));
                words.add(value, true);
            }
        }
        words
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

    /// A bare word may be several keys with dots between them, or a key and its colon.
    fn has(&self, word: &str) -> bool {
        self.0.contains(word)
            || word
                .trim_end_matches(':')
                .split('.')
                .all(|key| key.is_empty() || self.0.contains(key))
    }

    fn censor(&self, line: &str) -> String {
        let mut shown = String::new();
        let mut rest = line;
        while !rest.is_empty() {
            let (word, after) = rest.split_at(length_of_word(rest));
            let is_mark = word.chars().all(|c| is_separator(c) || "#/*:".contains(c));
            if is_mark || self.has(word.trim_matches(['"', '\''])) {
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

pub(super) fn lines(label: &str, old: Option<&str>, new: &str, words: &Showable) -> Vec<String> {
    let old_label = if old.is_some() { label } else { "/dev/null" };
    let mut lines = vec![format!("--- {old_label}"), format!("+++ {label}")];
    let diff = TextDiff::from_lines(old.unwrap_or_default(), new);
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
