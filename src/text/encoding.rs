//! Percent-encoding and base64.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');
const RESERVED_IN_PATH: &AsciiSet = &RESERVED.remove(b'/');

pub fn percent_decode(text: &str) -> Cow<'_, str> {
    match text.contains('%') {
        true => percent_decode_str(text).decode_utf8_lossy(),
        false => text.into(),
    }
}

/// Percent-encodes every byte except the unreserved URL characters.
pub fn percent_encode(bytes: impl AsRef<[u8]>) -> String {
    percent_encoding::percent_encode(bytes.as_ref(), RESERVED).to_string()
}

pub fn percent_encode_path(bytes: &[u8]) -> String {
    percent_encoding::percent_encode(bytes, RESERVED_IN_PATH).to_string()
}

/// Whether the text can be put in a URL without further encoding. `%XX` counts as already encoded.
pub fn is_percent_encoded(text: &str) -> bool {
    let is_inert = |c: char| c.is_ascii_alphanumeric() || "-._~%=".contains(c);
    text.chars().all(is_inert) && has_only_valid_escapes(text)
}

pub fn has_only_valid_escapes(text: &str) -> bool {
    let mut escapes = text.split('%').skip(1);
    escapes.all(|rest| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2)
}

/// Replaces each ASCII uppercase letter with `mark` followed by the lowercase letter.
pub fn mark_capitals(text: &str, mark: char) -> String {
    let mut marked = String::new();
    for c in text.chars() {
        if c.is_ascii_uppercase() {
            marked.push(mark);
        }
        marked.push(c.to_ascii_lowercase());
    }
    marked
}

/// Decodes base64. Returns `None` if the input is invalid or the result is not UTF-8.
pub fn base64_decode(text: &str) -> Option<String> {
    String::from_utf8(base64_bytes(text.as_bytes())?).ok()
}

pub fn base64_bytes(encoded: &[u8]) -> Option<Vec<u8>> {
    let padding = encoded
        .iter()
        .rev()
        .take_while(|&&byte| byte == b'=')
        .count();
    STANDARD_NO_PAD
        .decode(&encoded[..encoded.len() - padding])
        .ok()
}

pub fn base64_encode(bytes: impl AsRef<[u8]>) -> String {
    STANDARD.encode(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percent_encoding_and_base64_decode_to_the_original() {
        assert_eq!(percent_decode(&percent_encode("a/b %é")), "a/b %é");
        assert_eq!(base64_decode("YWRhOnB3").as_deref(), Some("ada:pw"));
    }

    #[test]
    fn text_with_reserved_characters_does_not_count_as_encoded() {
        assert!(is_percent_encoded("a-b_c%2F=="));
        assert!(
            !["a/b", "a+b", "100%", "a b"]
                .into_iter()
                .any(is_percent_encoded)
        );
    }
}
