//! The launch that a report advises: `run` where the launcher allows that, and `--project` elsewhere.
//! The launch is planned only once a finding needs it.

use std::cell::OnceCell;
use std::ffi::OsString;
use std::path::Path;

use super::advised_eval::AdvisedEval;
use super::advised_run::AdvisedRun;
use super::finding::Finding;
use super::fix::{Fix, FixKind};
use crate::model::{Entry, Source};
use crate::plan::dir;
use crate::plan::{Inputs, Plan};
use crate::projection::Projection;
use crate::text::is_variable_name;

/// The words from which advised commands are put together.
#[derive(Default)]
pub struct Wording {
    /// The user's options that an advised `--project` or `--fix` needs too, as shell words.
    pub options: Vec<String>,
    /// Those of the options that an advised `run` needs. Its launcher replaces the others.
    pub run_options: Vec<String>,
    /// The launcher as the report shows it, without the user's arguments.
    pub launcher: String,
    /// The launcher's real arguments. None if `run` is not to be advised.
    pub run_words: Option<Vec<OsString>>,
    /// The user has given `--project`.
    pub is_projecting: bool,
    /// `--project` is offered as an alternative even where `run` fixes the finding.
    pub shows_alternatives: bool,
}

/// Supplies the fixes that are another way to launch.
pub struct Advice<'a> {
    pub inputs: Inputs<'a>,
    pub wording: &'a Wording,
    /// The projection of a launch that is under way. No other launch is then advised.
    of_launch: Option<&'a Projection>,
    /// The user's folder is unfit for a projection, so the advice names another.
    pub(super) has_other_dir: bool,
    run: OnceCell<Option<AdvisedRun>>,
    pub(super) eval: AdvisedEval,
    /// For each source, which may have thousands of findings.
    escape_hatches: Vec<OnceCell<Option<Fix>>>,
}

/// The options that select this profile. They name the sandbox, because several may be set up.
pub fn profile_options(inputs: &Inputs<'_>) -> String {
    let sandbox = inputs.sandbox;
    match sandbox.chosen_profile() {
        Some(path) => format!(
            "--sandbox {} --profile {}",
            sandbox.name,
            inputs.view.shown_path(path)
        ),
        None => format!("--sandbox {}", sandbox.name),
    }
}

impl<'a> Advice<'a> {
    pub fn new(mut inputs: Inputs<'a>, usual_dir: &'a Path, wording: &'a Wording) -> Self {
        let request = &mut inputs.view.request;
        let has_other_dir =
            request.dir != usual_dir && !dir::is_fit(request.dir, &inputs.view.outside);
        if has_other_dir {
            request.dir = usual_dir;
        }
        let count = inputs.view.sources().len();
        Self {
            inputs,
            wording,
            of_launch: None,
            has_other_dir,
            run: OnceCell::new(),
            eval: AdvisedEval::new(count),
            escape_hatches: vec![OnceCell::new(); count],
        }
    }

    pub fn of_launch(plan: &'a Plan<'a>, wording: &'a Wording) -> Self {
        let inputs = Inputs {
            view: plan.view(),
            ..plan.inputs.clone()
        };
        let dir = inputs.view.request.dir;
        Self {
            of_launch: Some(&plan.projection),
            ..Self::new(inputs, dir, wording)
        }
    }

    pub(super) fn is_of_launch(&self) -> bool {
        self.of_launch.is_some()
    }

    pub fn dir(&self) -> &Path {
        self.inputs.view.request.dir
    }

    /// The `--fix` command for the profile that was checked.
    pub fn fix_command(&self) -> String {
        format!("registry-preflight --fix {}", profile_options(&self.inputs))
    }

    /// The projection of the launch that is under way, or else of the advised one.
    pub(super) fn projection(&self) -> &Projection {
        match self.run() {
            Some(run) if !self.is_of_launch() => &run.projection,
            _ => self.projection_without_run(),
        }
    }

    /// The projection that would be in place without changing to `run`.
    pub(super) fn projection_without_run(&self) -> &Projection {
        self.of_launch.unwrap_or_else(|| self.eval_projection())
    }

    fn run(&self) -> Option<&AdvisedRun> {
        let plan = || AdvisedRun::plan(&self.inputs, self.wording);
        self.run
            .get_or_init(|| (!self.is_of_launch()).then(plan).flatten())
            .as_ref()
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
            false => are_in(self.eval_projection()).then(|| self.eval_fix(source))?,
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
