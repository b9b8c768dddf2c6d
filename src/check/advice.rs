//! The launch that a report advises: `run` where the launcher allows that, and `--project` elsewhere.
//! The launch is planned only once a finding needs it.

use std::cell::OnceCell;

use super::advised_eval::AdvisedEval;
use super::advised_run::{AdvisedRun, CheckLaunch};
use super::commands::Wording;
use super::finding::Finding;
use super::fix::{Fix, FixKind};
use crate::model::{Entry, Source};
use crate::plan::{Inputs, Plan};
use crate::projection::Projection;
use crate::text::is_variable_name;

/// Supplies the fixes that are another way to launch.
pub struct Advice<'a> {
    pub inputs: Inputs<'a>,
    pub wording: &'a Wording,
    pub eval: AdvisedEval<'a>,
    /// Checks the advised `run`. `None` during a launch, when no other launch is advised.
    check_launch: Option<CheckLaunch>,
    run: OnceCell<Option<AdvisedRun>>,
    /// For each source, which may have thousands of findings.
    escape_hatches: Vec<OnceCell<Option<Fix>>>,
}

impl<'a> Advice<'a> {
    pub(super) fn new(eval: AdvisedEval<'a>, check_launch: Option<CheckLaunch>) -> Self {
        Self {
            inputs: eval.inputs.clone(),
            wording: eval.wording,
            check_launch,
            run: OnceCell::new(),
            escape_hatches: vec![OnceCell::new(); eval.inputs.view.sources().len()],
            eval,
        }
    }

    /// The advice for a launch that is under way.
    pub fn of_launch(plan: &'a Plan<'a>, wording: &'a Wording) -> Self {
        Self::new(AdvisedEval::of_launch(plan, wording), None)
    }

    pub(super) fn is_of_launch(&self) -> bool {
        self.check_launch.is_none()
    }

    /// The projection of the launch that is under way, or else of the advised one.
    pub(super) fn projection(&self) -> &Projection {
        match self.run() {
            Some(run) => &run.projection,
            None => self.eval.projection(),
        }
    }

    fn run(&self) -> Option<&AdvisedRun> {
        let plan = || AdvisedRun::plan(&self.inputs, self.wording, self.check_launch?);
        self.run.get_or_init(plan).as_ref()
    }

    /// The advised `run`, if it makes the finding go away.
    pub(super) fn run_fixing(&self, finding: &Finding) -> Option<Fix> {
        self.run()
            .filter(|run| run.fixes(finding))
            .map(|run| run.fix.clone())
    }

    /// Whether `run` is the only launch that is advised. Someone who has saved a set-up also gets
    /// the `--fix` that completes it.
    pub(super) fn advises_only_run(&self) -> bool {
        !self.wording.shows_alternatives
            && !self.inputs.delivery().is_saved()
            && self.run().is_some()
    }

    /// Whether the `run` subcommand fixes the finding and is the only launch that the report
    /// advises.
    pub(super) fn is_left_to_run(&self, finding: &Finding) -> bool {
        self.advises_only_run() && self.run_fixing(finding).is_some()
    }

    /// A launch that restores all these entries of the source. The result is none where `run` will
    /// be put in front of the finding's fixes anyway.
    pub(super) fn restoring(
        &self,
        finding: &Finding,
        source: &Source,
        entries: &[Entry],
    ) -> Option<Fix> {
        let are_in =
            |projection: &Projection| entries.iter().all(|&entry| projection.carries(entry));
        match self.is_left_to_run(finding) {
            _ if self.is_of_launch() => None,
            true if finding.needs_action() => None,
            true => self
                .run_fixing(finding)
                .filter(|_| are_in(self.projection())),
            false => are_in(self.eval.projection()).then(|| self.eval.fix_for(source))?,
        }
    }

    /// Letting the sandbox read the source itself.
    pub(super) fn escape_hatch(&self, source: &Source) -> Option<Fix> {
        let fix = || {
            let barrier = self.inputs.view.visibility(source).barrier.as_ref()?;
            let whole = match source.variable() {
                Some(name) if !is_variable_name(name) => return None,
                Some(_) => "value",
                None => "file",
            };
            let effect = format!("Any code in the sandbox can then read the whole {whole}.");
            Some(Fix::editing(&barrier.edits, effect)?.of_kind(FixKind::EscapeHatch))
        };
        self.escape_hatches[source.index].get_or_init(fix).clone()
    }
}
