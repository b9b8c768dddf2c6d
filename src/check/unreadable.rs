//! `config-unreadable`.

use super::finding::label;
use super::{Context, Finding, Fix, Id};
use crate::model::Source;

pub(super) fn check(context: &Context<'_>, source: &Source) -> Vec<Finding> {
    let Some(problem) = &source.problem else {
        return Vec::new();
    };
    // Several clients may read one file.
    let earlier = &context.view.sources()[..source.index];
    if earlier
        .iter()
        .any(|other| other.problem.is_some() && other.origin == source.origin)
    {
        return Vec::new();
    }
    let subject = format!("the file {}", problem.cause);
    let consequence = "Whatever it maps or holds is neither checked nor projected.";
    let name = label(context.view, source);
    let mut finding = Finding::about(
        context.view,
        source,
        Id::ConfigUnreadable,
        subject,
        consequence,
    );
    finding.heading = format!("{name} could not be checked");
    finding.line = problem.line;
    let repair = Fix::new(format!("repair {name}"), problem.cause.cure());
    vec![finding.behind(None).fixed_by([Some(repair)])]
}
