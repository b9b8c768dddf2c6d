//! Parses and rewrites Codex's command line. An overlay is passed as `-c` flags, which override the
//! user's config files.

use std::collections::BTreeSet;
use std::ffi::OsString;

use anyhow::{Result, bail};

use super::layers::{OVERRIDE_FLAGS, codex_home};
use super::permissions::LOCAL_BINDING;
use super::selection::{DEFAULT, FULL_ACCESS, PERMISSION_FLAGS, REPLACEABLE_FLAGS};
use super::variables::{INCLUDE_ONLY, INHERIT, SET};
use super::{Codex, proxy_hooks};
use crate::machine::Machine;
use crate::sandbox::launcher::{Change, Launcher};
use crate::sandbox::snippet::is_bare_key;
use crate::sandbox::words::{Grammar, Words, in_shell};
use crate::sandbox::{
    Channel, Edit, Launch, Loopback, Overlay, Policy, Program, Proxy, SandboxFacts, edit,
    inline_toml,
};
use crate::secret::Host;
use crate::text::enumerate;

const OVERLAY_PROFILE: &str = "registry-preflight";

const NO_SERVER: &str = "--no-daemon";

/// The environment variables that Codex sets to point clients at its proxy.
const PROXY_VARIABLES: &[&str] = &[
    "npm_config_https_proxy",
    "YARN_HTTPS_PROXY",
    "PIP_PROXY",
    "NODE_USE_ENV_PROXY",
];

/// The Codex subcommands that start a sandbox from their own process.
const SUBCOMMANDS: [&str; 7] = [
    "exec",
    "e",
    "sandbox",
    "review",
    "resume",
    "fork",
    "app-server",
];

/// The Codex subcommands that start no sandbox. A first argument that is not a known subcommand is
/// a prompt.
#[rustfmt::skip]
const OTHER_SUBCOMMANDS: [&str; 24] = [
    "a", "agents", "apply", "archive", "cloud", "completion", "debug", "delete", "doctor", "exec-server", "features",
    "help", "login", "logout", "mcp", "mcp-server", "migrate-nfs-db", "migrate-rollouts", "plugin", "queue",
    "remote-control", "unarchive", "update", "app",
];

/// The flags that have the same meaning for `codex sandbox` as for an agent session.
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
        "--sandbox-state-json", "--sandbox-state-readable-root", "--listen",
    ],
    variadic: &[],
    command_follows: |operands| operands.first().is_some_and(|subcommand| subcommand == "sandbox"),
};

pub(super) const PROGRAM: Program = Program {
    package: Some("@openai/codex"),
    // Codex 0.163 refuses to start if `mitm.version` is set. The versions in between are untested.
    oldest_with_proxy: Some([0, 177, 0]),
    helpers: &["bwrap", "sh", "bash", "zsh", "git", "node"],
    hook: Some(super::session::FORMAT),
    workdir_flags: Some((&["-C", "--cd"], GRAMMAR)),
    ..Program::new(&["codex"], |all| {
        let words = Words::parse(all, &GRAMMAR);
        let is_other = match words.subcommand() {
            // The subcommands of `app-server` only manage the shared server or print schemas.
            Some("app-server") => words.operands.len() > 1,
            first => first.is_some_and(|word| OTHER_SUBCOMMANDS.contains(&word)),
        };
        Ok(!is_other && !words.asks_for_help() && !words.has(&["--remote", "--cloud"]))
    })
};

impl Launcher for Codex {
    fn facts(&self) -> SandboxFacts {
        let has_own_startup =
            self.variables.is_users("BASH_ENV") || self.variables.is_users("ZDOTDIR");
        let by_shell = if has_own_startup || !login_shell_runs_script(&self.machine) {
            Channel::Settings
        } else {
            Channel::ShellStartup
        };
        let without_hooks = self.without_hooks();
        let hook = self.installed_hook();
        let command = hook.and_then(|(.., hook)| hook.text_at("command"));
        let permissions = &self.permissions;
        let is_confined = self.selection.name != FULL_ACCESS;
        let is_offline = is_confined && !permissions.has_network;
        let refuses_hosts = permissions.denied_domains.has_every_host()
            || !permissions.allowed_domains.has_every_host();
        let has_proxy = is_offline || (is_confined && self.has_proxy && refuses_hosts);
        SandboxFacts {
            obstacle_to_start: self.obstacle_to_start(),
            is_offline,
            has_proxy,
            loopback: match has_proxy {
                true => Loopback::ByProxy,
                false => Loopback::Open,
            },
            assigned: self.variables.assigned.of_user(),
            sets_itself: PROXY_VARIABLES,
            hooks_recorded_as: self.config.loaded_as.clone(),
            takes_overlay: true,
            at_launch: match self.is_one_command() {
                true => Channel::WrappedCommand,
                false => by_shell,
            },
            from_profile: by_shell,
            hook_command: command.map(str::to_owned),
            is_hook_untrusted: without_hooks.as_deref() == Some(super::session::UNTRUSTED),
            without_hooks,
            writable_outside: Some(codex_home(&self.machine)),
            ..SandboxFacts::default()
        }
    }

