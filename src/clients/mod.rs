//! One file or folder for each client: where its sources are, how it reads them, and how it is
//! redirected.

mod cargo;
pub mod certificates;
mod conda;
pub mod container;
mod git;
mod go;
mod js;
mod jvm;
mod launch;
mod manifest;
mod netrc;
mod nuget;
mod python;
pub mod questions;
mod ruby;
mod url_list;
mod wrapper;

use crate::model::Client;
use crate::projection::ClientSpec;
use crate::scan::Finder;

/// Sent with a token where `--token` gives no name: the user's own is never copied.
const TOKEN_USER: &str = "token";

/// Sent in the place of a missing login to a registry that would forward an anonymous request to the
/// public one. The registry then answers 401.
const REFUSED_TOKEN: &str = "login-is-hidden";

pub const ALL: &[&ClientSpec] = &[
    &js::npm::SPEC,
    &js::pnpm::SPEC,
    &js::yarn::SPEC,
    &js::berry::SPEC,
    &js::bun::SPEC,
    &js::deno::SPEC,
    &js::variables::SPEC,
    &python::pip::SPEC,
    &python::uv::SPEC,
    &python::poetry::SPEC,
    &python::twine::SPEC,
    &cargo::SPEC,
    &jvm::maven::SPEC,
    &jvm::gradle::SPEC,
    &go::SPEC,
    &ruby::bundler::SPEC,
    &ruby::gem::SPEC,
    &nuget::SPEC,
    &conda::SPEC,
    &git::SPEC,
    &netrc::SPEC,
    &certificates::SPEC,
    &container::SPEC,
    &launch::SPEC,
];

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

pub fn finders() -> Vec<Finder> {
    let finder = |spec: &&ClientSpec| Finder {
        clients: spec.clients,
        find: spec.find,
    };
    ALL.iter().map(finder).collect()
}

/// Whether a key or a variable is named as secrets are.
fn is_named_like_a_secret(name: &str) -> bool {
    const ENDINGS: [&str; 6] = ["token", "secret", "password", "passphrase", "key", "_pat"];
    let name = name.to_ascii_lowercase();
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}
