//! Distinguishes tokens from names by vendor prefix and randomness.
//!
//! This is a heuristic with no guarantee. `docs/development.md` gives the error rates.

use super::randomness;

/// Vendor prefixes that only tokens have.
#[rustfmt::skip]
const PREFIXES: &[&str] = &[
    "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "gldt-", "glcbt-", "glptt-", "gloas-", "pypi-AgE",
    "AKCp", "cmVmdGtu", "NpmToken.", "ya29.", "dckr_pat_", "bkua_", "bkrt_", "xoxb-", "xoxp-",
];
/// Token prefixes that ordinary names can have too, such as `npm_mirror` or `ASIA-team`.
const SHARED_PREFIXES: &[&str] = &[
    "npm_",
    "pypi-",
    "rubygems_",
    "oy2",
    "eyJ",
    "AKIA",
    "ASIA",
    "AIza",
    "hvs.",
];
const MIN_AFTER_PREFIX: usize = 8;
const MIN_RANDOM: usize = 16;

/// Whether the text looks like a token: it has a vendor's prefix or appears random.
pub fn is_token(word: &str) -> bool {
    has_vendor_prefix(word) || is_random(word)
}

/// Whether a host or name is really a token, as can happen in a damaged file. Only mixed-case text
/// counts, because generated names are often random lower-case text.
pub fn is_misplaced_token(name: &str) -> bool {
    let has_both_cases = name.contains(|c: char| c.is_ascii_uppercase())
        && name.contains(|c: char| c.is_ascii_lowercase());
    has_both_cases && is_token(name)
}

pub fn has_vendor_prefix(word: &str) -> bool {
    let after = |prefixes: &[&str]| {
        prefixes
            .iter()
            .find_map(|prefix| word.strip_prefix(prefix))
            .filter(|rest| rest.len() >= MIN_AFTER_PREFIX)
    };
    let is_no_name = |rest: &str| {
        let first = rest
            .as_bytes()
            .split(|byte| !byte.is_ascii_alphanumeric())
            .next()
            .unwrap_or_default();
        let has_capitals_in_a_row = first
            .windows(3)
            .any(|run| run.iter().all(u8::is_ascii_uppercase));
        let is_long = first.len()
            >= if first.iter().all(u8::is_ascii_alphabetic) {
                2 * MIN_RANDOM
            } else {
                MIN_RANDOM
            };
        is_long
            || (has_capitals_in_a_row
                && first.len() >= MIN_AFTER_PREFIX
                && first.iter().any(u8::is_ascii_lowercase))
    };
    word.len() > MIN_AFTER_PREFIX
        && (after(PREFIXES).is_some() || after(SHARED_PREFIXES).is_some_and(is_no_name))
}

fn is_random(word: &str) -> bool {
    word.len() >= MIN_RANDOM && {
        let rest = remove_guid(word);
        rest.split(|c: char| !c.is_ascii_alphanumeric())
            .any(is_long_hex)
            || (rest.len() >= MIN_RANDOM && randomness::is_high(&rest))
    }
}

fn remove_guid(word: &str) -> String {
    let parts: Vec<&str> = word.split(['-', '_', '.', '@']).collect();
    let is_guid = |group: &[&str]| {
        group.iter().map(|part| part.len()).eq([8, 4, 4, 4, 12])
            && group.iter().all(|part| is_hex(part))
    };
    match parts.windows(5).position(is_guid) {
        Some(start) => [&parts[..start], &parts[start + 5..]].concat().join("-"),
        None => word.to_owned(),
    }
}

fn is_hex(part: &str) -> bool {
    part.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_long_hex(part: &str) -> bool {
    let shortest = if part.contains(char::is_numeric) {
        MIN_RANDOM
    } else {
        2 * MIN_RANDOM
    };
    part.len() >= shortest && is_hex(part) && part.contains(char::is_alphabetic)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ambiguous_prefix_alone_does_not_make_a_token() {
        for token in [
            "ghp_shortword",
            "npm_ABCdefghi",
            "AKIAIOSFODNN7EXAMPLE",
            "deadbeefdeadbeefdeadbeefdeadbeef",
        ] {
            assert!(is_token(token), "{token}");
        }
        for name in [
            "npm_platformengineering",
            "pypi-MyTeamPackages",
            "ASIA-pacific-packages",
            "eyJones-team-repos",
        ] {
            assert!(!is_token(name), "{name}");
        }
    }
}
