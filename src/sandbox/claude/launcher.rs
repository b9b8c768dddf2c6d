//! Parses and rewrites Claude Code's command line. Claude Code uses only the last `--settings`, so
//! an overlay must include the contents of the user's own `--settings`.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::layers::{Rank, SETTINGS};
use super::merge::Unlisted;
use super::{Claude, hook};
use crate::sandbox::launcher::{Change, Launcher};
use crate::sandbox::srt::{self, Flavour, keys};
use crate::sandbox::words::{Grammar, Words};
use crate::sandbox::{
    Channel, Edit, Launch, LaunchFile, Overlay, Policy, Program, Proxy, Rule, SandboxFacts, edit,
    session_hook, to_json,
};
use crate::secret::Host;

const FILE_NAME: &str = "claude-settings.json";
const BACKGROUND: &[&str] = &["--bg", "--background"];

const GIVES_BACK: &str = "sandboxed code could recover the token from Claude Code's proxy";
const ON_EXPOSING: &str = "It can be used if you start Claude Code inside nono or srt.";

/// Subcommands that Claude Code recognises only as the very first argument. Anywhere else they are
/// a prompt.
const LEADING_SUBCOMMANDS: [&str; 6] = ["attach", "logs", "stop", "kill", "rm", "respawn"];

#[rustfmt::skip]
const SUBCOMMANDS: [&str; 17] = [
    "accept-program", "agents", "auth", "auto-mode", "config", "doctor", "gateway", "import", "install", "mcp",
    "plugin", "plugins", "purge", "setup-token", "ultrareview", "update", "upgrade",
];

#[rustfmt::skip]
pub(super) const GRAMMAR: Grammar = Grammar {
    valued: &[
        "--settings", "--setting-sources", "--permission-mode", "--agent", "--agents", "--append-system-prompt",
        "--system-prompt", "--model", "--fallback-model", "-n", "--name", "--json-schema", "--plugin-dir",
        "--plugin-url", "--effort", "--session-id", "--debug-file", "--input-format", "--output-format",
    ],
    variadic: &[
        "--add-dir", "--allowedTools", "--allowed-tools", "--disallowedTools", "--disallowed-tools", "--tools",
        "--mcp-config", "-w", "--worktree", "-r", "--resume",
    ],
    command_follows: |_| false,
};

pub(super) const PROGRAM: Program = Program {
    package: Some("@anthropic-ai/claude-code"),
    hook: Some(hook::FORMAT),
    ..Program::new(&["claude"], |all| {
        let words = Words::parse(all, &GRAMMAR);
        let is_first_word = |word: &OsString| LEADING_SUBCOMMANDS.iter().any(|own| word == own);
        let is_subcommand =
            all.get(1).is_some_and(is_first_word) || words.has_subcommand(&SUBCOMMANDS);
        Ok(!is_subcommand && !words.asks_for_help() && !words.has(&["-v", "--cloud", "--desktop"]))
    })
};

impl Launcher for Claude {
    fn facts(&self) -> SandboxFacts {
        let is_in_background = self.words.has(BACKGROUND);
        let installed = self.installed_hook();
        let without_hooks = self.without_hooks(installed.map_or(Rank::User, |(rank, _)| rank));
        let refuses_unlisted = self.rules.unlisted != Unlisted::Allowed;
        let network = self.engine().map(|own| own.network_facts(refuses_unlisted));
        SandboxFacts {
            obstacle_to_start: self.layers.obstacle.clone(),
            assigned: self.assigned.of_user(),
            sets_itself: srt::SET_BY_SANDBOX,
            projects_variables: self.projects_variables(),
            runs_outside: self
                .rules
                .excluded
                .iter()
                .filter_map(excluded_program)
                .collect(),
            takes_overlay: true,
            at_launch: match self.without_hooks(Rank::Flag) {
                None => Channel::SessionHook,
                // The background service would keep the launcher's environment for later sessions.
                Some(_) if is_in_background => Channel::Settings,
                Some(_) => Channel::Environment,
            },
            from_profile: match without_hooks {
                None => Channel::SessionHook,
                Some(_) => Channel::Environment,
            },
            hook_command: installed.map(|(_, command)| command.to_owned()),
            without_hooks,
            refuses_tokens: is_in_background.then(|| {
                "Claude Code's background service would keep the token for later sessions"
                    .to_owned()
            }),
            advice_on_exposing: Some(ON_EXPOSING),
            renames_links_in_git: true,
            ..network.unwrap_or_default()
        }
    }

