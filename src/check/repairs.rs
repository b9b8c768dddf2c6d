//! What `--fix` may do about the findings: no more than an overlay may, and nothing with a proxy.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use super::aborts::stopped_clients;
use super::{Advice, Context};
use crate::model::Source;
use crate::projection::{Projection, SandboxView};
use crate::sandbox::{Edit, Mask, Overlay};
use crate::secret::Host;

/// Hides each of the user's files that leaks, in a way that stops no client in use.
pub fn hiding_leaks(context: &Context<'_>) -> Overlay {
    let view = context.view;
    let mut overlay = Overlay::default();
    for source in view.sources().iter().filter(|source| may_hide(source)) {
        let (visibility, Some(path)) = (view.visibility(source), source.path()) else {
            continue;
        };
        let mask = match &visibility.exposure {
            Some(exposure) if exposure.is_closable() => exposure.closed_mask,
            None if visibility.tool_access.is_some() && view.is_hidden(source) => Mask::Missing,
            _ => continue,
        };
        if stopped_clients(context, source, mask).is_none() {
            overlay.hidden_files.push(PathBuf::from(path));
        } else if stopped_clients(context, source, mask.in_closed_folder()).is_none() {
            overlay.hidden_with_folder.push(PathBuf::from(path));
        }
    }
    overlay
}

fn may_hide(source: &Source) -> bool {
    source.is_trusted() && !source.format.does_other_work
}

/// Lets the plan arrive, and opens the private hosts of the user's own files for the ecosystems in use.
pub fn delivering(view: &SandboxView<'_>, plan: &Projection, more_hosts: &[Host]) -> Overlay {
    let mut overlay = Overlay::default();
    if plan
        .unreadable_files(view)
        .iter()
        .any(|(_, barrier)| !barrier.edits.is_empty())
    {
        overlay.readable.push(view.request.dir.to_owned());
    }
    // A variable that a file refers to passes only if the user says so, with `--token`.
    let forwarded = plan
        .token_uses
        .iter()
        .filter(|used| used.reference.is_none());
    let mut given: BTreeSet<&str> = forwarded.map(|used| used.variable.as_str()).collect();
    given.extend(
        view.request
            .tokens
            .iter()
            .map(|token| token.variable.as_str()),
    );
    overlay
        .variables
        .extend(plan.variables_to_pass(&|name| given.contains(name)));
    let trusted = view.inventory.trusted_hosts();
    let mut hosts = view.private_hosts(&|ecosystem| view.usage.concerns(ecosystem));
    hosts.retain(|host| trusted.contains(host));
    overlay.hosts = hosts.into_iter().chain(more_hosts).cloned().collect();
    overlay
}

/// Whether `--fix`, with the advised options, makes each of these edits.
pub fn make_all(view: &SandboxView<'_>, advice: &Advice<'_>, edits: &[Edit]) -> bool {
    let context = Context {
        view,
        projection: None,
        advice,
        skips_notes: true,
    };
    let overlays = [
        hiding_leaks(&context),
        delivering(advice.view(), advice.plan(), &[]),
    ];
    let made: HashSet<Edit> = overlays
        .iter()
        .flat_map(|overlay| view.policy.edits_for(overlay))
        .collect();
    edits.iter().all(|edit| made.contains(edit))
}
