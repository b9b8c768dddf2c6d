//! Parses Java `.properties` files.

use super::Pair;
use super::text::lines;

pub fn parse(text: &str) -> Vec<Pair> {
    let mut pairs = Vec::new();
    let mut remaining = lines(text).map(|(line, content)| (line, content.trim_start()));
    while let Some((line, mut part)) = remaining.next() {
        if part.is_empty() || part.starts_with(['#', '!']) {
            continue;
        }
        let mut logical = String::new();
        while part.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1 {
            logical.push_str(&part[..part.len() - 1]);
            part = remaining.next().map_or("", |(_, next)| next);
        }
        logical.push_str(part);
        let (key, rest) = unescape_until(&logical, |c| matches!(c, '=' | ':' | ' ' | '\t'));
        let rest = rest.trim_start();
        let (value, _) = unescape_until(
            rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start(),
            |_| false,
        );
        pairs.push(Pair { line, key, value });
    }
    pairs
}

fn unescape_until(text: &str, ends: fn(char) -> bool) -> (String, &str) {
    let (mut plain, mut chars) = (String::new(), text.chars());
    while !chars.as_str().starts_with(ends)
        && let Some(c) = chars.next()
    {
        if c != '\\' {
            plain.push(c);
            continue;
        }
        plain.extend(match chars.next() {
            Some('n') => Some('\n'),
            Some('r') => Some('\r'),
            Some('t') => Some('\t'),
            Some('u') => u32::from_str_radix(&chars.by_ref().take(4).collect::<String>(), 16)
                .ok()
                .and_then(char::from_u32),
            other => other,
        });
    }
    (plain, chars.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn separators_escapes_and_continuations_are_parsed() {
        let pairs = parse("! note\na : https\\://x\\\n   /y\nb\\=c \\u0041\n");
        let found: Vec<_> = pairs
            .iter()
            .map(|pair| (pair.line, pair.key.as_str(), pair.value.as_str()))
            .collect();
        assert_eq!(found, [(2, "a", "https://x/y"), (4, "b=c", "A")]);
    }
}
