//! Environment variables that a sandbox's settings assign, overwriting any inherited value.

use std::collections::BTreeMap;

use super::{Barrier, Document, Edit, Rule};

/// Maps each assigned environment variable to the profile entry that sets it and to its value,
/// which may be a secret.
#[derive(Default)]
pub(super) struct Assignments(BTreeMap<String, (Rule, String)>);

impl Assignments {
    /// Adds the assignments in the document's table under `key`, replacing earlier ones of the same
    /// name.
    pub fn read(&mut self, document: &Document, key: &str) {
        for (name, node) in document.root.entries_at(key) {
            let rule = document.rule(key, name, node);
            self.insert(name, rule, node.text().unwrap_or_default());
        }
    }

    pub fn insert(&mut self, name: &str, rule: Rule, value: &str) {
        self.0.insert(name.to_owned(), (rule, value.to_owned()));
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn rule(&self, name: &str) -> Option<&Rule> {
        self.0.get(name).map(|(rule, _)| rule)
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|(_, value)| value.as_str())
    }

    /// Returns the barrier that stops the variable `name` from being inherited: the entry that
    /// overwrites it, or else the `denials`. `further` lists any other edits needed to lift the
    /// barrier.
    pub fn barrier(&self, name: &str, denials: Vec<&Rule>, further: &[Edit]) -> Option<Barrier> {
        let barrier = Barrier::denied_by(self.rule(name).into_iter().chain(denials), further)?;
        Some(Barrier {
            overwrites: self.has(name),
            ..barrier
        })
    }

    /// Returns the variables that the user or an administrator assigned, leaving out the project's.
    pub fn of_user(&self) -> BTreeMap<String, String> {
        let users = self.0.iter().filter(|(_, (rule, _))| rule.is_users());
        let pairs = users.map(|(name, (_, value))| (name.clone(), value.clone()));
        pairs.collect()
    }
}
