//! Codex: a permissions profile maps paths to `read`, `write` or `deny`.

mod advice;
mod launcher;
mod layers;
mod logins;
mod permissions;
mod policy;
mod proxy_hooks;
mod selection;
mod session;
mod start;
mod variables;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use self::layers::{Config, codex_home};
use self::permissions::Permissions;
use self::selection::{DEFAULT, FULL_ACCESS, MODE, PERMISSION_FLAGS, Selection};
use self::variables::Variables;
use super::Dialect;
use super::Document;
use super::loading::{Loaded, Loading};
use super::matching::paths::PathRules;
use super::words::Words;
use crate::machine::Machine;
use crate::machine::raw::RawFiles;

pub const DIALECT: Dialect = Dialect {
    name: "codex",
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
        machine
            .files
            .exists(&codex_home(machine).join("config.toml"))
            || machine.files.exists(&machine.in_etc("codex"))
    },
    workdir: |launcher| {
        let words = Words::parse(launcher, &launcher::GRAMMAR);
        words.last(&["-C", "--cd"]).map(str::to_owned)
    },
    load,
};

/// The first version that was seen to take `--no-daemon`.
const FIRST_WITH_SERVER: super::Version = [0, 163, 0];

const PROXY: &str = "features.network_proxy";

/// Requirements that can overrule the configuration in ways that are not modelled.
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

struct Codex {
    machine: Rc<Machine>,
    config: Config,
    words: Words,
    selection: Selection,
    /// The name of the selected permissions, safe to show.
    shown_name: String,
    permissions: Permissions,
    /// The denials of `requirements.toml`, which nothing reopens.
    required: PathRules,
    requirements: Option<Document>,
    has_proxy: bool,
    preparation: advice::Preparation,
    variables: Variables,
    /// A file of rules that lets some commands run outside the sandbox.
    escaping_rules: Option<String>,
    /// `codex sandbox` would not run with the agent's permissions.
    differs_from_agent: bool,
    /// This version shares one server among its sessions, and runs session hooks.
    has_server: bool,
    obstacle: Option<String>,
}

fn load(loading: &mut Loading<'_>) -> Result<Loaded> {
    let codex = match Codex::load(loading, true) {
        Ok(codex) => codex,
        // Sandboxed code must not be able to stop the tool. If the fault is in another layer, it comes again.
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
        let config = Config::load(loading, &words, reads_project)?;
        let mut selection = Selection::of(&config, &words)?;
        let obstacle = obstacle_in(&config, &selection);
        let requirements = requirements(&words, loading)?;
        let required = required_denials(requirements.as_ref(), loading.machine)?;
        let differs_from_agent = selection.is_ignored_by_sandbox_command(&config);
        if differs_from_agent && words.subcommand() == Some("sandbox") {
            loading.remarks.push(format!(
                "without {DEFAULT}, codex sandbox is read-only and offline, and so does not stand for the agent"
            ));
            selection = Selection::read_only();
        }
        // Codex cannot enforce a denial with no sandbox, and falls back to the strictest one.
        if selection.name == FULL_ACCESS && !required.is_empty() {
            selection = Selection::read_only();
        }
        let mut codex = Self {
            machine: loading.judged.clone(),
            permissions: Permissions::load(&selection, &config, &words, loading)?,
            has_proxy: has_proxy(&config),
            variables: Variables::load(&config)?,
            escaping_rules: None,
            has_server: has_server(loading),
            preparation: advice::Preparation::default(),
            shown_name: super::rule::shown(&selection.name),
            config,
            words,
            selection,
            required,
            requirements,
            differs_from_agent,
            obstacle,
        };
        // A server has sessions in many folders.
        let is_for_one_folder = loading.is_run && codex.words.subcommand() != Some("app-server");
        codex.preparation = codex.prepare(is_for_one_folder);
        codex.look_at_rules(loading);
        Ok(codex)
    }

    /// A command that a rule allows runs outside the sandbox, unless the permissions deny some path.
    fn look_at_rules(&mut self, loading: &mut Loading<'_>) {
        let machine = loading.machine;
        let has_denial = !self.permissions.denied.is_empty() || !self.required.is_empty();
        let follows_rules =
            self.words.subcommand() != Some("sandbox") && !self.words.has(&["--ignore-rules"]);
        if has_denial || !follows_rules || !loading.reads_neighbours || loading.given.is_some() {
            return;
        }
        let mut folders = vec![codex_home(machine), machine.in_etc("codex")];
        folders.extend(self.config.project_folders.iter().cloned());
        let Some(file) = folders
            .iter()
            .find_map(|folder| allowing_file(&folder.join("rules"), loading))
        else {
            return;
        };
        let label = super::rule::shown(&machine.abbreviate(&file));
        let text = format!(
            "{label} allows commands, which then run outside the sandbox; any deny entry in the permissions stops that"
        );
        if self.reads_root() {
            loading.asides.push(text);
        } else {
            loading.remarks.push(text);
        }
        self.escaping_rules = Some(label);
    }

    fn reads_root(&self) -> bool {
        let mut grants = self
            .permissions
            .read
            .iter()
            .chain(self.permissions.write.iter());
        grants.any(|rule| rule.path.parent().is_none() && !rule.is_glob())
    }
}

