//! `--fix` saves a plan in the user's own profile, and `--fix --undo` takes it out again.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Setup;
use super::analysis::{Analysis, Outcome, without_tokens};
use super::launch::ensure_logins_exist;
use crate::apply::fix::Rewrite;
use crate::apply::{session, writer};
use crate::check::{Advice, Finding, Focus, Id, REBUILD, Severity};
use crate::clients;
use crate::model::Client;
use crate::plan::{Inputs, Plan, Purpose};
use crate::projection::{SandboxView, dir};
use crate::sandbox::{Edit, Passage, Sandbox, describe_edits};
use crate::scan::Trust;
use crate::text::quote::Shell;
use crate::text::{enumerate, printable};

const WITH_HOOK: &str =
    "Launch as usual, also from an editor. The hook keeps up with your registry files.";

/// What a plan for `--fix` comes to.
struct Saving {
    edits: Vec<Edit>,
    /// The steps in other files, which `--fix` does not edit.
    by_hand: Vec<Edit>,
    hidden: Vec<String>,
    /// How to launch afterwards.
    launch: Vec<String>,
}

impl Analysis<'_> {
    pub(super) fn fix(&self) -> Result<Outcome> {
        let Setup {
            options,
            machine,
            sandbox,
            ..
        } = self.setup;
        let Some(mut rewrite) = Rewrite::of(sandbox, machine, options.profile.is_some())? else {
            return self.without_a_file();
        };
        if options.undoes {
            return self.undo(rewrite);
        }
        // Variables and hooks are planned afresh. Hosts and grants add up from one run to the next.
        rewrite.take_out_earlier(|keys| {
            keys.iter()
                .any(|key| ["set", "set_vars", "hooks"].contains(&key.as_str()))
        })?;
        let saving = self.scan(
            &sandbox.with_profile(machine, &rewrite.text)?,
            |inputs, trust| self.saving(inputs, trust),
        )?;
        rewrite.apply(&saving.edits)?;

        let fixed = sandbox.with_profile(machine, &rewrite.text)?;
        self.scan(&fixed, |inputs, _| {
            let plan = self.plan(self.after_fix(inputs))?;
            let view = &plan.view();
            let mut lines = if rewrite.has_changes() {
                rewrite.diff()?
            } else {
                Vec::new()
            };
            if !options.is_dry {
                lines.extend(summary(&rewrite, &saving));
                lines.extend(steps_by_hand(&saving));
                lines.extend(self.left_undone(&plan));
            }
            let outcome = outcome(view, &lines)?;
            if self.writes {
                if rewrite.has_changes() {
                    rewrite.write(machine)?;
                }
                // A dev container's own command writes its folder, which the project's file names.
                if plan.abilities.initializer.is_none() {
                    writer::write(view, &plan.projection)?;
                }
            }
            Ok(outcome)
        })
    }

    fn saving(&self, mut inputs: Inputs<'_>, trust: &Trust<'_>) -> Result<Saving> {
        let abilities = inputs.sandbox.abilities();
        if abilities.initializer.is_some() {
            let (edits, by_hand): (Vec<Edit>, Vec<Edit>) = self
                .devcontainer_edits(inputs)?
                .into_iter()
                .partition(Edit::is_addition);
            return Ok(Saving {
                edits,
                by_hand,
                hidden: Vec::new(),
                launch: vec![REBUILD.to_owned()],
            });
        }
        // No proxy setting is saved, and `run` lets an exposed login in by itself where it takes an overlay.
        inputs.choices.login.clear();
        if abilities.takes_overlay {
            inputs.choices.expose.clear();
        }
        inputs.choices.hook = self.hook_command(&inputs, trust);
        let plan = self.plan(inputs)?;
        ensure_logins_exist(&plan)?;
        let hidden = plan
            .overlay
            .hidden()
            .into_iter()
            .map(|file| self.setup.machine.abbreviate(&file));
        Ok(Saving {
            edits: plan.edits(),
            by_hand: Vec::new(),
            hidden: hidden.collect(),
            launch: self.how_to_launch(&plan),
        })
    }

    /// With the program gone, the command does nothing, and the agent starts as it did before.
    fn hook_command(&self, inputs: &Inputs<'_>, trust: &Trust<'_>) -> Option<String> {
        let Setup {
            options,
            machine,
            sandbox,
            ..
        } = self.setup;
        sandbox
            .dialect
            .program
            .hook
            .as_ref()
            .filter(|_| inputs.sandbox.abilities().without_hooks.is_none())?;
        let word = |text: &str| Shell::Posix.word(text);
        let program = word(session::own_program(machine, trust)?.to_str()?);
        let mut words = vec![format!(
            "test ! -x {program} || {program} hook --sandbox {}",
            sandbox.name
        )];
        let dir = inputs.view.request.dir;
        words.extend(
            (dir != dir::usual_dir(&inputs.view.outside, clients::ALL))
                .then(|| format!("--project {}", word(&dir.to_string_lossy()))),
        );
        words.extend(options.repeated_for_hook.iter().cloned());
        let given = inputs.tokens.iter().filter(|token| !token.is_configured);
        words.extend(given.map(|token| {
            format!(
                "--token {}",
                word(&format!("{}={}", token.place(), token.variable))
            )
        }));
        Some(words.join(" "))
    }

    /// The launch that follows: one with no prefix, or for `--expose` one through `run`.
    fn after_fix<'a>(&self, mut inputs: Inputs<'a>) -> Inputs<'a> {
        inputs.purpose = Purpose::Saved;
        inputs.choices.login.clear();
        inputs.choices.expose.clear();
        self.with_saved_tokens(&inputs).unwrap_or(inputs)
    }

    fn how_to_launch(&self, plan: &Plan<'_>) -> Vec<String> {
        let (view, abilities) = (&plan.inputs.view, &plan.abilities);
        let wording = self.wording(view);
        let command = |lead: &str, line: String| {
            vec![format!("{lead} with:"), String::new(), format!("  {line}")]
        };
        let exposed: BTreeSet<&str> = plan
            .logins
            .iter()
            .filter(|login| login.asked.is_some() && login.given.is_none())
            .map(|login| login.host.as_str())
            .collect();
        let exposing: String = exposed
            .iter()
            .map(|host| format!("--expose {} ", view.request.shell.word(host)))
            .collect();
        let by_run = format!("registry-preflight run {exposing}{}", wording.launcher);
        let has_hook = plan.overlay.hook.is_some() || abilities.has_hook;
        match abilities.from_profile {
            _ if !exposed.is_empty() => command("Launch", by_run),
            Passage::SessionHook if has_hook => vec![WITH_HOOK.to_owned()],
            Passage::ShellStartup if has_hook && plan.overlay.script.is_some() => {
                vec![WITH_HOOK.to_owned()]
            }
            Passage::SessionHook => command(
                "No hook was added, since the sandbox can write this program's folder. Install it elsewhere, or launch",
                by_run,
            ),
            Passage::Environment if let Some(why) = &abilities.without_hooks => {
                command(&format!("No hook was added, since {why}. Launch"), by_run)
            }
            Passage::Environment => {
                let advice = Advice::new(plan.inputs.clone(), view.request.dir, &wording);
                command(
                    "Launch",
                    advice
                        .command(Focus::InUse)
                        .launching(view.request.shell, &wording.launcher),
                )
            }
            _ => {
                let mut lines = vec!["Launch as usual, also from an editor. Run --fix again when your registry files change.".to_owned()];
                let why = abilities.without_hooks.iter();
                lines.extend(
                    why.map(|why| format!("No hook will do that or show warnings, since {why}.")),
                );
                lines.extend(without_caches(plan));
                if !plan.unsaved.is_empty() {
                    lines.extend(command(
                        &format!("{}. For that, launch", without_lists(plan)),
                        by_run,
                    ));
                }
                lines
            }
        }
    }

    fn left_undone(&self, plan: &Plan<'_>) -> Vec<String> {
        let (view, wording) = (&plan.view(), self.wording(&plan.inputs.view));
        let mut findings = self.check(view, Some(plan), &Advice::of_launch(plan, &wording));
        // `run --expose` brings those logins.
        let exposed = &self.setup.options.expose;
        let is_exposed = |finding: &Finding| {
            let mut places = exposed.iter().map(|selector| selector.place.as_ref());
            finding.is_about_a_missing_login()
                && places
                    .any(|place| place.is_none_or(|(host, _)| Some(host) == finding.host.as_ref()))
        };
        findings.retain(|finding| {
            (finding.level() > Severity::Note || finding.id == Id::InstallBlocked)
                && (plan.abilities.takes_overlay || !is_exposed(finding))
        });
        let mut seen = BTreeSet::new();
        let mut lines = Vec::from_iter(
            findings
                .iter()
                .map(|finding| describe(view, finding))
                .filter(|line| seen.insert(line.clone())),
        );
        if !lines.is_empty() {
            lines.splice(
                0..0,
                [
                    String::new(),
                    "Left undone, since only you can decide it. Run without --fix for the ways:"
                        .to_owned(),
                ],
            );
        }
        lines
    }

    fn undo(&self, mut rewrite: Rewrite) -> Result<Outcome> {
        let Setup {
            options,
            machine,
            sandbox,
            ..
        } = self.setup;
        rewrite.undo()?;
        let label = rewrite.label();
        let mut lines = if rewrite.has_changes() {
            rewrite.diff()?
        } else {
            Vec::new()
        };
        match (rewrite.has_changes(), rewrite.removes_file()) {
            _ if options.is_dry => {}
            (false, _) => lines.push(format!("Nothing to undo in {label}.")),
            (true, true) => lines.extend([
                String::new(),
                format!("Removed {label}, which --fix had made."),
            ]),
            (true, false) => lines.extend([
                String::new(),
                format!("Took out of {label} what --fix had added."),
            ]),
        }
        let outcome = self.scan(sandbox, |inputs, _| outcome(&inputs.view, &lines))?;
        if self.writes {
            rewrite.write(machine)?;
        }
        Ok(outcome)
    }

    fn without_a_file(&self) -> Result<Outcome> {
        let sandbox: &Sandbox = &self.setup.sandbox;
        self.scan(sandbox, |inputs, trust| {
            let label = &sandbox.profile_label;
            let mut lines = vec![format!("Nothing was changed: --fix edits only a file of your own, and the changes belong in {label}.")];
            if !self.setup.options.undoes {
                let saving = self.saving(inputs.clone(), trust)?;
                let snippet = sandbox.snippet(&saving.edits);
                lines.extend((!snippet.is_empty()).then(String::new));
                lines.extend(snippet.iter().map(|line| format!("  {line}")));
                lines.extend(steps_by_hand(&saving));
                lines.extend(self.left_undone(&self.plan(self.after_fix(inputs.clone()))?));
            }
            outcome(&inputs.view, &lines)
        })
    }
}

