//! `client-aborts`.

use std::path::Path;

use super::finding::label;
use super::{Context, Finding, Fix, Id};
use crate::model::{Importance, Source, Unopened};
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
    let (view, path) = (context.view, source.path()?);
    let in_use = source
        .format
        .aborts
        .iter()
        .filter(|client| view.usage.includes(client));
    let clients: Vec<&str> = in_use.map(|client| client.title).collect();
    if clients.is_empty() || is_unopened(context, source, path) {
        return None;
    }
    Some(enumerate(&clients))
}

/// Whether the clients will not open the file at all.
fn is_unopened(context: &Context<'_>, source: &Source, path: &Path) -> bool {
    match source.format.is_unopened {
        _ if context.advice.plan().bypassed.contains(&source.index) => true,
        Unopened::ByRedirect(_) if is_opened_anyway(context, path) => false,
        _ if source.is_shadowed => true,
        Unopened::ByRedirect(variable) => {
            let exports = &context.advice.plan().exports;
            exports.iter().any(|export| export.name == variable)
        }
        Unopened::WithoutPrivateLogin => {
            let logins = &source.credentials;
            logins
                .iter()
                .all(|login| login.importance != Importance::Private)
        }
        Unopened::Never => false,
    }
}

fn is_opened_anyway(context: &Context<'_>, path: &Path) -> bool {
    let machine = context.view.outside;
    path.parent().is_some_and(|folder| {
        machine.workdir.starts_with(folder) || (machine.is_root && folder == machine.home)
    })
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
