//! A snapshot of the variables. It holds secrets, so it has no `Debug`.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

use crate::secret::template::Variables;

#[derive(Clone)]
struct Value {
    /// Its place in the process's own block, since some clients let the later of two spellings win.
    position: usize,
    bytes: OsString,
    /// With U+FFFD for what is not UTF-8, which no URL or label may hold.
    text: String,
}

#[derive(Clone, Default)]
pub struct Environment(BTreeMap<String, Value>);

impl Environment {
    #[expect(clippy::disallowed_methods, reason = "the one place that reads them")]
    pub fn of_this_process() -> Self {
        let mut env = Self::default();
        for (name, value) in std::env::vars_os() {
            env.set(&name.to_string_lossy(), value);
        }
        env
    }

    /// The value, unless the variable is unset or empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.raw(name).filter(|value| !value.is_empty())
    }

    pub fn raw(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.text.as_str())
    }

    /// As `get`, with every byte as it is: for a path, or for a value that is passed on.
    pub fn bytes(&self, name: &str) -> Option<&OsStr> {
        let value = self.0.get(name)?;
        (!value.bytes.is_empty()).then_some(&value.bytes)
    }

    /// The variables that are not empty, in the process's own order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut set: Vec<_> = self
            .0
            .iter()
            .filter(|(_, value)| !value.text.is_empty())
            .collect();
        set.sort_by_key(|(_, value)| value.position);
        set.into_iter()
            .map(|(name, value)| (name.as_str(), value.text.as_str()))
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        let bytes: OsString = value.into();
        let value = Value {
            position: self.0.get(name).map_or(self.0.len(), |old| old.position),
            text: bytes.to_string_lossy().into_owned(),
            bytes,
        };
        self.0.insert(name.to_owned(), value);
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(name);
    }
}

impl Variables for Environment {
    fn value(&self, name: &str) -> Option<&str> {
        self.raw(name)
    }
}

impl FromIterator<(String, String)> for Environment {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(pairs: I) -> Self {
        let mut env = Self::default();
        for (name, value) in pairs {
            env.set(&name, value);
        }
        env
    }
}
