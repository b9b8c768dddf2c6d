//! Bun. Only `XDG_CONFIG_HOME` moves both of its files in every version, and that moves other tools' too.

use super::npm::{CA_FILE, NPMRC, npmrc};
use super::npmrc_writer::render;
use super::{npm, scope_of};
use crate::model::Kind::{Amount, CaFile, Choice, Flag, Names, Pem};
use crate::model::{Client, Owner, Reach, Source};
use crate::plan::{ClientSpec, Kept, PlanBuilder, Redirect, Route};
use crate::scan::Reader;
use crate::scan::{Allowed, Collector, Scan};
use crate::secret::template::Syntax;
use crate::syntax::json::quote;
use crate::syntax::text::Decoding;
use crate::syntax::{Cause, Node, Problem, toml};

pub static BUN: Client = super::client(&["bun"], "Bun", |usage| {
    usage.has_any(&["bun.lock", "bun.lockb", "bunfig.toml"])
        || usage.pinned_version("bun").is_some()
});

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&BUN],
    find,
    project,
    files: &[NPMRC_FILE, BUNFIG_FILE],
    redirects: &[&CONFIG_HOME],
};

const FOLDER: &str = "config-home";
const NPMRC_FILE: &str = "config-home/.npmrc";
const BUNFIG_FILE: &str = "config-home/.bunfig.toml";
const BUNFIG_IS_FIXED: &str = "no variable of its own moves .bunfig.toml";

static CONFIG_HOME: Redirect = Redirect::new("XDG_CONFIG_HOME", FOLDER);

static OWN_NPMRC: Reader = npmrc(&[&BUN]);
static BUNFIG: Reader = Reader::new(&[&BUN], collect)
    .decoding(Decoding::AnyUnicode)
    .syntax(Syntax::Shell)
    .credential_store();

#[rustfmt::skip]
const SETTINGS: Allowed = [
    &[
        ("ignoreScripts", Flag), ("minimumReleaseAge", Amount), ("minimumReleaseAgeExcludes", Names), ("cafile", CaFile),
        ("ca", Pem), ("exact", Flag), ("frozenLockfile", Flag), ("linker", Choice(&["hoisted", "isolated"])),
    ],
    &[],
];

fn find(scan: &mut Scan<'_>) {
    let config_home = scan.named_by(CONFIG_HOME.variable);
    if let Some(folder) = &config_home {
        scan.file(&OWN_NPMRC, folder.join(".npmrc"));
        scan.file(&BUNFIG, folder.join(".bunfig.toml"));
    }
    scan.file(
        &BUNFIG,
        scan.home(".bunfig.toml").shadowed_if(config_home.is_some()),
    );
    scan.project_file(&BUNFIG, "bunfig.toml");
}

fn collect(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    if text.contains(char::REPLACEMENT_CHARACTER) {
        return Err(Cause::Encoding("not UTF-8, perhaps Latin-1").into());
    }
    for (key, node) in toml::parse(text)?.entries_at("install") {
        match key {
            "registry" => collect_registry(node, None, out),
            "scopes" => node
                .entries()
                .for_each(|(scope, node)| collect_registry(node, Some(scope_of(scope)), out)),
            _ => _ = out.setting_from(&SETTINGS, key, node),
        }
    }
    Ok(())
}

/// A registry is a URL, or a table with `url` and a login.
fn collect_registry(node: &Node, scope: Option<String>, out: &mut Collector<'_>) {
    let mut owner = Owner::Default;
    if let Some(url) = node.text().or(node.text_at("url")) {
        let mapping = out.mapping(
            node.line,
            "registry",
            url,
            if scope.is_some() {
                Reach::Some
            } else {
                Reach::All
            },
        );
        if let Some(scope) = scope {
            mapping.scoped(&scope).named(Some(&scope));
            owner = Owner::named(&scope);
        }
    }
    out.credential_at(node, "token", &owner);
    out.credential_at(node, "password", &owner);
}

/// The `.npmrc` in `XDG_CONFIG_HOME`. Newer versions read `NPM_CONFIG_USERCONFIG` in its place.
pub(super) fn own_npmrc<'a>(builder: &PlanBuilder<'a, '_>) -> Vec<&'a Source> {
    builder.sources(&[&OWN_NPMRC])
}

