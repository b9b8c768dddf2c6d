//! Shell words. An unquoted `eval $(…)` splits its code at blanks, expands globs in it, and joins
//! it again, so words for `eval` are spelled otherwise than words for people to paste.

use std::path::Path;

use super::paths::abbreviate;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Shell {
    Posix,
    Fish,
    EnvFile,
}

/// `(` starts a pattern under bash's `extglob`.
const GLOB_CHARACTERS: [char; 4] = ['*', '?', '[', '('];

impl Shell {
    /// A word for people to paste.
    pub fn word(self, text: &str) -> String {
        // zsh takes a leading `=` for a command's path.
        if !text.is_empty() && is_plain(text) && !text.starts_with('=') {
            return text.to_owned();
        }
        let escaped = match self {
            Self::Posix | Self::EnvFile => text.replace('\'', r"'\''"),
            Self::Fish => text.replace('\\', r"\\").replace('\'', r"\'"),
        };
        format!("'{escaped}'")
    }

    /// A path for people to paste, with `~` for the home.
    pub fn path(self, home: &Path, path: &Path) -> String {
        match abbreviate(home, path).strip_prefix("~/") {
            Some(rest) => format!("~/{}", self.word(rest)),
            None => self.word(&path.to_string_lossy()),
        }
    }
}

/// One word for `eval`, with no glob character and no two blanks in a row. The text must have no
/// control character.
pub fn quote_posix(text: &str) -> String {
    quote(text, |c| {
        if c == '\'' {
            Some(r#""'""#.to_owned())
        } else if c == '\\' || GLOB_CHARACTERS.contains(&c) {
            Some(format!(r#""$(printf '\{:03o}')""#, u32::from(c)))
        } else {
            None
        }
    })
}

pub fn quote_fish(text: &str) -> String {
    quote(text, |c| {
        let is_special = GLOB_CHARACTERS.contains(&c) || matches!(c, '\'' | '\\');
        is_special.then(|| format!(r"\x{:02x}", u32::from(c)))
    })
}

/// Single quotes, which are closed for each character that `outside` spells otherwise.
fn quote(text: &str, outside: impl Fn(char) -> Option<String>) -> String {
    let mut word = String::from("'");
    for c in text.chars() {
        match outside(c) {
            Some(spelling) => word += &format!("'{spelling}'"),
            // The empty double quotes keep zsh's `rc_quotes` from reading two single ones as one.
            None if c == ' ' && word.ends_with(' ') => word.push_str("'\"\"' "),
            None => word.push(c),
        }
    }
    word + "'"
}

/// Whether no shell treats any of its characters specially.
pub fn is_plain(text: &str) -> bool {
    text.chars()
        .all(|c| c.is_alphanumeric() || "/._-+@,=:".contains(c))
}
