//! One file for each client: where its sources are, how it reads them, and how it is redirected.

mod cargo;
mod client;
mod collector;
mod conda;
mod go;
mod inventory;
mod js;
mod jvm;
mod link;
mod model;
mod netrc;
mod nuget;
mod python;
mod ruby;
mod scan;
mod setting;

pub use client::{Client, Ecosystem, Usage};
pub use collector::{Allowed, Collector};
pub use inventory::Inventory;
pub use model::{
    Credential, Entry, Format, Held, Mapping, Origin, Owner, Place, Reach, Source, Spared,
    Standing, Target,
};
pub use scan::{Location, Scan};
pub use setting::{Kind, Setting};

use crate::plan::{Draft, Redirect};

/// Sent with a token where `--token` gives no name: the user's own is never copied, and most registries ignore it.
const TOKEN_USER: &str = "token";

/// Everything that is known about one client, or about clients that share their files.
pub struct Support {
    pub clients: &'static [&'static Client],
    pub find: fn(&mut Scan<'_>),
    pub project: fn(&mut Draft<'_, '_>),
    /// Every name that it may write in `DIR`. A name stays listed for good, so that its stale file is removed.
    pub files: &'static [&'static str],
    pub redirects: &'static [&'static Redirect],
}

pub const SUPPORTED: &[&Support] = &[
    &js::npm::SUPPORT,
    &js::pnpm::SUPPORT,
    &js::yarn::SUPPORT,
    &js::berry::SUPPORT,
    &js::bun::SUPPORT,
    &js::deno::SUPPORT,
    &js::variables::SUPPORT,
    &python::pip::SUPPORT,
    &python::uv::SUPPORT,
    &python::poetry::SUPPORT,
    &python::twine::SUPPORT,
    &cargo::SUPPORT,
    &jvm::maven::SUPPORT,
    &jvm::gradle::SUPPORT,
    &go::SUPPORT,
    &ruby::bundler::SUPPORT,
    &ruby::gem::SUPPORT,
    &nuget::SUPPORT,
    &conda::SUPPORT,
    &netrc::SUPPORT,
];

pub fn clients() -> impl Iterator<Item = &'static Client> {
    SUPPORTED
        .iter()
        .flat_map(|support| support.clients)
        .copied()
}

/// A name as it appears inside a variable's name: `acme-x` is `ACME_X`.
pub fn shout(name: &str) -> String {
    name.chars()
        .map(|c| {
            if c.is_ascii_alphanumeric() {
                c.to_ascii_uppercase()
            } else {
                '_'
            }
        })
        .collect()
}
