//! npm and the clients that share its registry.

pub mod berry;
pub mod bun;
mod by_hand;
pub mod deno;
pub mod npm;
mod npmrc_reader;
mod npmrc_writer;
pub mod pnpm;
pub mod variables;
pub mod yarn;

use crate::model::{Client, Ecosystem, ProjectFiles};

const fn client(
    names: &'static [&'static str],
    title: &'static str,
    is_shown_by: fn(&dyn ProjectFiles) -> bool,
) -> Client {
    let without_mapping =
        "will ask the public registry instead, and get a 404 or a stranger's package";
    Client {
        names,
        title,
        ecosystem: Ecosystem::Npm,
        is_shown_by,
        without_mapping,
        own_token_variables: None,
    }
}

/// With one `@` before it, whether or not the client wants that.
fn scope_of(name: &str) -> String {
    format!("@{}", name.trim_start_matches('@'))
}
