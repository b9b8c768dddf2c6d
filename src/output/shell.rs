//! Shell code that survives `eval $(…)` unquoted: the shell splits it at blanks, expands globs in it, and joins it again.

use std::fmt::Write;
use std::path::Path;

use crate::machine::Machine;
use crate::plan::Part;
use crate::plan::earlier_run::Changes;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Shell {
    Posix,
    Fish,
}

/// `eval` drops the exit status, so a failure is a last command that fails.
pub const FAILURE: &str = "false;\n";

/// `(` starts a pattern under bash's `extglob`.
const GLOB_CHARACTERS: [char; 4] = ['*', '?', '[', '('];

impl Shell {
    pub fn code(self, changes: &Changes) -> String {
        let exports = changes.exports.iter().map(|export| {
            let value: String = export.value.iter().map(|part| self.word(part)).collect();
            match self {
                Self::Posix => format!("export {}={value};\n", export.name),
                Self::Fish => format!("set -gx {} {value};\n", export.name),
            }
        });
        let unsets = changes.unsets.iter().map(|name| match self {
            Self::Posix => format!("unset {name};\n"),
            Self::Fish => format!("set -e {name}; or true;\n"),
        });
        exports.chain(unsets).collect()
    }

    fn word(self, part: &Part) -> String {
        match (part, self) {
            (Part::Text(text), Self::Posix) => quote_posix(text),
            (Part::Text(text), Self::Fish) => quote_fish(text),
            (Part::Variable(name) | Part::Encoded(name), _) => format!("\"${name}\""),
            (Part::Without(name, ending), Self::Posix) => format!("\"${{{name}%{ending}}}\""),
            (Part::Without(name, ending), Self::Fish) => {
                format!(
                    "(string replace -- {} '' \"${name}\" | string collect)",
                    quote_fish(ending)
                )
            }
        }
    }
}

/// One word, with no glob character and no two blanks in a row. The text must have no control character.
pub fn quote_posix(text: &str) -> String {
    quote(text, |c| match c {
        '\'' => Some(r#""'""#.to_owned()),
        '\\' => Some(r#""$(printf '\134')""#.to_owned()),
        _ => GLOB_CHARACTERS
            .contains(&c)
            .then(|| format!(r#""$(printf '\{:03o}')""#, u32::from(c))),
    })
}

pub fn quote_fish(text: &str) -> String {
    quote(text, |c| {
        (GLOB_CHARACTERS.contains(&c) || matches!(c, '\'' | '\\'))
            .then(|| format!(r"\x{:02x}", u32::from(c)))
    })
}

/// Single quotes, which are closed for each character that `outside` spells otherwise.
fn quote(text: &str, outside: impl Fn(char) -> Option<String>) -> String {
    if is_plain(text) {
        return ["'", text, "'"].concat();
    }
    let mut word = String::from("'");
    for c in text.chars() {
        match outside(c) {
            Some(spelling) => _ = write!(word, "'{spelling}'"),
            // The empty double quotes keep zsh's `rc_quotes` from reading two single ones as a quote.
            None if c == ' ' && word.ends_with(' ') => word.push_str("'\"\"' "),
            None => word.push(c),
        }
    }
    word + "'"
}

/// Whether no shell treats any of its characters specially.
pub fn is_plain(text: &str) -> bool {
    text.chars().all(|c| {
        matches!(c, '/' | '.' | '_' | '-' | '+' | '@' | ',' | '=' | ':') || c.is_alphanumeric()
    })
}

/// A word for people to paste.
pub fn shown_word(text: &str) -> String {
    if !text.is_empty() && is_plain(text) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

pub fn shown_path(machine: &Machine, path: &Path) -> String {
    let short = machine.abbreviate(path);
    short.strip_prefix("~/").map_or_else(
        || shown_word(&path.to_string_lossy()),
        |rest| format!("~/{}", shown_word(rest)),
    )
}