    fn launch(&self, change: &Change<'_>) -> Result<Launch> {
        let overlay = change.overlay;
        let mut edits = change.edits.to_vec();
        for (number, login) in overlay.logins.iter().enumerate() {
            edits.extend(self.hooks_for(number, login));
        }
        for secret in overlay.passed.iter().filter(|own| own.value.is_none()) {
            edits.extend(self.variables.inheriting(&secret.name));
        }
        if self.has_server && !self.is_one_command() {
            edits.extend(self.hook_for_one_launch(&overlay.notice));
        }
        let is_in_permissions =
            |edit: &Edit| edit.keys().first().is_some_and(|key| key == "permissions");
        let mut dropped: &[&str] = &[];
        let mut added: Vec<OsString> = Vec::new();
        if edits.iter().any(is_in_permissions) && self.selection.is_built_in() {
            let name = self.unused_name(OVERLAY_PROFILE);
            edits = self.in_own_profile(edits, &name);
            dropped = REPLACEABLE_FLAGS;
            if self.words.has(PERMISSION_FLAGS) {
                added.extend(["-P".into(), name.into()]);
            }
        }
        // The terminal interface would join a shared server, which has a different environment and
        // would keep our variables for later sessions.
        let words = &self.words;
        let is_interactive =
            words.has_subcommand(&["resume", "fork"]) || !words.has_subcommand(&SUBCOMMANDS);
        let has_variables = !overlay.passed.is_empty() || !overlay.logins.is_empty();
        let would_share = is_interactive && self.has_server && !words.has(&[NO_SERVER]);
        if would_share && (has_variables || !edits.is_empty()) {
            added.push(NO_SERVER.into());
        }
        added.extend(self.override_flags(&self.with_whole_lists(edits)));
        let script = overlay.script.as_deref().filter(|_| self.is_one_command());
        let (words, place) = (words.clone().wrapped(script), self.place_for_flags());
        Ok(words.rewritten(dropped, place, added).into())
    }

    fn own_edits(&self, overlay: &Overlay) -> Vec<Edit> {
        let mut edits = Vec::new();
        for folder in &overlay.writable {
            if self.can_change_permissions() {
                edits.extend(self.setting_access(folder, "write"));
            }
        }
        for (name, value) in &overlay.assigned {
            edits.extend(self.variables.assigning(name, value));
        }
        // The hook only refreshes the projection, which is useless unless saved variables point to
        // it.
        if let Some(command) = &overlay.hook
            && !overlay.assigned.is_empty()
        {
            edits.extend(self.installing_hook(command));
        }
        if self.opens_private_addresses(overlay) {
            edits.extend(self.edits(&["network", LOCAL_BINDING], true));
        }
        edits
    }

    fn proxy(&self, host: &Host, is_opened: bool) -> Result<Proxy, String> {
        self.obstacle_to_login(host, is_opened)
            .map_or(Ok(proxy_hooks::CODEX_PROXY), Err)
    }

    fn side_effects(&self, overlay: &Overlay) -> Vec<String> {
        let mut effects = Vec::new();
        if self.opens_private_addresses(overlay) {
            effects.push(format!(
                "network.{LOCAL_BINDING} is turned on, so Codex can reach allowed hosts at private IP addresses"
            ));
        }
        let hosts = overlay.logins.iter().map(|login| &login.host);
        let reachable = hosts.filter(|host| self.host(host).is_none());
        let names = Vec::from_iter(reachable.map(Host::as_str));
        if !names.is_empty() {
            let names = enumerate(&names);
            effects.push(format!("Codex's proxy intercepts TLS for {names}, and adds the login only to read requests to the registry"));
        }
        if let Some(label) = &self.escaping_rules
            && !overlay.hidden().is_empty()
        {
            effects.push(format!(
                "the commands that {label} allows now run inside the sandbox"
            ));
        }
        effects
    }

    fn supersedes(&self, edit: &Edit) -> bool {
        match edit {
            _ if self.selection.outranking.as_ref() == Some(edit) => !self.selection.is_fixed,
            Edit::Remove(rule) => rule.is_projects() && rule.key.ends_with(".filesystem"),
            Edit::ByHand(_) => {
                !self.preparation.depends_on_trust && self.preparation.edits.contains(edit)
            }
            _ => false,
        }
    }

