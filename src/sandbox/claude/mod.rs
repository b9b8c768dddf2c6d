//! Claude Code: srt's rules, merged from several settings files, from `permissions` and from flags.

mod hook;
mod launcher;
mod layers;
mod merge;
mod permissions;
mod policy;
mod schema;
mod scrub;

use std::rc::Rc;

use anyhow::Result;

use self::layers::{Layer, Layers, Rank};
use self::merge::Merged;
use super::assignments::Assignments;
use super::loading::{Loaded, Loading};

use super::words::Words;
use super::{Dialect, Edit, Rule, srt};
use crate::machine::Machine;

pub const DIALECT: Dialect = Dialect {
    name: "claude",
    program: launcher::PROGRAM,
    project_files: &[".claude/settings.json", ".claude/settings.local.json"],
    places: &["/.claude/", "/claude-code/", "/managed-settings"],
    own_keys: &[
        ENABLED,
        "sandbox.filesystem",
        "sandbox.network",
        "sandbox.credentials",
        permissions::DENY,
        permissions::ALLOW,
    ],
    usual_launcher: |profile| match profile
        .filter(|path| !path.ends_with("/settings.json") && !path.contains("/managed-settings"))
    {
        Some(path) => vec!["claude", "--settings", path],
        None => vec!["claude"],
    },
    is_set_up: |machine| {
        let mut files = layers::managed_files(machine);
        files.push(layers::user_file(machine));
        files.iter().any(|file| machine.files.exists(file))
    },

    load,
};

const ENABLED: &str = "sandbox.enabled";
const EXCLUDED: &str = "sandbox.excludedCommands";
const UNSANDBOXED: &str = "sandbox.allowUnsandboxedCommands";
const FAIL_IF_UNAVAILABLE: &str = "sandbox.failIfUnavailable";

/// The first words of commands that install packages, or that run any other.
#[rustfmt::skip]
const INSTALLERS: &[&str] = &[
    "", "sh", "bash", "zsh", "env", "make", "node", "npm", "npx", "pnpm", "yarn", "bun", "bunx", "deno", "corepack", "python",
    "python3", "pip", "pip3", "uv", "uvx", "poetry", "conda", "mamba", "micromamba", "cargo", "go", "mvn", "./mvnw", "gradle",
    "./gradlew", "gem", "bundle", "dotnet", "nuget",
];

struct Claude {
    machine: Rc<Machine>,
    layers: Layers,
    words: Words,
    rules: Merged,
    /// What turns the sandbox on, if it is off.
    enabling: Option<Vec<Edit>>,
    /// The variables of `env`, with their values.
    assigned: Assignments,
    /// What turns the scrub off, if it is on.
    scrub: Option<Edit>,
}

fn load(loading: &mut Loading<'_>) -> Result<Loaded> {
    let words = Words::parse(loading.launcher, &launcher::GRAMMAR);
    let layers = Layers::load(loading, &words)?;
    let mut assigned = Assignments::default();
    for layer in &layers.all {
        assigned.read(&layer.document, "env");
    }
    let scrub = scrub_switch(&layers, loading);
    let rules = Merged::of(&layers, &words, scrub.is_some(), loading)?;
    // Unless the user's settings decide, any project's may turn the sandbox on.
    let may_be_on =
        loading.machine.real_workdir.is_some() && layers.setting(ENABLED, any_layer).is_none();
    let claude = Claude {
        machine: loading.judged.clone(),
        enabling: enabling(&layers).filter(|_| !may_be_on),
        layers,
        words,
        rules,
        assigned,
        scrub,
    };
    claude.name_what_is_not_modelled(loading);
    let target = claude.layers.target.clone();
    Ok(Loaded::new(claude, target))
}

fn any_layer(_: Rank) -> bool {
    true
}

fn not_the_project(rank: Rank) -> bool {
    rank != Rank::Project
}

fn managed(rank: Rank) -> bool {
    rank == Rank::Managed
}

impl Layer {
    /// The edit that gives a key of this layer another value.
    fn changing(&self, key: &str, value: bool) -> Edit {
        let label = &self.document.label;
        match self.rank {
            Rank::User => Edit::set(key, value),
            Rank::Project => Edit::ByHand(format!("remove {key} from {label}")),
            Rank::Flag => Edit::set(key, value).in_file("the launcher's --settings"),
            Rank::Managed => Edit::set(key, value).in_file(label),
        }
    }
}

fn enabling(layers: &Layers) -> Option<Vec<Edit>> {
    match layers.setting(ENABLED, any_layer) {
        Some((_, "true")) => None,
        Some((layer, _)) if layer.rank == Rank::Project => Some(vec![
            layer.changing(ENABLED, true),
            Edit::set(ENABLED, true),
        ]),
        Some((layer, _)) => Some(vec![layer.changing(ENABLED, true)]),
        None => Some(vec![Edit::set(ENABLED, true)]),
    }
}

fn scrub_switch(layers: &Layers, loading: &Loading<'_>) -> Option<Edit> {
    let name = scrub::VARIABLE;
    if let Some((layer, value)) = layers.setting(&format!("env.{name}"), not_the_project) {
        let label = &layer.document.label;
        return scrub::is_on(value)
            .then(|| Edit::ByHand(format!("remove {name} from env in {label}")));
    }
    let value = loading.machine.env.setting(name)?;
    scrub::is_on(value).then(|| Edit::ByHand(format!("unset {name}")))
}

impl Claude {
    fn name_what_is_not_modelled(&self, loading: &mut Loading<'_>) {
        if self.enabling.is_some() {
            let why = match self.layers.setting(ENABLED, any_layer) {
                Some((layer, _)) => format!("{} sets {ENABLED} to false", layer.document.label),
                None => format!("no settings file sets {ENABLED}"),
            };
            let hides_nothing = (!self.confines_files()).then_some(", so nothing is hidden");
            let effect = hides_nothing.unwrap_or_default();
            return loading.remark(format!("Claude Code's sandbox is off{effect}: {why}"));
        }
        let excluded = self.rules.excluded.iter();
        let (installers, others): (Vec<_>, Vec<_>) = excluded.partition(|rule| can_install(rule));
        let outside = |rule: &&Rule| {
            format!(
                "{}: such a command runs outside the sandbox, with its scripts, and can read every file",
                rule.clause()
            )
        };
        loading.remarks.extend(installers.first().map(outside));
        loading.asides.extend(others.first().map(outside));
        for layer in &self.layers.all {
            srt::name_loosening_keys(&layer.document, "sandbox.", loading);
        }
        let needs_tools = self.words.is_known() && !loading.machine.is_macos;
        let is_missing = |tool: &&str| loading.machine.program(tool).is_none();
        if needs_tools
            && self.layers.value(FAIL_IF_UNAVAILABLE, any_layer) != Some("true")
            && let Some(missing) = ["bwrap", "socat"].into_iter().find(is_missing)
        {
            loading.remark(format!(
                "{missing} is not on PATH, so Claude Code will run commands outside its sandbox; {FAIL_IF_UNAVAILABLE} stops that"
            ));
        }
    }

    /// On Linux, the scrub puts commands under the file rules even where the sandbox is off.
    fn confines_files(&self) -> bool {
        self.enabling.is_none() || (self.scrub.is_some() && !self.machine.is_macos)
    }
}

fn can_install(rule: &Rule) -> bool {
    let program = rule.written.split([' ', ':', '*']).next();
    INSTALLERS.contains(&program.unwrap_or_default()) || rule.is_projects()
}
