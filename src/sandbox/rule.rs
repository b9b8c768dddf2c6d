//! Represents one entry of a profile, and redacts its text so that a report can quote it safely.

use std::path::Path;
use std::rc::Rc;

use crate::secret::token_shape;

const LONGEST_SHOWN: usize = 200;

/// One profile entry or launcher flag, with its origin, so that a finding can point to it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Rule {
    /// The profile key or launcher flag that the rule appears under. Safe to show.
    pub key: String,
    /// The rule's text with possible secrets redacted. Safe to show.
    pub text: String,
    /// The file that contains the rule. `None` for a launcher flag or a built-in rule.
    pub file: Option<Rc<Path>>,
    pub line: u32,
    /// The rule's unredacted text, used for matching.
    pub(super) written: String,
    pub(super) author: Author,
}

/// Who wrote a rule or profile, which determines how far it is trusted.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Author {
    /// The rule is built into the sandbox.
    Sandbox,
    User,
    /// The rule comes from system-wide or managed settings.
    Administrator,
    /// The rule comes from a project file, which sandboxed code may have written.
    Project,
}

impl Rule {
    /// Builds a rule that belongs to no file. `text` is redacted for display, but `key` must
    /// already be safe to show.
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

    /// Builds one of a sandbox's own rules, whose text is a constant and needs no redaction.
    pub fn built_in(key: &str, text: &'static str) -> Self {
        Self {
            text: text.to_owned(),
            written: text.to_owned(),
            ..Self::new(key, "", Author::Sandbox)
        }
    }

    /// Whether the user or an administrator wrote the rule. Only their rules can opt in to exposing
    /// a file.
    pub fn is_users(&self) -> bool {
        matches!(self.author, Author::User | Author::Administrator)
    }

    /// Whether an administrator wrote the rule. Advice never tells the user to remove such a rule.
    pub fn is_administrators(&self) -> bool {
        self.author == Author::Administrator
    }

    pub fn is_projects(&self) -> bool {
        self.author == Author::Project
    }

    /// Describes the rule as a clause for messages, such as "filesystem.deny has ~/.m2".
    pub fn clause(&self) -> String {
        match self.text.as_str() {
            "" | "true" => format!("{} is set", self.key),
            text => format!("{} has {text}", self.key),
        }
    }
}

/// Whether a report would quote this profile text in full, with nothing redacted.
pub fn is_showable(text: &str) -> bool {
    shown(text) == text
}

/// Redacts profile text for display. Removes URL credentials and paths, assigned values, and
/// anything that looks like a token.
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

/// Redacts everything before the last `@`, because a password may contain any character. A path
/// with a folder named `@scope` is kept.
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
    fn logins_values_and_tokens_are_redacted() {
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
