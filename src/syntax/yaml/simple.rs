//! The YAML that most files keep to: mappings and lists by indentation, and values that end on their line.
//! Anything else is left to the full parser, which takes a tenth of a run to start. A property holds the two together.

use crate::syntax::{Node, Value};

const MAX_BYTES: usize = 64 * 1024;
/// The full parser refuses a much longer key.
const MAX_LINE_BYTES: usize = 1000;
const MAX_DEPTH: usize = 16;

struct Line<'a> {
    number: u32,
    indent: usize,
    /// What has not been read of it.
    rest: &'a str,
}

struct Reader<'a> {
    /// The last line comes first.
    lines: Vec<Line<'a>>,
    /// As with the full parser, only a text knows its line, and other values take that of the text before them.
    last_text_line: u32,
}

/// `None` says nothing of whether the text is valid.
pub fn parse(text: &str) -> Option<Node> {
    if text.len() > MAX_BYTES || !text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n')) {
        return None;
    }
    let mut lines = Vec::new();
    for (number, whole) in (1..).zip(text.split(['\n'])) {
        let rest = whole.trim_ascii_start();
        if whole.len() > MAX_LINE_BYTES {
            return None;
        }
        if !(rest.is_empty() || rest.starts_with('#') || (number, whole) == (1, "---")) {
            lines.push(Line {
                number,
                indent: whole.len() - rest.len(),
                rest,
            });
        }
    }
    lines.reverse();
    let mut reader = Reader {
        lines,
        last_text_line: 1,
    };
    reader.block(0).filter(|_| reader.lines.is_empty())
}

impl<'a> Reader<'a> {
    /// The list or mapping that starts on the next line.
    fn block(&mut self, depth: usize) -> Option<Node> {
        let first = self.lines.last().filter(|_| depth < MAX_DEPTH)?;
        let (line, indent, is_list) = (self.last_text_line, first.indent, first.is_item());
        let (mut items, mut entries) = (Vec::new(), Vec::new());
        while let Some(mut own) = self
            .lines
            .pop_if(|next| next.indent == indent && next.is_item() == is_list)
        {
            if is_list {
                own.take("- ")?;
                items.push(self.last_value(own, depth)?);
                continue;
            }
            let key = self.key(&mut own, false)?;
            let is_nested =
                |next: &Line<'_>| next.indent > indent || (next.indent == indent && next.is_item());
            let node = match own.is_done() {
                true => self
                    .lines
                    .last()
                    .is_some_and(is_nested)
                    .then(|| self.block(depth + 1))?,
                false => self.last_value(own, depth),
            };
            entries.push((key, node?));
        }
        Some(Node {
            line,
            value: if is_list {
                Value::List(items)
            } else {
                Value::Map(entries)
            },
        })
    }

    fn key(&mut self, line: &mut Line<'a>, in_brackets: bool) -> Option<String> {
        let Value::Text(key) = self.scalar(line, in_brackets)?.value else {
            return None;
        };
        line.rest = line
            .rest
            .strip_prefix(':')
            .filter(|rest| rest.is_empty() || rest.starts_with(' '))?;
        (key != "<<").then_some(key)
    }

    fn last_value(&mut self, mut line: Line<'a>, depth: usize) -> Option<Node> {
        self.value(&mut line, depth, false)
            .filter(|_| line.is_done())
    }

    fn value(&mut self, line: &mut Line<'a>, depth: usize, in_brackets: bool) -> Option<Node> {
        let start = self.last_text_line;
        let value = if depth < MAX_DEPTH && line.take("[").is_some() {
            Value::List(line.items_until("]", |line| self.value(line, depth + 1, true))?)
        } else if depth < MAX_DEPTH && line.take("{").is_some() {
            let entry = |line: &mut Line<'a>| {
                Some((self.key(line, true)?, self.value(line, depth + 1, true)?))
            };
            Value::Map(line.items_until("}", entry)?)
        } else {
            return self.scalar(line, in_brackets);
        };
        Some(Node { line: start, value })
    }

    fn scalar(&mut self, line: &mut Line<'a>, in_brackets: bool) -> Option<Node> {
        let rest = line.rest.trim_ascii_start();
        let (value, after) = match rest.chars().next()? {
            quote @ ('"' | '\'') => {
                let (text, after) = rest[1..]
                    .split_once([quote])
                    .filter(|(text, _)| !text.contains(['\\']))?;
                (Value::Text(text.to_owned()), after)
            }
            _ => {
                let (word, after) = rest.split_at(unquoted_length(rest.as_bytes(), in_brackets));
                (unquoted(word)?, after)
            }
        };
        line.rest = after;
        if matches!(value, Value::Text(_)) {
            self.last_text_line = line.number;
        }
        Some(Node {
            line: self.last_text_line,
            value,
        })
    }
}

impl Line<'_> {
    fn is_item(&self) -> bool {
        self.rest.starts_with("- ")
    }

    fn is_done(&self) -> bool {
        let rest = self.rest.trim_ascii_start();
        rest.is_empty() || (rest.starts_with('#') && self.rest.starts_with(' '))
    }

    fn take(&mut self, mark: &str) -> Option<()> {
        self.rest
            .trim_ascii_start()
            .strip_prefix(mark)
            .map(|rest| self.rest = rest)
    }

    fn items_until<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while self.take(close).is_none() {
            if !items.is_empty() {
                self.take(",")?;
            }
            items.push(item(self)?);
        }
        Some(items)
    }
}

/// Up to a blank or a key's colon. Inside brackets, any colon, comma or bracket ends it too.
fn unquoted_length(text: &[u8], in_brackets: bool) -> usize {
    let ends_at = |at: &usize| match text[*at..] {
        [b' ', ..] | [b':'] | [b':', b' ', ..] => true,
        [b':' | b',' | b'?' | b'[' | b']' | b'{' | b'}', ..] => in_brackets,
        _ => false,
    };
    (0..text.len()).find(ends_at).unwrap_or(text.len())
}

fn unquoted(word: &str) -> Option<Value> {
    let is_keyword = ["null", "true", "false"]
        .iter()
        .any(|keyword| keyword.eq_ignore_ascii_case(word));
    match word.as_bytes() {
        b"true" | b"false" => Some(Value::Literal(word.to_owned())),
        [b'1'..=b'9', ..] => word
            .parse::<u32>()
            .ok()
            .map(|_| Value::Literal(word.to_owned())),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'/' | b'$', ..] | [b'~' | b'.', b'/', ..]
            if !is_keyword =>
        {
            Some(Value::Text(word.to_owned()))
        }
        _ => None,
    }
}
