//! `--fix`, from the first look to the text that it prints.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};

use super::Setup;
use super::analysis::{Analysis, Outcome};
use crate::apply::fix::Rewrite;
use crate::apply::run::{Attempt, Rehearsal};
use crate::check::{self, Advice, Context, Finding, Focus, Severity, repairs};
use crate::projection::logins::Wish;
use crate::projection::{Assumptions, Projection, SandboxView};
use crate::sandbox::{Edit, Overlay, Sandbox};
use crate::text::{enumerate, printable};

/// Hiding a file makes a projection needed, and that may need a grant.
const MOST_ROUNDS: usize = 6;

/// What a look at the machine finds under one version of the profile.
struct Look {
    edits: Vec<Edit>,
    leaking: Vec<String>,
    /// The findings of a launch with `--project`.
    left: Vec<String>,
    launch: String,
}

impl Analysis<'_> {
    pub(super) fn fix(&self, view: &SandboxView<'_>) -> Result<Outcome> {
        let Setup {
            options,
            machine,
            sandbox,
            ..
        } = self.setup;
        let first = self.look(sandbox, view)?;
        let Some(mut rewrite) = Rewrite::of(sandbox, machine, options.profile.is_some())? else {
            return conclude(view, without_a_file(sandbox, &first));
        };
        let mut hidden = first.leaking.clone();
        let last = self.settle(&mut rewrite, first)?;
        hidden.retain(|file| !last.leaking.contains(file));

        let mut lines = if rewrite.has_changes() {
            rewrite.diff()?
        } else {
            Vec::new()
        };
        if options.is_dry {
            return conclude(view, lines);
        }
        if rewrite.has_changes() {
            lines.extend([String::new(), format!("Changed {}.", rewrite.label())]);
            if !hidden.is_empty() {
                lines.push(format!(
                    "It hides {}, so launches need registry-preflight from now on.",
                    enumerate(&hidden)
                ));
            }
            lines.extend([
                "Launch with:".to_owned(),
                String::new(),
                format!("  {}", last.launch),
            ]);
        } else {
            lines.push(format!("Nothing to change in {}.", rewrite.label()));
        }
        lines.extend(left_undone(&last));
        let outcome = conclude(view, lines)?;
        if rewrite.has_changes() && self.writes {
            rewrite.write(machine)?;
        }
        Ok(outcome)
    }

    /// Edits the text until a look under it asks for nothing more, so that a second `--fix` will not either.
    fn settle(&self, rewrite: &mut Rewrite, mut look: Look) -> Result<Look> {
        let Setup {
            machine, sandbox, ..
        } = self.setup;
        for _ in 0..MOST_ROUNDS {
            if look.edits.is_empty() {
                return Ok(look);
            }
            rewrite.apply(&look.edits)?;
            let edited = sandbox.with_profile(machine, &rewrite.text)?;
            look = self.survey(&edited, |view, _| self.look(&edited, view))?;
        }
        bail!(
            "the changes to {} do not come to an end, so nothing was changed",
            rewrite.label()
        )
    }

    fn look(&self, sandbox: &Sandbox, view: &SandboxView<'_>) -> Result<Look> {
        let Setup {
            options, machine, ..
        } = self.setup;
        let advice = Advice::new(view, view.request.dir, &options.repeated);
        let plan = Projection::new(view, Assumptions::default());
        let context = Context {
            view,
            projection: Some(&plan),
            advice: &advice,
            skips_notes: false,
        };

        let mut edits = sandbox.edits_for(machine, &repairs::hiding_leaks(&context));
        if edits.is_empty() {
            let wished = Projection::new(
                view,
                Assumptions {
                    tokens_arrive: true,
                    ..Assumptions::default()
                },
            );
            edits = sandbox.edits_for(
                machine,
                &repairs::delivering(view, &wished, &options.allowed_hosts),
            );
        }
        let leaks = view.sources().iter().filter(|source| view.leaks(source));
        let mut findings = check::run(&context);
        let mut words = sandbox.usual_launcher();
        for word in &mut words {
            *word = view.shown_path(word.as_ref());
        }
        let mut launch = advice
            .command(Focus::InUse)
            .launching(view.request.shell, &words.join(" "));

        // Where `run` can add nothing to the profile, the variables of `--expose` have to be in it.
        if !options.expose.is_empty() && !sandbox.takes_overlay() {
            let mut rehearsal = Rehearsal::new(
                machine,
                sandbox,
                view,
                self.wishes(view),
                &options.allowed_hosts,
            );
            self.ensure_logins_exist(&rehearsal.logins)?;
            let attempt = rehearsal.settle()?;
            if edits.is_empty() {
                edits = sandbox.edits_for(machine, &exposing(&attempt, &rehearsal));
            }
            launch = format!(
                "registry-preflight run {}{}",
                exposed_hosts(&rehearsal, view),
                words.join(" ")
            );
            findings = attempt.findings;
        }

        findings.retain(|finding| finding.level() > Severity::Note && !options.ignores(finding));
        let mut left: Vec<String> = findings
            .iter()
            .map(|finding| describe(view, finding))
            .collect();
        let mut seen = BTreeSet::new();
        left.retain(|line| seen.insert(line.clone()));

        Ok(Look {
            edits,
            leaking: leaks
                .filter_map(|source| Some(machine.abbreviate(source.path()?)))
                .collect(),
            left,
            launch,
        })
    }
}

