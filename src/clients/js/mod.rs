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

/// Normalises a scope name to start with exactly one `@`.
fn scope_of(name: &str) -> String {
    format!("@{}", name.trim_start_matches('@'))
}

/// Extracts the dependency versions from a `package.json`, keeping each on its original line
/// number. Other URLs, such as the home page, are dropped.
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
