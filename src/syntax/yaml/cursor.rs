//! Finds the line number of each YAML value. serde_yaml gives no positions, but it borrows most
//! strings from the input, so their addresses give their offsets. Any other value is the token
//! after the previous value.

use crate::syntax::json::closing_quote;
use crate::syntax::text::LineIndex;

/// A position in YAML text that follows the parser, to find line numbers. It only moves forward, so
/// a document is scanned once.
pub struct Cursor<'a> {
    input: &'a str,
    rest: &'a str,
    lines: LineIndex,
}

impl<'a> Cursor<'a> {
    pub fn new(input: &'a str) -> Self {
        Self {
            input,
            rest: input,
            lines: LineIndex::new(input.as_bytes()),
        }
    }

    fn offset(&self) -> usize {
        self.input.len() - self.rest.len()
    }

    /// Moves to the next value and returns its line. An alias expands to text from elsewhere, so
    /// the cursor stays at an alias until a string is borrowed from beyond it.
    pub fn next_line(&mut self) -> u32 {
        loop {
            self.rest = self.rest.trim_start_matches(is_punctuation);
            if self.rest.starts_with(['#', '%']) {
                self.pass_until(|c| c == '\n' || c == '\r');
            } else if self.rest.starts_with(['&', '!']) || self.is_at_dashes() {
                self.pass_until(ends_word);
            } else {
                return self.lines.line_of(self.offset());
            }
        }
    }

    /// Whether the cursor is at a list item marker (`-`) or a document start (`---`).
    fn is_at_dashes(&self) -> bool {
        let after = self
            .rest
            .strip_prefix("---")
            .or(self.rest.strip_prefix('-'));
        after.is_some_and(|after| after.is_empty() || after.starts_with(char::is_whitespace))
    }

    fn pass_until(&mut self, is_end: fn(char) -> bool) {
        self.rest = self.rest.trim_start_matches(|c| !is_end(c));
    }

    /// Skips a number or a boolean, and returns its line.
    pub fn pass_word(&mut self) -> u32 {
        let line = self.next_line();
        if !self.rest.starts_with('*') {
            self.pass_until(ends_word);
        }
        line
    }

    /// Skips a null and returns how it was written, which may be the empty string.
    pub fn pass_null(&mut self) -> &'static str {
        self.next_line();
        for spelling in ["~", "null", "Null", "NULL"] {
            if let Some(after) = self.rest.strip_prefix(spelling)
                && (after.is_empty() || after.starts_with(ends_word))
            {
                self.rest = after;
                return spelling;
            }
        }
        ""
    }

    /// Skips a string, and returns its line.
    pub fn pass_text(&mut self, text: &str) -> u32 {
        let start = text
            .as_ptr()
            .addr()
            .wrapping_sub(self.input.as_ptr().addr());
        if start >= self.input.len() {
            return self.pass_rebuilt_text(text);
        }
        if start >= self.offset() {
            let after = &self.input[start + text.len()..];
            self.rest = after.strip_prefix(['"', '\'']).unwrap_or(after);
        }
        self.lines.line_of(start)
    }

    /// Skips a string that was not borrowed from the input because it has escapes or several lines,
    /// and returns its line.
    fn pass_rebuilt_text(&mut self, text: &str) -> u32 {
        let line = self.next_line();
        if self.rest.starts_with(['"', '\'']) {
            // A doubled single quote looks like the end of one string and the start of another.
            while self.rest.starts_with(['"', '\'']) {
                let end = closing_quote(self.rest.as_bytes(), 0);
                self.rest = self.rest.get(end + 1..).unwrap_or_default();
            }
            return line;
        }
        if self.rest.starts_with(['|', '>']) {
            self.pass_until(|c| c == '\n' || c == '\r');
        }
        for word in text.split_whitespace() {
            self.rest = self.rest.trim_start();
            match self.rest.strip_prefix(word) {
                Some(after) => self.rest = after,
                None => break,
            }
        }
        line
    }
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || matches!(c, ',' | ']' | '}')
}

fn is_punctuation(c: char) -> bool {
    ends_word(c) || matches!(c, '[' | '{' | ':' | '?')
}
