//! Shell code that survives `eval $(…)` unquoted, and the lines of an env file.

use crate::model::part_variable;
use crate::projection::{Changes, Export, Part};
use crate::text::quote::{Shell, quote_fish, quote_posix};

/// The last command of the shell code after a failure. `eval $(…)` drops our exit status, and
/// returns this command's.
pub const FAILURE: &str = "false;\n";

pub fn code(shell: Shell, changes: &Changes) -> String {
    let mut code = String::new();
    for export in &changes.exports {
        let name = &export.name;
        code += &match shell {
            Shell::Posix => {
                let value: String = export.value.iter().map(posix_word).collect();
                format!("export {name}={value};\n")
            }
            Shell::Fish => {
                let value: String = export.value.iter().map(fish_word).collect();
                format!("set -gx {name} {value};\n")
            }
            Shell::EnvFile => env_lines(export),
        };
    }
    for name in &changes.unsets {
        code += &match shell {
            Shell::Posix => format!("unset {name};\n"),
            Shell::Fish => format!("set -e {name}; or true;\n"),
            Shell::EnvFile => String::new(),
        };
    }
    code
}

/// Formats one exported variable as lines of an env file, which cannot quote or expand anything. If
/// the value refers to other variables, each literal part gets a helper variable, and `remoteEnv`
/// in `devcontainer.json` joins the parts. Such a value for `PATH` gets no lines, and nor does a
/// variable that the sandbox does not need.
fn env_lines(export: &Export) -> String {
    let name = &export.name;
    let line = |(index, part): (usize, &Part)| {
        let text = part.as_text()?.trim_start();
        Some(format!("{}={text}\n", part_variable(name, index)))
    };
    match export.text() {
        _ if export.ecosystem.is_none() => String::new(),
        Some(value) => format!("{name}={value}\n"),
        // The dev container's file has the path of the wrappers' folder written out.
        None if name == "PATH" => String::new(),
        None => export.value.iter().enumerate().filter_map(line).collect(),
    }
}

fn posix_word(part: &Part) -> String {
    match part {
        Part::Text(text) => quote_posix(text),
        Part::Variable(name) | Part::Encoded(name) => format!("\"${name}\""),
        Part::Before(name, ending) => format!("\"${{{name}%{ending}}}\""),
        Part::After(name, start) => format!("\"${{{name}#{start}}}\""),
    }
}

fn fish_word(part: &Part) -> String {
    match part {
        Part::Text(text) => quote_fish(text),
        Part::Variable(name) | Part::Encoded(name) => format!("\"${name}\""),
        Part::Before(name, piece) | Part::After(name, piece) => {
            let piece = quote_fish(piece);
            format!("(string replace -- {piece} '' \"${name}\" | string collect)")
        }
    }
}
