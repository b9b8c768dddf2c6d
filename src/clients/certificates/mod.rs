//! The variables that give a company's certificate authority to the clients.

mod proxy;
mod stores;

use super::js::clients::{DENO, NPM};
use super::jvm::{gradle::GRADLE, maven::MAVEN};
use super::python::{pip, uv};
use super::{cargo, conda, git, go, nuget, ruby};
use crate::model::Kind::CaFile;
use crate::model::{Client, Ecosystem, Source};
use crate::projection::{ClientSpec, Projector, Redirect};
use crate::scan::{Allowed, Collector, Reader, Scan};
use crate::syntax::Problem;

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[
        &NPM,
        &DENO,
        &pip::PIP,
        &uv::UV,
        &cargo::CARGO,
        &MAVEN,
        &GRADLE,
        &go::GO,
        &ruby::bundler::BUNDLER,
        &nuget::NUGET,
        &conda::CONDA,
    ],
    find,
    project,
    files: FILES,
    redirects: &[
        &BUNDLES[0].redirect,
        &BUNDLES[1].redirect,
        &BUNDLES[2].redirect,
        &BUNDLES[3].redirect,
        &BUNDLES[4].redirect,
        &BUNDLES[5].redirect,
        &BUNDLES[6].redirect,
    ],
};

/// No copy ends in `.pem` or `.crt`, since profiles deny those to keep private keys out.
#[rustfmt::skip]
const FILES: &[&str] = &[
    "ca/node.certs", "ca/deno.certs", "ca/requests.certs", "ca/curl.certs", "ca/openssl.certs",
    "ca/cargo.certs", "ca/git.certs",
    // The names that all copies had up to 0.2.0.
    "ca/node.pem", "ca/deno.pem", "ca/requests.pem", "ca/curl.pem", "ca/openssl.pem", "ca/cargo.pem",
    "ca/git.pem", "npm-ca.pem", "yarn-ca.pem", "pip-ca.pem", "poetry-ca.pem", "cargo-ca.pem",
    "git-ca.pem", "conda-ca.pem", "bundle-ca.pem", "gem-ca.pem",
];

/// A variable that names a CA bundle, and the copy that it can be pointed at.
struct Bundle {
    redirect: Redirect,
    reader: Reader,
}

const fn bundle(
    variable: &'static str,
    copy: &'static str,
    clients: &'static [&'static Client],
) -> Bundle {
    Bundle {
        redirect: Redirect::new(variable, copy),
        reader: Reader::new(clients, collect),
    }
}

static BUNDLES: [Bundle; 7] = [
    bundle("NODE_EXTRA_CA_CERTS", "ca/node.certs", &[&NPM]),
    bundle("DENO_CERT", "ca/deno.certs", &[&DENO]),
    bundle(
        "REQUESTS_CA_BUNDLE",
        "ca/requests.certs",
        &[&pip::PIP, &conda::CONDA],
    ),
    bundle(
        "CURL_CA_BUNDLE",
        "ca/curl.certs",
        &[&pip::PIP, &conda::CONDA],
    ),
    bundle(
        "SSL_CERT_FILE",
        "ca/openssl.certs",
        &[
            &uv::UV,
            &go::GO,
            &cargo::CARGO,
            &ruby::bundler::BUNDLER,
            &nuget::NUGET,
            &conda::CONDA,
        ],
    ),
    bundle("CARGO_HTTP_CAINFO", "ca/cargo.certs", &[&cargo::CARGO]),
    bundle("GIT_SSL_CAINFO", "ca/git.certs", git::CLIENTS),
];

/// Minor, so that it is a finding only where a private registry needs it.
const SETTINGS: Allowed = [&[], &[("cafile", CaFile)]];
/// OpenSSL reads these with no variable.
pub const SYSTEM_BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

fn find(scan: &mut Scan<'_>) {
    for bundle in &BUNDLES {
        scan.variables(&bundle.reader, |name| name == bundle.redirect.variable);
    }
    stores::find(scan);
}

fn collect(path: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    if out.variable() != "SSL_CERT_FILE" || !SYSTEM_BUNDLES.contains(&path) {
        out.setting(0, &SETTINGS, SETTINGS[1][0].0, &[path]);
    }
    Ok(())
}

fn project(projector: &mut Projector<'_>) {
    let sources = projector.view.sources();
    for bundle in &BUNDLES {
        if projector.proxy_ca_variable() == Some(bundle.redirect.variable) {
            proxy::add_authorities(projector, &bundle.redirect);
        }
        let Some(source) = projector.view.users_sources(&[&bundle.reader]).pop() else {
            continue;
        };
        let mut ecosystems = bundle.reader.ecosystems();
        if let Some(ecosystem) = ecosystems.find(|&own| has_private_registry(sources, own)) {
            projector.serve(ecosystem);
            projector.carry_bundle(&source.settings[0], &bundle.redirect);
        }
    }
    stores::judge(projector);
}

fn has_private_registry(sources: &[Source], ecosystem: Ecosystem) -> bool {
    let mut own = sources
        .iter()
        .filter(|source| source.client().ecosystem == ecosystem);
    own.any(|source| source.private_hosts().next().is_some())
}
