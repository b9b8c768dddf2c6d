//! Variables to set. A token appears in them only as the name of its variable.

use std::path::Path;

use crate::machine::{Environment, paths};
use crate::output::shell::is_plain;
use crate::registry::Ecosystem;
use crate::secret::encoding::percent_encode;

#[derive(Clone)]
pub struct Export {
    pub name: String,
    pub value: Vec<Part>,
    /// None where it need not reach the sandbox, as with the tool's own bookkeeping.
    pub ecosystem: Option<Ecosystem>,
    pub redirect: Option<&'static Redirect>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Text(String),
    Variable(String),
    /// A variable's value, percent-encoded. Only the exec form can fill it in.
    Encoded(String),
    /// A variable's value, less this ending, which has no character that a shell treats specially.
    Without(String, String),
}

impl Part {
    pub fn text(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl Export {
    /// With `${VAR}` for each reference.
    pub fn shown(&self) -> String {
        let shown = self.value.iter().map(|part| match part {
            Part::Text(text) => text.clone(),
            Part::Variable(name) | Part::Encoded(name) | Part::Without(name, _) => {
                format!("${{{name}}}")
            }
        });
        shown.collect()
    }

    /// The real value, for the environment of a command and for nothing else.
    pub fn filled_in(&self, env: &Environment) -> String {
        let value = |name: &str| env.raw(name).unwrap_or_default();
        let filled = self.value.iter().map(|part| match part {
            Part::Text(text) => text.clone(),
            Part::Variable(name) => value(name).to_owned(),
            Part::Encoded(name) => percent_encode(value(name), ""),
            Part::Without(name, ending) => value(name)
                .strip_suffix(ending)
                .unwrap_or(value(name))
                .to_owned(),
        });
        filled.collect()
    }
}

/// A variable that points a client at something in `DIR`.
pub struct Redirect {
    pub variable: &'static str,
    /// Relative to `DIR`.
    pub target: &'static str,
    pub style: Style,
}

pub enum Style {
    Replace,
    /// It goes first in a list of paths, which has this value when it is unset.
    PathList {
        default: &'static str,
    },
    /// It goes last in a list of JVM options, after this prefix.
    JvmOption {
        prefix: &'static str,
    },
}

impl Redirect {
    pub const fn new(variable: &'static str, target: &'static str) -> Self {
        Self {
            variable,
            target,
            style: Style::Replace,
        }
    }

    /// What this redirect adds to the variable.
    pub(super) fn piece(&self, dir: &Path) -> String {
        let prefix = if let Style::JvmOption { prefix } = self.style {
            prefix
        } else {
            ""
        };
        [prefix, &paths::text(&paths::join(dir, self.target))].concat()
    }

    /// Whether the variable can hold a path in this folder.
    pub fn fits(&self, dir: &Path) -> bool {
        let dir = paths::text(dir);
        match self.style {
            Style::Replace => true,
            Style::PathList { .. } => !dir.contains(':'),
            Style::JvmOption { .. } => is_plain(&dir),
        }
    }

    pub(super) fn value(&self, dir: &Path, old: Option<&str>) -> Vec<Part> {
        let piece = self.piece(dir);
        match (&self.style, old) {
            (Style::Replace, _)
            | (Style::PathList { default: "" } | Style::JvmOption { .. }, None) => {
                vec![Part::Text(piece)]
            }
            (Style::PathList { default }, old) => vec![
                Part::Text(piece + ":"),
                self.old_value(old.unwrap_or(default)),
            ],
            (Style::JvmOption { .. }, Some(old)) => {
                vec![self.old_value(old), Part::Text(format!(" {piece}"))]
            }
        }
    }

    /// JVM options can hold passwords, so they are spelled out only when each is known to be harmless.
    pub(super) fn old_value(&self, old: &str) -> Part {
        const HARMLESS: &[&str] = &[
            "-Xm",
            "-Xss",
            "-XX:+",
            "-XX:-",
            "-XX:Max",
            "-XX:Tiered",
            "-Dfile.encoding=",
            "-Djava.awt.headless=",
            "-Dmaven.repo.local=",
        ];
        let is_harmless = |option: &str| HARMLESS.iter().any(|start| option.starts_with(start));
        let may_hold_secret = matches!(self.style, Style::JvmOption { .. })
            && !old.split_whitespace().all(is_harmless);
        if may_hold_secret || old.contains(char::is_control) {
            Part::Variable(self.variable.to_owned())
        } else {
            Part::text(old)
        }
    }
}
