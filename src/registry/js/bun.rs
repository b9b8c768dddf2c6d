//! Bun ignores `NPM_CONFIG_USERCONFIG`. Only `XDG_CONFIG_HOME` moves its files, and that moves other tools' too.

use super::npm::{self, CA_FILE, NPMRC, npmrc};
use super::npmrc_writer::render;
use super::{deno, scope_of};
use crate::plan::{Draft, Redirect};
use crate::registry::Kind::{Amount, CaFile, Choice, Flag, Names, Pem};
use crate::registry::{Allowed, Client, Collector, Format, Owner, Reach, Scan, Source, Support};
use crate::secret::template::Syntax;
use crate::syntax::{Node, Problem, toml};

pub static BUN: Client = super::client(&["bun"], "Bun", |usage| {
    usage.has_any(&["bun.lock", "bun.lockb", "bunfig.toml"]) || usage.pinned_version("bun").is_some()
});

pub static SUPPORT: Support =
    Support { clients: &[&BUN], find, project, files: &[NPMRC_FILE, BUNFIG_FILE], redirects: &[&CONFIG_HOME] };

const FOLDER: &str = "config-home";
const NPMRC_FILE: &str = "config-home/.npmrc";
const BUNFIG_FILE: &str = "config-home/.bunfig.toml";

static CONFIG_HOME: Redirect = Redirect::new("XDG_CONFIG_HOME", FOLDER);

static OWN_NPMRC: Format = npmrc(&[&BUN]);
static BUNFIG: Format = Format { syntax: Syntax::Shell, is_credential_store: true, ..Format::new(&[&BUN], collect) };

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
    scan.file(&BUNFIG, scan.home(".bunfig.toml").shadowed_if(config_home.is_some()));
    scan.project_file(&BUNFIG, "bunfig.toml");
}

fn collect(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    for (key, node) in toml::parse(text)?.entries_at("install") {
        match key {
            "registry" => collect_registry(node, None, out),
            "scopes" => node.entries().for_each(|(scope, node)| collect_registry(node, Some(scope_of(scope)), out)),
            _ => _ = out.setting_from(&SETTINGS, key, node),
        }
    }
    Ok(())
}

/// A registry is a URL, or a table with `url` and a login.
fn collect_registry(node: &Node, scope: Option<String>, out: &mut Collector<'_>) {
    let mut owner = Owner::Default;
    if let Some(url) = node.text().or(node.text_at("url")) {
        let mapping = out.mapping(node.line, "registry", url, if scope.is_some() { Reach::Some } else { Reach::All });
        if let Some(scope) = scope {
            mapping.scoped(&scope).named(Some(&scope));
            owner = Owner::Name(scope);
        }
    }
    out.credential_at(node, "token", &owner);
    out.credential_at(node, "password", &owner);
}

fn project(draft: &mut Draft<'_, '_>) {
    let (hidden_bunfig, own_npmrc) = (draft.hidden_sources(&[&BUNFIG]), draft.sources(&[&OWN_NPMRC]));
    if hidden_bunfig.is_empty() && own_npmrc.is_empty() && !draft.uses(&BUN) {
        return;
    }
    let layers = [hidden_bunfig.clone(), npm::layers(draft), own_npmrc].concat();
    let Some(npmrc) = render(draft, &layers) else { return };
    let is_accepted = draft.scene.usage.names(&BUN);
    draft.offer(NPMRC_FILE, &npmrc.text, is_accepted);
    if !hidden_bunfig.is_empty() {
        let bunfig = render_settings(draft, &hidden_bunfig);
        draft.offer(BUNFIG_FILE, &bunfig, is_accepted);
    }
    if is_accepted {
        link_other_tools(draft);
        draft.redirect(&CONFIG_HOME);
    } else if let Some(missing) = npmrc.missing_from_project(draft, &[&NPMRC, &BUNFIG]) {
        let effect = "Moves XDG_CONFIG_HOME to a folder with Bun's files and links to everything else in the real one.";
        let ways = vec![("add --client bun".to_owned(), effect.to_owned()), deno::append_to_project(draft, NPMRC_FILE)];
        draft.unreached(&BUN, missing, "it ignores NPM_CONFIG_USERCONFIG", ways);
    }
}

fn render_settings<'a>(draft: &mut Draft<'a, '_>, sources: &[&'a Source]) -> String {
    let lines = draft
        .settings(sources, CA_FILE)
        .into_iter()
        .map(|(setting, values)| format!("{} = {}\n", setting.key, setting.literal(&values)));
    "[install]\n".to_owned() + &lines.collect::<String>()
}

fn link_other_tools(draft: &mut Draft<'_, '_>) {
    let machine = draft.scene.machine;
    let real = machine.path_from(CONFIG_HOME.variable, ".config");
    for name in
        machine.files.list(&real).into_iter().filter(|name| ![".npmrc", ".bunfig.toml"].contains(&name.as_str()))
    {
        draft.link(format!("{FOLDER}/{name}"), real.join(name));
    }
    let readable_bunfig = draft.sources(&[&BUNFIG]).into_iter().find(|source| !draft.is_hidden(source));
    if let Some(path) = readable_bunfig.and_then(Source::path) {
        draft.link(BUNFIG_FILE.to_owned(), path.to_owned());
    }
}
