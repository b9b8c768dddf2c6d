//! Bun. Only `XDG_CONFIG_HOME` moves both of its files in every version, and that moves other
//! tools' too.

use std::collections::BTreeMap;

use super::npm::{self, CA_FILE, NPMRC, npmrc};
use super::npmrc_writer::{Audience, Loss, Npmrc, render};
use super::{reach_of, scope_of};
use crate::clients::{TOKEN_USER, wrapper};
use crate::model::Kind::{Amount, CaFile, Choice, Flag, Names, Pem};
use crate::model::{Client, Credential, Owner, Source};
use crate::projection::{Channel, ClientSpec, Form, Kept, Projector, Redirect};
use crate::scan::{Allowed, Collector, Reader, Scan};
use crate::secret::template::Syntax;
use crate::syntax::json::quote;
use crate::syntax::text::Decoding;
use crate::syntax::{Node, Problem, toml};

pub static BUN: Client = Client {
    is_shown_by: |project| {
        project.has_any(&["bun.lock", "bun.lockb", "bunfig.toml"])
            || project.pinned_version("bun").is_some()
    },
    root_files: &["bun.lock", "bun.lockb"],
    ..super::client(&["bun"], "Bun")
};

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&BUN],
    find,
    project,
    files: &[NPMRC_FILE, BUNFIG_FILE, WRAPPERS[0], WRAPPERS[1]],
    redirects: &[&CONFIG_HOME],
};

const FOLDER: &str = "config-home";
const NPMRC_FILE: &str = "config-home/.npmrc";
const BUNFIG_FILE: &str = "config-home/.bunfig.toml";
const WRAPPERS: [&str; 2] = ["bin/bun", "bin/bunx"];
const WITH_OUR_CONFIG: &str =
    "export XDG_CONFIG_HOME=\"$dir/config-home\"\nexec \"$real\" \"$@\"\n";

static CONFIG_HOME: Redirect = Redirect::new("XDG_CONFIG_HOME", FOLDER);

static OWN_NPMRC: Reader = npmrc(&[&BUN]).credential_store();
static BUNFIG: Reader = Reader::new(&[&BUN], collect)
    .decoding(Decoding::StrictAnyUnicode)
    .syntax(Syntax::Shell)
    .credential_store();

#[rustfmt::skip]
const SETTINGS: Allowed = [
    &[
        ("ignoreScripts", Flag), ("minimumReleaseAge", Amount), ("minimumReleaseAgeExcludes", Names),
        ("cafile", CaFile), ("ca", Pem), ("exact", Flag), ("frozenLockfile", Flag),
        ("linker", Choice(&["hoisted", "isolated"])), ("security.scanner", Names),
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
    scan.project_files(&BUNFIG, "bunfig.toml");
}

fn collect(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    for (key, node) in toml::parse(text)?.entries_at("install") {
        match (key, node.get("scanner")) {
            ("registry", _) => collect_registry(node, None, out),
            ("scopes", _) => {
                for (scope, registry) in node.entries() {
                    collect_registry(registry, Some(&scope_of(scope)), out);
                }
            }
            ("security", Some(scanner)) => {
                _ = out.setting_from(&SETTINGS, "security.scanner", scanner)
            }
            _ => _ = out.setting_from(&SETTINGS, key, node),
        }
    }
    Ok(())
}

/// A registry is a URL, or a table with `url` and a login.
fn collect_registry(node: &Node, scope: Option<&str>, out: &mut Collector<'_>) {
    let mut owner = Owner::Default;
    if let Some(url) = node.text().or(node.text_at("url")) {
        let mapping = out.mapping(node.line, "registry", url, reach_of(scope));
        if let Some(scope) = scope {
            mapping.scoped(scope).named(Some(scope));
            owner = Owner::named(scope);
        }
    }
    out.token_and_password(node, owner);
}

/// The `.npmrc` in `XDG_CONFIG_HOME`. Newer versions read `NPM_CONFIG_USERCONFIG` in its place.
pub(super) fn own_npmrc<'a>(projector: &Projector<'a, '_>) -> Vec<&'a Source> {
    projector.sources(&[&OWN_NPMRC])
}

fn project(projector: &mut Projector<'_, '_>) {
    let hidden_bunfig = projector.hidden_sources(&[&BUNFIG]);
    if hidden_bunfig.is_empty() && own_npmrc(projector).is_empty() && !projector.uses(&BUN) {
        return;
    }
    let layers = [
        hidden_bunfig.clone(),
        npm::user_layers(projector),
        own_npmrc(projector),
    ]
    .concat();
    let audience = Audience {
        needs_exact_keys: projector.uses(&BUN),
        ..Audience::default()
    };
    let Some(npmrc) = render(projector, &layers, audience) else {
        return;
    };
    let loss = first_loss(projector, &npmrc, &hidden_bunfig);
    let is_named = projector.view.usage.names(&BUN);
    let is_wrapped = !is_named
        && projector.uses(&BUN)
        && loss.is_some_and(|(entry, _)| wrapper::is_allowed(projector, entry))
        && WRAPPERS
            .iter()
            .all(|name| wrapper::wrap(projector, name, WITH_OUR_CONFIG));
    projector.offer(NPMRC_FILE, &npmrc.text, is_named || is_wrapped);
    if !hidden_bunfig.is_empty() {
        let bunfig = render_bunfig(projector, &hidden_bunfig);
        projector.offer(BUNFIG_FILE, &bunfig, is_named || is_wrapped);
    }
    if is_named || is_wrapped {
        link_other_tools(projector);
    }
    if is_named {
        projector.redirect(&CONFIG_HOME);
    } else if !is_wrapped && let Some((entry, host)) = loss {
        let effect = "Moves XDG_CONFIG_HOME to a folder with Bun's files and links to everything else in the real one.";
        let ways = vec![
            ("add --client bun".to_owned(), effect.to_owned()),
            wrapper::by_run(),
        ];
        let why = if projector.view.source_of(entry).is(&BUNFIG) {
            "no variable of its own moves .bunfig.toml"
        } else {
            "older versions ignore NPM_CONFIG_USERCONFIG"
        };
        projector.unreached(&BUN, entry, host, why, ways);
    }
}

/// A registry, a login, the guard against scripts, or a setting of the bunfig.
fn first_loss<'a>(
    projector: &mut Projector<'a, '_>,
    npmrc: &Npmrc<'a>,
    hidden_bunfig: &[&'a Source],
) -> Option<Loss<'a>> {
    if let Some(loss) = npmrc.first_loss(projector, &[&NPMRC, &BUNFIG]) {
        return Some(loss);
    }
    let project = projector.above_user(&[&NPMRC]);
    let mut projects_settings = project.iter().flat_map(|source| &source.settings);
    if !projects_settings.any(|setting| setting.key == "ignore-scripts")
        && let Some(entry) = npmrc.ignores_scripts(projector)
    {
        return Some((entry, None));
    }
    let setting = hidden_bunfig
        .iter()
        .flat_map(|source| &source.settings)
        .next()?;
    Some((setting.entry, None))
}

