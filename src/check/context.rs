//! What the checks may look at.

use super::advice::Advice;
use super::fix::Fix;
use crate::model::online::Reply;
use crate::model::{Client, Entry, Source};
use crate::plan::Plan;
use crate::projection::{Obstacle, Projection, SandboxView};
use crate::secret::Host;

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

    pub(super) fn removes_obstacle(&self, client: &Client, obstacle: Obstacle) -> bool {
        self.projection()
            .is_some_and(|projection| projection.removes_obstacle(client, obstacle))
    }

    /// `run --allow-host` as a fix. At a launch, every blocked host is offered that option anyway.
    pub(super) fn allowing_by_option(&self, host: &Host, effect: &str) -> Option<Fix> {
        let request = &self.view.request;
        let host = request.shell.word(host.as_str());
        let is_launch = self.plan.is_some() && request.delivery.runs_script();
        (!is_launch).then(|| {
            Fix::new(
                format!("put `registry-preflight run --allow-host {host}` before the command that starts your sandbox"),
                effect,
            )
        })
    }

    /// Without a projection, `override-ungranted` stands for everything that the file loses.
    pub(super) fn is_covered_by_override(&self, source: &Source) -> bool {
        self.plan.is_none() && self.view.visibility(source).ungranted_override.is_some()
    }
}
