//! The encodings in which a secret can turn up.

use std::borrow::Cow;
use std::fmt::Write;

pub fn percent_decode(text: &str) -> Cow<'_, str> {
    if !text.contains('%') {
        return text.into();
    }
    let hex = |digit: u8| char::from(digit).to_digit(16);
    let (mut decoded, mut rest) = (Vec::with_capacity(text.len()), text.as_bytes());
    while let [byte, after @ ..] = rest {
        rest = after;
        if let (b'%', [high, low, after @ ..]) = (byte, after)
            && let (Some(high), Some(low)) = (hex(*high), hex(*low))
        {
            decoded.push((high * 16 + low) as u8);
            rest = after;
        } else {
            decoded.push(*byte);
        }
    }
    String::from_utf8_lossy(&decoded).into_owned().into()
}

/// Encodes all but the unreserved characters and those in `keep`.
pub fn percent_encode(text: &str, keep: &str) -> String {
    text.bytes().fold(String::new(), |mut encoded, byte| {
        if is_unreserved(byte) || keep.as_bytes().contains(&byte) {
            encoded.push(char::from(byte));
        } else {
            let _ = write!(encoded, "%{byte:02X}");
        }
        encoded
    })
}

/// Whether a client that decodes the value, as part of a URL, is handed it as it is. `%XX` counts as encoded already.
pub fn is_percent_encoded(text: &str) -> bool {
    text.bytes()
        .all(|byte| is_unreserved(byte) || b"%=".contains(&byte))
        && has_only_valid_escapes(text)
}

pub fn has_only_valid_escapes(text: &str) -> bool {
    text.split('%')
        .skip(1)
        .all(|rest| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2)
}

fn is_unreserved(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-._~".contains(&byte)
}

/// The text that a base64 value stands for, if it is text.
pub fn base64_decode(text: &str) -> Option<String> {
    let (mut decoded, mut bits, mut count) = (Vec::new(), 0_u32, 0);
    for byte in text.trim_end_matches('=').bytes() {
        let digit = match byte {
            b'A'..=b'Z' => byte - b'A',
            b'a'..=b'z' => byte - b'a' + 26,
            b'0'..=b'9' => byte - b'0' + 52,
            b'+' => 62,
            b'/' => 63,
            _ => return None,
        };
        (bits, count) = (bits << 6 | u32::from(digit), count + 6);
        if count >= 8 {
            count -= 8;
            decoded.push((bits >> count) as u8);
        }
    }
    String::from_utf8(decoded).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn round_trips() {
        assert_eq!(percent_decode(&percent_encode("a/b %é", "")), "a/b %é");
        assert_eq!(base64_decode("YWRhOnB3").as_deref(), Some("ada:pw"));
    }

    #[test]
    fn what_a_url_would_change_is_not_encoded() {
        assert!(is_percent_encoded("a-b_c%2F=="));
        assert!(
            !["a/b", "a+b", "100%", "a b"]
                .into_iter()
                .any(is_percent_encoded)
        );
    }
}
