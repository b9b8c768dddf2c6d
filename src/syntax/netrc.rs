//! Parses netrc files as pip, uv and go do.

use super::text::lines;

/// One entry of a netrc file. It holds secrets, so it does not implement `Debug`.
#[derive(Default)]
pub struct NetrcLogin {
    pub line: u32,
    /// The entry's host name, or `None` for the `default` entry.
    pub machine: Option<String>,
    pub login: String,
    pub password: String,
}

/// Parses a netrc file. Unknown words are skipped, so that the leak guard still learns the secrets
/// in a damaged file.
pub fn parse(text: &str) -> Vec<NetrcLogin> {
    let mut entries: Vec<NetrcLogin> = Vec::new();
    let mut keyword: Option<String> = None;
    let mut in_macro = false;
    for (line, mut rest) in lines(text) {
        in_macro &= !rest.is_empty();
        while !in_macro && let Some(word) = next_word(&mut rest) {
            match (keyword.take().as_deref(), entries.last_mut()) {
                (Some("machine"), _) => entries.push(NetrcLogin {
                    line,
                    machine: Some(word),
                    ..NetrcLogin::default()
                }),
                (Some("login" | "user"), Some(entry)) => entry.login = word,
                (Some("password"), Some(entry)) => entry.password = word,
                (Some("macdef"), _) => in_macro = true,
                (Some(_), _) => {}
                (None, _) if word.starts_with('#') => break,
                (None, _) if word == "default" => entries.push(NetrcLogin {
                    line,
                    ..NetrcLogin::default()
                }),
                (None, _) => {
                    let keywords = ["machine", "login", "user", "password", "account", "macdef"];
                    keyword = keywords.contains(&word.as_str()).then_some(word);
                }
            }
        }
    }
    entries
}

fn next_word(rest: &mut &str) -> Option<String> {
    let start = rest.trim_start_matches([' ', '\t']);
    let is_quoted = start.starts_with('"');
    let mut chars = start.chars();
    if is_quoted {
        chars.next();
    }
    let mut word = String::new();
    while let Some(c) = chars.next() {
        match c {
            '\\' => word.extend(chars.next()),
            '"' if is_quoted => break,
            ' ' | '\t' if !is_quoted => break,
            _ => word.push(c),
        }
    }
    *rest = chars.as_str();
    (!start.is_empty()).then_some(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_macros_quotes_and_default_are_parsed() {
        let text = "# machine x\nmachine a login u password #1 # machine y\nmacdef m\nmachine z\n\ndefault password \"b c\"";
        let found: Vec<_> = parse(text)
            .into_iter()
            .map(|entry| (entry.machine, entry.password))
            .collect();
        assert_eq!(
            found,
            [
                (Some("a".to_owned()), "#1".to_owned()),
                (None, "b c".to_owned())
            ]
        );
    }
}
