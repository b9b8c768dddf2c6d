//! The steps that every command shares: scan, plan, check and report. Each command has a file
//! of its own for what it then does with the plan.

use std::ffi::OsString;

use anyhow::{Result, ensure};

use super::{Mode, Setup, TokenOption, saved};
use crate::check::{self, Advice, Context, Finding, Wording};
use crate::clients;
use crate::machine::{Environment, Machine};
use crate::model::{Control, FailClosed, Supply};
use crate::plan::{self, Choices, Inputs, Observations, Plan};
use crate::projection::{Changes, Delivery, Projection, Request, SandboxView, Start};
use crate::report::{AllClear, Report, ReportFormat, Terminal, Verbosity};
use crate::sandbox::{Channel, LaunchPolicy, Sandbox, dialect_of_launcher};
use crate::scan::{Inventory, Outside, Search, Trust};
use crate::secret::gate::Process;

/// One run of the tool, from a machine and a sandbox to an outcome.
pub struct Analysis<'a> {
    pub setup: &'a Setup,
    /// The environment as the shell has it, including the exports of an earlier `eval`.
    pub shells_env: &'a Environment,
    pub terminal: Terminal,
    /// A person is reading the report, and would be puzzled by an empty one.
    pub is_on_terminal: bool,
    /// False for a dry run, which changes nothing on disk and runs no token command.
    pub writes: bool,
}

/// What is left for the process to print or to start.
#[derive(Default)]
pub struct Outcome {
    pub report: String,
    pub changes: Changes,
    pub projection: Option<Projection>,
    pub findings: Vec<Finding>,
    pub has_failed: bool,
    pub process: Option<Process>,
}

