//! Adapts the projection to a container image, which has its own environment variables, CAs and
//! registry files.

use std::collections::BTreeSet;

use super::certificates::SYSTEM_BUNDLES;
use super::js::clients::{BERRY, BUN, NPM, PNPM, YARN};
use super::python::{pip::PIP, uv::UV};
use crate::model::{Client, Mapping, Part, Reach};
use crate::projection::{ClientSpec, Projection, Projector, Redirect};
use crate::sandbox::{ImageValue, LaunchPolicy};
use crate::secret::{Host, Label};
use crate::syntax::json;
use crate::text::host_in_address;
use crate::text::quote::quote_posix;

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[],
    find: |_| {},
    project,
    files: &[PRELOAD],
    redirects: &[],
};

const PRELOAD: &str = "npmrc-preload.cjs";

static NODE_OPTIONS: Redirect =
    Redirect::new("NODE_OPTIONS", PRELOAD).last_option("--require=", &[]);

/// How to override a registry variable that the image sets, so that the client uses the user's
/// registry.
#[derive(Clone, Copy, PartialEq)]
enum Override {
    /// Set the variable to an empty value, which the client treats as unset.
    Empty,
    /// Set the variable to the user's registry URL.
    Url,
}

/// The environment variables that set a registry for all packages and override every config file.
static REGISTRY_VARIABLES: [(&str, &Client, Override); 13] = [
    ("NPM_CONFIG_REGISTRY", &NPM, Override::Empty),
    ("npm_config_registry", &NPM, Override::Empty),
    ("PNPM_CONFIG_REGISTRY", &PNPM, Override::Url),
    ("pnpm_config_registry", &PNPM, Override::Url),
    ("YARN_REGISTRY", &YARN, Override::Url),
    ("YARN_NPM_REGISTRY_SERVER", &BERRY, Override::Url),
    ("BUN_CONFIG_REGISTRY", &BUN, Override::Url),
    ("PIP_INDEX_URL", &PIP, Override::Empty),
    ("PIP_EXTRA_INDEX_URL", &PIP, Override::Empty),
    ("UV_DEFAULT_INDEX", &UV, Override::Empty),
    ("UV_INDEX_URL", &UV, Override::Empty),
    ("UV_INDEX", &UV, Override::Empty),
    ("UV_EXTRA_INDEX_URL", &UV, Override::Empty),
];

/// The variables in which an image can name a CA bundle.
#[rustfmt::skip]
const CA_VARIABLES: [&str; 10] = [
    "NODE_EXTRA_CA_CERTS", "NPM_CONFIG_CAFILE", "npm_config_cafile", "DENO_CERT", "PIP_CERT",
    "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "CARGO_HTTP_CAINFO", "GIT_SSL_CAINFO",
];

/// The variables that override the CA setting in a projected file, each with its client and the
/// copied bundle.
static CA_SETTINGS: [(&str, &Client, &str); 3] = [
    ("NPM_CONFIG_CAFILE", &NPM, "npm-ca.certs"),
    ("npm_config_cafile", &NPM, "npm-ca.certs"),
    ("PIP_CERT", &PIP, "pip-ca.certs"),
];

fn project(projector: &mut Projector<'_>) {
    if !projector.view.is_for_a_container() {
        return;
    }
    for (variable, client, way) in REGISTRY_VARIABLES {
        outrank_registry(projector, variable, client, way);
    }
    for (variable, client, copy) in CA_SETTINGS {
        let is_images = projector.view.policy.image_value(variable).text().is_some();
        if is_images && projector.written(copy).is_some() {
            projector.serve(client.ecosystem);
            projector.export_text(variable, &projector.view.path_of(copy));
            projector.keep();
        }
    }
    preload_below_own_npmrc(projector);
}

