//! Where each value stands. serde_yaml gives no positions, but it lends most strings straight
//! from the input, and their addresses tell. Any other value is the next token after the last one.

use crate::syntax::json::closing_quote;
use crate::syntax::text::LineIndex;

/// It only moves forward, so a whole document is passed once.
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

    /// Moves to the next value, and gives its line. What an alias stands for is not in the text
    /// that follows, so the cursor waits at an alias until a string is lent from beyond it.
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

    /// The mark of a list's item, or of a document's start.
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

    /// Passes a number or a boolean, and gives its line.
    pub fn pass_word(&mut self) -> u32 {
        let line = self.next_line();
        if !self.rest.starts_with('*') {
            self.pass_until(ends_word);
        }
        line
    }

    /// Passes a null, and gives its spelling, which may be empty.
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

    /// Passes a string, and gives its line.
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

    /// A string with escapes, or of several lines.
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
