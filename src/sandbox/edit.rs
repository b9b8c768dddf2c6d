//! Changes to a sandbox profile. The same edits are printed as a snippet in the report, saved by
//! `--fix`, or applied as an overlay by `run`.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::Rule;
use super::rule::shown;
use super::snippet::dotted;
use crate::text::enumerate;

/// One change to a sandbox profile, independent of the profile's file format.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Edit {
    /// Appends an item to the list at this key path.
    Append(Vec<String>, Value),
    Set(Vec<String>, Value),
    Remove(Rule),
    /// An instruction for a change outside the user's own profile, such as in a managed file or the
    /// launcher's flags.
    ByHand(String),
    /// Wraps an edit that passes the named host environment variables into the sandbox. Their
    /// values may be secrets.
    Passing(Vec<String>, Box<Edit>),
}

impl Edit {
    pub fn append(key: &str, item: impl Into<Value>) -> Self {
        Self::Append(split(key), item.into())
    }

    pub fn set(key: &str, value: impl Into<Value>) -> Self {
        Self::Set(split(key), value.into())
    }

    /// Builds a `Set` edit from a key path, for keys that may themselves contain dots.
    pub fn set_at(keys: &[&str], value: impl Into<Value>) -> Self {
        Self::Set(
            keys.iter().map(|&key| key.to_owned()).collect(),
            value.into(),
        )
    }

    pub(super) fn removing(rule: &Rule) -> Self {
        Self::Remove(rule.clone())
    }

    /// Returns the key path at which the edit adds something. Empty if the edit is not an addition.
    pub(super) fn keys(&self) -> &[String] {
        match self.change() {
            Self::Append(keys, _) | Self::Set(keys, _) => keys,
            _ => &[],
        }
    }

    /// Marks the edit as passing these host environment variables into the sandbox.
    pub(super) fn passing<'a>(self, variables: impl IntoIterator<Item = &'a str>) -> Self {
        let variables = variables.into_iter().map(str::to_owned);
        Self::Passing(variables.collect(), Box::new(self))
    }

    /// Returns the host environment variables that this edit passes into a dev container.
    pub fn passed_variables(&self) -> &[String] {
        match self {
            Self::Passing(variables, _) => variables,
            _ => &[],
        }
    }

    /// Returns the underlying edit, without any `Passing` wrapper.
    pub fn change(&self) -> &Self {
        match self {
            Self::Passing(_, edit) => edit.change(),
            _ => self,
        }
    }

    /// Whether the edit appends or sets a value, and so can be pasted into the user's own profile.
    pub fn is_addition(&self) -> bool {
        matches!(self.change(), Self::Append(..) | Self::Set(..))
    }

    /// Turns an addition into a manual step in the file `label`, which is not the user's own
    /// profile. Other edits are unchanged.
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

/// Describes edits as one instruction, such as "add `~/.npmrc` to `filesystem.override_deny` and
/// `filesystem.read`".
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
            format!("ask your administrator for an exception, because {clause}")
        }
        Edit::Remove(rule) => format!("remove {} from {}", rule.text, rule.key),
        Edit::ByHand(step) => step.clone(),
        Edit::Passing(_, edit) => describe(std::slice::from_ref(edit)),
    }
}

/// Formats a JSON value for a flag or a message. Strings are not quoted.
pub(super) fn plain_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        _ => value.to_string(),
    }
}

/// Applies the `Set` and `Append` edits to a JSON tree, skipping items that a list already
/// contains.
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

/// Returns the JSON value at a key path, creating it and any missing parents.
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
