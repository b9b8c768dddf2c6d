//! The types that keep secrets out of the output. `Secret` holds a secret, and `CleanUrl`, `Host`
//! and `Label` hold text that was checked to contain none.
//!
//! Guarantee: the text of a `Secret` is private to this module. Only `gate` takes it out, and only
//! to pass it to a process.

mod expiry;
pub mod gate;
mod guard;
mod host;
mod label;
mod randomness;
pub mod template;
pub mod token_shape;
mod url;

pub use guard::{Guard, Secrets, ensure_no_token, watch_for};
pub use host::Host;
pub use label::Label;
pub use url::{CleanUrl, Flaw, Scrubbed, UserInfo, scrub};

use crate::text::encoding::{base64_decode, percent_decode};

/// The minimum length of a secret that `is_in` looks for. A shorter secret could equal an ordinary
/// value by chance.
const MIN_TO_COMPARE: usize = 8;
/// The minimum length for a substring search. A shorter secret could be part of an ordinary value,
/// so it must match a whole word.
const MIN_TO_SEARCH: usize = 16;

/// A token, password or other value that must not be shown. It has no `Display`, `Debug` or
/// `Serialize`, and no method returns its text.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Secret(String);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    /// Decodes the secret if it is base64-encoded text, and otherwise returns it unchanged.
    pub fn decoded(&self) -> Self {
        base64_decode(&self.0).map_or_else(|| self.clone(), Self)
    }

    /// Extracts the token from `Bearer token`, or the password from `user:password`, which may be
    /// base64-encoded.
    pub fn without_scheme_and_user(&self) -> Self {
        let last = self.0.rsplit(' ').next().unwrap_or_default();
        let pair = base64_decode(last).filter(|pair| pair.contains(':'));
        let pair = pair.as_deref().unwrap_or(last);
        Self::new(match pair.split_once(':') {
            Some((token, "")) | Some((_, token)) => token,
            None => pair,
        })
    }

    /// Whether `text` contains this secret. A short secret must appear as a whole word, and a very
    /// short one never matches.
    pub fn is_in(&self, text: &Self) -> bool {
        let secret = self.0.as_str();
        if secret.len() < MIN_TO_COMPARE {
            return false;
        }
        if secret.len() >= MIN_TO_SEARCH {
            return text.0.contains(secret);
        }
        let is_edge = |c: char| c.is_whitespace() || "\"'=:@;".contains(c);
        text.0.match_indices(secret).any(|(at, _)| {
            let (before, after) = (
                text.0[..at].chars().next_back(),
                text.0[at + secret.len()..].chars().next(),
            );
            before.is_none_or(is_edge) && after.is_none_or(is_edge)
        })
    }

    /// Prepares text to be searched by `is_in`, by appending its percent-decoded and base64-decoded
    /// forms.
    pub fn in_every_spelling(text: &str) -> Self {
        let words = text.split(|c: char| c.is_whitespace() || "\"'=:".contains(c));
        let decoded = words
            .filter(|word| word.len() >= MIN_TO_COMPARE)
            .filter_map(base64_decode);
        let spellings = [text.to_owned(), percent_decode(text).into_owned()]
            .into_iter()
            .chain(decoded);
        Self(Vec::from_iter(spellings).join("\n"))
    }
}
