//! Shows the findings of several files under one heading.

use owo_colors::Style;

use super::page::Page;
use super::wording::{after_name, heading};
use crate::check::Finding;
use crate::check::reason::{Heading, SourceState};

/// How the sandbox treats the file that the finding is about, if that matters to the finding.
pub(super) fn state_of_file(finding: &Finding) -> Option<&SourceState> {
    match &finding.heading {
        Heading::Source(_, state)
            if finding.at.file.is_some() && *state != SourceState::Irrelevant =>
        {
            Some(state)
        }
        _ => None,
    }
}

/// The name of the finding's file, or else its whole heading.
pub(super) fn short_heading(finding: &Finding) -> String {
    match &finding.heading {
        Heading::Source(name, _) if finding.at.file.is_some() => name.clone(),
        topic => heading(topic),
    }
}

/// The heading of several files in the same state.
pub(super) fn write_shared_heading(page: &mut Page, finding: &Finding) {
    if let Some(state) = state_of_file(finding) {
        page.styled(
            Style::new().bold(),
            &format!("Each of these{}", after_name(state)),
        );
    }
}
