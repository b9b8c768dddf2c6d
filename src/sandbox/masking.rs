//! Models secrets that a sandbox replaces with placeholders. The sandbox's proxy restores the real
//! value in outgoing requests.

use std::collections::BTreeSet;

use regex_lite::Regex;

use super::matching::domains::is_within_pattern;
use super::{Barrier, Edit, Rule};
use crate::secret::Host;
use crate::syntax::text::LineIndex;

/// A readable file in which the sandbox replaces some parts with placeholders. It holds secrets, so
/// only the scan may use it.
pub struct MaskedFile {
    /// The numbers of the lines that contain a placeholder.
    pub lines: BTreeSet<u32>,
    pub original: String,
    /// The text that sandboxed commands see, which may still contain secrets.
    pub remaining: String,
    pub swap: Swap,
}

/// The conditions under which a sandbox's proxy replaces a placeholder with the real secret.
#[derive(Clone)]
pub struct Swap {
    pub(super) rule: Rule,
    /// The host patterns that receive the real secret. `None` means every allowed host.
    pub(super) hosts: Option<Vec<String>>,
    /// The profile key that turns on TLS interception, if the profile does not set it.
    pub(super) missing_key: Option<String>,
}

impl Swap {
    /// Returns the barrier that stops the proxy from sending the real secret to `host`.
    fn barrier(&self, host: Option<&Host>) -> Option<Barrier> {
        if let Some(key) = &self.missing_key {
            let edit = Edit::set(key, serde_json::Map::new());
            return Some(self.blocked(&format!("{key} is not set"), edit));
        }
        let (host, patterns) = (host?, self.hosts.as_ref()?);
        let is_within = |pattern: &String| is_within_pattern(pattern, host);
        if patterns.iter().any(is_within) {
            return None;
        }
        let Rule { key, text, .. } = &self.rule;
        let step = format!("add {} to the injectHosts of {text} in {key}", host.name());
        Some(self.blocked(
            "that host is not in the entry's injectHosts",
            Edit::ByHand(step),
        ))
    }

    /// Returns the barrier that stops the real secret from reaching `host`. The proxy only
    /// recognises a placeholder that is sent unchanged, and not one encoded in base64.
    pub fn barrier_for(&self, host: Option<&Host>, is_sent_unchanged: bool) -> Option<Barrier> {
        if is_sent_unchanged {
            self.barrier(host)
        } else {
            Some(
                self.unswappable(
                    "the client encodes the placeholder, so the proxy cannot replace it",
                ),
            )
        }
    }

    /// Builds the barrier for a login whose placeholder the proxy will not replace, for the reason
    /// `why`.
    pub fn unswappable(&self, why: &str) -> Barrier {
        let key = &self.rule.key;
        Barrier::new(format!("{key} masks it, and {why}"), key, Vec::new())
    }

    fn blocked(&self, why: &str, edit: Edit) -> Barrier {
        let mut barrier = self.unswappable(why).deliberate();
        barrier.edits.push(edit);
        barrier
    }
}

impl MaskedFile {
    /// Masks the first capture group of every match of `pattern` in `text`. Returns `None` if
    /// nothing matches.
    pub(super) fn new(text: &str, pattern: &Regex, swap: Swap) -> Option<Self> {
        let index = LineIndex::new(text.as_bytes());
        let (mut lines, mut remaining, mut copied) = (BTreeSet::new(), String::new(), 0);
        let matches = pattern.captures_iter(text);
        for secret in matches.filter_map(|groups| groups.get(1)) {
            remaining += &text[copied..secret.start()];
            remaining += "…";
            lines.extend(index.line_of(secret.start())..=index.line_of(secret.end()));
            copied = secret.end();
        }
        (!lines.is_empty()).then(|| Self {
            lines,
            original: text.to_owned(),
            remaining: remaining + &text[copied..],
            swap,
        })
    }
}
