//! `install-blocked`: what stops a client in use from installing even public packages.

mod caches;
mod proxy;

use super::context::Context;
use super::finding::Draft;
use super::fix::Fix;
use super::reason::Reason;
use crate::model::{Client, DownloadHost, Reach};
use crate::projection::SandboxView;
use crate::secret::Host;

const REACHABLE: &str = "Any code in the sandbox can then reach that host.";

pub(super) fn check(context: &Context<'_>) -> Vec<Draft> {
    let view = context.view;
    let only = &view.inventory.only;
    let mut drafts = Vec::new();
    for &client in &view.usage.in_use {
        let runs_outside = client
            .programs
            .first()
            .is_some_and(|name| view.policy.facts.runs_outside.contains(*name));
        if runs_outside || !(only.is_empty() || only.contains(&client.ecosystem)) {
            continue;
        }
        if view.refuses_sockets_of(client) {
            drafts.push(proxy::sockets_refused(client));
            continue;
        }
        drafts.extend(registry_blocked(view, client));
        drafts.extend(downloads_blocked(context, client));
        drafts.extend(caches::read_only(context, client));
        drafts.extend(caches::changed(context, client));
        drafts.extend(root_read_only(view, client));
        drafts.extend(proxy::bypassed(context, client));
        drafts.extend(proxy::trust_refused(context, client));
    }
    drafts
}

/// A public registry that is allowed, and that sends its downloads to a host that is not.
fn downloads_blocked(context: &Context<'_>, client: &Client) -> Option<Draft> {
    let policy = &context.view.policy;
    let names = client
        .ecosystem
        .default_hosts()
        .iter()
        .filter(|_| !client.public_hosts.is_empty());
    let mut registries = names.map(|name| Host::fixed(name));
    let (download, registry) = registries
        .find_map(|host| Some((DownloadHost::of(&host, client.ecosystem)?.host, host)))?;
    let barrier = policy
        .host(&download)
        .filter(|barrier| !barrier.is_soft && policy.host(&registry).is_none())?;
    let why = barrier.reason.clone();
    Some(
        Draft::about_client(client, Reason::PublicDownloadsBlocked { registry, why })
            .host(&download)
            .behind(&barrier)
            .fix(context.allowing_by_option(&download, REACHABLE))
            .fix(Fix::editing_by_hand(&barrier.edits, REACHABLE)),
    )
}

fn registry_blocked(view: &SandboxView<'_>, client: &Client) -> Option<Draft> {
    let sources = view
        .sources()
        .iter()
        .filter(|source| source.format.clients.contains(&client));
    let mut mappings = sources.flat_map(|source| &source.mappings);
    if mappings.any(|mapping| mapping.reach == Reach::All && mapping.is_private) {
        return None;
    }
    let public = client.public_hosts.iter().map(|name| Host::fixed(name));
    let (barriers, hosts): (Vec<_>, Vec<Host>) = public
        .filter_map(|host| Some((view.policy.host(&host).filter(|own| !own.is_soft)?, host)))
        .unzip();
    let (barrier, first) = (barriers.first()?, hosts[0].clone());
    let mut edits = Vec::new();
    for edit in barriers.iter().flat_map(|barrier| &barrier.edits) {
        if !edits.contains(edit) {
            edits.push(edit.clone());
        }
    }
    let why = barrier.reason.clone();
    let draft = Draft::about_client(client, Reason::PublicRegistryBlocked { hosts, why });
    Some(
        draft
            .host(&first)
            .behind(barrier)
            .fix(Fix::editing_by_hand(&edits, REACHABLE)),
    )
}

/// From a member of a workspace, an install writes its lock file and its packages to the root.
fn root_read_only(view: &SandboxView<'_>, client: &Client) -> Option<Draft> {
    let outside = view.outside;
    let mut folders = outside
        .workdir
        .ancestors()
        .take_while(|folder| !outside.home.starts_with(folder));
    let root = folders.find(|folder| {
        client
            .root_files
            .iter()
            .any(|name| outside.exists(&folder.join(name)))
            || client
                .workspace
                .is_some_and(|(name, text)| outside.mentions(&folder.join(name), text))
    })?;
    if root == outside.workdir || view.policy.writer(&root.join("entry")).is_some() {
        return None;
    }
    let name = outside.abbreviate(root);
    let fix = Fix::new(
        format!("start the sandbox in {name} instead"),
        "The sandbox can then write to the whole workspace.",
    );
    Some(Draft::about_client(client, Reason::WorkspaceRootReadOnly(name)).fix(fix))
}
