//! Finds misspelt, misplaced and duplicate keys in a profile, which do not do what their author
//! intended.

use std::collections::{BTreeSet, HashMap};

use super::rule::shown;
use crate::syntax::{Node, Value};

/// The most keys to warn about. More warnings would drown out the report.
const MOST_NAMED: usize = 8;

/// Synonyms that people use in key names. The first word of each row is the canonical one.
#[rustfmt::skip]
const SYNONYMS: &[&[&str]] = &[
    &["deny", "denied", "denylist", "block", "blocked", "blocklist", "blacklist", "disallow", "disallowed", "forbidden"],
    &["allow", "allowed", "allowlist", "whitelist", "permit", "permitted"],
    &["read", "reads", "readable"],
    &["write", "writes", "writable", "writeable"],
    &["domain", "domains", "host", "hosts"],
    &["vars", "var", "variable", "variables", "env"],
    &["port", "ports"],
    &["exclude", "excluded"],
    &["command", "commands"],
];
/// Words that are ignored when comparing key names, because they add no meaning.
const FILLERS: &[&str] = &[
    "path",
    "paths",
    "files",
    "dir",
    "dirs",
    "directories",
    "folders",
    "list",
];

/// Returns a warning for each key that looks like a mistake for one of the `known` dotted keys.
/// Other unknown keys are never quoted, because they could be secrets.
pub(super) fn near_misses(root: &Node, known: &[&str]) -> Vec<String> {
    let mut misses = Vec::new();
    search(root, "", known, &mut misses);
    misses
}

fn search(section: &Node, prefix: &str, known: &[&str], misses: &mut Vec<String>) {
    let below = Vec::from_iter(known.iter().filter_map(|path| path.strip_prefix(prefix)));
    let siblings = Vec::from_iter(below.iter().filter_map(|rest| rest.split('.').next()));
    for (key, node) in section.entries() {
        if misses.len() >= MOST_NAMED {
            return;
        }
        if siblings.contains(&key) {
            if !below.contains(&key) {
                search(node, &format!("{prefix}{key}."), known, misses);
            }
        } else if let Some(meant) = meant_by(key, prefix, &siblings, known) {
            let line = node.line;
            misses.push(format!(
                "the key {prefix}{key} (line {line}) has no effect; did you mean {meant}?"
            ));
        }
    }
}

fn meant_by(key: &str, prefix: &str, siblings: &[&str], known: &[&str]) -> Option<String> {
    if let Some(sibling) = siblings.iter().find(|sibling| is_close(key, sibling)) {
        return Some(format!("{prefix}{sibling}"));
    }
    let is_misplaced = |path: &&&str| **path == key || path.rsplit('.').next() == Some(key);
    let Some(elsewhere) = known.iter().find(is_misplaced) else {
        return reworded(key, prefix, known);
    };
    // `network.allow` is more likely a short `network.allowedDomains` than a misplaced `permissions.allow`.
    match siblings.iter().find(|sibling| sibling.starts_with(key)) {
        Some(sibling) => Some(format!("{prefix}{sibling}")),
        None => Some((*elsewhere).to_owned()),
    }
}

/// Returns the known key that `key` is a synonym of, such as `denyRead` for `deniedReadPaths`.
fn reworded(key: &str, prefix: &str, known: &[&str]) -> Option<String> {
    let words = words_of(key);
    let is_common = |word: &String| SYNONYMS.iter().any(|row| row[0] == word);
    // An unknown one-word key is too often a real key that we do not model.
    let is_compound = key.contains(|c: char| c.is_ascii_uppercase() || "_-".contains(c));
    if !is_compound || words.is_empty() || !words.iter().all(is_common) {
        return None;
    }
    // Some sandboxes spell "allow read" as just `read`, and "deny read" as just `deny`.
    let mut shorter = words.clone();
    let denies = words.contains("deny");
    shorter.remove(if denies { "read" } else { "allow" });
    let rank = |path: &str| {
        let (section, name) = path.split_at(path.rfind('.').map_or(0, |dot| dot + 1));
        let (wanted, is_sibling) = (words_of(name), section == prefix);
        let ways = [
            is_sibling && wanted == words,
            is_sibling && wanted == shorter,
            is_sibling && wanted.is_superset(&words),
            wanted == words && words.len() > 1,
        ];
        ways.iter().position(|fits| *fits)
    };
    let ranked = known.iter().filter_map(|path| Some((rank(path)?, *path)));
    ranked
        .min_by_key(|(rank, _)| *rank)
        .map(|(_, path)| path.to_owned())
}

fn words_of(key: &str) -> BTreeSet<String> {
    let mut spaced = String::new();
    for character in key.chars() {
        if character.is_ascii_uppercase() {
            spaced.push('_');
        }
        spaced.push(character.to_ascii_lowercase());
    }
    let usual = |word| {
        let row = SYNONYMS.iter().find(|row| row.contains(&word));
        row.map_or(word, |row| row[0]).to_owned()
    };
    let words = spaced.split(['_', '-']);
    words
        .filter(|word| !word.is_empty() && !FILLERS.contains(word))
        .map(usual)
        .collect()
}

