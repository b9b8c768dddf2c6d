//! The full parser scans a whole document before it counts levels, and takes quadratic time over nested brackets.

use crate::syntax::json::closing_quote;
use crate::syntax::{Cause, MAX_DEPTH};

/// Counts the brackets that nest, and passes over those in a text or a comment.
pub fn check(text: &str) -> Result<(), Cause> {
    let (mut rest, mut depth) = (text.as_bytes(), 0_usize);
    while let [first, ..] = rest {
        match first {
            b'[' | b'{' if depth == MAX_DEPTH => return Err(Cause::TooDeep),
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        rest = rest.get(token_length(rest, depth > 0)..).unwrap_or_default();
    }
    Ok(())
}

fn token_length(text: &[u8], in_brackets: bool) -> usize {
    let is_mark = |rest: &[u8]| in_brackets && b",[]{}".contains(&rest[0]);
    match text {
        [b']' | b'}' | b',' | b':' | b'?', ..] if in_brackets => 1,
        [b'[' | b'{' | b' ' | b'\t' | b'\n' | b'\r' | 0x80.., ..] => 1,
        [b'-' | b':' | b'?', after @ ..] | [b'-', b'-', b'-', after @ ..] if starts_blank(after) => {
            text.len() - after.len()
        }
        [b'#', ..] => length_until(text, starts_break),
        [b'&' | b'!', ..] => length_until(text, |rest| starts_blank(rest) || is_mark(rest)),
        [b'"' | b'\'', ..] => {
            let quoted = text.get(..=closing_quote(text, 0)).unwrap_or(text);
            // Outside brackets this may be a line of a `|` text, whose quote never closes.
            length_until(quoted, |rest| !in_brackets && starts_break(rest))
        }
        _ => length_until(text, |rest| match rest {
            [b':', after @ ..] => starts_blank(after),
            [b' ' | b'\t', b'#', ..] => true,
            _ => is_mark(rest) || starts_break(rest),
        }),
    }
}

fn length_until(text: &[u8], ends: impl Fn(&[u8]) -> bool) -> usize {
    (1..text.len()).find(|&at| ends(&text[at..])).unwrap_or(text.len())
}

fn starts_break(text: &[u8]) -> bool {
    ["\n", "\r", "\u{85}", "\u{2028}", "\u{2029}"].iter().any(|mark| text.starts_with(mark.as_bytes()))
}

fn starts_blank(text: &[u8]) -> bool {
    matches!(text, [] | [b' ' | b'\t', ..]) || starts_break(text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::yaml::parse_in_full;

    fn with_brackets(template: &str) -> String {
        template.replace('@', &"[".repeat(MAX_DEPTH + 1))
    }

    #[test]
    fn brackets_in_a_text_or_a_comment_are_no_nesting() {
        for template in ["a: me@", "a: b @", "a: 'b: @'", "- \"\\\" @\"", "a: [b, '@']", "a: b # c: @", "a: [b #@\n]"] {
            assert!(parse_in_full(&with_brackets(template)).is_ok(), "{template}");
        }
    }

    #[test]
    fn nesting_is_found_behind_what_comes_before_it() {
        for template in [
            "@",
            "--- @",
            "- ? &a !t @",
            "'a': @",
            "a: it's\rb: @",
            "#\u{85}@",
            "a: |\n  \"b\nc: @",
            "[a \"b, @",
            "{\"a\":@",
            "[']', \"\\\"]\", @",
        ] {
            assert_eq!(check(&with_brackets(template)), Err(Cause::TooDeep), "{template}");
        }
    }
}
