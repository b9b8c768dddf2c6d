//! `--fix`, from the first look to the text that it prints.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::analysis::Analysis;
use crate::apply::fix::Rewrite;
use crate::check::{self, Advice, Context, Finding, Severity, repairs};
use crate::plan::{Plan, Premise, SandboxView};
use crate::sandbox::{Edit, Sandbox};
use crate::secret::Host;
use crate::text::{enumerate, printable};

/// Hiding a file makes a projection needed, and that may need a grant.
const MOST_ROUNDS: usize = 6;

/// What a look at the machine finds under one version of the profile.
#[derive(Default)]
struct Look {
    edits: Vec<Edit>,
    leaking: Vec<String>,
    /// The findings of a launch with `--project`.
    left: Vec<String>,
    launch: String,
}

pub fn run(analysis: &Analysis<'_>, more_hosts: &[Host], is_dry_run: bool) -> Result<String> {
    let Analysis {
        machine,
        sandbox,
        options,
        ..
    } = *analysis;
    let mut look = look_under(analysis, sandbox, more_hosts)?;
    let Some(mut rewrite) = Rewrite::of(sandbox, machine, options.profile.is_some())? else {
        return Ok(text(without_a_file(sandbox, &look)));
    };
    let mut hidden = look.leaking.clone();
    for _ in 0..MOST_ROUNDS {
        if look.edits.is_empty() {
            break;
        }
        rewrite.apply(&look.edits)?;
        look = look_under(
            analysis,
            &sandbox.with_profile(machine, &rewrite.text)?,
            more_hosts,
        )?;
    }
    if !look.edits.is_empty() {
        bail!(
            "the changes to {} do not come to an end, so nothing was changed",
            rewrite.label()
        );
    }

    hidden.retain(|file| !look.leaking.contains(file));
    let mut lines = Vec::new();
    if rewrite.has_changes() {
        lines = rewrite.diff()?;
    }
    if is_dry_run {
        return Ok(text(lines));
    }
    if rewrite.has_changes() {
        rewrite.write(machine)?;
        lines.extend([String::new(), format!("Changed {}.", rewrite.label())]);
        if !hidden.is_empty() {
            lines.push(format!(
                "It now hides {}, so launches need registry-preflight from now on.",
                enumerate(&hidden)
            ));
        }
        lines.extend([
            "Launch with:".to_owned(),
            String::new(),
            format!("  {}", look.launch),
        ]);
    } else {
        lines.push(format!("Nothing to change in {}.", rewrite.label()));
    }
    lines.extend(left_undone(&look));
    Ok(text(lines))
}

fn look_under(analysis: &Analysis<'_>, sandbox: &Sandbox, more_hosts: &[Host]) -> Result<Look> {
    let mut look = Look::default();
    let analysis = Analysis {
        sandbox,
        dir: analysis.dir.clone(),
        ..*analysis
    };
    analysis.run(&mut |view, _, _| {
        look = Look::of(&analysis, view, more_hosts);
        Ok(Vec::new())
    })?;
    Ok(look)
}

impl Look {
    fn of(analysis: &Analysis<'_>, view: &SandboxView<'_>, more_hosts: &[Host]) -> Self {
        let Analysis {
            machine,
            sandbox,
            options,
            ..
        } = *analysis;
        let advice = Advice::new(view, view.request.dir, &options.repeated);
        let plan = Plan::new(view, Premise::default());
        let context = Context {
            view,
            projection: Some(&plan),
            advice: &advice,
            skips_notes: false,
        };

        let hiding = repairs::hiding_leaks(&context);
        let mut look = Self {
            edits: sandbox.edits_for(machine, &hiding),
            ..Self::default()
        };
        for source in view.sources().iter().filter(|source| view.leaks(source)) {
            look.leaking
                .extend(source.path().map(|path| machine.abbreviate(path)));
        }
        if look.edits.is_empty() {
            let wished = Plan::new(
                view,
                Premise {
                    tokens_arrive: true,
                    ..Premise::default()
                },
            );
            look.edits =
                sandbox.edits_for(machine, &repairs::delivering(view, &wished, more_hosts));
        }

        let mut seen = BTreeSet::new();
        for finding in check::run(&context) {
            if finding.level() > Severity::Note && !options.ignores(&finding) {
                look.left.extend(
                    Some(describe(view, &finding)).filter(|line| seen.insert(line.clone())),
                );
            }
        }
        let launcher: Vec<String> = sandbox
            .usual_launcher()
            .iter()
            .map(|word| view.shown_path(word.as_ref()))
            .collect();
        look.launch = advice
            .command(check::Focus::InUse)
            .launching(view.request.shell, &launcher.join(" "));
        look
    }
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

fn text(lines: Vec<String>) -> String {
    lines
        .iter()
        .map(|line| format!("{}\n", printable(&line.replace('\t', "    "))))
        .collect()
}
