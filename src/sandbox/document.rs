//! Parses a profile file and gives typed access to its keys. Errors name keys and lines but never
//! values, which may be secrets.

use std::path::Path;
use std::rc::Rc;

use anyhow::{Error, Result, anyhow, bail};

use super::rule::{Author, Rule, shown};
use crate::syntax::text::{Decoding, decode};
use crate::syntax::{Cause, Node, Problem, Value, json, toml, yaml};

/// The file format of a profile.
#[derive(Clone, Copy, PartialEq)]
pub enum Notation {
    Yaml,
    Json,
    Toml,
}

/// One parsed profile file, with its origin, so that rules and errors can point back to it.
#[derive(Clone)]
pub struct Document {
    pub path: Option<Rc<Path>>,
    /// The name of the file as shown in messages.
    pub label: String,
    pub notation: Notation,
    pub root: Node,
    /// Whether the file is JSON with comments or trailing commas, which only some sandboxes accept.
    pub(super) is_loose: bool,
    pub(super) author: Author,
}

/// The error for a profile with invalid syntax, as opposed to one that exceeds a parser limit.
#[derive(Debug)]
pub(super) struct Malformed(String);

impl std::fmt::Display for Malformed {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

impl Document {
    pub fn parse(bytes: &[u8], path: Option<&Path>, label: String) -> Result<Self> {
        let extension = path.and_then(|path| path.extension()?.to_str());
        let parsed =
            decode(bytes, Decoding::AnyUnicode).and_then(|text| parse_any(&text, extension));
        let mut document = parsed.map_err(|problem| {
            let message = format!("the profile {label} {problem}");
            match problem.cause {
                Cause::Syntax(_) => Error::msg(Malformed(message)),
                _ => Error::msg(message),
            }
        })?;
        if !document.root.is_map() && !document.root.is_null() {
            bail!("{label} is not a sandbox profile: expected keys and values");
        }
        document.path = path.map(Rc::from);
        document.label = label;
        Ok(document)
    }

    pub(super) fn new(root: Node, notation: Notation, label: &str) -> Self {
        Self {
            path: None,
            label: label.to_owned(),
            notation,
            root,
            is_loose: false,
            author: Author::User,
        }
    }

    pub(super) fn built_in(text: &str, label: &str) -> Result<Self> {
        Ok(Self::parse(text.as_bytes(), None, label.to_owned())?.by(Author::Sandbox))
    }

    /// Returns the document with its author set to `author`.
    pub(super) fn by(self, author: Author) -> Self {
        Self { author, ..self }
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.root.at(key).is_some()
    }

    /// Returns the folder that contains the profile file.
    pub(super) fn folder(&self) -> Option<&Path> {
        self.path.as_deref()?.parent()
    }

    /// Returns a copy of the document with its contents replaced by `root`.
    pub(super) fn with_root(&self, root: Node) -> Self {
        Self {
            root,
            path: self.path.clone(),
            label: self.label.clone(),
            ..*self
        }
    }

    pub(super) fn invalid(&self, key: &str, node: &Node, expected: &str) -> Error {
        let (label, line, key) = (&self.label, node.line, shown(key));
        anyhow!("in the profile {label}, line {line}: {key} must be {expected}")
    }

    /// Returns the value under a dotted key, or `None` if it is missing or null.
    pub(super) fn node(&self, key: &str) -> Result<Option<&Node>> {
        let (parent, name) = match key.rsplit_once('.') {
            Some((parent, name)) => (self.section(parent)?, name),
            None => (Some(&self.root), key),
        };
        let node = parent.and_then(|parent| parent.get(name));
        Ok(node.filter(|node| !node.is_null()))
    }

    pub(super) fn section(&self, key: &str) -> Result<Option<&Node>> {
        match self.node(key)? {
            Some(node) if !node.is_map() => Err(self.invalid(key, node, "a mapping of keys")),
            found => Ok(found),
        }
    }

    pub(super) fn list(&self, key: &str) -> Result<&[Node]> {
        let Some(node) = self.node(key)? else {
            return Ok(&[]);
        };
        match &node.value {
            Value::List(items) => Ok(items),
            _ => Err(self.invalid(key, node, "a list")),
        }
    }

    pub(super) fn rules(&self, key: &str) -> Result<Vec<Rule>> {
        let items = self.list(key)?.iter();
        let items = items.filter(|item| item.value != Value::Null);
        items.map(|item| self.item(key, item, "")).collect()
    }

