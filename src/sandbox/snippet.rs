//! Renders a JSON tree as YAML, JSON or TOML lines that the user can paste into a profile.

use serde_json::{Map, Value};

use super::Notation;
use crate::syntax::json::quote;

/// The maximum line width of a snippet: 80 columns minus the report's indentation.
const WIDTH: usize = 78;

pub fn render(root: &Value, notation: Notation) -> Vec<String> {
    let Some(root) = root.as_object() else {
        return Vec::new();
    };
    match notation {
        Notation::Yaml => yaml_lines(root, ""),
        Notation::Json => [vec!["{".into()], json_lines(root, "  "), vec!["}".into()]].concat(),
        Notation::Toml => toml_lines(root, &[]),
    }
}

/// Renders one key and its value between `start` and `end`. A list that is too long for one line is
/// wrapped between items.
fn entry_lines(start: &str, value: &Value, end: &str, inline: fn(&Value) -> String) -> Vec<String> {
    let whole = format!("{start}{}{end}", inline(value));
    let Some(items) = value.as_array().filter(|_| whole.len() > WIDTH) else {
        return vec![whole];
    };
    let indent = &start[..start.len() - start.trim_start_matches(' ').len()];
    let (mut lines, mut line) = (vec![format!("{start}[")], String::new());
    for (index, item) in items.iter().enumerate() {
        let item = inline(item) + if index + 1 < items.len() { "," } else { "" };
        if !line.is_empty() && indent.len() + line.len() + item.len() + 2 > WIDTH {
            lines.push(format!("{indent} {}", std::mem::take(&mut line)));
        }
        line += &format!(" {item}");
    }
    lines.push(format!("{indent} {line}]{end}"));
    lines
}

fn yaml_lines(map: &Map<String, Value>, indent: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for (key, value) in map {
        let start = format!("{indent}{key}: ");
        if let Value::Object(inner) = value {
            lines.push(format!("{indent}{key}:"));
            lines.extend(yaml_lines(inner, &format!("{indent}  ")));
        } else {
            lines.extend(entry_lines(&start, value, "", inline_yaml));
        }
    }
    lines
}

fn json_lines(map: &Map<String, Value>, indent: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for (index, (key, value)) in map.iter().enumerate() {
        let start = format!("{indent}{}: ", quote(key));
        let comma = if index + 1 < map.len() { "," } else { "" };
        let fits = start.len() + inline_json(value).len() < WIDTH;
        if let Some(inner) = value.as_object().filter(|_| !fits) {
            lines.push(format!("{start}{{"));
            lines.extend(json_lines(inner, &format!("{indent}  ")));
            lines.push(format!("{indent}}}{comma}"));
        } else {
            lines.extend(entry_lines(&start, value, comma, inline_json));
        }
    }
    lines
}

fn toml_lines(map: &Map<String, Value>, table: &[String]) -> Vec<String> {
    let mut lines = Vec::new();
    for (key, value) in map.iter().filter(|(_, value)| !value.is_object()) {
        let start = format!("{} = ", toml_key(key));
        lines.extend(entry_lines(&start, value, "", inline_toml));
    }
    if !table.is_empty() && !lines.is_empty() {
        lines.insert(0, format!("[{}]", dotted(table)));
    }
    for (key, value) in map {
        if let Value::Object(inner) = value {
            let table = [table, std::slice::from_ref(key)].concat();
            lines.extend(toml_lines(inner, &table));
        }
    }
    lines
}

pub(super) fn is_bare_key(key: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    !key.is_empty() && key.chars().all(is_plain)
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
    let label = |key: &str| format!("{} = ", toml_key(key));
    inline(value, &label, &Value::to_string)
}

pub fn inline_yaml(value: &Value) -> String {
    let scalar = |value: &Value| match value.as_str() {
        Some(text) if is_plain_yaml(text) => text.to_owned(),
        _ => value.to_string(),
    };
    inline(value, &|key| format!("{key}: "), &scalar)
}

/// Whether `text` can be written unquoted in YAML and still be read as the same string.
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
    let inner = |value| inline(value, label, scalar);
    match value {
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(inner)).join(", ")),
        Value::Object(map) => {
            let entries = map.iter().map(|(key, value)| label(key) + &inner(value));
            format!("{{{}}}", Vec::from_iter(entries).join(", "))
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
    fn rendered_snippets_parse_back_to_the_same_tree() {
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
