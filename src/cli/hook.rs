//! `hook`: what an agent runs when a session starts. It runs outside the sandbox, in a folder that
//! is not trusted, and whatever goes wrong, the session starts.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Setup;
use super::analysis::{Analysis, Outcome, Subject, without_tokens};
use crate::apply::{session, writer};
use crate::check::Advice;
use crate::machine::{Environment, read_limited};
use crate::plan::Inputs;
use crate::projection::Changes;
use crate::report::notice::notice;
use crate::sandbox::{DIALECTS, Dialect, HookFormat, Notice};
use crate::text::printable;

/// The folder of the session, from the event on stdin.
pub(super) fn workdir_of_event() -> Option<PathBuf> {
    let event = read_limited(Some(io::stdin()).filter(|stdin| !stdin.is_terminal())?).ok()?;
    let event: serde_json::Value = serde_json::from_slice(&event).ok()?;
    Some(PathBuf::from(event["cwd"].as_str()?)).filter(|folder| folder.is_absolute())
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
        let plan = self.plan(inputs)?;
        let (view, wording) = (&plan.view(), self.wording(&plan.inputs.view));
        if self.writes {
            writer::write(view, &plan.projection)?;
            session::add_script(format, machine, &plan.script)?;
        }
        let advice = &Advice::of_launch(&plan, &wording);
        let findings = self.check(view, Some(&plan), advice);
        let notice = self.with_report(
            &Subject {
                view,
                plan: Some(&plan),
                advice,
                changes: &Changes::default(),
                replies: &[],
            },
            &findings,
            notice,
        );
        Ok(Outcome {
            report: without_tokens(view, (format.answer)(&notice) + "\n")?,
            projection: Some(plan.projection.clone()),
            ..Outcome::default()
        })
    }
}