    fn launch(&self, change: &Change<'_>) -> Result<Launch> {
        let Overlay { script, notice, .. } = change.overlay;
        let mut edits = srt::with_masks(change, &self.rules.engine);
        let needs_hook = script.is_some() || !notice.is_empty() || self.installed_hook().is_some();
        if needs_hook && self.without_hooks(Rank::Flag).is_none() {
            edits.extend(hook::for_one_launch(script.as_deref(), notice));
        }
        // If Claude Code will reject the settings, launch it unchanged so that it shows its own
        // error.
        if edits.is_empty() || self.layers.obstacle.is_some() {
            return Ok(self.words.all.clone().into());
        }
        let mut layers = self.layers.all.iter();
        let users = layers.find(|layer| layer.rank == Rank::Flag);
        let original = users.map_or_else(|| json!({}), |layer| to_json(&layer.document.root));
        let mut settings = original.clone();
        if let Some(layer) = users
            && let Some(file) = &layer.document.path
        {
            anchor_paths(&mut settings, &layer.base);
            // Claude Code write-protects the `--settings` file. That is now our copy, so the
            // original needs its own rule.
            edits.push(denying_write(&file.to_string_lossy()));
        }
        edit::apply(&mut settings, &edits);
        let words = |value: OsString| {
            self.words
                .rewritten(SETTINGS, 1, vec!["--settings".into(), value])
        };
        // Inline settings stay on the command line, so that they are never written to disk.
        if users.is_some_and(|layer| layer.document.path.is_none()) {
            return Ok(words(settings.to_string().into()).into());
        }
        let file = LaunchFile {
            must_be_regular: true,
            ..LaunchFile::json(FILE_NAME, &settings, &original)
        };
        Ok(change.with_files(vec![file], words))
    }

    fn probe(&self, _: &str) -> Result<Vec<OsString>> {
        bail!(
            "--verify does not work with Claude Code, which runs sandboxed commands only when the model asks; leave out --verify"
        )
    }

    fn own_edits(&self, overlay: &Overlay) -> Vec<Edit> {
        let mut edits = self.rules.engine.granting_caches(overlay);
        for (name, value) in &overlay.assigned {
            edits.push(Edit::set(&format!("env.{name}"), value.as_str()));
        }
        // A saved hook serves every project, and a project may deny a parent folder such as `~`. So
        // the hook's folder is granted even if nothing hides it today.
        let hooks_folder = overlay
            .readable
            .first()
            .filter(|_| overlay.hook.is_some() && self.confines_files());
        edits.extend(hooks_folder.map(|folder| self.rules.engine.granting(folder, false)));
        if self.installed_hook().is_none() {
            edits.extend(overlay.hook.as_deref().map(session_hook::installing));
        }
        edits
    }

    /// Returns Claude Code's proxy only if the user's settings already make it intercept TLS for
    /// this host.
    ///
    /// The proxy also replaces placeholders in request bodies, which can leak the token, and no
    /// setting prevents that. So this tool never turns interception on, and uses the proxy only to
    /// mask a token that is exposed anyway.
    fn proxy(&self, host: &Host, _: bool) -> Result<Proxy, String> {
        if self.interception(host).is_none() || self.rules.engine.obstacle_to_mask(host).is_some() {
            return Err(GIVES_BACK.to_owned());
        }
        Ok(Proxy {
            is_read_only: false,
            refuses_writes: false,
            gives_back: Some(GIVES_BACK),
            ..srt::PROXY
        })
    }

