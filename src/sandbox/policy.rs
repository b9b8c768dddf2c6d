//! The questions that every dialect answers.

use std::path::{Path, PathBuf};

use super::{Edit, Rule};
use crate::machine::Machine;
use crate::secret::Host;

pub trait Policy {
    /// What keeps the file from being read at this path. A grant among the edits names `grant`: it or a folder above.
    fn file(&self, machine: &Machine, path: &Path, grant: &Path) -> Option<Barrier>;

    /// Where the file's content can be read, by any path.
    fn exposure(&self, machine: &Machine, path: &Path) -> Option<Exposure>;

    /// The rule that lets the sandbox change this path.
    fn writer(&self, machine: &Machine, path: &Path) -> Option<Rule>;

    fn variable(&self, name: &str) -> Option<Barrier>;

    fn host(&self, host: &Host) -> Option<Barrier>;

    /// Why the sandbox would refuse this profile.
    fn obstacle_to_start(&self, _machine: &Machine) -> Option<String> {
        None
    }

    /// An override of this file's protection that no grant backs.
    fn ungranted_override(&self, _machine: &Machine, _path: &Path) -> Option<UngrantedOverride> {
        None
    }

    /// Whether the sandbox itself hands the file's mappings to the client.
    fn restores_mappings(&self, _machine: &Machine, _path: &Path) -> bool {
        false
    }
}

/// What a client meets in a hidden file's place. Some do not survive EACCES.
#[derive(Clone, Copy, PartialEq)]
pub enum Mask {
    Missing,
    /// A device that fails to open with EACCES.
    Device,
    /// A regular file that does.
    Forbidden,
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
    pub mask: Mask,
    /// The sandbox gives the variable a value of its own.
    pub overwrites: bool,
}

impl Barrier {
    pub fn new(reason: impl Into<String>, field: &str, edits: Vec<Edit>) -> Self {
        let (reason, field) = (reason.into(), field.to_owned());
        Self {
            reason,
            field,
            edits,
            is_soft: false,
            mask: Mask::Missing,
            overwrites: false,
        }
    }

    /// The first of the deny rules is the reason, and all of them must go. `further` is what else it takes.
    pub fn denied_by<'a>(
        rules: impl IntoIterator<Item = &'a Rule>,
        further: &[Edit],
    ) -> Option<Self> {
        let rules: Vec<&Rule> = rules.into_iter().collect();
        let first = rules.first()?;
        let edits = rules
            .iter()
            .map(|&rule| Edit::Remove(rule.clone()))
            .chain(further.iter().cloned())
            .collect();
        Some(Self::new(
            format!("{} has {}", first.key, first.text),
            &first.key,
            edits,
        ))
    }

    pub fn rule(&self) -> Option<&Rule> {
        self.edits.iter().find_map(|edit| {
            if let Edit::Remove(rule) = edit {
                Some(rule)
            } else {
                None
            }
        })
    }
}

pub struct Exposure {
    /// The file's own path, or a symlink's target.
    pub path: PathBuf,
    /// The grant that shows it. None where the sandbox shows whatever it does not deny.
    pub grant: Option<Rule>,
    pub field: String,
    /// The profile names this very file.
    pub is_opted_in: bool,
    /// What hides it.
    pub closing: Vec<Edit>,
    /// What is then in its place.
    pub closed_mask: Mask,
}

pub struct UngrantedOverride {
    pub rule: Rule,
    pub grant: Edit,
    /// The profile grants nothing at all, so it is a part of a larger one.
    pub is_fragment: bool,
}
