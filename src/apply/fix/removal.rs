//! Removes settings from a profile's text. It cuts the text directly, because the editing libraries
//! would also delete the comments next to a setting.

use std::ops::Range;

use regex_lite::Regex;
use serde_json::Value;

/// One change that `--undo` makes to a profile to restore its earlier settings.
pub(super) enum Removal {
    Key(Vec<String>),
    /// Removes the items at these indices from the list at this key path.
    Items(Vec<String>, Vec<usize>),
    /// Restores the value that this key path had before `--fix` replaced it.
    Value(Vec<String>, Value),
}

impl Removal {
    /// Returns the removals that turn the settings `now` into `wanted`. Every key of `wanted` must
    /// exist in `now`.
    pub fn all(now: &Value, wanted: &Value) -> Vec<Self> {
        let mut removals = Vec::new();
        Self::find(Vec::new(), now, wanted, &mut removals);
        removals
    }

    fn find(keys: Vec<String>, now: &Value, wanted: &Value, removals: &mut Vec<Self>) {
        match (now, wanted) {
            _ if now == wanted => {}
            (Value::Object(now), Value::Object(wanted)) => {
                for (key, value) in now {
                    let keys = [&keys[..], std::slice::from_ref(key)].concat();
                    match wanted.get(key) {
                        Some(wanted) => Self::find(keys, value, wanted, removals),
                        None => removals.push(Self::Key(keys)),
                    }
                }
            }
            (Value::Array(now), Value::Array(items)) => {
                let mut kept = items.iter().peekable();
                let is_surplus = |&place: &usize| kept.next_if_eq(&&now[place]).is_none();
                let places = (0..now.len()).filter(is_surplus).collect();
                removals.push(match kept.next() {
                    None => Self::Items(keys, places),
                    Some(_) => Self::Value(keys, wanted.clone()),
                });
            }
            _ => removals.push(Self::Value(keys, wanted.clone())),
        }
    }
}

/// Returns a copy of the text in which comments are spaces and strings are `x`s, so that only its
/// structure is left. `pattern` is a regex that matches a comment or a string.
pub(super) fn code_of(text: &str, pattern: &str) -> Option<Vec<u8>> {
    let mut code = text.as_bytes().to_vec();
    for found in Regex::new(pattern).ok()?.find_iter(text) {
        let is_string = found.as_str().starts_with(['"', '\'']);
        code[found.range()].fill(if is_string { b'x' } else { b' ' });
    }
    Some(code)
}

/// A text in which byte ranges are marked for deletion. `finish` returns what remains.
pub(super) struct Cut<'a> {
    text: &'a str,
    /// The text's structure as returned by `code_of`, with spaces in place of the deleted bytes.
    code: Vec<u8>,
    is_gone: Vec<bool>,
}

impl<'a> Cut<'a> {
    pub fn new(text: &'a str, code: &[u8]) -> Self {
        Self {
            text,
            code: code.to_vec(),
            is_gone: vec![false; text.len()],
        }
    }

    /// Deletes a table entry or a list item, together with its comma.
    pub fn entry(&mut self, range: Range<usize>) {
        let is_code = |at: &usize| !self.code[*at].is_ascii_whitespace();
        let before = (0..range.start).rfind(is_code);
        let after = (range.end..self.code.len()).find(is_code);
        let byte = |at: Option<usize>| at.map(|at| self.code[at]);
        match (before, after, byte(before), byte(after)) {
            (_, Some(comma), _, Some(b',')) => self.erase(range.start..comma + 1),
            (Some(comma), _, Some(b','), Some(b']' | b'}')) => {
                self.erase(comma..comma + 1);
                self.erase(range);
            }
            _ => self.erase(range),
        }
    }

    /// Deletes a byte range, but keeps the comments and line endings in it.
    pub fn erase(&mut self, range: Range<usize>) {
        let (text, mut at) = (self.text.as_bytes(), range.start);
        while at < range.end {
            let is_alike = |&next: &usize| {
                (self.code[next] == b' ') == (self.code[at] == b' ')
                    && !matches!(text[next], b'\r' | b'\n')
            };
            let run = at..at + (at..range.end).take_while(is_alike).count();
            let is_comment = self.code[at] == b' ' && !text[run.clone()].trim_ascii().is_empty();
            if !is_comment {
                self.is_gone[run.clone()].fill(true);
                self.code[run.clone()].fill(b' ');
            }
            at = run.end.max(at + 1);
        }
    }

    /// Returns the remaining text, without the lines that the deletions left blank.
    pub fn finish(self) -> String {
        let (mut left, mut start) = (String::new(), 0);
        for line in self.text.split_inclusive('\n') {
            let is_gone = &self.is_gone[start..start + line.len()];
            start += line.len();
            let kept = line.char_indices().filter(|(at, _)| !is_gone[*at]);
            let kept: String = kept.map(|(_, character)| character).collect();
            if !is_gone.contains(&true) || !kept.trim().is_empty() {
                left += &kept;
            }
        }
        left
    }
}
