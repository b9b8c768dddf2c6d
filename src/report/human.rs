//! The report for people: what was checked, the findings by file, and the fixes once.

use std::collections::{BTreeMap, BTreeSet};

use owo_colors::Style;

use super::grouping::{short_heading, state_of_file, write_shared_heading};
use super::page::{Page, tag};
use super::wording::{Message, heading};
use super::{AllClear, Report, Terminal, Verbosity, remedies, state};
use crate::check::{Finding, Id};
use crate::model::{Ecosystem, Place};
use crate::text::enumerate;
use crate::text::group_by;

/// How many findings of one id are shown for one file. `-v` shows them all.
const MAX_ALIKE: usize = 3;

/// The lines and the columns of a screen.
const SCREEN: (usize, usize) = (40, 80);

/// A report that would not fit a screen gives each file one line, so that the fixes stay in view.
pub(super) fn render(report: &Report<'_>) -> String {
    let terminal = Terminal {
        is_coloured: false,
        width: Some(SCREEN.1),
    };
    let files = BTreeSet::from_iter(
        report
            .shown()
            .filter(|finding| report.is_relevant(finding))
            .map(|finding| &finding.heading),
    );
    // Each file takes four lines or more.
    let is_crowded = report.verbosity < Verbosity::Verbose
        && files.len() > 2
        && (files.len() * 4 > SCREEN.0
            || write(
                &Report {
                    terminal,
                    ..*report
                },
                false,
            )
            .lines()
            .count()
                > SCREEN.0);
    write(report, is_crowded)
}

fn write(report: &Report<'_>, is_crowded: bool) -> String {
    let (mut shown, unused): (Vec<&Finding>, Vec<&Finding>) = report
        .shown()
        .partition(|finding| report.is_relevant(finding));
    let is_clear = !report.findings.iter().any(Finding::needs_action);
    let all_clear = report
        .all_clear
        .filter(|_| is_clear && report.verbosity > Verbosity::Quiet);
    if shown.is_empty()
        && unused.is_empty()
        && all_clear.is_none()
        && report.replies.is_empty()
        && report.verbosity < Verbosity::Verbose
    {
        return String::new();
    }

    let mut page = Page::new(report.terminal);
    page.prose(
        0,
        &format!(
            "Checked {} with {}",
            report.sandbox.dialect.title,
            report.sandbox.checked()
        ),
    );
    if report.verbosity == Verbosity::Verbose {
        write_sources(&mut page, report);
    }
    super::online::write(&mut page, report.replies);

    if report.is_lint {
        super::lint::write(&mut page, report, &shown);
    } else {
        shown.sort_by_cached_key(|finding| rank(report, finding));
        let (in_full, mut in_brief): (Vec<&Finding>, Vec<&Finding>) =
            shown.iter().partition(|finding| {
                report.verbosity == Verbosity::Verbose || report.is_in_use(finding)
            });
        let mut groups = group_by(in_full.into_iter(), |finding| &finding.heading);
        let is_of_a_file = |group: &mut Vec<&Finding>| state_of_file(group[0]).is_some();
        if is_crowded {
            in_brief.splice(
                0..0,
                Vec::from_iter(groups.extract_if(.., is_of_a_file).flatten()),
            );
        }
        for group in groups {
            write_file(&mut page, report, &group);
        }
        write_in_brief(&mut page, report, &in_brief);
        write_unused(&mut page, report, &unused, &shown);
        remedies::write(&mut page, report, &shown, is_crowded);
    }
    let verdict = match all_clear {
        Some(AllClear::NothingLost) => {
            "Ready: the sandbox hides no private registry, and can read only the logins that you allowed."
        }
        Some(AllClear::ProfileIsSafe) => {
            "The profile lets the sandbox read none of the files in which clients store logins."
        }
        Some(AllClear::AsPredicted) => {
            "The real sandbox sees these files and variables as predicted."
        }
        Some(AllClear::State) | None => "",
    };
    if all_clear == Some(AllClear::State) {
        state::write(&mut page, report);
    } else if !verdict.is_empty() {
        let sentences = [verdict.to_owned()]
            .into_iter()
            .chain(report.count_of_notes());
        page.gap();
        page.styled(Style::new().green(), &Vec::from_iter(sentences).join(" "));
    }
    if report.all_clear == Some(AllClear::State) {
        state::write_unchecked(&mut page, report);
    }
    page.text
}

/// The sort key of a finding: the project's own files come first, then the ecosystems that the
/// project uses.
fn rank(report: &Report<'_>, finding: &Finding) -> (bool, bool) {
    let source = finding.at.source.map(|index| &report.view.sources()[index]);
    let is_projects = source.is_some_and(|source| source.place == Place::Workdir);
    (!is_projects, !report.is_in_use(finding))
}

fn write_sources(page: &mut Page, report: &Report<'_>) {
    let view = report.view;
    let sources: BTreeMap<_, _> = view
        .sources()
        .iter()
        .rev()
        .map(|source| (source.path(), source))
        .collect();
    let mut seen = BTreeSet::new();
    page.gap();
    for (_, location) in &view.inventory.tried {
        let state = match sources.get(&Some(&location.path)) {
            Some(source) if view.is_hidden(source) => "hidden  ",
            Some(_) => "readable",
            None => "no file ",
        };
        if seen.insert(&location.path) {
            page.code(
                2,
                &format!("{state} {}", view.outside.abbreviate(&location.path)),
            );
        }
    }
}

