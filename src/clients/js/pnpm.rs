//! pnpm: `rc` up to version 10, `auth.ini` and `config.yaml` from 11 on.

use super::npm;
use super::npm::npmrc;
use super::npmrc_reader::{SETTINGS, collect_pair, scoped_mapping};
use super::npmrc_writer::{Npmrc, render};
use crate::model::{Client, Mapping, Owner, Reach};
use crate::plan::{ClientSpec, PlanBuilder, Redirect};
use crate::scan::Reader;
use crate::scan::{Collector, Scan};
use crate::secret::template::Syntax;
use crate::syntax::{Node, Problem, yaml};
use crate::text::env_name;

pub static PNPM: Client = super::client(&["pnpm"], "pnpm", |usage| {
    usage.has_any(&["pnpm-lock.yaml", "pnpm-workspace.yaml"])
        || usage.pinned_version("pnpm").is_some()
});

/// Only pnpm 11 and later read `config.yaml`.
static RECENT_PNPM: Client = super::client(&[], "pnpm 11 or later", |usage| {
    usage.includes(&PNPM)
        && usage
            .pinned_version("pnpm")
            .is_none_or(|version| version >= 11)
});

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&PNPM, &RECENT_PNPM],
    find,
    project: |_| {},
    files: &[OWN_FILE],
    redirects: &[
        &USERCONFIG[0],
        &USERCONFIG[1],
        &USERCONFIG[2],
        &USERCONFIG[3],
    ],
};

const OWN_FILE: &str = "pnpm-npmrc";
/// The key of a mapping that only a login under `_auth` gives.
pub(super) const IMPLIED: &str = "_auth";

/// In pnpm 11 and later, each of these beats `NPM_CONFIG_USERCONFIG`.
static USERCONFIG: [Redirect; 4] = [
    Redirect::new("PNPM_CONFIG_USERCONFIG", OWN_FILE),
    Redirect::new("pnpm_config_userconfig", OWN_FILE),
    Redirect::new("PNPM_CONFIG_NPMRC_AUTH_FILE", OWN_FILE),
    Redirect::new("pnpm_config_npmrc_auth_file", OWN_FILE),
];

pub(super) static RC: Reader = npmrc(&[&PNPM]);
pub(super) static AUTH: Reader = npmrc(&[&PNPM]).credential_store();
static MOVED_NPMRC: Reader = npmrc(&[&PNPM]);
pub(super) static CONFIG: Reader = Reader::new(&[&PNPM], collect_config)
    .syntax(Syntax::Npm)
    .aborts(&[&RECENT_PNPM]);

fn find(scan: &mut Scan<'_>) {
    let is_moved = scan.machine.env.get("XDG_CONFIG_HOME").is_some();
    let folder = if is_moved {
        scan.config_home()
    } else {
        scan.platform_config("Library/Preferences")
    }
    .join("pnpm");
    scan.file(&RC, folder.join("rc"));
    scan.file(&AUTH, folder.join("auth.ini"));
    scan.file(&CONFIG, folder.join("config.yaml"));
    scan.project_file(&CONFIG, "pnpm-workspace.yaml");
    for moved in USERCONFIG
        .iter()
        .filter_map(|redirect| scan.named_by(redirect.variable))
        .collect::<Vec<_>>()
    {
        scan.file(&MOVED_NPMRC, moved);
    }
}

fn collect_config(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    for (key, node) in yaml::parse(text)?.entries() {
        match (key, node.text()) {
            ("registries", _) => node
                .entries()
                .for_each(|(name, node)| collect_registry(name, node, out)),
            ("_auth", None) => node
                .entries()
                .for_each(|(url, scopes)| collect_logins(url, scopes, out)),
            // pnpm takes no npmrc keys from here, but a secret under one can leak.
            (_, Some(value)) if key.contains([':', '_']) => {
                out.ignoring_if(true, |out| collect_pair(node.line, key, value, None, out))
            }
            (_, Some(value)) => collect_pair(node.line, &kebab_case(key), value, None, out),
            (_, None) => _ = out.setting_from(&SETTINGS, &kebab_case(key), node),
        }
    }
    Ok(())
}

fn kebab_case(key: &str) -> String {
    key.chars()
        .flat_map(|c| {
            c.is_ascii_uppercase()
                .then_some('-')
                .into_iter()
                .chain([c.to_ascii_lowercase()])
        })
        .collect()
}

