//! Recognises Claude Code's settings files and command, and loads its settings into a `Claude`.

use anyhow::Result;

use super::layers::{self, any_layer, not_the_project};
use super::layers::{Layers, Rank};
use super::merge::Merged;
use super::{Claude, ENABLED, launcher, permissions, scrub};
use crate::sandbox::assignments::Assignments;
use crate::sandbox::loading::{Loaded, Loading};
use crate::sandbox::words::Words;
use crate::sandbox::{Dialect, Edit, Rule, srt};

/// Claude Code's entry in the list of supported sandboxes.
pub const DIALECT: Dialect = Dialect {
    name: "claude",
    title: "Claude Code",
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

const FAIL_IF_UNAVAILABLE: &str = "sandbox.failIfUnavailable";

/// Programs that install packages or can run arbitrary commands. Excluding one from the sandbox
/// deserves a warning.
#[rustfmt::skip]
const INSTALLERS: &[&str] = &[
    "", "sh", "bash", "zsh", "env", "make", "node", "npm", "npx", "pnpm", "yarn", "bun", "bunx", "deno", "corepack", "python",
    "python3", "pip", "pip3", "uv", "uvx", "poetry", "conda", "mamba", "micromamba", "cargo", "go", "mvn", "./mvnw", "gradle",
    "./gradlew", "gem", "bundle", "dotnet", "nuget",
];

fn load(loading: &mut Loading<'_>) -> Result<Loaded> {
    let words = Words::parse(loading.launcher, &launcher::GRAMMAR);
    let layers = Layers::load(loading, &words)?;
    let mut assigned = Assignments::default();
    for layer in &layers.all {
        assigned.read(&layer.document, "env");
    }
    let scrub = scrub_switch(&layers, loading);
    let rules = Merged::of(&layers, &words, scrub.is_some(), loading)?;
    // If the user's settings do not set `sandbox.enabled`, any project's settings may turn it on.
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
    claude.warn_about_sandbox_gaps(loading);
    let target = claude.layers.target.clone();
    Ok(Loaded::new(claude, target))
}

/// Returns the edits that turn the sandbox on, or `None` if it is already on.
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

/// Returns the manual step that turns `CLAUDE_CODE_SUBPROCESS_ENV_SCRUB` off, or `None` if it is
/// already off.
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
    fn warn_about_sandbox_gaps(&self, loading: &mut Loading<'_>) {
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
                "{}, so matching commands and their scripts run outside the sandbox and can read every file",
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
                "{missing} is not on PATH, so Claude Code will run commands outside its sandbox; install it, or set {FAIL_IF_UNAVAILABLE}"
            ));
        }
    }
}

fn can_install(rule: &Rule) -> bool {
    let program = rule.written.split([' ', ':', '*']).next();
    INSTALLERS.contains(&program.unwrap_or_default()) || rule.is_projects()
}
