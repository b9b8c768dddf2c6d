//! `hook`, which an agent runs when a session starts. It runs outside the sandbox, in a folder
//! that is not trusted. If anything goes wrong, the session still starts, with the last good
//! projection.

use anyhow::{Context, Result, bail};

use super::analysis::{Analysis, Outcome};
use super::hook_event::{calling_agent, session_id};
use super::{Cli, Config, Options, Setup, setup};
use crate::apply::{session, state, writer};
use crate::check::{self, Advice};
use crate::machine::Environment;
use crate::plan::{Inputs, Plan, SCRIPT};
use crate::projection::{Changes, Start};
use crate::report::notice::notice;
use crate::sandbox::{Channel, DIALECTS, HookFormat, Notice};
use crate::text::printable;

/// What a session is told when it gets the last good projection in the place of a fresh one.
pub(super) fn stale_notice(cause: &str) -> Notice {
    Notice {
        warnings: format!(
            "registry-preflight: {}. This session's registry settings may be out of date or missing. Run registry-preflight before you install.",
            printable(cause)
        ),
        note: String::new(),
    }
}

/// The answer of a hook that has failed. It includes the last good script, if there is one.
pub(super) fn after_failure(cli: Option<&Cli>, cause: &str) -> String {
    let env = Environment::of_this_process();
    let named = DIALECTS
        .into_iter()
        .find(|dialect| cli.is_some_and(|cli| cli.sandbox.as_deref() == Some(dialect.name)));
    let Some(format) = &named.unwrap_or_else(|| calling_agent(&env)).program.hook else {
        return String::new();
    };
    let script = cli.and_then(|cli| last_good_script(cli, format, &env).ok());
    (format.answer)(&stale_notice(cause), &script.unwrap_or_default())
}

fn last_good_script(cli: &Cli, format: &HookFormat, env: &Environment) -> Result<String> {
    // The fault may be in the config file.
    let cli = Cli {
        no_config: true,
        ..cli.clone()
    };
    let typed = Options::new(cli.clone(), Config::default(), env)?;
    let machine = setup::this_machine(&typed, env.clone())?;
    let folder = match &cli.project {
        Some(folder) => machine.absolute(folder),
        None => {
            let setup = &Setup::new(&cli, typed, env)?;
            let analysis = Analysis {
                setup,
                shells_env: env,
                terminal: Default::default(),
                is_on_terminal: false,
                writes: false,
            };
            analysis.scan(&setup.sandbox, |inputs, _| {
                Ok(inputs.view.request.dir.to_owned())
            })?
        }
    };
    let script = machine.own_file(&folder.join(SCRIPT)).unwrap_or_default();
    session::add_script(format, &machine, &script)?;
    Ok(script)
}

impl Analysis<'_> {
    pub(super) fn hook(&self, mut inputs: Inputs<'_>) -> Result<Outcome> {
        let Setup {
            machine, sandbox, ..
        } = self.setup;
        let format = sandbox.dialect.program.hook.as_ref();
        let format =
            format.with_context(|| format!("{} does not support hooks", sandbox.dialect.title))?;
        // A projection depends on the project, and sessions in several projects can run at once.
        // So each session gets its own folder, unless the profile can only point at one fixed
        // folder.
        let is_for_one_session = inputs.sandbox.facts.from_profile != Channel::Settings;
        if is_for_one_session {
            inputs = inputs.started_by(Start::Session);
        }
        let plan = self.plan(inputs)?;
        let answer = (format.answer)(&self.notice_of(&plan), &plan.script);
        let report = answer + "\n";
        if self.writes {
            let dir = plan.inputs.view.request.dir;
            let failure = || format!("cannot write to {}", dir.display());
            if !(is_for_one_session && state::was_refreshed_for(&plan)) {
                self.scan_for_any_project(None, |inputs, _| {
                    let mut inputs: Inputs<'_> = inputs;
                    inputs.view.request.dir = dir;
                    self.replace_last_good(&self.plan(inputs)?)
                })?;
                state::mark_refreshed(dir, Some(&plan)).with_context(failure)?;
            }
            if is_for_one_session {
                let id = format.session_variable.and_then(|_| session_id());
                state::write_for_session(&plan, id).with_context(failure)?;
            }
            session::add_script(format, machine, &plan.script)?;
        }
        Ok(Outcome {
            report,
            projection: Some(plan.projection),
            ..Outcome::default()
        })
    }

    /// Saves this plan's projection as the fallback for a failing hook. Fails instead if one of the
    /// user's hidden files has become unreadable and the new projection would lose its registries,
    /// because that file's client would then go to a public registry.
    fn replace_last_good(&self, plan: &Plan<'_>) -> Result<()> {
        let view = &plan.view();
        // An old file is lost if it is overwritten, or if a new script no longer points to it.
        // Without a script, the variables saved in the profile still point to the old file.
        let runs_script = plan.inputs.sandbox.facts.from_profile.runs_script();
        let is_lost = |name: &str| runs_script || plan.projection.has_file(name);
        let broken = view.sources().iter().find_map(|source| {
            let problem = source.problem.as_ref()?;
            let loses_registries = source.is_trusted()
                && !source.is_shadowed
                && view.is_hidden(source)
                && writer::existing_files_for(view, source).any(is_lost);
            loses_registries.then_some((source, problem))
        });
        if let Some((source, problem)) = broken
            && !writer::is_current(view, &self.setup.machine, &plan.projection)
        {
            bail!("{} {problem}", view.name_of(source));
        }
        writer::write(view, &plan.projection)
    }

    /// The warnings and facts for the session. An administrator's hook may run before `--fix`
    /// has pointed the profile at a projection. The session then gets no projection, and is told
    /// so.
    fn notice_of(&self, plan: &Plan<'_>) -> Notice {
        let inputs = &plan.inputs;
        let wording = self.wording(&inputs.view);
        let delivered = Some(plan).filter(|plan| plan.runs_script_of_hook() || plan.is_saved());
        let (view, advice) = &match delivered {
            Some(plan) => (plan.view(), Advice::of_launch(plan, &wording)),
            None => (
                inputs.view.clone(),
                check::advice(inputs.clone(), inputs.view.request.dir, &wording),
            ),
        };
        let context = &self.context(view, delivered, advice);
        let mut notice =
            self.with_report(context, &Changes::default(), &self.check(context), notice);
        if delivered.is_none() && !notice.warnings.is_empty() {
            notice.warnings += &format!(
                "\nTo make private installs work in sessions like this one, run `{}` once.",
                check::fix_command(inputs)
            );
        }
        notice
    }
}
