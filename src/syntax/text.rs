//! From bytes to lines.

use std::borrow::Cow;

use super::{Cause, Problem};

const BOM: &[u8] = b"\xEF\xBB\xBF";
/// A parsed value takes many times the memory of its text.
const MAX_WORDS: usize = 500_000;

/// How a client turns its file into text.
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
    /// As `Lenient`, and UTF-16 too.
    AnyUnicode,
}

/// The text of a file that is fit to be parsed.
pub fn decode(bytes: &[u8], decoding: Decoding) -> Result<Cow<'_, str>, Problem> {
    let text = to_utf8(bytes, decoding)?;
    if text.len() > MAX_WORDS && count_words(&text) > MAX_WORDS {
        Err(Cause::TooManyValues.into())
    } else {
        Ok(text)
    }
}

/// Roughly, and outside comment lines.
fn count_words(text: &str) -> usize {
    let content = lines(text)
        .map(|(_, line)| line.trim_start())
        .filter(|line| !line.starts_with(['#', ';']));
    content
        .map(|line| line.split_ascii_whitespace().count() + line.matches([',', '|']).count())
        .sum()
}

fn to_utf8(bytes: &[u8], decoding: Decoding) -> Result<Cow<'_, str>, Problem> {
    if let Some(unit) = utf16_byte_order(bytes) {
        if decoding != Decoding::AnyUnicode {
            return Err(Cause::Encoding("UTF-16").into());
        }
        let units = bytes.as_chunks().0.iter().copied().map(unit);
        let text =
            char::decode_utf16(units).map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER));
        return Ok(text.skip_while(|&c| c == '\u{FEFF}').collect());
    }
    let body = match bytes.strip_prefix(BOM) {
        Some(_) if decoding == Decoding::StrictNoBom => {
            return Err(Cause::Encoding("UTF-8 with a BOM").at(1));
        }
        _ if decoding == Decoding::LenientWithBom => bytes,
        stripped => stripped.unwrap_or(bytes),
    };
    match (std::str::from_utf8(body), decoding) {
        (Ok(text), _) => Ok(text.into()),
        (Err(_), Decoding::Lenient | Decoding::LenientWithBom | Decoding::AnyUnicode) => {
            Ok(String::from_utf8_lossy(body))
        }
        (Err(error), _) => {
            let line = LineIndex::new(body).line_of(error.valid_up_to());
            Err(Cause::Encoding("not UTF-8, perhaps Latin-1").at(line))
        }
    }
}

fn utf16_byte_order(bytes: &[u8]) -> Option<fn([u8; 2]) -> u16> {
    match bytes {
        [0xFF, 0xFE, ..] | [1..=0x7F, 0, 1..=0x7F, 0, ..] => Some(u16::from_le_bytes),
        [0xFE, 0xFF, ..] | [0, 1..=0x7F, 0, 1..=0x7F, ..] => Some(u16::from_be_bytes),
        _ => None,
    }
}

/// Numbered lines, ended by LF, CRLF or a lone CR.
pub fn lines(text: &str) -> impl Iterator<Item = (u32, &str)> {
    (1..).zip(text.lines().flat_map(|line| line.split('\r')))
}

/// Turns byte offsets into line numbers.
pub struct LineIndex(Vec<u32>);

impl LineIndex {
    pub fn new(text: &[u8]) -> Self {
        Self(
            (0..)
                .zip(text)
                .filter(|&(_, &byte)| byte == b'\n')
                .map(|(offset, _)| offset)
                .collect(),
        )
    }

    pub fn line_of(&self, offset: usize) -> u32 {
        self.0.partition_point(|&end| (end as usize) < offset) as u32 + 1
    }
}

/// Replaces whatever could steer a terminal or forge a line of a report.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    let is_plain_ascii = text
        .bytes()
        .fold(true, |so_far, byte| so_far & (b' '..=b'~').contains(&byte));
    if !is_plain_ascii && text.contains(steers) {
        text.replace(steers, "\u{FFFD}").into()
    } else {
        text.into()
    }
}

/// `a`, `a and b`, or `a, b and c`.
pub fn enumerate<T: AsRef<str>>(items: &[T]) -> String {
    let words: Vec<&str> = items.iter().map(AsRef::as_ref).collect();
    match words.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
        _ => words.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn utf16_is_named_or_decoded() {
        let bytes = b"\xFF\xFEa\0=\0b\0";
        assert_eq!(
            decode(bytes, Decoding::Lenient).unwrap_err().cause,
            Cause::Encoding("UTF-16")
        );
        assert_eq!(decode(bytes, Decoding::AnyUnicode).unwrap(), "a=b");
    }

    #[test]
    fn every_line_ending_counts_once() {
        assert_eq!(
            lines("a\r\nb\rc\n").collect::<Vec<_>>(),
            [(1, "a"), (2, "b"), (3, "c")]
        );
    }
}
