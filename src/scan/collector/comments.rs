//! Finds tokens in the comments of config files. No client uses them, but any code that can read
//! the file can steal them.
//!
//! Guarantee: a token found here is stored only as a `Secret`, and is never used as a login.

use std::collections::BTreeSet;

use super::Collector;
use crate::model::{COMMENTED, Held, Importance, Owner};
use crate::secret::{Host, Secret, token_shape};
use crate::text::host_in_address;

/// The most commented-out tokens recorded per file. One finding is enough, and a project's file can
/// have any number.
const MAX_TOKENS: usize = 16;

/// A key that contains one of these words is taken to have a credential as its value.
const KEY_WORDS: [&str; 4] = ["token", "password", "auth", "secret"];

impl Collector<'_> {
    /// Records each token in the file's comments as a credential that no client uses but that can
    /// still leak.
    pub(in crate::scan) fn commented_tokens(&mut self, text: &str) {
        let is_script = self.path().and_then(|path| path.extension());
        let is_script = is_script.is_some_and(|ending| ending == "gradle" || ending == "kts");
        let found = comments(text, is_script)
            .filter_map(|(line, comment)| Some((line, token_in(comment)?, host_in(comment))));
        for (line, token, host) in found.take(MAX_TOKENS) {
            // The format's parser may already have read this text as a value, as the netrc parser
            // does.
            let secret = Secret::new(token);
            let mut known = self.source.credentials.iter();
            if known.any(|own| {
                own.entry.line == Some(line)
                    && own.secret.as_ref().is_some_and(|own| secret.is_in(own))
            }) {
                continue;
            }
            self.secrets.learn(&secret);
            let credential = self.add_credential(line, COMMENTED, Held::Literal, Owner::of(host));
            (credential.secret, credential.importance) = (Some(secret), Importance::Inert);
        }
    }
}

/// Returns the comment on each line that has one, with the line number.
fn comments(text: &str, is_script: bool) -> impl Iterator<Item = (u32, &str)> {
    let (open, close) = if is_script {
        ("/*", "*/")
    } else {
        ("<!--", "-->")
    };
    let marks: &[&str] = if is_script { &["//"] } else { &["#", ";"] };
    let mut is_in_block = false;
    (1..).zip(text.lines()).filter_map(move |(number, line)| {
        let opened = line.find(open).map(|at| &line[at..]);
        if let Some(block) = is_in_block.then_some(line).or(opened) {
            is_in_block = !block.contains(close);
            return Some((number, block.split(close).next()?));
        }
        let starts = marks.iter().flat_map(|mark| line.match_indices(mark));
        let mut starts = starts.filter(|(at, _)| *at == 0 || line[..*at].ends_with([' ', '\t']));
        starts
            .next()
            .map(|(at, mark)| (number, &line[at + mark.len()..]))
    })
}

/// Finds a token in a comment: text with a vendor's prefix, or random text that follows a
/// credential key or is a URL's password.
fn token_in(comment: &str) -> Option<&str> {
    let is_separator = |c: char| c.is_whitespace() || "=:\"'<>,;@()`".contains(c);
    let (mut rest, mut previous) = (comment, "");
    while !rest.is_empty() {
        let (word, after) = rest.split_at(rest.find(is_separator).unwrap_or(rest.len()));
        let key = previous.to_ascii_lowercase();
        let is_value = KEY_WORDS.iter().any(|own| key.contains(own))
            || (previous.starts_with("//") && after.starts_with('@'));
        let is_random =
            || !word.starts_with(['/', '$', '~']) && (token_shape::is_token(word) || is_guid(word));
        if (token_shape::has_vendor_prefix(word) || (is_value && is_random())) && !is_example(word)
        {
            return Some(word);
        }
        if !word.is_empty() {
            previous = word;
        }
        rest = after.trim_start_matches(is_separator);
    }
    None
}

/// Whether the text is a GUID, the format of older npm tokens.
fn is_guid(word: &str) -> bool {
    word.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && word.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}

/// Whether the text is an example token, such as `ghp_xxxxxxxxxxxx` or `glpat-YOUR_TOKEN_HERE`.
fn is_example(word: &str) -> bool {
    let lower = word.to_ascii_lowercase();
    let mut hints = [
        "xxxx",
        "your",
        "example",
        "...",
        "***",
        "token_here",
        "placeholder",
    ]
    .iter();
    BTreeSet::from_iter(word.chars()).len() < 8 || hints.any(|hint| lower.contains(hint))
}

fn host_in(comment: &str) -> Option<Host> {
    let (_, rest) = comment.split_once("//")?;
    let authority = rest.split(['/', ' ', '"', '\'']).next()?;
    let host = host_in_address(authority);
    // If a password contains a slash, part of the password would be mistaken for the host.
    let is_sure = host.contains('.') && !rest[authority.len()..].contains('@');
    Host::parse(host).filter(|_| is_sure)
}
