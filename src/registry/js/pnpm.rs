//! pnpm: `rc` up to version 10, `auth.ini` and `config.yaml` from 11 on.

use super::npm::{self, npmrc};
use super::npmrc_reader::{SETTINGS, collect_pair};
use super::npmrc_writer::{Npmrc, render};
use crate::plan::{Draft, Redirect};
use crate::registry::{Client, Collector, Format, Scan, Support, shout};
use crate::secret::template::Syntax;
use crate::syntax::{Problem, yaml};

pub static PNPM: Client = super::client(&["pnpm"], "pnpm", |usage| {
    usage.has_any(&["pnpm-lock.yaml", "pnpm-workspace.yaml"]) || usage.pinned_version("pnpm").is_some()
});

/// Only pnpm 11 and later read `config.yaml`.
static RECENT_PNPM: Client = super::client(&[], "pnpm 11 or later", |usage| {
    usage.includes(&PNPM) && usage.pinned_version("pnpm").is_none_or(|version| version >= 11)
});

pub static SUPPORT: Support = Support {
    clients: &[&PNPM],
    find,
    project: |_| {},
    files: &[OWN_FILE],
    redirects: &[&USERCONFIG[0], &USERCONFIG[1], &USERCONFIG[2], &USERCONFIG[3]],
};

const OWN_FILE: &str = "pnpm-npmrc";

/// In pnpm 11 and later, each of these beats `NPM_CONFIG_USERCONFIG`.
static USERCONFIG: [Redirect; 4] = [
    Redirect::new("PNPM_CONFIG_USERCONFIG", OWN_FILE),
    Redirect::new("pnpm_config_userconfig", OWN_FILE),
    Redirect::new("PNPM_CONFIG_NPMRC_AUTH_FILE", OWN_FILE),
    Redirect::new("pnpm_config_npmrc_auth_file", OWN_FILE),
];

pub(super) static RC: Format = npmrc(&[&PNPM]);
pub(super) static AUTH: Format = Format { is_credential_store: true, ..npmrc(&[&PNPM]) };
static MOVED_NPMRC: Format = npmrc(&[&PNPM]);
pub(super) static CONFIG: Format =
    Format { syntax: Syntax::Npm, aborts: &[&RECENT_PNPM], ..Format::new(&[&PNPM], collect_config) };

fn find(scan: &mut Scan<'_>) {
    let is_moved = scan.machine.env.get("XDG_CONFIG_HOME").is_some();
    let folder = if is_moved { scan.config_home() } else { scan.platform_config("Library/Preferences") }.join("pnpm");
    scan.file(&RC, folder.join("rc"));
    scan.file(&AUTH, folder.join("auth.ini"));
    scan.file(&CONFIG, folder.join("config.yaml"));
    scan.project_file(&CONFIG, "pnpm-workspace.yaml");
    for moved in USERCONFIG.iter().filter_map(|redirect| scan.named_by(redirect.variable)).collect::<Vec<_>>() {
        scan.file(&MOVED_NPMRC, moved);
    }
}

fn collect_config(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let root = yaml::parse(text)?;
    for (name, node) in root.entries_at("registries") {
        let key = if name == "default" { "registry".to_owned() } else { format!("{name}:registry") };
        collect_pair(node.line, &key, node.text().unwrap_or_default(), None, out);
    }
    for (key, node) in root.entries().filter(|(key, _)| *key != "registries") {
        let kebab: String = key
            .chars()
            .flat_map(|c| c.is_ascii_uppercase().then_some('-').into_iter().chain([c.to_ascii_lowercase()]))
            .collect();
        match node.text() {
            Some(value) => {
                collect_pair(node.line, if key.contains([':', '_']) { key } else { &kebab }, value, None, out)
            }
            None => _ = out.setting_from(&SETTINGS, &kebab, node),
        }
    }
    Ok(())
}

/// Adds what pnpm 11 and later need besides `DIR/npmrc`: they rank their own files above it, and take no settings from it.
pub(super) fn complete<'a>(draft: &mut Draft<'a, '_>, shared: &Npmrc<'a>) {
    let own_layers = draft.hidden_sources(&[&AUTH, &CONFIG]);
    let env = &draft.scene.machine.env;
    let already_set: Vec<&Redirect> =
        USERCONFIG.iter().filter(|redirect| env.get(redirect.variable).is_some()).collect();
    if !own_layers.is_empty() || !already_set.is_empty() {
        let layers = [npm::user_layers(draft), draft.sources(&[&MOVED_NPMRC]), own_layers.clone()].concat();
        let differs = |own: &Npmrc<'_>| own.text.lines().any(|line| !shared.text.lines().any(|other| other == line));
        if let Some(own) = render(draft, &layers).filter(|own| !already_set.is_empty() || differs(own)) {
            draft.write(OWN_FILE, &own.text);
            already_set.into_iter().chain([&USERCONFIG[0]]).for_each(|redirect| draft.redirect(redirect));
        }
    }
    let configs: Vec<_> = own_layers.into_iter().filter(|source| source.format == &CONFIG).collect();
    let mut settings: Vec<(&str, String)> = Vec::new();
    for (setting, values) in draft.settings(&configs, npm::CA_FILE).into_iter().filter(|(setting, _)| !setting.is_minor)
    {
        settings.push((
            setting.key,
            if setting.is_list { serde_json::Value::from(values).to_string() } else { values.concat() },
        ));
    }
    if shared.ignores_scripts(draft).is_some()
        && draft.uses(&RECENT_PNPM)
        && !settings.iter().any(|(key, _)| *key == "ignore-scripts")
    {
        settings.push(("ignore-scripts", "true".to_owned()));
    }
    for (key, value) in settings.iter().filter(|(_, value)| !value.contains('\n')) {
        draft.export_text(&format!("PNPM_CONFIG_{}", shout(key)), value);
    }
}
