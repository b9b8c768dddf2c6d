//! What `--fix` prints below its diff: what it changed, how to launch, and what is left to the user.

use std::collections::BTreeSet;

use anyhow::Result;

use super::analysis::{Analysis, Outcome};
use super::saved_tokens::TokenSaving;
use crate::apply::fix::Rewrite;
use crate::apply::hook_program::ProgramCopy;
use crate::check::{Advice, EvalCommand, Finding, Id, profile_options};
use crate::clients;
use crate::model::Client;
use crate::plan::Plan;
use crate::projection::{ProjectedFile, SandboxView, TokenSpec};
use crate::report::Line::{self, Blank, Prose, Verbatim};
use crate::report::wording::{Message, heading};
use crate::report::{Terminal, lay_out};
use crate::sandbox::{Channel, Edit, describe_edits};
use crate::text::enumerate;

/// What `--fix` will save, and what it will tell the user.
#[derive(Default)]
pub(super) struct Saving {
    /// The edits of the profile. `--fix` makes the additions, and leaves the others to the
    /// user.
    pub edits: Vec<Edit>,
    pub hidden: Vec<String>,
    /// What sandboxed commands lose with the hidden files.
    pub losses: BTreeSet<String>,
    pub program_copy: Option<ProgramCopy>,
    pub tokens: TokenSaving,
    /// The hook, for a sandbox that takes it as a script.
    pub hook_script: Option<ProjectedFile>,
    /// How to launch afterwards.
    pub launch: Vec<Line>,
}

fn command(lead: &str, line: String) -> Vec<Line> {
    vec![Prose(format!("{lead} with:")), Blank, Line::to_paste(&line)]
}

impl Analysis<'_> {
    pub(super) fn summary(&self, profile: &Rewrite, saving: &Saving, plan: &Plan<'_>) -> Vec<Line> {
        let files = saving.tokens.config.iter().chain([profile]);
        let changed = Vec::from_iter(files.filter(|file| file.has_changes()).map(Rewrite::label));
        let mut lines = match changed[..] {
            [] => vec![Prose(format!("Nothing to change in {}.", profile.label()))],
            _ => vec![
                Blank,
                Prose(format!(
                    "Changed {}. To undo this, run `registry-preflight --fix {} --undo`.",
                    enumerate(&changed),
                    profile_options(&plan.inputs)
                )),
            ],
        };
        if !saving.hidden.is_empty() {
            lines.push(Prose(format!(
                "The profile now hides {}, so export the token's variable before each launch.",
                enumerate(&saving.hidden)
            )));
            for loss in &saving.losses {
                lines.push(Prose(format!(
                    "Warning: {loss}. If you need that in the sandbox, put it in the project's own config."
                )));
            }
        }
        lines.extend(saving.tokens.lines.iter().cloned());
        let copy = saving.program_copy.as_ref();
        lines.extend(copy.map(|copy| Prose(copy.explanation(&self.setup.machine))));
        for edit in saving.edits.iter().filter(|edit| !edit.is_addition()) {
            let step = describe_edits(std::slice::from_ref(edit));
            lines.push(Prose(format!("Still to do by hand: {step}")));
        }
        [lines, saving.launch.clone()].concat()
    }

    pub(super) fn how_to_launch(&self, plan: &Plan<'_>, unsaved: &[TokenSpec]) -> Vec<Line> {
        let (view, facts) = (&plan.inputs.view, &plan.inputs.sandbox.facts);
        let (wording, shell) = (self.wording(view), view.request.shell);
        let exposed = plan
            .logins
            .iter()
            .filter(|login| login.requested.is_some() && !login.has_typed_token());
        let exposed = BTreeSet::from_iter(
            exposed.map(|login| format!("--expose {} ", shell.word(login.host.as_str()))),
        );
        let by_run = format!(
            "registry-preflight run {}{}",
            String::from_iter(exposed.iter().cloned()),
            wording.launcher
        );
        let as_usual = match plan.inputs.sandbox.chosen_profile() {
            Some(_) if wording.launcher.contains(' ') => {
                format!("Launch as usual, with `{}`.", wording.launcher)
            }
            _ => "Launch as usual, from a terminal or an editor.".to_owned(),
        };
        let has_hook =
            (plan.overlay.hook.is_some() || facts.has_hook()) && facts.without_hooks.is_none();
        let lacks_hook = !has_hook && plan.inputs.sandbox.dialect.program.hook.is_some();
        let why_no_hook = facts.without_hooks.as_deref().unwrap_or(
            "sandboxed code could replace registry-preflight or the files that it writes",
        );
        let mut sentences = match facts.from_profile {
            _ if !exposed.is_empty() => return command("Launch", by_run),
            Channel::SessionHook | Channel::Environment if lacks_hook => {
                return command(
                    &format!("No hook will run, because {why_no_hook}. Launch"),
                    by_run,
                );
            }
            Channel::Environment => {
                let options = wording
                    .options
                    .iter()
                    .cloned()
                    .chain(unsaved.iter().map(|token| token.option(shell)));
                let dir = view.shown_path(view.request.dir);
                let line = EvalCommand {
                    dir,
                    options: options.collect(),
                    ..Default::default()
                };
                return command("Launch", line.launching(shell, &wording.launcher));
            }
            _ if has_hook => vec![format!(
                "{as_usual} A hook picks up later changes to your registry files."
            )],
            _ => vec![format!(
                "{as_usual} Run --fix again when your registry files change."
            )],
        };
        sentences.extend(lacks_hook.then(|| {
            format!("No hook will refresh the set-up or show warnings, because {why_no_hook}.")
        }));
        if facts.from_profile == Channel::Settings {
            sentences.extend(without_caches(plan));
        }
        let mut lines = Vec::from_iter(sentences.into_iter().map(Prose));
        if !plan.unsaved.is_empty() {
            lines.extend(command(
                &format!("{}. If you need that, launch", without_lists(plan)),
                by_run,
            ));
        }
        lines
    }

    /// A sentence for each option that had no effect, with what to use instead.
    pub(super) fn unused_options(&self, plan: &Plan<'_>) -> Vec<String> {
        let options = &self.setup.options;
        let launcher = self.wording(&plan.inputs.view).launcher;
        let mut lines = Vec::new();
        for (flag, selectors, is_used) in [
            ("--login", &options.login, false),
            (
                "--expose",
                &options.expose,
                !plan.inputs.sandbox.facts.takes_overlay,
            ),
        ] {
            if let Some(selector) = selectors
                .iter()
                .find(|selector| selector.is_typed && !is_used)
            {
                let host = selector
                    .place
                    .as_ref()
                    .filter(|(host, _)| plan.inputs.view.inventory.trusted_hosts().contains(host));
                let host = host.map_or("all", |(host, _)| host.as_str());
                lines.push(format!(
                    "{flag} was not saved, because it works only with `registry-preflight run {flag} {host} {launcher}`. To launch without `run`, use --fix --token VARIABLE."
                ));
            }
        }
        for host in &options.allowed_hosts {
            if let Some(barrier) = plan.view().policy.host(host) {
                let step = match describe_edits(&barrier.edits) {
                    step if step.is_empty() => String::new(),
                    step => format!(" To allow it, {step}. Then run this command again."),
                };
                lines.push(format!(
                    "--allow-host did not allow {host}, because {}.{step}",
                    barrier.reason
                ));
            }
        }
        lines.extend(
            options
                .unused_by_fix
                .iter()
                .map(|flag| format!("{flag} has no effect with --fix.")),
        );
        lines
    }

    pub(super) fn left_undone(&self, plan: &Plan<'_>) -> Vec<Line> {
        let (view, wording) = (&plan.view(), self.wording(&plan.inputs.view));
        let advice = Advice::of_launch(plan, &wording);
        let mut findings = self.check(&self.context(view, Some(plan), &advice));
        // Those logins will be passed in by `run --expose`.
        let exposed = &self.setup.options.expose;
        let is_exposed = |finding: &Finding| {
            let mut places = exposed.iter().map(|selector| selector.place.as_ref());
            finding.is_about_a_missing_login()
                && places.any(|place| {
                    place.is_none_or(|(host, _)| Some(host) == finding.at.host.as_ref())
                })
        };
        findings.retain(|finding| {
            finding.needs_action()
                && (plan.inputs.sandbox.facts.takes_overlay || !is_exposed(finding))
        });
        let mut seen = BTreeSet::new();
        let described = findings.iter().map(|finding| describe(view, finding));
        let described = described.filter(|line| seen.insert(line.clone()));
        let mut lines = Vec::from_iter(described.map(Verbatim));
        if !lines.is_empty() {
            let check = format!("registry-preflight {}", profile_options(&plan.inputs));
            let lead = format!("These problems remain. Run `{check}` to see their fixes:");
            lines.splice(0..0, [Blank, Prose(lead)]);
        }
        lines
    }
}

