//! Finds the clients that cannot get through the sandbox's network rules, whichever hosts are allowed.

use crate::check::context::Context;
use crate::check::finding::Draft;
use crate::check::fix::Fix;
use crate::check::reason::Reason;
use crate::model::Client;
use crate::projection::Obstacle;
use crate::secret::Host;

/// The client bypasses the sandbox's proxy, by design or because of a setting.
pub(super) fn bypassed(context: &Context<'_>, client: &Client) -> Option<Draft> {
    let view = context.view;
    let setting = view.own_proxy_setting(client);
    if (setting.is_none() && !view.ignores_proxy(client))
        || context.removes_obstacle(client, Obstacle::Proxy)
        || !view.has_proxy()
    {
        return None;
    }
    // If the sandbox reaches no registry at all, that is reported instead.
    let is_allowed = |host: &Host| view.policy.host(host).is_none();
    let private = view.private_hosts(&|ecosystem| ecosystem == client.ecosystem);
    let mut public = client.public_hosts.iter().map(|name| Host::fixed(name));
    if !public.any(|host| is_allowed(&host))
        && !private
            .iter()
            .any(|host| !host.is_loopback() && is_allowed(host))
    {
        return None;
    }
    let Some(setting) = setting else {
        let by_hand = |action| {
            Fix::new(
                action,
                "Do that inside the sandbox, because the proxy's address may change at each launch.",
            )
        };
        return Some(
            Draft::about_client(client, Reason::ProxyIgnored)
                .fix(client.proxy_use.by_hand.map(by_hand)),
        );
    };
    let source = view.source_of(setting.entry);
    let (key, name) = (setting.key.to_string(), view.name_of(source));
    let fix = Fix::new(
        format!(
            "remove {key} from {name}, and export HTTPS_PROXY and NO_PROXY in your shell instead"
        ),
        "The sandbox replaces those variables with its own proxy's.",
    );
    let draft = Draft::about_client(client, Reason::ProxyReplaced { key, source: name });
    Some(draft.of_source(source).line(setting.entry.line).fix(fix))
}

pub(super) fn sockets_refused(client: &Client) -> Draft {
    Draft::about_client(client, Reason::SocketsRefused).step(
        format!(
            "run {} outside the sandbox, or use srt, Claude Code or a container for it",
            client.title
        ),
        "The port is different each time, so allowing one port does not help.",
    )
}

/// On macOS some clients ask the system to check each certificate, and the sandbox may forbid that.
pub(super) fn trust_refused(context: &Context<'_>, client: &Client) -> Option<Draft> {
    let barrier = context
        .view
        .policy
        .facts
        .system_trust
        .as_ref()
        .filter(|_| client.ecosystem.ignores_ca_variables_on_macos())?;
    let fix = Fix::editing_by_hand(
        &barrier.edits,
        "Sandboxed code could then send data out through macOS's certificate service.",
    );
    let why = barrier.reason.clone();
    Some(
        Draft::about_client(client, Reason::SystemTrustRefused { why })
            .behind(barrier)
            .fix(fix),
    )
}