fn project(builder: &mut PlanBuilder<'_, '_>) {
    let hidden_bunfig = builder.hidden_sources(&[&BUNFIG]);
    if hidden_bunfig.is_empty() && own_npmrc(builder).is_empty() && !builder.uses(&BUN) {
        return;
    }
    let layers = [
        hidden_bunfig.clone(),
        npm::common_layers(builder),
        own_npmrc(builder),
    ]
    .concat();
    let Some(npmrc) = render(builder, &layers) else {
        return;
    };
    let is_accepted = builder.view.usage.names(&BUN);
    builder.offer(NPMRC_FILE, &npmrc.text, is_accepted);
    if !hidden_bunfig.is_empty() {
        let bunfig = render_bunfig(builder, &hidden_bunfig);
        builder.offer(BUNFIG_FILE, &bunfig, is_accepted);
    }
    if is_accepted {
        link_other_tools(builder);
        builder.redirect(&CONFIG_HOME);
        return;
    }
    let effect = "Moves XDG_CONFIG_HOME to a folder with Bun's files and links to everything else in the real one.";
    let accept = ("add --client bun".to_owned(), effect.to_owned());
    let mut project_settings = builder
        .project_sources(&[&NPMRC])
        .into_iter()
        .flat_map(|source| &source.settings);
    let project_decides_scripts = project_settings.any(|setting| setting.key == "ignore-scripts");
    let lost_guard = npmrc
        .ignores_scripts(builder)
        .filter(|_| !project_decides_scripts)
        .map(|entry| (entry, None));
    if let Some(missing) = npmrc
        .missing_from_project(builder, &[&NPMRC, &BUNFIG])
        .or(lost_guard)
    {
        let ways = vec![accept, npmrc.way_into_project(builder, NPMRC_FILE)];
        let why = match builder.view.source_of(missing.0).is(&BUNFIG) {
            true => BUNFIG_IS_FIXED,
            false => "older versions ignore NPM_CONFIG_USERCONFIG",
        };
        builder.unreached(&BUN, missing, why, ways);
    } else if let Some(setting) = hidden_bunfig
        .iter()
        .flat_map(|source| &source.settings)
        .next()
    {
        builder.unreached(&BUN, (setting.entry, None), BUNFIG_IS_FIXED, vec![accept]);
    }
}

/// The mappings stay in a bunfig too: from Bun 1.4 on it outranks an npmrc, and before that it did not.
fn render_bunfig<'a>(builder: &mut PlanBuilder<'a, '_>, sources: &[&'a Source]) -> String {
    let mut text = "[install]\n".to_owned();
    for (setting, values) in builder.settings(sources, CA_FILE) {
        text += &format!("{} = {}\n", setting.key, setting.literal(&values));
    }
    let mut scopes = String::new();
    let winners = builder.winners(sources, |mapping| &mapping.scope);
    for kept in builder.admit_each(&winners, Route::Referenced) {
        let Some(url) = kept.mapping.url() else {
            continue;
        };
        let token =
            token_variable(builder, &kept).map(|variable| format!(", token = \"${variable}\""));
        let registry = format!(
            "{{ url = {}{} }}",
            quote(url.normal()),
            token.unwrap_or_default()
        );
        match &kept.mapping.scope {
            Some(scope) => scopes += &format!("{} = {registry}\n", quote(scope)),
            None => text += &format!("registry = {registry}\n"),
        }
    }
    if scopes.is_empty() {
        text
    } else {
        format!("{text}\n[install.scopes]\n{scopes}")
    }
}

/// The forwarded token's, or else the one that the mapping's own table refers to.
fn token_variable<'a>(builder: &mut PlanBuilder<'a, '_>, kept: &Kept<'a>) -> Option<String> {
    if let Some(token) = &kept.token {
        return Some(token.variable.clone());
    }
    let mut logins = builder
        .view
        .source_of(kept.mapping.entry)
        .credentials
        .iter();
    let own = logins
        .find(|login| login.key == "token" && login.name() == kept.mapping.scope.as_deref())?;
    builder.reference(own).map(str::to_owned)
}

fn link_other_tools(builder: &mut PlanBuilder<'_, '_>) {
    let outside = builder.view.outside;
    let real = outside.folder_from(CONFIG_HOME.variable, ".config");
    for name in outside
        .names_in(&real)
        .into_iter()
        .filter(|name| ![".npmrc", ".bunfig.toml"].contains(&name.as_str()))
    {
        builder.link(format!("{FOLDER}/{name}"), real.join(name));
    }
    let readable_bunfig = builder
        .sources(&[&BUNFIG])
        .into_iter()
        .find(|source| !builder.is_hidden(source));
    if let Some(path) = readable_bunfig.and_then(Source::path) {
        builder.link(BUNFIG_FILE.to_owned(), path.to_owned());
    }
}
