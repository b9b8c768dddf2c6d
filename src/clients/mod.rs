//! The supported package clients. Each has a module that finds its sources, reads them, and builds
//! its projection.

mod cargo;
pub mod certificates;
mod conda;
pub mod container;
mod git;
mod go;
mod js;
mod jvm;
mod launch;
mod logins;
mod manifest;
mod netrc;
mod nuget;
mod python;
pub mod questions;
mod ruby;
mod url_list;
mod wrapper;
mod xml;

use crate::model::Client;
use crate::projection::ClientSpec;
use crate::scan::Finder;

/// The specifications of all clients, in the order in which they are projected.
pub const ALL: &[&ClientSpec] = &[
    &js::npm::SPEC,
    &js::pnpm::writer::SPEC,
    &js::yarn::SPEC,
    &js::berry::writer::SPEC,
    &js::bun::SPEC,
    &js::deno::SPEC,
    &js::variables::SPEC,
    &python::pip::writer::SPEC,
    &python::uv::writer::SPEC,
    &python::poetry::SPEC,
    &python::twine::SPEC,
    &cargo::writer::SPEC,
    &jvm::maven::writer::SPEC,
    &jvm::gradle::writer::SPEC,
    &go::SPEC,
    &ruby::bundler::SPEC,
    &ruby::gem::SPEC,
    &nuget::writer::SPEC,
    &conda::SPEC,
    &git::writer::SPEC,
    &netrc::SPEC,
    &certificates::SPEC,
    &container::SPEC,
    &LAUNCH,
];

static LAUNCH: ClientSpec = ClientSpec {
    clients: &[],
    find: |_| {},
    project: |projector| launch::project(projector, all().collect()),
    files: &["bin/npm", "bin/npx", "bin/go", "bin/mktemp", "bin/poetry"],
    redirects: &[],
};

/// The clients that `--client` can name.
pub fn all() -> impl Iterator<Item = &'static Client> {
    let mut clients: Vec<&Client> = Vec::new();
    for &client in ALL.iter().flat_map(|spec| spec.clients) {
        if !client.names.is_empty() && !clients.contains(&client) {
            clients.push(client);
        }
    }
    clients.into_iter()
}

/// Returns the functions that locate each client's sources, for the scan.
pub fn finders() -> Vec<Finder> {
    let finder = |spec: &&ClientSpec| Finder {
        clients: spec.clients,
        find: spec.find,
    };
    ALL.iter().map(finder).collect()
}
