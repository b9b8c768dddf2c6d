//! Claude Code: srt's rules, merged from several settings files and from `permissions`.

use std::path::Path;

use anyhow::Result;

use super::path_rule::PathRule;
use super::srt::Srt;
use super::{Barrier, Dialect, Document, Edit, Exposure, Loading, Notation, Policy, Rule, srt};
use crate::machine::Machine;
use crate::secret::Host;

pub const DIALECT: Dialect = Dialect {
    name: "claude",
    places: &["/.claude/", "/claude-code/"],
    own_keys: &[
        ENABLED,
        "sandbox.filesystem",
        "sandbox.network",
        "permissions.deny",
        "permissions.allow",
    ],
    discover,
    load,
};

const ENABLED: &str = "sandbox.enabled";

fn discover(machine: &Machine) -> Result<Vec<Document>> {
    let user = machine
        .path_from("CLAUDE_CONFIG_DIR", ".claude")
        .join("settings.json");
    let managed = match machine.is_macos {
        true => "/Library/Application ClientSpec/ClaudeCode/managed-settings.json".into(),
        false => machine.in_etc("claude-code/managed-settings.json"),
    };
    let mut documents = vec![Document::find_or(machine, &user, Notation::Json, "{}")?];
    for path in [
        machine.workdir.join(".claude/settings.json"),
        machine.workdir.join(".claude/settings.local.json"),
        managed,
    ] {
        if path != user {
            documents.extend(Document::find(machine, &path)?);
        }
    }
    Ok(documents)
}

fn load(documents: &[Document], loading: &mut Loading<'_>) -> Result<Box<dyn Policy>> {
    let machine = loading.machine;
    let mut rules = Srt {
        prefix: "sandbox.",
        asks: true,
        ..Srt::default()
    };
    rules.allow_write.push(PathRule::exact(
        Rule::built_in("Claude Code's defaults", "the workdir"),
        machine.workdir.clone(),
    ));
    let mut is_enabled = false;
    for document in documents {
        check_keys(document, loading)?;
        is_enabled = document.flag(ENABLED)?.unwrap_or(is_enabled);
        let user_folder = machine.path_from("CLAUDE_CONFIG_DIR", ".claude");
        let is_users = document.path.as_deref().and_then(Path::parent) == Some(&user_folder);
        let base = if is_users {
            &user_folder
        } else {
            &machine.workdir
        };
        rules.add(document, base, loading)?;
        add_permissions(&mut rules, document, base, machine)?;
    }
    if is_enabled {
        return Ok(Box::new(rules));
    }
    loading.remarks.push(format!(
        "Claude Code's sandbox is off, so nothing is hidden: no settings file sets {ENABLED}"
    ));
    Ok(Box::new(Off))
}

/// Settings files have many keys that have nothing to do with the sandbox, and may have no other.
fn check_keys(document: &Document, loading: &mut Loading<'_>) -> Result<()> {
    let nested: Vec<String> = srt::KEYS
        .iter()
        .map(|key| format!("sandbox.{key}"))
        .collect();
    let known: Vec<&str> = nested
        .iter()
        .map(String::as_str)
        .chain([ENABLED, "permissions.deny", "permissions.allow"])
        .collect();
    let is_settings_file = document
        .path
        .as_deref()
        .is_some_and(|path| path.to_string_lossy().contains("settings"));
    document
        .check_keys("claude", &known, &mut loading.remarks)
        .or_else(|error| if is_settings_file { Ok(()) } else { Err(error) })
}

fn add_permissions(
    rules: &mut Srt,
    document: &Document,
    base: &Path,
    machine: &Machine,
) -> Result<()> {
    for (key, is_allowed) in [("permissions.deny", false), ("permissions.allow", true)] {
        for rule in document.rules(key)? {
            let text = rule.text.clone();
            let Some((tool, argument)) =
                text.strip_suffix(')').and_then(|call| call.split_once('('))
            else {
                continue;
            };
            let domain = argument.strip_prefix("domain:").map(|domain| Rule {
                text: domain.to_owned(),
                ..rule.clone()
            });
            match (tool, is_allowed) {
                ("Read", false) => rules
                    .deny_read
                    .push(permission_path(rule, argument, base, machine)),
                ("Edit", false) => rules
                    .deny_write
                    .push(permission_path(rule, argument, base, machine)),
                ("Edit", true) => rules
                    .allow_write
                    .push(permission_path(rule, argument, base, machine)),
                ("WebFetch", false) => rules.denied_domains.extend(domain),
                ("WebFetch", true) => rules.allowed_domains.extend(domain),
                _ => {}
            }
        }
    }
    Ok(())
}

/// `//` starts at the root, `/` at the settings' own base, and anything else at the workdir.
fn permission_path(rule: Rule, pattern: &str, base: &Path, machine: &Machine) -> PathRule {
    match pattern.strip_prefix('/') {
        Some(rest) => PathRule::globbed(rule, rest, base, machine),
        None => PathRule::globbed(rule, pattern, &machine.workdir, machine),
    }
}

/// With the sandbox off, commands run as the user.
struct Off;

impl Policy for Off {
    fn file(&self, _: &Machine, _: &Path, _: &Path) -> Option<Barrier> {
        None
    }

    fn exposure(&self, machine: &Machine, path: &Path) -> Option<Exposure> {
        let deny = Edit::append(
            &format!("sandbox.{}", srt::DENY_READ),
            machine.abbreviate(path),
        );
        let closing = vec![Edit::set(ENABLED, true), deny];
        Some(Exposure {
            closed_mask: srt::mask_of_a_file(machine),
            path: path.to_owned(),
            grant: None,
            field: ENABLED.to_owned(),
            is_opted_in: false,
            closing,
        })
    }

    fn writer(&self, _: &Machine, _: &Path) -> Option<Rule> {
        None
    }

    fn variable(&self, _: &str) -> Option<Barrier> {
        None
    }

    fn host(&self, _: &Host) -> Option<Barrier> {
        None
    }
}
