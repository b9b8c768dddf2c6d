//! One run, from a machine and a sandbox to a report.

use std::ffi::OsString;

use anyhow::{Result, ensure};

use super::{Mode, Setup, TokenOption};
use crate::apply::exec::{self, Departure};
use crate::apply::run::Rehearsal;
use crate::apply::{verify, writer};
use crate::check::{self, Advice, Context, Finding, Severity};
use crate::clients;
use crate::machine::Environment;
use crate::model::{Control, FailClosed};
use crate::projection::logins::{LoginVariable, Supply, Wishes, presences};
use crate::projection::{
    Assumptions, Changes, Delivery, Part, Projection, Request, SandboxView, TokenSpec, dir,
};
use crate::report::{Launching, Occasion, Report, Terminal};
use crate::sandbox::{BoundPolicy, Sandbox, dialect_of_launcher};
use crate::scan::{Inventory, Outside, Search, Trust};

pub struct Analysis<'a> {
    pub setup: &'a Setup,
    /// The variables as the shell has them, with no earlier run undone.
    pub shells_env: &'a Environment,
    pub terminal: Terminal,
    /// Someone is looking, and would wonder at an empty report.
    pub is_on_terminal: bool,
    /// Otherwise nothing on the disk changes, and no program is run.
    pub writes: bool,
}

#[derive(Default)]
pub struct Outcome {
    pub report: String,
    pub changes: Changes,
    pub plan: Option<Projection>,
    pub has_failed: bool,
    pub departure: Option<Departure>,
}

/// What a mode has found, and under which sandbox.
pub(super) struct Conclusion<'a> {
    pub view: &'a SandboxView<'a>,
    pub sandbox: &'a Sandbox,
    pub advice: &'a Advice<'a>,
    pub findings: Vec<Finding>,
    pub plan: Option<&'a Projection>,
    pub changes: Changes,
    pub deliveries: &'a [LoginVariable],
    pub launching: Option<Launching<'a>>,
}

