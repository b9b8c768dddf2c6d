//! What the user can do about a finding.

use std::rc::Rc;

use super::id::Id;
use crate::sandbox::{Barrier, Edit, describe_edits};
use crate::secret::Host;

/// Decides where in the report a fix is shown.
#[derive(Clone, Copy, PartialEq)]
pub enum FixKind {
    /// Launching through `run`.
    Run,
    /// The advised `--project` command, after any edits.
    Projection,
    /// Letting the sandbox read the source itself, which is the last resort.
    EscapeHatch,
    /// `--expose`, whose cost must be shown with it.
    Expose,
    Other,
}

/// One way to fix a finding. A fix is cheap to clone, because many findings share one.
#[derive(Clone, PartialEq)]
pub struct Fix {
    pub kind: FixKind,
    pub action: Rc<str>,
    /// The action is to be pasted into a shell, so it is never wrapped.
    pub is_command: bool,
    /// What the action does or costs, in one or more sentences.
    pub effect: Rc<str>,
    /// The edits of the profile that go into the report's snippet.
    pub edits: Rc<[Edit]>,
    /// The fix works only together with the advised `--project` launch.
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

    /// Edits of the profile. There is no such fix if the list is empty.
    pub fn editing(edits: &[Edit], effect: impl Into<String>) -> Option<Self> {
        let fix = Self::editing_by_hand(edits, effect)?;
        Some(Self {
            edits: edits.into(),
            ..fix
        })
    }

    /// Returns a fix that describes the edits but leaves them out of the report's profile snippet,
    /// which people paste unread. Returns `None` if there are no edits.
    pub fn editing_by_hand(edits: &[Edit], effect: impl Into<String>) -> Option<Self> {
        (!edits.is_empty()).then(|| Self::new(describe_edits(edits), effect))
    }

    /// The edits that lift a barrier, which may help only together with the projection.
    pub fn lifting(barrier: &Barrier, needs_projection: bool, effect: &str) -> Option<Self> {
        let fix = Self::editing(&barrier.edits, effect)?;
        Some(Self {
            needs_projection,
            ..fix
        })
    }

    pub fn of_kind(self, kind: FixKind) -> Self {
        Self { kind, ..self }
    }

    /// For a file that the sandbox needs, where only a grant of the whole file would help.
    pub fn without_secret() -> Self {
        Self::new(
            "move the file's secrets into environment variables, then let the sandbox read the file",
            "The sandbox then gets only the variables that you allow.",
        )
    }

    pub fn exporting(variable: &str) -> Self {
        Self::new(
            format!("export {variable} with a read-only token, then launch again"),
            "If an editor starts the sandbox, the editor must have that variable too.",
        )
    }

    pub fn read_only_token() -> Self {
        Self::new(
            "replace the token with a read-only one, in the file or variable where you keep it",
            "Sandboxed code can still read that token, but cannot publish packages with it.",
        )
    }

    pub fn running_token_command() -> Self {
        Self::new(
            "run this registry's `command` from ~/.config/registry-preflight/config.toml yourself, and log in again if it asks",
            "The command's output is not shown here, because it may be a secret.",
        )
    }

    /// For a finding that has no other fix.
    pub fn ignoring(id: Id, host: Option<&Host>) -> Self {
        let host = host.map(|host| format!(":{host}")).unwrap_or_default();
        Self::new(
            format!(
                "if the sandbox can do without this, add --ignore {}{host}",
                id.definition().name
            ),
            "No change to the profile can fix it.",
        )
    }
}
