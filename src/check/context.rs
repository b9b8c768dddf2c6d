//! What the checks may look at.

use super::advice::Advice;
use crate::model::online::Reply;
use crate::model::{Entry, Source};
use crate::plan::Plan;
use crate::projection::{Projection, SandboxView};

/// The launch that is checked and reported on.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The sources as the sandbox will see them.
    pub view: &'a SandboxView<'a>,
    /// The plan that the launch follows. There is none for a launch without the tool.
    pub plan: Option<&'a Plan<'a>>,
    pub advice: &'a Advice<'a>,
    /// What the registries answered under `--online`.
    pub replies: &'a [Reply],
    /// Nothing will show or count a note, so findings on projected entries need not be made.
    pub skips_notes: bool,
}

impl<'a> Context<'a> {
    pub fn projection(&self) -> Option<&'a Projection> {
        self.plan.map(|plan| &plan.projection)
    }

    pub(super) fn is_projected(&self, entry: Entry) -> bool {
        self.projection()
            .is_some_and(|projection| projection.carries(entry))
    }

    pub(super) fn can_skip(&self, mut entries: impl Iterator<Item = Entry>) -> bool {
        self.skips_notes && entries.all(|entry| self.is_projected(entry))
    }

    /// Without a projection, `override-ungranted` stands for everything that the file loses.
    pub(super) fn is_covered_by_override(&self, source: &Source) -> bool {
        self.plan.is_none() && self.view.visibility(source).ungranted_override.is_some()
    }
}
