//! npm and the clients that share its registry.

pub mod berry;
pub mod bun;
pub mod clients;
pub mod deno;
pub mod npm;
mod npmrc;
pub mod pnpm;
pub mod variables;
pub mod yarn;

use crate::syntax::json;

/// With one `@` before it, whether or not the client wants that.
fn scope_of(name: &str) -> String {
    format!("@{}", name.trim_start_matches('@'))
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
            text += &version.text_or_empty().replace(char::is_control, " ");
            text.push(' ');
        }
    }
    text
}