fn is_close(key: &str, wanted: &str) -> bool {
    if key.len().abs_diff(wanted.len()) > 4 {
        return false;
    }
    let plain = |text: &str| text.replace(['_', '-'], "").to_ascii_lowercase();
    let most_edits = if wanted.len() >= 8 { 2 } else { 1 };
    strsim::osa_distance(&plain(key), &plain(wanted)) <= most_edits
}

/// How a sandbox treats a duplicate key in its profile.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Repeats {
    /// The last value wins, as in JavaScript.
    #[default]
    LastCounts,
    /// Duplicate sections are merged, and otherwise the last value wins, as in Go.
    SectionsMerge,
}

/// Resolves duplicate keys in the tree as the sandbox would. Returns the duplicates, each formatted
/// as "a.b (line 3)".
pub fn merge_repeats(root: &mut Node, repeats: Repeats) -> Vec<String> {
    let mut repeated = Vec::new();
    merge_repeats_in(root, &mut Vec::new(), repeats, &mut repeated);
    repeated
}

fn merge_repeats_in(
    node: &mut Node,
    path: &mut Vec<String>,
    repeats: Repeats,
    repeated: &mut Vec<String>,
) {
    let Value::Map(entries) = &mut node.value else {
        return;
    };
    let mut places: HashMap<String, usize> = HashMap::new();
    for (key, later) in std::mem::take(entries) {
        let Some(&place) = places.get(&key) else {
            places.insert(key.clone(), entries.len());
            entries.push((key, later));
            continue;
        };
        if repeated.len() < MOST_NAMED {
            let dotted = [path.as_slice(), &[key]].concat().join(".");
            repeated.push(format!("{} (line {})", shown(&dotted), later.line));
        }
        let earlier = &mut entries[place].1;
        match (&mut earlier.value, later.value) {
            (Value::Map(earlier), Value::Map(more)) if repeats == Repeats::SectionsMerge => {
                earlier.extend(more)
            }
            (_, value) => (earlier.line, earlier.value) = (later.line, value),
        }
    }
    for (key, inner) in entries {
        path.push(key.clone());
        merge_repeats_in(inner, path, repeats, repeated);
        path.pop();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::document::to_json;
    use crate::syntax::{json, yaml};

    #[test]
    fn only_misspelt_and_misplaced_keys_are_reported() {
        let text =
            "override_deny: []\nfiles: {raed: [], overrideDeny: [], colour: red}\nother: {read: 1}";
        let misses = near_misses(
            &yaml::parse(text).unwrap(),
            &["files.read", "files.override_deny"],
        );
        let named: Vec<&str> = misses
            .iter()
            .map(|miss| miss.split(' ').nth(2).unwrap())
            .collect();
        assert_eq!(named, ["override_deny", "files.raed", "files.overrideDeny"]);
    }

    #[test]
    fn a_synonym_of_a_known_key_is_reported() {
        let camel = [
            "fs.denyRead",
            "fs.allowRead",
            "fs.allowWrite",
            "net.allowedDomains",
            "net.deniedDomains",
        ];
        let snake = ["fs.allow", "fs.read", "fs.deny", "env.allow_vars"];
        for (known, section, key, meant) in [
            (&camel[..], "fs", "deniedReadPaths", Some("fs.denyRead")),
            (&camel, "fs", "readDeny", Some("fs.denyRead")),
            (&camel, "fs", "blockedPaths", Some("fs.denyRead")),
            (&camel, "fs", "writablePaths", Some("fs.allowWrite")),
            (&camel, "fs", "allowedHosts", Some("net.allowedDomains")),
            (&camel, "net", "blocked_hosts", Some("net.deniedDomains")),
            (&camel, "net", "allowLocalBinding", None),
            (&snake, "fs", "allow_read", Some("fs.read")),
            (&snake, "fs", "denyRead", Some("fs.deny")),
            (&snake, "fs", "deny_write", None),
            (&snake, "env", "allowed_variables", Some("env.allow_vars")),
        ] {
            let root = yaml::parse(&format!("{section}: {{{key}: []}}")).unwrap();
            let misses = near_misses(&root, known);
            let found = misses
                .first()
                .and_then(|miss| miss.strip_suffix('?')?.rsplit(' ').next());
            assert_eq!(found, meant, "{key}");
        }
    }

    #[test]
    fn a_repeated_section_is_replaced_or_merged() {
        let text = r#"{"a": {"x": [1], "y": [2]}, "a": {"y": [3]}}"#;
        for (repeats, expected) in [
            (Repeats::LastCounts, r#"{"a":{"y":[3]}}"#),
            (Repeats::SectionsMerge, r#"{"a":{"x":[1],"y":[3]}}"#),
        ] {
            let mut root = json::parse(text).unwrap();
            assert_eq!(merge_repeats(&mut root, repeats)[0], "a (line 1)");
            assert_eq!(to_json(&root).to_string(), expected);
        }
    }
}
