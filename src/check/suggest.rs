//! Works out the `--token` options that an advised `--project` command needs.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Credential, Ecosystem, Importance, UserName};
use crate::projection::{Part, SandboxView, TokenSpec};
use crate::secret::{CleanUrl, Host};
use crate::text::env_name;

/// Stands for a user name, which is never copied from a source.
const USER: &str = "USER";
/// The sentence that is appended to advice which contains that placeholder.
pub const REPLACE_USER: &str = " Replace USER with your user name at the registry.";

/// A token for each host whose login would be lost, unless that login already refers to a
/// variable. The result is sorted by host.
pub(super) fn tokens(view: &SandboxView<'_>) -> Vec<TokenSpec> {
    let lacking = lacking_logins(view);
    let mut taken: BTreeSet<String> = view
        .request
        .tokens
        .iter()
        .map(|given| given.variable.clone())
        .collect();
    for login in view.sources().iter().flat_map(|source| &source.credentials) {
        taken.extend(login.reference().map(str::to_owned));
    }
    let mut counts: BTreeMap<Ecosystem, usize> = BTreeMap::new();
    for (_, login) in &lacking {
        *counts.entry(login.ecosystem).or_default() += 1;
    }

    let mut tokens = Vec::new();
    for (mut spec, login) in lacking {
        let given = view
            .request
            .tokens
            .iter()
            .find(|given| given.place_is(&spec));
        spec.variable = match given
            .map(|given| given.variable.as_str())
            .or(login.reference())
        {
            Some(own) => own.to_owned(),
            None => {
                let mut name = login.ecosystem.usual_token_variable();
                if counts[&login.ecosystem] > 1 || taken.contains(&name) {
                    name = format!("TOKEN_{}", env_name(&format!("{}{}", spec.host, spec.path)));
                }
                while !taken.insert(name.clone()) {
                    name.push('_');
                }
                name
            }
        };
        if let UserName::Fixed(name) = login.user {
            spec.user.get_or_insert(Part::text(name));
        }
        tokens.push(spec);
    }
    tokens
}

fn lacking_logins<'a>(view: &SandboxView<'a>) -> Vec<(TokenSpec, &'a Credential)> {
    let mut logins = Vec::new();
    for source in view.sources() {
        if !source.is_trusted() || !(view.is_hidden(source) || view.leaks(source)) {
            continue;
        }
        for login in &source.credentials {
            let has_reference =
                login.reference().is_some() && !login.is_in_url() && !login.needs_name();
            let is_lacking =
                !has_reference && !view.is_injected(login.host.as_ref(), login.ecosystem);
            // The project must not choose the host in a command that people paste.
            if login.importance == Importance::Private
                && is_lacking
                && !view.project_chooses_host(login)
            {
                logins.push(login);
            }
        }
    }
    let mut lacking = token_places(view, logins);
    // A token that the user already gave is suggested again only to add a missing user name.
    lacking.retain(|(spec, _)| {
        let mut given = view
            .request
            .tokens
            .iter()
            .filter(|given| given.host == spec.host);
        given.all(|given| given.place_is(spec) && given.user.is_none() && spec.user.is_some())
    });
    lacking
}

/// The `--token` options that stand in for these logins, sorted by host and with no variable yet.
fn token_places<'a>(
    view: &SandboxView<'_>,
    logins: impl IntoIterator<Item = &'a Credential>,
) -> Vec<(TokenSpec, &'a Credential)> {
    let mut by_host: BTreeMap<Host, Vec<&Credential>> = BTreeMap::new();
    for login in logins {
        if let Some(host) = login.host.clone().or_else(|| Host::parse(login.name()?)) {
            by_host.entry(host).or_default().push(login);
        }
    }
    let shared_names = view.names_in_several_ecosystems();
    let mut places = Vec::new();
    for (host, logins) in by_host {
        let is_one_login = logins.iter().all(|login| login.secret == logins[0].secret);
        let mut by_path: BTreeMap<String, (TokenSpec, &Credential)> = BTreeMap::new();
        for login in logins {
            let path = match &login.host {
                None if shared_names.contains(&host) => format!("/{}", login.ecosystem.name()),
                Some(_) if !is_one_login => {
                    login.url.as_ref().map_or("", CleanUrl::path).to_owned()
                }
                _ => String::new(),
            };
            let spec = TokenSpec {
                path: path.clone(),
                ..TokenSpec::new(host.clone(), String::new())
            };
            let (spec, _) = by_path.entry(path).or_insert((spec, login));
            if login.needs_name() {
                spec.user = Some(Part::text(USER));
            }
        }
        places.extend(by_path.into_values());
    }
    places
}

/// The value of `--token`. The host may be left out where the sources name only that one.
pub(super) fn option_value(token: &TokenSpec, only_host: Option<&Host>) -> String {
    if token.user.is_none() && token.path.is_empty() && only_host == Some(&token.host) {
        return token.variable.clone();
    }
    format!("{}={}", token.place(), token.variable)
}

/// Whether the user has to put their user name into the option.
pub(super) fn has_placeholder(token: &TokenSpec) -> bool {
    token.user.as_ref().and_then(Part::as_text) == Some(USER)
}
