//! The last guard: finds any secret that was read in a value that is about to be shown or written.

use std::collections::BTreeSet;
use std::ops::Bound::{Included, Unbounded};

use super::Secret;
use super::encoding::{base64_decode, percent_decode};

/// A shorter secret would match ordinary words by chance.
const MIN_TO_SEARCH: usize = 8;
/// A shorter secret is not even compared with whole path segments: `npm` is a password and a folder.
const MIN_TO_COMPARE: usize = 6;

#[derive(Default)]
pub struct Guard {
    /// Sorted, so that one lookup for each position of a value covers every secret.
    secrets: BTreeSet<Vec<u8>>,
    /// A bit for how each secret starts, which spares most positions that lookup.
    starts: [u64; 32],
}

impl Guard {
    /// Also learns what `Bearer …`, `user:…` and base64 wrap.
    pub fn learn(&mut self, secret: &Secret) {
        let token = secret.0.trim().rsplit(' ').next().unwrap_or_default();
        let decoded = base64_decode(token).unwrap_or_default();
        for form in [secret.0.as_str(), token, &decoded] {
            let password = form.split_once(':').map_or("", |(_, password)| password);
            for text in [form, password]
                .into_iter()
                .filter(|text| text.len() >= MIN_TO_COMPARE)
            {
                let folded = fold(text);
                let (word, bit) = start_bit(&folded);
                self.starts[word] |= bit;
                self.secrets.insert(folded);
            }
        }
    }

    pub fn trips_on(&self, value: &str) -> bool {
        if self.secrets.is_empty() {
            return false;
        }
        let value = fold(value);
        value
            .split(|&byte| byte == b'/')
            .skip(3)
            .any(|segment| self.secrets.contains(segment))
            || (0..value.len()).any(|start| self.holds_prefix_of(&value[start..]))
    }

    fn holds_prefix_of(&self, mut text: &[u8]) -> bool {
        let (word, bit) = start_bit(text);
        if self.starts[word] & bit == 0 {
            return false;
        }
        // A secret that `text` starts with sorts before it, and is a prefix of all that lies between the two.
        while text.len() >= MIN_TO_SEARCH
            && let Some(nearest) = self
                .secrets
                .range::<[u8], _>((Unbounded, Included(text)))
                .next_back()
        {
            let shared = nearest.iter().zip(text).take_while(|(a, b)| a == b).count();
            if shared == nearest.len() {
                return shared >= MIN_TO_SEARCH;
            }
            text = &text[..shared];
        }
        false
    }
}

fn start_bit(text: &[u8]) -> (usize, u64) {
    let byte = |at: usize| text.get(at).copied().unwrap_or_default();
    (usize::from(byte(0) % 32), 1 << (byte(1) % 64))
}

fn fold(text: &str) -> Vec<u8> {
    percent_decode(text).as_bytes().to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn guard(secrets: &[&str]) -> Guard {
        let mut guard = Guard::default();
        secrets
            .iter()
            .for_each(|secret| guard.learn(&Secret::new(*secret)));
        guard
    }

    #[test]
    fn finds_a_secret_in_any_spelling() {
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
    fn a_short_secret_counts_only_as_a_whole_segment() {
        let guard = guard(&["npm", "hunter"]);
        assert!(guard.trips_on("https://h/hunter/"));
        assert!(!guard.trips_on("https://hunter/npm/hunters/"));
    }
}
