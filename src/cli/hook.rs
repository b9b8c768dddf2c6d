//! `hook`: what an agent runs when a session starts. It runs outside the sandbox, in a folder that
//! is not trusted, and whatever goes wrong, the session starts.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use serde_json::Value;

use super::Setup;
use super::analysis::{Analysis, Outcome, Subject, without_tokens};
use crate::apply::{session, state, writer};
use crate::check::Advice;
use crate::machine::{Environment, read_limited};
use crate::plan::{Inputs, Plan};
use crate::projection::Changes;
use crate::report::notice::notice;
use crate::sandbox::{DIALECTS, Dialect, HookFormat, Notice};
use crate::text::printable;

/// What the agent says of the session, on stdin.
static EVENT: LazyLock<Value> = LazyLock::new(|| {
    let stdin = Some(io::stdin()).filter(|stdin| !stdin.is_terminal());
    let event = stdin.and_then(|stdin| serde_json::from_slice(&read_limited(stdin).ok()?).ok());
    event.unwrap_or_default()
});

pub(super) fn workdir_of_event() -> Option<PathBuf> {
    Some(PathBuf::from(EVENT["cwd"].as_str()?)).filter(|folder| folder.is_absolute())
}

/// It becomes part of a file's name.
fn session_id() -> Option<&'static str> {
    let is_plain =
        |id: &&str| !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    EVENT["session_id"].as_str().filter(is_plain)
}

/// The agent that has named a file for the hook to write, or else the first that has hooks.
pub(super) fn calling_agent(env: &Environment) -> &'static Dialect {
    let names_a_file = |format: &HookFormat| {
        format
            .script_file
            .is_some_and(|(variable, _)| env.get(variable).is_some())
    };
    let agents = DIALECTS
        .into_iter()
        .filter_map(|dialect| Some((dialect, dialect.program.hook.as_ref()?)));
    agents
        .min_by_key(|(_, format)| !names_a_file(format))
        .expect("some agent has hooks")
        .0
}

/// The answer of a hook that could not do its work.
pub(super) fn complaint(env: &Environment, message: &str) -> String {
    let warnings = format!("registry-preflight: {}", printable(message));
    let format = calling_agent(env).program.hook.as_ref();
    format
        .map(|format| {
            (format.answer)(&Notice {
                warnings,
                ..Notice::default()
            })
        })
        .unwrap_or_default()
}

impl Analysis<'_> {
    pub(super) fn hook(&self, inputs: Inputs<'_>) -> Result<Outcome> {
        let Setup {
            machine, sandbox, ..
        } = self.setup;
        let format = sandbox
            .dialect
            .program
            .hook
            .as_ref()
            .with_context(|| format!("{} has no hooks", sandbox.name))?;
        let own = self.plan_for_session(inputs.clone())?;
        // The values that a profile saves lead to `DIR` itself.
        let saves_values = format.script_file.is_none();
        let shared = saves_values.then(|| self.plan(inputs)).transpose()?;
        let answer = (format.answer)(&self.notice_of(shared.as_ref().unwrap_or(&own)));
        let report = without_tokens(&own.inputs.view, answer + "\n")?;
        if self.writes {
            if let Some(shared) = &shared {
                writer::write(&shared.view(), &shared.projection)?;
            }
            let id = format.session_variable.and_then(|_| session_id());
            let dir = own.inputs.view.request.dir;
            state::write_for_session(&own, id)
                .with_context(|| format!("cannot write to {}", dir.display()))?;
            session::add_script(format, machine, &own.script)?;
        }
        Ok(Outcome {
            report,
            projection: Some(own.projection),
            ..Outcome::default()
        })
    }

    /// A projection depends on the project, and sessions in several projects run at once.
    fn plan_for_session<'a>(&self, mut inputs: Inputs<'a>) -> Result<Plan<'a>> {
        inputs.choices.is_for_one_session = true;
        self.plan(inputs)
    }

    /// A hook that an administrator installed may run before `--fix` has saved the way to the
    /// projection. The session then gets none, and is told what that means.
    fn notice_of(&self, plan: &Plan<'_>) -> Notice {
        let inputs = &plan.inputs;
        let wording = self.wording(&inputs.view);
        let delivered = Some(plan).filter(|plan| plan.runs_script_of_hook() || plan.is_saved());
        let (view, advice) = &match delivered {
            Some(plan) => (plan.view(), Advice::of_launch(plan, &wording)),
            None => (
                inputs.view.clone(),
                Advice::new(inputs.clone(), inputs.view.request.dir, &wording),
            ),
        };
        let subject = Subject {
            view,
            plan: delivered,
            advice,
            changes: &Changes::default(),
            replies: &[],
        };
        let mut notice = self.with_report(&subject, &self.check(view, delivered, advice), notice);
        if delivered.is_none() && !notice.warnings.is_empty() {
            let name = self.setup.sandbox.name;
            notice.warnings += &format!(
                "\nFor launches with no prefix, run `registry-preflight --fix --sandbox {name}` once."
            );
        }
        notice
    }
}
