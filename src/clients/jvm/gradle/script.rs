//! Finds the repositories of a Groovy or Kotlin script, and their logins. The script is never run.

use std::collections::HashMap;

use super::tokens::{self, Lexeme};
use crate::clients::logins::is_named_like_a_secret;
use crate::model::{Importance, Owner, Reach, Scheme};
use crate::scan::Collector;
use crate::syntax::{Cause, MAX_DEPTH, Problem};

/// The size limit for a script's value. A longer value is not a URL, and values that refer to each
/// other could grow without bound.
const MAX_VALUE_BYTES: usize = 2048;
const MAX_VALUES: usize = 4096;
/// The placeholder for a part of a value that is known only at run time. The scrubber rejects a URL
/// that contains it.
const UNKNOWN: &str = "$";

/// The fields read so far from one `maven { … }` block.
#[derive(Default)]
struct Repository {
    url: Option<(u32, String)>,
    name: Option<String>,
    user: String,
    /// The line of each password or header, with its value if that is a literal.
    secrets: Vec<(u32, Option<String>)>,
    has_header: bool,
}

#[derive(Default)]
struct Block {
    is_publishing: bool,
    lists_repositories: bool,
    repository: Option<Repository>,
}

#[derive(Default)]
struct Script<'a> {
    /// The script's variables that have known string values.
    values: HashMap<&'a str, String>,
    blocks: Vec<Block>,
}

pub(super) fn collect(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let mut script = Script::default();
    let tokens = tokens::split(text)?;
    let ends_statement = |(_, token): &(u32, Lexeme<'_>)| {
        matches!(token, Lexeme::Open | Lexeme::Close | Lexeme::Break)
    };
    for statement in tokens.split_inclusive(ends_statement) {
        let line = statement[0].0;
        let words: Vec<Lexeme<'_>> = statement.iter().map(|(_, token)| *token).collect();
        script.read(line, &words, out);
        if script.blocks.len() > MAX_DEPTH {
            return Err(Cause::TooDeep.at(line));
        }
    }
    while !script.blocks.is_empty() {
        script.close(out);
    }
    Ok(())
}

fn last_part(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or_default()
}

