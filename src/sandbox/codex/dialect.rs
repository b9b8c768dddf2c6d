//! Recognises Codex's config files and command, and loads its settings into a `Codex`.

use std::path::PathBuf;

use anyhow::Result;

use super::layers::{CodexConfig, codex_home};
use super::permissions::Permissions;
use super::selection::{DEFAULT, FULL_ACCESS, MODE, PERMISSION_FLAGS, Selection};
use super::variables::ShellEnvironment;
use super::{Codex, PROXY, PROXY_TABLE, Preparation, launcher, permissions, rules, variables};
use crate::sandbox::loading::{Loaded, Loading};
use crate::sandbox::matching::paths::PathRules;
use crate::sandbox::rule::shown;
use crate::sandbox::words::Words;
use crate::sandbox::{Dialect, Document, Rule, Version};

/// Codex's entry in the list of supported sandboxes.
pub const DIALECT: Dialect = Dialect {
    name: "codex",
    title: "Codex",
    program: launcher::PROGRAM,
    project_files: &[".codex/config.toml"],
    places: &["/.codex/", ".toml"],
    own_keys: &[
        DEFAULT,
        MODE,
        permissions::LEGACY,
        "shell_environment_policy",
        "permissions",
    ],
    usual_launcher: |_| vec!["codex"],
    is_set_up: |machine| {
        let places = [
            codex_home(machine).join("config.toml"),
            machine.in_etc("codex"),
        ];
        places.iter().any(|place| machine.files.exists(place))
    },
    load,
};

/// The earliest Codex version known to have a shared server, and so to accept `--no-daemon`.
const FIRST_WITH_SERVER: Version = [0, 163, 0];

/// Keys of `requirements.toml` that can override the config in ways that this tool does not
/// evaluate.
const OTHER_REQUIREMENTS: [&str; 3] = [
    "allowed_sandbox_modes",
    "allowed_permission_profiles",
    "experimental_network",
];

fn keys() -> Vec<&'static str> {
    let own = [
        DEFAULT,
        MODE,
        PROXY,
        "permissions",
        "model",
        "projects",
        "sandbox_workspace_write.network_access",
        permissions::WRITABLE_ROOTS,
    ];
    [&own, variables::KEYS].concat()
}

fn load(loading: &mut Loading<'_>) -> Result<Loaded> {
    let codex = match Codex::load(loading, true) {
        Ok(codex) => codex,
        // Sandboxed code can write the project's config, and must not be able to stop this tool by
        // breaking it. So retry without that config. An error in any other layer recurs.
        Err(error) => {
            loading.remarks.clear();
            loading.layers.clear();
            Codex {
                obstacle: Some(error.to_string()),
                ..Codex::load(loading, false)?
            }
        }
    };
    let target = codex.config.target.clone();
    Ok(Loaded::new(codex, target))
}

impl Codex {
    fn load(loading: &mut Loading<'_>, reads_project: bool) -> Result<Self> {
        let words = Words::parse(loading.launcher, &launcher::GRAMMAR);
        let config = CodexConfig::load(loading, &words, keys(), reads_project)?;
        let mut selection = Selection::of(&config, &words)?;
        let obstacle = obstacle_in(&config, &selection);
        let requirements = requirements(&words, loading)?;
        let required = required_denials(requirements.as_ref(), loading)?;
        let differs_from_agent = selection.is_ignored_by_sandbox_command(&config);
        if differs_from_agent && words.subcommand() == Some("sandbox") {
            loading.remark(format!(
                "without {DEFAULT}, `codex sandbox` is read-only and offline, unlike a Codex session; set that key to test a session's permissions"
            ));
            selection = Selection::read_only();
        }
        // Without a sandbox Codex cannot enforce a required denial, so it falls back to read-only.
        if selection.name == FULL_ACCESS && !required.is_empty() {
            selection = Selection::read_only();
        }
        let mut codex = Self {
            machine: loading.judged.clone(),
            permissions: Permissions::load(&selection, &config, &words, loading)?,
            has_proxy: has_proxy(&config),
            variables: ShellEnvironment::load(&config, loading.is_run)?,
            escaping_rules: None,
            has_server: has_server(loading),
            preparation: Preparation::default(),

            config,
            words,
            selection,
            required,
            requirements,
            differs_from_agent,
            obstacle,
        };
        // `codex app-server` hosts sessions in many folders.
        let is_for_one_folder = loading.is_run && codex.words.subcommand() != Some("app-server");
        codex.preparation = codex.prepare(is_for_one_folder);
        codex.check_rules_files(loading);
        Ok(codex)
    }

