//! What stands between a sandbox and a file, a variable or a host, and the edits that would lift it.

use super::{Edit, Rule};
use crate::machine::Machine;

/// What a client meets in a hidden file's place. Some do not survive an error.
#[derive(Clone, Copy, PartialEq)]
pub enum Mask {
    Missing,
    /// A device that fails to open with EACCES.
    Device,
    /// A regular file that fails to open.
    Forbidden,
    /// Every call on the path fails, `stat` too, as under Seatbelt.
    Sealed,
}

impl Mask {
    /// What a client meets instead when the file's whole folder is hidden.
    pub fn in_hidden_folder(self) -> Self {
        if self == Self::Sealed {
            self
        } else {
            Self::Missing
        }
    }

    /// The same, where nothing in the folder may be reopened.
    pub fn in_closed_folder(self) -> Self {
        if self == Self::Forbidden {
            Self::Sealed
        } else {
            self.in_hidden_folder()
        }
    }

    /// `self` on Linux. Seatbelt mounts nothing, so on macOS no file is ever missing.
    pub(super) fn or_sealed(self, machine: &Machine) -> Self {
        if machine.is_macos { Self::Sealed } else { self }
    }
}

/// What stands between the sandbox and a file, a variable or a host.
#[derive(Clone)]
pub struct Barrier {
    /// A clause such as "omac protects it".
    pub reason: String,
    /// The profile key to look at.
    pub field: String,
    /// Everything that it takes to lift the barrier. Empty when nothing can.
    pub edits: Vec<Edit>,
    /// The sandbox would ask, or some of its versions let it through.
    pub is_soft: bool,
    /// Lifting it undoes a choice of the user's, such as a network that is off, so only the user may.
    pub is_deliberate: bool,
    pub mask: Mask,
    /// The sandbox gives the variable a value of its own.
    pub overwrites: bool,
}

impl Barrier {
    pub fn new(reason: impl Into<String>, field: &str, edits: Vec<Edit>) -> Self {
        Self {
            reason: reason.into(),
            field: field.to_owned(),
            edits,
            is_soft: false,
            is_deliberate: false,
            mask: Mask::Missing,
            overwrites: false,
        }
    }

    /// The first of the deny rules is the reason, and all of them must go. `further` is what else it takes.
    pub fn denied_by<'a>(
        rules: impl IntoIterator<Item = &'a Rule>,
        further: &[Edit],
    ) -> Option<Self> {
        let mut rules = rules.into_iter().peekable();
        let first = *rules.peek()?;
        let mut edits = Vec::from_iter(rules.map(Edit::removing));
        edits.extend_from_slice(further);
        Some(Self::new(first.clause(), &first.key, edits))
    }

    /// The barrier to a variable that no edit lets through.
    pub(super) fn of_environment(reason: &str) -> Self {
        Self::new(reason, "environment", Vec::new())
    }

    pub fn withdrawn() -> Self {
        Self::of_environment("run keeps it outside")
    }

    /// An allow-list lacks the entry.
    pub(super) fn not_in(key: &str, edits: Vec<Edit>) -> Self {
        Self::new(format!("it is not in {key}"), key, edits)
    }

    pub(super) fn deliberate(mut self) -> Self {
        self.is_deliberate = true;
        self
    }

    pub(super) fn overwriting(mut self) -> Self {
        self.overwrites = true;
        self
    }

    pub(super) fn masked_as(self, mask: Mask) -> Self {
        Self { mask, ..self }
    }

    pub fn rule(&self) -> Option<&Rule> {
        self.edits.iter().find_map(|edit| match edit {
            Edit::Remove(rule) => Some(rule),
            _ => None,
        })
    }

    /// Whether an overlay or `--fix` may lift it.
    pub fn is_liftable(&self) -> bool {
        !self.is_deliberate && only_add(&self.edits)
    }
}

pub(super) fn only_add(edits: &[Edit]) -> bool {
    !edits.is_empty() && edits.iter().all(Edit::is_addition)
}
