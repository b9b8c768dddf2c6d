//! Changes to a profile. They feed the snippet, `--fix` and the overlay.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::Rule;
use super::rule::shown;
use super::snippet::dotted;
use crate::text::enumerate;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Edit {
    /// Adds an item to the list under these keys.
    Append(Vec<String>, Value),
    Set(Vec<String>, Value),
    Remove(Rule),
    /// A step that the user's own profile cannot take, as a clause: one in a managed file, or in the launcher's flags.
    ByHand(String),
    /// An edit after which the sandbox has the values of these variables of the host, which may be secrets.
    Passing(Vec<String>, Box<Edit>),
}

impl Edit {
    pub fn append(key: &str, item: impl Into<Value>) -> Self {
        Self::Append(split(key), item.into())
    }

    pub fn set(key: &str, value: impl Into<Value>) -> Self {
        Self::Set(split(key), value.into())
    }

    /// As `set`, for keys that may contain dots.
    pub fn set_at(keys: &[&str], value: impl Into<Value>) -> Self {
        Self::Set(
            keys.iter().map(|&key| key.to_owned()).collect(),
            value.into(),
        )
    }

    pub(super) fn removing(rule: &Rule) -> Self {
        Self::Remove(rule.clone())
    }

    /// The keys under which the edit adds something. Empty for an edit that adds nothing.
    pub(super) fn keys(&self) -> &[String] {
        match self.change() {
            Self::Append(keys, _) | Self::Set(keys, _) => keys,
            _ => &[],
        }
    }

    /// Marks the edit as one that passes these variables of the host into the sandbox.
    pub(super) fn passing<'a>(self, variables: impl IntoIterator<Item = &'a str>) -> Self {
        let variables = variables.into_iter().map(str::to_owned);
        Self::Passing(variables.collect(), Box::new(self))
    }

    /// The variables of the host that a dev container gets through this edit.
    pub fn passed_variables(&self) -> &[String] {
        match self {
            Self::Passing(variables, _) => variables,
            _ => &[],
        }
    }

    /// The change itself, which is never `Passing`.
    pub fn change(&self) -> &Self {
        match self {
            Self::Passing(_, edit) => edit.change(),
            _ => self,
        }
    }

    /// Whether it can be pasted into the user's own profile.
    pub fn is_addition(&self) -> bool {
        matches!(self.change(), Self::Append(..) | Self::Set(..))
    }

    /// The same change, for a file that is not the user's own.
    pub(super) fn in_file(self, label: &str) -> Self {
        if self.is_addition() {
            Self::ByHand(format!("{} in {label}", describe_edits(&[self])))
        } else {
            self
        }
    }
}

fn split(key: &str) -> Vec<String> {
    key.split('.').map(str::to_owned).collect()
}

/// A clause such as "add ~/.npmrc to filesystem.override_deny and filesystem.read".
pub fn describe_edits(edits: &[Edit]) -> String {
    let add_the_same =
        |a: &Edit, b: &Edit| matches!((a, b), (Edit::Append(_, a), Edit::Append(_, b)) if a == b);
    let clauses: Vec<String> = edits.chunk_by(add_the_same).map(describe).collect();
    clauses.join(", and ")
}

fn describe(group: &[Edit]) -> String {
    match &group[0] {
        Edit::Append(_, item) => {
            let lists = Vec::from_iter(group.iter().map(|edit| edit.keys().join(".")));
            let item = plain_text(item);
            format!("add {item} to {}", enumerate(&lists))
        }
        Edit::Set(keys, value) => format!("set {} to {value}", shown(&dotted(keys))),
        Edit::Remove(rule) if rule.is_administrators() => {
            let clause = rule.clause();
            format!("ask your administrator for an exception, since {clause}")
        }
        Edit::Remove(rule) => format!("remove {} from {}", rule.text, rule.key),
        Edit::ByHand(step) => step.clone(),
        Edit::Passing(_, edit) => describe(std::slice::from_ref(edit)),
    }
}

/// A value as a flag or a message has it: a string without its quotes.
pub(super) fn plain_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        _ => value.to_string(),
    }
}

/// Makes the additions in a tree. An item that its list already has is left out.
pub fn apply(root: &mut Value, edits: &[Edit]) {
    let mut lists: HashMap<&[String], HashSet<Value>> = HashMap::new();
    for edit in edits {
        match edit.change() {
            Edit::Set(keys, value) => *slot(root, keys) = value.clone(),
            Edit::Append(keys, item) => {
                let slot = slot(root, keys);
                if !slot.is_array() {
                    *slot = Value::Array(Vec::new());
                }
                let Value::Array(items) = slot else { continue };
                let present = lists
                    .entry(keys)
                    .or_insert_with(|| items.iter().cloned().collect());
                if present.insert(item.clone()) {
                    items.push(item.clone());
                }
            }
            _ => {}
        }
    }
}

/// The value under these keys. Whatever is missing on the way is made.
pub(super) fn slot<'a>(root: &'a mut Value, keys: &[String]) -> &'a mut Value {
    let mut node = root;
    for key in keys {
        if !node.is_object() {
            *node = Value::Object(serde_json::Map::new());
        }
        node = &mut node[key];
    }
    node
}
