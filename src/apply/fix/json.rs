//! Additions to JSON and removals from it, with or without comments.

use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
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
        (_, Some(list)) if is_last_key && addition.extends_list => {
            for item in addition.items() {
                list.append(input(item));
            }
        }
        _ => property.set_value(value()),
    }
}

/// The object's properties with this name.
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