fn without_lists(plan: &Plan<'_>) -> String {
    let files = plan.projection.files.iter();
    let wrapped = Vec::from_iter(files.filter_map(|file| file.name.strip_prefix("bin/")));
    let effect = match wrapped[..] {
        [_, ..] if plan.unsaved.iter().any(|name| name == "PATH") => {
            format!(", so {} may not find your registries", enumerate(&wrapped))
        }
        _ => String::new(),
    };
    format!(
        "The profile cannot set {}{effect}",
        enumerate(&plan.unsaved)
    )
}

/// Warns that clients get no writable cache. Saved values reach unsandboxed commands too, so a
/// cache's location is never saved.
fn without_caches(plan: &Plan<'_>) -> Option<String> {
    let view = &plan.inputs.view;
    let is_closed = |client: &&Client| {
        let mut needed = client
            .caches
            .iter()
            .filter(|cache| !cache.is_for_some_versions);
        view.may_run(client) && needed.any(|cache| view.closed_cache(client, cache, None).is_some())
    };
    let stopped = clients::all().find(is_closed)?.title;
    Some(format!(
        "This sandbox cannot run registry-preflight's script, so {stopped} and similar clients get no writable cache."
    ))
}

pub(super) fn describe(view: &SandboxView<'_>, finding: &Finding) -> String {
    let file = finding
        .at
        .file
        .as_ref()
        .map(|file| view.outside.abbreviate(file));
    let variable = finding.at.variable.as_ref().map(|name| format!("${name}"));
    let variable = variable.map(|name| match (finding.id(), &finding.at.host) {
        // That message names the variable itself.
        (Id::TokenUnset, Some(host)) => host.to_string(),
        _ => name,
    });
    let place = file
        .or(variable)
        .unwrap_or_else(|| heading(&finding.heading));
    let (level, id) = (finding.level().name(), finding.id().definition().name);
    format!("  {level}[{id}] {place}: {}", Message::of(finding).problem)
}

/// Joins the lines and checks them for tokens at once, so that no file is changed if the report
/// cannot be printed.
pub(super) fn outcome(lines: &[Line], terminal: Terminal) -> Result<Outcome> {
    let report = lay_out(lines, terminal);
    crate::secret::ensure_no_token(&report)?;
    Ok(Outcome {
        report,
        ..Outcome::default()
    })
}
