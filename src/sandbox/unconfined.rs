//! The policy for commands that run without any sandbox restrictions.

use std::path::Path;

use super::{Barrier, Edit, Exposure, Mask, Policy, Rule};
use crate::secret::Host;

/// A policy that allows every file, environment variable and host.
#[derive(Default)]
pub struct Unconfined {
    /// The rule that turns the sandbox off. `None` when checking from inside a sandbox, where
    /// everything visible has already been allowed.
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
