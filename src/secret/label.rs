//! Validation of names, paths and options that are read from a source.
//!
//! Guarantee: apart from hosts and scrubbed URLs, text from a source reaches an output only as a
//! `Label`, and each constructor checks the text for its kind.

use std::fmt;
use std::ops::Deref;

use super::{Host, token_shape};
use crate::syntax::pem;
use crate::text::steers;

const MAX_NAME_BYTES: usize = 256;
const MAX_PATH_BYTES: usize = 4096;
const SEPARATORS: [char; 7] = [' ', ',', '/', ':', '@', '|', '!'];

/// Text that has been checked for secrets, and so may be printed or written to a projection.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Label(String);

impl Label {
    /// Validates a registry name or id, a scope, or a pattern. Generated names are often random
    /// lower-case text, so such text is accepted.
    pub fn name(text: &str) -> Option<Self> {
        let is_allowed = |c: char| c.is_alphanumeric() || " ._-+@*!?,:/|~^()[]".contains(c);
        let is_name = text.len() <= MAX_NAME_BYTES
            && text.chars().all(is_allowed)
            && !token_shape::is_misplaced_token(text)
            && !text.split(SEPARATORS).any(is_surely_token)
            && !text.split([' ', ',']).any(is_address_with_secret);
        is_name.then(|| Self(text.to_owned()))
    }

    /// Validates a list of package, host or channel names. This is stricter than `name`: no item
    /// may look like a token at all.
    pub fn names(text: &str) -> Option<Self> {
        if text.is_empty() || text.split(SEPARATORS).any(token_shape::is_token) {
            return None;
        }
        Self::name(text)
    }

    /// Validates a file path. A path that does not exist is checked more strictly, because in a
    /// damaged file another line or a login may have been joined to it.
    pub fn path(text: &str, exists: bool) -> Option<Self> {
        let is_unsafe = |c: char| steers(c) || c == char::REPLACEMENT_CHARACTER;
        if text.is_empty() || text.len() > MAX_PATH_BYTES || text.contains(is_unsafe) {
            return None;
        }
        let is_plain = || {
            !text.contains(['=', ':', '?', '#', ';'])
                && !text.split(SEPARATORS).any(token_shape::is_token)
        };
        (exists || is_plain()).then(|| Self(text.to_owned()))
    }

    /// Validates space-separated options. Each must be one of the prefixes in `starts`, followed by
    /// at most a short plain value.
    pub fn options(text: &str, starts: &[&str]) -> Option<Self> {
        const MAX_VALUE_BYTES: usize = 8;
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "+-".contains(c);
        let is_harmless = |word: &str| {
            starts
                .iter()
                .filter_map(|start| word.strip_prefix(start))
                .any(|rest| rest.len() <= MAX_VALUE_BYTES && rest.chars().all(is_plain))
        };
        (text.len() <= MAX_NAME_BYTES && text.split(' ').all(is_harmless))
            .then(|| Self(text.to_owned()))
    }

    /// Extracts the `CERTIFICATE` blocks of a PEM bundle, or returns `None` if there are none.
    pub fn certificates(bundle: &str) -> Option<Self> {
        let blocks = pem::certificates(bundle);
        (!blocks.is_empty()).then_some(Self(blocks))
    }

    /// Whether free text, such as a command-line argument, contains credentials or something that
    /// looks like a token.
    pub fn may_hold_secret(text: &str) -> bool {
        let mut words = text.split(|c: char| c.is_whitespace() || "\"'=,{}".contains(c));
        words
            .any(|word| is_address_with_secret(word) || word.split(SEPARATORS).any(is_surely_token))
    }

    /// Wraps a string constant of this program, which needs no check.
    pub fn fixed(word: &'static str) -> Self {
        Self(word.to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn is_surely_token(word: &str) -> bool {
    token_shape::has_vendor_prefix(word) || token_shape::is_misplaced_token(word)
}

/// Whether the text contains `user:password@`, or is an address with a segment where a known vendor
/// puts its token.
fn is_address_with_secret(word: &str) -> bool {
    let has_login = word
        .rsplit_once('@')
        .is_some_and(|(before, _)| before.contains(':'));
    let address = word.split_once("://").map_or(word, |(_, rest)| rest);
    let segments: Vec<&str> = address.split('/').filter(|part| !part.is_empty()).collect();
    let in_vendors_place = match segments.split_first() {
        Some((&"t", [_, ..])) => true,
        Some((authority, path @ [_, ..])) => Host::parse(authority)
            .is_some_and(|host| super::host::vendor_place(&host, path).is_some()),
        _ => false,
    };
    has_login || in_vendors_place
}

impl Deref for Label {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for Label {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl PartialEq<&str> for Label {
    fn eq(&self, other: &&str) -> bool {
        self.0 == *other
    }
}

impl fmt::Display for Label {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_names_pass() {
        for text in [
            "@acme/*",
            "acme-x@1.2.3",
            "external:*,!snapshots",
            "conda-forge/label/dev",
        ] {
            assert!(Label::names(text).is_some(), "{text}");
        }
    }

    #[test]
    fn a_name_cannot_carry_a_login_or_a_token() {
        for text in [
            "ada:word@h.test",
            "a@git+https://ada:word@h.test/a",
            "t/word/channel",
            "https://h.test/t/word/channel",
            "pypi.fury.io/word/acme",
            "a,ghp_madeupmadeup",
            "a\nb",
        ] {
            assert!(Label::name(text).is_none(), "{text}");
        }
    }

    #[test]
    fn a_missing_path_must_be_plain() {
        assert!(Label::path("/etc/ca.pem", false).is_some());
        assert!(Label::path("/etc/ca.pem/h.test/:_authToken=word", false).is_none());
        assert!(Label::path("/odd=name/ca.pem", true).is_some());
        assert!(Label::path("/etc/ca.pem\nword", true).is_none());
    }
}
