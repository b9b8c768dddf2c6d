//! Locates keys and list items in YAML or JSON text, using only indentation and brackets, so that
//! the text can be edited in place.

use std::ops::Range;

use serde_json::Value;

use super::removal::{Cut, Removal};
use crate::sandbox::Repeats;

/// YAML or JSON text, prepared for looking up the byte ranges of its keys and values.
pub(super) struct Outline<'a> {
    pub text: &'a str,
    /// A copy of `text` with the same offsets that shows only its structure. Comments, anchors and
    /// document markers become spaces, and the contents of strings and block scalars become `x`.
    pub code: Vec<u8>,
    repeats: Repeats,
}

/// The byte ranges of one mapping entry's key and value.
pub(super) struct KeyAndValue {
    pub key: Range<usize>,
    /// The value's byte range. If the key has no value, this is an empty range just after the
    /// colon.
    pub value: Range<usize>,
}

impl<'a> Outline<'a> {
    pub fn new(text: &'a str, code: Vec<u8>, repeats: Repeats) -> Self {
        Self {
            text,
            code,
            repeats,
        }
    }

    pub fn trim(&self, range: Range<usize>) -> Range<usize> {
        let is_code = |at: &usize| !self.code[*at].is_ascii_whitespace();
        match (range.clone().find(is_code), range.clone().rfind(is_code)) {
            (Some(first), Some(last)) => first..last + 1,
            _ => range.start..range.start,
        }
    }

    pub fn column(&self, at: usize) -> usize {
        at - self.text[..at].rfind('\n').map_or(0, |newline| newline + 1)
    }

    /// Returns the text with `removal` applied. `write` serializes an earlier value that is being
    /// restored.
    pub fn without(&self, removal: &Removal, write: fn(&Value) -> String) -> Option<String> {
        let mut cut = Cut::new(self.text, &self.code);
        match removal {
            Removal::Key(keys) => {
                let entry = self.find(keys)?;
                cut.entry(entry.key.start..entry.value.end);
            }
            Removal::Items(keys, places) => {
                let items = self.parts(self.find(keys)?.value);
                for &place in places {
                    cut.entry(self.trim(items.get(place)?.clone()));
                }
            }
            Removal::Value(keys, value) => {
                let entry = self.find(keys)?;
                let colon = (entry.key.end..entry.value.end).find(|&at| self.code[at] == b':')?;
                let (head, mut written) = (&self.text[..=colon], write(value));
                cut.erase(colon + 1..entry.value.end);
                let left = cut.finish();
                let tail = left.strip_prefix(head)?;
                // YAML needs a space between the colon and a comma or bracket, even when there is
                // no value.
                if !written.is_empty() || !tail.starts_with([' ', '\r', '\n']) {
                    written.insert(0, ' ');
                }
                return Some(format!("{head}{written}{tail}"));
            }
        }
        Some(cut.finish())
    }

    fn find(&self, keys: &[String]) -> Option<KeyAndValue> {
        let mut entry = self.deciding(self.trim(0..self.text.len()), keys)?;
        for depth in 1..keys.len() {
            entry = self.deciding(entry.value, &keys[depth..])?;
        }
        Some(entry)
    }

    /// Finds the entry for `keys[0]` in a mapping. If the key is repeated, returns the occurrence
    /// that the sandbox uses.
    pub fn deciding(&self, mapping: Range<usize>, keys: &[String]) -> Option<KeyAndValue> {
        let inner = |entry: &KeyAndValue, key: &str| self.named(entry.value.clone(), key);
        deciding(
            self.named(mapping, &keys[0]),
            &keys[1..],
            self.repeats,
            &inner,
        )
    }

    fn named(&self, mapping: Range<usize>, key: &str) -> Vec<KeyAndValue> {
        let mut entries = Vec::new();
        for part in self.parts(mapping) {
            let Some(colon) = part.clone().find(|&at| self.code[at] == b':') else {
                continue;
            };
            let entry = KeyAndValue {
                key: self.trim(part.start..colon),
                value: self.trim(colon + 1..part.end),
            };
            if self.text[entry.key.clone()].trim_matches(['"', '\'']) == key {
                entries.push(entry);
            }
        }
        entries
    }

    /// Splits a mapping into entries, or a list into items. Flow style is split at commas, and
    /// block style at lines with the same indentation as the first.
    fn parts(&self, mapping: Range<usize>) -> Vec<Range<usize>> {
        let first = self.code[mapping.clone()].first();
        let (is_flow, is_list) = (matches!(first, Some(b'{' | b'[')), first == Some(&b'-'));
        let inside = if is_flow {
            mapping.start + 1..mapping.end - 1
        } else {
            mapping
        };
        let indent = self.column(inside.start);
        let (mut parts, mut start, mut depth) = (Vec::new(), inside.start, 0_usize);
        for at in inside.clone() {
            match self.code[at] {
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth = depth.saturating_sub(1),
                _ => {}
            }
            let ends_part = match self.code[at] {
                b',' => is_flow && depth == 0,
                b'\n' => !is_flow && depth == 0 && self.starts_part(at + 1, indent, is_list),
                _ => false,
            };
            if ends_part {
                parts.push(start..at);
                start = at + 1;
            }
        }
        parts.push(start..inside.end);
        parts
    }

    fn starts_part(&self, line: usize, indent: usize, is_list: bool) -> bool {
        let rest = &self.code[line..];
        let blanks = rest.iter().take_while(|&&byte| byte == b' ').count();
        // A YAML list may have the same indentation as its key, so check for the dash too.
        blanks == indent
            && rest
                .get(blanks)
                .is_some_and(|byte| !byte.is_ascii_whitespace() && (*byte == b'-') == is_list)
    }
}

/// Picks, among entries with the same key, the one from which the sandbox reads the value at the
/// nested key path `further`. `inner` returns an entry's children with a given key.
pub(super) fn deciding<E>(
    mut named: Vec<E>,
    further: &[String],
    repeats: Repeats,
    inner: &dyn Fn(&E, &str) -> Vec<E>,
) -> Option<E> {
    if repeats == Repeats::SectionsMerge
        && let Some(place) = named.iter().rposition(|entry| has(entry, further, inner))
    {
        return Some(named.swap_remove(place));
    }
    named.pop()
}

fn has<E>(entry: &E, keys: &[String], inner: &dyn Fn(&E, &str) -> Vec<E>) -> bool {
    let Some((key, rest)) = keys.split_first() else {
        return true;
    };
    inner(entry, key).iter().any(|own| has(own, rest, inner))
}
