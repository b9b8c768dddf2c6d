//! The environment variables that a projection sets. They refer to a token only by the name of its
//! variable, never by value.

use std::path::Path;

use crate::model::{Ecosystem, Part};
use crate::sandbox::{Barrier, LaunchPolicy};
use crate::scan::Outside;
use crate::text::quote::is_plain;

/// The environment variables to set and unset for the caller.
#[derive(Default)]
pub struct Changes {
    pub exports: Vec<Export>,
    pub unsets: Vec<String>,
}

/// An environment variable that the projection sets.
#[derive(Clone)]
pub struct Export {
    pub name: String,
    pub value: Vec<Part>,
    /// The ecosystem that needs this variable. `None` if the variable need not reach the sandbox,
    /// as with the tool's own bookkeeping.
    pub ecosystem: Option<Ecosystem>,
    pub redirect: Option<&'static Redirect>,
}

impl Export {
    /// The export's value for display, with `${VAR}` for each variable reference.
    pub fn shown(&self) -> String {
        let shown = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            reference => format!("${{{}}}", reference.variable().unwrap_or_default()),
        };
        self.value.iter().map(shown).collect()
    }

    /// The export's literal value, or `None` if it refers to another variable.
    pub fn text(&self) -> Option<String> {
        let is_text = self.value.iter().all(|part| part.variable().is_none());
        is_text.then(|| self.shown())
    }

    /// Whether the export extends a list, such as `PATH`, instead of replacing the value.
    pub fn extends_list(&self) -> bool {
        self.redirect
            .is_some_and(|redirect| !matches!(redirect.style, Style::Replace))
    }

    /// Makes a list export extend the value that the variable has inside the sandbox, instead of
    /// the user's value. This is for sandboxes with their own environment, where a reference to the
    /// variable itself means the inside value.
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

    /// The default value of a path list variable when it is unset. Empty for other exports.
    pub fn list_default(&self) -> &'static str {
        match self.redirect.map(|redirect| &redirect.style) {
            Some(Style::PathList { default }) => default,
            _ => "",
        }
    }

    /// Whether the export is a list that container images commonly set, so that its default cannot
    /// be assumed.
    pub fn is_often_an_images(&self) -> bool {
        let style = self.redirect.map(|redirect| &redirect.style);
        self.name == "PATH" || matches!(style, Some(Style::Option { .. }))
    }

    /// The barrier that keeps this export out of the sandbox, if any. `run` removing the user's own
    /// value of the variable does not count.
    pub fn barrier(&self, policy: &LaunchPolicy<'_>) -> Option<Barrier> {
        match self.text() {
            Some(value) => policy.export(&self.name, &value),
            None => policy.composed(&self.name, &self.value),
        }
    }
}

/// An environment variable that points a client at a file or folder in the projection.
pub struct Redirect {
    pub variable: &'static str,
    /// The path to point at, relative to the projection folder.
    pub target: &'static str,
    pub style: Style,
}

/// How a redirect's path is combined with the variable's existing value.
pub enum Style {
    Replace,
    /// The path is prepended to a list of paths. `default` is the list's value when unset.
    PathList {
        default: &'static str,
    },
    /// The path is appended to a list of options, after `prefix`. Options can hold passwords, so
    /// the existing ones are copied as text only if each starts with one of `harmless`.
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

    /// The text that this redirect adds to the variable: the target path, after any option prefix.
    pub fn piece(&self, dir: &Path) -> String {
        let path = dir.join(self.target);
        match self.style {
            Style::Option { prefix, .. } => format!("{prefix}{}", path.display()),
            _ => path.display().to_string(),
        }
    }

    /// Whether a path in `dir` can be written in this variable's syntax.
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

    /// The variable's current value: as text if that is known to be safe, and otherwise as a
    /// reference.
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
