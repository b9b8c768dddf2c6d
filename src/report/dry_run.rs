//! What `run --dry-run` shows: the command, the overlay, and each login's route.

use std::ffi::OsString;

use owo_colors::Style;

use super::page::{Page, Terminal};
use super::{Report, ReportFormat, json, launch};
use crate::plan::{Plan, Route};
use crate::secret::{Guard, Label};
use crate::text::enumerate;
use crate::text::quote::Shell;

/// The launcher's arguments with anything secret left out. One may be a header for an agent's
/// server, for example.
fn shown_words(words: &[OsString], guard: Option<&Guard>) -> Vec<String> {
    let shown = |word: &OsString| {
        let word = word.to_string_lossy();
        let is_secret =
            guard.is_some_and(|guard| guard.trips_on(&word)) || Label::may_hold_secret(&word);
        match secret_assignment(&word) {
            _ if is_secret => "…".to_owned(),
            Some(start) => format!("{start}…"),
            None => word.into_owned(),
        }
    };
    words.iter().map(shown).collect()
}

/// The argument up to the value, if it assigns a variable whose name suggests a secret, as in
/// `-e NPM_TOKEN=…`.
fn secret_assignment(word: &str) -> Option<&str> {
    let start = if word.starts_with("--") {
        word.find('=')? + 1
    } else {
        0
    };
    let (name, _) = word[start..].split_once('=')?;
    let marks = ["TOKEN", "PASSWORD", "SECRET", "AUTH", "_KEY"];
    let is_secret = marks
        .iter()
        .any(|mark| name.to_ascii_uppercase().contains(mark));
    (is_secret && !name.contains([' ', '{', '/', '.'])).then(|| &word[..=start + name.len()])
}

impl Report<'_> {
    pub(super) fn shown_command(&self, plan: &Plan<'_>) -> Vec<String> {
        let words = plan
            .launch
            .as_ref()
            .map_or(self.sandbox.words(), |launch| &launch.words);
        shown_words(words, Some(&self.view.inventory.guard))
    }
}

fn write_command(page: &mut Page, shell: Shell, words: &[String]) {
    heading(page, "Would launch:");
    page.code(
        2,
        &Vec::from_iter(words.iter().map(|word| shell.word(word))).join(" "),
    );
}

/// The dry run of a launcher command that starts no sandbox, such as `docker ps`.
pub fn untouched(sandbox: &str, words: &[OsString], format: ReportFormat, shell: Shell) -> String {
    let words = shown_words(words, None);
    if format == ReportFormat::Json {
        return json::untouched(sandbox, words);
    }
    let mut page = Page::new(Terminal::default());
    write_command(&mut page, shell, &words);
    page.gap();
    page.prose(
        0,
        "This command starts no sandbox, so registry-preflight would run it unchanged.",
    );
    page.text
}

pub(super) fn render(report: &Report<'_>, plan: &Plan<'_>) -> String {
    let mut page = Page::new(report.terminal);
    write_command(
        &mut page,
        report.view.request.shell,
        &report.shown_command(plan),
    );
    if !report.changes.exports.is_empty() || !report.changes.unsets.is_empty() {
        heading(&mut page, "With these environment variables:");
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
    write_overlay(&mut page, plan);
    write_logins(&mut page, report, plan);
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

fn write_overlay(page: &mut Page, plan: &Plan<'_>) {
    let Some(launch) = &plan.launch else {
        heading(
            page,
            "This launcher can only be configured through its profile, so no settings are added.",
        );
        return;
    };
    for file in &launch.files {
        heading(
            page,
            &format!("Settings added for this launch, in {}:", file.name),
        );
        if file.is_piped {
            page.prose(2, "This file repeats settings of yours that may be secret, so it is passed through a pipe and not shown.");
        } else {
            for line in file.text.lines() {
                page.code(2, line);
            }
        }
    }
}

fn write_logins(page: &mut Page, report: &Report<'_>, plan: &Plan<'_>) {
    if report.logins.is_empty() {
        return;
    }
    heading(page, "Logins:");
    for ((host, ecosystem), route) in report.logins {
        let host = host.as_ref().map_or("no known host", |host| host.as_str());
        let meaning = match route {
            Route::Proxy => "the sandbox's proxy adds the login, and the token stays outside",
            Route::Variable => "sandboxed code can read the token in a variable",
            Route::File => "sandboxed code can read the token in its file",
            Route::None => "the login is not passed to the sandbox",
        };
        page.item(
            2,
            &format!("{host} ({}):", ecosystem.name()),
            Style::new(),
            &format!("{}; {meaning}", route.name()),
        );
    }
    let has_proxied = report.logins.values().any(|route| *route == Route::Proxy);
    if let Some(proxy) = plan.handover.proxy.filter(|_| has_proxied) {
        let power = if proxy.is_read_only {
            "to download from that host, but not to publish"
        } else {
            "at that host, even to publish"
        };
        page.gap();
        page.prose(0, &format!(
            "Sandboxed code can still use a login that the proxy adds {power}. A page on that host that echoes request headers would reveal the token. An agent's hooks and MCP servers run outside the sandbox, where they can read your files anyway."
        ));
    }
}
