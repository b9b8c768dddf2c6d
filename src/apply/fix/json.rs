//! Adds and removes settings in JSON text, preserving its comments and layout.

use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use super::addition::Addition;
use super::outline::{Outline, deciding};
use super::removal::{Removal, code_of};
use crate::sandbox::Repeats;
use crate::syntax::json::WITH_COMMENTS;

const STRING_OR_COMMENT: &str = r#""(?:\\.|[^"\\])*"|//[^\r\n]*|/\*(?s:.*?)\*/"#;

pub(super) fn remove(text: &str, removal: &Removal, repeats: Repeats) -> Option<String> {
    let code = code_of(text, STRING_OR_COMMENT)?;
    Outline::new(text, code, repeats).without(removal, Value::to_string)
}

pub(super) fn edit(text: &str, additions: &[Addition], repeats: Repeats) -> Option<String> {
    let root = CstRootNode::parse(text, &WITH_COMMENTS).ok()?;
    for addition in additions {
        add(&root.object_value_or_create()?, addition, 0, repeats);
    }
    Some(root.to_string())
}

fn add(object: &CstObject, addition: &Addition, depth: usize, repeats: Repeats) {
    let keys = &addition.keys[depth..];
    let inner = |own: &CstObjectProp, key: &str| {
        own.object_value().map_or(Vec::new(), |it| named(&it, key))
    };
    let value = || input(&addition.nested_from(depth + 1));
    let Some(property) = deciding(named(object, &keys[0]), &keys[1..], repeats, &inner) else {
        object.append(&keys[0], value());
        return;
    };
    let is_last_key = depth + 1 == addition.keys.len();
    match (property.object_value(), property.array_value()) {
        (Some(inner), _) if !is_last_key => add(&inner, addition, depth + 1, repeats),
        (_, Some(list)) if is_last_key && addition.extends_list => append(&list, addition.items()),
        _ => property.set_value(value()),
    }
}

/// Appends items to a JSON array. `jsonc_parser` walks the whole array on every append, so only the
/// first two of consecutive strings go through it. The rest are joined with the separator that it
/// chose.
fn append(list: &CstArray, items: &[Value]) {
    for run in items.chunk_by(|a, b| a.is_string() && b.is_string()) {
        list.append(input(&run[0]));
        let second = run.get(1).map(|item| list.append(input(item)));
        if let Some(second) = second.and_then(|node| node.as_string_lit()) {
            let before = second.previous_siblings();
            let between = before.take_while(|node| node.as_string_lit().is_none());
            let separator = between.fold(String::new(), |later, node| format!("{node}{later}"));
            let texts = Vec::from_iter(run[1..].iter().map(Value::to_string));
            second.set_raw_value(texts.join(&separator));
        }
    }
}

/// Returns all the object's properties named `key`. A key may be repeated.
fn named(object: &CstObject, key: &str) -> Vec<CstObjectProp> {
    let name = |own: &CstObjectProp| own.name()?.decoded_value().ok();
    let mut properties = object.properties();
    properties.retain(|own| name(own).is_some_and(|name| name == key));
    properties
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(map) => {
            let entries = map.iter().map(|(key, inner)| (key.clone(), input(inner)));
            CstInputValue::Object(entries.collect())
        }
    }
}
