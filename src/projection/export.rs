//! Variables to set. A token appears in them only as the name of its variable.

use std::path::Path;

use crate::model::{Ecosystem, Part};
use crate::sandbox::{Barrier, LaunchPolicy};
use crate::scan::Outside;
use crate::text::quote::is_plain;

/// What to do to the caller's variables.
#[derive(Default)]
pub struct Changes {
    pub exports: Vec<Export>,
    pub unsets: Vec<String>,
}

#[derive(Clone)]
pub struct Export {
    pub name: String,
    pub value: Vec<Part>,
    /// None where it need not reach the sandbox, as with the tool's own bookkeeping.
    pub ecosystem: Option<Ecosystem>,
    pub redirect: Option<&'static Redirect>,
}

impl Export {
    /// With `${VAR}` for each reference.
    pub fn shown(&self) -> String {
        let shown = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            reference => format!("${{{}}}", reference.variable().unwrap_or_default()),
        };
        self.value.iter().map(shown).collect()
    }

    /// Its value, unless that depends on another variable.
    pub fn text(&self) -> Option<String> {
        let is_text = self.value.iter().all(|part| part.variable().is_none());
        is_text.then(|| self.shown())
    }

    /// Whether it adds to a list, such as `PATH`, that the user has too.
    pub fn extends_list(&self) -> bool {
        self.redirect
            .is_some_and(|redirect| !matches!(redirect.style, Style::Replace))
    }

    /// For a sandbox with variables of its own, a list goes round the value that it has inside, and
    /// not round the user's. A reference to the variable itself then stands for that value.
    pub fn leave_list_to_sandbox(&mut self, dir: &Path) {
        let Some(redirect) = self.redirect else {
            return;
        };
        let (piece, own) = (redirect.piece(dir), Part::Variable(self.name.clone()));
        match redirect.style {
            Style::Replace => {}
            Style::PathList { .. } => self.value = vec![Part::Text(piece + ":"), own],
            Style::Option { .. } => self.value = vec![own, Part::Text(format!(" {piece}"))],
        }
    }

    /// What a list holds when it is unset.
    pub fn list_default(&self) -> &'static str {
        match self.redirect.map(|redirect| &redirect.style) {
            Some(Style::PathList { default }) => default,
            _ => "",
        }
    }

    /// Whether it is a list that images commonly set, so that its default is no safe guess.
    pub fn is_often_an_images(&self) -> bool {
        let style = self.redirect.map(|redirect| &redirect.style);
        self.name == "PATH" || matches!(style, Some(Style::Option { .. }))
    }

    /// What keeps it from arriving. That `run` withdraws the user's value of this name does not.
    pub fn barrier(&self, policy: &LaunchPolicy<'_>) -> Option<Barrier> {
        match self.text() {
            Some(value) => policy.export(&self.name, &value),
            None => policy.composed(&self.name, &self.value),
        }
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
    /// It goes last in a list of options, after this prefix. Options can hold passwords, so the
    /// old ones are spelled out only when each starts with one of `harmless`.
    Option {
        prefix: &'static str,
        harmless: &'static [&'static str],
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

    /// Makes this a redirect of the style `Style::PathList`.
    pub const fn first_in_list(mut self, default: &'static str) -> Self {
        self.style = Style::PathList { default };
        self
    }

    /// Makes this a redirect of the style `Style::Option`.
    pub const fn last_option(
        mut self,
        prefix: &'static str,
        harmless: &'static [&'static str],
    ) -> Self {
        self.style = Style::Option { prefix, harmless };
        self
    }

    /// What this redirect adds to the variable.
    pub fn piece(&self, dir: &Path) -> String {
        let path = dir.join(self.target);
        match self.style {
            Style::Option { prefix, .. } => format!("{prefix}{}", path.display()),
            _ => path.display().to_string(),
        }
    }

    /// Whether the variable can hold a path in this folder.
    pub fn fits(&self, dir: &Path) -> bool {
        let dir = dir.to_string_lossy();
        match self.style {
            Style::Replace => true,
            Style::PathList { .. } => !dir.contains(':'),
            Style::Option { .. } => is_plain(&dir),
        }
    }

    pub(super) fn value(&self, dir: &Path, outside: &Outside<'_>) -> Vec<Part> {
        let piece = self.piece(dir);
        match (&self.style, self.old_value(outside)) {
            (Style::PathList { .. }, Some(old)) => vec![Part::Text(piece + ":"), old],
            (Style::PathList { default }, None) if !default.is_empty() => {
                vec![Part::Text(piece + ":"), Part::text(default)]
            }
            (Style::Option { .. }, Some(old)) => vec![old, Part::Text(format!(" {piece}"))],
            _ => vec![Part::Text(piece)],
        }
    }

    /// What the user has in the variable: as text where that is known to be safe, else by reference.
    pub fn old_value(&self, outside: &Outside<'_>) -> Option<Part> {
        if !outside.is_set(self.variable) {
            return None;
        }
        let text = match self.style {
            Style::Replace => outside.path_in(self.variable).map(|path| path.to_string()),
            Style::PathList { .. } => outside.paths_in(self.variable),
            Style::Option { harmless, .. } => outside.options_in(self.variable, harmless),
        };
        Some(text.map_or_else(|| Part::Variable(self.variable.to_owned()), Part::Text))
    }
}
