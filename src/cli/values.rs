//! Parses the values that an option and a key of the config file have in common.

use anyhow::{Context, Result, anyhow};
use clap::ValueEnum;

use super::arguments::FailOn;
use crate::check::Id;
use crate::clients;
use crate::model::{Client, Ecosystem};
use crate::plan::Selector;
use crate::sandbox::{DIALECTS, Dialect};
use crate::secret::Host;

/// Parses `HOST` or `HOST/PATH`. The path is empty, or starts with a slash and does not end
/// with one.
pub fn host_and_path(text: &str) -> Option<(Host, String)> {
    let (host, path) = text.split_at(text.find('/').unwrap_or(text.len()));
    Some((Host::parse(host)?, path.trim_end_matches('/').to_owned()))
}

pub(super) fn dialect(name: &str) -> Result<&'static Dialect> {
    let names = DIALECTS.map(|dialect| dialect.name).join(", ");
    let found = DIALECTS.into_iter().find(|dialect| dialect.name == name);
    found.with_context(|| format!("sandbox takes one of {names}"))
}

pub(super) fn client(name: &str) -> Result<&'static Client> {
    let found = clients::all().find(|client| client.names.contains(&name));
    found.context("client takes one of the names that --help lists for --client")
}

/// Parses one of a fixed set of values. The error does not repeat the value, which may be a
/// pasted secret.
pub(super) fn choice<T: ValueEnum>(key: &str, name: &str) -> Result<T> {
    T::from_str(name, false).map_err(|_| {
        let values = T::value_variants().iter().filter_map(T::to_possible_value);
        let names: Vec<String> = values.map(|value| value.get_name().to_owned()).collect();
        anyhow!("{key} takes one of {}", names.join(", "))
    })
}

pub(super) fn host_pattern(text: &str) -> Result<Host> {
    Host::parse_pattern(text)
        .context("--allow-host takes a host, such as npm.acme.test, localhost:4873 or *.acme.test")
}

/// Checks one value of the config file as its option would.
pub(super) fn check_value(key: &str, text: &str) -> Result<()> {
    let list = [text.to_owned()];
    match key {
        "sandbox" => dialect(text).map(drop),
        "fail-on" => choice::<FailOn>(key, text).map(drop),
        "only" => choice::<Ecosystem>(key, text).map(drop),
        "client" => client(text).map(drop),
        "ignore" => text.split(',').try_for_each(|one| ignored(one).map(drop)),
        "trust-path" => hosts(key, &[], &list).map(drop),
        "login" | "expose" => selectors(key, &[], &list).map(drop),
        "allow-host" => host_pattern(text).map(drop),
        _ => Ok(()),
    }
}

pub(super) fn hosts(key: &str, typed: &[String], configured: &[String]) -> Result<Vec<Host>> {
    let parse = |text: &String| {
        Host::parse(text).with_context(|| {
            format!("--{key} takes a host, such as npm.acme.test or localhost:4873")
        })
    };
    typed.iter().chain(configured).map(parse).collect()
}

pub(super) fn selectors(
    key: &str,
    typed: &[String],
    configured: &[String],
) -> Result<Vec<Selector>> {
    let mut selectors = Vec::new();
    for (index, text) in typed.iter().chain(configured).enumerate() {
        let is_typed = index < typed.len();
        let place = host_and_path(text).filter(|(_, path)| !path.starts_with("//"));
        let place = place.with_context(|| format!("--{key} takes HOST, HOST/PATH or all"))?;
        selectors.push(Selector {
            place: (text != "all").then_some(place),
            is_typed,
        });
    }
    Ok(selectors)
}

pub(super) fn ignored(text: &str) -> Result<(Id, Option<Host>)> {
    let Some((id, host)) = text.split_once(':') else {
        return Ok((choice("--ignore", text)?, None));
    };
    let host = Host::parse(host).context("--ignore takes a host after the colon")?;
    Ok((choice("--ignore", id)?, Some(host)))
}