/// The mappings stay in a bunfig too: from Bun 1.4 on it outranks an npmrc, and before that it did
/// not.
fn render_bunfig<'a>(projector: &mut Projector<'a, '_>, sources: &[&'a Source]) -> String {
    let mut text = "[install]\n".to_owned();
    let mut security = String::new();
    for (setting, values) in projector.settings(sources, CA_FILE) {
        let value = setting.literal(&values);
        match setting.key.strip_prefix("security.") {
            Some(key) => security += &format!("\n[install.security]\n{key} = {value}\n"),
            None => text += &format!("{} = {value}\n", setting.key),
        }
    }
    let credentials = sources.iter().flat_map(|source| &source.credentials);
    let logins: BTreeMap<Option<&str>, &Credential> = credentials
        .filter(|login| !login.is_in_url())
        .map(|login| (login.name(), login))
        .collect();
    let mut scopes = String::new();
    let winners = projector.winners(sources, |mapping| &mapping.scope);
    for kept in projector.admit_each(&winners, Channel::InHeader) {
        let Some(url) = kept.mapping.url() else {
            continue;
        };
        // A bunfig cannot spell such a login, and would outrank the npmrc that does.
        if kept
            .token
            .as_ref()
            .is_some_and(|token| token.form == Form::Basic)
        {
            continue;
        }
        let own_login = logins.get(&kept.mapping.scope.as_deref()).copied();
        let login = login_fields(projector, &kept, own_login).unwrap_or_default();
        let registry = format!("{{ url = {}{login} }}", quote(url.normal()));
        match &kept.mapping.scope {
            Some(scope) => scopes += &format!("{} = {registry}\n", quote(scope)),
            None => text += &format!("registry = {registry}\n"),
        }
    }
    if !scopes.is_empty() {
        text += &format!("\n[install.scopes]\n{scopes}");
    }
    text + &security
}

/// The forwarded token, or else what the mapping's own table refers to.
fn login_fields<'a>(
    projector: &mut Projector<'a, '_>,
    kept: &Kept<'a>,
    own: Option<&'a Credential>,
) -> Option<String> {
    if let Some(token) = &kept.token {
        return Some(format!(", token = \"${}\"", token.variable));
    }
    let own = own?;
    let token = projector.reference(own)?;
    let mut fields = format!(", {} = \"${}\"", own.key, token.variable);
    if own.key == "password" {
        let user = token.user_in_file(TOKEN_USER, |variable| format!("${variable}"));
        fields += &format!(", username = {}", quote(&user));
    }
    Some(fields)
}

fn link_other_tools(projector: &mut Projector<'_, '_>) {
    let outside = projector.view.outside;
    let real = outside.folder_from(CONFIG_HOME.variable, ".config");
    for name in outside.names_in(&real) {
        if name != ".npmrc" && name != ".bunfig.toml" {
            projector.link(format!("{FOLDER}/{name}"), real.join(name));
        }
    }
    let bunfigs = projector.sources(&[&BUNFIG]);
    let readable = bunfigs
        .into_iter()
        .find(|source| !projector.is_hidden(source));
    if let Some(path) = readable.and_then(Source::path) {
        projector.link(BUNFIG_FILE.to_owned(), path.to_owned());
    }
}
