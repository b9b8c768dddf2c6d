//! The end of the human report: each fix once, safest first.

use std::collections::BTreeSet;

use owo_colors::Style;

use super::page::Page;
use super::{Report, Verbosity};
use crate::check::{Finding, Fix, FixKind, Focus, Id, REBUILD, REPLACE_USER, Severity};
use crate::plan::dir;
use crate::sandbox::{Edit, describe_edits};
use crate::secret::Host;
use crate::text::enumerate;

/// How many fixes by hand are shown without `-v`.
const MAX_STEPS: usize = 6;

pub(super) fn write(page: &mut Page, report: &Report<'_>, shown: &[&Finding], is_crowded: bool) {
    let loud: Vec<&Finding> = shown
        .iter()
        .copied()
        .filter(|own| own.needs_action())
        .collect();
    let has_run = write_run(page, &loud);
    // One launch is enough advice. `-v` shows the alternatives.
    let shows_all = !has_run || report.verbosity == Verbosity::Verbose;
    if !shows_all {
        write_lasting_leaks(page, &loud);
    }
    let is_open = |finding: &&Finding| {
        shows_all
            || finding
                .fixes
                .first()
                .is_none_or(|fix| fix.kind != FixKind::Run)
    };
    let loud: Vec<&Finding> = loud.into_iter().filter(is_open).collect();
    let fixes: Vec<&Fix> = loud
        .iter()
        .filter_map(|finding| first_without_run(finding))
        .collect();
    let focus = if report.verbosity == Verbosity::Verbose {
        Focus::All
    } else {
        Focus::InUse
    };
    let projects = shows_all && fixes.iter().any(|fix| fix.needs_projection);

    let mut edits = Vec::new();
    let mut projects_hosts: BTreeSet<Host> = BTreeSet::new();
    if projects {
        let needs = report.advice.eval.needs(focus);
        edits = report.advice.eval.running_first(focus).unwrap_or_default();
        edits.extend(needs.edits);
        projects_hosts = needs.projects_hosts;
    }
    // People paste the snippet unread, so it must never grant a file that may hold secrets.
    for fix in fixes.iter().filter(|fix| fix.kind != FixKind::EscapeHatch) {
        edits.extend(fix.edits.iter().cloned());
    }
    for finding in loud
        .iter()
        .filter(|finding| finding.id() == Id::HostBlocked && finding.remarks.is_projects_host)
    {
        projects_hosts.extend(finding.at.host.clone());
    }

    let lead = match (has_run, shows_all) {
        (false, _) => "To fix this,",
        (true, true) => "Or,",
        (true, false) => "For the rest,",
    };
    let by_fix = (shows_all && !edits.is_empty())
        .then(|| fix_command(report, &edits, focus))
        .flatten();
    let has_edits = write_edits(page, report, &edits, lead, by_fix, is_crowded);
    write_projects_hosts(page, &projects_hosts);
    if has_edits
        && !has_run
        && !projects
        && loud.iter().any(|finding| hides_a_registry(report, finding))
    {
        page.gap();
        page.prose(0, "Then run registry-preflight again. It will print a launch command that keeps private installs working.");
    }
    let mut steps = steps(&loud);
    let is_set_up = projects && !has_edits && report.view.outside.exists(report.advice.eval.dir());
    if projects {
        let lead = match (has_edits, has_run) {
            (true, _) => "Then launch with:",
            (false, true) => "Or launch with:",
            (false, false) if is_set_up => {
                "The profile is set up. These warnings apply only when you start the sandbox directly, so launch with:"
            }
            (false, false) => "To fix this, launch with:",
        };
        write_launch(page, report, lead, focus);
        steps.extend(
            report
                .advice
                .eval
                .further_steps(|_| true)
                .into_iter()
                .map(|step| vec![step]),
        );
    }
    write_steps(page, report, &steps, has_run || has_edits || projects);
    if !is_set_up {
        write_escape_hatch(page, &loud);
    }
}

/// Whether the finding's fix hides a file that installs need.
fn hides_a_registry(report: &Report<'_>, finding: &Finding) -> bool {
    let source = finding.at.source.map(|index| &report.view.sources()[index]);
    finding.id() == Id::CredentialExposed
        && first_without_run(finding).is_some_and(|fix| !fix.edits.is_empty())
        && source.is_some_and(|source| source.private_hosts().next().is_some())
}

