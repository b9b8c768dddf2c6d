//! `client-aborts`.

use super::finding::label;
use super::{Context, Finding, Fix, Id};
use crate::registry::Source;
use crate::sandbox::describe_edits;
use crate::syntax::text::enumerate;

pub(super) fn check(context: &Context<'_>, source: &Source) -> Vec<Finding> {
    let scene = context.scene;
    let (Some(barrier), Some(path)) =
        (scene.sight(source).barrier.as_ref().filter(|barrier| barrier.refuses_access), source.path())
    else {
        return Vec::new();
    };
    let clients: Vec<&str> =
        source.format.aborts.iter().filter(|client| scene.usage.includes(client)).map(|client| client.title).collect();
    let is_above_workdir = source.format.spared_by.is_some()
        && path.parent().is_some_and(|folder| scene.machine.workdir.starts_with(folder));
    let is_redirected = || {
        source
            .format
            .spared_by
            .is_some_and(|redirect| context.advice.plan().exports.iter().any(|export| export.name == redirect.variable))
    };
    if clients.is_empty() || (!is_above_workdir && (source.is_shadowed || is_redirected())) {
        return Vec::new();
    }
    let name = label(scene, source);
    let subject = format!("{} cannot start", enumerate(&clients));
    let finding = Finding::about(
        scene,
        source,
        Id::ClientAborts,
        subject,
        "Opening the file fails with EACCES, which stops it with or without a projection.",
    );
    let moved = source.format.spared_by.map(|redirect| {
        Fix::new(
            format!(
                "move {name} to a folder that is not above the workdir, set {} to it, and deny it there",
                redirect.variable
            ),
            "With --project the client then never opens it.",
        )
    });
    let opened = match source.literals().next() {
        Some(_) => Some(Fix::new(
            format!("take the secrets out of {name}, then {}", describe_edits(&barrier.edits)),
            "Pass read-only tokens in variables instead.",
        )),
        None => Fix::editing(&barrier.edits, "The file holds no literal credential."),
    };
    vec![finding.fixed_by([moved, opened.filter(|_| !barrier.edits.is_empty())])]
}
