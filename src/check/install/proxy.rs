//! The clients that do not get through the sandbox's network rules, whichever hosts those allow.

use super::{finding, is_mended};
use crate::check::finding::label;
use crate::check::{Context, Finding, Fix};
use crate::model::Client;
use crate::projection::Obstacle;
use crate::sandbox::describe_edits;
use crate::secret::Host;

/// The client goes round the sandbox's proxy, by its nature or by a setting.
pub(super) fn missed(context: &Context<'_>, client: &Client) -> Option<Finding> {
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
    let name = label(view, source);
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

pub(super) fn sockets_refused(client: &Client) -> Finding {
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

/// On macOS some clients ask the system to check each certificate, and the sandbox may forbid that.
pub(super) fn trust_refused(context: &Context<'_>, client: &Client) -> Option<Finding> {
    let barrier = context
        .view
        .policy
        .facts
        .system_trust
        .as_ref()
        .filter(|_| client.ecosystem.ignores_ca_variables_on_macos())?;
    let subject = format!(
        "it cannot have macOS check a certificate, since {}",
        barrier.reason
    );
    let fix = Fix::new(
        describe_edits(&barrier.edits),
        "Code inside can then send data out through that service of the system's.",
    );
    Some(
        finding(client, subject, "Every request over TLS will fail.")
            .behind(Some(&barrier))
            .fixed_by([Some(fix)]),
    )
}
