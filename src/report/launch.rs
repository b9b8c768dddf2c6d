//! What a launch prints: a line for each problem, and one for its fix.

use owo_colors::Style;

use super::Report;
use super::page::{Page, tag};
use super::wording::{self, Message};
use crate::check::{Finding, Fix, FixKind, Id};
use crate::text::group_by;

/// A wrapper prints its problems at every launch, so the list is kept short.
const MAX_PROBLEMS: usize = 8;

pub(super) fn render(report: &Report<'_>) -> String {
    let is_shown = |finding: &&Finding| {
        report.sets_exit_status(finding)
            || (report.is_relevant(finding)
                && (finding.id() != Id::InstallBlocked || report.plan.is_some()))
    };
    let mut findings: Vec<&Finding> = report.shown().filter(is_shown).collect();
    findings.sort_by_key(|finding| {
        (
            !finding.remarks.is_always_shown,
            std::cmp::Reverse(finding.level()),
        )
    });
    let always = findings
        .iter()
        .filter(|finding| finding.remarks.is_always_shown)
        .count();
    let left_out = findings.split_off(
        findings
            .len()
            .min(always.clamp(MAX_PROBLEMS, 3 * MAX_PROBLEMS)),
    );
    let mut page = Page::new(report.terminal);
    super::online::write(&mut page, report.replies);
    for same_fix in group_by(findings.into_iter(), |finding| fix_line(report, finding)) {
        for finding in &same_fix {
            let (tag, style) = tag(finding);
            page.item(
                0,
                &format!("registry-preflight: {tag}"),
                style,
                &problem(report, finding),
            );
        }
        page.item(
            2,
            "fix:",
            Style::new().green().bold(),
            &fix_line(report, same_fix[0]),
        );
    }
    if !left_out.is_empty() {
        page.prose(
            0,
            &format!(
                "registry-preflight: {} more problems; add -v to see them",
                left_out.len()
            ),
        );
    }
    page.text
}

fn problem(report: &Report<'_>, finding: &Finding) -> String {
    let is_about_its_source = matches!(
        finding.id(),
        Id::MappingHidden
            | Id::CredentialHidden
            | Id::CredentialExposed
            | Id::ClientAborts
            | Id::InstallBlocked
    );
    let place = match (&finding.at.file, finding.at.line) {
        _ if is_about_its_source => return wording::in_one_text(finding),
        (Some(file), Some(line)) => {
            format!("{}, line {line}: ", report.view.outside.abbreviate(file))
        }
        (Some(file), None) => format!("{}: ", report.view.outside.abbreviate(file)),
        (None, _) => String::new(),
    };
    let Message {
        problem,
        consequence,
    } = Message::of(finding);
    format!("{place}{problem}. {consequence}")
}

fn fix_line(report: &Report<'_>, finding: &Finding) -> String {
    let Some(first) = finding.fixes.first() else {
        return String::new();
    };
    let sentence = |fix: &Fix| match fix.kind {
        FixKind::EscapeHatch | FixKind::Expose => format!("{}. {}", fix.action, fix.effect),
        _ if !fix.edits.is_empty() && !fix.is_command => {
            format!("{} ({})", fix.action, report.sandbox.profile_label)
        }
        // On a terminal, what stands between backquotes is not wrapped.
        _ if fix.is_command && report.terminal.width.is_some() => format!("`{}`", fix.action),
        _ => fix.action.to_string(),
    };
    let is_alternative =
        |fix: &&Fix| first.kind == FixKind::Run && fix.kind != FixKind::EscapeHatch;
    match finding.fixes.get(1).filter(is_alternative) {
        Some(second) => format!("launch with `{}`, or: {}", first.action, sentence(second)),
        None => sentence(first),
    }
}
