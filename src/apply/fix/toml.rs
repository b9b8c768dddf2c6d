//! Additions to TOML.

use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

use super::Addition;
use crate::sandbox::inline_toml;

pub(super) fn edit(text: &str, additions: &[Addition]) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    for addition in additions {
        add(document.as_table_mut(), addition)?;
    }
    let edited = document.to_string();
    // toml_edit ends every line with a line feed alone.
    if text.contains("\r\n") {
        return Some(edited.replace("\r\n", "\n").replace('\n', "\r\n"));
    }
    Some(edited)
}

fn add(root: &mut Table, addition: &Addition) -> Option<()> {
    let (last, sections) = addition.keys.split_last()?;
    let mut table: &mut dyn TableLike = root;
    for key in sections {
        if !table.contains_key(key) {
            let mut section = Table::new();
            section.set_implicit(true);
            table.insert(key, Item::Table(section));
        }
        table = table.get_mut(key)?.as_table_like_mut()?;
    }
    let mut value: Value = inline_toml(&addition.value).parse().ok()?;
    match table.get_mut(last).and_then(Item::as_value_mut) {
        Some(Value::Array(list)) if addition.extends_list => {
            for item in value.as_array()? {
                push(list, item.clone());
            }
        }
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => {
            close_up(table);
            table.insert(last, Item::Value(value));
        }
    }
    Some(())
}

/// In an inline table the blank before `}` belongs to the last value, and would come before the new comma.
fn close_up(table: &mut dyn TableLike) {
    if let Some(last) = table
        .iter_mut()
        .last()
        .and_then(|(_, item)| item.as_value_mut())
        && last.decor().suffix().and_then(|suffix| suffix.as_str()) == Some(" ")
    {
        last.decor_mut().set_suffix("");
    }
}

/// In a list with an item on each line, the new one gets a line too.
fn push(list: &mut Array, mut item: Value) {
    let prefix = list
        .iter()
        .last()
        .and_then(|last| last.decor().prefix()?.as_str());
    match prefix.and_then(|prefix| prefix.rsplit_once('\n')) {
        Some((_, indent)) => {
            // A comment after the last comma stays on the line that it is about.
            let trailing = list.trailing().as_str().unwrap_or_default().to_owned();
            let (comment, closing) = trailing.rsplit_once('\n').unwrap_or(("", &trailing));
            item.decor_mut().set_prefix(format!("{comment}\n{indent}"));
            if trailing.contains('\n') {
                list.set_trailing(format!("\n{closing}"));
            }
            list.push_formatted(item);
        }
        None => {
            item.decor_mut().clear();
            list.push(item);
        }
    }
}
