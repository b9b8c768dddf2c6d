//! pnpm: `rc` up to version 10, `auth.ini` and `config.yaml` from 11 on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::npm::{self, NPMRC, npmrc};
use super::npmrc_reader::{SETTINGS, STORE, collect_plain, scoped_mapping};
use super::npmrc_writer::{Audience, Npmrc, render};
use crate::model::{Cache, Client, Kind, Mapping, Owner, Reach, Scheme, Source};
use crate::plan::{ClientSpec, PlanBuilder, Redirect};
use crate::scan::{Collector, Location, Reader, Scan};
use crate::secret::template::Syntax;
use crate::syntax::{Node, Problem, yaml};
use crate::text::env_name;

pub static PNPM: Client = Client {
    is_shown_by: |project| project.has_any(ROOT_FILES) || project.pinned_version("pnpm").is_some(),
    caches: &[Cache {
        title: "store",
        variables: &[
            ("PNPM_CONFIG_STORE_DIR", ""),
            ("npm_config_store_dir", ""),
            ("PNPM_HOME", "store"),
            ("XDG_DATA_HOME", "pnpm/store"),
        ],
        mark: STORE,
        on_linux: ".local/share/pnpm/store",
        on_macos: "Library/pnpm/store",
    }],
    root_files: ROOT_FILES,
    ..super::client(&["pnpm"], "pnpm")
};

pub(super) static RECENT_PNPM: Client = Client {
    is_shown_by: |project| {
        project.includes(&PNPM)
            && project
                .pinned_version("pnpm")
                .is_none_or(|version| version >= 11)
    },
    public_hosts: &[],
    workspace: None,
    ..super::client(&[], "pnpm 11 or later")
};

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&PNPM, &RECENT_PNPM],
    find,
    project: |_| {},
    files: &[],
    redirects: &[
        &USERCONFIG[0],
        &USERCONFIG[1],
        &USERCONFIG[2],
        &USERCONFIG[3],
    ],
};

const ROOT_FILES: &[&str] = &["pnpm-lock.yaml", "pnpm-workspace.yaml"];
pub(super) const OWN_FILE: &str = "pnpm-npmrc";
pub(super) const TOKEN_HELPER: &str = "pnpm-login";
/// The key of a mapping that only a login under `_auth` gives.
pub(super) const IMPLIED: &str = "_auth";

/// In pnpm 11 and later, each of these beats `NPM_CONFIG_USERCONFIG`.
static USERCONFIG: [Redirect; 4] = [
    Redirect::new("PNPM_CONFIG_USERCONFIG", OWN_FILE),
    Redirect::new("pnpm_config_userconfig", OWN_FILE),
    Redirect::new("PNPM_CONFIG_NPMRC_AUTH_FILE", OWN_FILE),
    Redirect::new("pnpm_config_npmrc_auth_file", OWN_FILE),
];

static RC: Reader = npmrc(&[&PNPM]).credential_store();
static AUTH: Reader = npmrc(&[&PNPM]).credential_store();
static MOVED_NPMRC: Reader = npmrc(&[&PNPM]);
static CONFIG: Reader = Reader::new(&[&PNPM], collect_config)
    .syntax(Syntax::Npm)
    .credential_store()
    .aborts(&[&RECENT_PNPM]);
static VARIABLE: Reader = Reader::new(&[&PNPM], collect_variable);

const VARIABLE_PREFIX: &str = "PNPM_CONFIG_";

fn find(scan: &mut Scan<'_>) {
    let config_home = scan.named_by("XDG_CONFIG_HOME").map_or_else(
        || scan.platform_config("Library/Preferences"),
        |_| scan.config_home(),
    );
    let config = config_home.join("pnpm/config.yaml");
    scan.file(&RC, config_home.join("pnpm/rc"));
    scan.file(&AUTH, config_home.join("pnpm/auth.ini"));
    if scan.file(&CONFIG, config.clone())
        && let Some(named) = auth_file_in(scan, &config)
    {
        scan.file(&MOVED_NPMRC, named);
    }
    scan.nearest_file(&CONFIG, "pnpm-workspace.yaml");
    for redirect in &USERCONFIG {
        if let Some(moved) = scan.named_by(redirect.variable) {
            scan.file(&MOVED_NPMRC, moved);
        }
    }
    scan.variables(&VARIABLE, |name| {
        name.to_ascii_uppercase().starts_with(VARIABLE_PREFIX)
    });
}

