//! `config-unreadable`: a registry file cannot be read or parsed.

use super::context::Context;
use super::finding::Draft;
use super::reason::{Reason, SourceState};
use crate::model::Source;

pub(super) fn check(context: &Context<'_>, source: &Source) -> Vec<Draft> {
    let view = context.view;
    // Several clients may read one file, which is reported once.
    let mut earlier = view.sources()[..source.index].iter();
    let is_same = |other: &Source| other.problem.is_some() && other.origin == source.origin;
    let Some(problem) = source.problem.as_ref().filter(|_| !earlier.any(is_same)) else {
        return Vec::new();
    };
    let draft = Draft::about(
        view,
        source,
        Reason::ConfigUnreadable(problem.cause.clone()),
    )
    .state(SourceState::Unchecked)
    .line(problem.line);
    vec![draft.step(
        format!("repair {}", view.name_of(source)),
        problem.cause.cure(),
    )]
}
