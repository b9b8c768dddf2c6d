//! `--token`. Its value may be a pasted secret, so no error repeats any of it.

use anyhow::{Context, Result, bail, ensure};

use crate::machine::Environment;
use crate::plan::TokenSpec;
use crate::scan::Inventory;
use crate::secret::{Host, token_shape};
use crate::text::{enumerate, is_variable_name};

const FORM: &str = "--token takes [[USER@]HOST=]VAR, where VAR is the name of a variable, and never the token itself";

pub struct TokenOption {
    host: Option<Host>,
    user: Option<String>,
    pub variable: String,
}

impl TokenOption {
    pub fn parse(text: &str, env: &Environment) -> Result<Self> {
        let (place, variable) = text
            .split_once('=')
            .map_or((None, text), |(place, variable)| (Some(place), variable));
        // `--token $NPM_TOKEN` hands over a value, and many tokens are valid names.
        let is_pasted =
            || token_shape::is_token(variable) || env.iter().any(|(_, value)| value == variable);
        ensure!(
            is_variable_name(variable) && (env.raw(variable).is_some() || !is_pasted()),
            FORM
        );
        let (user, host) = match place.map(|place| {
            place
                .rsplit_once('@')
                .map_or((None, place), |(user, host)| (Some(user), host))
        }) {
            Some((user, host)) => (user, Some(Host::parse(host).context(FORM)?)),
            None => (None, None),
        };
        let is_name = |user: &str| {
            !user.is_empty()
                && user
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "._-+@".contains(c))
        };
        ensure!(
            user.is_none_or(is_name),
            "in --token, USER may hold letters, digits and . _ - + @ alone"
        );
        Ok(Self {
            host,
            user: user.map(str::to_owned),
            variable: variable.to_owned(),
        })
    }

    /// Fills in the host that was left out, and refuses a token that a file has too.
    pub fn resolve_all(
        options: &[Self],
        inventory: &Inventory,
        env: &Environment,
    ) -> Result<Vec<TokenSpec>> {
        let mut specs: Vec<TokenSpec> = Vec::new();
        for Self {
            host,
            user,
            variable,
        } in options
        {
            ensure!(
                env.raw(variable).is_some() || !inventory.guard.trips_on(variable),
                FORM
            );
            ensure!(
                !user
                    .as_ref()
                    .is_some_and(|user| inventory.guard.trips_on(user)
                        || token_shape::is_misplaced_token(user)),
                "in --token, USER is a secret: it would be written to the projection"
            );
            let host = host
                .clone()
                .map_or_else(|| only_private_host(inventory), Ok)?;
            ensure!(
                !specs.iter().any(|spec| spec.host == host),
                "--token is given twice for one host"
            );
            specs.push(TokenSpec {
                host,
                user: user.clone(),
                variable: variable.clone(),
            });
        }
        Ok(specs)
    }
}

fn only_private_host(inventory: &Inventory) -> Result<Host> {
    let hosts: Vec<&Host> = inventory.own_private_hosts().into_iter().collect();
    match hosts[..] {
        [host] => Ok(host.clone()),
        [] => bail!(
            "--token needs a host, as in --token HOST=VAR: no source outside the workdir names a private one"
        ),
        _ => bail!(
            "--token needs a host, as in --token HOST=VAR: the sources name {}",
            enumerate(&hosts.iter().map(|host| host.as_str()).collect::<Vec<_>>())
        ),
    }
}