/// The variables in which `run` would hand the logins over. Its exports follow from those.
fn exposing(attempt: &Attempt, rehearsal: &Rehearsal<'_>) -> Overlay {
    let view = attempt.view(rehearsal);
    let plan = Projection::new(
        &view,
        Assumptions {
            tokens_arrive: true,
            ..Assumptions::default()
        },
    );
    repairs::delivering(&view, &plan, &attempt.overlay.hosts)
}

fn exposed_hosts(rehearsal: &Rehearsal<'_>, view: &SandboxView<'_>) -> String {
    let exposed = rehearsal
        .logins
        .iter()
        .filter(|login| login.wish == Wish::Expose && login.given.is_none());
    let hosts: BTreeSet<&str> = exposed.map(|login| login.host.as_str()).collect();
    hosts
        .into_iter()
        .map(|host| format!("--expose {} ", view.request.shell.word(host)))
        .collect()
}

fn describe(view: &SandboxView<'_>, finding: &Finding) -> String {
    let place = finding
        .file
        .as_ref()
        .map(|file| format!(" {}:", view.outside.abbreviate(file)));
    let (level, id) = (finding.level().name(), finding.id.definition().name);
    format!(
        "  {level}[{id}]{} {}",
        place.unwrap_or_default(),
        finding.subject
    )
}

fn left_undone(look: &Look) -> Vec<String> {
    if look.left.is_empty() {
        return Vec::new();
    }
    let lead = "Left undone, since only you can decide it. Run without --fix for the ways:";
    [vec![String::new(), lead.to_owned()], look.left.clone()].concat()
}

fn without_a_file(sandbox: &Sandbox, look: &Look) -> Vec<String> {
    let label = &sandbox.profile_label;
    let mut lines = vec![format!(
        "Nothing was changed: --fix edits only a file of your own, and the changes belong in {label}."
    )];
    let snippet = sandbox.snippet(&look.edits);
    if !snippet.is_empty() {
        lines.push(String::new());
        lines.extend(snippet.iter().map(|line| format!("  {line}")));
    }
    lines.extend(left_undone(look));
    lines
}

fn conclude(view: &SandboxView<'_>, lines: Vec<String>) -> Result<Outcome> {
    let mut report = String::new();
    for line in lines {
        report += &printable(&line.replace('\t', "    "));
        report.push('\n');
    }
    ensure!(
        !view.inventory.guard.finds_token_in(&report),
        "the diff would show one of your tokens, so nothing was changed"
    );
    Ok(Outcome {
        report,
        ..Outcome::default()
    })
}
