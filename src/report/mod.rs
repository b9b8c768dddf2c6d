//! One file for each output format.

mod github;
mod human;
mod json;
mod sarif;
pub mod shell;

use std::path::Path;

use crate::check::{Finding, Fix};
use crate::plan::{Changes, Needs, SandboxView};
use crate::sandbox::Sandbox;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Human,
    Json,
    Sarif,
    Github,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

pub struct Report<'a> {
    pub view: &'a SandboxView<'a>,
    pub sandbox: &'a Sandbox,
    pub findings: &'a [Finding],
    /// What this run's projection needs of the profile, and what the advised one needs. Both take a plan to work out.
    pub needs: &'a dyn Fn() -> Needs,
    pub advised_needs: &'a dyn Fn() -> Needs,
    pub changes: &'a Changes,
    pub verbosity: Verbosity,
    pub is_coloured: bool,
    /// What to say when there is nothing to report, unless silence is expected.
    pub all_clear: Option<&'a str>,
}

impl Report<'_> {
    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Human => human::render(self),
            Format::Json => json::render(self),
            Format::Sarif => sarif::render(self),
            Format::Github => github::render(self),
        }
    }

    /// The findings that the verbosity lets through.
    fn shown(&self) -> impl Iterator<Item = &Finding> {
        use crate::check::Severity::{Error, Note, Warning};
        let lowest = match self.verbosity {
            Verbosity::Quiet => Error,
            Verbosity::Normal => Warning,
            Verbosity::Verbose => Note,
        };
        self.findings
            .iter()
            .filter(move |finding| finding.level() >= lowest)
    }

    /// Where a code host should show the finding: in the workdir's file, else in the profile. Relative inside the workdir.
    fn location<'f>(&'f self, finding: &'f Finding) -> Option<(&'f Path, Option<u32>)> {
        let workdir = &self.view.outside.workdir;
        let own = finding.file.as_deref().map(|file| (file, finding.line));
        let in_rule = finding
            .rule
            .as_ref()
            .and_then(|rule| Some((rule.file.as_deref()?, Some(rule.line))));
        let in_profile = self
            .sandbox
            .profile
            .as_deref()
            .map(|profile| (profile, None));
        let is_projects = |(file, _): &(&Path, Option<u32>)| {
            file.starts_with(workdir) && !self.view.outside.home.starts_with(workdir)
        };
        let (file, line) = own.filter(is_projects).or(in_rule).or(in_profile).or(own)?;
        Some((file.strip_prefix(workdir).unwrap_or(file), line))
    }
}

fn sentence(fix: &Fix) -> String {
    crate::text::printable(&format!(
        "{} ({})",
        fix.action,
        fix.effect.replace('\n', " ")
    ))
    .into_owned()
}

/// The message and its fixes, for formats that have one text for a finding.
fn full_text(finding: &Finding) -> String {
    let fixes = finding.fixes.iter().enumerate().map(|(index, fix)| {
        format!(
            "\n{}: {}",
            if index == 0 { "Fix" } else { "Or" },
            sentence(fix)
        )
    });
    crate::text::printable(&finding.message()).into_owned() + &fixes.collect::<String>()
}