fn write_file(page: &mut Page, report: &Report<'_>, findings: &[&Finding]) {
    page.gap();
    page.styled(Style::new().bold(), &heading(&findings[0].heading));
    let limit = if report.verbosity == Verbosity::Verbose {
        usize::MAX
    } else {
        MAX_ALIKE
    };
    for alike in group_by(findings.iter().copied(), |finding| {
        (finding.id(), Message::of(finding).consequence)
    }) {
        for finding in alike.iter().take(limit) {
            let (tag, style) = tag(finding);
            let place = finding
                .at
                .line
                .map(|line| format!("line {line}: "))
                .unwrap_or_default();
            page.item(
                2,
                &tag,
                style,
                &format!("{place}{}", Message::of(finding).problem),
            );
        }
        if alike.len() > limit {
            page.prose(
                2,
                &format!(
                    "and {} more like these, which -v shows",
                    alike.len() - limit
                ),
            );
        }
        page.prose(4, &Message::of(alike[0]).consequence);
    }
}

/// Writes one line for each file, and then explains each id once. This is for a crowded report,
/// and for the leaks of ecosystems that the project does not use.
fn write_in_brief(page: &mut Page, report: &Report<'_>, findings: &[&Finding]) {
    let files = group_by(findings.iter().copied(), |finding| &finding.heading);
    if let [only] = &files[..] {
        return write_file(page, report, only);
    }
    for alike in group_by(files.iter(), |in_file| state_of_file(in_file[0])) {
        page.gap();
        write_shared_heading(page, alike[0][0]);
        for in_file in alike {
            let tags = group_by(in_file.iter(), |finding| tag(finding).0);
            let tags = Vec::from_iter(tags.iter().map(|same| tag(same[0])));
            let hosts = Vec::from_iter(BTreeSet::from_iter(
                in_file
                    .iter()
                    .filter_map(|finding| finding.at.host.as_ref()),
            ));
            // For these ids the host is enough detail. Any other id needs its full problem.
            let is_usual = |id: Id| {
                matches!(
                    id,
                    Id::MappingHidden
                        | Id::CredentialHidden
                        | Id::CredentialExposed
                        | Id::HostBlocked
                )
            };
            let detail = match (
                in_file.iter().find(|finding| !is_usual(finding.id())),
                &hosts[..],
            ) {
                (Some(finding), _) => Message::of(finding).problem,
                (_, []) => String::new(),
                (_, [only]) => only.to_string(),
                (_, [first, ..]) => format!("{first} and {} more", hosts.len() - 1),
            };
            let names = Vec::from_iter(tags.iter().map(|(name, _)| name.as_str())).join(" ");
            page.marked(
                2,
                &format!("{}: {names} {detail}", short_heading(in_file[0])),
                &tags,
            );
        }
    }
    page.gap();
    for alike in group_by(findings.iter(), |finding| finding.id()) {
        let id = alike[0].id();
        let first = Message::of(alike[0]).consequence;
        let meaning = match id {
            _ if alike
                .iter()
                .all(|finding| Message::of(finding).consequence == first) =>
            {
                &first
            }
            Id::MappingHidden => {
                "Installs will get a 404, or a stranger's public package of the same name."
            }
            _ => id.definition().summary,
        };
        page.item(
            0,
            &format!("{}:", id.definition().name),
            tag(alike[0]).1,
            meaning,
        );
    }
}

fn write_unused(page: &mut Page, report: &Report<'_>, unused: &[&Finding], shown: &[&Finding]) {
    if unused.is_empty() {
        return;
    }
    let mut hosts: BTreeMap<Ecosystem, BTreeSet<_>> = BTreeMap::new();
    for finding in unused {
        if let Some(&ecosystem) = finding.at.ecosystems.first() {
            hosts.entry(ecosystem).or_default().extend(&finding.at.host);
        }
    }
    let counted = hosts.iter().map(|(ecosystem, hosts)| match hosts.len() {
        0 => ecosystem.name().to_owned(),
        count => format!("{} ({count})", ecosystem.name()),
    });
    let list = counted.collect::<Vec<String>>().join(", ");
    let is_hidden =
        |finding: &&Finding| matches!(finding.id(), Id::MappingHidden | Id::CredentialHidden);
    let state = if unused.iter().any(is_hidden) {
        "hidden"
    } else {
        "affected"
    };
    let mut text =
        format!("Also {state}, but not used by this project: {list}. Add -v to see them.");

    if !shown.iter().any(|finding| report.sets_exit_status(finding)) {
        let failing = unused
            .iter()
            .filter(|finding| report.sets_exit_status(finding));
        let ids: BTreeSet<&str> = failing
            .map(|finding| finding.id().definition().name)
            .collect();
        if !ids.is_empty() {
            let ids = enumerate(&Vec::from_iter(ids));
            text += &format!(
                " Their findings ({ids}) make the exit status 1. Use --only to leave them out."
            );
        }
    }
    page.gap();
    page.prose(0, &text);
}

impl Report<'_> {
    /// The sentence that points to the notes, where they are not shown.
    pub(super) fn count_of_notes(&self) -> Option<String> {
        let has_unshown = self.verbosity < Verbosity::Verbose && !self.findings.is_empty();
        has_unshown.then(|| format!("Add -v to see the notes ({}).", self.findings.len()))
    }
}
