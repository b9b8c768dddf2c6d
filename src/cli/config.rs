//! Reads the config file. The command line overrides the user's file, which overrides the
//! machine's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};

use super::values::host_and_path;
use crate::machine::Machine;
use crate::machine::raw::{RawFiles, RawVariables};
use crate::model::Supply;
use crate::plan::Configured;
use crate::secret::{Host, Label, token_shape};
use crate::syntax::text::{Decoding, decode};
use crate::syntax::{Node, Value, toml};
use crate::text::is_variable_name;

const PLACE: &str = "registry-preflight/config.toml";

/// The settings of the config files, after they are merged.
#[derive(Default)]
pub struct Config {
    pub sandbox: Option<String>,
    pub fail_on: Option<String>,
    pub fail_closed: Option<bool>,
    pub online: bool,
    pub only: Vec<String>,
    pub client: Vec<String>,
    pub ignore: Vec<String>,
    pub trust_path: Vec<String>,
    pub login: Vec<String>,
    pub expose: Vec<String>,
    pub allow_host: Vec<String>,
    /// How long a token command may take, in seconds.
    pub command_timeout: Option<u32>,
    registries: BTreeMap<(Host, String), Configured>,
}

/// The user's own file, which may not exist.
pub fn users_file(machine: &Machine) -> PathBuf {
    let named = machine
        .env
        .bytes("XDG_CONFIG_HOME")
        .map(Path::new)
        .filter(|path| path.is_absolute());
    named
        .map_or_else(|| machine.in_home(".config"), Path::to_owned)
        .join(PLACE)
}

/// The config files that exist, with the one that wins last.
pub fn files(machine: &Machine) -> Vec<PathBuf> {
    let mut files = vec![machine.in_etc(PLACE), users_file(machine)];
    files.retain(|file| machine.files.exists(file));
    files
}

impl Config {
    pub fn read(files: &[PathBuf], machine: &Machine) -> Result<Self> {
        let mut config = Self::default();
        for file in files {
            let label = machine.abbreviate(file);
            let bytes = machine.files.read(file);
            let bytes = bytes.map_err(|problem| anyhow!("the config file {label} {problem}"))?;
            config.add(&bytes.unwrap_or_default(), &label)?;
        }
        Ok(config)
    }

    /// Adds one file's settings, which override those of earlier files.
    pub(super) fn add(&mut self, bytes: &[u8], label: &str) -> Result<()> {
        let parsed = decode(bytes, Decoding::AnyUnicode).and_then(|text| toml::parse(&text));
        let root = parsed.map_err(|problem| anyhow!("the config file {label} {problem}"))?;
        for (key, node) in root.entries() {
            self.set(key, node)
                .map_err(|error| anyhow!("in {label}, line {}: {error}", node.line))?;
        }
        Ok(())
    }

    /// The `[registry]` tables. Those with longer paths come later, and so win.
    pub fn registries(&self) -> Vec<Configured> {
        self.registries.values().cloned().collect()
    }

    fn set(&mut self, key: &str, node: &Node) -> Result<()> {
        match key {
            "sandbox" => self.sandbox = Some(text(key, node)?),
            "fail-on" => self.fail_on = Some(text(key, node)?),
            "fail-closed" => self.fail_closed = Some(literal(key, node, "true or false")?),
            "online" => self.online = literal(key, node, "true or false")?,
            "command-timeout" => {
                self.command_timeout = Some(literal(key, node, "a number of seconds")?)
            }
            "only" => self.only = list(key, node)?,
            "client" => self.client = list(key, node)?,
            "ignore" => self.ignore = list(key, node)?,
            "trust-path" => self.trust_path = list(key, node)?,
            "login" => self.login = list(key, node)?,
            "expose" => self.expose = list(key, node)?,
            "allow-host" => self.allow_host = list(key, node)?,
            "registry" => {
                ensure!(
                    node.is_map(),
                    "`registry` must have one table for each host, as in [registry.\"npm.acme.test\"]"
                );
                for (place, table) in node.entries() {
                    let registry = registry(place, table)?;
                    self.registries
                        .insert((registry.host.clone(), registry.path.clone()), registry);
                }
            }
            _ => bail!("{}", unknown(key)),
        }
        Ok(())
    }
}

fn registry(place: &str, table: &Node) -> Result<Configured> {
    let (Some((host, path)), true) = (host_and_path(place), table.is_map()) else {
        bail!("a registry's table needs its host in quotes, as in [registry.\"npm.acme.test\"]");
    };
    let mut configured = Configured {
        host,
        path,
        user: None,
        supply: None,
    };
    for (key, node) in table.entries() {
        let supply = match key {
            "user" => {
                let user = text(key, node)?;
                let is_plain = user
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "._-+@".contains(c));
                ensure!(
                    is_plain && Label::name(&user).is_some(),
                    "`user` may contain only letters, digits and . _ - + @"
                );
                configured.user = Some(user);
                continue;
            }
            "variable" => {
                let name = text(key, node)?;
                // Many tokens are valid variable names, but real names are nearly always upper case.
                let is_token = name.contains(char::is_lowercase) && token_shape::is_token(&name);
                ensure!(
                    is_variable_name(&name) && Label::name(&name).is_some() && !is_token,
                    "`variable` takes the name of an environment variable, not the token itself"
                );
                Supply::Variable(name)
            }
            "command" => {
                let has_words = matches!(&node.value, Value::List(words) if !words.is_empty());
                ensure!(
                    has_words,
                    "`command` takes a list, such as [\"gh\", \"auth\", \"token\"], because it is run without a shell"
                );
                Supply::Command(list(key, node)?)
            }
            _ => bail!(
                "{} in a registry's table, which takes only `user`, `command` and `variable`",
                unknown(key)
            ),
        };
        ensure!(
            configured.supply.replace(supply).is_none(),
            "a registry takes either `command` or `variable`, not both"
        );
    }
    Ok(configured)
}

/// Describes an unknown key. The key is named only if it cannot be a secret.
fn unknown(key: &str) -> String {
    Label::names(key).map_or("an unknown key".to_owned(), |key| {
        format!("the unknown key {key}")
    })
}

fn text(key: &str, node: &Node) -> Result<String> {
    match &node.value {
        Value::Text(text) => super::values::check_value(key, text).map(|()| text.clone()),
        _ => bail!("{key} takes a string in quotes"),
    }
}

fn list(key: &str, node: &Node) -> Result<Vec<String>> {
    node.items().iter().map(|item| text(key, item)).collect()
}

fn literal<T: std::str::FromStr>(key: &str, node: &Node, expected: &str) -> Result<T> {
    match &node.value {
        Value::Literal(text) => text.parse().map_err(|_| anyhow!("{key} takes {expected}")),
        _ => bail!("{key} takes {expected}"),
    }
}