fn without_lists(plan: &Plan<'_>) -> String {
    let files = plan.projection.files.iter();
    let wrapped = Vec::from_iter(files.filter_map(|file| file.name.strip_prefix("bin/")));
    let effect = match wrapped[..] {
        [] => String::new(),
        _ => format!(", so {} may miss your registries", enumerate(&wrapped)),
    };
    format!(
        "The profile cannot set {}{effect}",
        enumerate(&plan.unsaved)
    )
}

/// Saved values reach unsandboxed commands too, so none of them is the location of a cache.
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
        "No script of registry-preflight can run in this sandbox, so {stopped} and similar clients get no cache that they can write."
    ))
}

fn summary(rewrite: &Rewrite, saving: &Saving) -> Vec<String> {
    if !rewrite.has_changes() {
        return vec![format!("Nothing to change in {}.", rewrite.label())];
    }
    let mut lines = vec![
        String::new(),
        format!(
            "Changed {}. `registry-preflight --fix --undo` takes that back.",
            rewrite.label()
        ),
    ];
    if !saving.hidden.is_empty() {
        lines.push(format!(
            "It hides {}, so launches need the token's variable from now on.",
            enumerate(&saving.hidden)
        ));
    }
    [lines, saving.launch.clone()].concat()
}

fn steps_by_hand(saving: &Saving) -> Vec<String> {
    let steps = saving.by_hand.chunks(1).map(describe_edits);
    let mut lines = Vec::from_iter(steps.map(|step| format!("  {step}")));
    if !lines.is_empty() {
        lines.splice(
            0..0,
            [String::new(), "First make these edits by hand:".to_owned()],
        );
    }
    lines
}

fn describe(view: &SandboxView<'_>, finding: &Finding) -> String {
    let file = finding
        .file
        .as_ref()
        .map(|file| view.outside.abbreviate(file));
    let variable = finding.variable.as_ref().map(|name| format!("${name}"));
    let place = match file.or(variable) {
        Some(place) => format!("{place}:"),
        None => format!("{}:", finding.heading),
    };
    let (level, id) = (finding.level().name(), finding.id.definition().name);
    format!("  {level}[{id}] {place} {}", finding.subject)
}

fn outcome(view: &SandboxView<'_>, lines: &[String]) -> Result<Outcome> {
    let report = lines
        .iter()
        .map(|line| printable(&line.replace('\t', "    ")).into_owned() + "\n")
        .collect();
    Ok(Outcome {
        report: without_tokens(view, report)?,
        ..Outcome::default()
    })
}
