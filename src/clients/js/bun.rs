//! Reads and projects Bun's `.npmrc` and bunfig. Only `XDG_CONFIG_HOME` redirects both in every
//! version, and that variable affects other tools too.

use std::collections::BTreeMap;

use super::clients::BUN;
use super::npmrc::sources::{
    BUN_NPMRC, CA_FILE, NPMRC, UNMOVED, USERCONFIG, user_layers, userconfig_lines,
};
use super::npmrc::writer::{Audience, Npmrc, render};
use super::scope_of;
use crate::clients::logins::TOKEN_USER;
use crate::clients::wrapper;
use crate::model::Kind::{Amount, CaFile, Choice, Flag, Folder, Names, Path, Pem};
use crate::model::{Credential, Owner, Reach, Source, SourceList};
use crate::projection::{ClientSpec, Form, Kept, Projector, Redirect, SandboxView, TokenInput};
use crate::scan::{ANY_SWITCH, Allowed, Collector, Reader, Scan};
use crate::secret::CleanUrl;
use crate::secret::template::Syntax;
use crate::syntax::json::quote;
use crate::syntax::text::Decoding;
use crate::syntax::{Node, Problem, toml};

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
const WITH_OUR_CONFIG: &str = "export XDG_CONFIG_HOME=\"$dir/config-home\"\n";

/// An agent that installs its plugins with a bundled Bun, which bypasses any wrapper.
const BUNDLING_AGENT: &str = "opencode";

static CONFIG_HOME: Redirect = Redirect::new("XDG_CONFIG_HOME", FOLDER);

static BUNFIG: Reader = Reader::new(&[&BUN], collect)
    .decoding(Decoding::StrictAnyUnicode)
    .syntax(Syntax::Shell)
    .credential_store();

#[rustfmt::skip]
const SETTINGS: Allowed = [
    &[
        ANY_SWITCH,
        ("install.ignoreScripts install.exact install.frozenLockfile", Flag),
        ("install.minimumReleaseAge", Amount),
        ("install.minimumReleaseAgeExcludes install.security.scanner", Names),
        ("install.cafile", CaFile),
        ("install.ca", Pem),
        ("install.linker", Choice(&["hoisted", "isolated"])),
    ],
    &[
        ("telemetry", Flag),
        ("install.concurrentScripts", Amount),
        ("install.cache install.cache.dir", Folder),
        ("install.globalDir install.globalBinDir", Path),
        ("install.auto", Choice(&["auto", "force", "disable", "fallback"])),
        ("install.prefer", Choice(&["online", "offline", "latest"])),
        ("install.lockfile.print", Choice(&["yarn"])),
        ("logLevel install.logLevel", Choice(&["debug", "info", "warn", "error"])),
    ],
];

fn find(scan: &mut Scan<'_>) {
    let config_home = scan.named_by(CONFIG_HOME.variable);
    if let Some(folder) = &config_home {
        scan.file(&BUN_NPMRC, folder.join(".npmrc"));
        scan.file(&BUNFIG, folder.join(".bunfig.toml"));
    }
    let usual = scan.home(".bunfig.toml");
    scan.file(&BUNFIG, usual.shadowed_if(config_home.is_some()));
    scan.project_files(&BUNFIG, "bunfig.toml");
}

fn collect(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let root = toml::parse(text)?;
    for (key, node) in root.entries_at("install") {
        match key {
            "registry" => collect_registry(node, None, out),
            "scopes" => {
                for (scope, registry) in node.entries() {
                    collect_registry(registry, Some(&scope_of(scope)), out);
                }
            }
            _ => out.settings_below(&SETTINGS, &format!("install.{key}"), node),
        }
    }
    for (key, node) in root.entries().filter(|(key, _)| *key != "install") {
        out.settings_below(&SETTINGS, key, node);
    }
    Ok(())
}

/// Collects one bunfig registry, which is either a URL or a table with `url` and a login.
fn collect_registry(node: &Node, scope: Option<&str>, out: &mut Collector<'_>) {
    let mut owner = Owner::Default;
    if let Some(url) = node.text().or(node.text_at("url")) {
        let mapping = out.mapping(node.line, "registry", url, Reach::all_if(scope.is_none()));
        if let Some(scope) = scope {
            mapping.scoped(scope).named(Some(scope));
            owner = Owner::named(scope);
        }
    }
    out.token_and_password(node, owner);
}

