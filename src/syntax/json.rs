//! JSON, with or without comments.

use serde::de::DeserializeSeed;

use super::tree_visitor::Builder;
use super::{Cause, Node, Problem};

pub fn parse(text: &str) -> Result<Node, Problem> {
    let builder = Builder::new(text);
    let mut parser = serde_json::Deserializer::from_str(text);
    parser.disable_recursion_limit();
    let parsed = builder
        .deserialize(&mut parser)
        .and_then(|node| parser.end().map(|()| node));
    parsed.map_err(|error| {
        builder
            .exceeded
            .take()
            .unwrap_or(Cause::Syntax("JSON"))
            .at(error.line() as u32)
    })
}

/// JSONC: `//` and `/* */` comments, and a comma before a closing bracket.
pub fn parse_with_comments(text: &str) -> Result<Node, Problem> {
    let mut bytes = text.as_bytes().to_vec();
    let (mut at, mut last_comma) = (0, None);
    while at < bytes.len() {
        let comment_end = |close: &str| {
            text[at + 2..]
                .find(close)
                .map_or(text.len(), |found| at + 2 + found + close.len())
        };
        let comment = match bytes[at..] {
            [b'/', b'/', ..] => at..comment_end("\n"),
            [b'/', b'*', ..] => at..comment_end("*/"),
            _ => at..at,
        };
        if !comment.is_empty() {
            at = comment.end;
            bytes[comment]
                .iter_mut()
                .filter(|byte| **byte != b'\n')
                .for_each(|byte| *byte = b' ');
            continue;
        }
        match (bytes[at], last_comma) {
            (b']' | b'}', Some(comma)) => bytes[comma] = b' ',
            (b'"', _) => at = closing_quote(&bytes, at),
            _ => {}
        }
        if bytes
            .get(at)
            .is_some_and(|byte| !byte.is_ascii_whitespace())
        {
            last_comma = (bytes[at] == b',').then_some(at);
        }
        at += 1;
    }
    parse(&String::from_utf8_lossy(&bytes))
}

/// The offset of the quote that ends the string opened at `open`, or one past the input.
pub(super) fn closing_quote(bytes: &[u8], open: usize) -> usize {
    let mut at = open + 1;
    while at < bytes.len() && bytes[at] != bytes[open] {
        at += if bytes[at] == b'\\' && bytes[open] == b'"' {
            2
        } else {
            1
        };
    }
    at
}

/// A JSON string, which is also a quoted string of YAML and TOML.
pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_final_commas_go_but_strings_and_lines_stay() {
        let node =
            parse_with_comments("{ // a\n /* b\n */ \"k\": [\"x//y,]\", /* c */ ], }").unwrap();
        assert_eq!(node.items_at("k")[0].text(), Some("x//y,]"));
        assert_eq!(node.items_at("k")[0].line, 3);
    }

    #[test]
    fn nesting_is_limited_to_128_levels() {
        let nested = |depth: usize| {
            parse(&("[".repeat(depth) + &"]".repeat(depth)))
                .err()
                .map(|problem| problem.cause)
        };
        assert_eq!((nested(128), nested(129)), (None, Some(Cause::TooDeep)));
    }
}
