//! Secrets that a sandbox replaces with placeholders, which its proxy swaps back on the way out.

use std::collections::BTreeSet;

use regex_lite::Regex;

use super::matching::domains::is_within_pattern;
use super::{Barrier, Edit, Rule};
use crate::secret::Host;
use crate::syntax::text::LineIndex;

/// A file that is readable but for some of its parts. It holds secrets, and is for the scan alone.
pub struct MaskedFile {
    /// The lines on which something is replaced.
    pub lines: BTreeSet<u32>,
    pub original: String,
    /// What the command reads. It may still hold secrets.
    pub remaining: String,
    pub swap: Swap,
}

/// Where the proxy puts the real value in a placeholder's place.
#[derive(Clone)]
pub struct Swap {
    pub(super) rule: Rule,
    /// None stands for every host that is allowed.
    pub(super) hosts: Option<Vec<String>>,
    /// The key that lets the proxy look into TLS, if it is missing.
    pub(super) missing_key: Option<String>,
}

impl Swap {
    /// What keeps the real value from this host.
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
        Some(self.blocked("its injectHosts lack the host", Edit::ByHand(step)))
    }

    /// The proxy looks for the placeholder as it is, and not inside base64.
    pub fn barrier_for(&self, host: Option<&Host>, is_sent_unchanged: bool) -> Option<Barrier> {
        if is_sent_unchanged {
            self.barrier(host)
        } else {
            Some(self.unswappable("the client encodes the placeholder"))
        }
    }

    /// For a login that no client sends as it stands, so that the proxy never finds the placeholder.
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
    /// Replaces the pattern's first group wherever it matches. None when it matches nowhere.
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
