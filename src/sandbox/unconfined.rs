//! The policy of commands that no sandbox confines.

use std::path::Path;

use super::{Barrier, Edit, Exposure, Mask, Policy, Rule};
use crate::secret::Host;

/// A policy that lets everything through.
#[derive(Default)]
pub struct Unconfined {
    /// The rule that turns the sandbox off. There is none for a look from inside a sandbox, where
    /// whatever can be seen has already got through.
    pub(super) cause: Option<Rule>,
}

impl Policy for Unconfined {
    fn file(&self, _: &Path, _: &Path) -> Option<Barrier> {
        None
    }

    fn exposure(&self, path: &Path) -> Option<Exposure> {
        let rule = self.cause.as_ref()?;
        Some(Exposure {
            is_unconfined: true,
            closing: vec![Edit::removing(rule)],
            ..Exposure::through(rule, path, Mask::Missing)
        })
    }

    fn writer(&self, _: &Path) -> Option<Rule> {
        None
    }

    fn variable(&self, _: &str) -> Option<Barrier> {
        None
    }

    fn host(&self, _: &Host) -> Option<Barrier> {
        None
    }
}
