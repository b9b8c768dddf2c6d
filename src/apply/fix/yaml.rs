//! Adds and removes settings in YAML by editing the text directly, because no library preserves
//! YAML comments. It relies only on indentation and brackets, so the caller parses the result to
//! check it.

use std::ops::Range;

use serde_json::Value;

use super::addition::Addition;
use super::outline::{KeyAndValue, Outline};
use super::removal::Removal;
use crate::sandbox::{Notation, Repeats, inline_yaml, render};

pub(super) fn edit(text: &str, additions: &[Addition], repeats: Repeats) -> Option<String> {
    let mut text = text.to_owned();
    for addition in additions {
        let outline = Outline::new(&text, structure_of(&text), repeats);
        let (place, inserted) = outline.change(outline.trim(0..text.len()), addition, 0, None)?;
        text.replace_range(place, &inserted);
    }
    Some(text)
}

pub(super) fn remove(text: &str, removal: &Removal, repeats: Repeats) -> Option<String> {
    Outline::new(text, structure_of(text), repeats).without(removal, |value| match value {
        Value::Null => String::new(),
        _ if value == "~" => "~".to_owned(),
        _ => inline_yaml(value),
    })
}

/// A byte range of the YAML text, and the text to replace it with.
type Replacement = (Range<usize>, String);

impl Outline<'_> {
    /// Returns the text replacement that makes `addition` inside the byte range `value`. `owner` is
    /// the entry that has this value, or `None` for the document's root.
    fn change(
        &self,
        value: Range<usize>,
        addition: &Addition,
        depth: usize,
        owner: Option<&KeyAndValue>,
    ) -> Option<Replacement> {
        let first = self.code[value.clone()].first();
        let is_null = matches!(&self.text[value.clone()], "" | "~" | "null");
        if depth == addition.keys.len() || (is_null && owner.is_some()) {
            let items = addition.items().iter().map(inline_yaml);
            return Some(match first {
                Some(b'[') if addition.extends_list => {
                    self.in_brackets(value, &items.collect::<Vec<_>>().join(", "))
                }
                Some(b'-') if addition.extends_list => {
                    self.below(value, items.map(|item| format!("- {item}")).collect())
                }
                None => (
                    value,
                    format!(" {}", inline_yaml(&addition.nested_from(depth))),
                ),
                Some(_) => (value, inline_yaml(&addition.nested_from(depth))),
            });
        }
        if let Some(entry) = self.deciding(value.clone(), &addition.keys[depth..]) {
            return self.change(entry.value.clone(), addition, depth + 1, Some(&entry));
        }
        let section: Value = addition.nested_from(depth);
        if first == Some(&b'{') {
            let inline = inline_yaml(&section);
            return Some(self.in_brackets(value, &inline[1..inline.len() - 1]));
        }
        let end = self.text.trim_end_matches(['\r', '\n']).len();
        let (lines, newline) = (render(&section, Notation::Yaml), self.newline());
        Some(match first {
            Some(_) => self.below(value, lines),
            None if end == 0 => (0..self.text.len(), lines.join(newline) + newline),
            None => (end..end, newline.to_owned() + &lines.join(newline)),
        })
    }

    fn newline(&self) -> &'static str {
        if self.text.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        }
    }

    fn in_brackets(&self, collection: Range<usize>, items: &str) -> Replacement {
        let inside = self.trim(collection.start + 1..collection.end - 1);
        let inserted = match self.code[inside.clone()].last() {
            None => items.to_owned(),
            Some(b',') => format!(" {items},"),
            Some(_) => format!(", {items}"),
        };
        (inside.end..inside.end, inserted)
    }

    /// Returns the replacement that inserts `lines` at the end of a block, indented like the
    /// block's first line.
    fn below(&self, block: Range<usize>, lines: Vec<String>) -> Replacement {
        let indent = " ".repeat(self.column(block.start));
        let rest = &self.text[block.end..];
        let line_end = block.end + rest.find(['\r', '\n']).unwrap_or(rest.len());
        let on_new_line = |line: &String| format!("{}{indent}{line}", self.newline());
        (line_end..line_end, lines.iter().map(on_new_line).collect())
    }
}

/// Returns a copy of the YAML text with the same byte offsets, for `Outline::code`. Comments,
/// anchors and document markers become spaces. Quoted strings and block scalars are masked with
/// `x`.
fn structure_of(text: &str) -> Vec<u8> {
    let mut code = text.as_bytes().to_vec();
    let mut quote = None;
    // The indentation of the key whose block scalar is being read.
    let mut scalar_owner = None;
    for line in code.split_mut(|&byte| byte == b'\n') {
        let indent = line.iter().take_while(|&&byte| byte == b' ').count();
        if scalar_owner.is_some_and(|owner| indent > owner || line.trim_ascii().is_empty()) {
            line.iter_mut()
                .filter(|byte| !byte.is_ascii_whitespace())
                .for_each(|byte| *byte = b'x');
            continue;
        }
        if quote.is_none() && (line.starts_with(b"---") || line.starts_with(b"...")) {
            line[..3].fill(b' ');
        }
        blank_out(line, &mut quote);
        let last_word = line.trim_ascii_end().rsplit(|&byte| byte == b' ').next();
        scalar_owner = matches!(last_word, Some([b'|' | b'>', ..])).then_some(indent);
    }
    code
}

/// Masks the comments, anchors and quoted strings in one line of YAML. `quote` carries an unclosed
/// quote character from one line to the next.
fn blank_out(line: &mut [u8], quote: &mut Option<u8>) {
    let mut at = 0;
    let mut starts_value = true;
    while at < line.len() {
        let byte = line[at];
        let mut length = 1;
        match *quote {
            Some(open) => {
                let is_escape = (open == b'"' && byte == b'\\')
                    || (open == b'\'' && line[at..].starts_with(b"''"));
                if is_escape {
                    length = 2.min(line.len() - at);
                } else if byte == open {
                    *quote = None;
                }
                line[at..at + length].fill(b'x');
            }
            None if byte == b'#' && (at == 0 || line[at - 1].is_ascii_whitespace()) => {
                return line[at..].fill(b' ');
            }
            None if starts_value && matches!(byte, b'"' | b'\'') => *quote = Some(byte),
            None if starts_value && byte == b'&' => {
                length = line[at..]
                    .iter()
                    .take_while(|byte| !byte.is_ascii_whitespace())
                    .count();
                line[at..at + length].fill(b' ');
            }
            None => {}
        }
        if !line[at].is_ascii_whitespace() {
            starts_value = b"[{,:-".contains(&line[at]);
        }
        at += length;
    }
}
