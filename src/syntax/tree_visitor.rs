//! Builds a `Node` through serde, within the limits on depth and size.

use std::cell::Cell;
use std::fmt;

use serde::de::{
    self, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor,
};

use super::text::LineIndex;
use super::{Cause, MAX_DEPTH, Node, Value};

/// What aliases may expand to, with each value counted as its text and `NODE_BYTES`.
const MAX_EXPANDED_BYTES: usize = 48 * 1024 * 1024;
const NODE_BYTES: usize = 64;

/// serde gives no positions, but it lends most strings straight from the input, and their addresses tell.
pub struct Builder<'a> {
    input: &'a str,
    lines: LineIndex,
    /// The end of the last value whose place is known.
    cursor: Cell<usize>,
    depth: Cell<usize>,
    bytes_left: Cell<usize>,
    pub exceeded: Cell<Option<Cause>>,
}

impl<'a> Builder<'a> {
    pub fn new(input: &'a str) -> Self {
        Self {
            input,
            lines: LineIndex::new(input.as_bytes()),
            cursor: Cell::new(0),
            depth: Cell::new(0),
            bytes_left: Cell::new(MAX_EXPANDED_BYTES.min(1024 * 1024 + input.len() * NODE_BYTES)),
            exceeded: Cell::new(None),
        }
    }

    fn fail<T, E: de::Error>(&self, cause: Cause) -> Result<T, E> {
        self.exceeded.set(Some(cause));
        Err(E::custom("past a limit"))
    }

    fn line(&self) -> u32 {
        self.lines.line_of(self.cursor.get())
    }

    fn node<E: de::Error>(&self, line: u32, text_bytes: usize, value: Value) -> Result<Node, E> {
        let Some(left) = self.bytes_left.get().checked_sub(NODE_BYTES + text_bytes) else {
            return self.fail(Cause::TooManyValues);
        };
        self.bytes_left.set(left);
        Ok(Node { line, value })
    }

    fn literal<E: de::Error>(&self, value: impl ToString) -> Result<Node, E> {
        self.node(self.line(), 0, Value::Literal(value.to_string()))
    }

    fn nested<E: de::Error>(&self, build: impl FnOnce() -> Result<Value, E>) -> Result<Node, E> {
        let line = self.line();
        if self.depth.replace(self.depth.get() + 1) >= MAX_DEPTH {
            return self.fail(Cause::TooDeep);
        }
        let value = build()?;
        self.depth.set(self.depth.get() - 1);
        self.node(line, 0, value)
    }

    /// Whether the next value in the input is a bare `~`, which is then passed.
    fn take_tilde(&self) -> bool {
        const LOOKAHEAD: usize = 2048;
        let mut in_comment = false;
        let rest = self
            .input
            .as_bytes()
            .get(self.cursor.get()..)
            .unwrap_or_default();
        let next = rest.iter().take(LOOKAHEAD).position(|&byte| {
            in_comment = (in_comment || byte == b'#') && byte != b'\n';
            !in_comment && !byte.is_ascii_whitespace() && !b"-,:[\"'".contains(&byte)
        });
        let tilde = next.filter(|&offset| rest[offset] == b'~');
        tilde
            .inspect(|offset| self.cursor.set(self.cursor.get() + offset + 1))
            .is_some()
    }
}

impl<'de> DeserializeSeed<'de> for &Builder<'de> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &Builder<'de> {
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
        let offset = text
            .as_ptr()
            .addr()
            .wrapping_sub(self.input.as_ptr().addr());
        if offset < self.input.len() {
            self.cursor.set(offset + text.len());
        }
        self.node(self.line(), text.len(), Value::Text(text.to_owned()))
    }

    fn visit_unit<E: de::Error>(self) -> Result<Node, E> {
        let value = if self.take_tilde() {
            Value::Tilde
        } else {
            Value::Null
        };
        self.node(self.line(), 0, value)
    }

    fn visit_none<E: de::Error>(self) -> Result<Node, E> {
        self.visit_unit()
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        self.nested(|| {
            std::iter::from_fn(|| list.next_element_seed(self).transpose())
                .collect::<Result<_, _>>()
                .map(Value::List)
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        self.nested(|| {
            let (mut merged, mut own) = (Vec::new(), Vec::new());
            while let Some((key, node)) = map.next_entry_seed(self, self)? {
                if key.text() == Some("<<") {
                    let inherited = node.items().iter().rev().flat_map(Node::entries);
                    merged.extend(inherited.map(|(key, node)| (key.to_owned(), node.clone())));
                } else {
                    own.push((key.text().unwrap_or_default().to_owned(), node));
                }
            }
            merged.append(&mut own);
            Ok(Value::Map(merged))
        })
    }

    /// A YAML tag says nothing that matters here.
    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<Node, A::Error> {
        tagged
            .variant::<de::IgnoredAny>()?
            .1
            .newtype_variant_seed(self)
    }
}
