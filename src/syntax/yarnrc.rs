//! Parses Yarn 1's `.yarnrc`, which uses Yarn's lock file syntax with YAML as a fallback.

use super::json::closing_quote;
use super::{Cause, Pair, Problem, Value, yaml};

pub fn parse(text: &str) -> Result<Vec<Pair>, Problem> {
    as_lock_file(text).or_else(|problem| as_yaml(text).ok_or(problem))
}

fn as_lock_file(text: &str) -> Result<Vec<Pair>, Problem> {
    let mut pairs = Vec::new();
    let mut in_object = false;
    for (line, content) in uncommented_lines(text) {
        let is_indented = content.starts_with(' ') && line > 1;
        // No registry setting is in a nested object.
        if content.trim_matches(' ').is_empty() || (is_indented && in_object) {
            continue;
        }
        let invalid = || Cause::Syntax("Yarn 1 configuration").at(line);
        if is_indented {
            return Err(invalid());
        }
        let (key, rest) = word(content).ok_or_else(invalid)?;
        let after_colon = rest.strip_prefix(':');
        in_object = after_colon.is_some_and(is_line_end);
        if in_object {
            continue;
        }
        match word(after_colon.unwrap_or(rest)) {
            Some((value, rest)) if is_line_end(rest) => pairs.push(Pair { line, key, value }),
            _ => return Err(invalid()),
        }
    }
    Ok(pairs)
}

/// The numbered lines that are not comments. A lone CR ends a line, but does not end a comment.
fn uncommented_lines(text: &str) -> Vec<(u32, &str)> {
    let mut lines = Vec::new();
    for (line, content) in (1..).zip(text.lines()) {
        if !content.trim_start_matches(' ').starts_with('#') {
            lines.extend(content.split('\r').map(|part| (line, part)));
        }
    }
    lines
}

fn is_line_end(rest: &str) -> bool {
    rest.is_empty() || rest.starts_with('#')
}

/// Splits off one quoted or bare token, and returns it with the remaining text. A colon ends a bare
/// token, so a URL needs quotes.
fn word(text: &str) -> Option<(String, &str)> {
    let text = text.trim_start_matches(' ');
    let (word, rest) = if text.starts_with('"') {
        let (quoted, rest) = text.split_at_checked(closing_quote(text.as_bytes(), 0) + 1)?;
        (serde_json::from_str(quoted).ok()?, rest)
    } else if text.starts_with(|c: char| c.is_ascii_alphanumeric() || "/.-".contains(c)) {
        let (bare, rest) = text.split_at(text.find([':', ' ', ',']).unwrap_or(text.len()));
        (bare.to_owned(), rest)
    } else {
        return None;
    };
    Some((word, rest.trim_start_matches(' ')))
}

fn as_yaml(text: &str) -> Option<Vec<Pair>> {
    let root = yaml::parse(text)
        .ok()
        .filter(|root| matches!(root.value, Value::Map(_)))?;
    let pairs = root.entries().filter_map(|(key, node)| {
        Some(Pair {
            line: node.line,
            key: key.to_owned(),
            value: node.text()?.to_owned(),
        })
    });
    Some(pairs.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_syntaxes_are_read() {
        for text in [
            "  registry \"https://a/\" # note\nenv:\n  A 1\n",
            "registry: https://a/\n",
        ] {
            let pairs = parse(text).unwrap();
            assert_eq!(
                (pairs.len(), pairs[0].key.as_str(), pairs[0].value.as_str()),
                (1, "registry", "https://a/")
            );
        }
    }

    #[test]
    fn lines_that_yarn_cannot_read_are_rejected() {
        for line in [
            "registry https://a/",
            "registry 'https://a/'",
            "registry\t\"a\"",
            "  registry \"a\"",
            "word",
        ] {
            assert_eq!(
                parse(&format!("# note\n{line}\n")).err().unwrap().line,
                Some(2),
                "{line}"
            );
        }
    }
}
