//! `client-aborts`.

use super::finding::label;
use super::{Context, Finding, Fix, Id};
use crate::model::{Client, Source, Unopened};
use crate::projection::stops_at;
use crate::sandbox::{Mask, describe_edits};
use crate::text::enumerate;

/// The clients in use that would stop at this mask in the file's place.
pub(super) fn stopped_clients(
    context: &Context<'_>,
    source: &Source,
    mask: Mask,
) -> Option<String> {
    if !stops_at(source.format, mask) {
        return None;
    }
    let view = context.view;
    let runs_inside = |client: &&&Client| {
        view.usage.includes(client)
            && !client
                .programs
                .iter()
                .any(|name| view.policy.facts.runs_outside.contains(*name))
    };
    let clients: Vec<&str> = source
        .format
        .aborts
        .iter()
        .filter(runs_inside)
        .map(|client| client.title)
        .collect();
    let stops = !clients.is_empty() && context.advice.plan().stops_clients_at(view, source, mask);
    stops.then(|| enumerate(&clients))
}

pub(super) fn check(context: &Context<'_>, source: &Source) -> Vec<Finding> {
    let view = context.view;
    let Some(barrier) = &view.visibility(source).barrier else {
        return Vec::new();
    };
    let Some(clients) = stopped_clients(context, source, barrier.mask) else {
        return Vec::new();
    };
    let name = label(view, source);
    let error = if view.outside.is_macos {
        "EPERM"
    } else {
        "EACCES"
    };
    let consequence = format!("Opening the file fails with {error}, with or without a projection.");
    let finding = Finding::about(
        view,
        source,
        Id::ClientAborts,
        format!("{clients} will stop"),
        consequence,
    );
    let moved = match source.format.is_unopened {
        Unopened::ByRedirect(variable) => {
            let action = format!(
                "move {name} into a folder of its own, set {variable} to it, and deny it there"
            );
            Some(Fix::new(
                action,
                "With --project the client then never opens it.",
            ))
        }
        _ => None,
    };
    let opened = match source.literals().next() {
        Some(_) => {
            let action = format!(
                "take the secrets out of {name}, then {}",
                describe_edits(&barrier.edits)
            );
            Some(Fix::new(
                action,
                "Pass read-only tokens in variables instead.",
            ))
        }
        None => Fix::editing(&barrier.edits, "The file holds no literal credential."),
    };
    vec![finding.fixed_by([moved, opened.filter(|_| !barrier.edits.is_empty())])]
}