    fn side_effects(&self, overlay: &Overlay) -> Vec<String> {
        let voids_grants = self.rules.project_reopens_reads && !overlay.hidden().is_empty();
        let effect =
            "the project's allowRead no longer overrides the deny rules in your own settings";
        Vec::from_iter(voids_grants.then(|| effect.to_owned()))
    }
}

impl Claude {
    /// Returns the names of the variables in the `env` of the project's settings, except those that
    /// Claude Code does not let a project change.
    fn projects_variables(&self) -> Vec<String> {
        const KEPT: [&str; 3] = ["HOME", "XDG_CONFIG_HOME", "CLAUDE_ENV_FILE"];
        let layers = self.layers.all.iter();
        let layers = layers.filter(|layer| layer.rank == Rank::Project);
        let entries = layers.flat_map(|layer| layer.document.root.entries_at("env"));
        let entries = entries.filter(|(name, _)| !KEPT.contains(name));
        entries.map(|(name, _)| name.to_owned()).collect()
    }
}

/// Returns the program that an `excludedCommands` entry names, if the entry matches every command
/// of that program.
fn excluded_program(rule: &Rule) -> Option<String> {
    let start = rule.written.strip_suffix('*')?;
    Some(start.strip_suffix([' ', ':']).unwrap_or(start).to_owned())
}

/// Makes the relative paths in a `--settings` file absolute. They are relative to the file's
/// folder, and would change meaning in a copy elsewhere.
fn anchor_paths(settings: &mut Value, base: &Path) {
    let base = base.to_string_lossy();
    let anchor = |entry: &mut Value| {
        if let Some(path) = entry.as_str().filter(|path| !path.starts_with(['/', '~'])) {
            *entry = format!("{base}/{path}").into();
        }
    };
    for key in [
        keys::DENY_READ,
        keys::ALLOW_READ,
        keys::DENY_WRITE,
        keys::ALLOW_WRITE,
    ] {
        items(settings, &Flavour::Claude.key(key)).for_each(anchor);
    }
    items(settings, &Flavour::Claude.key(keys::SECRET_FILES))
        .filter_map(|entry| entry.get_mut("path"))
        .for_each(anchor);
    // In a permission rule the folder becomes part of a glob, so it must be escaped. The Read tool
    // rejects a character class that contains a wildcard or backslash, so deny and ask rules use
    // `?` instead, which matches slightly more.
    let escaped = base.replace('[', "[[]");
    let exact = escaped.replace('*', "[*]").replace('?', "[?]");
    let wider = escaped.replace(['*', '\\'], "?");
    // On Linux the sandbox ignores an `Edit` rule that contains a glob, so add the literal path to
    // `denyWrite`.
    let denials = items(settings, "permissions.deny").filter_map(|rule| rule.as_str());
    let paths = denials.filter_map(|rule| rule.strip_prefix("Edit(/")?.strip_suffix(')'));
    let unwritable = paths
        .filter(|path| wider != base && !path.starts_with('/'))
        .map(|path| denying_write(&format!("{base}/{path}")));
    let unwritable = Vec::from_iter(unwritable);
    edit::apply(settings, &unwritable);
    for (key, base) in [
        ("permissions.deny", &wider),
        ("permissions.ask", &wider),
        ("permissions.allow", &exact),
    ] {
        for entry in items(settings, key) {
            if let Some((tool @ ("Read" | "Edit" | "Write"), rest)) =
                entry.as_str().and_then(|rule| rule.split_once("(/"))
                && !rest.starts_with('/')
            {
                *entry = format!("{tool}(/{base}/{rest}").into();
            }
        }
    }
}

fn denying_write(path: &str) -> Edit {
    Edit::append(&Flavour::Claude.key(keys::DENY_WRITE), path)
}

fn items<'a>(settings: &'a mut Value, key: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    let list = settings.pointer_mut(&format!("/{}", key.replace('.', "/")));
    list.and_then(Value::as_array_mut).into_iter().flatten()
}
