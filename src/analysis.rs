//! One run, from a machine and a sandbox to a report. Whatever changes something is handed in as `Effects`.

use std::path::Path;

use anyhow::Result;

use crate::check::{self, Advice, Context, Finding};
use crate::cli::{Mode, Options, TokenOption};
use crate::machine::Machine;
use crate::plan::earlier_run::{Changes, EarlierRun};
use crate::plan::{Needs, Plan, Premise, Scene};
use crate::registry::{Inventory, Usage};
use crate::report::{Report, Verbosity};
use crate::sandbox::Sandbox;

pub struct Analysis<'a> {
    pub options: &'a Options,
    pub machine: &'a Machine,
    pub sandbox: &'a Sandbox,
    pub earlier_run: &'a EarlierRun,
    /// The folder of `--project`, or the one that advice assumes.
    pub dir: &'a Path,
    pub is_coloured: bool,
    /// Someone is looking, and would wonder at an empty report.
    pub is_on_terminal: bool,
}

/// Writes the projection, if there is one, and returns what running a launcher has found.
pub type Effects<'a> = dyn FnMut(&Scene<'_>, Option<&Plan>, &Changes) -> Result<Vec<Finding>> + 'a;

pub struct Outcome<'a> {
    pub report: String,
    pub changes: &'a Changes,
    pub has_failed: bool,
}

impl Analysis<'_> {
    /// `conclude` gets the outcome before anything is freed, so that a process can end there.
    pub fn run<T>(
        &self,
        effects: &mut Effects<'_>,
        conclude: impl FnOnce(Outcome<'_>) -> Result<T>,
    ) -> Result<T> {
        let Self {
            options,
            machine,
            sandbox,
            dir,
            ..
        } = *self;
        let usage = Usage::new(machine, &options.clients);
        let token_variables = options.tokens.iter().map(|token| token.variable.as_str());
        let inventory = Inventory::take(
            machine,
            &usage,
            &options.only,
            &options.trusted_paths,
            token_variables,
        );
        let tokens = TokenOption::resolve_all(&options.tokens, &inventory, &machine.env)?;
        let scene = Scene::new(
            machine,
            &*sandbox.policy,
            &usage,
            &inventory,
            dir,
            &tokens,
            !matches!(options.mode, Mode::Report),
        );

        let projection = options
            .project
            .is_some()
            .then(|| Plan::new(&scene, Premise::default()));
        let changes = projection
            .as_ref()
            .map(|plan| self.earlier_run.changes(&plan.exports, &machine.env, dir))
            .unwrap_or_default();
        let observed = effects(&scene, projection.as_ref(), &changes)?;

        let advice = Advice::new(&scene, &options.repeated, options.shell);
        let mut findings = match options.mode {
            Mode::ProfileOnly => check::profile_only::run(&scene),
            _ => check::run(&Context {
                scene: &scene,
                projection: projection.as_ref(),
                advice: &advice,
                skips_notes: options.skips_notes(),
            }),
        };
        findings.extend(observed);
        findings.retain(|finding| !options.ignores(finding));

        let report = Report {
            scene: &scene,
            sandbox,
            findings: &findings,
            needs: &|| {
                Needs::of(
                    &scene,
                    &Plan::new(
                        &scene,
                        Premise {
                            tokens_arrive: true,
                            ..Premise::default()
                        },
                    ),
                )
            },
            advised_needs: &|| advice.needs(),
            changes: &changes,
            verbosity: options.verbosity,
            is_coloured: self.is_coloured,
            all_clear: match options.mode {
                Mode::Verify { .. } => Some(
                    "The real sandbox behaves as predicted, and nothing stands in an install's way.",
                ),
                _ if !self.is_on_terminal && options.verbosity < Verbosity::Verbose => None,
                Mode::ProfileOnly => Some("The profile exposes no known credential file."),
                Mode::Report if projection.is_none() => {
                    Some("Nothing stands in an install's way, and no credential leaks.")
                }
                _ => None,
            },
        };
        let has_failed = options
            .fail_on
            .is_some_and(|level| findings.iter().any(|finding| finding.level() >= level));
        conclude(Outcome {
            report: report.render(options.format),
            changes: &changes,
            has_failed,
        })
    }
}