fn obstacle_in(config: &Config, selection: &Selection) -> Option<String> {
    if let Some(found) = config.strongest(&["profile"]) {
        return Some(format!(
            "{} has the old key profile; use -p and a file of that name",
            found.layer.document.label
        ));
    }
    let is_chosen = selection.outranking.is_some()
        || config.strongest(&[DEFAULT]).is_some()
        || config.strongest(&[MODE]).is_some();
    let (_, found) = config.entries(&["permissions"]).pop()?;
    (!is_chosen).then(|| {
        format!(
            "{} has [permissions], and no layer has {DEFAULT}",
            found.layer.document.label
        )
    })
}

/// A version that cannot be told counts as the tested one.
fn has_server(loading: &Loading<'_>) -> bool {
    let program = loading
        .launcher
        .first()
        .and_then(|name| loading.machine.program(name));
    let version =
        program.and_then(|program| launcher::PROGRAM.installed_version(&program, loading.machine));
    version.is_none_or(|version| version >= FIRST_WITH_SERVER)
}

/// The feature is either a flag or a table with one.
fn has_proxy(config: &Config) -> bool {
    let mut values = config
        .each(&["features", "network_proxy"])
        .into_iter()
        .rev();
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
    for key in OTHER_REQUIREMENTS
        .iter()
        .filter(|key| document.root.get(key).is_some())
    {
        loading
            .asides
            .push(format!("{}: {key} is not modelled", document.label));
    }
    Ok(Some(document))
}

fn required_denials(requirements: Option<&Document>, machine: &Machine) -> Result<PathRules> {
    let Some(document) = requirements else {
        return Ok(PathRules::default());
    };
    let base = machine.in_etc("codex");
    let rules = document
        .rules("permissions.filesystem.deny_read")?
        .into_iter();
    Ok(rules
        .map(|rule| permissions::denial(rule.clone(), &rule.written, &base, machine))
        .collect())
}

/// The first file of rules in the folder that allows a command. A rule with no decision does.
fn allowing_file(folder: &Path, loading: &Loading<'_>) -> Option<PathBuf> {
    const MOST_FILES: usize = 32;
    let files = &loading.machine.files;
    let names = files
        .list(folder)
        .into_iter()
        .filter(|name| name.ends_with(".rules"));
    names
        .take(MOST_FILES)
        .map(|name| folder.join(name))
        .find(|path| {
            let bytes = files.read(path).ok().flatten().unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes).replace('\'', "\"");
            let code: String = text
                .lines()
                .filter(|line| !line.trim_start().starts_with('#'))
                .collect();
            let mut rules = code.split("prefix_rule(").skip(1);
            rules.any(|rule| !rule.contains("\"prompt\"") && !rule.contains("\"forbidden\""))
        })
}