    fn probe(&self, script: &str) -> Result<Vec<OsString>> {
        if self.is_one_command() {
            return Ok(self.words.running(script));
        }
        let is_by_flag =
            matches!(&self.selection.outranking, Some(Edit::Remove(rule)) if rule.file.is_none());
        let has_agents_flags = self
            .words
            .has(&["--add-dir", "--trust", "--ignore-user-config"]);
        if self.differs_from_agent || (is_by_flag && self.selection.is_legacy) || has_agents_flags {
            bail!(
                "--verify uses `codex sandbox`, which would not have this session's permissions; select them with {DEFAULT} only, and try again"
            );
        }
        let mut words = vec![self.words.all[0].clone(), "sandbox".into()];
        for flag in self.words.named(SHARED_FLAGS) {
            words.extend(self.words.all[flag.span.clone()].iter().cloned());
        }
        words.extend(in_shell(script));
        Ok(words)
    }
}

/// Whether the shell that Codex uses will run a startup script named by an environment variable.
///
/// Codex uses the account's login shell, or bash or zsh if it does not support that shell. Of the
/// shells that it supports, only bash and zsh run such a script.
fn login_shell_runs_script(machine: &Machine) -> bool {
    let shell = machine.login_shell().unwrap_or_default();
    !["sh", "pwsh"].iter().any(|name| shell.ends_with(name))
}

impl Codex {
    /// Whether the overlay should turn on `allow_local_binding`.
    ///
    /// Without that key Codex's proxy refuses a host with a private IP address, and this tool does
    /// no DNS lookups to find out. On Linux the key does little else. On macOS it opens all of
    /// loopback, so it is left to the user.
    fn opens_private_addresses(&self, overlay: &Overlay) -> bool {
        let name = self.selection.name.as_str();
        let keys = ["permissions", name, "network", LOCAL_BINDING];
        let is_set = self.config.text(&keys).is_some();
        let adds_a_host = overlay.opened.iter().any(|own| self.host(own).is_some());
        adds_a_host && !is_set && !self.machine.is_macos && self.can_change_permissions()
    }

    /// Redirects the edits from the profile that a fix would use to a new profile, `name`, which
    /// has the same access as the active built-in profile.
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

    /// Completes the `include_only` list in the edits. A list in a `-c` flag replaces the config
    /// file's list, so it must name every variable that should reach commands.
    fn with_whole_lists(&self, mut edits: Vec<Edit>) -> Vec<Edit> {
        let under =
            |edit: &Edit, table: &str| Some(edit.keys().join(".").strip_prefix(table)?.to_owned());
        if edits.contains(&Edit::set(INHERIT, "all")) {
            edits.retain(|edit| under(edit, "shell_environment_policy.filters.").is_none());
            let assigned = edits
                .iter()
                .filter_map(|edit| under(edit, &format!("{SET}.")));
            let listing = Vec::from_iter(assigned.map(|name| Edit::append(INCLUDE_ONLY, name)));
            edits.extend(listing);
        } else if edits.iter().any(|edit| under(edit, INCLUDE_ONLY).is_some()) {
            edits.splice(0..0, self.variables.listed());
        }
        edits
    }

    /// Turns edits into `-c` flags.
    ///
    /// Codex splits a `-c` key at every dot, and a later flag replaces an earlier one with the same
    /// key. So a path or host goes in an inline table, together with whatever the user's own flags
    /// put in that table.
    fn override_flags(&self, edits: &[Edit]) -> Vec<OsString> {
        let mut overrides = self.config.overrides.clone();
        edit::apply(&mut overrides, edits);
        let mut seen = BTreeSet::new();
        let mut flags = Vec::new();
        for keys in edits.iter().map(Edit::keys).filter(|keys| !keys.is_empty()) {
            let bare = &keys[..keys.iter().take_while(|key| is_bare_key(key)).count()];
            if seen.insert(bare) {
                let value = inline_toml(edit::slot(&mut overrides, bare));
                flags.extend(["-c".into(), format!("{}={value}", bare.join(".")).into()]);
            }
        }
        flags
    }

    /// Returns the index at which to insert our flags: after the subcommand and the user's own
    /// overrides.
    fn place_for_flags(&self) -> usize {
        let words = &self.words;
        let after_subcommand = match words.first_operand {
            Some(index) if words.has_subcommand(&SUBCOMMANDS) => index + 1,
            _ => 1,
        };
        let after_overrides = words.named(OVERRIDE_FLAGS).map(|flag| flag.span.end).max();
        after_subcommand.max(after_overrides.unwrap_or(0))
    }
}
