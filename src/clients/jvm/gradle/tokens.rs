//! A minimal lexer for Groovy and Kotlin that recognises blocks, names and strings.

use crate::syntax::{Cause, Problem};

const MAX_TOKENS: usize = 500_000;

/// One token of a Gradle script. It may hold a secret, so the type does not implement `Debug`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Lexeme<'a> {
    /// An identifier, including any dots, as in `System.getenv`.
    Name(&'a str),
    Text(&'a str),
    Plus,
    Open,
    Close,
    /// The end of a statement.
    Break,
}

impl<'a> Lexeme<'a> {
    pub(super) fn name(&self) -> Option<&'a str> {
        match self {
            Self::Name(name) => Some(name),
            _ => None,
        }
    }
}

/// Splits a Gradle script into tokens, each with its line number.
pub(super) fn split(script: &str) -> Result<Vec<(u32, Lexeme<'_>)>, Problem> {
    let mut tokens = Vec::new();
    let (mut line, mut rest) = (1, script);
    let mut is_unfinished = false;
    while let Some(first) = rest.chars().next() {
        if tokens.len() == MAX_TOKENS {
            return Err(Cause::TooManyValues.into());
        }
        let (token, length) = next(first, rest);
        if !(first == '\n' && is_unfinished) {
            tokens.extend(token.map(|token| (line, token)));
        }
        if !first.is_whitespace() && !rest.starts_with("//") && !rest.starts_with("/*") {
            is_unfinished = matches!(first, '(' | '=' | '+' | ',');
        }
        line += rest[..length].matches('\n').count() as u32;
        rest = &rest[length..];
    }
    Ok(tokens)
}

fn next(first: char, rest: &str) -> (Option<Lexeme<'_>>, usize) {
    let is_name_part = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.');
    match first {
        '/' if rest.starts_with("//") => (None, rest.find('\n').unwrap_or(rest.len())),
        '/' if rest.starts_with("/*") => {
            (None, rest[2..].find("*/").map_or(rest.len(), |at| at + 4))
        }
        '"' | '\'' => {
            let text = &rest[1..1 + text_length(&rest[1..], first)];
            let is_closed = rest[1 + text.len()..].starts_with(first);
            let length = text.len() + 1 + usize::from(is_closed);
            (Some(Lexeme::Text(text)), length)
        }
        '{' => (Some(Lexeme::Open), 1),
        '}' => (Some(Lexeme::Close), 1),
        '+' => (Some(Lexeme::Plus), 1),
        '\n' | ';' => (Some(Lexeme::Break), 1),
        _ if is_name_part(first) => {
            let name = rest.split(|c| !is_name_part(c)).next().unwrap_or_default();
            (Some(Lexeme::Name(name)), name.len())
        }
        _ => (None, first.len_utf8()),
    }
}

/// Returns the length of a string literal's contents, which end at the closing quote or the end of
/// the line. A quote inside `${…}` does not close the string.
fn text_length(text: &str, quote: char) -> usize {
    let mut in_expression = false;
    let mut previous = ' ';
    for (at, c) in text.char_indices() {
        match c {
            '\n' => return at,
            '{' if previous == '$' && quote == '"' => in_expression = true,
            '}' => in_expression = false,
            _ if c == quote && !in_expression && previous != '\\' => return at,
            _ => {}
        }
        previous = c;
    }
    text.len()
}