fn first_without_run(finding: &Finding) -> Option<&Fix> {
    finding.fixes.iter().find(|fix| fix.kind != FixKind::Run)
}

fn write_run(page: &mut Page, findings: &[&Finding]) -> bool {
    let run_of = |finding: &Finding| {
        finding
            .fixes
            .first()
            .filter(|fix| fix.kind == FixKind::Run)
            .cloned()
    };
    let Some(run) = findings.iter().find_map(|finding| run_of(finding)) else {
        return false;
    };
    let fixes_all = findings
        .iter()
        .all(|finding| run_of(finding).is_some() || finding.level() == Severity::Note);
    page.gap();
    page.prose(
        0,
        if fixes_all {
            "To fix this, launch with:"
        } else {
            "To fix some of this, launch with:"
        },
    );
    page.code(2, &run.action);
    page.gap();
    page.prose(0, &run.effect);
    true
}

/// Says how to stop the leaks for good, because `run` hides a file only for its own launch.
fn write_lasting_leaks(page: &mut Page, findings: &[&Finding]) {
    let is_fixed = |finding: &&&Finding| {
        finding
            .fixes
            .first()
            .is_some_and(|fix| fix.kind == FixKind::Run)
    };
    let leaks = findings
        .iter()
        .filter(|finding| finding.id() == Id::CredentialExposed)
        .filter(is_fixed);
    let mut hidings = leaks.filter_map(|leak| leak.fixes.iter().find(|fix| !fix.edits.is_empty()));
    if let Some(first) = hidings.next() {
        let likewise = if hidings.any(|other| other.edits != first.edits) {
            ", and do the same for the other files"
        } else {
            ""
        };
        page.prose(
            0,
            &format!(
                "To protect launches without `run`, {}{likewise}, then run --fix.",
                describe_edits(&first.edits)
            ),
        );
    }
}

/// Writes the edits of the profile, and returns whether there were any. `by_fix` is a `--fix`
/// command that makes them all.
pub(super) fn write_edits(
    page: &mut Page,
    report: &Report<'_>,
    edits: &[Edit],
    mut lead: &str,
    by_fix: Option<String>,
    is_crowded: bool,
) -> bool {
    let mut additions = report.sandbox.snippet(edits);
    let has_additions = !additions.is_empty();
    let label = &report.sandbox.profile_label;

    if has_additions {
        // Pasting only these keys would create a profile that lacks the sandbox's defaults.
        let is_new = report
            .sandbox
            .target
            .start
            .is_some_and(|start| start != "{}");
        let path = report.sandbox.target.path.as_deref().filter(|_| is_new);
        let label = path.map_or(label.clone(), |path| report.view.outside.abbreviate(path));
        let text = match by_fix {
            Some(command) if is_crowded => {
                additions.clear();
                format!("{lead} run `{command}` once. Add -v to see its edits first.")
            }
            Some(command) if is_new => {
                format!(
                    "{lead} run `{command}` once. That creates {label} from the default profile, and adds:"
                )
            }
            Some(command) => format!("{lead} run `{command}` once, or add to {label}:"),
            None if is_new => {
                format!("{lead} create {label} with `registry-preflight --fix`, then add:")
            }
            None => format!("{lead} add to {label}:"),
        };
        page.gap();
        page.prose(0, &text);
        page.gap();
        for line in &additions {
            page.code(2, line);
        }
        lead = "And";
    }

    let mut by_hand = Vec::new();
    for edit in edits {
        if let Edit::Remove(rule) = edit {
            let mut text = describe_edits(std::slice::from_ref(edit));
            if let Some(file) = &rule.file {
                text += &format!(
                    " ({}, line {})",
                    report.view.outside.abbreviate(file),
                    rule.line
                );
            }
            by_hand.push(text);
        } else if let Edit::ByHand(step) = edit.change() {
            by_hand.push(step.clone());
        }
    }
    let mut seen = BTreeSet::new();
    by_hand.retain(|text| seen.insert(text.clone()));
    if !by_hand.is_empty() {
        page.gap();
        page.prose(0, &format!("{lead} do this by hand:"));
        for text in &by_hand {
            page.item(2, "-", Style::new(), text);
        }
    }
    has_additions || !by_hand.is_empty()
}