impl<'a> Script<'a> {
    fn read(&mut self, line: u32, words: &[Lexeme<'a>], out: &mut Collector<'_>) {
        let is_repository = |name| ["maven", "ivy"].contains(&last_part(name));
        let starts_repository = words
            .iter()
            .position(|word| word.name().is_some_and(is_repository));
        let names = || words.iter().filter_map(Lexeme::name);
        let opens = words.last() == Some(&Lexeme::Open);
        let mentions = |word: &str| names().any(|name| name.split('.').any(|part| part == word));
        let mut block = Block {
            is_publishing: mentions("publishing") || mentions("uploadArchives"),
            lists_repositories: mentions("repositories"),
            repository: None,
        };
        match starts_repository {
            // Kotlin has `maven("…")`, with or without a block.
            Some(at) => {
                let rest = &words[at + 1..];
                let arguments = rest.strip_prefix(&[Lexeme::Name("url")]).unwrap_or(rest);
                let url = self.value(arguments).map(|url| (line, url));
                block.repository = Some(Repository {
                    url,
                    ..Repository::default()
                });
            }
            None => self.assign(line, words, out),
        }
        if opens || block.repository.is_some() {
            self.blocks.push(block);
            if !opens {
                self.close(out);
            }
        }
        if words.last() == Some(&Lexeme::Close) {
            self.close(out);
        }
    }

    /// Reads an assignment such as `url = uri("…")`, `password "…"` or `def base = "…"`.
    fn assign(&mut self, line: u32, words: &[Lexeme<'a>], out: &mut Collector<'_>) {
        let first = words.first().and_then(Lexeme::name);
        let is_declared = matches!(first, Some("def" | "val" | "var" | "String" | "final"));
        let words = &words[usize::from(is_declared)..];
        let [Lexeme::Name(target), rest @ ..] = words else {
            return;
        };
        let value = self.value(rest);
        let key = last_part(target).to_ascii_lowercase();
        let is_among_repositories = self.blocks.iter().any(|block| block.lists_repositories);
        let mut blocks = self.blocks.iter_mut().rev();
        let repository = blocks.find_map(|block| block.repository.as_mut());
        match (repository, key.trim_start_matches("set")) {
            (Some(repository), "url") if !is_declared => {
                repository.url = value.map(|url| (line, url))
            }
            // As in `repositories.all { it.url = … }`.
            (None, "url") if is_among_repositories && !is_declared => {
                let repository = Some(Repository {
                    url: value.map(|url| (line, url)),
                    ..Repository::default()
                });
                self.blocks.push(Block {
                    repository,
                    ..Block::default()
                });
                self.close(out);
            }
            (Some(repository), "name") if !is_declared => {
                let is_header =
                    repository.name.is_some() || value.as_deref().is_some_and(is_header_name);
                repository.has_header |= is_header;
                if !is_header {
                    repository.name = value;
                }
            }
            (Some(repository), "username") => repository.user = value.unwrap_or_default(),
            (Some(repository), "password" | "value") if !is_declared => {
                let literal = value.filter(|value| !value.contains(UNKNOWN));
                if literal.is_some() || reads_a_variable(rest) {
                    repository.secrets.push((line, literal));
                }
            }
            _ => {
                let Some(value) = value else { return };
                if is_named_like_a_secret(&key) && !value.contains(UNKNOWN) {
                    self.note_secret(line, &value, out);
                } else if value.contains("://") && !value.contains(UNKNOWN) {
                    out.inert_address(line, &value);
                }
                if self.values.len() < MAX_VALUES {
                    self.values.insert(last_part(target), value);
                }
            }
        }
    }

    /// Records a secret outside any repository block. In a project's script it is only kept out of
    /// the output, because such scripts hold many unrelated keys, such as a debug keystore's.
    fn note_secret(&self, line: u32, value: &str, out: &mut Collector<'_>) {
        if out.is_trusted() {
            out.inert_secret(line, value, Owner::Unknown);
        } else {
            out.learn(value);
        }
    }

    /// Evaluates an expression to a string, if it starts with a string literal or a known variable.
    fn value(&self, words: &[Lexeme<'_>]) -> Option<String> {
        let wrapping = [
            "uri",
            "URI",
            "URL",
            "new",
            "String",
            "java.net.URI",
            "URI.create",
        ];
        let is_wrapping =
            |word: &&Lexeme<'_>| word.name().is_some_and(|own| wrapping.contains(&own));
        let mut words = words.iter().skip_while(is_wrapping);
        let mut value = self.piece(words.next()?)?;
        while words.next() == Some(&Lexeme::Plus) && value.len() <= MAX_VALUE_BYTES {
            let piece = words.next().and_then(|word| self.piece(word));
            value += piece.as_deref().unwrap_or(UNKNOWN);
        }
        (value.len() <= MAX_VALUE_BYTES).then_some(value)
    }

    fn piece(&self, word: &Lexeme<'_>) -> Option<String> {
        match word {
            Lexeme::Name(name) => self.values.get(last_part(name)).cloned(),
            Lexeme::Text(text) => Some(self.interpolate(text)),
            _ => None,
        }
    }

    fn interpolate(&self, text: &str) -> String {
        let mut parts = text.split('$');
        let mut value = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            if value.len() > MAX_VALUE_BYTES {
                break;
            }
            let bare = part.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
            let braced = part
                .strip_prefix('{')
                .and_then(|inner| inner.split_once('}'));
            let (name, rest) = braced.unwrap_or((&part[..part.len() - bare.len()], bare));
            value += self.values.get(name).map_or(UNKNOWN, String::as_str);
            value += rest;
        }
        value
    }

    fn close(&mut self, out: &mut Collector<'_>) {
        let is_publishing = self.blocks.iter().any(|block| block.is_publishing);
        if let Some(repository) = self.blocks.pop().and_then(|block| block.repository) {
            out.ignoring_if(is_publishing, |out| collect_repository(repository, out));
        }
    }
}

fn is_header_name(name: &str) -> bool {
    name == "Authorization" || name.ends_with("-Token")
}

fn reads_a_variable(words: &[Lexeme<'_>]) -> bool {
    words.iter().any(|word| match word {
        Lexeme::Name(text) | Lexeme::Text(text) => text.contains("env"),
        _ => false,
    })
}

fn collect_repository(repository: Repository, out: &mut Collector<'_>) {
    let mut owner = Owner::Unknown;
    if let Some((line, url)) = &repository.url
        && url.contains("://")
        && !url.starts_with("file:")
    {
        let reach = if out.is_trusted() {
            Reach::InTurn
        } else {
            Reach::Some
        };
        let mapping = out.mapping(*line, "script", url, reach);
        mapping.named(repository.name.as_deref());
        owner = Owner::of(mapping.host.clone());
    }
    for (line, secret) in repository.secrets {
        let Some(secret) = secret else {
            // A project's build script reads the variable in the sandbox too.
            if out.is_trusted() {
                out.credential_elsewhere(line, owner.clone());
            }
            continue;
        };
        if let Some(login) = out.password(line, "", &repository.user, &secret, owner.clone()) {
            if repository.has_header || repository.user.contains(UNKNOWN) {
                login.sent_as(Scheme::Unknown);
            }
            if owner == Owner::Unknown {
                login.importance = Importance::Inert;
            }
        }
    }
}
