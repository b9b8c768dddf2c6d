//! `host-blocked`: the registries and download hosts that a client inside cannot reach.

use std::collections::BTreeSet;

use super::install::{apart, by_option, is_mended};
use super::{Context, Finding, Fix, Id, Severity};
use crate::model::{Source, Storage};
use crate::projection::Obstacle;
use crate::sandbox::Barrier;
use crate::secret::Host;

pub(super) fn check(context: &Context<'_>, source: &Source) -> Vec<Finding> {
    let view = context.view;
    let downloads = source
        .download_hosts
        .iter()
        .map(|(download, line)| (&download.host, *line));
    let mut findings = Vec::new();
    let mut seen = BTreeSet::new();
    for (host, line) in source
        .private_hosts()
        .chain(downloads)
        .filter(|(host, _)| seen.insert(*host))
    {
        let finding = match view.policy.host(host) {
            Some(barrier) => Some(blocked(context, source, host, &barrier)),
            None => past_proxy(context, source, host),
        };
        findings.extend(finding.map(|finding| Finding {
            line,
            host: Some(host.clone()),
            ..finding
        }));
    }
    findings
}

fn blocked(context: &Context<'_>, source: &Source, host: &Host, barrier: &Barrier) -> Finding {
    let view = context.view;
    let storage = source
        .download_hosts
        .iter()
        .find(|(own, _)| own.host == *host)
        .map(|(own, _)| own.storage);
    let role = if storage.is_some() {
        ", which serves the downloads,"
    } else {
        ""
    };
    let consequence = match storage {
        _ if barrier.is_soft => "The sandbox will ask first, and deny it where nobody can answer.",
        Some(Storage::SharedIfEnabled) => {
            "Downloads will fail if the registry redirects them there. --online shows the real host."
        }
        Some(_) => "The metadata will load, and the packages will fail.",
        None => "Every request to it will fail.",
    };
    let subject = format!("{host}{role} is blocked, since {}", barrier.reason);
    let mut finding = Finding::about(view, source, Id::HostBlocked, subject, consequence);
    finding.blame(barrier);
    // `--fix` allows each of the user's registries, so one that the sandbox asks about has come since.
    let inputs = context.advice.inputs();
    let is_new_since_fix =
        inputs.delivery().is_saved_for_all_sessions() && source.is_trusted() && storage.is_none();
    let finding = finding.lowered_if(
        (barrier.is_soft && !is_new_since_fix) || storage == Some(Storage::SharedIfEnabled),
        Severity::Note,
    );
    if storage.is_none_or(|storage| storage == Storage::Vendors) {
        return finding.fixed_by([Fix::editing(
            &barrier.edits,
            "Everything in the sandbox can then reach it.",
        )]);
    }

    let effect =
        "Others can keep files there too, and everything in the sandbox can then reach those.";
    finding.fixed_by([
        by_option(context, host, effect),
        apart(Fix::editing(&barrier.edits, effect)),
    ])
}

/// A registry that is allowed, but that the sandbox's own `NO_PROXY` keeps the client from.
fn past_proxy(context: &Context<'_>, source: &Source, host: &Host) -> Option<Finding> {
    let view = context.view;
    let mut clients: Vec<_> = source
        .format
        .clients
        .iter()
        .copied()
        .filter(|client| view.usage.includes(client))
        .collect();
    if clients.is_empty() {
        clients.push(source.client());
    }
    let client = clients.into_iter().find(|client| {
        view.skips_proxy_for(client, host) && !is_mended(context, client, Obstacle::NoProxy)
    })?;
    let subject =
        format!("{host} is in the sandbox's NO_PROXY, and only its proxy can reach that host");
    let finding = Finding::about(
        view,
        source,
        Id::HostBlocked,
        subject,
        format!("{} will connect directly, and fail.", client.title),
    );

    let by_hand = Fix::new(
        "start the client inside with NO_PROXY= no_proxy= in front",
        "It then asks the proxy, which reaches the host.",
    );
    Some(finding.behind(None).fixed_by([Some(by_hand)]))
}
