//! Whether the launcher is new enough to mask a variable. An older one would ignore the key, and pass the secret in.

use std::path::Path;

use crate::machine::Machine;
use crate::sandbox::loading::Loading;
use crate::syntax::json;

/// The oldest version that was seen to mask one.
const OLDEST: [u32; 3] = [2, 1, 358];

pub(super) fn doubt(loading: &Loading<'_>) -> Option<String> {
    let [major, minor, patch] = OLDEST;
    let program = loading
        .launcher
        .first()
        .and_then(|name| loading.program(Path::new(name)));
    match program.and_then(|program| version_of(&program, loading.machine)) {
        Some(version) if version >= OLDEST => None,
        Some(_) => Some(format!("Claude Code before {major}.{minor}.{patch} may ignore a mask")),
        None => Some("the launcher's path does not tell Claude Code's version, and an old one ignores a mask".to_owned()),
    }
}

/// Told without running it: npm has a `package.json`, and the other installers name a file or a folder for the version.
fn version_of(program: &Path, machine: &Machine) -> Option<[u32; 3]> {
    let real = machine.files.resolve(program);
    for place in real.ancestors().take(4) {
        if let Some(version) = in_package(&place.join("package.json"), machine) {
            return Some(version);
        }
        let mut owners = place
            .ancestors()
            .skip(1)
            .take(2)
            .filter_map(Path::file_name);
        if owners.any(|name| name.to_string_lossy().starts_with("claude"))
            && let Some(version) = parse(&place.file_name()?.to_string_lossy())
        {
            return Some(version);
        }
    }
    None
}

fn in_package(manifest: &Path, machine: &Machine) -> Option<[u32; 3]> {
    let bytes = machine.files.read(manifest).ok()??;
    let root = json::parse(&String::from_utf8_lossy(&bytes)).ok()?;
    if !root
        .text_at("name")?
        .starts_with("@anthropic-ai/claude-code")
    {
        return None;
    }
    parse(root.text_at("version")?)
}

fn parse(text: &str) -> Option<[u32; 3]> {
    let numbers: Option<Vec<u32>> = text.split('.').map(|number| number.parse().ok()).collect();
    numbers?.try_into().ok()
}
