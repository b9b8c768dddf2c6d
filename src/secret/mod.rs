//! The types that keep secrets from the outputs: what holds one, and what was checked to hold none.
//!
//! A `Secret`'s text is private to this module. `gate` alone takes it out, and only into a process.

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

/// A shorter secret could equal an ordinary value by chance.
const MIN_TO_COMPARE: usize = 8;
/// A shorter one could also be a part of such a value.
const MIN_TO_SEARCH: usize = 16;

/// A value that must not be shown. It has no `Display`, `Debug` or `Serialize`, and no method
/// gives its text.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Secret(String);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    /// What it stands for, if it is text in base64.
    pub fn decoded(&self) -> Self {
        base64_decode(&self.0).map_or_else(|| self.clone(), Self)
    }

    /// The token of `Bearer token`, or the password of `user:password`, also in base64.
    pub fn without_scheme_and_user(&self) -> Self {
        let last = self.0.rsplit(' ').next().unwrap_or_default();
        let pair = base64_decode(last).filter(|pair| pair.contains(':'));
        let pair = pair.as_deref().unwrap_or(last);
        Self::new(match pair.split_once(':') {
            Some((token, "")) | Some((_, token)) => token,
            None => pair,
        })
    }

    /// Whether a text holds it: anywhere, or for a short one as a word of its own.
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

    /// The text, with what its percent-encoding and its base64 stand for, to be searched by `is_in`.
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
