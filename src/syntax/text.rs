//! Decodes a file's bytes as its client would, and splits the text into numbered lines.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

use super::{Cause, Problem};

/// The maximum number of words in a file. Parsed values take many times the memory of their text.
const MAX_WORDS: usize = 500_000;

/// How a client decodes its file. An encoding is never guessed: only a BOM or an XML declaration
/// selects one.
#[derive(Clone, Copy, PartialEq)]
pub enum Decoding {
    /// UTF-8, with a BOM skipped and bad bytes replaced.
    Lenient,
    /// UTF-8, with a BOM left in the text and bad bytes replaced.
    LenientWithBom,
    /// Valid UTF-8 only, with a BOM skipped.
    Strict,
    /// Valid UTF-8 only, with a BOM rejected.
    StrictNoBom,
    /// UTF-8, or UTF-16 with a BOM. Bad bytes are replaced.
    AnyUnicode,
    /// Valid UTF-8, or valid UTF-16 with a BOM.
    StrictAnyUnicode,
    /// Valid UTF-8, UTF-16 with a BOM, or the encoding that an XML declaration names.
    StrictXml,
}

impl Decoding {
    fn takes_utf16(self) -> bool {
        matches!(
            self,
            Self::AnyUnicode | Self::StrictAnyUnicode | Self::StrictXml
        )
    }

    fn takes_bad_bytes(self) -> bool {
        matches!(
            self,
            Self::Lenient | Self::LenientWithBom | Self::AnyUnicode
        )
    }
}

/// Decodes a file for parsing. Fails if its client would reject the encoding, or if it has too many
/// values.
pub fn decode(bytes: &[u8], decoding: Decoding) -> Result<Cow<'_, str>, Problem> {
    let (encoding, bom_length) = match Encoding::for_bom(bytes) {
        Some(marked) => marked,
        None if decoding == Decoding::StrictXml => (declared_encoding(bytes).unwrap_or(UTF_8), 0),
        None => (UTF_8, 0),
    };
    if encoding != UTF_8 && !decoding.takes_utf16() {
        return Err(Cause::Encoding("UTF-16").into());
    }
    if bom_length > 0 && decoding == Decoding::StrictNoBom {
        return Err(Cause::Encoding("UTF-8 with a BOM").at(1));
    }
    let body = match decoding {
        Decoding::LenientWithBom => bytes,
        _ => &bytes[bom_length..],
    };
    let (text, has_bad_bytes) = encoding.decode_without_bom_handling(body);
    if has_bad_bytes && !decoding.takes_bad_bytes() {
        return Err(bad_bytes(body, encoding));
    }
    if text.len() > MAX_WORDS && count_words(&text) > MAX_WORDS {
        return Err(Cause::TooManyValues.into());
    }
    Ok(text)
}

/// Decodes UTF-8 like `String::from_utf8_lossy`, but fast enough for a lock file or a CA bundle.
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode_without_bom_handling(bytes).0
}

/// The encoding named in `<?xml … encoding="NAME"?>`. A declaration that is readable as ASCII
/// cannot be UTF-16, so that name means UTF-8.
fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let declaration = bytes
        .strip_prefix(b"<?xml")?
        .split(|&byte| byte == b'>')
        .next()?;
    let (_, after_key) = str::from_utf8(declaration).ok()?.split_once("encoding")?;
    let label = after_key.split(['"', '\'']).nth(1)?;
    Encoding::for_label(label.as_bytes()).map(Encoding::output_encoding)
}

fn bad_bytes(body: &[u8], encoding: &'static Encoding) -> Problem {
    if encoding != UTF_8 {
        return Cause::Encoding("not valid in the encoding that it declares").into();
    }
    let line = LineIndex::new(body).line_of(Encoding::utf8_valid_up_to(body));
    Cause::Encoding("not UTF-8, perhaps Latin-1").at(line)
}

/// Estimates the number of words outside comment lines.
fn count_words(text: &str) -> usize {
    let mut count = 0;
    for (_, line) in lines(text) {
        if !line.trim_start().starts_with(['#', ';']) {
            count +=
                line.split_ascii_whitespace().count() + line.matches([',', '|', ']', '}']).count();
        }
    }
    count
}

/// Splits text into numbered lines, each ended by LF, CRLF or a lone CR.
pub fn lines(text: &str) -> impl Iterator<Item = (u32, &str)> {
    let mut rest = Some(text);
    (1..).zip(std::iter::from_fn(move || {
        let text = rest.filter(|rest| !rest.is_empty())?;
        let end = memchr::memchr2(b'\n', b'\r', text.as_bytes());
        let (line, ending) = text.split_at(end.unwrap_or(text.len()));
        rest = ending.strip_prefix("\r\n").or(ending.get(1..));
        Some(line)
    }))
}

/// Turns byte offsets into the line numbers of `lines`.
pub struct LineIndex {
    line_ends: Vec<u32>,
}

impl LineIndex {
    pub fn new(text: &[u8]) -> Self {
        let mut line_ends = Vec::new();
        for (offset, &byte) in text.iter().enumerate() {
            let is_lone_cr = byte == b'\r' && text.get(offset + 1) != Some(&b'\n');
            if byte == b'\n' || is_lone_cr {
                line_ends.push(offset as u32);
            }
        }
        Self { line_ends }
    }

    pub fn line_of(&self, offset: usize) -> u32 {
        let earlier_lines = self
            .line_ends
            .partition_point(|&end| (end as usize) < offset);
        earlier_lines as u32 + 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn utf16_is_decoded_or_named_in_the_error() {
        let bytes = b"\xFF\xFEa\0=\0b\0";
        let refusal = decode(bytes, Decoding::Lenient).unwrap_err();
        assert_eq!(refusal.cause, Cause::Encoding("UTF-16"));
        assert_eq!(decode(bytes, Decoding::AnyUnicode).unwrap(), "a=b");
    }

    #[test]
    fn a_replacement_character_is_text_and_a_bad_byte_is_not() {
        for decoding in [
            Decoding::Strict,
            Decoding::StrictAnyUnicode,
            Decoding::StrictXml,
        ] {
            assert_eq!(decode("\u{FFFD}".as_bytes(), decoding).unwrap(), "\u{FFFD}");
            let refusal = decode(b"\xEF\xBF\xBD\n\xE9", decoding).unwrap_err();
            assert_eq!(refusal.line, Some(2));
        }
    }

    #[test]
    fn xml_is_in_the_encoding_that_it_declares() {
        let bytes = b"<?xml version='1.0' encoding = 'ISO-8859-1'?><a>\xE9</a>";
        assert!(decode(bytes, Decoding::StrictXml).unwrap().contains('é'));
    }

    #[test]
    fn every_line_ending_counts_once() {
        let text = "a\r\nb\rc\n";
        assert_eq!(
            lines(text).collect::<Vec<_>>(),
            [(1, "a"), (2, "b"), (3, "c")]
        );
        assert_eq!(LineIndex::new(text.as_bytes()).line_of(5), 3);
    }
}
