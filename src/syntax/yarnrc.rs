//! Yarn 1's `.yarnrc`: a key and a value on each line, either of them quoted or bare.

use super::json::closing_quote;
use super::text::lines;
use super::{Cause, Pair, Problem};

/// Indented lines belong to a nested object, which no registry setting uses.
pub fn parse(text: &str) -> Result<Vec<Pair>, Problem> {
    let top_level = lines(text).filter(|(_, content)| !content.is_empty() && !content.starts_with(['#', ' ', '\t']));
    top_level.map(|(line, content)| pair(line, content).ok_or(Cause::Syntax("Yarn 1 configuration").at(line))).collect()
}

fn pair(line: u32, content: &str) -> Option<Pair> {
    let (key, rest) = word(content)?;
    let (value, _) = word(rest.trim_start_matches([':', ' ', '\t']))?;
    Some(Pair { line, key: key.trim_end_matches(':').to_owned(), value })
}

fn word(text: &str) -> Option<(String, &str)> {
    if text.starts_with('"') {
        let (quoted, rest) = text.split_at_checked(closing_quote(text.as_bytes(), 0) + 1)?;
        return Some((serde_json::from_str(quoted).ok()?, rest));
    }
    let (bare, rest) = text.split_once([' ', '\t']).unwrap_or((text, ""));
    Some((bare.trim_matches('\'').to_owned(), rest))
}
