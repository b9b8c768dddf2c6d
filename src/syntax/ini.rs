//! The INI dialect of Python's `configparser`, which pip and twine use.

use std::collections::HashSet;

use super::text::lines;
use super::{Cause, Problem};

/// One key and value from an INI file. It may hold a secret, so it does not implement `Debug`.
pub struct IniOption<'a> {
    pub line: u32,
    pub section: &'a str,
    /// The option's key, in lower case.
    pub key: String,
    /// The first line's value and each continuation, with their line numbers.
    pub parts: Vec<(u32, &'a str)>,
}

impl<'a> IniOption<'a> {
    pub fn value(&self) -> String {
        self.parts
            .iter()
            .map(|(_, part)| *part)
            .collect::<Vec<_>>()
            .join("\n")
            .trim()
            .to_owned()
    }

    pub fn words(&self) -> impl Iterator<Item = (u32, &'a str)> {
        self.parts
            .iter()
            .flat_map(|&(line, part)| part.split_whitespace().map(move |word| (line, word)))
    }
}

/// Parses an INI file. As in Python, a repeated section or key is an error.
pub fn parse(text: &str) -> Result<Vec<IniOption<'_>>, Problem> {
    let mut entries: Vec<IniOption<'_>> = Vec::new();
    let mut sections = HashSet::new();
    let (mut keys, mut default_keys) = (HashSet::new(), HashSet::new());
    let (mut section, mut key_indent) = (None, None);
    for (line, raw) in lines(text) {
        let content = raw.trim();
        if content.is_empty() || content.starts_with(['#', ';']) {
            continue;
        }
        let indent = raw.chars().take_while(|c| c.is_whitespace()).count();
        let is_continuation = key_indent.is_some_and(|own| indent > own);
        if is_continuation && let Some(open) = entries.last_mut() {
            open.parts.push((line, content));
            continue;
        }
        let invalid = Cause::Syntax("INI").at(line);
        let header = content
            .strip_prefix('[')
            .and_then(|rest| rest.rsplit_once(']'))
            .filter(|(name, _)| !name.is_empty());
        if let Some((name, _)) = header {
            if name != "DEFAULT" && !sections.insert(name) {
                return Err(invalid);
            }
            section = Some(name);
            key_indent = None;
            keys = HashSet::new();
            continue;
        }
        let (Some(section), Some((key, value))) = (section, content.split_once(['=', ':'])) else {
            return Err(invalid);
        };
        let key = key.trim_end().to_lowercase();
        let seen = if section == "DEFAULT" {
            &mut default_keys
        } else {
            &mut keys
        };
        if key.is_empty() || !seen.insert(key.clone()) {
            return Err(invalid);
        }
        key_indent = Some(indent);
        entries.push(IniOption {
            line,
            section,
            key,
            parts: vec![(line, value.trim_start())],
        });
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deeper_line_continues_the_value() {
        let entries = parse("[a]\n  Key: x\n    # note\n\n    y z\n  next = 1\n").unwrap();
        assert_eq!(
            entries[0].words().collect::<Vec<_>>(),
            [(2, "x"), (5, "y"), (5, "z")]
        );
        assert_eq!(
            (entries[0].key.as_str(), entries[1].key.as_str()),
            ("key", "next")
        );
    }

    #[test]
    fn syntax_that_python_rejects_is_rejected() {
        for (text, line) in [
            ("k = 1", 1),
            ("[a]\nk = 1\nK = 2", 3),
            ("[a]\n[a]", 2),
            ("[a]\nword", 2),
        ] {
            assert_eq!(parse(text).err().unwrap().line, Some(line), "{text}");
        }
    }
}
