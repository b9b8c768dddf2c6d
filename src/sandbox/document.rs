//! One profile file, with typed access whose errors name keys and lines but no values.

use std::path::Path;
use std::rc::Rc;

use anyhow::{Error, Result, anyhow, bail};

use super::near_miss;
use crate::machine::Machine;
use crate::syntax::text::{Decoding, decode};
use crate::syntax::{Cause, Node, Problem, Value, json, toml, yaml};

#[derive(Clone, Copy, PartialEq)]
pub enum Notation {
    Yaml,
    Json,
    Toml,
}

pub struct Document {
    pub path: Option<Rc<Path>>,
    /// How messages name it.
    pub label: String,
    pub notation: Notation,
    pub root: Node,
    /// The JSON of a built-in profile. A file that takes its place has to say all of this too.
    pub built_in: Option<&'static str>,
}

/// One entry of a profile.
#[derive(Clone, PartialEq)]
pub struct Rule {
    pub key: String,
    pub text: String,
    /// None for what is built in.
    pub file: Option<Rc<Path>>,
    pub line: u32,
}

impl Rule {
    pub fn built_in(key: &str, text: &str) -> Self {
        Self {
            key: key.to_owned(),
            text: text.to_owned(),
            file: None,
            line: 1,
        }
    }
}

impl Document {
    pub fn parse(bytes: &[u8], path: Option<&Path>, label: String) -> Result<Self> {
        let extension = path
            .and_then(Path::extension)
            .and_then(|extension| extension.to_str());
        let parsed =
            decode(bytes, Decoding::AnyUnicode).and_then(|text| parse_any(&text, extension));
        let (notation, root) =
            parsed.map_err(|problem| anyhow!("the profile {label} {problem}"))?;
        if !root.is_map() && !root.is_null() {
            bail!("{label} is no sandbox profile: it holds no keys");
        }
        Ok(Self {
            path: path.map(Rc::from),
            label,
            notation,
            root,
            built_in: None,
        })
    }

    /// The file at a usual place, if it is there.
    pub fn find(machine: &Machine, path: &Path) -> Result<Option<Self>> {
        let label = machine.abbreviate(path);
        let bytes = machine
            .files
            .read(path)
            .map_err(|problem| anyhow!("the profile {label} {problem}"))?;
        bytes
            .map(|bytes| Self::parse(&bytes, Some(path), label))
            .transpose()
    }

    /// The file at a usual place, or else what the sandbox does without one.
    pub fn find_or(
        machine: &Machine,
        path: &Path,
        notation: Notation,
        built_in: &'static str,
    ) -> Result<Self> {
        let label = || format!("{} (a new file)", machine.abbreviate(path));
        let default = || {
            Ok(Self {
                notation,
                built_in: Some(built_in),
                ..Self::parse(built_in.as_bytes(), None, label())?
            })
        };
        Self::find(machine, path)?.map_or_else(default, Ok)
    }

    /// Refuses a file with none of the dialect's keys, and names the near misses.
    pub fn check_keys(
        &self,
        dialect: &str,
        known: &[&str],
        remarks: &mut Vec<String>,
    ) -> Result<()> {
        let misses = near_miss::find(&self.root, known);
        let is_known = |key: &str| known.iter().any(|path| path.split('.').next() == Some(key));
        if self.root.entries().next().is_some()
            && !self.root.entries().any(|(key, _)| is_known(key))
        {
            let hint = misses
                .first()
                .map(|miss| format!(": {miss}"))
                .unwrap_or_default();
            bail!(
                "{} has none of the keys of a profile for {dialect}{hint}",
                self.label
            );
        }
        remarks.extend(
            misses
                .into_iter()
                .map(|miss| format!("{}: {miss}", self.label)),
        );
        Ok(())
    }

    pub fn invalid(&self, key: &str, node: &Node, expected: &str) -> Error {
        anyhow!(
            "in the profile {}, line {}: {key} must be {expected}",
            self.label,
            node.line
        )
    }

