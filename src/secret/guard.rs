//! Searches text for the secrets that the scan has read, as a second line of defence.
//!
//! Guarantee: a known secret is found regardless of letter case or percent-encoding, subject to the
//! minimum lengths below. `Guard` checks single values while the sources are sealed.
//! `ensure_no_token` is the last check, on text that is about to be printed or written.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io;

use super::{Secret, token_shape};
use crate::text::encoding::{base64_decode, percent_decode};

/// The minimum length for a substring search. A shorter secret would match ordinary words by
/// chance.
const MIN_TO_SEARCH: usize = 8;
/// The minimum length for comparing a secret with whole URL path segments. Shorter secrets are
/// ignored: `npm` can be both a password and a folder.
const MIN_TO_COMPARE: usize = 6;
/// Only this many bytes at the end of a secret are searched for, because its start may be a public
/// address or prefix.
const MAX_TO_SEARCH: usize = 32;

/// The secrets that the scan has read, in each form in which they could appear. A `Guard` is built
/// from this set.
#[derive(Default)]
pub struct Secrets {
    forms: BTreeSet<Vec<u8>>,
    /// The forms that look like tokens, and so cannot equal the tool's own text or an ordinary
    /// path.
    tokens: BTreeSet<Vec<u8>>,
}

impl Secrets {
    /// Records a secret, and also the token or password inside `Bearer …`, `user:…` or base64.
    pub fn learn(&mut self, secret: &Secret) {
        let token = secret.0.trim().rsplit(' ').next().unwrap_or_default();
        let decoded = base64_decode(token).unwrap_or_default();
        for form in BTreeSet::from([secret.0.as_str(), token, &decoded]) {
            self.learn_form(form);
            if let Some((_, password)) = form.split_once(':') {
                self.learn_form(password);
            }
        }
    }

    fn learn_form(&mut self, form: &str) {
        let folded = fold(form);
        if folded.len() < MIN_TO_COMPARE {
            return;
        }
        let end = &folded[folded.len().saturating_sub(MAX_TO_SEARCH)..];
        if !form.starts_with(['/', '~']) && !form.contains("://") && token_shape::is_token(form) {
            self.tokens.insert(end.to_vec());
        }
        self.forms.insert(end.to_vec());
    }

    pub fn count(&self) -> usize {
        self.forms.len()
    }

    pub fn append(&mut self, mut other: Self) {
        self.forms.append(&mut other.forms);
        self.tokens.append(&mut other.tokens);
    }
}

thread_local! {
    /// The user's tokens, from the latest scan. They are global so that all code that prints or
    /// writes can check for them, including the error reporter.
    static TOKENS: RefCell<Searcher> = RefCell::new(Searcher::new(BTreeSet::new()));
}

/// Sets the secrets that `ensure_no_token` searches for. Only secrets that look like tokens are
/// used, because a weak password may equal a word in the tool's own output.
pub fn watch_for(secrets: &Secrets) {
    TOKENS.set(Searcher::new(secrets.tokens.clone()));
}

/// Fails if the text holds one of the user's tokens, which would be a bug elsewhere in the program.
pub fn ensure_no_token(text: &str) -> io::Result<()> {
    match TOKENS.with_borrow(|tokens| !tokens.patterns.is_empty() && tokens.is_match(&fold(text))) {
        true => Err(io::Error::other(
            "the output would show one of your tokens, so it is withheld; please report this as a bug",
        )),
        false => Ok(()),
    }
}

/// Detects known secrets in values from sources, so that such values are dropped before they reach
/// a report or a projection.
pub struct Guard {
    short: BTreeSet<Vec<u8>>,
    long: Searcher,
}

impl Guard {
    pub fn new(secrets: Secrets) -> Self {
        let (long, short) = secrets
            .forms
            .into_iter()
            .partition(|form| form.len() >= MIN_TO_SEARCH);
        Self {
            short,
            long: Searcher::new(long),
        }
    }

    /// Whether a single value from a source contains a known secret.
    pub fn trips_on(&self, value: &str) -> bool {
        let value = fold(value);
        let mut path_segments = value.split(|&byte| byte == b'/').skip(3);
        self.long.is_match(&value)
            || (!self.short.is_empty() && path_segments.any(|segment| self.short.contains(segment)))
    }
}

