//! Additions to JSON and removals from it, with or without comments.

use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use super::Addition;
use super::outline::Outline;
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
    let Some(property) = deciding(object, &addition.keys[depth..], repeats) else {
        object.append(
            &addition.keys[depth],
            input(&addition.nested_from(depth + 1)),
        );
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
        _ => property.set_value(input(&addition.nested_from(depth + 1))),
    }
}

/// Of the properties with the first of these keys, the one that the sandbox takes the value from.
fn deciding(object: &CstObject, keys: &[String], repeats: Repeats) -> Option<CstObjectProp> {
    let mut named = named(object, &keys[0]);
    if repeats == Repeats::SectionsMerge
        && let Some(place) = named.iter().rposition(|property| has(property, &keys[1..]))
    {
        return Some(named.swap_remove(place));
    }
    named.pop()
}

fn named(object: &CstObject, key: &str) -> Vec<CstObjectProp> {
    let mut properties = object.properties();
    properties.retain(|property| {
        property
            .name()
            .is_some_and(|name| name.decoded_value().is_ok_and(|name| name == key))
    });
    properties
}

fn has(property: &CstObjectProp, keys: &[String]) -> bool {
    let Some((key, rest)) = keys.split_first() else {
        return true;
    };
    property
        .object_value()
        .is_some_and(|object| named(&object, key).iter().any(|inner| has(inner, rest)))
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(map) => CstInputValue::Object(
            map.iter()
                .map(|(key, inner)| (key.clone(), input(inner)))
                .collect(),
        ),
    }
}
