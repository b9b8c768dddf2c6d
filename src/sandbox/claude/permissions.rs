//! The rules of `permissions`, which bind Claude Code's own tools and add to its sandbox.

use std::path::Path;

use crate::machine::Machine;
use crate::sandbox::matching::paths::PathRule;
use crate::sandbox::{Edit, Rule};

pub(super) const DENY: &str = "permissions.deny";
pub(super) const ALLOW: &str = "permissions.allow";

/// One list of rules, by tool.
#[derive(Default)]
pub(super) struct ToolRules {
    /// As the sandbox takes them.
    pub read: Vec<PathRule>,
    /// As the Read tool takes them.
    pub read_by_tool: Vec<PathRule>,
    pub edit: Vec<PathRule>,
    pub domains: Vec<Rule>,
}

impl ToolRules {
    /// `base` is where a path with one leading slash starts.
    pub fn of(rules: Vec<Rule>, base: &Path, machine: &Machine) -> Self {
        let mut sorted = Self::default();
        for rule in rules {
            let at = |pattern: &str| path_rule(&rule, pattern, base, machine);
            let call = rule.written.strip_suffix(')');
            match call.and_then(|call| call.split_once('(')) {
                None if rule.written == "Read" => sorted.read_by_tool.push(at("//")),
                Some(("Read", path)) => {
                    sorted.read.push(at(path));
                    // To the tool, as in a .gitignore, a bare name stands at any depth.
                    let is_bare = !path.contains('/') && path != "~";
                    let depth = if is_bare { "**/" } else { "" };
                    sorted.read_by_tool.push(at(&format!("{depth}{path}")));
                }
                Some(("Edit", path)) => sorted.edit.push(at(path)),
                Some(("WebFetch", argument))
                    if let Some(domain) = argument.strip_prefix("domain:") =>
                {
                    let written = domain.to_owned();
                    sorted.domains.push(Rule { written, ..rule });
                }
                _ => {}
            }
        }
        sorted.edit.retain(|at| machine.is_macos || !at.is_glob());
        sorted
    }
}

/// `//` starts at the root, `/` at the settings' own base, and anything else at the workdir.
fn path_rule(rule: &Rule, pattern: &str, base: &Path, machine: &Machine) -> PathRule {
    match pattern.strip_prefix('/') {
        Some(rest) => PathRule::globbed(rule.clone(), rest, base, machine),
        None => PathRule::globbed(rule.clone(), pattern, &machine.workdir, machine),
    }
}

/// The rule that hides a file from both commands and the Read tool.
pub(super) fn denying(machine: &Machine, path: &Path) -> Edit {
    let text = machine.abbreviate(path);
    let root = if text.starts_with('/') { "/" } else { "" };
    Edit::append(DENY, format!("Read({root}{text})"))
}

/// The rules in a flag's value, which commas or blanks separate.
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
