//! From bytes to lines.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

use super::{Cause, Problem};

/// A parsed value takes many times the memory of its text.
const MAX_WORDS: usize = 500_000;

/// How a client turns its file into text. Only the file's own mark or declaration names an
/// encoding.
#[derive(Clone, Copy, PartialEq)]
pub enum Decoding {
    /// UTF-8, with a BOM skipped and bad bytes replaced.
    Lenient,
    /// As `Lenient`, with a BOM left in the text.
    LenientWithBom,
    /// UTF-8, with a BOM skipped.
    Strict,
    /// UTF-8, for a client that trips over a BOM.
    StrictNoBom,
    /// As `Lenient`, and UTF-16 behind its BOM.
    AnyUnicode,
    /// As `Strict`, and UTF-16 behind its BOM.
    StrictAnyUnicode,
    /// As `StrictAnyUnicode`, and whatever an XML declaration names.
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

/// The text of a file that is fit to be parsed.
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

/// The name in `<?xml … encoding="NAME"?>`. A declaration that reads as ASCII is not in UTF-16.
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
        return Cause::Encoding("not valid in the encoding that it names").into();
    }
    let line = LineIndex::new(body).line_of(Encoding::utf8_valid_up_to(body));
    Cause::Encoding("not UTF-8, perhaps Latin-1").at(line)
}

/// Roughly, and outside comment lines.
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

/// Numbered lines, ended by LF, CRLF or a lone CR.
pub fn lines(text: &str) -> impl Iterator<Item = (u32, &str)> {
    (1..).zip(text.lines().flat_map(|line| line.split('\r')))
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
    fn utf16_is_named_or_decoded() {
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
