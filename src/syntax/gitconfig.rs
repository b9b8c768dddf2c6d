//! Parses git's configuration files.

use std::rc::Rc;

use super::{Cause, Problem};

/// One key and value from a git config file. It may hold a secret, so it does not implement
/// `Debug`.
pub struct GitVariable {
    pub line: u32,
    pub section: Rc<GitSection>,
    /// The variable's key, in lower case.
    pub key: String,
    pub value: String,
}

/// A section header in a git config file, such as `[url "https://host/"]`.
#[derive(Default)]
pub struct GitSection {
    /// The section's name, in lower case.
    pub name: String,
    /// The subsection: the quoted text after the section's name.
    pub subject: String,
}

pub fn parse(text: &str) -> Result<Vec<GitVariable>, Problem> {
    let mut entries = Vec::new();
    let mut section = Rc::default();
    let mut lines = (1..).zip(text.lines());
    while let Some((line, content)) = lines.next() {
        let invalid = || Cause::Syntax("git configuration").at(line);
        let mut rest = content.trim_start();
        if let Some(header) = rest.strip_prefix('[') {
            let (opened, after) = read_header(header).ok_or_else(invalid)?;
            section = Rc::new(opened);
            rest = after.trim_start();
        }
        if rest.is_empty() || rest.starts_with(['#', ';']) {
            continue;
        }
        let after_key = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '-');
        let key = rest[..rest.len() - after_key.len()].to_ascii_lowercase();
        let value = match after_key.trim_start().strip_prefix('=') {
            Some(start) => read_value(start, &mut lines).ok_or_else(invalid)?,
            None if after_key.trim().is_empty() => "true".to_owned(),
            None => return Err(invalid()),
        };
        let section = Rc::clone(&section);
        entries.push(GitVariable {
            line,
            section,
            key,
            value,
        });
    }
    Ok(entries)
}

/// Parses a section header from the text after `[`, and returns it with the rest of the line.
fn read_header(text: &str) -> Option<(GitSection, &str)> {
    let (name, rest) = text.split_at(text.find([']', '"'])?);
    let mut section = GitSection {
        name: name.trim().to_ascii_lowercase(),
        subject: String::new(),
    };
    let mut chars = rest.chars();
    if chars.next() == Some(']') {
        return Some((section, chars.as_str()));
    }
    loop {
        match chars.next()? {
            '"' => return Some((section, chars.as_str().strip_prefix(']')?)),
            '\\' => section.subject.push(chars.next()?),
            other => section.subject.push(other),
        }
    }
}

/// Parses a value, which continues on the next line after a trailing backslash.
fn read_value<'a>(
    start: &'a str,
    lines: &mut impl Iterator<Item = (u32, &'a str)>,
) -> Option<String> {
    let mut value = String::new();
    let mut is_quoted = false;
    let mut chars = start.chars();
    while let Some(c) = chars.next() {
        match c {
            '"' => is_quoted = !is_quoted,
            '#' | ';' if !is_quoted => break,
            '\\' => match chars.next() {
                None => chars = lines.next().map_or("", |(_, next)| next).chars(),
                Some('n') => value.push('\n'),
                Some('t') => value.push('\t'),
                Some('b') => value.push('\u{8}'),
                Some(escaped @ ('"' | '\\')) => value.push(escaped),
                Some(_) => return None,
            },
            _ => value.push(c),
        }
    }
    (!is_quoted).then(|| value.trim().to_owned())
}

/// Quotes a value or subsection for a git config file. The text must have no control character.
pub fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sections_quotes_comments_and_continuations_are_parsed() {
        let text = "; a\n[URL \"x\\\"]y\"] InsteadOf = \"a #\" b\\\nc # d\n\tflag\n";
        let entries = parse(text).unwrap();
        assert_eq!(entries[0].section.name, "url");
        assert_eq!(entries[0].section.subject, "x\"]y");
        assert_eq!(entries[0].key, "insteadof");
        assert_eq!(entries[0].value, "a # bc");
        assert_eq!((entries[1].line, entries[1].value.as_str()), (4, "true"));
    }

    #[test]
    fn syntax_that_git_rejects_is_rejected() {
        for text in ["[a", "[a \"b]", "[a]\nk = \"x", "[a]\nk = \\x", "[a]\nk v"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