/// Replaces a public registry in an image's variable with the user's private one. Any other
/// registry is the image's deliberate choice, so it stays and causes a warning.
fn outrank_registry(
    projector: &mut Projector<'_>,
    variable: &str,
    client: &'static Client,
    way: Override,
) {
    let own = match projector.view.policy.image_value(variable) {
        ImageValue::Set(value) if !value.is_empty() => value,
        ImageValue::Unknown if way == Override::Empty => "",
        _ => return,
    };
    // uv asks these indexes ahead of those in its files, and takes the first answer.
    let goes_first = ["UV_INDEX", "UV_EXTRA_INDEX_URL"].contains(&variable);
    let sources = projector.view.sources().iter().filter(|source| {
        source.is_trusted() && !source.is_shadowed && source.format.clients.contains(&client)
    });
    let is_outranked = |mapping: &&Mapping| {
        let competes = mapping.reach == Reach::All || (goes_first && mapping.reach != Reach::Some);
        let arrives = !projector.view.hides(mapping.entry) || projector.has_carried(mapping.entry);
        mapping.is_private && competes && arrives
    };
    let mut mappings = sources.flat_map(|source| &source.mappings);
    let Some(mapping) = mappings.rfind(is_outranked) else {
        return;
    };
    let host_of = |url: &str| Host::parse(host_in_address(url.split_once("://")?.1));
    let hosts = Vec::from_iter(own.split_whitespace().map(host_of));
    if projector.has_exported(variable) || hosts.contains(&mapping.host) {
        return;
    }
    let value = match (way, mapping.url()) {
        (Override::Url, Some(url)) => url.spelled(),
        _ => "",
    };
    let is_public = |host: &Host| !client.ecosystem.is_private(host);
    projector.serve(client.ecosystem);
    if hosts.is_empty() || hosts.iter().flatten().any(is_public) {
        projector.export_text(variable, value);
        projector.keep();
    } else if !variable.contains("EXTRA") || goes_first {
        let why = format!("the image sets {variable} to another registry");
        let action = format!("set {variable}={value} in the container's settings");
        let effect = "The client then uses your registry instead of the image's.".to_owned();

        projector.unreached(client, mapping.entry, &why, vec![(action, effect)]);
    }
}

/// Adds a Node preload script that keeps the container's own `~/.npmrc` in effect.
/// `NPM_CONFIG_USERCONFIG` hides that file, but is the only variable that npm, Yarn 1, pnpm and Bun
/// all obey.
fn preload_below_own_npmrc(projector: &mut Projector<'_>) {
    let view = projector.view;
    let policy = &view.policy;
    let piece = NODE_OPTIONS.piece(view.request.dir);
    let list = [
        Part::Variable(NODE_OPTIONS.variable.to_owned()),
        Part::Text(format!(" {piece}")),
    ];
    // The projection already includes everything in a mounted ~/.npmrc, and its tokens must take
    // priority.
    let users_file = view.outside.home.join(".npmrc");
    let mut sources = view.sources().iter();
    let is_mounted = sources.any(|own| own.path() == Some(&users_file) && !view.is_hidden(own));
    if is_mounted
        || !projector.has_exported("NPM_CONFIG_USERCONFIG")
        || !NODE_OPTIONS.fits(view.request.dir)
        || !projector.can_extend(NODE_OPTIONS.variable, &list)
    {
        return;
    }
    let moved = ["NPM_CONFIG_USERCONFIG", "npm_config_userconfig"].into_iter();
    let mut moved = moved.filter_map(|variable| policy.image_value(variable).text());
    let own = moved.find_map(|path| Label::path(path, false));
    let own = json::quote(own.as_deref().unwrap_or_default());
    let code = include_str!("js/npmrc/preload.cjs");
    projector.serve(NPM.ecosystem);
    projector.provide(
        &NODE_OPTIONS,
        &format!("const IMAGES_NPMRC = {own};\n{code}"),
    );
    projector.keep();
}

/// Returns a shell script that prints the image's CA bundles, or `None` if the projection replaces
/// none of them.
pub fn reading_certificates(projection: &Projection, policy: &LaunchPolicy<'_>) -> Option<String> {
    let named = |variable: &str| policy.image_value(variable).text();
    // Node adds this bundle to its built-in CAs, so only the image's value of the same variable can
    // be lost.
    let displaces = |name: &str| name != "ca/node.certs" || named(CA_VARIABLES[0]).is_some();
    let mut bundles = projection.files.iter().filter(|file| file.is_bundle());
    bundles.find(|file| displaces(file.name))?;
    let files = CA_VARIABLES.into_iter().filter_map(named);
    let files = BTreeSet::from_iter(files.filter(|file| !SYSTEM_BUNDLES.contains(file)));
    let files = Vec::from_iter(files.into_iter().map(quote_posix)).join(" ");
    let system = SYSTEM_BUNDLES.join(" ");
    Some(format!(
        "for file in {system}; do cat \"$file\" && break; done; for file in {files}; do echo; cat <\"$file\"; done; true"
    ))
}
