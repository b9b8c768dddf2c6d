//! Tells a token from a name by its looks. `docs/path-tokens.md` has the method and the error rates.

use super::Host;

/// Prefixes that vendors give their tokens.
const PREFIXES: &[&str] = &[
    "npm_",
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "gldt-",
    "glcbt-",
    "glptt-",
    "gloas-",
    "pypi-AgE",
    "rubygems_",
    "AKCp",
    "cmVmdGtu",
    "NpmToken.",
    "oy2",
    "eyJ",
    "ya29.",
    "AKIA",
    "ASIA",
    "AIza",
    "dckr_pat_",
    "bkua_",
    "bkrt_",
    "xoxb-",
    "xoxp-",
    "hvs.",
];
/// After a prefix, less than this is a name such as `npm_mirror`.
const MIN_AFTER_PREFIX: usize = 12;
const MIN_RANDOM: usize = 16;

pub fn is_token(word: &str) -> bool {
    has_vendor_prefix(word) || is_random(word)
}

pub fn has_vendor_prefix(word: &str) -> bool {
    PREFIXES.iter().filter_map(|prefix| Some((prefix, word.strip_prefix(prefix)?))).any(|(prefix, rest)| {
        // `npm_` and `rubygems_` also start repository names, which are words in lower case.
        let is_words = rest.split(['_', '-']).all(|part| part.len() < MIN_RANDOM && !part.contains(char::is_uppercase));
        rest.len() >= MIN_AFTER_PREFIX && !(matches!(*prefix, "npm_" | "rubygems_") && is_words)
    })
}

/// The segment of the path that is in a place where the vendor puts a token.
pub fn vendor_place<'a>(host: &Host, segments: &[&'a str]) -> Option<&'a str> {
    let is_api = |word: &str| ["simple", "pypi", "npm", "ruby", "go", "maven", "nuget", "cargo", "v3"].contains(&word);
    match *segments {
        // Gemfury: /TOKEN/account. The account alone is public.
        [token, account, ..] if host.is_within("fury.io") && !is_api(token) && !is_api(account) => Some(token),
        // Cloudsmith: /TOKEN/owner/repository, where `public` and `basic` stand for none.
        [token, _, ..] if host.name() == "dl.cloudsmith.io" && !["public", "basic"].contains(&token) => Some(token),
        [_, _, "auth", token, ..] if host.is_within("myget.org") => Some(token),
        ["priv", token, ..] if host.is_within("packagecloud.io") => Some(token),
        // conda: /t/TOKEN/channel, also below a prefix.
        _ => segments.windows(2).find(|pair| pair[0] == "t").map(|pair| pair[1]),
    }
}

fn is_random(word: &str) -> bool {
    if word.len() < MIN_RANDOM {
        return false;
    }
    let without_guids = remove_guids(word);
    let parts: Vec<&[u8]> = without_guids.as_bytes().split(|byte| !byte.is_ascii_alphanumeric()).collect();
    let length: usize = parts.iter().map(|part| part.len()).sum();
    let oddness: usize = parts.iter().map(|part| oddness(part)).sum();
    parts.iter().any(|part| is_long_hex(part) || is_unpronounceable(part))
        || (length >= MIN_RANDOM - 2 && oddness * 100 >= length * 36)
}

fn remove_guids(word: &str) -> String {
    let parts: Vec<&str> = word.split(['-', '_', '.', '@']).collect();
    let is_guid = |group: &[&str]| {
        group.iter().map(|part| part.len()).eq([8, 4, 4, 4, 12]) && group.iter().all(|part| is_hex(part.as_bytes()))
    };
    match parts.windows(5).position(is_guid) {
        Some(start) => [&parts[..start], &parts[start + 5..]].concat().join("-"),
        None => word.to_owned(),
    }
}

fn is_hex(part: &[u8]) -> bool {
    part.iter().all(u8::is_ascii_hexdigit)
}

fn is_long_hex(part: &[u8]) -> bool {
    part.len() >= MIN_RANDOM
        && is_hex(part)
        && part.iter().any(u8::is_ascii_alphabetic)
        && part.iter().any(u8::is_ascii_digit)
}

fn is_vowel(byte: &u8) -> bool {
    b"aeiouy".contains(&byte.to_ascii_lowercase())
}

/// A long run of letters with too few vowels, or too many rare letters, to be words.
fn is_unpronounceable(part: &[u8]) -> bool {
    let letters = part.iter().filter(|byte| byte.is_ascii_alphabetic()).count();
    let vowels = part.iter().filter(|byte| is_vowel(byte)).count();
    let rare = part.iter().filter(|byte| b"jqxzkvw".contains(&byte.to_ascii_lowercase())).count();
    letters >= MIN_RANDOM
        && (vowels * 100 < letters * 18 || (vowels * 100 < letters * 30 && rare * 100 >= letters * 18))
}

/// How many bytes of a part are in scraps: runs too short or too odd to be a word or a number.
fn oddness(part: &[u8]) -> usize {
    let same_run = |a: &u8, b: &u8| {
        a.is_ascii_digit() == b.is_ascii_digit() && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
    };
    let runs: Vec<&[u8]> = part.chunk_by(same_run).collect();
    let is_scrap = |run: &[u8]| {
        let capitals = run.iter().filter(|byte| byte.is_ascii_uppercase()).count();
        let is_letters = !run[0].is_ascii_digit();
        let is_half_capitals = capitals > 1 && capitals < run.len() && run.len() - capitals < 4;
        run.len() <= 2 || (is_letters && (is_half_capitals || (run.len() > 3 && !run.iter().any(is_vowel))))
    };
    // `v4`, `k8s`, `py311` and `x86` are names.
    let is_abbreviation =
        part.len() <= 6 && runs.len() <= 3 && !part[1.min(part.len())..].iter().any(u8::is_ascii_uppercase);
    if runs.len() <= 1 || is_abbreviation {
        0
    } else {
        runs.iter().filter(|run| is_scrap(run)).map(|run| run.len()).sum()
    }
}
