//! A sandbox's policy as it holds for one launch.

use std::collections::BTreeSet;
use std::ops::Deref;

use super::{Barrier, Policy, Sandbox, SandboxFacts};
use crate::model::Part;

static NO_NAMES: BTreeSet<String> = BTreeSet::new();

/// A sandbox's `Policy`, with its answers about variables corrected for what a launch does to them.
#[derive(Clone, Copy)]
pub struct LaunchPolicy<'a> {
    pub sandbox: &'a Sandbox,
    pub facts: &'a SandboxFacts,
    /// The variables that the launcher will not get.
    pub withdrawn: &'a BTreeSet<String>,
    /// The variables that a script sets inside, past the sandbox's filters.
    pub scripted: &'a BTreeSet<String>,
}

impl<'a> LaunchPolicy<'a> {
    /// The policy of a launch that changes no variable.
    pub fn new(sandbox: &'a Sandbox) -> Self {
        Self {
            sandbox,
            facts: &sandbox.facts,
            withdrawn: &NO_NAMES,
            scripted: &NO_NAMES,
        }
    }

    pub fn variable(&self, name: &str) -> Option<Barrier> {
        if self.withdrawn.contains(name) {
            return Some(Barrier::withdrawn());
        }
        self.sandbox.policy.variable(name)
    }

    pub fn export(&self, name: &str, value: &str) -> Option<Barrier> {
        let barrier = self.sandbox.policy.export(name, value);
        barrier.filter(|_| !self.scripted.contains(name))
    }

    pub fn composed(&self, name: &str, parts: &[Part]) -> Option<Barrier> {
        let barrier = self.sandbox.policy.composed(name, parts);
        barrier.filter(|_| !self.scripted.contains(name))
    }
}

/// A launch changes none of the other answers.
impl Deref for LaunchPolicy<'_> {
    type Target = dyn Policy;

    fn deref(&self) -> &Self::Target {
        &*self.sandbox.policy
    }
}
