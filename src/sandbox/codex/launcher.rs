//! Codex's command line. An overlay is a few `-c` flags, which layer over the user's files.

use std::collections::BTreeSet;
use std::ffi::OsString;

use anyhow::{Result, bail};
use serde_json::json;

use super::advice::set_in;
use super::layers::OVERRIDE_FLAGS;
use super::selection::{DEFAULT, FULL_ACCESS, PERMISSION_FLAGS, REPLACEABLE_FLAGS};
use super::variables::{INCLUDE_ONLY, INHERIT, SET};
use super::{Codex, PROXY};
use crate::sandbox::overlay::{Change, Launcher};
use crate::sandbox::snippet::is_bare_key;
use crate::sandbox::words::Grammar;
use crate::sandbox::{Carrier, Edit, Injection, Launch, ProxyLogin, edit, inline_toml};
use crate::secret::Host;

const OVERLAY_PROFILE: &str = "registry-preflight";
const SUBCOMMANDS: [&str; 6] = ["exec", "e", "sandbox", "review", "resume", "fork"];
/// The flags that mean the same to `codex sandbox` as to the agent.
const SHARED_FLAGS: &[&str] = &[
    "-c",
    "--config",
    "--enable",
    "--disable",
    "-p",
    "--profile",
    "-C",
    "--cd",
];

#[rustfmt::skip]
pub(super) const GRAMMAR: Grammar = Grammar {
    valued: &[
        "-c", "--config", "--enable", "--disable", "-p", "--profile", "-P", "--permission-profile", "-s", "--sandbox", "-C",
        "--cd", "--add-dir", "-m", "--model", "-a", "--ask-for-approval", "-i", "--image", "-o", "--output-last-message",
        "--output-schema", "--color", "--local-provider", "--env", "--remote", "--remote-auth-token-env", "--thread-source",
        "--sandbox-state-json", "--sandbox-state-readable-root",
    ],
    variadic: &[],
    command_follows: |operands| operands.first().is_some_and(|subcommand| subcommand == "sandbox"),
};

impl Launcher for Codex {
    fn launch(&self, change: &Change<'_>) -> Result<Launch> {
        let mut edits = change.edits.to_vec();
        for (number, login) in change.logins.iter().enumerate() {
            edits.extend(self.hook(number, login));
        }
        let changes_permissions = edits
            .iter()
            .any(|edit| first_key(edit) == Some("permissions"));
        let mut dropped: &[&str] = &[];
        let mut added: Vec<OsString> = Vec::new();
        if changes_permissions && self.selection.is_built_in() {
            let name = self.unused_name(OVERLAY_PROFILE);
            edits = self.in_own_profile(edits, &name);
            dropped = REPLACEABLE_FLAGS;
            if self.words.has(PERMISSION_FLAGS) {
                added.extend(["-P".into(), name.into()]);
            }
        }
        added.extend(self.override_flags(&self.with_whole_lists(edits)));
        let words = self.words.rewritten(dropped, self.place_for_flags(), added);
        Ok(Launch {
            words,
            files: Vec::new(),
        })
    }

    fn supersedes(&self, edit: &Edit) -> bool {
        match edit {
            _ if self.selection.outranking.as_ref() == Some(edit) => !self.selection.is_fixed,
            Edit::Remove(rule) => rule.is_projects() && rule.key.ends_with(".filesystem"),
            Edit::ByHand(_) => self.preparation.edits.contains(edit),
            _ => false,
        }
    }

    fn injection(&self, host: &Host) -> Result<Injection, String> {
        if self.selection.name == FULL_ACCESS
            || (self.selection.is_built_in() && self.selection.is_fixed)
        {
            return Err(
                "its permissions are fixed by a flag or a managed file, or it runs with none"
                    .to_owned(),
            );
        }
        if !self.permissions.has_network {
            return Err("the network is off".to_owned());
        }
        // Turning it on would close every host that is not listed.
        if !self.has_proxy {
            return Err(format!("{PROXY} is off"));
        }
        if self.permissions.hooks.interception(host).is_some() {
            return Err("the profile has a hook of its own for that host".to_owned());
        }
        Ok(Injection {
            carrier: Carrier::Header,
            is_read_only: true,
            carries_scoped_npm: false,
            ca_variable: super::hooks::CA_VARIABLE,
        })
    }

    fn probe(&self, script: &str) -> Result<Vec<OsString>> {
        if self.words.subcommand() == Some("sandbox") {
            return Ok(self.words.running(script));
        }
        let is_by_flag =
            matches!(&self.selection.outranking, Some(Edit::Remove(rule)) if rule.file.is_none());
        if self.differs_from_agent
            || (is_by_flag && self.selection.is_legacy)
            || self
                .words
                .has(&["--add-dir", "--trust", "--ignore-user-config"])
        {
            bail!(
                "codex sandbox would not run with this agent's permissions, so --verify cannot stand for it; it can where {DEFAULT} alone chooses them"
            );
        }
        let mut words = vec![self.words.all[0].clone(), "sandbox".into()];
        for flag in self.words.named(SHARED_FLAGS) {
            words.extend(self.words.all[flag.span.clone()].iter().cloned());
        }
        words.extend(["--", "/bin/sh", "-c", script].map(OsString::from));
        Ok(words)
    }