/// Searches text for any of many short patterns. An Aho-Corasick automaton is not used because it
/// takes more than linear time to build for tens of thousands of patterns, and a project can supply
/// that many.
struct Searcher {
    /// The patterns, sorted, with none a prefix of another. So only the last pattern that sorts at
    /// or before a text can be a prefix of that text.
    patterns: Vec<Vec<u8>>,
    /// For each value of `hash_of_start`, whether any pattern has it. This rules out most
    /// positions in a long text, such as a CA bundle.
    may_start: [bool; 256],
}

/// Hashes the first two bytes. Every pattern has at least `MIN_TO_COMPARE`.
fn hash_of_start(text: &[u8]) -> usize {
    usize::from(text[0].wrapping_mul(37) ^ text[1])
}

impl Searcher {
    fn new(sorted: BTreeSet<Vec<u8>>) -> Self {
        let mut patterns = Vec::from_iter(sorted);
        patterns.dedup_by(|longer, kept| longer.starts_with(kept));
        let mut may_start = [false; 256];
        for pattern in &patterns {
            may_start[hash_of_start(pattern)] = true;
        }
        Self {
            patterns,
            may_start,
        }
    }

    fn is_match(&self, text: &[u8]) -> bool {
        let mut pairs = text.windows(2).enumerate();
        pairs.any(|(at, pair)| self.may_start[hash_of_start(pair)] && self.starts(&text[at..]))
    }

    fn starts(&self, text: &[u8]) -> bool {
        let after = self
            .patterns
            .partition_point(|pattern| pattern.as_slice() <= text);
        self.patterns[..after]
            .last()
            .is_some_and(|pattern| text.starts_with(pattern))
    }
}

/// Normalises text for comparison: percent-decoded and in lower case.
fn fold(text: &str) -> Vec<u8> {
    percent_decode(text).as_bytes().to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn guard(values: &[&str]) -> Guard {
        let mut secrets = Secrets::default();
        for value in values {
            secrets.learn(&Secret::new(*value));
        }
        watch_for(&secrets);
        Guard::new(secrets)
    }

    #[test]
    fn finds_a_secret_in_any_case_or_encoding() {
        let guard = guard(&[
            "Bearer horse/battery",
            "YWRhOnN0YXBsZXN0YXBsZQ==",
            "horse/batteryaaa",
        ]);
        for value in ["x-HORSE%2Fbatteryz", "https://h/staplestaple-1/"] {
            assert!(guard.trips_on(value), "{value}");
        }
        assert!(!guard.trips_on("horse/batter"));
    }

    #[test]
    fn finds_a_secret_that_is_a_prefix_of_another() {
        let guard = guard(&[
            "horsebattery",
            "horsebatterya",
            "horsebatteryb",
            "zebrabattery",
        ]);
        for value in ["horsebatteryc", "xhorsebattery", "zebrabattery"] {
            assert!(guard.trips_on(value), "{value}");
        }
        assert!(!guard.trips_on("horsebatterz"));
    }

    #[test]
    fn finds_a_secret_at_every_position_whatever_it_starts_with() {
        for first in ('!'..='~').filter(|c| !"%:".contains(*c)).chain(['é']) {
            let secret = format!("{first}orsebattery");
            let guard = guard(&[&secret]);
            for (before, after) in [("", ""), ("x", ""), ("", "x"), ("xxx", "xxx")] {
                assert!(
                    guard.trips_on(&format!("{before}{secret}{after}")),
                    "{secret}"
                );
            }
            assert!(!guard.trips_on(&format!("xx{first}o")));
        }
    }

    #[test]
    fn a_short_secret_counts_only_as_a_whole_segment() {
        let guard = guard(&["npm", "hunter"]);
        assert!(guard.trips_on("https://h/hunter/"));
        assert!(!guard.trips_on("https://hunter/npm/hunters/"));
    }

    #[test]
    fn final_output_is_checked_for_tokens_but_not_weak_passwords() {
        guard(&["registry", "ghp_madeUpForThisTest"]);
        assert!(ensure_no_token("a=b\nc=ghp_madeUpForThisTest\n").is_err());
        assert!(ensure_no_token("registry=https://h/").is_ok());
    }
}
