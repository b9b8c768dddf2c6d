//! Parses `--token`. The user may have pasted a secret there, so no error repeats any part of
//! the value.

use anyhow::{Context, Result, bail, ensure};

use crate::machine::Environment;
use crate::projection::{Part, TokenSpec};
use crate::scan::Inventory;
use crate::secret::{Host, Label, token_shape};
use crate::text::{enumerate, is_variable_name};

const FORM: &str = "--token takes [[USER@]HOST[/PATH]=]VAR, where VAR is the name of an environment variable, not the token itself";

/// The parts of one `--token [[USER@]HOST[/PATH]=]VAR`.
pub struct TokenOption {
    host: Option<Host>,
    path: String,
    user: Option<String>,
    pub variable: String,
}

impl TokenOption {
    pub fn parse(text: &str, env: &Environment) -> Result<Self> {
        let (place, variable) = match text.split_once('=') {
            Some((place, variable)) => (Some(place), variable),
            None => (None, text),
        };
        // `--token $NPM_TOKEN` passes the token itself, and many tokens are valid variable
        // names.
        let is_pasted = !env.is_defined(variable)
            && (token_shape::is_token(variable) || env.has_value(variable));
        ensure!(is_variable_name(variable) && !is_pasted, FORM);
        let mut option = Self {
            host: None,
            path: String::new(),
            user: None,
            variable: variable.to_owned(),
        };
        if let Some(place) = place {
            option.set_place(place)?;
        }
        Ok(option)
    }

    fn set_place(&mut self, place: &str) -> Result<()> {
        let (authority, path) = place.split_at(place.find('/').unwrap_or(place.len()));
        let host = match authority.rsplit_once('@') {
            Some((user, host)) => {
                ensure!(
                    !user.is_empty() && has_only(user, "._-+@"),
                    "USER in --token may contain only letters, digits and . _ - + @"
                );
                self.user = Some(user.to_owned());
                host
            }
            None => authority,
        };
        // `https://host` would pass for the host `https`.
        ensure!(!path.starts_with("//") && has_only(path, "/._-+@~%"), FORM);
        self.host = Some(Host::parse(host).context(FORM)?);
        self.path = path.trim_end_matches('/').to_owned();
        Ok(())
    }

    /// Turns the options into tokens for the plan. It fills in a host that was left out, and
    /// refuses a value that is one of the user's secrets.
    pub fn resolve_all(
        options: &[Self],
        inventory: &Inventory,
        env: &Environment,
    ) -> Result<Vec<TokenSpec>> {
        let mut specs: Vec<TokenSpec> = Vec::new();
        for option in options {
            let spec = option.resolve(inventory, env)?;
            ensure!(
                !specs.iter().any(|other| other.place_is(&spec)),
                "--token is given twice for one host"
            );
            specs.push(spec);
        }
        Ok(specs)
    }

    fn resolve(&self, inventory: &Inventory, env: &Environment) -> Result<TokenSpec> {
        let guard = &inventory.guard;
        ensure!(
            env.is_defined(&self.variable) || !guard.trips_on(&self.variable),
            FORM
        );
        if let Some(user) = &self.user {
            ensure!(
                !guard.trips_on(user) && !token_shape::is_misplaced_token(user),
                "USER in --token looks like a secret, and would be written to disk. Give your user name there"
            );
        }
        ensure!(
            !guard.trips_on(&self.path) && Label::name(&self.path.replace('%', "/")).is_some(),
            "PATH in --token looks like a secret, and would be written to disk. Leave that part out"
        );
        let host = match &self.host {
            Some(host) => host.clone(),
            None => only_private_host(inventory)?,
        };
        Ok(TokenSpec {
            path: self.path.clone(),
            user: self.user.clone().map(Part::Text),
            ..TokenSpec::new(host, self.variable.clone())
        })
    }
}

fn has_only(text: &str, marks: &str) -> bool {
    text.chars()
        .all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

fn only_private_host(inventory: &Inventory) -> Result<Host> {
    const NEEDS_HOST: &str = "--token needs a host, as in --token HOST=VAR";
    let hosts: Vec<&Host> = inventory.own_private_hosts().into_iter().collect();
    let names: Vec<&str> = hosts.iter().map(|host| host.as_str()).collect();
    match hosts[..] {
        [host] => Ok(host.clone()),
        [] => bail!("{NEEDS_HOST}, because your own files name no private registry"),
        _ => bail!("{NEEDS_HOST}. Your files name {}", enumerate(&names)),
    }
}