    fn passing(&self, name: &str) -> Vec<Edit> {
        self.variables.inheriting(name)
    }
}

fn first_key(edit: &Edit) -> Option<&str> {
    match edit {
        Edit::Append(keys, _) | Edit::Set(keys, _) => keys.first().map(String::as_str),
        _ => None,
    }
}

impl Codex {
    /// On a hooked host whatever no hook matches is refused, which makes it read-only.
    fn hook(&self, number: usize, ProxyLogin { host, variable }: &ProxyLogin) -> Vec<Edit> {
        let name = format!("{OVERLAY_PROFILE}-{number}");
        let hook = json!({
            "host": host.name(), "ports": [host.port()], "schemes": ["https"], "methods": ["GET", "HEAD"],
            "path_prefixes": ["/"], "action": [name],
        });
        let action = json!({"inject_request_headers": [{"name": "authorization", "secret_env_var": variable}]});
        let profile = &self.preparation.profile;
        let mut edits = vec![
            set_in(profile, &["network", "mitm", "version"], 2),
            set_in(profile, &["network", "mitm", "hooks", &name], hook),
            set_in(profile, &["network", "mitm", "actions", &name], action),
            // An `exclude` would replace the user's own list.
            Edit::set(&format!("{SET}.{variable}"), ""),
        ];
        // Codex 0.177 leaves the variable out of its snapshot of the shell. An older one may not.
        if self.words.subcommand() != Some("sandbox") {
            edits.push(Edit::set("features.shell_snapshot", false));
        }
        edits
    }

    /// Moves the edits from the profile that advice would use to one that equals the built-in one in use.
    fn in_own_profile(&self, mut edits: Vec<Edit>, name: &str) -> Vec<Edit> {
        edits.retain(|edit| !self.preparation.edits.contains(edit));
        for edit in &mut edits {
            if let Edit::Set(keys, _) = edit
                && keys[0] == "permissions"
            {
                keys[1] = name.to_owned();
            }
        }
        [self.creation(name, true), edits].concat()
    }

    /// A list in a flag replaces the file's, so it has to have every name that is to pass.
    fn with_whole_lists(&self, mut edits: Vec<Edit>) -> Vec<Edit> {
        let under = |edit: &Edit, table: &str| match edit {
            Edit::Set(keys, _) | Edit::Append(keys, _) => {
                keys.join(".").strip_prefix(table).map(str::to_owned)
            }
            _ => None,
        };
        if edits.contains(&Edit::set(INHERIT, "all")) {
            edits.retain(|edit| under(edit, "shell_environment_policy.filters.").is_none());
            let assigned: Vec<String> = edits
                .iter()
                .filter_map(|edit| under(edit, &format!("{SET}.")))
                .collect();
            edits.extend(
                assigned
                    .into_iter()
                    .map(|name| Edit::append(INCLUDE_ONLY, name)),
            );
        } else if edits.iter().any(|edit| under(edit, INCLUDE_ONLY).is_some()) {
            edits.splice(0..0, self.variables.listed());
        }
        edits
    }

    /// `-c` splits its key at every dot and replaces an earlier `-c` of that key. So a path or a host goes in an
    /// inline table, along with what the user's own flags put there.
    fn override_flags(&self, edits: &[Edit]) -> Vec<OsString> {
        let mut overrides = self.config.overrides.clone();
        edit::apply(&mut overrides, edits);
        let mut seen = BTreeSet::new();
        let mut flags = Vec::new();
        for edit in edits {
            let (Edit::Set(keys, _) | Edit::Append(keys, _)) = edit else {
                continue;
            };
            let bare = &keys[..keys.iter().take_while(|key| is_bare_key(key)).count()];
            if seen.insert(bare) {
                let value = inline_toml(edit::slot(&mut overrides, bare));
                flags.extend(["-c".into(), format!("{}={value}", bare.join(".")).into()]);
            }
        }
        flags
    }

    /// After the subcommand, and after the user's own overrides.
    fn place_for_flags(&self) -> usize {
        let words = &self.words;
        let has_subcommand = words
            .subcommand()
            .is_some_and(|word| SUBCOMMANDS.contains(&word));
        let after_subcommand = words
            .first_operand
            .filter(|_| has_subcommand)
            .map_or(1, |index| index + 1);
        let after_overrides = words.named(OVERRIDE_FLAGS).map(|flag| flag.span.end).max();
        after_subcommand.max(after_overrides.unwrap_or(0))
    }
}