fn auth_file_in(scan: &Scan<'_>, config: &Location) -> Option<Location> {
    let root = yaml::parse(&scan.text_of(config)?).ok()?;
    let path = Syntax::Npm.expand(root.text_at("npmrcAuthFile")?, &scan.machine.env)?;
    Some(scan.named_in(config, Path::new(&path)))
}

fn collect_config(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    for (key, node) in yaml::parse(text)?.entries() {
        match (key, node.text()) {
            ("registries", _) => {
                for (name, registry) in node.entries() {
                    collect_registry(name, registry, out);
                }
            }
            ("_auth", None) => {
                for (url, scopes) in node.entries() {
                    collect_logins(url, scopes, out);
                }
            }
            // pnpm takes no npmrc keys from here, but a secret under one can leak.
            (_, Some(value)) if key.contains([':', '_']) => {
                out.ignoring_if(true, |out| collect_plain(node.line, key, value, out));
            }
            (_, Some(value)) => collect_plain(node.line, &kebab_case(key), value, out),
            (_, None) => _ = out.setting_from(&SETTINGS, &kebab_case(key), node),
        }
    }
    Ok(())
}

fn collect_variable(value: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let key = out.variable()[VARIABLE_PREFIX.len()..]
        .to_ascii_lowercase()
        .replace('_', "-");
    if SETTINGS[0].iter().any(|(known, _)| *known == key) {
        out.setting(0, &SETTINGS, &key, &[value]);
    }
    Ok(())
}

fn kebab_case(key: &str) -> String {
    let mut kebab = String::new();
    for c in key.chars() {
        if c.is_ascii_uppercase() {
            kebab.push('-');
        }
        kebab.push(c.to_ascii_lowercase());
    }
    kebab
}

/// Either a scope and its URL, or a URL and a table that lists its scopes.
fn collect_registry(name: &str, node: &Node, out: &mut Collector<'_>) {
    if let Some(url) = node.text() {
        return collect_plain(node.line, &registry_key(name), url, out);
    }
    let scopes = node.items_at("scopes");
    if scopes.is_empty() {
        out.inert_address(node.line, name);
    }
    for scope in scopes {
        let key = registry_key(scope.text().unwrap_or_default());
        collect_plain(scope.line, &key, name, out);
    }
}

fn registry_key(scope: &str) -> String {
    match scope {
        "default" | "@" => "registry".to_owned(),
        _ => format!("{scope}:registry"),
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
            credential.key = "_authToken";
            credential.sent_as(Scheme::Bearer).url = url;
        }
    }
}

/// A mapping that a login implies holds only where no other has its scope. Nor does it make a
/// scope's URL the default.
pub(super) fn drop_needless_implied(
    builder: &mut PlanBuilder<'_, '_>,
    mappings: &mut Vec<&Mapping>,
) {
    let stated = || {
        mappings
            .iter()
            .copied()
            .filter(|mapping| mapping.key != IMPLIED)
    };
    let scopes: BTreeSet<_> = stated().map(|mapping| &mapping.scope).collect();
    let urls: BTreeSet<_> = stated()
        .filter_map(Mapping::url)
        .map(|url| url.normal())
        .collect();
    mappings.retain(|mapping| {
        let is_a_scopes_url = mapping.url().is_some_and(|url| urls.contains(url.normal()));
        let gives_way =
            scopes.contains(&mapping.scope) || (mapping.scope.is_none() && is_a_scopes_url);
        let is_needless = mapping.key == IMPLIED && gives_way;
        if is_needless {
            builder.overridden(mapping.entry);
        }
        !is_needless
    });
}

/// pnpm 10 has no variable of its own for a file, so its `rc` goes into the shared one.
pub(super) fn shared_layers<'a>(builder: &mut PlanBuilder<'a, '_>) -> Vec<&'a Source> {
    let mut layers = builder.hidden_sources(&[&RC]);
    if builder.uses_only_others_than(&PNPM) {
        layers.drain(..).for_each(|layer| builder.pass_over(layer));
    }
    layers
}

