//! What `run --dry-run` shows: the command, the overlay, and each login's route.

use owo_colors::Style;

use super::page::Page;
use super::{Report, launch};
use crate::projection::logins::Presence;
use crate::sandbox::{Injection, Launch, Overlay};
use crate::secret::Label;
use crate::text::enumerate;

/// A launch through `run`.
pub struct Launching<'a> {
    pub overlay: &'a Overlay,
    /// None where the launcher takes no overlay.
    pub launch: Option<&'a Launch>,
    /// The launcher's words, with the overlay's.
    pub words: Vec<String>,
    pub injection: Option<Injection>,
    pub is_dry: bool,
}

impl Report<'_> {
    /// The launcher's words may hold a secret of the user's, such as a header for an agent's server.
    pub(super) fn shown_words(&self, launching: &Launching<'_>) -> Vec<String> {
        let shown = |word: &String| {
            let is_secret =
                self.view.inventory.guard.trips_on(word) || Label::may_hold_secret(word);
            if is_secret {
                "…".to_owned()
            } else {
                word.clone()
            }
        };
        launching.words.iter().map(shown).collect()
    }
}

pub(super) fn render(report: &Report<'_>, launching: &Launching<'_>) -> String {
    let mut page = Page::new(report.terminal);
    let shell = report.view.request.shell;
    let words: Vec<String> = report
        .shown_words(launching)
        .iter()
        .map(|word| shell.word(word))
        .collect();
    heading(&mut page, "Would launch:");
    page.code(2, &words.join(" "));

    if !report.changes.exports.is_empty() || !report.changes.unsets.is_empty() {
        heading(&mut page, "With these variables:");
        for export in &report.changes.exports {
            page.code(2, &format!("{}={}", export.name, export.shown()));
        }
        if !report.changes.unsets.is_empty() {
            page.prose(
                2,
                &format!("and without {}", enumerate(&report.changes.unsets)),
            );
        }
    }
    write_overlay(&mut page, launching);
    write_logins(&mut page, report, launching);
    let findings = launch::render(report);
    if !findings.is_empty() {
        page.gap();
    }
    page.text + &findings
}

fn heading(page: &mut Page, text: &str) {
    page.gap();
    page.styled(Style::new().bold(), text);
}

fn write_overlay(page: &mut Page, launching: &Launching<'_>) {
    let Some(launch) = launching.launch else {
        heading(page, "This launcher takes no overlay.");
        return;
    };
    for file in &launch.files {
        heading(page, &format!("The overlay, {}:", file.name));
        if file.is_piped {
            page.prose(2, "It repeats settings of yours that may be secret, so it goes through a pipe and is not shown.");
        } else {
            for line in file.text.lines() {
                page.code(2, line);
            }
        }
    }
}

fn write_logins(page: &mut Page, report: &Report<'_>, launching: &Launching<'_>) {
    if report.logins.is_empty() {
        return;
    }
    heading(page, "Logins:");
    for ((host, ecosystem), presence) in report.logins {
        let host = host.as_ref().map_or("no known host", |host| host.as_str());
        let meaning = match presence {
            Presence::Proxy => "the sandbox's proxy adds it, and no token is inside",
            Presence::Variable => "code inside can read the token in a variable",
            Presence::File => "code inside can read the token in its file",
            Presence::None => "it stays out",
        };
        page.item(
            2,
            &format!("{host} ({}):", ecosystem.name()),
            Style::new(),
            &format!("{}; {meaning}", presence.name()),
        );
    }
    let has_proxied = report
        .logins
        .values()
        .any(|presence| *presence == Presence::Proxy);
    if let Some(injection) = launching.injection.filter(|_| has_proxied) {
        let power = if injection.is_read_only {
            "to read from that host, though not to publish"
        } else {
            "at that host, also to publish"
        };
        page.gap();
        page.prose(0, &format!(
            "Code inside can still use a login that the proxy adds: {power}. A page there that echoes headers would give \
             the token away. An agent's hooks and MCP servers run outside the sandbox, where they can read your files anyway."
        ));
    }
}
