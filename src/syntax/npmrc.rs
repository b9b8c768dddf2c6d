//! npm's INI dialect and its `${VAR}` rules.

use super::text::lines;

/// One key and value from an npmrc file. It may hold a secret, so it does not implement `Debug`.
pub struct NpmrcLine<'a> {
    pub line: u32,
    pub key: String,
    pub value: String,
    /// The text after the `=`, including quotes and any comment. Empty if there is no `=`.
    pub raw_value: &'a str,
    pub is_list_item: bool,
    /// Whether the line is below a `[section]` header, where npm ignores it.
    pub in_section: bool,
}

pub fn parse(text: &str) -> impl Iterator<Item = NpmrcLine<'_>> {
    let mut in_section = false;
    lines(text).filter_map(move |(line, content)| {
        if trim(content).is_empty() || trim(content).starts_with([';', '#']) {
            return None;
        }
        let header = content
            .strip_prefix('[')
            .and_then(|rest| rest.split_once(']'));
        if header.is_some_and(|(_, after)| trim(after).is_empty()) {
            in_section = true;
            return None;
        }
        let pair = content.split_once('=');
        let (raw_key, raw_value) = pair.unwrap_or((content, "true"));
        let mut key = unquote(raw_key);
        let is_list_item = key.len() > 2 && key.ends_with("[]");
        if is_list_item {
            key.truncate(key.len() - 2);
        }
        let value = trim(&unquote(raw_value)).to_owned();
        Some(NpmrcLine {
            line,
            key,
            value,
            raw_value: pair.map_or("", |_| trim(raw_value)),
            is_list_item,
            in_section,
        })
    })
}

/// Trims whitespace as JavaScript does: a BOM is whitespace, and NEL is not.
fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c == '\u{FEFF}' || (c.is_whitespace() && c != '\u{85}'))
}

fn unquote(raw: &str) -> String {
    let raw = trim(raw);
    let is_quoted_by = |quote: char| raw.starts_with(quote) && raw.ends_with(quote);
    if is_quoted_by('"') || is_quoted_by('\'') {
        let json = if raw.starts_with('"') {
            raw
        } else {
            raw.get(1..raw.len() - 1).unwrap_or_default()
        };
        return serde_json::from_str(json).unwrap_or_else(|_| json.to_owned());
    }
    let mut value = String::with_capacity(raw.len());
    let mut chars = raw.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            ';' | '#' => break,
            '\\' => match chars.next() {
                Some(escaped @ ('\\' | ';' | '#')) => value.push(escaped),
                other => value.extend(std::iter::once('\\').chain(other)),
            },
            _ => value.push(c),
        }
    }
    trim(&value).to_owned()
}

/// Quotes a value if needed, so that every npmrc client reads it back unchanged.
pub fn quote(value: &str) -> String {
    let is_plain = !value.contains([';', '#', '\\', '"', '\''])
        && !value.contains(char::is_control)
        && trim(value) == value;
    if is_plain {
        value.to_owned()
    } else {
        super::json::quote(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(line: &str) -> String {
        parse(line).next().unwrap().value
    }

    #[test]
    fn values_are_read_as_npm_reads_them() {
        assert_eq!(value("k = a ; b"), "a");
        assert_eq!(value("k=a#b"), "a");
        assert_eq!(value(r"k=a\;b\c\\d"), r"a;b\c\d");
        assert_eq!(value(r#"k="a;\u0062""#), "a;b");
        assert_eq!(value(r#"k="a" ; b"#), r#""a""#);
        assert_eq!(value("k='a#b'"), "a#b");
        assert_eq!(value("k"), "true");
    }

    #[test]
    fn only_a_bare_header_opens_a_section() {
        let sections: Vec<bool> = parse(" [a]\n[b] ; c\nk=1\n[]\nk=2")
            .map(|entry| entry.in_section)
            .collect();
        assert_eq!(sections, [false, false, false, true]);
    }
}
