//! The rules of `permissions`, which bind Claude Code's own tools and add to its sandbox.

use std::path::Path;

use crate::machine::Machine;
use crate::sandbox::matching::paths::PathRule;
use crate::sandbox::{Edit, Rule};

pub(super) const DENY: &str = "permissions.deny";
pub(super) const ALLOW: &str = "permissions.allow";

/// One list of rules, by tool.
#[derive(Default)]
pub(super) struct Permissions {
    /// As the sandbox takes them.
    pub read: Vec<PathRule>,
    /// As the Read tool takes them.
    pub read_by_tool: Vec<PathRule>,
    pub edit: Vec<PathRule>,
    pub domains: Vec<Rule>,
}

impl Permissions {
    /// `base` is where a path with one leading slash starts.
    pub fn of(rules: Vec<Rule>, base: &Path, machine: &Machine) -> Self {
        let mut permissions = Self::default();
        for rule in rules {
            if rule.written == "Read" {
                permissions
                    .read_by_tool
                    .push(PathRule::exact(rule, "/".into()));
                continue;
            }
            let Some((tool, argument)) = rule
                .written
                .strip_suffix(')')
                .and_then(|call| call.split_once('('))
            else {
                continue;
            };
            match tool {
                "Read" => {
                    permissions
                        .read
                        .push(path_rule(&rule, argument, base, machine));
                    // To the tool, as in a .gitignore, a bare name stands at any depth.
                    let is_bare = !argument.contains('/') && argument != "~";
                    let pattern = if is_bare {
                        format!("**/{argument}")
                    } else {
                        argument.to_owned()
                    };
                    permissions
                        .read_by_tool
                        .push(path_rule(&rule, &pattern, base, machine));
                }
                "Edit" => {
                    let at = path_rule(&rule, argument, base, machine);
                    if machine.is_macos || !at.is_glob() {
                        permissions.edit.push(at);
                    }
                }
                "WebFetch" => {
                    if let Some(domain) = argument.strip_prefix("domain:") {
                        permissions.domains.push(Rule {
                            written: domain.to_owned(),
                            ..rule.clone()
                        });
                    }
                }
                _ => {}
            }
        }
        permissions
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
