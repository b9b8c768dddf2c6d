//! Adds and removes settings in TOML text, preserving its comments and layout.

use std::ops::Range;

use toml_edit::{Array, ArrayOfTables, Document, DocumentMut, Item, Table, TableLike, Value};

use super::addition::Addition;
use super::removal::{Cut, Removal, code_of};
use crate::sandbox::inline_toml;

const STRING_OR_COMMENT: &str =
    r##"(?s)"""(?:\\.|[^\\])*?"{3,5}|'''.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|#[^\r\n]*"##;

pub(super) fn edit(text: &str, additions: &[Addition]) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    for addition in additions {
        add(document.as_table_mut(), addition)?;
    }
    let edited = document.to_string();
    // `toml_edit` always writes LF, so restore CRLF line endings.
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
    // Write a list of tables as `[[name]]` sections, as documentation does. With an inline list, a
    // user who pasted such a section would get a duplicate key.
    let is_list_of_tables =
        addition.extends_list && addition.items().iter().all(serde_json::Value::is_object);
    if is_list_of_tables && !table.contains_key(last) {
        trim_last_value_suffix(table);
        table.insert(last, Item::ArrayOfTables(ArrayOfTables::new()));
    }
    if let Some(Item::ArrayOfTables(tables)) = table.get_mut(last)
        && addition.extends_list
    {
        for item in value.as_array()? {
            tables.push(item.as_inline_table()?.clone().into_table());
        }
        return Some(());
    }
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
            trim_last_value_suffix(table);
            table.insert(last, Item::Value(value));
        }
    }
    Some(())
}

/// Removes the space after an inline table's last value, which would otherwise end up before the
/// comma of a new entry.
fn trim_last_value_suffix(table: &mut dyn TableLike) {
    if let Some(last) = table
        .iter_mut()
        .last()
        .and_then(|(_, item)| item.as_value_mut())
        && last.decor().suffix().and_then(|suffix| suffix.as_str()) == Some(" ")
    {
        last.decor_mut().set_suffix("");
    }
}

/// Appends an item to a TOML array. If the array has one item per line, the new item gets its own
/// line too.
fn push(list: &mut Array, mut item: Value) {
    let prefix = list
        .iter()
        .last()
        .and_then(|last| last.decor().prefix()?.as_str());
    match prefix.and_then(|prefix| prefix.rsplit_once('\n')) {
        Some((_, indent)) => {
            // Keep a comment after the last comma on its original line.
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

pub(super) fn remove(text: &str, removal: &Removal) -> Option<String> {
    let (keys, places) = match removal {
        Removal::Key(keys) => (keys, None),
        Removal::Items(keys, places) => (keys, Some(places)),
        Removal::Value(keys, value) => {
            return edit(text, &[Addition::setting(keys, value.clone())]);
        }
    };
    let document = Document::parse(text).ok()?;
    let mut keys = keys.iter();
    let item = keys.try_fold(document.as_item(), |table, key| table.get(key))?;
    let code = code_of(text, STRING_OR_COMMENT)?;
    let mut cutter = Cutter {
        cut: Cut::new(text, &code),
        code: &code,
    };
    match (item, places) {
        (_, None) => cutter.item(item)?,
        (Item::ArrayOfTables(tables), Some(places)) => {
            for &place in places {
                cutter.table(tables.get(place)?)?;
            }
        }
        (_, Some(places)) => {
            for &place in places {
                cutter.cut.entry(item.as_array()?.get(place)?.span()?);
            }
        }
    }
    Some(cutter.cut.finish())
}

/// Deletes a TOML table's headers and entries from the text. They may be spread over the whole
/// file.
struct Cutter<'a> {
    cut: Cut<'a>,
    code: &'a [u8],
}

impl Cutter<'_> {
    fn item(&mut self, item: &Item) -> Option<()> {
        match item {
            Item::Table(table) => self.table(table),
            Item::ArrayOfTables(tables) => tables.iter().try_for_each(|table| self.table(table)),
            _ => self.value(item.as_value()?),
        }
    }

    fn table(&mut self, table: &Table) -> Option<()> {
        if !table.is_implicit() && !table.is_dotted() {
            let start = table.span()?.start;
            let line = self.code[start..].split(|&byte| byte == b'\n').next()?;
            self.cut.erase(start..start + line.trim_ascii_end().len());
        }
        table.iter().try_for_each(|(_, item)| self.item(item))
    }

    fn value(&mut self, value: &Value) -> Option<()> {
        match value.as_inline_table().filter(|table| table.is_dotted()) {
            Some(table) => table.iter().try_for_each(|(_, inner)| self.value(inner)),
            None => {
                self.cut.entry(self.with_key(value.span()?));
                Some(())
            }
        }
    }

    fn with_key(&self, value: Range<usize>) -> Range<usize> {
        let mut pieces = self.code[..value.start].rsplit(|byte| b"\n{,".contains(byte));
        let key = pieces.next().unwrap_or_default().trim_ascii_start();
        value.start - key.len()..value.end
    }
}
