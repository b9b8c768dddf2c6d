//! Helpers for text: quoting, encoding, safe terminal output, lists and paths.

pub mod encoding;
mod group;
pub mod paths;
pub mod quote;

use std::borrow::Cow;

use sha2::{Digest, Sha256};

pub use group::group_by;

/// Whether the character could control a terminal or forge a line of a report.
pub fn steers(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61C}' | '\u{200E}' | '\u{200F}')
        || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

pub fn printable(text: &str) -> Cow<'_, str> {
    if text.contains(steers) {
        text.replace(steers, "\u{FFFD}").into()
    } else {
        text.into()
    }
}

/// Joins items as an English list: `a`, `a and b`, or `a, b and c`.
pub fn enumerate<T: AsRef<str>>(items: &[T]) -> String {
    let words: Vec<&str> = items.iter().map(AsRef::as_ref).collect();
    match words.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
        _ => words.concat(),
    }
}

/// Converts a name to the form used in environment variable names: `acme-x` becomes `ACME_X`.
pub fn env_name(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
        .to_ascii_uppercase()
}

/// Whether a shell can export a variable of this name.
pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Extracts the host and port from the text after a URL's `//`. The result is not validated, so
/// never print it.
pub fn host_in_address(address: &str) -> &str {
    let authority = address.split('/').next().unwrap_or_default();
    authority.rsplit('@').next().unwrap_or_default()
}

/// Hashes the parts into 24 hexadecimal digits.
pub fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut digest = Sha256::new();
    for part in parts {
        digest.update(part.len().to_le_bytes());
        digest.update(part);
    }
    hex(&digest.finalize()[..12])
}

/// Whether the text has the form that `digest` gives.
pub fn is_digest(text: &str) -> bool {
    text.len() == 24 && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// The SHA-256 of the bytes, in hexadecimal.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes))
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