impl Analysis<'_> {
    pub fn run(&self) -> Result<Outcome> {
        self.survey(&self.setup.sandbox, |view, trust| {
            match self.setup.options.mode {
                Mode::Run => self.launch(view, trust),
                Mode::Fix => self.fix(view),
                _ => self.check(view),
            }
        })
    }

    /// Reads the sources, and hands `then` the sandbox's view of them.
    pub(super) fn survey<T>(
        &self,
        sandbox: &Sandbox,
        then: impl FnOnce(&SandboxView<'_>, &Trust<'_>) -> Result<T>,
    ) -> Result<T> {
        let Setup {
            options,
            machine,
            dir,
            ..
        } = self.setup;
        let trust = Trust::new(machine, &*sandbox.policy);
        ensure!(
            dir.as_ref()
                .is_none_or(|dir| trust.control_of(dir) != Control::SandboxLink),
            "the path of --project leads through a symlink that sandboxed code can change: name the folder itself"
        );
        let fail_closed = if options.fail_closed || options.mode == Mode::Run {
            FailClosed::Always
        } else {
            FailClosed::ForSomePackages
        };
        let mut token_variables: Vec<&str> = options
            .tokens
            .iter()
            .map(|token| token.variable.as_str())
            .collect();
        for registry in &options.registries {
            if let Some(Supply::Variable(name)) = &registry.supply {
                token_variables.push(name);
            }
        }
        let search = Search {
            finders: clients::finders(),
            named_clients: &options.clients,
            only: &options.only,
            trusted_paths: &options.trusted_paths,
            token_variables,
            fail_closed,
        };
        let inventory = Inventory::take(machine, &*sandbox.policy, &trust, &search);
        let mut tokens = TokenOption::resolve_all(&options.tokens, &inventory, &machine.env)?;
        if options.mode != Mode::Run {
            self.add_configured_tokens(&inventory, &mut tokens);
        }

        let outside = Outside::new(machine, &trust, &inventory.guard);
        let dir = dir
            .clone()
            .unwrap_or_else(|| dir::usual_dir(&outside, clients::ALL));
        let request = Request {
            specs: clients::ALL,
            dir: &dir,
            tokens: &tokens,
            fail_closed,
            cache: None,
            delivery: if matches!(options.mode, Mode::Exec | Mode::Run) {
                Delivery::Command
            } else {
                Delivery::Shell
            },
            shell: options.shell,
        };
        let policy = BoundPolicy::new(&*sandbox.policy, machine);
        then(
            &SandboxView::new(outside, policy, &inventory, request),
            &trust,
        )
    }

    /// One config file serves many homes, so a host that no source here names is passed over.
    fn add_configured_tokens(&self, inventory: &Inventory, tokens: &mut Vec<TokenSpec>) {
        for registry in &self.setup.options.registries {
            let Some(Supply::Variable(variable)) = &registry.supply else {
                continue;
            };
            let mut named = inventory
                .sources
                .iter()
                .flat_map(|source| source.private_hosts());
            let is_given = tokens
                .iter()
                .any(|token| token.host == registry.host && token.path == registry.path);
            if !is_given && named.any(|(host, _)| *host == registry.host) {
                tokens.push(TokenSpec {
                    path: registry.path.clone(),
                    user: registry.user.as_deref().map(Part::text),
                    ..TokenSpec::new(registry.host.clone(), variable.clone())
                });
            }
        }
    }

    /// Every mode but `run` and `--fix`.
    fn check(&self, view: &SandboxView<'_>) -> Result<Outcome> {
        let Setup {
            options,
            machine,
            sandbox,
            earlier_run,
            dir,
        } = self.setup;
        let plan = dir
            .is_some()
            .then(|| Projection::new(view, Assumptions::default()));
        let mut changes = Changes::default();
        if let Some(plan) = &plan {
            ensure_no_token(plan, view)?;
            changes = earlier_run.changes(&plan.exports, &view.outside, view.request.dir);
            if self.writes {
                writer::write(view, plan)?;
            }
        }

        let usual_dir = dir::usual_dir(&view.outside, clients::ALL);
        let advice = Advice::new(view, &usual_dir, &options.repeated);
        let mut findings = match options.mode {
            Mode::ProfileOnly => check::profile_only::run(view),
            _ => check::run(&Context {
                view,
                projection: plan.as_ref(),
                advice: &advice,
                skips_notes: options.skips_notes(),
            }),
        };
        let command = |words: &[OsString]| Departure {
            command: exec::command(words, &changes, self.shells_env),
            pipes: Vec::new(),
        };
        if let Some(timeout) = options.verify {
            let probe = |script: &str| {
                // An agent would take the probe for a prompt.
                let takes_a_command = options.launcher.iter().any(|word| word == "--");
                if !takes_a_command
                    && dialect_of_launcher(&options.launcher)
                        .is_some_and(|dialect| dialect.name == sandbox.name)
                {
                    return Ok(command(&sandbox.probe_words(script)?));
                }
                let shell = ["/bin/sh", "-c", script].map(OsString::from);
                Ok(command(&[&options.launcher[..], &shell].concat()))
            };
            findings.extend(verify::run(view, machine, plan.as_ref(), &probe, timeout)?);
        }
        findings.retain(|finding| !options.ignores(finding));
        self.offer_run(view, &mut findings);

        let departure = options.starts_command().then(|| command(&options.launcher));
        let conclusion = Conclusion {
            view,
            sandbox,
            advice: &advice,
            findings,
            plan: plan.as_ref(),
            changes,
            deliveries: &[],
            launching: None,
        };
        Ok(Outcome {
            departure,
            ..self.conclude(conclusion)?
        })
    }

    /// A launch that cannot be rehearsed is not offered.
    fn offer_run(&self, view: &SandboxView<'_>, findings: &mut [Finding]) {
        let Setup {
            options,
            machine,
            sandbox,
            ..
        } = self.setup;
        if options.mode == Mode::ProfileOnly
            || findings
                .iter()
                .all(|finding| finding.level() == Severity::Note)
        {
            return;
        }
        let mut words = options.launcher.clone();
        if dialect_of_launcher(&words).is_none() {
            words = sandbox
                .usual_launcher()
                .into_iter()
                .map(OsString::from)
                .collect();
        }
        let Ok(started) = sandbox.started_by(machine, words) else {
            return;
        };
        if started.takes_overlay() {
            let wishes = Wishes {
                configured: &options.registries,
                ..Wishes::default()
            };
            let mut view = view.clone();
            view.request.tokens = &[];
            let rehearsal = Rehearsal::new(machine, &started, &view, wishes, &[]);
            let _ = rehearsal.offer(
                findings,
                &options.repeated_for_run,
                &self.shown_launcher(&view),
            );
        }
    }

    /// The user's own words are not repeated, since one may be a secret.
    pub(super) fn shown_launcher(&self, view: &SandboxView<'_>) -> String {
        let Setup {
            options, sandbox, ..
        } = self.setup;
        if let Some(dialect) = dialect_of_launcher(&options.launcher) {
            let rest = if options.launcher.len() > 1 {
                " ..."
            } else {
                ""
            };
            return format!("{}{rest}", dialect.name);
        }
        let words = sandbox.usual_launcher();
        words
            .iter()
            .map(|word| view.shown_path(word.as_ref()))
            .collect::<Vec<String>>()
            .join(" ")
    }

    pub(super) fn conclude(&self, conclusion: Conclusion<'_>) -> Result<Outcome> {
        let options = &self.setup.options;
        let Conclusion {
            view,
            plan,
            findings,
            changes,
            ..
        } = conclusion;
        let report = Report {
            view,
            sandbox: conclusion.sandbox,
            findings: &findings,
            advice: conclusion.advice,
            changes: &changes,
            logins: &presences(view, plan, conclusion.deliveries),
            launching: conclusion.launching.as_ref(),
            launcher: &self.shown_launcher(view),
            occasion: self.occasion(),
            fail_on: options.fail_on,
            verbosity: options.verbosity,
            terminal: self.terminal,
            is_watched: self.is_on_terminal,
        };
        let report = report.render(options.format);
        ensure!(
            !view.inventory.guard.finds_token_in(&report),
            "the report would show one of your tokens, so it is withheld"
        );
        Ok(Outcome {
            report,
            has_failed: options
                .fail_on
                .is_some_and(|level| findings.iter().any(|finding| finding.level() >= level)),
            changes,
            plan: plan.cloned(),
            departure: None,
        })
    }

    fn occasion(&self) -> Occasion {
        let options = &self.setup.options;
        match options.mode {
            _ if options.verify.is_some() => Occasion::Verify,
            Mode::ProfileOnly => Occasion::Lint,
            Mode::Report if options.project.is_none() => Occasion::Diagnosis,
            _ => Occasion::Launch,
        }
    }
}

pub(super) fn ensure_no_token(plan: &Projection, view: &SandboxView<'_>) -> Result<()> {
    ensure!(
        !plan.holds_a_token(&view.inventory.guard),
        "the projection would hold one of your tokens, so nothing was written"
    );
    Ok(())
}
