//! Shell code that survives `eval $(…)` unquoted.

use crate::projection::{Changes, Part};
use crate::text::quote::{Shell, quote_fish, quote_posix};

/// `eval` drops the exit status, so a failure is a last command that fails.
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
        };
    }
    for name in &changes.unsets {
        code += &match shell {
            Shell::Posix => format!("unset {name};\n"),
            Shell::Fish => format!("set -e {name}; or true;\n"),
        };
    }
    code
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
