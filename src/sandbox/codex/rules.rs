//! Scans Codex's `.rules` files, which can let a command run outside the sandbox.

use std::path::{Path, PathBuf};

use crate::machine::Machine;
use crate::machine::raw::RawFiles;

const MOST_FILES: usize = 32;

/// Returns the first `.rules` file in the folder that may allow a command. A file beyond the limit
/// is not read, and is assumed to allow one.
pub(super) fn allowing_file(folder: &Path, machine: &Machine) -> Option<PathBuf> {
    let mut names = machine.files.list(folder);
    names.retain(|name| name.ends_with(".rules"));
    let mut files = names.iter().map(|name| folder.join(name)).enumerate();
    let (_, path) = files.find(|(index, path)| {
        let bytes = || machine.files.read(path).ok().flatten().unwrap_or_default();
        *index >= MOST_FILES || allows_a_command(&String::from_utf8_lossy(&bytes()))
    })?;
    Some(path)
}

/// A rule allows its command unless its `decision` is `prompt` or `forbidden`.
fn allows_a_command(text: &str) -> bool {
    let is_code = |line: &&str| !line.trim_start().starts_with('#');
    let lines = text.lines().filter(is_code);
    let code = Vec::from_iter(lines.map(|line| line.replace([' ', '\t'], "").replace('\'', "\"")));
    code.join("\n").split("prefix_rule(").skip(1).any(|rule| {
        let without_comments = rule.lines().filter_map(|line| line.split('#').next());
        let rule = String::from_iter(without_comments);
        let decides = |decision: &str| rule.contains(&format!("decision=\"{decision}\""));
        decides("allow") || !(decides("prompt") || decides("forbidden"))
    })
}

#[cfg(test)]
mod tests {
    use super::allows_a_command;

    #[test]
    fn only_the_decision_argument_restricts_a_rule() {
        for (text, allows) in [
            ("prefix_rule(pattern=['env'])", true),
            ("prefix_rule (pattern=['env'], decision = 'allow')", true),
            ("prefix_rule(pattern=['echo', 'prompt'])", true),
            ("prefix_rule(pattern=['env']) # decision='forbidden'", true),
            (
                "prefix_rule(\n  pattern=['env'],\n  decision = 'prompt',\n)",
                false,
            ),
            ("prefix_rule(pattern=['env'], decision='forbidden')", false),
            ("# prefix_rule(pattern=['env'])", false),
        ] {
            assert_eq!(allows_a_command(text), allows, "{text}");
        }
    }
}
