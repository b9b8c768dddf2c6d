//! A way out of a finding, as data that a report can show.

use std::rc::Rc;

use crate::sandbox::{Edit, describe_edits};

#[derive(Clone, Copy, PartialEq)]
pub enum FixKind {
    /// Launching through `run`.
    Run,
    /// The advised `--project` command, after any edits.
    Projection,
    /// Handing the sandbox the source itself.
    EscapeHatch,
    /// `--expose`, whose price must be shown with it.
    Expose,
    /// There is no cure.
    Ignore,
    Other,
}

/// Cheap to clone, since many findings share one.
#[derive(Clone, PartialEq)]
pub struct Fix {
    pub kind: FixKind,
    pub action: Rc<str>,
    /// The action is to be pasted, so it is never wrapped.
    pub is_command: bool,
    /// One or more lines.
    pub effect: Rc<str>,
    /// What it changes in the profile.
    pub edits: Rc<[Edit]>,
    /// It works only with what the advised projection needs of the profile.
    pub needs_projection: bool,
}

impl Fix {
    pub fn new(action: impl Into<String>, effect: impl Into<String>) -> Self {
        Self {
            kind: FixKind::Other,
            action: action.into().into(),
            is_command: false,
            effect: effect.into().into(),
            edits: Rc::default(),
            needs_projection: false,
        }
    }

    pub fn command(action: impl Into<String>, effect: impl Into<String>) -> Self {
        Self {
            is_command: true,
            ..Self::new(action, effect)
        }
    }

    /// For a file that the sandbox needs, where only a grant of the whole file would help.
    pub fn without_secret() -> Self {
        Self::new(
            "move the file's secrets into environment variables, and then let the sandbox read the file",
            "The sandbox then gets only the variables that you let through.",
        )
    }

    /// None when there are no edits, and so no such fix.
    pub fn editing(edits: &[Edit], effect: impl Into<String>) -> Option<Self> {
        if edits.is_empty() {
            return None;
        }
        Some(Self {
            edits: edits.into(),
            ..Self::new(describe_edits(edits), effect)
        })
    }
}
