//! The `--token` options that the advised run needs.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Credential, Ecosystem, Importance, UserName};
use crate::projection::{Part, SandboxView, TokenSpec, token_places};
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
            if login.importance == Importance::Private && is_lacking && !login.is_placed_by_workdir
            {
                logins.push(login);
            }
        }
    }
    let mut lacking = token_places(view, logins);
    // A given token is suggested again only with the name that it lacks.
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

/// The value of `--token`. The host may be left out where the sources name only that one.
pub(super) fn option_value(token: &TokenSpec, only_host: Option<&Host>) -> String {
    if token.user.is_none() && token.path.is_empty() && only_host == Some(&token.host) {
        return token.variable.clone();
    }
    format!("{}={}", token.place(), token.variable)
}
