//! A tree as lines in a profile's own notation.

use serde_json::{Map, Value};

use super::Notation;
use crate::syntax::json::quote;

/// The report indents a snippet by two.
const WIDTH: usize = 78;

pub fn render(root: &Value, notation: Notation) -> Vec<String> {
    let mut lines = Vec::new();
    let Some(root) = root.as_object() else {
        return lines;
    };
    match notation {
        Notation::Yaml => write_yaml(root, "", &mut lines),
        Notation::Json => {
            lines.push("{".to_owned());
            write_json(root, "  ", &mut lines);
            lines.push("}".to_owned());
        }
        Notation::Toml => write_toml(root, &[], &mut lines),
    }
    lines
}

/// A list that is too long for one line is broken between its items.
fn push_entry(
    label: &str,
    value: &Value,
    inline: fn(&Value) -> String,
    indent: &str,
    end: &str,
    lines: &mut Vec<String>,
) {
    let whole = format!("{indent}{label}{}{end}", inline(value));
    let Some(items) = value.as_array().filter(|_| whole.len() > WIDTH) else {
        return lines.push(whole);
    };
    lines.push(format!("{indent}{label}["));
    let mut line = String::new();
    for (index, item) in items.iter().enumerate() {
        let item = inline(item) + if index + 1 < items.len() { "," } else { "" };
        if !line.is_empty() && indent.len() + line.len() + item.len() + 2 > WIDTH {
            lines.push(format!("{indent} {}", std::mem::take(&mut line)));
        }
        line += &format!(" {item}");
    }
    lines.push(format!("{indent} {line}]{end}"));
}

fn write_yaml(map: &Map<String, Value>, indent: &str, lines: &mut Vec<String>) {
    for (key, value) in map {
        if let Value::Object(inner) = value {
            lines.push(format!("{indent}{key}:"));
            write_yaml(inner, &format!("{indent}  "), lines);
        } else {
            push_entry(&format!("{key}: "), value, inline_yaml, indent, "", lines);
        }
    }
}

fn write_json(map: &Map<String, Value>, indent: &str, lines: &mut Vec<String>) {
    for (index, (key, value)) in map.iter().enumerate() {
        let key = quote(key);
        let comma = if index + 1 < map.len() { "," } else { "" };
        let fits = indent.len() + key.len() + inline_json(value).len() + 3 <= WIDTH;
        if let Some(inner) = value.as_object().filter(|_| !fits) {
            lines.push(format!("{indent}{key}: {{"));
            write_json(inner, &format!("{indent}  "), lines);
            lines.push(format!("{indent}}}{comma}"));
        } else {
            push_entry(
                &format!("{key}: "),
                value,
                inline_json,
                indent,
                comma,
                lines,
            );
        }
    }
}

fn write_toml(map: &Map<String, Value>, table: &[String], lines: &mut Vec<String>) {
    if !table.is_empty() && map.values().any(|value| !value.is_object()) {
        lines.push(format!("[{}]", dotted(table)));
    }
    for (key, value) in map.iter().filter(|(_, value)| !value.is_object()) {
        push_entry(
            &format!("{} = ", toml_key(key)),
            value,
            inline_toml,
            "",
            "",
            lines,
        );
    }
    for (key, value) in map {
        if let Value::Object(inner) = value {
            write_toml(inner, &[table, std::slice::from_ref(key)].concat(), lines);
        }
    }
}

pub(super) fn is_bare_key(key: &str) -> bool {
    !key.is_empty()
        && key
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

fn toml_key(key: &str) -> String {
    if is_bare_key(key) {
        key.to_owned()
    } else {
        quote(key)
    }
}

pub(super) fn dotted(keys: &[String]) -> String {
    let keys: Vec<String> = keys.iter().map(|key| toml_key(key)).collect();
    keys.join(".")
}

fn inline_json(value: &Value) -> String {
    inline(value, &|key| format!("{}: ", quote(key)), &Value::to_string)
}

pub fn inline_toml(value: &Value) -> String {
    inline(
        value,
        &|key| format!("{} = ", toml_key(key)),
        &Value::to_string,
    )
}

pub fn inline_yaml(value: &Value) -> String {
    let scalar = |value: &Value| match value.as_str() {
        Some(text) if is_plain_yaml(text) => text.to_owned(),
        _ => value.to_string(),
    };
    inline(value, &|key| format!("{key}: "), &scalar)
}

/// Whether YAML reads it as this very text without quotes.
fn is_plain_yaml(text: &str) -> bool {
    const WORDS: [&str; 9] = ["~", "null", "true", "false", "yes", "no", "on", "off", "y"];
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '~' || c == '/')
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "~/._-".contains(c))
        && !WORDS.contains(&text.to_ascii_lowercase().as_str())
}

fn inline(
    value: &Value,
    label: &dyn Fn(&str) -> String,
    scalar: &dyn Fn(&Value) -> String,
) -> String {
    match value {
        Value::Array(items) => {
            let items: Vec<String> = items
                .iter()
                .map(|item| inline(item, label, scalar))
                .collect();
            format!("[{}]", items.join(", "))
        }
        Value::Object(map) => {
            let entries: Vec<String> = map
                .iter()
                .map(|(key, inner)| label(key) + &inline(inner, label, scalar))
                .collect();
            format!("{{{}}}", entries.join(", "))
        }
        _ => scalar(value),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sandbox::to_json;
    use crate::syntax::{Node, Problem, json, toml, yaml};

    #[test]
    fn each_notation_reads_back() {
        let root = json!({"top": true, "a": {"list": ["~", "~/a, b", "1.5", "no", 80, "x".repeat(70), {"path": "x"}], "b": {"~/c": "deny"}}});
        let check = |notation, parse: fn(&str) -> Result<Node, Problem>| {
            let text = render(&root, notation).join("\n");
            assert_eq!(to_json(&parse(&text).unwrap()), root, "{text}");
        };
        check(Notation::Yaml, yaml::parse);
        check(Notation::Json, json::parse);
        check(Notation::Toml, toml::parse);
    }
}
