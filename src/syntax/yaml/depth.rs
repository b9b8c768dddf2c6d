//! Rejects deeply nested YAML before parsing. The parser scans a whole document before it counts
//! levels, and takes quadratic time on nested brackets.

use crate::syntax::json::closing_quote;
use crate::syntax::{Cause, MAX_DEPTH};

const BREAKS: [char; 5] = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];
const BOM: char = '\u{feff}';

/// Fails if brackets nest too deeply, ignoring those in strings and comments. Only indentation
/// shows whether a line continues a string, so each line is tried as a fresh start.
pub fn check(text: &str) -> Result<(), Cause> {
    let mut deepest_visit = vec![0; text.len() + 1];
    let mut rest = text;
    for line in text.split_inclusive(BREAKS) {
        let after_marker = rest.strip_prefix("---").filter(|after| starts_blank(after));
        check_from(
            after_marker.or(rest.strip_prefix(BOM)).unwrap_or(rest),
            &mut deepest_visit,
        )?;
        rest = &rest[line.len()..];
    }
    Ok(())
}

/// Checks bracket depth up to the first line break outside brackets, or up to a token that an
/// earlier scan reached at the same or a greater depth.
fn check_from(mut rest: &str, deepest_visit: &mut [u8]) -> Result<(), Cause> {
    let mut depth = 0_u8;
    while let Some(first) = rest.chars().next() {
        let visit = &mut deepest_visit[rest.len()];
        if (1..=*visit).contains(&depth) || depth == 0 && BREAKS.contains(&first) {
            break;
        }
        *visit = depth.max(*visit);
        match first {
            '[' | '{' if usize::from(depth) == MAX_DEPTH => return Err(Cause::TooDeep),
            '[' | '{' => depth += 1,
            ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        rest = after_token(first, rest, depth > 0);
    }
    Ok(())
}

/// Returns the text after the first token. Each token must end exactly where the YAML parser's
/// scanner ends it.
fn after_token(first: char, text: &str, in_brackets: bool) -> &str {
    let after = &text[first.len_utf8()..];
    let is_mark = |rest: &str| in_brackets && rest.starts_with([',', '[', ']', '{', '}']);
    let ends_line = |rest: &str| !in_brackets && rest.starts_with(BREAKS);
    match first {
        '[' | '{' | ']' | '}' | ',' | ' ' | '\t' => after,
        ':' | '?' if in_brackets => after,
        '-' | ':' | '?' if starts_blank(after) => after,
        _ if BREAKS.contains(&first) => after.strip_prefix(BOM).unwrap_or(after),
        '#' => skip_to(after, |rest| rest.starts_with(BREAKS)),
        '&' | '*' => after
            .trim_start_matches(|next: char| next.is_ascii_alphanumeric() || "-_".contains(next)),
        '!' if after.starts_with('<') => {
            skip_to(after, |rest| rest.starts_with('>') || starts_blank(rest))
                .trim_start_matches('>')
        }
        '!' => skip_to(after, |rest| starts_blank(rest) || is_mark(rest)),
        '"' | '\'' => {
            let after_quote = text
                .len()
                .saturating_sub(closing_quote(text.as_bytes(), 0) + 1);
            skip_to(after, |rest| rest.len() <= after_quote || ends_line(rest))
        }
        _ => skip_to(after, |rest| {
            let starts_comment = starts_blank(rest) && rest.chars().nth(1) == Some('#');
            rest.strip_prefix(':').is_some_and(starts_blank)
                || starts_comment
                || is_mark(rest)
                || ends_line(rest)
        }),
    }
}

fn skip_to(text: &str, is_end: impl Fn(&str) -> bool) -> &str {
    text.char_indices()
        .map(|(at, _)| &text[at..])
        .find(|rest| is_end(rest))
        .unwrap_or_default()
}

fn starts_blank(text: &str) -> bool {
    text.is_empty() || text.starts_with([' ', '\t']) || text.starts_with(BREAKS)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::yaml::parse;

    fn with_brackets(template: &str) -> String {
        template.replace('@', &"[".repeat(MAX_DEPTH + 1))
    }

    #[test]
    fn brackets_in_strings_and_comments_do_not_count_as_nesting() {
        for template in [
            "a: me@",
            "a: b @",
            "a: 'b: @'",
            "- \"\\\" @\"",
            "a: [b, '@']",
            "a: b # c: @",
            "a: [b #@\n]",
        ] {
            assert!(parse(&with_brackets(template)).is_ok(), "{template}");
        }
    }

    #[test]
    fn deep_nesting_is_detected_after_any_prefix() {
        for template in [
            "@",
            "--- @",
            "- ? &a !t @",
            "'a': @",
            "a: it's\rb: @",
            "#\u{85}@",
            "a: |\n  \"b\nc: @",
            "a: |\n  [\"\nb: @",
            "- --- \"a: @",
            "[a \"b, @",
            "[é\", @",
            "[a\n\"b, @",
            "{\"a\":@",
            "[']', \"\\\"]\", @",
        ] {
            assert_eq!(
                check(&with_brackets(template)),
                Err(Cause::TooDeep),
                "{template}"
            );
        }
    }
}
