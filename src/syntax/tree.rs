//! One document tree for YAML, JSON and TOML, with line numbers. It may hold secrets, so it does
//! not implement `Debug`.

/// A value in a YAML, JSON or TOML document, with its line number for messages.
#[derive(Clone, PartialEq)]
pub struct Node {
    pub line: u32,
    pub value: Value,
}

/// The content of a `Node`: null, a scalar, a list or a map.
#[derive(Clone, PartialEq)]
pub enum Value {
    Null,
    /// YAML's bare `~`, which parses as null although its author probably meant the home folder.
    Tilde,
    Text(String),
    /// A number, a boolean or a date, as text.
    Literal(String),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

impl Node {
    pub const EMPTY: Self = Self {
        line: 1,
        value: Value::Null,
    };

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null | Value::Tilde)
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    /// The value for a key in a map. If the key is repeated, the last value wins.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries()
            .rfind(|(own, _)| *own == key)
            .map(|(_, node)| node)
    }

    /// The value at a dotted key path, such as `a.b`.
    pub fn at(&self, path: &str) -> Option<&Self> {
        path.split('.').try_fold(self, Self::get)
    }

    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) | Value::Literal(text) => Some(text),
            _ => None,
        }
    }

    /// The text of a scalar, and the empty string for any other value.
    pub fn text_or_empty(&self) -> &str {
        self.text().unwrap_or_default()
    }

    pub fn text_at(&self, path: &str) -> Option<&str> {
        self.at(path)?.text()
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (&str, &Self)> {
        let entries = match &self.value {
            Value::Map(entries) => entries.as_slice(),
            _ => &[],
        };
        entries.iter().map(|(key, node)| (key.as_str(), node))
    }

    pub fn entries_at(&self, path: &str) -> impl Iterator<Item = (&str, &Self)> {
        self.at(path).into_iter().flat_map(Self::entries)
    }

    /// The items of a list. Null counts as an empty list, and any other value as a list of one.
    pub fn items(&self) -> &[Self] {
        match &self.value {
            Value::List(items) => items,
            Value::Null | Value::Tilde => &[],
            _ => std::slice::from_ref(self),
        }
    }

    pub fn items_at(&self, path: &str) -> &[Self] {
        self.at(path).map_or(&[], Self::items)
    }
}
