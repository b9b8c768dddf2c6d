//! Shell quoting. An unquoted `eval $(…)` splits its code at whitespace, expands globs and joins it
//! again, so text for `eval` needs different quoting from text that people paste.

use std::path::Path;

use super::paths::abbreviate;

/// The syntax in which exports and commands are printed.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Shell {
    Posix,
    Fish,
    EnvFile,
}

/// The characters that start a glob pattern. `(` does so under bash's `extglob`.
const GLOB_CHARACTERS: [char; 4] = ['*', '?', '[', '('];

impl Shell {
    /// Quotes text as one shell argument, for people to paste.
    pub fn word(self, text: &str) -> String {
        // zsh expands a leading `=` to a command's path.
        if !text.is_empty() && is_plain(text) && !text.starts_with('=') {
            return text.to_owned();
        }
        let escaped = match self {
            Self::Posix | Self::EnvFile => text.replace('\'', r"'\''"),
            Self::Fish => text.replace('\\', r"\\").replace('\'', r"\'"),
        };
        format!("'{escaped}'")
    }

    /// Quotes a path for people to paste, with `~` for the home folder.
    pub fn path(self, home: &Path, path: &Path) -> String {
        match abbreviate(home, path).strip_prefix("~/") {
            Some(rest) => format!("~/{}", self.word(rest)),
            None => self.word(&path.to_string_lossy()),
        }
    }
}

/// Quotes text as one argument for an unquoted `eval`. The result has no glob character and no
/// consecutive spaces. The text must have no control character.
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

/// Wraps text in single quotes, closing them around each character for which `outside` returns an
/// escape.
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

/// Whether the text has no character that any shell treats specially.
pub fn is_plain(text: &str) -> bool {
    text.chars()
        .all(|c| c.is_alphanumeric() || "/._-+@,=:".contains(c))
}
