//! The report for people: findings by file, each fix once, and one snippet at the end.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use owo_colors::Style;

use super::{Report, Verbosity};
use crate::check::{Finding, Severity};
use crate::sandbox::Edit;
use crate::text::printable;

struct Page {
    text: String,
    is_coloured: bool,
}

impl Page {
    /// Every text passes through here, so that none can steer the terminal.
    fn line(&mut self, indent: usize, (lead, style): (&str, Style), rest: &str) {
        self.text.extend(std::iter::repeat_n(' ', indent));
        match self.is_coloured {
            true => _ = write!(self.text, "{}", style.style(printable(lead))),
            false => self.text += &printable(lead),
        }
        self.text.extend([&printable(rest), "\n"]);
    }

    fn plain(&mut self, indent: usize, text: &str) {
        self.line(indent, ("", Style::new()), text);
    }

    fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    fn heading(&mut self, text: &str) {
        self.gap();
        self.line(0, (text, Style::new().bold()), "");
        self.gap();
    }
}

pub(super) fn render(report: &Report<'_>) -> String {
    let mut page = Page {
        text: String::new(),
        is_coloured: report.is_coloured,
    };
    if report.verbosity == Verbosity::Verbose {
        write_sources(&mut page, report);
    }
    let mut first_seen: HashMap<&str, usize> = HashMap::new();
    let mut findings: Vec<(usize, &Finding)> = report
        .shown()
        .enumerate()
        .map(|(at, finding)| (*first_seen.entry(&finding.heading).or_insert(at), finding))
        .collect();
    findings.sort_by_key(|(group, _)| *group);
    for group in findings.chunk_by(|a, b| a.0 == b.0) {
        page.heading(&group[0].1.heading);
        group
            .chunk_by(|a, b| a.1.fixes == b.1.fixes)
            .for_each(|run| write_findings(&mut page, run));
    }
    write_snippet(&mut page, report);
    if let Some(all_clear) = report.all_clear.filter(|_| {
        report.verbosity > Verbosity::Quiet
            && report
                .findings
                .iter()
                .all(|finding| finding.level() == Severity::Note)
    }) {
        let hidden_notes = report.findings.len() - findings.len();
        page.gap();
        page.line(
            0,
            (all_clear, Style::new().green()),
            &if hidden_notes > 0 {
                format!(" -v shows the notes ({hidden_notes}).")
            } else {
                String::new()
            },
        );
    }
    page.text
}

fn write_sources(page: &mut Page, report: &Report<'_>) {
    let view = report.view;
    page.heading(&format!(
        "Looked at, for {} with {}",
        report.sandbox.name, report.sandbox.profile_label
    ));
    let mut seen = HashSet::new();
    for (_, location) in view
        .inventory
        .tried
        .iter()
        .filter(|(_, location)| seen.insert(&location.path))
    {
        let source = view
            .sources()
            .iter()
            .find(|source| source.path() == Some(&location.path));
        let state = source.map_or("no file ", |source| {
            if view.is_hidden(source) {
                "hidden  "
            } else {
                "readable"
            }
        });
        page.line(
            2,
            (
                state,
                if source.is_some() {
                    Style::new()
                } else {
                    Style::new().dimmed()
                },
            ),
            &format!(" {}", view.outside.abbreviate(&location.path)),
        );
    }
}

/// Findings that have the same fixes, and then those.
fn write_findings(page: &mut Page, findings: &[(usize, &Finding)]) {
    page.gap();
    for (_, finding) in findings {
        let style = match finding.level() {
            Severity::Error => Style::new().red(),
            Severity::Warning => Style::new().yellow(),
            Severity::Note => Style::new().cyan(),
        };
        let place = finding
            .line
            .map(|line| format!(" line {line}:"))
            .unwrap_or_default();
        page.line(
            2,
            (
                &format!(
                    "{}[{}]",
                    finding.level().name(),
                    finding.id.definition().name
                ),
                style.bold(),
            ),
            &format!("{place} {}", finding.subject),
        );
        page.plain(4, &finding.consequence);
    }
    for (index, fix) in findings[0].1.fixes.iter().enumerate() {
        if index == 0 {
            page.gap();
        }
        page.line(
            2,
            (
                if index == 0 { "fix: " } else { "or:  " },
                Style::new().green().bold(),
            ),
            &fix.action,
        );
        fix.effect.lines().for_each(|line| page.plain(7, line));
    }
}

/// Everything that the first fix of each finding takes.
fn write_snippet(page: &mut Page, report: &Report<'_>) {
    let fixes = || {
        report
            .shown()
            .filter(|finding| finding.level() > Severity::Note)
            .filter_map(|finding| finding.fixes.first())
    };
    let mut edits: Vec<Edit> = fixes().flat_map(|fix| fix.edits.iter().cloned()).collect();
    if fixes().any(|fix| fix.needs_projection) {
        edits.splice(0..0, (report.advised_needs)().edits);
    }
    let (additions, label) = (
        report.sandbox.snippet(&edits),
        &report.sandbox.profile_label,
    );
    if !additions.is_empty() {
        page.heading(&format!(
            "For the fix to reach the sandbox, add to {label}:"
        ));
        additions.iter().for_each(|line| page.plain(2, line));
    }
    let mut seen = HashSet::new();
    let removals = edits.iter().filter_map(|edit| {
        if let Edit::Remove(rule) = edit {
            Some(rule)
        } else {
            None
        }
    });
    for (index, rule) in removals
        .filter(|rule| seen.insert((&rule.key, &rule.text)))
        .enumerate()
    {
        if index == 0 {
            page.heading(if additions.is_empty() {
                "For the fix to reach the sandbox, remove:"
            } else {
                "And remove:"
            });
        }
        let place = rule.file.as_ref().map(|file| {
            format!(
                " ({}, line {})",
                report.view.outside.abbreviate(file),
                rule.line
            )
        });
        page.plain(
            2,
            &format!(
                "{} from {}{}",
                rule.text,
                rule.key,
                place.unwrap_or_default()
            ),
        );
    }
}
