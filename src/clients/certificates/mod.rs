//! Reads and projects the environment variables that point clients at a company's certificate
//! authority (CA).

mod proxy;

pub use self::proxy::SYSTEM_BUNDLES;
use super::cargo::CARGO;
use super::conda::CONDA;
use super::git;
use super::go::GO;
use super::js::clients::{DENO, NPM};
use super::jvm::{gradle::GRADLE, last_option, maven::MAVEN};
use super::nuget::NUGET;
use super::python::{pip::PIP, uv::UV};
use super::ruby::bundler::BUNDLER;
use crate::model::Kind::CaFile;
use crate::model::{Client, Ecosystem, Format, SourceList};
use crate::projection::{ClientSpec, Projector, Redirect, SandboxView};
use crate::scan::{Allowed, Collector, Reader, Scan};
use crate::syntax::Problem;

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[
        &NPM, &DENO, &PIP, &UV, &CARGO, &MAVEN, &GRADLE, &GO, &BUNDLER, &NUGET, &CONDA,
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

/// The file names of the copied CA bundles. New copies avoid `.pem` and `.crt`, because profiles
/// deny those extensions to keep private keys out.
#[rustfmt::skip]
const FILES: &[&str] = &[
    "ca/node.certs", "ca/deno.certs", "ca/requests.certs", "ca/curl.certs", "ca/openssl.certs",
    "ca/cargo.certs", "ca/git.certs",
    // The names that all copies had up to 0.2.0.
    "ca/node.pem", "ca/deno.pem", "ca/requests.pem", "ca/curl.pem", "ca/openssl.pem", "ca/cargo.pem",
    "ca/git.pem", "npm-ca.pem", "yarn-ca.pem", "pip-ca.pem", "poetry-ca.pem", "cargo-ca.pem",
    "git-ca.pem", "conda-ca.pem", "bundle-ca.pem", "gem-ca.pem",
];

/// An environment variable that names a CA bundle, with its reader and its redirect to a copy.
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
    bundle("REQUESTS_CA_BUNDLE", "ca/requests.certs", &[&PIP, &CONDA]),
    bundle("CURL_CA_BUNDLE", "ca/curl.certs", &[&PIP, &CONDA]),
    bundle(
        "SSL_CERT_FILE",
        "ca/openssl.certs",
        &[&UV, &GO, &CARGO, &BUNDLER, &NUGET, &CONDA],
    ),
    bundle("CARGO_HTTP_CAINFO", "ca/cargo.certs", &[&CARGO]),
    bundle("GIT_SSL_CAINFO", "ca/git.certs", git::CLIENTS),
];

/// The environment variables that name certificates which are not copied: a folder or a Java trust
/// store.
static STORES: [(Reader, &[&str]); 4] = [
    (
        Reader::new(&[&UV, &GO, &CARGO, &BUNDLER], collect_folder),
        &["SSL_CERT_DIR"],
    ),
    (
        Reader::new(&[&MAVEN, &GRADLE], collect_options),
        &["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"],
    ),
    (Reader::new(&[&MAVEN], collect_options), &["MAVEN_OPTS"]),
    (Reader::new(&[&GRADLE], collect_options), &["GRADLE_OPTS"]),
];

const SYSTEM_FOLDERS: [&str; 2] = ["/etc/ssl/certs", "/etc/pki/tls/certs"];

/// Declares the CA file as a minor setting, so that it causes a finding only if a private registry
/// needs it.
const SETTINGS: Allowed = [&[], &[("cafile", CaFile)]];

fn find(scan: &mut Scan<'_>) {
    for bundle in &BUNDLES {
        scan.variables(&bundle.reader, |name| name == bundle.redirect.variable);
    }
    for (reader, variables) in &STORES {
        scan.variables_named(reader, variables);
    }
}

fn collect(path: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    if out.variable() != "SSL_CERT_FILE" || !SYSTEM_BUNDLES.contains(&path) {
        out.setting(0, &SETTINGS, "cafile", &[path]);
    }
    Ok(())
}

fn collect_folder(folders: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let mut folders = folders.split(':').map(|path| path.trim_end_matches('/'));
    if let Some(own) = folders.find(|path| !SYSTEM_FOLDERS.contains(path)) {
        out.setting(0, &SETTINGS, "cafile", &[own]);
    }
    Ok(())
}

fn collect_options(options: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    if let Some(path) = last_option(options, "-Djavax.net.ssl.trustStore=") {
        out.setting(0, &SETTINGS, "cafile", &[path]);
    }
    Ok(())
}

fn project(projector: &mut Projector<'_>) {
    let view = projector.view;
    for bundle in &BUNDLES {
        if projector.proxy_ca_variable() == Some(bundle.redirect.variable) {
            proxy::add_authorities(projector, &bundle.redirect);
        }
        let Some(source) = view.users_sources(&[&bundle.reader]).pop() else {
            continue;
        };
        if let Some(ecosystem) = with_private_registry(view, &bundle.reader) {
            projector.serve(ecosystem);
            projector.carry_bundle(&source.settings[0], &bundle.redirect);
        }
    }
    for (reader, _) in &STORES {
        if with_private_registry(view, reader).is_some() {
            for setting in view.users_sources(&[reader]).settings() {
                projector.leave_uncopied(setting);
            }
        }
    }
}

/// The first of the format's ecosystems for which any source names a private registry.
fn with_private_registry(view: &SandboxView<'_>, format: &Format) -> Option<Ecosystem> {
    format.ecosystems().find(|&ecosystem| {
        let mut sources = view.sources().iter();
        sources
            .any(|own| own.client().ecosystem == ecosystem && own.private_hosts().next().is_some())
    })
}
