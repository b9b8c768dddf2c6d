//! `install-blocked`: what stops even an install of public packages, for a client in use.

use std::path::{Path, PathBuf};

use super::{Context, Finding, Fix, Id};
use crate::model::{Cache, Client, Reach, Source};
use crate::projection::{Delivery, SandboxView};
use crate::sandbox::Mask;
use crate::secret::Host;
use crate::text::enumerate;

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let view = context.view;
    let only = &view.inventory.only;
    let mut findings = Vec::new();
    let mut seen: Vec<&Client> = Vec::new();
    for &client in &view.usage.in_use {
        if seen.contains(&client) || !(only.is_empty() || only.contains(&client.ecosystem)) {
            continue;
        }
        seen.push(client);
        findings.extend(registry_blocked(context, client));
        findings.extend(
            client
                .caches
                .iter()
                .filter_map(|cache| cache_closed(context, client, cache)),
        );
        findings.extend(root_closed(view, client));
        findings.extend(proxy_ignored(context, client));
    }
    findings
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
fn apart(fix: Option<Fix>) -> Option<Fix> {
    fix.map(|fix| Fix {
        edits: Default::default(),
        ..fix
    })
}

/// Where the client will keep its cache inside, unless the sandbox or a file moves it.
fn cache_folder(context: &Context<'_>, client: &Client, cache: &Cache) -> Option<PathBuf> {
    let view = context.view;
    if sources_of(view, client).any(|source| source.has_mark(cache.mark) && !view.is_hidden(source))
    {
        return None;
    }
    for &(variable, below) in cache.variables {
        match view.policy.variable(variable) {
            Some(barrier) if barrier.overwrites => return None,
            None if view.outside.is_set(variable) => {
                return Some(view.outside.folder_from(variable, "").join(below));
            }
            _ => {}
        }
    }
    let usual = if view.outside.is_macos {
        cache.on_macos
    } else {
        cache.on_linux
    };
    Some(view.outside.home.join(usual))
}

fn cache_closed(context: &Context<'_>, client: &Client, cache: &Cache) -> Option<Finding> {
    let view = context.view;
    let folder = cache_folder(context, client, cache)?;
    // Where a sandbox leaves a folder out, the client makes a new one that lasts for the launch.
    let is_made_anew = view
        .policy
        .file(&folder, &folder)
        .is_some_and(|barrier| barrier.mask == Mask::Missing);
    if is_made_anew || is_writable(view, &folder) {
        return None;
    }
    let name = view.outside.abbreviate(&folder);
    let subject = format!("it cannot write its {}, {name}", cache.title);
    let finding = finding(client, subject, "It will stop at the first download.");
    let moved = cache.variables.first().map(|(variable, _)| {
        let action = format!("set {variable} to a folder that the sandbox can write");
        Fix::new(action, "Your own then stays out of its reach.")
    });
    let action = format!("let the sandbox write {name}");
    let opened = Fix::new(
        action,
        "Sandboxed code can then change what your own installs take from there.",
    );
    Some(finding.fixed_by([moved, Some(opened)]))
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

fn proxy_ignored(context: &Context<'_>, client: &Client) -> Option<Finding> {
    let view = context.view;
    let proxy = client.own_proxy.as_ref()?;
    // A sandbox that lets some hosts through and not others does so with a proxy.
    let is_allowed =
        |name: &str| Host::parse(name).is_some_and(|host| view.policy.host(&host).is_none());
    let private = view.private_hosts(&|ecosystem| ecosystem == client.ecosystem);
    let reaches_some = client.public_hosts.iter().any(|name| is_allowed(name))
        || private
            .iter()
            .any(|host| !host.is_loopback() && is_allowed(host.as_str()));
    if !reaches_some || is_allowed("unlisted.invalid") {
        return None;
    }
    let in_file = sources_of(view, client)
        .any(|source| source.has_mark(proxy.setting) && !view.is_hidden(source));
    let own = proxy.variables[0];
    let in_variable = view.outside.is_set(own) && view.policy.variable(own).is_none();
    let mut exports = context.projection.iter().flat_map(|plan| &plan.exports);
    let is_projected = view.request.delivery == Delivery::Overlay
        && exports.any(|export| proxy.variables.contains(&export.name.as_str()));
    if in_file || in_variable || is_projected {
        return None;
    }
    let subject = "it ignores the sandbox's proxy, which HTTPS_PROXY names".to_owned();
    let finding = finding(client, subject, "Every request will fail.");
    let run = Fix::new(
        "put registry-preflight run in front of the launcher",
        "That sets it for the launch.",
    );
    let action = format!(
        "add {}: \"${{HTTPS_PROXY:-}}\" to the project's own settings",
        proxy.setting
    );
    let by_hand = Fix::new(
        action,
        format!(
            "Or set {own} to $HTTPS_PROXY inside. Outside, neither does anything without a proxy."
        ),
    );
    Some(finding.fixed_by([Some(run), Some(by_hand)]))
}
