//! Adjusts a sandbox's policy for the environment variables that one launch removes or sets.

use std::collections::BTreeSet;
use std::ops::Deref;

use super::{Barrier, Policy, Sandbox, SandboxFacts};
use crate::model::Part;

static NO_NAMES: BTreeSet<String> = BTreeSet::new();

/// A sandbox's `Policy`, adjusted for the environment variables that one launch removes or sets.
#[derive(Clone, Copy)]
pub struct LaunchPolicy<'a> {
    pub sandbox: &'a Sandbox,
    pub facts: &'a SandboxFacts,
    /// The environment variables that are removed before the launcher starts.
    pub withdrawn: &'a BTreeSet<String>,
    /// The environment variables that our script sets inside the sandbox, where the sandbox's
    /// filters do not apply.
    pub scripted: &'a BTreeSet<String>,
}

impl<'a> LaunchPolicy<'a> {
    /// Returns the policy for a launch that changes no environment variables.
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

/// Delegates all other queries to the sandbox's own policy, because a launch does not affect them.
impl Deref for LaunchPolicy<'_> {
    type Target = dyn Policy;

    fn deref(&self) -> &Self::Target {
        &*self.sandbox.policy
    }
}
