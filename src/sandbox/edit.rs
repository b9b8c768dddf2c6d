//! Changes to a profile, in words and as a snippet in the profile's own notation.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::{Notation, Rule};
use crate::syntax::json::quote;
use crate::text::enumerate;

#[derive(Clone, PartialEq)]
pub enum Edit {
    /// Adds an item to the list under these keys.
    Append(Vec<String>, Value),
    Set(Vec<String>, Value),
    Remove(Rule),
}

impl Edit {
    pub fn append(key: &str, item: impl Into<Value>) -> Self {
        Self::Append(key.split('.').map(str::to_owned).collect(), item.into())
    }

    pub fn set(key: &str, value: impl Into<Value>) -> Self {
        Self::Set(key.split('.').map(str::to_owned).collect(), value.into())
    }
}

/// A clause such as "add ~/.npmrc to filesystem.override_deny and filesystem.read".
pub fn describe_edits(edits: &[Edit]) -> String {
    let same_item =
        |a: &Edit, b: &Edit| matches!((a, b), (Edit::Append(_, a), Edit::Append(_, b)) if a == b);
    let clauses = edits.chunk_by(same_item).map(|group| match &group[0] {
        Edit::Append(_, item) => {
            let keys = group.iter().filter_map(|edit| {
                if let Edit::Append(keys, _) = edit {
                    Some(keys.join("."))
                } else {
                    None
                }
            });
            let item = item
                .as_str()
                .map_or_else(|| item.to_string(), str::to_owned);
            format!("add {item} to {}", enumerate(&keys.collect::<Vec<_>>()))
        }
        Edit::Set(keys, value) => format!("set {} to {value}", dotted(keys)),
        Edit::Remove(rule) => format!("remove {} from {}", rule.text, rule.key),
    });
    clauses.collect::<Vec<_>>().join(", and ")
}

/// The additions as one document. Removals cannot be pasted, and are left to the caller.
pub(super) fn snippet(
    start: Map<String, Value>,
    edits: &[Edit],
    notation: Notation,
) -> Vec<String> {
    let (mut root, mut seen) = (Value::Object(start), HashSet::new());
    for edit in edits {
        let (Edit::Append(keys, value) | Edit::Set(keys, value)) = edit else {
            continue;
        };
        if !seen.insert((keys, value.to_string())) {
            continue;
        }
        match (
            edit,
            keys.iter().fold(&mut root, |node, key| &mut node[key]),
        ) {
            (Edit::Set(..), slot) => *slot = value.clone(),
            (_, Value::Array(items)) => items.push(value.clone()),
            (_, slot) => *slot = Value::Array(vec![value.clone()]),
        }
    }
    let mut lines = Vec::new();
    match (root.as_object().filter(|root| !root.is_empty()), notation) {
        (None, _) => {}
        (Some(root), Notation::Yaml) => write_yaml(root, "", &mut lines),
        (Some(root), Notation::Json) => write_json(root, "", "", "", &mut lines),
        (Some(root), Notation::Toml) => write_toml(root, &[], &mut lines),
    }
    lines
}

fn write_yaml(map: &Map<String, Value>, indent: &str, lines: &mut Vec<String>) {
    let bare = |text: &str| {
        text.len() > 1
            && text
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"~/._-".contains(&byte))
    };
    for (key, value) in map {
        if let Value::Object(inner) = value {
            lines.push(format!("{indent}{key}:"));
            write_yaml(inner, &format!("{indent}  "), lines);
        } else {
            lines.push(format!("{indent}{key}: {}", inline(value, bare)));
        }
    }
}

fn write_json(
    map: &Map<String, Value>,
    indent: &str,
    label: &str,
    end: &str,
    lines: &mut Vec<String>,
) {
    lines.push(format!("{indent}{label}{{"));
    for (index, (key, value)) in map.iter().enumerate() {
        let (label, end) = (
            format!("{}: ", quote(key)),
            if index + 1 < map.len() { "," } else { "" },
        );
        match value {
            Value::Object(inner) => write_json(inner, &format!("{indent}  "), &label, end, lines),
            _ => lines.push(format!(
                "{indent}  {label}{}{end}",
                inline(value, |_| false)
            )),
        }
    }
    lines.push(format!("{indent}}}{end}"));
}

fn write_toml(map: &Map<String, Value>, table: &[String], lines: &mut Vec<String>) {
    let mut values = map
        .iter()
        .filter(|(_, value)| !value.is_object())
        .peekable();
    if !table.is_empty() && values.peek().is_some() {
        lines.push(format!("[{}]", dotted(table)));
    }
    lines.extend(values.map(|(key, value)| {
        format!(
            "{} = {}",
            dotted(std::slice::from_ref(key)),
            inline(value, |_| false)
        )
    }));
    for (key, inner) in map
        .iter()
        .filter_map(|(key, value)| Some((key, value.as_object()?)))
    {
        write_toml(inner, &[table, std::slice::from_ref(key)].concat(), lines);
    }
}

fn dotted(keys: &[String]) -> String {
    let is_bare = |key: &str| {
        key.bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
    };
    keys.iter()
        .map(|key| {
            if is_bare(key) {
                key.clone()
            } else {
                quote(key)
            }
        })
        .collect::<Vec<_>>()
        .join(".")
}

fn inline(value: &Value, is_bare: fn(&str) -> bool) -> String {
    match value {
        Value::Array(items) => {
            format!(
                "[{}]",
                items
                    .iter()
                    .map(|item| inline(item, is_bare))
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        }
        Value::String(text) if is_bare(text) => text.clone(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::{json, toml, yaml};

    #[test]
    fn each_notation_reads_back_with_no_repeats() {
        let items = ["~", "~/a, b", "~"].map(|item| Edit::append("a.list", item));
        let edits = [
            items.as_slice(),
            &[Edit::set("top", true), Edit::set("a.b.~/c", "deny")],
        ]
        .concat();
        let parsers = [
            (Notation::Yaml, yaml::parse as fn(&str) -> _),
            (Notation::Json, json::parse),
            (Notation::Toml, toml::parse),
        ];
        for (notation, parse) in parsers {
            let root = parse(&snippet(Map::new(), &edits, notation).join("\n")).unwrap();
            assert_eq!(
                root.items_at("a.list")
                    .iter()
                    .map(|item| item.text().unwrap())
                    .collect::<Vec<_>>(),
                ["~", "~/a, b"]
            );
            assert_eq!(
                (root.text_at("top"), root.text_at("a.b.~/c")),
                (Some("true"), Some("deny"))
            );
        }
    }
}
