//! Follows a human report as its reader would.

use registry_preflight::syntax::{self, Node};
use serde_json::Value;

/// Applies the closing snippet and the removals to the profile, and returns the advised command.
pub fn follow(report: &str, profile: &mut Value) -> String {
    for line in report
        .lines()
        .filter_map(|line| line.strip_prefix("  - remove "))
    {
        let (entry, place) = line.split_once(" from ").unwrap();
        let key = place.split(' ').next().unwrap();
        match key
            .split('.')
            .fold(&mut *profile, |node, key| &mut node[key])
        {
            Value::Array(items) => {
                items.retain(|item| item != entry && item["path"] != entry && item["name"] != entry)
            }
            Value::Object(entries) => _ = entries.remove(entry),
            _ => panic!("the profile has no {key}:\n{report}"),
        }
    }
    let snippet = block(report, "add to ").join("\n");
    merge(
        profile,
        serde_json::from_str(&snippet)
            .unwrap_or_else(|_| json_of(&syntax::toml::parse(&snippet).unwrap())),
    );
    let start = report
        .find("eval $(")
        .unwrap_or_else(|| panic!("no command in:\n{report}"));
    report[start..].split(" && ").next().unwrap().to_owned()
}

/// The indented lines below the heading that has these words.
fn block<'a>(report: &'a str, heading: &str) -> Vec<&'a str> {
    let below = report
        .lines()
        .skip_while(|line| line.starts_with(' ') || !line.contains(heading))
        .skip(2);
    below.map_while(|line| line.strip_prefix("  ")).collect()
}

fn merge(profile: &mut Value, addition: Value) {
    match (profile, addition) {
        (Value::Array(items), Value::Array(more)) => items.extend(more),
        (profile, Value::Object(entries)) if profile.is_object() => entries
            .into_iter()
            .for_each(|(key, value)| merge(&mut profile[key], value)),
        (profile, addition) => *profile = addition,
    }
}

fn json_of(node: &Node) -> Value {
    match node.text() {
        Some(text) => text
            .parse::<bool>()
            .map_or_else(|_| text.into(), Value::from),
        None if node.is_map() => node
            .entries()
            .map(|(key, node)| (key, json_of(node)))
            .collect(),
        None => node.items().iter().map(json_of).collect(),
    }
}
