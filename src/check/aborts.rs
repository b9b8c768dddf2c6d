//! `client-aborts`: some clients stop at a hidden file, where others treat the file as missing.

use super::context::Context;
use super::finding::Draft;
use super::fix::Fix;
use super::reason::Reason;
use crate::model::{Client, Source, Unopened};
use crate::projection::stops_at;
use crate::sandbox::{Mask, describe_edits};

/// The titles of the clients in use that would stop if this mask stood in the file's place.
pub(super) fn stopped_clients(
    context: &Context<'_>,
    source: &Source,
    mask: Mask,
) -> Option<Vec<&'static str>> {
    let view = context.view;
    let runs_inside = |client: &&&Client| {
        view.usage.includes(client)
            && !client
                .programs
                .iter()
                .any(|name| view.policy.facts.runs_outside.contains(*name))
    };
    let clients = source.format.aborts.iter().filter(runs_inside);
    let titles = Vec::from_iter(clients.map(|client| client.title));
    let stops = !titles.is_empty()
        && stops_at(source.format, mask)
        && context
            .advice
            .eval
            .projection()
            .stops_clients_at(view, source, mask);
    stops.then_some(titles)
}

pub(super) fn check(context: &Context<'_>, source: &Source) -> Vec<Draft> {
    let view = context.view;
    let Some(barrier) = &view.visibility(source).barrier else {
        return Vec::new();
    };
    // The set-up that `--fix` saved can keep a client from opening the file, even if the advised
    // `--project` launch cannot.
    if let Some(projection) = context.projection()
        && !projection.stops_clients_at(view, source, barrier.mask)
    {
        return Vec::new();
    }
    let Some(clients) = stopped_clients(context, source, barrier.mask) else {
        return Vec::new();
    };
    let name = view.name_of(source);
    let error = if view.outside.is_macos {
        "EPERM"
    } else {
        "EACCES"
    };
    let mut draft = Draft::about_hidden(view, source, Reason::ClientsAbort { clients, error });
    if let Unopened::ByRedirect(variable) = source.format.is_unopened {
        draft = draft.step(
            format!(
                "move {name} into a folder of its own, export {variable} with its new path, and deny that folder"
            ),
            "In a launch with --project, the client then never opens the file.",
        );
    }
    let edits = &barrier.edits;
    vec![match source.literals().next() {
        Some(_) if !edits.is_empty() => draft.step(
            format!(
                "remove the secrets from {name}, then {}",
                describe_edits(edits)
            ),
            "Pass read-only tokens in environment variables instead.",
        ),
        _ => draft.fix(Fix::editing(edits, "The file holds no secret.")),
    }]
}
