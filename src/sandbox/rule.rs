//! One entry of a profile, and the form in which a report may quote it.

use std::path::Path;
use std::rc::Rc;

use crate::secret::token_shape;

const LONGEST_SHOWN: usize = 200;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Rule {
    /// The profile's key, or the launcher's flag. Safe to show.
    pub key: String,
    /// Safe to show.
    pub text: String,
    /// None for a flag, and for what is built in.
    pub file: Option<Rc<Path>>,
    pub line: u32,
    /// The text as it is written, for matching.
    pub(super) written: String,
    pub(super) author: Author,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Author {
    /// The sandbox itself.
    Sandbox,
    User,
    /// Whoever manages the machine.
    Administrator,
    /// A file of the project's, which sandboxed code may have written.
    Project,
}

impl Rule {
    /// `key` must be safe to show.
    pub(super) fn new(key: &str, text: &str, author: Author) -> Self {
        Self {
            key: key.to_owned(),
            text: shown(text),
            file: None,
            line: 1,
            written: text.to_owned(),
            author,
        }
    }

    pub fn built_in(key: &str, text: &str) -> Self {
        Self::new(key, text, Author::Sandbox)
    }

    /// Only such a rule can opt a file in.
    pub fn is_users(&self) -> bool {
        matches!(self.author, Author::User | Author::Administrator)
    }

    /// Advice never tells the user to remove such a rule.
    pub fn is_administrators(&self) -> bool {
        self.author == Author::Administrator
    }

    pub fn is_projects(&self) -> bool {
        self.author == Author::Project
    }

    /// "filesystem.deny has ~/.m2".
    pub fn clause(&self) -> String {
        match self.text.as_str() {
            "" | "true" => format!("{} is set", self.key),
            text => format!("{} has {text}", self.key),
        }
    }
}

/// Whether a report would quote this text of a profile whole.
pub fn is_showable(text: &str) -> bool {
    shown(text) == text
}

/// A profile's text without a URL's login or path, an assigned value, or a word that looks like a token.
pub(super) fn shown(text: &str) -> String {
    let text = without_path(&without_login(text));
    let text = match text.split_once('=') {
        Some((name, _)) => format!("{name}=…"),
        None => text,
    };
    let is_separator = |c: char| c.is_whitespace() || "/():,*\"'".contains(c);
    let mut kept = String::new();
    for piece in text.split_inclusive(is_separator) {
        let word = piece.trim_end_matches(is_separator);
        kept += if has_token(word) { "…" } else { word };
        kept += &piece[word.len()..];
        if kept.len() > LONGEST_SHOWN {
            return kept.chars().take(LONGEST_SHOWN).chain(['…']).collect();
        }
    }
    kept
}

fn has_token(word: &str) -> bool {
    const SHORTEST: usize = 9;
    let has_token_part = || word.split(['.', '@']).any(token_shape::is_token);
    word.len() >= SHORTEST && (token_shape::has_vendor_prefix(word) || has_token_part())
}

/// A password may hold any character, so all that comes before the last `@` goes. A folder named `@scope` stays.
fn without_login(text: &str) -> String {
    let Some((before, after)) = text.rsplit_once('@') else {
        return text.to_owned();
    };
    match before.split_once("://") {
        Some((scheme, _)) => format!("{scheme}://…@{after}"),
        None if before.contains('/') && !before.contains(':') => text.to_owned(),
        None => format!("…@{after}"),
    }
}

fn without_path(text: &str) -> String {
    let Some((scheme, rest)) = text.split_once("://") else {
        return text.to_owned();
    };
    match rest.split_once(['/', '?', '#']) {
        Some((authority, _)) => format!("{scheme}://{authority}/…"),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_rules_are_quoted_whole() {
        for text in [
            "~/.nuget/NuGet/NuGet.Config",
            "Read(//etc/**/*.conf)",
            "WebFetch(domain:*.acme.test)",
            "~/node_modules/@acme",
            "npm.acme.test:8443",
            "NPM_CONFIG_USERCONFIG",
            "permissions.blockReadsOutsideWorkingDirectories",
            "sandbox.filesystem.allowManagedReadPathsOnly",
            "shell_environment_policy.ignore_default_excludes",
        ] {
            assert_eq!(shown(text), text);
        }
    }

    #[test]
    fn logins_values_and_tokens_are_cut() {
        for (text, expected) in [
            ("https://ada:hun/ter@2@h.test/t/x", "https://…@h.test/…"),
            ("ada:hunter2@h.test", "…@h.test"),
            ("Bash(NPM_TOKEN=hunter2 npm *)", "Bash(NPM_TOKEN=…"),
            ("~/ghp_madeUpMadeUp0123/x", "~/…/x"),
            ("*.ghp_madeUpMadeUp0123.test", "*…"),
        ] {
            assert_eq!(shown(text), expected);
        }
    }
}
