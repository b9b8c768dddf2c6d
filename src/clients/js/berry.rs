//! Yarn 2 and later. No variable moves its user file cleanly, so the projected lines go into the project's by hand.

use std::collections::BTreeMap;

use super::by_hand::add_to_project;
use super::npmrc_reader::owner;
use super::npmrc_writer::Npmrc;
use super::yarn::YARN;
use super::{npm, scope_of};
use crate::model::Kind::{Amount, CaFile, Flag, Names};
use crate::model::{Client, Mapping, Owner, Place, ProjectFiles, Reach, Setting, Source};
use crate::plan::{ClientSpec, PlanBuilder, Route};
use crate::scan::Reader;
use crate::scan::{Allowed, Collector, Location, Scan};
use crate::secret::CleanUrl;
use crate::secret::template::Syntax;
use crate::syntax::json::quote;
use crate::syntax::{Node, Problem, yaml};

pub static BERRY: Client = super::client(&["berry", "yarn-berry"], "Yarn Berry", is_shown_by);

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&BERRY],
    find,
    project,
    files: &[FILE, CA_FILE],
    redirects: &[],
};

const FILE: &str = "yarnrc.yml";
const PROJECT_FILE: &str = ".yarnrc.yml";
const CA_FILE: &str = "yarn-ca.pem";

static YARNRC: Reader = Reader::new(&[&BERRY], collect)
    .syntax(Syntax::Berry)
    .credential_store()
    .aborts(&[&BERRY, &YARN]);

#[rustfmt::skip]
const SETTINGS: Allowed = [
    &[
        ("enableScripts", Flag), ("enableStrictSsl", Flag), ("enableHardenedMode", Flag), ("httpsCaFilePath", CaFile),
        ("npmMinimalAgeGate", Amount), ("npmPreapprovedPackages", Names), ("unsafeHttpWhitelist", Names),
    ],
    &[("httpTimeout", Amount), ("httpRetry", Amount), ("enableTelemetry", Flag)],
];

pub(super) fn is_shown_by(usage: &dyn ProjectFiles) -> bool {
    let by_files =
        || usage.has_any(&[".yarnrc.yml"]) || usage.head("yarn.lock", 512).contains("__metadata");
    usage
        .pinned_version("yarn")
        .map_or_else(by_files, |version| version >= 2)
}

fn find(scan: &mut Scan<'_>) {
    scan.file(&YARNRC, scan.home(".yarnrc.yml"));
    if scan.usage.includes(&BERRY) {
        for folder in scan.above_workdir().collect::<Vec<_>>().into_iter().rev() {
            scan.file(
                &YARNRC,
                Location::new(folder.join(".yarnrc.yml"), Place::Workdir),
            );
        }
    }
    scan.project_file(&YARNRC, PROJECT_FILE);
}

fn collect(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let root = yaml::parse(text)?;
    collect_registry(&root, None, out);
    let settings = SETTINGS
        .iter()
        .flat_map(|list| list.iter().map(|(key, _)| *key));
    for key in settings.chain(["npmScopes", "npmRegistries"]) {
        if root.get(key).is_some() {
            out.mark(key);
        }
    }
    for (key, node) in root.entries() {
        match key {
            "npmScopes" => node
                .entries()
                .for_each(|(scope, node)| collect_registry(node, Some(scope_of(scope)), out)),
            "npmRegistries" => {
                for (key, registry) in node.entries() {
                    let (owner, url) = owner(registry.line, key, None, out);
                    collect_login(registry, &owner, url, out);
                }
            }
            "httpProxy" | "httpsProxy" | "npmPublishRegistry" => {
                out.inert_address(node.line, node.text().unwrap_or_default())
            }
            "httpsKeyFilePath" => _ = out.credential_elsewhere(node.line, Owner::Default),
            _ => _ = out.setting_from(&SETTINGS, key, node),
        }
    }
    Ok(())
}

fn collect_registry(table: &Node, scope: Option<String>, out: &mut Collector<'_>) {
    let (mut owner, mut url) = (Owner::Default, None);
    if let Some((node, value)) = table
        .get("npmRegistryServer")
        .and_then(|node| Some((node, node.text()?)))
    {
        let mapping = out.mapping(
            node.line,
            "registry",
            value,
            if scope.is_some() {
                Reach::Some
            } else {
                Reach::All
            },
        );
        if let Some(scope) = scope {
            mapping.scoped(&scope);
            (owner, url) = (Owner::of(mapping.host.clone()), mapping.url().cloned());
        }
    }
    collect_login(table, &owner, url, out);
}

fn collect_login(table: &Node, owner: &Owner, url: Option<CleanUrl>, out: &mut Collector<'_>) {
    for key in ["npmAuthToken", "npmAuthIdent"] {
        if let Some(credential) = out.credential_at(table, key, owner) {
            credential.url.clone_from(&url);
        }
    }
}

