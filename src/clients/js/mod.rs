//! npm and the clients that share its registry.

pub mod berry;
pub mod bun;
pub mod deno;
pub mod npm;
mod npmrc_reader;
mod npmrc_tokens;
mod npmrc_writer;
pub mod pnpm;
pub mod variables;
pub mod yarn;
mod yarn_preload;

use crate::model::{Client, Ecosystem, ProxySupport, Reach, Spelling};
use crate::syntax::json;

const fn client(names: &'static [&'static str], title: &'static str) -> Client {
    Client {
        without_mapping: "will ask the public registry instead, and get a 404 or a stranger's package",
        workspace: Some(("package.json", "\"workspaces\"")),
        public_hosts: &["registry.npmjs.org"],
        proxy_support: ProxySupport {
            encodes_slashes: true,
            keeps_own_authority: true,
            ..ProxySupport::any(Spelling::AfterScheme)
        },
        ..Client::new(names, title, Ecosystem::Npm)
    }
}

/// With one `@` before it, whether or not the client wants that.
fn scope_of(name: &str) -> String {
    format!("@{}", name.trim_start_matches('@'))
}

fn reach_of(scope: Option<&str>) -> Reach {
    if scope.is_some() {
        Reach::Some
    } else {
        Reach::All
    }
}

/// The versions that a `package.json` asks for, each on its own line of the file. Its other URLs
/// are the package's home page and the like.
pub(super) fn dependencies_in(manifest: &str) -> String {
    const LISTS: [&str; 5] = [
        "dependencies",
        "devDependencies",
        "optionalDependencies",
        "overrides",
        "resolutions",
    ];
    let mut text = String::new();
    if !manifest.contains("://") {
        return text;
    }
    let Ok(root) = json::parse(manifest) else {
        return text;
    };
    let mut line = 1;
    for (_, list) in root.entries().filter(|(key, _)| LISTS.contains(key)) {
        for (_, version) in list.entries() {
            text += &"\n".repeat(version.line.saturating_sub(line) as usize);
            line = line.max(version.line);
            text += &version
                .text()
                .unwrap_or_default()
                .replace(char::is_control, " ");
            text.push(' ');
        }
    }
    text
}
