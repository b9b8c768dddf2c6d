//! `install-blocked`: what stops even an install of public packages, for a client in use.

use crate::sandbox::describe_edits;
use std::path::{Path, PathBuf};

use super::{Context, Finding, Fix, Id};
use crate::model::{Cache, Client, DownloadHost, Reach, Source};
use crate::projection::{Delivery, Obstacle, SandboxView};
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
            .is_some_and(|name| view.policy.runs_outside(name));
        if runs_outside || !(only.is_empty() || only.contains(&client.ecosystem)) {
            continue;
        }
        if view.refuses_sockets_of(client) {
            findings.push(cannot_run(client));
            continue;
        }
        findings.extend(registry_blocked(context, client));
        findings.extend(downloads_blocked(context, client));
        findings.extend(caches_closed(context, client));
        findings.extend(cache_changed(context, client));
        findings.extend(root_closed(view, client));
        findings.extend(proxy_missed(context, client));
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
    let is_launch =
        context.projection.is_some() && context.view.request.delivery == Delivery::Overlay;
    (!is_launch).then(|| {
        Fix::new(
            format!("launch through registry-preflight run --allow-host {host}"),
            effect,
        )
    })
}

fn cannot_run(client: &Client) -> Finding {
    let subject = "it talks to a process of its own on a random port, and the sandbox refuses that"
        .to_owned();
    let fix = Fix::new(
        format!(
            "run {} outside, or in a sandbox that has a loopback of its own",
            client.title
        ),
        "No grant of a single port helps.",
    );
    finding(client, subject, "It will stop before it asks any registry.").fixed_by([Some(fix)])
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

fn caches_closed(context: &Context<'_>, client: &Client) -> Option<Finding> {
    let view = context.view;
    let mut closed: Vec<(&Cache, PathBuf)> = Vec::new();
    for cache in client
        .caches
        .iter()
        .filter(|cache| !is_mended(context, client, Obstacle::Cache(cache.title)))
    {
        closed.extend(
            view.closed_cache(client, cache, context.projection)
                .map(|folder| (cache, folder.join(cache.written).components().collect())),
        );
    }
    let (first, _) = closed
        .iter()
        .find(|(cache, _)| !cache.is_for_some_versions)?;
    let names: Vec<String> = closed
        .iter()
        .map(|(_, folder)| view.outside.abbreviate(folder))
        .collect();
    let titles: Vec<&str> = closed.iter().map(|(cache, _)| cache.title).collect();
    let subject = format!(
        "it cannot write its {}, {}",
        enumerate(&titles),
        enumerate(&names)
    );
    let finding = finding(client, subject, "It will stop at the first download.");

    if let Some(advice) = client.cache_advice {
        return Some(finding.fixed_by([Some(Fix::new(
            advice,
            "The client can then write all that it has to.",
        ))]));
    }
    let variables: Vec<&str> = closed
        .iter()
        .filter_map(|(cache, _)| Some(cache.variables.first()?.0))
        .collect();
    let old_spellings: Vec<&str> = closed
        .iter()
        .filter_map(|(cache, _)| cache.own.in_wrappers.map(|(_, name)| name))
        .filter(|name| !variables.contains(name))
        .collect();
    let mut action = format!(
        "set {} to {} that the sandbox can write",
        enumerate(&variables),
        if variables.len() == 1 {
            "a folder"
        } else {
            "folders"
        }
    );
    if !old_spellings.is_empty() {
        action += &format!(" (for older versions, {})", enumerate(&old_spellings));
    }
    let edits: Vec<_> = closed
        .iter()
        .filter_map(|(_, folder)| view.policy.granting_write(folder))
        .flatten()
        .collect();
    let grant = if edits.is_empty() {
        "let the sandbox write there".to_owned()
    } else {
        describe_edits(&edits)
    };
    let opened = Fix::new(
        format!("create {}, and {grant}", enumerate(&names)),
        "Sandboxed code can then change what your own installs take from there.",
    );

    if let Some((variable, value)) = first.own.turns_off {
        action += &format!(", and {variable} to {value}");
    }
    let moved = Fix::new(action, "Your own then stays out of the sandbox's reach.");
    Some(finding.fixed_by([Some(moved).filter(|_| !first.holds_sources), Some(opened)]))
}

/// The project's packages were installed from another cache than the one that this launch gives.
fn cache_changed(context: &Context<'_>, client: &Client) -> Option<Finding> {
    let outside = context.view.outside;
    let cache = client.caches.iter().find(|cache| {
        cache.own.named_in.is_some() && is_mended(context, client, Obstacle::Cache(cache.title))
    })?;
    let name = cache.own.named_in?;
    let folders = outside
        .workdir
        .ancestors()
        .take_while(|folder| !outside.home.starts_with(folder));
    let record = folders
        .map(|folder| folder.join(name))
        .find(|path| outside.is_file(path))?;
    if outside.mentions(&record, context.view.request.cache?.to_str()?) {
        return None;
    }
    let (title, program) = (client.title, client.names[0]);
    let finding = Finding::new(
        Id::LaunchChanged,
        format!("{title} gets a {} of this project's own", cache.title),
        "the packages here were installed from another".to_owned(),
        format!("{title} will refuse to add one until it has installed them again."),
    );
    let fix = Fix::command(
        format!("{program} install"),
        "Run it once inside, and again when you next install outside.",
    );
    Some(
        Finding {
            ecosystem: Some(client.ecosystem),
            ..finding
        }
        .fixed_by([Some(fix)]),
    )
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

/// The client goes round the sandbox's proxy, by its nature or by a setting.
fn proxy_missed(context: &Context<'_>, client: &Client) -> Option<Finding> {
    let view = context.view;
    let setting = view.own_proxy_setting(client);
    if (setting.is_none() && !view.ignores_proxy(client))
        || is_mended(context, client, Obstacle::Proxy)
        || !view.has_proxy()
    {
        return None;
    }
    // Where the sandbox reaches no registry at all, that is the finding.
    let is_allowed = |host: &Host| view.policy.host(host).is_none();
    let private = view.private_hosts(&|ecosystem| ecosystem == client.ecosystem);
    let mut public = client
        .public_hosts
        .iter()
        .filter_map(|name| Host::parse(name));
    if !public.any(|host| is_allowed(&host))
        && !private
            .iter()
            .any(|host| !host.is_loopback() && is_allowed(host))
    {
        return None;
    }

    let known = &client.proxy_use;

    let Some(setting) = setting else {
        let subject = "it ignores the sandbox's proxy, which HTTPS_PROXY names".to_owned();
        let by_hand = known
            .by_hand
            .map(|action| Fix::new(action, "The proxy's address may change at each launch."));
        return Some(finding(client, subject, "Every request will fail.").fixed_by([by_hand]));
    };
    let source = view.source_of(setting.entry);
    let name = super::finding::label(view, source);
    let subject = format!(
        "{} in {name} takes it round the sandbox's proxy",
        setting.key
    );
    let moved = Fix::new(
        format!(
            "take {} out of {name}, and set HTTPS_PROXY and NO_PROXY in your shell instead",
            setting.key
        ),
        "The sandbox then puts its own proxy in their place.",
    );
    let finding = Finding {
        file: source.path().map(Into::into),
        line: setting.entry.line,
        variable: source.shown_variable(),
        ..finding(client, subject, "Those requests will fail.")
    };
    Some(finding.fixed_by([Some(moved)]))
}
