//! Finds the URLs and passwords in a Groovy or Kotlin script by its string literals. The script is never run.

use crate::model::{Owner, Reach};
use crate::scan::Collector;
use crate::syntax::Problem;

struct Literal<'a> {
    line: u32,
    text: &'a str,
    /// The last name before it, such as `password` or `getenv`.
    name: String,
    /// The name before that one.
    outer_name: String,
}

pub(super) fn collect(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let literals = literals(text);
    let is_url = |literal: &Literal<'_>| {
        literal.text.contains("://") && !literal.text.contains(char::is_whitespace)
    };
    let mut owners: Vec<(usize, Owner)> = Vec::new();
    for (index, literal) in literals
        .iter()
        .enumerate()
        .filter(|(_, literal)| is_url(literal))
    {
        let neighbours = [index.checked_sub(1), Some(index + 1)]
            .into_iter()
            .flatten()
            .filter_map(|at| literals.get(at));
        let name = { neighbours }
            .find(|other| ["name", "setname"].contains(&other.name.as_str()))
            .map(|other| other.text);
        let mapping = out
            .mapping(literal.line, "script", literal.text, Reach::Some)
            .named(name);
        owners.push((index, Owner::of(mapping.host.clone())));
    }
    let is_secret = |name: &str| {
        ["password", "token", "secret", "apikey", "value"]
            .iter()
            .any(|word| name.ends_with(word))
    };
    for (index, literal) in literals
        .iter()
        .enumerate()
        .filter(|(_, literal)| !is_url(literal))
    {
        // A login belongs to the URL before it, or else to the first one.
        let before = owners
            .partition_point(|(at, _)| *at < index)
            .saturating_sub(1);
        let owner = owners
            .get(before)
            .map_or(Owner::Unknown, |(_, owner)| owner.clone());
        if is_secret(&literal.name) && !literal.text.contains('$') {
            out.credential(literal.line, "", literal.text, owner);
        } else if is_secret(&literal.name)
            || (is_secret(&literal.outer_name) && !literal.name.is_empty())
        {
            out.credential_elsewhere(literal.line, owner);
        }
    }
    Ok(())
}

fn literals(script: &str) -> Vec<Literal<'_>> {
    let (mut found, mut line, mut rest) = (Vec::new(), 1, script);
    let (mut name, mut outer_name) = ("", "");
    while let Some(first) = rest.chars().next() {
        let until = |open: usize, close: &str| {
            rest[open..]
                .find(close)
                .map_or(rest.len(), |at| open + at + close.len())
        };
        let is_name_part = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.');
        let length = match first {
            '/' if rest.starts_with("//") => until(2, "\n"),
            '/' if rest.starts_with("/*") => until(2, "*/"),
            '"' | '\'' => {
                let text = rest[1..].split([first, '\n']).next().unwrap_or_default();
                let last_part = |path: &str| {
                    path.rsplit('.')
                        .next()
                        .unwrap_or_default()
                        .to_ascii_lowercase()
                };
                found.push(Literal {
                    line,
                    text,
                    name: last_part(name),
                    outer_name: last_part(outer_name),
                });
                (name, outer_name) = ("", "");
                rest.len().min(text.len() + 2)
            }
            _ if is_name_part(first) => {
                let word = rest.split(|c| !is_name_part(c)).next().unwrap_or_default();
                (name, outer_name) = (word, name);
                word.len()
            }
            '\n' | ';' | '}' => {
                (name, outer_name) = ("", "");
                1
            }
            _ => first.len_utf8(),
        };
        line += rest[..length].matches('\n').count() as u32;
        rest = &rest[length..];
    }
    found
}