/// Either a scope and its URL, or a URL and a table that lists its scopes.
fn collect_registry(name: &str, node: &Node, out: &mut Collector<'_>) {
    if let Some(url) = node.text() {
        return collect_pair(node.line, &registry_key(name), url, None, out);
    }
    if node.items_at("scopes").is_empty() {
        out.inert_address(node.line, name);
    }
    for scope in node.items_at("scopes") {
        collect_pair(
            scope.line,
            &registry_key(scope.text().unwrap_or_default()),
            name,
            None,
            out,
        );
    }
}

fn registry_key(scope: &str) -> String {
    if ["default", "@"].contains(&scope) {
        "registry".to_owned()
    } else {
        format!("{scope}:registry")
    }
}

/// A token for each scope of a URL, which also maps the scope there.
fn collect_logins(url: &str, scopes: &Node, out: &mut Collector<'_>) {
    for (scope, login) in scopes.entries().filter(|(scope, _)| scope.starts_with('@')) {
        let mapping = match scope {
            "@" => out.mapping(login.line, IMPLIED, url, Reach::All),
            _ => scoped_mapping(login.line, IMPLIED, scope, url, out),
        };
        let (owner, url) = (Owner::of(mapping.host.clone()), mapping.url().cloned());
        if let Some(credential) = out.credential_at(login, "authToken", &owner) {
            (credential.key, credential.url) = ("_authToken", url);
        }
    }
}

/// A mapping that a login implies holds only where no other has its scope. Nor does it make a scope's URL the default.
pub(super) fn gives_way(mapping: &Mapping, all: &[&Mapping]) -> bool {
    let normal = |mapping: &Mapping| mapping.url().map(|url| url.normal().to_owned());
    let prevails = |other: &&Mapping| {
        other.key != IMPLIED
            && (other.scope == mapping.scope
                || (mapping.scope.is_none() && normal(other) == normal(mapping)))
    };
    mapping.key == IMPLIED && all.iter().any(prevails)
}

/// Adds what pnpm 11 and later need besides `DIR/npmrc`: they rank their own files above it, and take no settings from it.
pub(super) fn complete<'a>(builder: &mut PlanBuilder<'a, '_>, shared: &Npmrc<'a>) {
    let own_layers = builder.hidden_sources(&[&AUTH, &CONFIG]);
    let outside = builder.view.outside;
    let already_set: Vec<&Redirect> = USERCONFIG
        .iter()
        .filter(|redirect| outside.is_set(redirect.variable))
        .collect();
    if !own_layers.is_empty() || !already_set.is_empty() {
        let layers = [
            npm::user_layers(builder),
            builder.sources(&[&MOVED_NPMRC]),
            own_layers.clone(),
        ]
        .concat();
        let differs = |own: &Npmrc<'_>| {
            own.text
                .lines()
                .any(|line| !shared.text.lines().any(|other| other == line))
        };
        if let Some(own) =
            render(builder, &layers).filter(|own| !already_set.is_empty() || differs(own))
        {
            builder.write(OWN_FILE, &own.text);
            builder.redirect(&USERCONFIG[0]);
            already_set
                .into_iter()
                .filter(|other| other.variable != USERCONFIG[0].variable)
                .for_each(|other| builder.overwrite(other));
        }
    }
    let configs: Vec<_> = own_layers
        .into_iter()
        .filter(|source| source.is(&CONFIG))
        .collect();
    let mut settings: Vec<(&str, String)> = Vec::new();
    for (setting, values) in builder
        .settings(&configs, npm::CA_FILE)
        .into_iter()
        .filter(|(setting, _)| !setting.is_minor)
    {
        settings.push((
            setting.key,
            if setting.is_list {
                serde_json::Value::from(values).to_string()
            } else {
                values.concat()
            },
        ));
    }
    if shared.ignores_scripts(builder).is_some()
        && builder.uses(&RECENT_PNPM)
        && !settings.iter().any(|(key, _)| *key == "ignore-scripts")
    {
        settings.push(("ignore-scripts", "true".to_owned()));
    }
    for (key, value) in settings.iter().filter(|(_, value)| !value.contains('\n')) {
        builder.export_text(&format!("PNPM_CONFIG_{}", env_name(key)), value);
    }
}
