//! Turns findings into text, with one file for each output format or layout.

mod dry_run;
mod github;
mod grouping;
mod human;
pub mod inside;
mod json;
mod launch;
mod lint;
pub mod notice;
mod online;
mod page;
mod registries;
mod remedies;
mod render;
mod sarif;
pub mod shell;
mod state;
pub mod wording;

use std::path::Path;

pub use dry_run::untouched;
pub use page::{Line, Terminal, lay_out};

use crate::check::{Advice, Finding, Fix, Id, Severity};
use crate::model::online::Reply;
use crate::plan::{Plan, Routes};
use crate::projection::{Changes, SandboxView};
use crate::sandbox::Sandbox;
use crate::text::printable;

/// The value of `--format`.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum ReportFormat {
    Human,
    Json,
    Sarif,
    Github,
}

/// How much a report shows, from `-q` to `-v`.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

/// What a report ends with when nothing is wrong. It claims only what was checked.
#[derive(Clone, Copy, PartialEq)]
pub enum AllClear {
    /// A line for each registry, and how to launch.
    State,
    NothingLost,
    ProfileIsSafe,
    AsPredicted,
}

/// Everything that a report can show, in any format.
pub struct Report<'a> {
    pub view: &'a SandboxView<'a>,
    pub sandbox: &'a Sandbox,
    pub findings: &'a [Finding],
    pub advice: &'a Advice<'a>,
    pub changes: &'a Changes,
    pub logins: &'a Routes,
    /// What the registries answered under `--online`.
    pub replies: &'a [Reply],
    /// The plan of `run` or of the hook.
    pub plan: Option<&'a Plan<'a>>,
    pub is_dry: bool,
    /// A sandbox is about to start, so each problem gets one line.
    pub is_brief: bool,
    /// Whether this is a `--profile-only` report, which checks the profile without the user's
    /// files.
    pub is_lint: bool,
    /// The closing message to print if no finding needs action. `None` prints no such message.
    pub all_clear: Option<AllClear>,
    pub fail_on: Option<Severity>,
    pub verbosity: Verbosity,
    pub terminal: Terminal,
}

/// A file and line that GitHub or GitLab can annotate.
struct CodeLocation<'a> {
    file: &'a Path,
    line: Option<u32>,
}

impl<'a> Report<'a> {
    /// The findings that the verbosity lets through, and those that set the exit status.
    fn shown(&self) -> impl Iterator<Item = &'a Finding> {
        self.findings.iter().filter(|finding| match self.verbosity {
            Verbosity::Quiet => finding.level() == Severity::Error,
            Verbosity::Verbose => true,
            Verbosity::Normal => finding.needs_action() || self.fail_on == Some(Severity::Note),
        })
    }

    fn is_in_use(&self, finding: &Finding) -> bool {
        let ecosystems = &finding.at.ecosystems;
        ecosystems.is_empty() || ecosystems.iter().any(|&own| self.view.usage.concerns(own))
    }

    fn sets_exit_status(&self, finding: &Finding) -> bool {
        self.fail_on.is_some_and(|level| finding.level() >= level)
    }

    /// Whether the finding matters to someone who works on this project.
    fn is_relevant(&self, finding: &Finding) -> bool {
        self.verbosity == Verbosity::Verbose
            || finding.id() == Id::CredentialExposed
            || self.is_lint
            || finding.remarks.is_always_shown
            || self.is_in_use(finding)
    }

    /// Where to annotate the finding: in the project's file, or else in the profile. A path
    /// inside the workdir is relative.
    fn location(&self, finding: &'a Finding) -> Option<CodeLocation<'a>> {
        let outside = self.view.outside;
        let own = || {
            finding.at.file.as_deref().map(|file| CodeLocation {
                file,
                line: finding.at.line,
            })
        };
        let is_projects = |own: &CodeLocation<'_>| {
            own.file.starts_with(outside.workdir) && !outside.home.starts_with(outside.workdir)
        };
        let in_rule = finding.at.rule.as_ref().and_then(|rule| {
            Some(CodeLocation {
                file: rule.file.as_deref()?,
                line: Some(rule.line),
            })
        });
        let in_profile = self
            .sandbox
            .profile
            .as_deref()
            .map(|file| CodeLocation { file, line: None });
        let mut location = own()
            .filter(is_projects)
            .or(in_rule)
            .or(in_profile)
            .or_else(own)?;
        location.file = location
            .file
            .strip_prefix(outside.workdir)
            .unwrap_or(location.file);
        Some(location)
    }
}

fn sentence(fix: &Fix) -> String {
    printable(&format!("{} ({})", fix.action, fix.effect)).into_owned()
}

/// The message and its fixes, for formats that have one text for a finding.
fn full_text(finding: &Finding) -> String {
    let mut text = printable(&wording::in_one_text(finding)).into_owned();
    for (index, fix) in finding.fixes.iter().enumerate() {
        let lead = if index == 0 { "Fix" } else { "Or" };
        text += &format!("\n{lead}: {}", sentence(fix));
    }
    text
}
