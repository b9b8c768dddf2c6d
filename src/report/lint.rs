//! The human report of `--profile-only`, with one line for each ecosystem. It assumes that a
//! team shares the profile, and that some members may not have this tool.

use owo_colors::Style;

use super::grouping::{short_heading, state_of_file, write_shared_heading};
use super::page::{Page, tag};
use super::wording::{Message, heading};
use super::{Report, Verbosity, remedies};
use crate::check::{Finding, Id, Severity};
use crate::sandbox::{Edit, session_hook};
use crate::text::group_by;

/// A shared hook has a full path, because a project's folders may be on `PATH`.
const SHARED_PROGRAM: &str = "/usr/local/bin/registry-preflight";

const SHARED_DENIALS: &str = "Do not simply hide these files in a shared profile. They also say where private packages come from, so anyone who launches without registry-preflight could install a stranger's public package instead. Have each member run this, with their registry as HOST and a read-only token in the variable VAR:";

const FURTHER: &str = "Once every member has registry-preflight, add -v to get the deny rules for this profile. Use --only to lint just the ecosystems that you use.";

pub(super) fn write(page: &mut Page, report: &Report<'_>, findings: &[&Finding]) {
    for alike in group_by(findings.iter().copied(), |own| {
        (own.level(), own.id(), state_of_file(own))
    }) {
        write_cause(page, &alike);
    }
    let (leaks, others): (Vec<&Finding>, Vec<&Finding>) = findings.iter().partition(|finding| {
        finding.id() == Id::CredentialExposed && finding.level() > Severity::Note
    });
    remedies::write(page, report, &others, false);
    if leaks.is_empty() {
        return;
    }
    page.gap();
    page.prose(0, SHARED_DENIALS);
    page.gap();
    let name = report.sandbox.name;
    page.code(
        2,
        &format!("registry-preflight --fix --sandbox {name} --token HOST=VAR"),
    );
    page.gap();
    match report.verbosity {
        Verbosity::Verbose => write_shared_edits(page, report, &leaks),
        _ => page.prose(0, FURTHER),
    }
}

fn write_cause(page: &mut Page, alike: &[&Finding]) {
    let (tag, style) = tag(alike[0]);
    page.gap();
    if let [only] = alike {
        page.styled(Style::new().bold(), &heading(&only.heading));
        page.item(2, &tag, style, &Message::of(only).problem);
    } else {
        write_shared_heading(page, alike[0]);
        for files in group_by(alike.iter().copied(), |finding| &finding.at.ecosystems) {
            page.item(2, &tag, style, &line_of_ecosystem(&files));
        }
    }
    page.prose(4, &Message::of(alike[0]).consequence);
}

fn line_of_ecosystem(files: &[&Finding]) -> String {
    let names = Vec::from_iter(files.iter().map(|finding| short_heading(finding)));
    let ecosystem = files[0]
        .at
        .ecosystems
        .first()
        .map_or("", |ecosystem| ecosystem.name());
    format!("{ecosystem}: {}", names.join(", "))
}

/// Writes the deny rules, and the hook too if that is enough to keep installs working.
fn write_shared_edits(page: &mut Page, report: &Report<'_>, leaks: &[&Finding]) {
    let fixes = leaks.iter().flat_map(|leak| &leak.fixes);
    let mut edits: Vec<Edit> = fixes.flat_map(|fix| fix.edits.iter().cloned()).collect();
    let hook = report.sandbox.dialect.program.hook.as_ref();
    let lead = if hook.is_some_and(|hook| hook.script_file.is_some()) {
        let command = format!("{SHARED_PROGRAM} hook --sandbox {}", report.sandbox.name);
        edits
            .extend((!report.sandbox.facts.has_hook()).then(|| session_hook::installing(&command)));
        format!("Once every member has {SHARED_PROGRAM},")
    } else {
        "Once every member launches with registry-preflight, or runs --fix afterwards,".to_owned()
    };
    remedies::write_edits(page, report, &edits, &lead, None, false);
}
