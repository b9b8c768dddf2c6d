//! Limits how much of a project's settings is checked. Sandboxed code can write those settings, and
//! must not be able to slow down a launch.

use crate::syntax::{Node, Value, glob};

pub(super) const MOST_BYTES: usize = 512 * 1024;
const MOST_ENTRIES: usize = 4000;
/// How many entries a glob counts as. Globs cost more because no index speeds up matching them.
const COST_OF_A_GLOB: usize = 8;

struct Budget {
    left: usize,
    is_exceeded: bool,
}

/// Removes the entries that exceed the budget from the settings tree. Returns whether the budget
/// was exceeded.
pub(super) fn cut(root: &mut Node) -> bool {
    let mut budget = Budget {
        left: MOST_ENTRIES,
        is_exceeded: false,
    };
    budget.cut(root);
    budget.is_exceeded
}

impl Budget {
    fn pays_for(&mut self, text: &str) -> bool {
        // Claude Code accumulates thousands of `Bash(...)` rules. They are free because we never
        // match them.
        if text.starts_with("Bash(") {
            return true;
        }
        let cost = if glob::has_wildcard(text) {
            COST_OF_A_GLOB
        } else {
            1
        };
        self.is_exceeded |= cost > self.left;
        self.left = self.left.saturating_sub(cost);
        !self.is_exceeded
    }

    fn cut(&mut self, node: &mut Node) {
        match &mut node.value {
            Value::List(items) => {
                items.retain(|item| {
                    self.pays_for(item.text().or(item.text_at("path")).unwrap_or_default())
                });
                items.iter_mut().for_each(|item| self.cut(item));
            }
            Value::Map(entries) => {
                // Plain key names are free, so that a long list cannot push out a setting such as
                // the one that turns the sandbox off.
                let is_name = |key: &str| key.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
                entries.retain(|(key, _)| is_name(key) || self.pays_for(key));
                entries.iter_mut().for_each(|(_, inner)| self.cut(inner));
            }
            _ => {}
        }
    }
}
