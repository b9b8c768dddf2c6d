//! Describes why a sandbox blocks a file, an environment variable or a host, and which profile
//! edits would allow it.

use super::{Edit, Rule};
use crate::machine::Machine;

/// How a hidden file appears to a client inside the sandbox. This matters because some clients
/// ignore a missing config file but abort on one that fails to open.
#[derive(Clone, Copy, PartialEq)]
pub enum Mask {
    Missing,
    /// The file is replaced by a device that fails to open with `EACCES`.
    Device,
    /// The file appears as a regular file, but fails to open.
    Forbidden,
    /// Every system call on the path fails, even `stat`, as under macOS Seatbelt.
    Sealed,
}

impl Mask {
    /// Returns how the file appears when its whole folder is hidden, rather than the file alone.
    pub fn in_hidden_folder(self) -> Self {
        if self == Self::Sealed {
            self
        } else {
            Self::Missing
        }
    }

    /// Returns how the file appears when its folder is hidden and nothing in that folder may be
    /// allowed again.
    pub fn in_closed_folder(self) -> Self {
        if self == Self::Forbidden {
            Self::Sealed
        } else {
            self.in_hidden_folder()
        }
    }

    /// Returns `self` on Linux and `Sealed` on macOS, where Seatbelt mounts nothing and so cannot
    /// make a file appear missing.
    pub(super) fn or_sealed(self, machine: &Machine) -> Self {
        if machine.is_macos { Self::Sealed } else { self }
    }
}

/// The reason why a sandbox blocks a file, an environment variable or a host, with the edits that
/// would allow it.
#[derive(Clone)]
pub struct Barrier {
    /// Why access is blocked, as a clause for messages, such as "omac protects it".
    pub reason: String,
    /// The profile key responsible for the barrier.
    pub field: String,
    /// All the edits needed to lift the barrier. Empty if no edit can lift it.
    pub edits: Vec<Edit>,
    /// Whether access might still succeed, because the sandbox asks the user or only some of its
    /// versions block it.
    pub is_soft: bool,
    /// Whether the user chose this barrier, for example by turning the network off. Only the user
    /// may lift such a barrier.
    pub is_deliberate: bool,
    pub mask: Mask,
    /// Whether the sandbox overwrites the environment variable with its own value, rather than
    /// removing it.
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

    /// Builds the barrier caused by deny `rules`, or `None` if there are none. The first rule gives
    /// the reason. Lifting the barrier takes removing every rule and making the `further` edits.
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

    /// Builds a barrier for an environment variable that no profile edit can let through.
    pub(super) fn of_environment(reason: &str) -> Self {
        Self::new(reason, "environment", Vec::new())
    }

    pub fn withdrawn() -> Self {
        Self::of_environment("`run` removes it from the environment")
    }

    /// Builds the barrier for an item that is missing from the allow-list under `key`.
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

    /// Whether an overlay or `--fix` may lift the barrier: it is not deliberate, and lifting it
    /// takes only additions.
    pub fn is_liftable(&self) -> bool {
        !self.is_deliberate && only_add(&self.edits)
    }
}

pub(super) fn only_add(edits: &[Edit]) -> bool {
    !edits.is_empty() && edits.iter().all(Edit::is_addition)
}
