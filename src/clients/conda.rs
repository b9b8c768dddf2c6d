//! conda, mamba and micromamba. `CONDARC` adds a file to those that they find by themselves.

use std::collections::BTreeMap;

use super::TOKEN_USER;
use crate::model::Kind::{CaFile, Choice, Flag, Names};
use crate::model::{Client, Ecosystem, Mapping, Owner, Reach, Source};
use crate::plan::{ClientSpec, Kept, Part, PlanBuilder, Redirect, Route};
use crate::scan::Reader;
use crate::scan::{Allowed, Collector, Scan};
use crate::secret::Host;
use crate::secret::template::Syntax;
use crate::syntax::json::quote;
use crate::syntax::text::Decoding;
use crate::syntax::{Node, Problem, yaml};
use crate::text::env_name;

pub static CONDA: Client = Client {
    names: &["conda", "mamba", "micromamba"],
    title: "conda",
    ecosystem: Ecosystem::Conda,
    is_shown_by: |usage| usage.has_any(&["environment.yml", "environment.yaml"]),
    without_mapping: "will ask the public channels instead, and get a 404 or a stranger's package",
    own_token_variables: None,
};

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&CONDA],
    find,
    project,
    files: &[FILE, CA_FILE],
    redirects: &[&CONDARC_PATH],
};

/// conda reads a file only under a name that it knows or that ends in `.yml`.
const FILE: &str = "condarc.yml";
const CA_FILE: &str = "conda-ca.pem";

static CONDARC_PATH: Redirect = Redirect::new("CONDARC", FILE);

/// micromamba carries on past a file that it may not open, but a workdir does not show which of the two will run.
static CONDARC: Reader = Reader::new(&[&CONDA], collect_file)
    .aborts(&[&CONDA])
    .skips_devices()
    .decoding(Decoding::Strict)
    .syntax(Syntax::Shell);
static VARIABLE: Reader = Reader::new(&[&CONDA], collect_variable);

const LISTS: [&str; 2] = ["channels", "default_channels"];
const ALIAS: &str = "channel_alias";
const CUSTOM: &str = "custom_channels";
const MULTI: &str = "custom_multichannels";

#[rustfmt::skip]
const SETTINGS: Allowed = [
    &[
        ("channel_priority", Choice(&["strict", "flexible", "disabled", "true", "false"])), ("ssl_verify", Choice(&["true", "false", "truststore"])),
        ("safety_checks", Choice(&["enabled", "warn", "disabled"])), ("extra_safety_checks", Flag), ("offline", Flag),
        ("allowlist_channels", Names), ("denylist_channels", Names), ("pinned_packages", Names),
    ],
    &[],
];
const CA_SETTING: Allowed = [&[("ssl_verify", CaFile)], &[]];

fn find(scan: &mut Scan<'_>) {
    let in_config_home =
        ["conda/.condarc", "conda/condarc"].map(|name| scan.config_home().join(name));
    let in_home =
        [".conda/.condarc", ".conda/condarc", ".condarc", ".mambarc"].map(|name| scan.home(name));
    for file in in_config_home
        .into_iter()
        .chain(in_home)
        .chain(scan.named_by(CONDARC_PATH.variable))
    {
        scan.file(&CONDARC, file);
    }
    scan.variables(&VARIABLE, |name| {
        ["CONDA_CHANNELS", "CONDA_CHANNEL_ALIAS"].contains(&name)
    });
}

fn collect_file(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    for (key, node) in yaml::parse(text)?.entries() {
        match (
            key,
            [LISTS[0], LISTS[1], ALIAS, CUSTOM, MULTI]
                .into_iter()
                .find(|known| *known == key),
        ) {
            (CUSTOM | MULTI, Some(key)) => node
                .entries()
                .for_each(|(name, node)| collect_channels(node, key, Some(name), out)),
            (_, Some(key)) => collect_channels(node, key, None, out),
            ("proxy_servers", _) => node.entries().for_each(|(_, proxy)| {
                out.inert_address(proxy.line, proxy.text().unwrap_or_default())
            }),
            ("client_ssl_cert_key", _) => _ = out.credential_elsewhere(node.line, Owner::Default),
            ("ssl_verify", _) if node.text().is_some_and(|value| value.contains(['/', '.'])) => {
                _ = out.setting_from(&CA_SETTING, key, node)
            }
            _ => _ = out.setting_from(&SETTINGS, key, node),
        }
    }
    Ok(())
}

