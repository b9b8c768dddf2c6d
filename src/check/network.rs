//! `host-blocked`: the registries and download hosts that a sandboxed client cannot reach.

use std::collections::BTreeSet;

use super::context::Context;
use super::finding::Draft;
use super::fix::Fix;
use super::reason::{Blocking, Reason};
use crate::model::{Source, Storage};
use crate::projection::Obstacle;
use crate::sandbox::Barrier;
use crate::secret::Host;

pub(super) fn check(context: &Context<'_>, source: &Source) -> Vec<Draft> {
    let downloads = source
        .download_hosts
        .iter()
        .map(|(download, line)| (&download.host, *line));
    let mut seen = BTreeSet::new();
    let hosts = source
        .private_hosts()
        .chain(downloads)
        .filter(|(host, _)| seen.insert(*host));
    let draft = |(host, line)| {
        let draft = match context.view.policy.host(host) {
            Some(barrier) => blocked(context, source, host, &barrier),
            None => bypassing_proxy(context, source, host)?,
        };
        Some(draft.line(line).host(host))
    };
    hosts.filter_map(draft).collect()
}

fn blocked(context: &Context<'_>, source: &Source, host: &Host, barrier: &Barrier) -> Draft {
    let mut downloads = source.download_hosts.iter();
    let storage = downloads
        .find(|(own, _)| own.host == *host)
        .map(|(own, _)| own.storage);
    let reason = Reason::HostBlocked {
        blocking: match storage {
            _ if barrier.is_soft => Blocking::Asks,
            Some(Storage::SharedIfEnabled) => Blocking::PossibleDownloads,
            Some(_) => Blocking::Downloads,
            None => Blocking::Registry,
        },
        is_download_host: storage.is_some(),
        why: barrier.reason.clone(),
    };
    // `--fix` allows each of the user's registries, so one that the sandbox asks about is newer.
    let is_new_since_fix = context.advice.inputs.delivery().is_saved_for_all_sessions()
        && source.is_trusted()
        && storage.is_none();
    let draft = Draft::about(context.view, source, reason)
        .behind(barrier)
        .note_if(
            (barrier.is_soft && !is_new_since_fix) || storage == Some(Storage::SharedIfEnabled),
        );
    if storage.is_none_or(|storage| storage == Storage::Vendors) {
        return draft.fix(Fix::editing(
            &barrier.edits,
            "Any code in the sandbox can then reach that host.",
        ));
    }
    let effect =
        "Anyone can store files on that host, and any code in the sandbox can then reach them.";
    draft
        .fix(context.allowing_by_option(host, effect))
        .fix(Fix::editing_by_hand(&barrier.edits, effect))
}

/// A registry that is allowed, but that the client asks directly because of the sandbox's `NO_PROXY`.
fn bypassing_proxy(context: &Context<'_>, source: &Source, host: &Host) -> Option<Draft> {
    let view = context.view;
    let mut clients = source.format.clients.to_vec();
    clients.retain(|client| view.usage.includes(client));
    if clients.is_empty() {
        clients.push(source.client());
    }
    let client = clients.into_iter().find(|client| {
        view.skips_proxy_for(client, host) && !context.removes_obstacle(client, Obstacle::NoProxy)
    })?;
    Some(
        Draft::about(view, source, Reason::HostBypassesProxy(client)).step(
            "inside the sandbox, put `NO_PROXY= no_proxy=` in front of the install command",
            "The client then connects through the sandbox's proxy, which can reach the host.",
        ),
    )
}