/// Adds what pnpm 11 and later need besides `DIR/npmrc`.
pub(super) fn complete<'a>(builder: &mut PlanBuilder<'a, '_>, shared: Option<&Npmrc<'a>>) {
    let own_layers = builder.hidden_sources(&[&AUTH, &CONFIG]);
    let moved = builder.sources(&[&MOVED_NPMRC]);
    let outside = builder.view.outside;
    let already_set = || {
        USERCONFIG
            .iter()
            .filter(|redirect| outside.is_set(redirect.variable))
    };
    let is_moved = !moved.is_empty() || already_set().next().is_some();
    if own_layers.is_empty() && !is_moved && !builder.uses(&RECENT_PNPM) {
        return export_settings(builder, None);
    }
    // A file that one of pnpm's own keys names takes the place of ~/.npmrc.
    let mut layers = if moved.is_empty() {
        npm::user_layers(builder)
    } else {
        moved
    };
    layers.extend(own_layers);
    let audience = Audience {
        token_helper: Some(builder.path(TOKEN_HELPER)),
        ..Audience::default()
    };
    let own = render(builder, &layers, audience);
    if let Some(own) = &own
        && (is_moved || shared.is_none_or(|shared| shared.text != own.text))
    {
        if own.text.contains(":tokenHelper=") {
            builder.script(TOKEN_HELPER, "printf 'Basic %s' \"$(printenv \"$1\")\"\n");
        }
        builder.write(OWN_FILE, &own.text);
        builder.redirect(&USERCONFIG[0]);
        for other in already_set().filter(|other| other.variable != USERCONFIG[0].variable) {
            builder.overwrite(other);
        }
        keep_config_above_npmrc(builder, own);
    }
    export_settings(builder, own.as_ref());
}

/// `config.yaml` outranks the project's `.npmrc`, and no npmrc of ours does.
fn keep_config_above_npmrc<'a>(builder: &mut PlanBuilder<'a, '_>, own: &Npmrc<'a>) {
    let scopes_in = |reader: &Reader| {
        let project = builder.above_user(&[reader]);
        let mappings = project.into_iter().flat_map(|source| &source.mappings);
        mappings
            .map(|mapping| (&mapping.scope, &mapping.target))
            .collect::<BTreeMap<_, _>>()
    };
    let (in_npmrc, in_workspace) = (scopes_in(&NPMRC), scopes_in(&CONFIG));
    let contested = own.mappings.iter().find(|mapping| {
        let is_outranked = in_npmrc
            .get(&mapping.scope)
            .is_some_and(|&target| *target != mapping.target);
        let is_in_config =
            builder.view.source_of(mapping.entry).is(&CONFIG) && mapping.key != IMPLIED;
        is_in_config && is_outranked && !in_workspace.contains_key(&mapping.scope)
    });
    if let Some(mapping) = contested {
        let action = "map those packages under registries in pnpm-workspace.yaml".to_owned();
        let ways = vec![(
            action,
            "That outranks both files, inside and outside.".to_owned(),
        )];
        let why = "config.yaml outranks the project's .npmrc, and no redirect does";
        builder.unreached(
            &RECENT_PNPM,
            mapping.entry,
            mapping.host.as_ref(),
            why,
            ways,
        );
    }
}

/// pnpm 11 and later take no setting from an npmrc. A variable would outrank the project's file.
fn export_settings<'a>(builder: &mut PlanBuilder<'a, '_>, own: Option<&Npmrc<'a>>) {
    let hidden = builder.hidden_sources(&[&CONFIG]);
    let mut settings = builder.settings(&hidden, npm::CA_FILE);
    // Whoever turns scripts off for npm does not expect them to run here.
    if let Some(own) = own
        && builder.uses(&RECENT_PNPM)
        && let Some(entry) = own.ignores_scripts(builder)
    {
        let configs = builder.sources(&[&CONFIG]);
        let mut in_configs = configs.iter().flat_map(|source| &source.settings);
        if !in_configs.any(|setting| setting.key == "ignore-scripts") {
            settings.extend(
                own.settings
                    .iter()
                    .filter(|(setting, _)| setting.entry.id == entry.id)
                    .cloned(),
            );
        }
    }
    let mut settings = builder.left_open_by_project(&[&CONFIG], settings);
    let variables = builder.sources(&[&VARIABLE]);
    let by_variable: BTreeSet<&str> = variables
        .iter()
        .flat_map(|own| &own.settings)
        .map(|own| own.key)
        .collect();
    settings.retain(|(setting, _)| !by_variable.contains(setting.key));
    let stripped = builder.hidden_sources(&[&VARIABLE]);
    settings.extend(builder.settings(&stripped, npm::CA_FILE));

    for (setting, values) in settings {
        if setting.is_minor || matches!(setting.kind, Kind::Pem | Kind::Address) {
            continue;
        }
        let value = if setting.is_list {
            serde_json::Value::from(values).to_string()
        } else {
            values.concat()
        };
        builder.export_text(
            &format!("{VARIABLE_PREFIX}{}", env_name(setting.key)),
            &value,
        );
    }
}