/// conda stops at any channel of its list that answers 401.
fn collect_channels(node: &Node, key: &'static str, name: Option<&str>, out: &mut Collector<'_>) {
    for item in node.items() {
        let reach = if name.is_some() {
            Reach::Some
        } else {
            Reach::All
        };
        out.mapping_or_word(item.line, key, item.text().unwrap_or_default(), reach)
            .named(name);
    }
}

fn collect_variable(value: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let key = if out.variable() == "CONDA_CHANNELS" {
        LISTS[0]
    } else {
        ALIAS
    };
    value
        .split(',')
        .for_each(|channel| _ = out.mapping_or_word(0, key, channel.trim(), Reach::All));
    Ok(())
}

fn project(builder: &mut PlanBuilder<'_, '_>) {
    // The projection outranks every other file, so the readable ones are written out too, to keep their places.
    let written: Vec<&Source> = [
        builder.sources(&[&CONDARC]),
        builder.hidden_sources(&[&VARIABLE]),
    ]
    .concat();
    let displaced: Vec<&Source> = written
        .iter()
        .copied()
        .filter(|source| {
            builder.is_hidden(source) || source.locator == Some((CONDARC_PATH.variable, true))
        })
        .collect();
    if !builder.may_replace(&displaced) {
        return;
    }
    let slot = |mapping: &'_ Mapping| {
        (
            mapping.key,
            mapping.name.clone(),
            LISTS.contains(&mapping.key).then_some(mapping.entry.source),
        )
    };
    let mappings = builder.ranked(&written, slot);
    let kept = builder.admit_list(&mappings, Route::InUrl("+=:"));
    let tokens: BTreeMap<String, Part> = kept
        .iter()
        .filter_map(|kept| Some((token_variable(kept), kept.token.as_ref()?.part())))
        .collect();
    tokens
        .into_iter()
        .for_each(|(variable, token)| builder.export(&variable, vec![token]));
    let mut text = String::new();
    for key in [ALIAS, LISTS[0], LISTS[1], CUSTOM, MULTI] {
        let of_key: Vec<&Kept<'_>> = kept.iter().filter(|kept| kept.mapping.key == key).collect();
        if matches!(key, CUSTOM | MULTI) && !of_key.is_empty() {
            text += &format!("{key}:\n");
        }
        for group in of_key.chunk_by(|a, b| a.mapping.name == b.mapping.name) {
            let urls = group
                .iter()
                .map(|kept| quote(&channel(kept)))
                .collect::<Vec<_>>()
                .join(", ");
            let label = group[0]
                .mapping
                .name
                .as_ref()
                .map_or(key.to_owned(), |name| format!("  {}", quote(name)));
            text += &if matches!(key, ALIAS | CUSTOM) {
                format!("{label}: {urls}\n")
            } else {
                format!("{label}: [{urls}]\n")
            };
        }
    }
    text.extend(
        builder
            .settings(&written, CA_FILE)
            .iter()
            .map(|(setting, values)| setting.yaml_line(values)),
    );
    builder.write(FILE, &text);
    builder.redirect(&CONDARC_PATH);
}

/// conda expands a variable in a channel's URL.
fn channel(kept: &Kept<'_>) -> String {
    let parts = kept
        .with_login(TOKEN_USER)
        .into_iter()
        .map(|part| match part {
            Part::Text(text) => text,
            _ => format!("${{{}}}", token_variable(kept)),
        });
    parts.collect()
}

/// Holds the token percent-encoded. At a raw `/`, conda fails and prints the token.
fn token_variable(kept: &Kept<'_>) -> String {
    format!(
        "CONDA_TOKEN_{}",
        env_name(kept.mapping.host.as_ref().map_or("", Host::as_str))
    )
}