impl Analysis<'_> {
    pub fn run(&self) -> Result<Outcome> {
        match self.setup.options.mode {
            Mode::Fix => self.fix(),
            Mode::Run => self.scan(&self.setup.sandbox, |inputs, trust| {
                self.launch(inputs, trust)
            }),
            Mode::Hook => self.scan(&self.setup.sandbox, |inputs, _| self.hook(inputs)),
            _ => self.scan(&self.setup.sandbox, |inputs, trust| {
                self.project(inputs, trust)
            }),
        }
    }

    /// Reads the sources, and hands `then` all that a plan starts from.
    pub(super) fn scan<T>(
        &self,
        sandbox: &Sandbox,
        then: impl FnOnce(Inputs<'_>, &Trust<'_>) -> Result<T>,
    ) -> Result<T> {
        self.scan_on(&self.setup.machine, sandbox, then)
    }

    /// Like `scan`, but for a direct launch in an empty project, so that the plan suits every
    /// project. `profile` is the text that the profile is about to get.
    pub(super) fn scan_for_any_project<T>(
        &self,
        profile: Option<&str>,
        then: impl FnOnce(Inputs<'_>, &Trust<'_>) -> Result<T>,
    ) -> Result<T> {
        let Setup {
            machine, sandbox, ..
        } = self.setup;
        let elsewhere = machine.for_any_project();
        // A dev container's file belongs to one project, so that project is the one to plan for.
        let machine = if sandbox.facts.initializer.is_some() {
            machine
        } else {
            &elsewhere
        };
        let sandbox = match profile {
            Some(text) => sandbox.with_profile(machine, text)?,
            None => sandbox.reloaded(machine)?,
        };
        self.scan_on(machine, &sandbox, then)
    }

    fn scan_on<T>(
        &self,
        machine: &Machine,
        sandbox: &Sandbox,
        then: impl FnOnce(Inputs<'_>, &Trust<'_>) -> Result<T>,
    ) -> Result<T> {
        let Setup { options, dir, .. } = self.setup;
        let trust = Trust::new(machine, &*sandbox.policy);
        ensure!(
            dir.as_ref()
                .is_none_or(|dir| trust.control_of(dir) != Control::SandboxLink),
            "the path of --project goes through a symlink that sandboxed code can change. Give the folder's real path instead"
        );
        let configured = options
            .registries
            .iter()
            .filter_map(|registry| match &registry.supply {
                Some(Supply::Variable(name)) => Some(name.as_str()),
                _ => None,
            });
        let delivery = self.delivery(sandbox);
        // With `eval`, the user's own shell gets the mappings too, and public installs must go on there.
        let is_for_sandbox = delivery.is_run()
            || (delivery.is_saved() && sandbox.facts.from_profile != Channel::Environment);
        let fail_closed = match options.fail_closed {
            Some(false) => FailClosed::Never,
            None if !is_for_sandbox => FailClosed::ForSomePackages,
            _ => FailClosed::Always,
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
                .chain(configured)
                .collect(),
            fail_closed,
        };
        let inventory = Inventory::take(machine, &*sandbox.policy, &trust, &search);
        let mut tokens = TokenOption::resolve_all(&options.tokens, &inventory, &machine.env)?;
        let outside = Outside::new(machine, &trust, &inventory);
        let dir = dir
            .clone()
            .or_else(|| Some(sandbox.facts.initializer.as_ref()?.dir.clone()))
            .unwrap_or_else(|| match delivery.start {
                Start::Run if sandbox.facts.takes_overlay => machine.state_root(),
                Start::Saved => saved::folder(
                    sandbox,
                    options.saved_hook.as_ref(),
                    &outside,
                    machine,
                    options.mode,
                ),
                _ => saved::folder_for_eval(sandbox, &outside),
            });
        let request = Request {
            dir: &dir,
            tokens: &[],
            fail_closed,
            cache: None,
            delivery,
            shell: options.shell,
        };
        let mut view = SandboxView::new(outside, LaunchPolicy::new(sandbox), &inventory, request);
        self.add_saved_tokens(&view, &mut tokens);
        view.request.tokens = &tokens;
        let hook = options
            .saved_hook
            .as_ref()
            .filter(|_| options.mode == Mode::Report);
        let programs = hook.map(|hook| hook.program.clone());
        let writable_program = hook.and_then(|hook| hook.writable_file(&view.outside, machine));
        let inputs = Inputs {
            view,
            sandbox,
            caches: None,
            tokens: tokens.clone(),
            choices: self.choices(),
            observed: Observations {
                missing_program: programs.filter(|program| {
                    !machine.files.is_file(program) || machine.holds(program, b"")
                }),
                writable_program,
                ..Observations::default()
            },
        };
        then(inputs, &trust)
    }

    fn delivery(&self, sandbox: &Sandbox) -> Delivery {
        let options = &self.setup.options;
        let is_fixed =
            || options.saved_hook.is_some() || !sandbox.facts.saved_variables().is_empty();
        let start = match options.mode {
            Mode::Run => Start::Run,
            Mode::Exec => Start::Command,
            Mode::Fix | Mode::Hook => Start::Saved,
            Mode::Report if options.project.is_none() && is_fixed() => Start::Saved,
            Mode::Report | Mode::ProfileOnly => Start::Shell,
        };
        Delivery {
            start,
            edits_profile: options.mode == Mode::Fix,
            ..Delivery::default()
        }
    }

    fn choices(&self) -> Choices {
        let options = &self.setup.options;
        let mut choices = Choices {
            configured: options.registries.clone(),
            ..Choices::default()
        };
        if matches!(options.mode, Mode::Run | Mode::Fix) {
            choices.login = options.login.clone();
            choices.expose = options.expose.clone();
            choices.allow_host = options.allowed_hosts.clone();
        }
        choices
    }

    /// Makes the plan, and fails if the last guard finds a token in what the plan would write.
    pub(super) fn plan<'a>(&self, inputs: Inputs<'a>) -> Result<Plan<'a>> {
        let plan = plan::plan(inputs)?;
        ensure!(
            !plan.projection.holds_a_token(),
            "nothing was written, because the generated configs would contain one of your tokens. Check that no registry URL or setting contains a token"
        );
        Ok(plan)
    }

    pub(super) fn context<'c>(
        &self,
        view: &'c SandboxView<'c>,
        plan: Option<&'c Plan<'c>>,
        advice: &'c Advice<'c>,
    ) -> Context<'c> {
        Context {
            view,
            plan,
            advice,
            replies: &[],
            skips_notes: self.setup.options.skips_notes(),
        }
    }

    pub(super) fn check(&self, context: &Context<'_>) -> Vec<Finding> {
        self.unignored(match self.setup.options.mode {
            Mode::ProfileOnly => check::profile_only::run(context.view),
            _ => check::run(context),
        })
    }

    pub(super) fn unignored(&self, mut findings: Vec<Finding>) -> Vec<Finding> {
        findings.retain(|finding| !self.setup.options.ignores(finding));
        findings
    }

    /// The words for advised commands. The user's launcher arguments are not repeated, because
    /// one may be a secret.
    pub(super) fn wording(&self, view: &SandboxView<'_>) -> Wording {
        let Setup {
            options, sandbox, ..
        } = self.setup;
        let usual = sandbox.usual_launcher();
        let facts = &*sandbox.facts;
        let (launcher, run_words) = match dialect_of_launcher(&options.launcher) {
            Some(dialect) => (
                format!(
                    "{}{}",
                    facts.launcher_name.unwrap_or(dialect.name),
                    if options.launcher.len() > 1 {
                        " ..."
                    } else {
                        ""
                    }
                ),
                options.launcher.clone(),
            ),
            None => {
                let shown = Vec::from_iter(usual.iter().map(|word| view.shown_path(word.as_ref())));
                (shown.join(" "), usual.iter().map(OsString::from).collect())
            }
        };
        let is_projecting = options.project.is_some() && options.mode != Mode::Fix;
        let shows_alternatives = options.verbosity == Verbosity::Verbose;
        // Someone who launches with `--project` is advised to complete that launch.
        let offers_run = options.mode != Mode::Fix
            && facts.takes_overlay
            && (!is_projecting || shows_alternatives);
        Wording {
            options: options.repeated.clone(),
            run_options: options.repeated_for_run.clone(),
            launcher,
            run_words: offers_run.then_some(run_words),
            is_projecting,
            shows_alternatives,
        }
    }

    /// Hands `then` the report of these findings.
    pub(super) fn with_report<T>(
        &self,
        context: &Context<'_>,
        changes: &Changes,
        findings: &[Finding],
        then: impl FnOnce(&Report<'_>) -> T,
    ) -> T {
        let (
            options,
            Context {
                view,
                plan,
                advice,
                replies,
                ..
            },
        ) = (&self.setup.options, *context);
        let is_verbose = options.verbosity == Verbosity::Verbose;
        let shows_answers = options.format != ReportFormat::Human
            || (options.verbosity > Verbosity::Quiet
                && (options.shows_answers || !options.skips_notes()));
        let is_diagnosis = options.mode == Mode::Report && options.project.is_none();
        let is_lint = options.mode == Mode::ProfileOnly;
        let none = plan::Handover::default();
        then(&Report {
            view,
            sandbox: &self.setup.sandbox,
            findings,
            advice,
            changes,
            logins: &plan::routes(
                view,
                context.projection(),
                plan.map_or(&none, |plan| &plan.handover),
            ),
            plan: plan.filter(|_| matches!(options.mode, Mode::Run | Mode::Hook)),
            replies: if shows_answers { replies } else { &[] },
            is_dry: options.is_dry,
            is_brief: !is_diagnosis && !is_lint && !is_verbose && options.verify.is_none(),
            is_lint,
            all_clear: match options.verify {
                Some(_) => Some(AllClear::AsPredicted),
                None if is_diagnosis && self.is_on_terminal => Some(AllClear::State),
                None if is_diagnosis && is_verbose => Some(AllClear::NothingLost),
                None => (is_lint && (self.is_on_terminal || is_verbose))
                    .then_some(AllClear::ProfileIsSafe),
            },
            fail_on: options.fail_on,
            verbosity: options.verbosity,
            terminal: self.terminal,
        })
    }

    pub(super) fn conclude(
        &self,
        context: &Context<'_>,
        changes: &Changes,
        findings: Vec<Finding>,
    ) -> Outcome {
        let options = &self.setup.options;
        let fails = |level| findings.iter().any(|finding| finding.level() >= level);
        Outcome {
            report: self.with_report(context, changes, &findings, |report| {
                report.render(options.format)
            }),
            has_failed: options.fail_on.is_some_and(fails),
            projection: context.projection().cloned(),
            findings,
            ..Outcome::default()
        }
    }
}
