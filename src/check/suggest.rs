//! The `--token` options that the advised run needs.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Credential, Ecosystem, Standing, UserName};
use crate::plan::{SandboxView, TokenSpec};
use crate::secret::Host;
use crate::text::env_name;

/// Stands for a user name, which is never copied from a source.
pub const USER: &str = "USER";

/// A token for each host whose login would be lost and that has no reference to keep, sorted by host.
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
    for login in lacking.values() {
        *counts.entry(login.ecosystem).or_default() += 1;
    }

    let mut tokens = Vec::new();
    for (host, login) in lacking {
        let variable = match login.reference() {
            Some(own) => own.to_owned(),
            None => {
                let mut name = login.ecosystem.usual_token_variable();
                if counts[&login.ecosystem] > 1 || taken.contains(&name) {
                    name = format!("TOKEN_{}", env_name(host.as_str()));
                }
                while !taken.insert(name.clone()) {
                    name.push('_');
                }
                name
            }
        };
        let user = match login.user {
            UserName::None => None,
            UserName::Fixed(name) => Some(name.to_owned()),
            UserName::Own(_) => Some(USER.to_owned()),
        };
        tokens.push(TokenSpec {
            host,
            user,
            variable,
        });
    }
    tokens
}

fn lacking_logins<'a>(view: &SandboxView<'a>) -> BTreeMap<Host, &'a Credential> {
    let mut lacking = BTreeMap::new();
    for source in view.sources() {
        if !source.is_trusted() || !(view.is_hidden(source) || view.leaks(source)) {
            continue;
        }
        for login in &source.credentials {
            let has_reference = login.reference().is_some() && !login.is_in_url();
            // The project must not choose the host in a command that people paste.
            if login.standing != Standing::Private || has_reference || login.is_placed_by_workdir {
                continue;
            }
            if let Some(host) = token_host(login) {
                lacking.entry(host).or_insert(login);
            }
        }
    }
    for given in view.request.tokens {
        lacking.remove(&given.host);
    }
    lacking
}

/// What `--token` calls the credential's registry: its host, or else its name.
fn token_host(login: &Credential) -> Option<Host> {
    login.host.clone().or_else(|| Host::parse(login.name()?))
}

/// The value of `--token`. The host may be left out where the sources name only that one.
pub(super) fn option_value(token: &TokenSpec, only_host: Option<&Host>) -> String {
    let TokenSpec {
        host,
        user,
        variable,
    } = token;
    match user {
        None if only_host == Some(host) => variable.clone(),
        None => format!("{host}={variable}"),
        Some(user) => format!("{user}@{host}={variable}"),
    }
}
