//! `install-blocked`: what stops even an install of public packages, for a client in use.

mod caches;
mod proxy;

use std::path::Path;

use super::{Context, Finding, Fix, Id};
use crate::model::{Client, DownloadHost, Reach, Source};
use crate::projection::{Obstacle, SandboxView};
use crate::secret::Host;
use crate::text::enumerate;

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let view = context.view;
    let only = &view.inventory.only;
    let mut findings = Vec::new();
    for &client in &view.usage.in_use {
        let runs_outside = client
            .programs
            .first()
            .is_some_and(|name| view.policy.facts.runs_outside.contains(*name));
        if runs_outside || !(only.is_empty() || only.contains(&client.ecosystem)) {
            continue;
        }
        if view.refuses_sockets_of(client) {
            findings.push(proxy::sockets_refused(client));
            continue;
        }
        findings.extend(registry_blocked(context, client));
        findings.extend(downloads_blocked(context, client));
        findings.extend(caches::closed(context, client));
        findings.extend(caches::changed(context, client));
        findings.extend(root_closed(view, client));
        findings.extend(proxy::missed(context, client));
        findings.extend(proxy::trust_refused(context, client));
    }
    findings
}

pub(super) fn is_mended(context: &Context<'_>, client: &Client, obstacle: Obstacle) -> bool {
    context
        .projection
        .is_some_and(|plan| plan.mends(client, obstacle))
}

/// At a launch, every blocked host is offered this option in any case.
pub(super) fn by_option(context: &Context<'_>, host: &Host, effect: &str) -> Option<Fix> {
    let host = context.view.request.shell.word(host.as_str());
    let is_launch = context.projection.is_some() && context.view.request.delivery.runs_script();
    (!is_launch).then(|| {
        Fix::new(
            format!("launch through registry-preflight run --allow-host {host}"),
            effect,
        )
    })
}

/// A public registry that is allowed, and sends its downloads to a host that is not.
fn downloads_blocked(context: &Context<'_>, client: &Client) -> Option<Finding> {
    let view = context.view;
    let mut registries = client
        .ecosystem
        .default_hosts()
        .iter()
        .filter(|_| !client.public_hosts.is_empty())
        .filter_map(|name| Host::parse(name));
    let (registry, download) = registries.find_map(|host| {
        Some((
            host.clone(),
            DownloadHost::of(&host, client.ecosystem)?.host,
        ))
    })?;
    let barrier = view
        .policy
        .host(&download)
        .filter(|barrier| !barrier.is_soft && view.policy.host(&registry).is_none())?;
    let subject = format!(
        "{registry} sends downloads to {download}, which is blocked, since {}",
        barrier.reason
    );
    let mut finding = finding(
        client,
        subject,
        "The metadata will load, and the packages will fail.",
    );
    finding.blame(&barrier);
    let effect = "Everything in the sandbox can then reach that.";
    let fixes = [
        by_option(context, &download, effect),
        apart(Fix::editing(&barrier.edits, effect)),
    ];
    finding.host = Some(download);
    Some(finding.fixed_by(fixes))
}

fn finding(client: &Client, subject: String, consequence: &str) -> Finding {
    let heading = format!("{} cannot install public packages either", client.title);
    Finding {
        ecosystem: Some(client.ecosystem),
        ..Finding::new(Id::InstallBlocked, heading, subject, consequence)
    }
}

fn sources_of<'a>(view: &SandboxView<'a>, client: &Client) -> impl Iterator<Item = &'a Source> {
    view.sources()
        .iter()
        .filter(move |source| source.format.clients.contains(&client))
}

fn registry_blocked(context: &Context<'_>, client: &Client) -> Option<Finding> {
    let view = context.view;
    let mut mappings = sources_of(view, client).flat_map(|source| &source.mappings);
    if mappings.any(|mapping| mapping.reach == Reach::All && mapping.is_private) {
        return None;
    }
    let mut blocked = Vec::new();
    for host in client
        .public_hosts
        .iter()
        .filter_map(|name| Host::parse(name))
    {
        if let Some(barrier) = view.policy.host(&host)
            && !barrier.is_soft
        {
            blocked.push((host, barrier));
        }
    }
    let (first, barrier) = blocked.first()?;
    let names: Vec<&str> = blocked.iter().map(|(host, _)| host.as_str()).collect();
    let subject = format!(
        "it cannot reach {}, since {}",
        enumerate(&names),
        barrier.reason
    );
    let mut finding = finding(client, subject, "Every public package will fail.");
    finding.host = Some(first.clone());
    finding.blame(barrier);
    let mut edits = Vec::new();
    for edit in blocked.iter().flat_map(|(_, barrier)| &barrier.edits) {
        if !edits.contains(edit) {
            edits.push(edit.clone());
        }
    }
    Some(finding.fixed_by([apart(Fix::editing(
        &edits,
        "Everything in the sandbox can then reach that.",
    ))]))
}

/// Opening more than private installs need is the user's choice, so it stays out of the snippet.
pub(super) fn apart(fix: Option<Fix>) -> Option<Fix> {
    fix.map(|fix| Fix {
        edits: Default::default(),
        ..fix
    })
}

fn is_writable(view: &SandboxView<'_>, folder: &Path) -> bool {
    view.policy.writer(&folder.join("entry")).is_some()
}

/// From a member of a workspace, an install writes its lock file and its packages to the root.
fn root_closed(view: &SandboxView<'_>, client: &Client) -> Option<Finding> {
    let outside = view.outside;
    let mut folders = outside
        .workdir
        .ancestors()
        .take_while(|folder| !outside.home.starts_with(folder));
    let root = folders.find(|folder| {
        let has_root_file = client
            .root_files
            .iter()
            .any(|name| outside.exists(&folder.join(name)));
        has_root_file
            || client
                .workspace
                .is_some_and(|(name, text)| outside.mentions(&folder.join(name), text))
    })?;
    if root == outside.workdir || is_writable(view, root) {
        return None;
    }
    let name = outside.abbreviate(root);
    let subject = format!("it cannot write the workspace's root, {name}");
    let finding = finding(client, subject, "An install from a member writes there.");
    let relaunch = Fix::new(
        format!("launch the sandbox in {name}"),
        "It can then write the whole workspace.",
    );
    Some(finding.fixed_by([Some(relaunch)]))
}
