//! The commands that only report or project: the check, the lint, `--project`, and `--project`
//! with a command.

use std::ffi::OsString;

use anyhow::Result;

use super::Setup;
use super::analysis::{Analysis, Outcome};
use crate::apply::{verify, writer};
use crate::check::{self, Context};
use crate::plan::dir;
use crate::plan::{Inputs, Plan};
use crate::projection::Changes;
use crate::sandbox::dialect_of_launcher;
use crate::scan::Trust;
use crate::secret::gate::Process;
use crate::text::quote::Shell;

impl Analysis<'_> {
    pub(super) fn project(&self, inputs: Inputs<'_>, trust: &Trust<'_>) -> Result<Outcome> {
        let Setup {
            options,
            machine,
            sandbox,
            earlier_run,
            dir,
        } = self.setup;
        let mut changes = Changes::default();
        let plan = match dir {
            Some(_) => Some(self.plan_with_image(inputs.clone(), trust)?),
            None => self.saved_plan(&inputs)?,
        };
        let view = &plan
            .as_ref()
            .map_or_else(|| inputs.view.clone(), Plan::view);
        if let (Some(plan), Some(dir)) = (&plan, dir) {
            changes = earlier_run.changes(&plan.projection.exports, &view.outside, dir);
            if self.writes {
                writer::write(view, &plan.projection)?;
            }
        }
        let (usual_dir, mut advised) = (dir::usual_dir(&view.outside), inputs.clone());
        // A saved set-up's folder is not for `eval`.
        if dir.is_none() && inputs.delivery().is_saved() {
            advised.view.request.dir = &usual_dir;
        }
        let usual_dir = if dir.is_none() {
            advised.view.request.dir
        } else {
            &usual_dir
        };
        let wording = self.wording(view);
        let advice = &check::advice(advised, usual_dir, &wording);
        let (replies, unasked) = self.ask_registries(&inputs, trust);
        let context = &Context {
            replies: &replies,
            ..self.context(view, plan.as_ref(), advice)
        };
        let mut findings = self.check(context);
        findings.extend(unasked);

        let process = |words: &[OsString]| Process::new(words, &changes, self.shells_env);
        if let Some(timeout) = options.verify {
            let probe = |script: &str| {
                // An agent would take the probe for a prompt.
                let takes_a_command = options.launcher.iter().any(|word| word == "--");
                if !takes_a_command
                    && dialect_of_launcher(&options.launcher)
                        .is_some_and(|dialect| dialect.name == sandbox.name)
                {
                    return Ok(process(&sandbox.probe_words(None, script)?));
                }
                Ok(process(
                    &[
                        &options.launcher[..],
                        &["/bin/sh", "-c", script].map(OsString::from),
                    ]
                    .concat(),
                ))
            };
            let wrong = verify::run(view, machine, context.projection(), &probe, timeout)?;
            findings.extend(self.unignored(wrong));
        }
        let outcome = self.conclude(context, &changes, findings);
        Ok(Outcome {
            process: options.starts_command().then(|| process(&options.launcher)),
            changes,
            ..outcome
        })
    }

    /// Makes the plan, and makes it again if a dev container's image has CA bundles that must
    /// be kept.
    fn plan_with_image<'a>(&self, mut inputs: Inputs<'a>, trust: &Trust<'_>) -> Result<Plan<'a>> {
        let plan = self.plan(inputs.clone())?;
        inputs.observed.image_bundles =
            super::image::certificates(&plan, &self.setup.machine, trust);
        match inputs.observed.image_bundles {
            Some(_) => self.plan(inputs),
            None => Ok(plan),
        }
    }

    /// The plan of the saved set-up, if there is one and a direct launch gets all of it.
    fn saved_plan<'a>(&self, inputs: &Inputs<'a>) -> Result<Option<Plan<'a>>> {
        if !inputs.delivery().is_saved() {
            return self.plan_of_profiles_command(inputs);
        }
        let plan = self.plan(inputs.clone())?;
        let is_refreshed =
            plan.inputs.sandbox.facts.has_hook() && inputs.observed.missing_program.is_none();
        let is_current = || {
            self.scan_for_any_project(None, |inputs, _| {
                let last = self.plan(inputs)?;
                Ok(writer::is_current(
                    &last.view(),
                    &self.setup.machine,
                    &last.projection,
                ))
            })
        };
        Ok((plan.is_saved() && (is_refreshed || is_current()?)).then_some(plan))
    }

    /// The plan of a profile that runs `--project` itself, as a dev container's file does.
    fn plan_of_profiles_command<'a>(&self, inputs: &Inputs<'a>) -> Result<Option<Plan<'a>>> {
        let Some(mut inputs) = self.with_saved_tokens(inputs) else {
            return Ok(None);
        };
        inputs.view.request.shell = Shell::EnvFile;
        self.plan(inputs).map(Some)
    }
}