fn project(builder: &mut PlanBuilder<'_, '_>) {
    if !builder.uses(&BERRY)
        && builder
            .view
            .sources()
            .iter()
            .all(|source| !source.is(&YARNRC))
    {
        return;
    }
    let mut sources = builder.hidden_sources(&[&YARNRC]);
    let has_own_mappings = builder
        .sources(&[&YARNRC])
        .iter()
        .any(|source| !source.mappings.is_empty());
    let mut settings = builder.settings(&sources, CA_FILE);
    // Berry reads no npmrc, but whoever has only that expects its mappings to hold for the project.
    if !has_own_mappings && builder.uses(&BERRY) {
        sources.splice(
            0..0,
            npm::user_layers(builder)
                .into_iter()
                .filter(|source| builder.is_hidden(source)),
        );
    }
    let mut tokens = references(builder, &sources);
    let winners = builder.winners(&sources, |mapping| &mapping.scope);
    let mappings: Vec<&Mapping> = builder
        .admit_each(&winners, Route::Referenced)
        .iter()
        .map(|kept| kept.mapping)
        .collect();
    let in_effect = [
        builder.sources(&[&YARNRC]),
        builder.project_sources(&[&YARNRC]),
    ]
    .concat()
    .into_iter()
    .flat_map(|source| &source.mappings);
    let mut logins = BTreeMap::new();
    for mapping in mappings.iter().copied().chain(in_effect) {
        let (Some(host), Some(url)) = (&mapping.host, mapping.url()) else {
            continue;
        };
        if let Some(token) = builder.token(
            builder.view.source_of(mapping.entry),
            host,
            Route::Referenced,
        ) {
            tokens.insert(registry_key(url), ("npmAuthToken", token.variable));
        }
        // Unlike npm, Berry sends no token that is keyed to a parent of the registry's path.
        let key = registry_key(url) + "/";
        if let Some(nearest) = key
            .rmatch_indices('/')
            .find_map(|(at, _)| tokens.get(&key[..at]))
            .cloned()
        {
            tokens.insert(registry_key(url), nearest);
            logins.insert(host, mapping.entry);
        }
    }
    // What the project sets outranks the user's file, so it is left as it is.
    let project = builder.project_sources(&[&YARNRC]);
    let project_sets = |key: &str| project.iter().any(|source| source.marks.contains(&key));
    let taken: Vec<_> = builder
        .project_sources(&[&YARNRC])
        .iter()
        .flat_map(|source| &source.mappings)
        .map(|own| &own.scope)
        .collect();
    let free: Vec<&Mapping> = mappings
        .iter()
        .copied()
        .filter(|mapping| !taken.contains(&&mapping.scope))
        .collect();
    settings.retain(|(setting, _)| !project_sets(setting.key));
    let mut text = render(&free, &tokens);
    text.extend(
        settings
            .iter()
            .map(|(setting, values)| setting.yaml_line(values)),
    );
    let clash = text
        .lines()
        .filter_map(|line| line.strip_suffix(':'))
        .any(project_sets);
    builder.offer(FILE, &text, false);
    let stops_scripts = |(setting, values): &(&Setting, Vec<String>)| {
        setting.key == "enableScripts" && values == &["false"]
    };
    if builder.uses(&BERRY) && settings.iter().any(stops_scripts) {
        builder.export_text("YARN_ENABLE_SCRIPTS", "false");
    }
    let lost_setting = settings
        .iter()
        .find(|kept| !kept.0.is_minor && !stops_scripts(kept));
    let lost_address = Npmrc {
        text,
        mappings,
        settings: Vec::new(),
        logins,
    }
    .missing_from_project(builder, &[&YARNRC]);
    if let Some(missing) = lost_address.or(lost_setting.map(|(setting, _)| (setting.entry, None))) {
        let way = add_to_project(builder, FILE, PROJECT_FILE, clash);
        builder.unreached(
            &BERRY,
            missing,
            "no variable moves its user file without dropping the project's",
            vec![way],
        );
    }
}

type Tokens = BTreeMap<String, (&'static str, String)>;

fn registry_key(url: &CleanUrl) -> String {
    url.normal()
        .trim_end_matches('/')
        .split_once(':')
        .map_or("", |(_, key)| key)
        .to_owned()
}

/// Each under `npmRegistries`, since a token anywhere else follows a project's remapping.
fn references<'a>(builder: &mut PlanBuilder<'a, '_>, sources: &[&'a Source]) -> Tokens {
    let mut tokens = Tokens::new();
    let for_all = sources
        .iter()
        .flat_map(|source| &source.mappings)
        .rfind(|mapping| mapping.reach == Reach::All)
        .and_then(Mapping::url);
    for credential in sources.iter().flat_map(|source| &source.credentials) {
        let field = if credential.key == "_authToken" {
            "npmAuthToken"
        } else {
            credential.key
        };
        let url = credential
            .url
            .as_ref()
            .or(for_all.filter(|_| credential.owner == Owner::Default));
        if let Some(url) = url.filter(|_| field.starts_with("npmAuth"))
            && let Some(variable) = builder.reference(credential)
        {
            tokens.insert(registry_key(url), (field, variable.to_owned()));
        }
    }
    tokens
}

fn render(mappings: &[&Mapping], tokens: &Tokens) -> String {
    let (mut default, mut scopes, mut registries) = (String::new(), String::new(), String::new());
    for (mapping, url) in mappings.iter().filter_map(|mapping| {
        Some((
            mapping,
            quote(mapping.url()?.normal().trim_end_matches('/')),
        ))
    }) {
        match &mapping.scope {
            Some(scope) => {
                scopes += &format!("  {}:\n    npmRegistryServer: {url}\n", quote(&scope[1..]))
            }
            None => default = format!("npmRegistryServer: {url}\n"),
        }
    }
    // With `:-`, Berry does not stop for those who lack the variable.
    for (key, (field, variable)) in tokens {
        registries += &format!(
            "  {}:\n    npmAlwaysAuth: true\n    {field}: \"${{{variable}:-}}\"\n",
            quote(key)
        );
    }
    let section = |title: &str, body: String| {
        if body.is_empty() {
            body
        } else {
            format!("{title}:\n{body}")
        }
    };
    default + &section("npmScopes", scopes) + &section("npmRegistries", registries)
}
