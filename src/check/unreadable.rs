//! `config-unreadable`.

use super::finding::label;
use super::{Context, Finding, Fix, Id};
use crate::model::Source;

pub(super) fn check(context: &Context<'_>, source: &Source) -> Vec<Finding> {
    let Some(problem) = &source.problem else {
        return Vec::new();
    };
    let subject = format!("the file {}", problem.cause);
    let finding = Finding::about(
        context.view,
        source,
        Id::ConfigUnreadable,
        subject,
        "Whatever it maps or holds is neither checked nor projected.",
    );
    let name = label(context.view, source);
    let fix = Fix::new(format!("repair {name}"), problem.cause.cure());
    vec![
        Finding {
            heading: format!("{name} could not be checked"),
            line: problem.line,
            ..finding
        }
        .behind(None)
        .fixed_by([Some(fix)]),
    ]
}
