//! Builds a `Node` through serde, within the limits on depth and size.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, Visitor};
use serde::de::{EnumAccess, MapAccess, SeqAccess, VariantAccess};

use super::cursor::Cursor;
use crate::syntax::{Cause, MAX_DEPTH, Node, Value};

/// The size limit for a document with its aliases expanded. Each value counts as its text length
/// plus `NODE_BYTES`.
const MAX_EXPANDED_BYTES: usize = 48 * 1024 * 1024;
const NODE_BYTES: usize = 64;

/// A serde visitor that builds a `Node` tree with line numbers, and enforces the depth and size
/// limits.
pub struct Builder<'a> {
    cursor: Cursor<'a>,
    depth: usize,
    bytes_left: usize,
    /// The limit that stopped the parser.
    pub exceeded: Option<Cause>,
}

impl<'a> Builder<'a> {
    pub fn new(input: &'a str) -> Self {
        Self {
            cursor: Cursor::new(input),
            depth: 0,
            bytes_left: MAX_EXPANDED_BYTES.min(1024 * 1024 + input.len() * NODE_BYTES),
            exceeded: None,
        }
    }

    fn fail<T, E: de::Error>(&mut self, cause: Cause) -> Result<T, E> {
        self.exceeded = Some(cause);
        Err(E::custom("past a limit"))
    }

    fn node<E: de::Error>(&mut self, line: u32, value: Value) -> Result<Node, E> {
        let node = Node { line, value };
        let size = NODE_BYTES + node.text().map_or(0, str::len);
        if size > self.bytes_left {
            return self.fail(Cause::TooManyValues);
        }
        self.bytes_left -= size;
        Ok(node)
    }

    fn literal<E: de::Error>(&mut self, value: impl ToString) -> Result<Node, E> {
        let line = self.cursor.pass_word();
        self.node(line, Value::Literal(value.to_string()))
    }

    fn nested<E: de::Error>(
        &mut self,
        build: impl FnOnce(&mut Self) -> Result<Value, E>,
    ) -> Result<Node, E> {
        if self.depth == MAX_DEPTH {
            return self.fail(Cause::TooDeep);
        }
        let line = self.cursor.next_line();
        self.depth += 1;
        let value = build(self)?;
        self.depth -= 1;
        self.node(line, value)
    }
}

impl<'de> DeserializeSeed<'de> for &mut Builder<'de> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Builder<'de> {
    type Value = Node;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("any value")
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Node, E> {
        self.literal(value)
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Node, E> {
        self.literal(value)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Node, E> {
        self.literal(value)
    }

    fn visit_i128<E: de::Error>(self, value: i128) -> Result<Node, E> {
        self.literal(value)
    }

    fn visit_u128<E: de::Error>(self, value: u128) -> Result<Node, E> {
        self.literal(value)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Node, E> {
        self.literal(value)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Node, E> {
        let line = self.cursor.pass_text(text);
        self.node(line, Value::Text(text.to_owned()))
    }

    fn visit_unit<E: de::Error>(self) -> Result<Node, E> {
        let line = self.cursor.next_line();
        let value = match self.cursor.pass_null() {
            "~" => Value::Tilde,
            _ => Value::Null,
        };
        self.node(line, value)
    }

    fn visit_none<E: de::Error>(self) -> Result<Node, E> {
        self.visit_unit()
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        self.nested(|builder| {
            let mut items = Vec::new();
            while let Some(item) = list.next_element_seed(&mut *builder)? {
                items.push(item);
            }
            Ok(Value::List(items))
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        self.nested(|builder| {
            // The last of two equal keys wins, so merged entries go first.
            let (mut entries, mut own) = (Vec::new(), Vec::new());
            while let Some(key) = map.next_key_seed(&mut *builder)? {
                let mut node = map.next_value_seed(&mut *builder)?;
                if node.text().is_none() {
                    node.line = key.line;
                }
                match key.text().unwrap_or_default() {
                    "<<" => merge(node, &mut entries),
                    name => own.push((name.to_owned(), node)),
                }
            }
            entries.append(&mut own);
            Ok(Value::Map(entries))
        })
    }

    /// Reads a tagged YAML value, ignoring the tag.
    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<Node, A::Error> {
        let (de::IgnoredAny, content) = tagged.variant()?;
        content.newtype_variant_seed(self)
    }
}

/// Applies a `<<` merge key: appends the entries of a map, or of a list of maps in which the first
/// takes precedence.
fn merge(inherited: Node, entries: &mut Vec<(String, Node)>) {
    match inherited.value {
        Value::Map(mut more) => entries.append(&mut more),
        Value::List(maps) => {
            for map in maps.into_iter().rev() {
                merge(map, entries);
            }
        }
        _ => {}
    }
}
