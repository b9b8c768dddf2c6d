//! Parses TOML into a `Node` tree with line numbers.

use toml::de::{DeTable, DeValue};

use super::text::LineIndex;
use super::{Cause, MAX_DEPTH, Node, Problem, Value};

pub fn parse(text: &str) -> Result<Node, Problem> {
    let lines = LineIndex::new(text.as_bytes());
    let table = DeTable::parse(text).map_err(|error| Problem {
        cause: if error.message().contains("recurs") {
            Cause::TooDeep
        } else {
            Cause::Syntax("TOML")
        },
        line: error.span().map(|span| lines.line_of(span.start)),
    })?;
    convert(DeValue::Table(table.into_inner()), 0, &lines, 0)
}

fn convert(
    value: DeValue<'_>,
    offset: usize,
    lines: &LineIndex,
    depth: usize,
) -> Result<Node, Problem> {
    let line = lines.line_of(offset);
    if depth > MAX_DEPTH {
        return Err(Cause::TooDeep.at(line));
    }
    let child = |value: toml::Spanned<DeValue<'_>>| {
        let offset = value.span().start;
        convert(value.into_inner(), offset, lines, depth + 1)
    };
    let value = match value {
        DeValue::String(text) => Value::Text(text.into_owned()),
        DeValue::Integer(number) => Value::Literal(number.to_string()),
        DeValue::Float(number) => Value::Literal(number.as_str().to_owned()),
        DeValue::Boolean(flag) => Value::Literal(flag.to_string()),
        DeValue::Datetime(date) => Value::Literal(date.to_string()),
        DeValue::Array(items) => {
            Value::List(items.into_iter().map(child).collect::<Result<_, _>>()?)
        }
        DeValue::Table(table) => {
            let entries = table
                .into_iter()
                .map(|(key, value)| Ok((key.into_inner().into_owned(), child(value)?)));
            Value::Map(entries.collect::<Result<_, Problem>>()?)
        }
    };
    Ok(Node { line, value })
}
