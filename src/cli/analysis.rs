//! One run, from a machine and a sandbox to a report. Whatever changes something is handed in.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{Mode, Options, TokenOption};
use crate::apply::earlier_run::EarlierRun;
use crate::check::{self, Advice, Context, Finding};
use crate::clients;
use crate::machine::Machine;
use crate::model::{Control, FailClosed};
use crate::plan::{Changes, Handover, Needs, Plan, Premise, Request, SandboxView};
use crate::report::{Report, Verbosity};
use crate::sandbox::{BoundPolicy, Sandbox};
use crate::scan::{Inventory, Outside, Search, Trust};

pub struct Analysis<'a> {
    pub options: &'a Options,
    pub machine: &'a Machine,
    pub sandbox: &'a Sandbox,
    pub earlier_run: &'a EarlierRun,
    /// The folder of `--project`.
    pub dir: Option<PathBuf>,
    pub is_coloured: bool,
    /// Someone is looking, and would wonder at an empty report.
    pub is_on_terminal: bool,
}

/// Writes the projection, if there is one, and returns what running a launcher has found.
pub type Effects<'a> =
    dyn FnMut(&SandboxView<'_>, Option<&Plan>, &Changes) -> Result<Vec<Finding>> + 'a;

pub struct Outcome {
    pub report: String,
    pub changes: Changes,
    pub has_failed: bool,
}

impl Analysis<'_> {
    pub fn run(&self, effects: &mut Effects<'_>) -> Result<Outcome> {
        let Self {
            options,
            machine,
            sandbox,
            ..
        } = *self;
        let policy = BoundPolicy::new(&*sandbox.policy, machine);
        let trust = Trust::new(machine, &*sandbox.policy);
        let dir = self
            .dir
            .clone()
            .unwrap_or_else(|| machine.in_home(".cache/registry-preflight"));
        ensure!(
            self.dir.is_none() || trust.control_of(&dir) != Control::SandboxLink,
            "the path of --project leads through a symlink that sandboxed code can change: name the folder itself"
        );
        let fail_closed = FailClosed::default();

        let search = Search {
            finders: clients::finders(),
            named_clients: &options.clients,
            only: &options.only,
            trusted_paths: &options.trusted_paths,
            token_variables: options
                .tokens
                .iter()
                .map(|token| token.variable.as_str())
                .collect(),
            fail_closed: &fail_closed,
        };
        let inventory = Inventory::take(machine, &*sandbox.policy, &trust, &search);
        let tokens = TokenOption::resolve_all(&options.tokens, &inventory, &machine.env)?;
        let outside = Outside::new(machine, &trust, &inventory.guard);
        let request = Request {
            specs: clients::ALL,
            dir: &dir,
            tokens: &tokens,
            fail_closed: &fail_closed,
            handover: match options.mode {
                Mode::Report => Handover::Eval,
                _ => Handover::Exec,
            },
            shell: options.shell,
        };
        let view = SandboxView::new(outside, policy, &inventory, request);

        let projection = self
            .dir
            .is_some()
            .then(|| Plan::new(&view, Premise::default()));
        let changes = match &projection {
            Some(plan) => self.earlier_run.changes(&plan.exports, &outside, &dir),
            None => Changes::default(),
        };
        let observed = effects(&view, projection.as_ref(), &changes)?;

        let advice = Advice::new(&view, &options.repeated, options.shell);
        let mut findings = match options.mode {
            Mode::ProfileOnly => check::profile_only::run(&view),
            _ => check::run(&Context {
                view: &view,
                projection: projection.as_ref(),
                advice: &advice,
                skips_notes: options.skips_notes(),
            }),
        };
        findings.extend(observed);
        findings.retain(|finding| !options.ignores(finding));

        let report = Report {
            view: &view,
            sandbox,
            findings: &findings,
            needs: &|| {
                Needs::of(
                    &view,
                    &Plan::new(
                        &view,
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
            all_clear: self.all_clear(),
        };
        Ok(Outcome {
            report: report.render(options.format),
            has_failed: options
                .fail_on
                .is_some_and(|level| findings.iter().any(|finding| finding.level() >= level)),
            changes,
        })
    }

    fn all_clear(&self) -> Option<&'static str> {
        match self.options.mode {
            Mode::Verify { .. } => Some(
                "The real sandbox behaves as predicted, and nothing stands in an install's way.",
            ),
            _ if !self.is_on_terminal && self.options.verbosity < Verbosity::Verbose => None,
            Mode::ProfileOnly => Some("The profile exposes no known credential file."),
            Mode::Report if self.dir.is_none() => {
                Some("Nothing stands in an install's way, and no credential leaks.")
            }
            _ => None,
        }
    }
}
