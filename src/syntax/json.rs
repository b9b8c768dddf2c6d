//! Parses JSON, with or without comments, into a `Node` tree with line numbers.

use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseErrorKind;
use jsonc_parser::{CollectOptions, ParseOptions, ast};

use super::text::LineIndex;
use super::{Cause, MAX_DEPTH, Node, Problem, Value};

const STRICT: ParseOptions = ParseOptions {
    allow_comments: false,
    allow_trailing_commas: false,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// Parser options for JSONC, which allows `//` and `/* */` comments and trailing commas.
pub const WITH_COMMENTS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    ..STRICT
};

pub fn parse(text: &str) -> Result<Node, Problem> {
    parse_as(text, &STRICT)
}

pub fn parse_with_comments(text: &str) -> Result<Node, Problem> {
    parse_as(text, &WITH_COMMENTS)
}

fn parse_as(text: &str, options: &ParseOptions) -> Result<Node, Problem> {
    let lines = LineIndex::new(text.as_bytes());
    let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), options);
    let document = parsed.map_err(|error| {
        let cause = match error.kind() {
            ParseErrorKind::NestingDepthExceeded => Cause::TooDeep,
            _ => Cause::Syntax("JSON"),
        };
        cause.at(lines.line_of(error.range().start))
    })?;
    let root = document.value.ok_or(Cause::Syntax("JSON").at(1))?;
    convert(root, &lines, 0)
}

fn convert(value: ast::Value<'_>, lines: &LineIndex, depth: usize) -> Result<Node, Problem> {
    let line = lines.line_of(value.start());
    let value = match value {
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::StringLit(text) => Value::Text(text.value.into_owned()),
        ast::Value::NumberLit(number) => Value::Literal(number.value.to_owned()),
        ast::Value::BooleanLit(flag) => Value::Literal(flag.value.to_string()),
        _ if depth == MAX_DEPTH => return Err(Cause::TooDeep.at(line)),
        ast::Value::Array(array) => {
            let mut items = Vec::with_capacity(array.elements.len());
            for element in array.elements {
                items.push(convert(element, lines, depth + 1)?);
            }
            Value::List(items)
        }
        ast::Value::Object(object) => {
            let mut entries = Vec::with_capacity(object.properties.len());
            for property in object.properties {
                let node = convert(property.value, lines, depth + 1)?;
                entries.push((property.name.into_string(), node));
            }
            Value::Map(entries)
        }
    };
    Ok(Node { line, value })
}

/// The offset of the quote that ends the string opened at `open`, or one past the input.
pub(super) fn closing_quote(bytes: &[u8], open: usize) -> usize {
    let quote = bytes[open];
    let mut at = open + 1;
    while at < bytes.len() && bytes[at] != quote {
        let is_escape = bytes[at] == b'\\' && quote == b'"';
        at += if is_escape { 2 } else { 1 };
    }
    at
}

/// Quotes text as a JSON string, which is also valid in YAML and TOML.
pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jsonc_allows_comments_and_trailing_commas() {
        let text = "{ // a\n /* b\n */ \"k\": [\"x//y,]\", /* c */ ], }";
        let node = parse_with_comments(text).unwrap();
        assert_eq!(node.items_at("k")[0].text(), Some("x//y,]"));
        assert_eq!(node.items_at("k")[0].line, 3);
        assert_eq!(parse(text).err(), Some(Cause::Syntax("JSON").at(1)));
    }

    #[test]
    fn what_only_json5_allows_is_refused() {
        for text in [
            "", "{a: 1}", "['a']", "[1 2]", "[0x1]", "[+1]", "[NaN]", "{} {}",
        ] {
            assert!(parse_with_comments(text).is_err(), "{text}");
        }
    }

    #[test]
    fn every_value_has_a_line_number() {
        let node = parse("{\"k\": [\n1,\ntrue,\n\n\"\\n\",\nnull,\n{}]}").unwrap();
        let lines: Vec<u32> = node.items_at("k").iter().map(|item| item.line).collect();
        assert_eq!(lines, [2, 3, 5, 6, 7]);
    }

    #[test]
    fn repeated_keys_stay_and_a_merge_key_is_an_ordinary_one() {
        let node = parse(r#"{"a": 1, "<<": {"b": 2}, "a": 3}"#).unwrap();
        let keys: Vec<&str> = node.entries().map(|(key, _)| key).collect();
        assert_eq!(keys, ["a", "<<", "a"]);
        assert_eq!(node.text_at("a"), Some("3"));
    }

    #[test]
    fn nesting_is_limited_to_128_levels() {
        let cause = |depth: usize| {
            let text = "[".repeat(depth) + &"]".repeat(depth);
            parse(&text).err().map(|problem| problem.cause)
        };
        assert_eq!(cause(128), None);
        assert_eq!(cause(129), Some(Cause::TooDeep));
        assert_eq!(cause(100_000), Some(Cause::TooDeep));
    }
}
