//! One run, from a machine and a sandbox to a report. Whatever changes something is handed in.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{Mode, Options, TokenOption};
use crate::apply::earlier_run::EarlierRun;
use crate::check::{self, Advice, Context, Finding};
use crate::clients;
use crate::machine::Machine;
use crate::model::{Control, FailClosed};
use crate::plan::{Changes, Handover, Plan, Premise, Request, SandboxView, dir};
use crate::report::{Occasion, Report, Terminal};
use crate::sandbox::{BoundPolicy, Sandbox};
use crate::scan::{Inventory, Outside, Search, Trust};

pub struct Analysis<'a> {
    pub options: &'a Options,
    pub machine: &'a Machine,
    pub sandbox: &'a Sandbox,
    pub earlier_run: &'a EarlierRun,
    /// The folder of `--project`.
    pub dir: Option<PathBuf>,
    pub terminal: Terminal,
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
        ensure!(
            self.dir
                .as_ref()
                .is_none_or(|dir| trust.control_of(dir) != Control::SandboxLink),
            "the path of --project leads through a symlink that sandboxed code can change: name the folder itself"
        );
        let fail_closed = FailClosed {
            all: options.fail_closed,
            ..FailClosed::default()
        };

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
        let usual_dir = dir::usual_dir(&outside, clients::ALL);
        let dir = self.dir.as_ref().unwrap_or(&usual_dir);
        let request = Request {
            specs: clients::ALL,
            dir,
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
            Some(plan) => self.earlier_run.changes(&plan.exports, &outside, dir),
            None => Changes::default(),
        };
        ensure!(
            !projection
                .as_ref()
                .is_some_and(|plan| plan.holds_a_token(&inventory.guard)),
            "the projection would hold one of your tokens, so nothing was written"
        );
        let observed = effects(&view, projection.as_ref(), &changes)?;

        let advice = Advice::new(&view, &usual_dir, &options.repeated);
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

        let launcher: Vec<String> = sandbox
            .usual_launcher()
            .iter()
            .map(|word| view.shown_path(word.as_ref()))
            .collect();
        let report = Report {
            view: &view,
            sandbox,
            findings: &findings,
            advice: &advice,
            changes: &changes,
            launcher: &launcher.join(" "),
            occasion: self.occasion(),
            fail_on: options.fail_on,
            verbosity: options.verbosity,
            terminal: self.terminal,
            is_watched: self.is_on_terminal,
        };
        let report = report.render(options.format);
        ensure!(
            !inventory.guard.finds_token_in(&report),
            "the report would show one of your tokens, so it is withheld"
        );
        Ok(Outcome {
            report,
            has_failed: options
                .fail_on
                .is_some_and(|level| findings.iter().any(|finding| finding.level() >= level)),
            changes,
        })
    }

    fn occasion(&self) -> Occasion {
        match self.options.mode {
            Mode::Verify { .. } => Occasion::Verify,
            Mode::ProfileOnly => Occasion::Lint,
            Mode::Report if self.dir.is_none() => Occasion::Diagnosis,
            _ => Occasion::Launch,
        }
    }
}