    /// Converts a list item to a rule. The item must be a string, or a map with a string under
    /// `inner_key`.
    pub(super) fn item(&self, key: &str, item: &Node, inner_key: &str) -> Result<Rule> {
        if item.value == Value::Tilde {
            return Ok(self.rule(key, "~", item));
        }
        match item.text().or_else(|| item.text_at(inner_key)) {
            Some(text) => Ok(self.rule(key, text, item)),
            None => Err(self.invalid(key, item, "a list of strings")),
        }
    }

    pub(super) fn rule(&self, key: &str, text: &str, node: &Node) -> Rule {
        Rule {
            file: self.path.clone(),
            line: node.line,
            ..Rule::new(key, text, self.author)
        }
    }

    /// Returns the setting under `key` as a rule, or an error if its value is not one of `choices`.
    pub(super) fn choice(&self, key: &str, choices: &[&str]) -> Result<Option<Rule>> {
        let Some(node) = self.node(key)? else {
            return Ok(None);
        };
        match node.text() {
            Some("") => Ok(None),
            Some(text) if choices.contains(&text) => Ok(Some(self.rule(key, text, node))),
            _ => Err(self.invalid(key, node, &format!("one of {}", choices.join(", ")))),
        }
    }

    pub(super) fn flag(&self, key: &str) -> Result<Option<bool>> {
        let rule = self.choice(key, &["true", "false"])?;
        Ok(rule.map(|rule| rule.written == "true"))
    }

    pub(super) fn ports(&self, key: &str) -> Result<Vec<u16>> {
        let port = |item: &Node| {
            let port = item.text().and_then(|text| text.parse().ok());
            port.ok_or_else(|| self.invalid(key, item, "a list of ports"))
        };
        self.list(key)?.iter().map(port).collect()
    }

    /// Whether the boolean setting under `key` is present and true.
    pub(super) fn is_on(&self, key: &str) -> Result<bool> {
        Ok(self.flag(key)? == Some(true))
    }
}

/// Converts a parsed tree to JSON. If a key is repeated, its last value wins.
pub fn to_json(node: &Node) -> serde_json::Value {
    match &node.value {
        Value::Null => serde_json::Value::Null,
        Value::Tilde => "~".into(),
        Value::Text(text) => text.as_str().into(),
        Value::Literal(text) => serde_json::from_str(text).unwrap_or_else(|_| text.as_str().into()),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Map(entries) => entries
            .iter()
            .map(|(key, node)| (key.as_str(), to_json(node)))
            .collect(),
    }
}

fn parse_any(text: &str, extension: Option<&str>) -> Result<Document, Problem> {
    let as_yaml = || yaml::parse(text).map(|root| Document::new(root, Notation::Yaml, ""));
    let as_toml = || toml::parse(text).map(|root| Document::new(root, Notation::Toml, ""));
    let is_syntax = |problem: &Problem| matches!(problem.cause, Cause::Syntax(_));
    if extension == Some("toml") {
        return as_toml();
    }
    if text.trim_start().starts_with(['{', '/']) {
        let must_be_json = matches!(extension, Some("json" | "jsonc"));
        return match parse_json(text) {
            Err(problem) if is_syntax(&problem) && !must_be_json => as_yaml(),
            parsed => parsed,
        };
    }
    match as_yaml() {
        Ok(document) if document.root.is_map() || document.root.is_null() => Ok(document),
        Err(problem) if !is_syntax(&problem) => Err(problem),
        otherwise => as_toml().or(otherwise),
    }
}

fn parse_json(text: &str) -> Result<Document, Problem> {
    if let Ok(root) = json::parse(text) {
        return Ok(Document::new(root, Notation::Json, ""));
    }
    let mut document = Document::new(json::parse_with_comments(text)?, Notation::Json, "");
    document.is_loose = true;
    Ok(document)
}

/// Methods for building a profile from the nodes of a differently structured file, keeping their
/// line numbers.
impl Document {
    /// Returns the node under a dotted key, creating it and any missing parents.
    pub(super) fn slot(&mut self, key: &str) -> &mut Node {
        key.split('.').fold(&mut self.root, |node, name| {
            if !node.is_map() {
                node.value = Value::Map(Vec::new());
            }
            let Value::Map(entries) = &mut node.value else {
                unreachable!("it was just made a map");
            };
            let place = entries.iter().position(|(own, _)| own == name);
            let place = place.unwrap_or_else(|| {
                entries.push((name.to_owned(), Node::EMPTY));
                entries.len() - 1
            });
            &mut entries[place].1
        })
    }

    /// Appends an item to the list under a dotted key, creating the list if necessary.
    pub(super) fn append(&mut self, key: &str, item: &Node) {
        match &mut self.slot(key).value {
            Value::List(items) => items.push(item.clone()),
            other => *other = Value::List(vec![item.clone()]),
        }
    }
}
