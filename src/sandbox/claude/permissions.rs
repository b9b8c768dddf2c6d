//! Parses the rules under `permissions`, such as `Read(~/.npmrc)`. They restrict Claude Code's own
//! tools, and are also added to its sandbox's rules.

use std::path::Path;

use crate::machine::Machine;
use crate::sandbox::matching::paths::PathRule;
use crate::sandbox::{Edit, Rule};

pub(super) const DENY: &str = "permissions.deny";
pub(super) const ALLOW: &str = "permissions.allow";

/// The rules of one `permissions` list, grouped by the tool that they name.
#[derive(Default)]
pub(super) struct ToolRules {
    /// The `Read(...)` rules, as the sandbox interprets them.
    pub read: Vec<PathRule>,
    /// The `Read(...)` rules, as Claude Code's Read tool interprets them.
    pub read_by_tool: Vec<PathRule>,
    pub edit: Vec<PathRule>,
    pub domains: Vec<Rule>,
}

impl ToolRules {
    /// Groups permission rules by tool. A path with one leading slash is relative to `base`.
    pub fn of(rules: Vec<Rule>, base: &Path, machine: &Machine) -> Self {
        let mut sorted = Self::default();
        for rule in rules {
            let at = |pattern: &str| path_rule(&rule, pattern, base, machine);
            let call = rule.written.strip_suffix(')');
            match call.and_then(|call| call.split_once('(')) {
                None if rule.written == "Read" => sorted.read_by_tool.push(at("//")),
                Some(("Read", path)) => {
                    sorted.read.push(at(path));
                    // For the Read tool, as in a .gitignore, a name with no slash matches at any
                    // depth.
                    let is_bare = !path.contains('/') && path != "~";
                    let depth = if is_bare { "**/" } else { "" };
                    sorted.read_by_tool.push(at(&format!("{depth}{path}")));
                }
                Some(("Edit", path)) => sorted.edit.push(at(path)),
                Some(("WebFetch", argument)) => {
                    if let Some(domain) = argument.strip_prefix("domain:") {
                        let written = domain.to_owned();
                        sorted.domains.push(Rule { written, ..rule });
                    }
                }
                _ => {}
            }
        }
        sorted.edit.retain(|at| machine.is_macos || !at.is_glob());
        sorted
    }
}

/// Resolves the path pattern of a permission rule. `//` starts at the filesystem root, `/` at
/// `base`, and anything else at the workdir.
fn path_rule(rule: &Rule, pattern: &str, base: &Path, machine: &Machine) -> PathRule {
    match pattern.strip_prefix('/') {
        Some(rest) => PathRule::globbed(rule.clone(), rest, base, machine),
        None => PathRule::globbed(rule.clone(), pattern, &machine.workdir, machine),
    }
}

/// Returns the edit that hides a file from both sandboxed commands and the Read tool.
pub(super) fn denying(machine: &Machine, path: &Path) -> Edit {
    let text = machine.abbreviate(path);
    let root = if text.starts_with('/') { "/" } else { "" };
    Edit::append(DENY, format!("Read({root}{text})"))
}

/// Splits a flag's value into permission rules, at commas and spaces outside parentheses.
pub(super) fn split_list(list: &str) -> Vec<&str> {
    let mut is_in_brackets = false;
    let rules = list.split(|c| {
        match c {
            '(' => is_in_brackets = true,
            ')' => is_in_brackets = false,
            _ => {}
        }
        !is_in_brackets && (c == ',' || c == ' ')
    });
    rules.filter(|rule| !rule.is_empty()).collect()
}
