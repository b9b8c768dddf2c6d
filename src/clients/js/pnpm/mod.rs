//! Finds and reads pnpm's configuration: `rc` up to version 10, and `auth.ini` and `config.yaml`
//! from 11 on.

pub mod writer;

use super::clients::{PNPM, RECENT_PNPM};
use super::npmrc::keys::{IMPLIED, SETTINGS, is_known};
use super::npmrc::reader::{collect_plain, scoped_mapping};
use super::npmrc::sources::{PNPM_RC, npmrc};
use crate::model::{Owner, Reach, Scheme};
use crate::projection::Redirect;
use crate::scan::{Collector, Location, Reader, Scan};
use crate::secret::template::Syntax;
use crate::syntax::{Node, Problem, json, yaml};
use crate::text::encoding::mark_capitals;

const OWN_FILE: &str = "pnpm-npmrc";

/// The variables that override `NPM_CONFIG_USERCONFIG` in pnpm 11 and later.
static USERCONFIG: [Redirect; 4] = [
    Redirect::new("PNPM_CONFIG_USERCONFIG", OWN_FILE),
    Redirect::new("pnpm_config_userconfig", OWN_FILE),
    Redirect::new("PNPM_CONFIG_NPMRC_AUTH_FILE", OWN_FILE),
    Redirect::new("pnpm_config_npmrc_auth_file", OWN_FILE),
];

static AUTH: Reader = npmrc(&[&PNPM]).credential_store();
static MOVED_NPMRC: Reader = npmrc(&[&PNPM]);
static CONFIG: Reader = Reader::new(&[&PNPM], collect_config)
    .syntax(Syntax::Npm)
    .credential_store()
    .aborts(&[&RECENT_PNPM]);
static VARIABLE: Reader = Reader::new(&[&PNPM], collect_variable);

const VARIABLE_PREFIX: &str = "PNPM_CONFIG_";

fn find(scan: &mut Scan<'_>) {
    let config_home = scan.platform_config("Library/Preferences");
    let config = config_home.join("pnpm/config.yaml");
    scan.file(&PNPM_RC, config_home.join("pnpm/rc"));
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
    scan.named_in_npmrc(config, root.text_at("npmrcAuthFile")?)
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
            ("npmrcAuthFile", _) => {}
            // pnpm ignores npmrc keys in this file, but a secret under one can still leak.
            (_, Some(value)) if key.contains([':', '_']) => {
                out.ignoring_if(true, |out| collect_plain(node.line, key, value, out));
            }
            (_, Some(value)) => collect_plain(node.line, &mark_capitals(key, '-'), value, out),
            (_, None) => _ = out.setting_from(&SETTINGS, &mark_capitals(key, '-'), node),
        }
    }
    Ok(())
}

fn collect_variable(value: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let spelled = &out.variable()[VARIABLE_PREFIX.len()..];
    let key = spelled.to_ascii_lowercase();
    if key.starts_with("//") {
        collect_plain(0, spelled, value.trim(), out);
    } else if key == IMPLIED {
        for (url, scopes) in json::parse(value)?.entries() {
            collect_logins(url, scopes, out);
        }
    } else if let key = key.replace('_', "-")
        && is_known(&key)
    {
        out.setting(0, &SETTINGS, &key, &[value]);
    }
    Ok(())
}

/// Collects one entry of pnpm's `registries`: either a scope with its URL, or a URL with a table
/// that lists its scopes.
fn collect_registry(name: &str, node: &Node, out: &mut Collector<'_>) {
    if let Some(url) = node.text() {
        return collect_plain(node.line, &registry_key(name), url, out);
    }
    let scopes = node.items_at("scopes");
    if scopes.is_empty() {
        out.inert_address(node.line, name);
    }
    for scope in scopes {
        let key = registry_key(scope.text_or_empty());
        collect_plain(scope.line, &key, name, out);
    }
}

fn registry_key(scope: &str) -> String {
    match scope {
        "default" | "@" => "registry".to_owned(),
        _ => format!("{scope}:registry"),
    }
}

/// Collects one URL's entry in pnpm's `_auth` table: a token for each scope, which also maps that
/// scope to the URL.
fn collect_logins(url: &str, scopes: &Node, out: &mut Collector<'_>) {
    for (scope, login) in scopes.entries().filter(|(scope, _)| scope.starts_with('@')) {
        let mapping = match scope {
            "@" => out.mapping(login.line, IMPLIED, url, Reach::All),
            _ => scoped_mapping(login.line, IMPLIED, scope, url, out),
        };
        let (owner, url) = (Owner::of(mapping.host.clone()), mapping.url().cloned());
        if let Some(credential) = out.token_at(login, "authToken", &owner, Scheme::Bearer) {
            credential.key = "_authToken";
            credential.url = url;
        }
    }
}