/// The `--fix` that would make all of these edits.
fn fix_command(report: &Report<'_>, edits: &[Edit], focus: Focus) -> Option<String> {
    let (view, advice) = (report.view, &report.advice.eval);
    let has_file = report.sandbox.target.path.is_some() && !report.is_lint;
    if !has_file || advice.running_first(focus).is_some() || !advice.are_made_by_fix(edits) {
        return None;
    }
    let command = advice.command(focus);
    let mut words = vec!["registry-preflight", "--fix"];
    if advice.dir() != dir::usual_dir(&view.outside) {
        words.extend(["--project", &command.dir]);
    }
    words.extend(
        command
            .options
            .iter()
            .chain(&command.token_options)
            .map(String::as_str),
    );
    Some(words.join(" "))
}

fn write_projects_hosts(page: &mut Page, hosts: &BTreeSet<Host>) {
    if !hosts.is_empty() {
        let names: Vec<&str> = hosts.iter().map(Host::as_str).collect();
        page.gap();
        page.prose(
            0,
            &format!(
                "Only the project's files mention {}. Do not allow a host that you do not know.",
                enumerate(&names)
            ),
        );
    }
}

fn write_launch(page: &mut Page, report: &Report<'_>, lead: &str, focus: Focus) {
    let command = report.advice.eval.command(focus);
    let line = command.launching(report.view.request.shell, &report.advice.wording.launcher);
    page.gap();
    if report.advice.eval.running_first(focus).is_some() {
        page.prose(0, REBUILD);
    } else {
        page.prose(0, lead);
        page.code(2, &line);
    }
    if !command.variables.is_empty() {
        let mut text = format!(
            "First export {}. Use a read-only token, because the sandbox can read it.",
            enumerate(&command.variables)
        );
        if command.asks_for_user {
            text += REPLACE_USER;
        }
        page.gap();
        page.prose(0, &text);
    }
}

/// The fixes to carry out by hand, for each finding that neither an edit nor the advised
/// command fixes.
fn steps(findings: &[&Finding]) -> Vec<Vec<Fix>> {
    let is_step =
        |fix: &Fix| matches!(fix.kind, FixKind::Other | FixKind::Expose) && fix.edits.is_empty();
    let mut seen = BTreeSet::new();
    let mut steps = Vec::new();
    for finding in findings {
        if let Some(first) = first_without_run(finding).filter(|fix| is_step(fix))
            && seen.insert(&first.action)
        {
            steps.push(
                finding
                    .fixes
                    .iter()
                    .filter(|fix| is_step(fix))
                    .cloned()
                    .collect(),
            );
        }
    }
    steps
}

fn write_steps(page: &mut Page, report: &Report<'_>, steps: &[Vec<Fix>], follows_others: bool) {
    if steps.is_empty() {
        return;
    }
    let limit = if report.verbosity == Verbosity::Verbose {
        usize::MAX
    } else {
        MAX_STEPS
    };
    page.gap();
    page.prose(
        0,
        if follows_others {
            "Also:"
        } else {
            "To fix this:"
        },
    );
    let mut seen = BTreeSet::new();
    for ways in steps
        .iter()
        .filter(|ways| seen.insert(&ways[0].action))
        .take(limit)
    {
        for (index, fix) in ways.iter().enumerate() {
            let lead = if index == 0 { "fix:" } else { "or: " };
            if fix.is_command {
                page.code(2, &format!("{lead} {}", fix.action));
            } else {
                page.item(2, lead, Style::new(), &fix.action);
            }
            page.prose(7, &fix.effect);
        }
    }
    if steps.len() > limit {
        page.prose(2, "Add -v to see the rest.");
    }
}

fn write_escape_hatch(page: &mut Page, findings: &[&Finding]) {
    let fixes = findings.iter().flat_map(|finding| &finding.fixes);
    let hatches: Vec<&Fix> = fixes
        .filter(|fix| fix.kind == FixKind::EscapeHatch)
        .collect();
    let Some(first) = hatches.first() else {
        return;
    };
    let has_others = hatches.iter().any(|other| other.action != first.action);
    let likewise = if has_others {
        ", and do the same for the other files"
    } else {
        ""
    };
    page.gap();
    page.prose(
        0,
        &format!(
            "As a last resort, {}{likewise}. {}",
            first.action, first.effect
        ),
    );
}