    /// The value under a dotted key, unless it is missing or empty.
    pub fn node(&self, key: &str) -> Result<Option<&Node>> {
        let (parent, name) = match key.rsplit_once('.') {
            Some((parent, name)) => (self.section(parent)?, name),
            None => (Some(&self.root), key),
        };
        Ok(parent
            .and_then(|parent| parent.get(name))
            .filter(|node| !node.is_null()))
    }

    pub fn section(&self, key: &str) -> Result<Option<&Node>> {
        match self.node(key)? {
            Some(node) if !node.is_map() => Err(self.invalid(key, node, "a mapping of keys")),
            found => Ok(found),
        }
    }

    pub fn list(&self, key: &str) -> Result<&[Node]> {
        match self.node(key)? {
            Some(Node {
                value: Value::List(items),
                ..
            }) => Ok(items),
            Some(node) => Err(self.invalid(key, node, "a list")),
            None => Ok(&[]),
        }
    }

    pub fn rules(&self, key: &str) -> Result<Vec<Rule>> {
        let items = self
            .list(key)?
            .iter()
            .filter(|item| !matches!(item.value, Value::Null));
        items.map(|item| self.item(key, item, "")).collect()
    }

    /// A list's item, which is a string or has one under `inner_key`.
    pub fn item(&self, key: &str, item: &Node, inner_key: &str) -> Result<Rule> {
        let text = if matches!(item.value, Value::Tilde) {
            Some("~")
        } else {
            item.text().or_else(|| item.text_at(inner_key))
        };
        text.map(|text| self.rule(key, text, item))
            .ok_or_else(|| self.invalid(key, item, "a list of strings"))
    }

    pub fn rule(&self, key: &str, text: &str, node: &Node) -> Rule {
        Rule {
            key: key.to_owned(),
            text: text.to_owned(),
            file: self.path.clone(),
            line: node.line,
        }
    }

    /// A value that must be one of `choices`.
    pub fn choice(&self, key: &str, choices: &[&str]) -> Result<Option<Rule>> {
        let Some(node) = self.node(key)?.filter(|node| node.text() != Some("")) else {
            return Ok(None);
        };
        let text = node.text().filter(|text| choices.contains(text));
        let text =
            text.ok_or_else(|| self.invalid(key, node, &format!("one of {}", choices.join(", "))))?;
        Ok(Some(self.rule(key, text, node)))
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        Ok(self
            .choice(key, &["true", "false"])?
            .map(|rule| rule.text == "true"))
    }

    pub fn ports(&self, key: &str) -> Result<Vec<u16>> {
        let port = |item: &Node| {
            item.text()
                .and_then(|text| text.parse().ok())
                .ok_or_else(|| self.invalid(key, item, "a list of ports"))
        };
        self.list(key)?.iter().map(port).collect()
    }
}

fn parse_any(text: &str, extension: Option<&str>) -> Result<(Notation, Node), Problem> {
    let as_yaml = || yaml::parse(text).map(|root| (Notation::Yaml, root));
    let as_toml = || toml::parse(text).map(|root| (Notation::Toml, root));
    let is_syntax = |problem: &Problem| matches!(problem.cause, Cause::Syntax(_));
    if extension == Some("toml") {
        return as_toml();
    }
    if text.trim_start().starts_with(['{', '/']) {
        return match json::parse(text).or_else(|_| json::parse_with_comments(text)) {
            Err(problem) if is_syntax(&problem) && !matches!(extension, Some("json" | "jsonc")) => {
                as_yaml()
            }
            parsed => parsed.map(|root| (Notation::Json, root)),
        };
    }
    match as_yaml() {
        Ok(parsed) if parsed.1.is_map() || parsed.1.is_null() => Ok(parsed),
        Err(problem) if !is_syntax(&problem) => Err(problem),
        otherwise => as_toml().or(otherwise),
    }
}