    /// Warns if a `.rules` file allows commands. Codex runs those commands outside the sandbox,
    /// unless the permissions deny at least one path.
    fn check_rules_files(&mut self, loading: &mut Loading<'_>) {
        let machine = loading.machine;
        let has_denial = self.all_denials().next().is_some();
        let follows_rules = !self.is_one_command() && !self.words.has(&["--ignore-rules"]);
        if has_denial || !follows_rules || loading.is_profile_only || loading.given.is_some() {
            return;
        }
        let mut folders = vec![codex_home(machine), machine.in_etc("codex")];
        folders.extend(self.config.project_folders.iter().cloned());
        let in_folder = |folder: &PathBuf| rules::allowing_file(&folder.join("rules"), machine);
        let Some(file) = folders.iter().find_map(in_folder) else {
            return;
        };
        let label = shown(&machine.abbreviate(&file));
        let text = format!(
            "Codex runs the commands that {label} allows outside the sandbox; to stop that, deny any path in [permissions]"
        );
        if self.reads_root() {
            loading.aside(text);
        } else {
            loading.remark(text);
        }
        self.escaping_rules = Some(label);
    }
}

/// Returns the mistake in the config that would stop Codex from starting, if there is one.
fn obstacle_in(config: &CodexConfig, selection: &Selection) -> Option<String> {
    if let Some(found) = config.strongest(&["profile"]) {
        let label = found.label();
        return Some(format!(
            "{label} has the obsolete key `profile`; move that profile to NAME.config.toml and use -p NAME"
        ));
    }
    let has = |key| config.strongest(&[key]).is_some();
    let is_chosen = selection.outranking.is_some() || has(DEFAULT) || has(MODE);
    let (_, found) = config.entries(&["permissions"]).pop()?;
    let label = found.label();
    (!is_chosen).then(|| format!("{label} has [permissions], but no config file sets {DEFAULT}"))
}

/// Whether the installed Codex shares one server among its sessions. An unknown version is assumed
/// to, like the tested version.
fn has_server(loading: &Loading<'_>) -> bool {
    let (machine, name) = (loading.machine, loading.launcher.first());
    let version =
        name.and_then(|name| launcher::PROGRAM.installed_version(&machine.program(name)?, machine));
    version.is_none_or(|version| version >= FIRST_WITH_SERVER)
}

/// Whether `features.network_proxy` is on. Its value is either a boolean or a table with `enabled`.
fn has_proxy(config: &CodexConfig) -> bool {
    let mut values = config.each(&PROXY_TABLE).into_iter().rev();
    values.find_map(|found| found.node.text().or(found.node.text_at("enabled"))) == Some("true")
}

fn requirements(words: &Words, loading: &mut Loading<'_>) -> Result<Option<Document>> {
    let machine = loading.machine;
    let skips_them = words.has(PERMISSION_FLAGS) && !words.has(&["--include-managed-config"]);
    if loading.given.is_some() || skips_them {
        return Ok(None);
    }
    let Some(document) = loading.find(&machine.in_etc("codex/requirements.toml"))? else {
        return Ok(None);
    };
    loading.layers.push(document.label.clone());
    for key in OTHER_REQUIREMENTS.iter().filter(|key| document.has(key)) {
        loading.aside(format!(
            "{}: {key} is not checked, so this report may be wrong",
            document.label
        ));
    }
    Ok(Some(document))
}

fn required_denials(requirements: Option<&Document>, loading: &Loading<'_>) -> Result<PathRules> {
    let base = loading.machine.in_etc("codex");
    let rules = requirements.map(|document| document.rules("permissions.filesystem.deny_read"));
    let denial = |rule: Rule| permissions::denial(&rule, &rule.written, &base, &loading.judged);
    Ok(rules
        .transpose()?
        .into_iter()
        .flatten()
        .map(denial)
        .collect())
}