fn project(projector: &mut Projector<'_>) {
    let view = projector.view;
    let hidden_bunfig = view.hidden_sources(&[&BUNFIG]);
    let own_npmrc = view.users_sources(&[&BUN_NPMRC]);
    let layers = [
        hidden_bunfig.clone(),
        view.users_sources(&[&UNMOVED]),
        user_layers(view),
        own_npmrc.clone(),
    ]
    .concat();
    if layers.is_empty() && !projector.forwards_tokens() {
        return;
    }
    let may_run = view.may_run(&BUN);
    if !may_run && hidden_bunfig.is_empty() && own_npmrc.is_empty() {
        return;
    }
    let audience = Audience {
        needs_exact_keys: true,
        foreign_format: Some(&BUNFIG),
        ..Audience::default()
    };
    let Some(npmrc) = render(projector, &layers, audience) else {
        return;
    };
    let bunfig = (!hidden_bunfig.is_empty()).then(|| render_bunfig(projector, &hidden_bunfig));
    let in_bunfig = hidden_bunfig.settings().find(|own| own.can_be_carried());
    let loss = npmrc.first_loss(view, &[&NPMRC, &UNMOVED, &BUN_NPMRC, &BUNFIG]);
    let loss = loss.or(in_bunfig.map(|setting| setting.entry));
    let is_displaced = !own_npmrc.is_empty() && projector.has_exported(USERCONFIG.variable);

    let lines = WITH_OUR_CONFIG.to_owned() + &userconfig_lines(NPMRC_FILE);
    let is_wrapped = may_run
        && (loss.is_some() || is_displaced)
        && wrapper::set_for(projector, &WRAPPERS, &lines);
    // Setting XDG_CONFIG_HOME also reaches a Bun that is started by its full path.
    let is_named = view.usage.names(&BUN) && !(is_wrapped && view.is_under_run());
    let may_miss_wrapper = !is_wrapped
        || view.outside.has_program(BUNDLING_AGENT)
        || wrapper::misses_first_command(view);
    let moves_config_home = is_named || (may_miss_wrapper && loses_own_mapping(view, &npmrc));
    let is_reached = is_wrapped || moves_config_home;
    projector.offer(NPMRC_FILE, &npmrc.text, is_reached);
    if let Some(bunfig) = bunfig {
        projector.offer(BUNFIG_FILE, &bunfig, is_reached);
    }
    if moves_config_home {
        projector.redirect(&CONFIG_HOME);
    }
    if is_reached {
        link_other_tools(projector);
    } else if let Some(entry) = loss {
        let effect = "Points XDG_CONFIG_HOME at Bun's generated config, with symlinks to your other configs.";
        let ways = vec![
            ("add --client bun".to_owned(), effect.to_owned()),
            wrapper::by_run(),
        ];
        projector.unreached(&BUN, entry, wrapper::NO_WRAPPER, ways);
        projector.stop_unreached(
            &BUN,
            entry,
            "BUN_CONFIG_REGISTRY",
            CleanUrl::dead_end().spelled(),
        );
    }
}

/// Whether a private mapping is hidden in a file that only Bun reads, so that npm's projection lacks it.
fn loses_own_mapping(view: &SandboxView<'_>, npmrc: &Npmrc<'_>) -> bool {
    npmrc.mappings.iter().any(|mapping| {
        let source = view.source_of(mapping.entry);
        let is_buns = source.is(&BUNFIG) || source.is(&BUN_NPMRC);
        is_buns && mapping.is_private && view.is_hidden(source)
    })
}

/// Renders the projected bunfig. It repeats the npmrc's mappings, because a bunfig overrides an
/// npmrc from Bun 1.4 on, but not before.
fn render_bunfig<'a>(projector: &mut Projector<'a>, sources: &[&'a Source]) -> String {
    let (mut top, mut text) = (String::new(), "[install]\n".to_owned());
    for (setting, values) in projector.settings(sources, CA_FILE) {
        let value = setting.literal(&values);
        match setting.key.strip_prefix("install.") {
            Some(key) => text += &format!("{key} = {value}\n"),
            None => top += &format!("{} = {value}\n", setting.key),
        }
    }
    let logins = sources.credentials().filter(|login| !login.is_in_url());
    let logins = BTreeMap::from_iter(logins.map(|login| (login.name(), login)));
    let mut scopes = String::new();
    let winners = projector.winners(sources, |mapping| &mapping.scope);
    for kept in projector.admit_each(&winners, TokenInput::InHeader) {
        let Some(url) = kept.url() else {
            continue;
        };
        // A bunfig cannot express a pre-encoded Basic login, and would override the npmrc that has
        // it.
        if matches!(&kept.token, Some(token) if token.form == Form::Basic) {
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
    top + &text
}

/// Renders the login fields of a bunfig registry: the forwarded token, or else the variable that
/// the original table refers to.
fn login_fields<'a>(
    projector: &mut Projector<'a>,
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

fn link_other_tools(projector: &mut Projector<'_>) {
    let outside = projector.view.outside;
    let real = outside.folder_from(CONFIG_HOME.variable, ".config");
    for name in outside.names_in(&real) {
        if name != ".npmrc" && name != ".bunfig.toml" {
            projector.link(format!("{FOLDER}/{name}"), real.join(name));
        }
    }
    let readable = projector.view.readable_sources(&[&BUNFIG]);
    if let Some(path) = readable.first().and_then(|source| source.path()) {
        projector.link(BUNFIG_FILE.to_owned(), path.to_owned());
    }
}
