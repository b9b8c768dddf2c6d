//! Chooses the layout of a report.

use super::{Report, ReportFormat, dry_run, github, human, json, launch, sarif};

impl Report<'_> {
    pub fn render(&self, format: ReportFormat) -> String {
        match format {
            ReportFormat::Human => match self.plan {
                Some(plan) if self.is_dry => dry_run::render(self, plan),
                _ if self.is_brief => launch::render(self),
                _ => human::render(self),
            },
            ReportFormat::Json => json::render(self),
            ReportFormat::Sarif => sarif::render(self),
            ReportFormat::Github => github::render(self),
        }
    }
}
