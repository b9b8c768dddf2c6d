//! Scans Codex's `.rules` files, which can let a command run outside the sandbox.

use std::path::{Path, PathBuf};

use crate::machine::Machine;
use crate::machine::raw::RawFiles;

const MOST_FILES: usize = 32;

/// Returns the first `.rules` file in the folder that allows a command. A rule with no `decision`
/// allows its command.
pub(super) fn allowing_file(folder: &Path, machine: &Machine) -> Option<PathBuf> {
    let mut names = machine.files.list(folder);
    names.retain(|name| name.ends_with(".rules"));
    let mut files = names.iter().take(MOST_FILES).map(|name| folder.join(name));
    files.find(|path| {
        let bytes = machine.files.read(path).ok().flatten().unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes).replace('\'', "\"");
        let is_code = |line: &&str| !line.trim_start().starts_with('#');
        let code: String = text.lines().filter(is_code).collect();
        let mut rules = code.split("prefix_rule(").skip(1);
        rules.any(|rule| !rule.contains("\"prompt\"") && !rule.contains("\"forbidden\""))
    })
}
