//! Builds the projected gitconfig, which includes the user's readable files and adds a credential
//! helper for each token.

use std::collections::BTreeMap;

use super::{CLIENTS, CONFIG, FILE, GLOBAL, INCLUDED, INSTEAD_OF, STORE, find};
use crate::clients::logins::user_in_script;
use crate::clients::wrapper;
use crate::model::{Importance, Mapping, Source, SourceList};
use crate::projection::{ClientSpec, Form, Projector, Redirect, SandboxView, Token, TokenInput};
use crate::secret::{Host, Label};
use crate::syntax::gitconfig::quote;
use crate::text::quote::quote_posix;

pub static SPEC: ClientSpec = ClientSpec {
    clients: CLIENTS,
    find,
    project,
    files: &[FILE, CA_FILE, WRAPPER],
    redirects: &[&GLOBAL],
};

const CA_FILE: &str = "git-ca.certs";
const WRAPPER: &str = "bin/git";
static SYSTEM: Redirect = Redirect::new("GIT_CONFIG_SYSTEM", FILE);

fn project(projector: &mut Projector<'_>) {
    let view = projector.view;
    let mut fetched: Vec<&Source> = view.sources().iter().collect();
    fetched.retain(|source| {
        source.format.shares_a_client(&STORE) && source.mappings.iter().any(is_fetched_by_git)
    });
    let own = view.users_sources(&[&CONFIG, &INCLUDED, &STORE]);
    fetched.extend(own.iter().filter(|source| !source.credentials.is_empty()));
    let Some(first) = fetched.first() else { return };
    let ecosystem = first.client().ecosystem;
    let tokens = tokens(projector, &fetched);
    projector.serve(ecosystem);

    let mut text = includes(view) + &hidden_rules(projector);
    let mut headers = String::new();
    for (url, token) in &tokens {
        match token.form {
            Form::Basic => headers += &header_option(url, "Basic", token),
            Form::Bearer => headers += &header_option(url, "Bearer", token),
            _ => text += &helper(url, token),
        }
    }
    // Headers need a wrapper: git expands no variables in its files, and would encode a helper's
    // answer again.
    if !headers.is_empty() {
        let body = format!("exec \"$real\"{headers} \"$@\"\n");
        wrapper::wrap(projector, &[WRAPPER], &body);
    }
    let is_container = view.is_for_a_container();
    projector.provide(if is_container { &SYSTEM } else { &GLOBAL }, &text);
}

/// Whether git fetches from this private mapping. go contacts a `GOPROXY` directly, without git.
fn is_fetched_by_git(mapping: &Mapping) -> bool {
    mapping.is_private && mapping.key != crate::clients::go::PROXY
}

/// Returns the token for each URL that git will request.
fn tokens<'a>(projector: &mut Projector<'a>, fetched: &[&'a Source]) -> BTreeMap<String, Token> {
    let mut tokens = BTreeMap::new();
    if !projector.forwards_tokens() {
        return tokens;
    }
    for &source in fetched {
        for (host, scheme) in hosts_of(projector, source) {
            // One git login serves every ecosystem, but `run` records it under only one of them.
            for ecosystem in source.format.ecosystems() {
                projector.serve(ecosystem);
                for spec in projector.specs_of(host) {
                    if let Some(token) = projector.token(source, spec, TokenInput::AsPassword) {
                        let url = format!("{scheme}://{host}{}", spec.path);
                        tokens.entry(url).or_insert(token);
                    }
                }
            }
        }
    }
    tokens
}

/// Returns the hosts that git contacts for a source, each with the URL scheme over which a token
/// may be sent.
fn hosts_of<'a>(
    projector: &mut Projector<'a>,
    source: &'a Source,
) -> BTreeMap<&'a Host, &'static str> {
    let mut hosts = BTreeMap::new();
    for mapping in source.mappings.iter().filter(|own| is_fetched_by_git(own)) {
        for host in projector.hosts_asked(mapping) {
            let is_plain_text = mapping
                .url()
                .is_some_and(|url| url.is_plain_text() && projector.is_users_scheme(host, url));
            hosts.insert(host, if is_plain_text { "http" } else { "https" });
        }
    }
    // git's own logins may be needed for URLs that no file shows, such as a rewritten SSH address.
    let is_gits_own = source.is(&CONFIG) || source.is(&INCLUDED) || source.is(&STORE);
    for login in &source.credentials {
        if is_gits_own && login.importance == Importance::Minor {
            hosts.extend(login.host.as_ref().map(|host| (host, "https")));
        }
    }
    hosts
}

/// Renders `[include]` sections for the gitconfig files that the projection replaces: normally both
/// user files, but in a container the system file, so that `git config --global` still works.
fn includes(view: &SandboxView<'_>) -> String {
    let include = |path: &str| format!("[include]\n  path = {}\n", quote(path));
    if view.is_for_a_container() {
        let named = view.policy.image_value(SYSTEM.variable).text();
        let named = named.and_then(|path| Label::path(path, false));
        let paths = match &named {
            Some(path) => vec![path.as_str()],
            None => vec!["/etc/gitconfig", "/usr/local/etc/gitconfig"],
        };

        return paths.into_iter().map(include).collect();
    }
    let mut text = String::new();
    for source in view.sources() {
        if source.is(&CONFIG)
            && !source.is_shadowed
            && !view.is_hidden(source)
            && let Some(path) = source.path().and_then(|path| path.to_str())
            && !path.contains(char::is_control)
        {
            text += &include(path);
        }
    }
    text
}

fn hidden_rules(projector: &mut Projector<'_>) -> String {
    let hidden = projector.view.hidden_sources(&[&CONFIG, &INCLUDED]);
    let mirrors: Vec<&Mapping> = hidden.mappings().collect();
    let rule = |base: &str, replaced: &str| {
        let (base, replaced) = (quote(base), quote(replaced));
        format!("[url {base}]\n  {INSTEAD_OF} = {replaced}\n")
    };
    let mut text = String::new();
    for kept in projector.admit_each(&mirrors, TokenInput::None) {
        text += &rule(kept.spelled(), &kept.mapping.section);
    }
    for (setting, values) in projector.settings(&hidden, CA_FILE) {
        let value = values.concat();
        let replaced = format!("{}{}", setting.section, setting.name);
        if setting.key != INSTEAD_OF {
            let subject = match setting.name.as_str() {
                "" => String::new(),
                url => format!(" {}", quote(url)),
            };
            text += &format!("[http{subject}]\n  {} = {}\n", setting.key, quote(&value));
        } else if value != replaced {
            text += &rule(&value, &replaced);
        } else {
            // Without its login, this rule would rewrite a URL to itself.
            continue;
        }
        projector.keep();
    }
    text
}

/// Renders a git credential helper that supplies the token for `url`. An empty `helper =` first
/// clears earlier helpers, so that none of them stores the token.
fn helper(url: &str, token: &Token) -> String {
    let user = user_in_script(token);
    let answer = format!(
        "!f() {{ test \"$1\" != get || printf 'username=%s\\npassword=%s\\n' {user} \"${}\"; }}; f",
        token.variable
    );
    let (url, answer) = (quote(url), quote(&answer));
    format!("[credential {url}]\n  helper =\n  helper = {answer}\n")
}

fn header_option(url: &str, scheme: &str, token: &Token) -> String {
    let key = quote_posix(&format!("http.{url}.extraHeader"));
    let variable = &token.variable;
    format!(" \\\n  -c {key}\"=Authorization: {scheme} ${variable}\"")
}
