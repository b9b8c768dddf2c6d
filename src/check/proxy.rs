//! Checks what a proxy that terminates TLS does to a client: `host-blocked` and `reference-hidden`.

use std::collections::BTreeSet;

use super::context::Context;
use super::finding::Draft;
use super::reason::Reason;
use crate::model::{Kind, Mapping, Source};
use crate::projection::SandboxView;

pub(super) fn check(context: &Context<'_>, source: &Source) -> Vec<Draft> {
    let mut drafts = refused_scopes(context.view, source);
    drafts.extend(pinned_by_setting(context, source));
    drafts.extend(pinned_by_variable(context.view, source));
    drafts
}

fn refused_scopes(view: &SandboxView<'_>, source: &Source) -> Vec<Draft> {
    let encodes_slashes = source.client().proxy_support.encodes_slashes;
    let mut seen = BTreeSet::new();
    let draft = |mapping: &Mapping| {
        let host = mapping.host.as_ref()?;
        let proxy = view.policy.interception(host)?;
        if proxy.carries_scoped_npm
            || view.policy.host(host).is_some()
            || !seen.insert(host.clone())
        {
            return None;
        }
        let reason = Reason::ProxyRefusesScopes {
            proxy_key: proxy.key.clone(),
        };
        Some(
            Draft::at_entry(view, mapping.entry, reason)
                .host(host)
                .caused_by(&proxy.key, None)
                .step(
                    format!("remove the rules for {host} from {}", proxy.key),
                    "The proxy then lets requests for scoped packages through.",
                ),
        )
    };
    let private = source
        .mappings
        .iter()
        .filter(|mapping| encodes_slashes && mapping.is_private);
    private.filter_map(draft).collect()
}

fn pinned_by_setting(context: &Context<'_>, source: &Source) -> Option<Draft> {
    let (view, client) = (context.view, source.client());
    let setting = view.authority_in_effect(source, context.projection())?;
    let proxy = view
        .interception()
        .filter(|_| client.proxy_support.keeps_own_authority)?;
    let (key, proxy_key) = (setting.key.to_string(), proxy.key.clone());
    let draft = Draft::at_entry(
        view,
        setting.entry,
        Reason::CaPinned {
            key,
            proxy_key,
            client,
        },
    )
    .caused_by(&proxy.key, None);
    let launch = source
        .path()
        .and_then(|_| context.advice.restoring(&draft, source, &[setting.entry]));
    Some(draft.fix(launch).step(
        format!(
            "remove {}, and export NODE_EXTRA_CA_CERTS and SSL_CERT_FILE with the path of your own CA file",
            setting.key
        ),
        "The sandbox's proxy then trusts your CA, and so do installs outside.",
    ))
}

fn pinned_by_variable(view: &SandboxView<'_>, source: &Source) -> Option<Draft> {
    let (name, client) = (source.variable()?, source.client());
    if source.settings.first()?.kind != Kind::CaFile || view.is_hidden(source) {
        return None;
    }
    let hosts = view.private_hosts(&|ecosystem| ecosystem == client.ecosystem);
    let mut proxies = hosts
        .iter()
        .filter_map(|host| view.policy.interception(host));
    let proxy = proxies.find(|proxy| proxy.stale_ca_variable == Some(name))?;
    let (key, proxy_key) = (name.to_owned(), proxy.key.clone());
    Some(
        Draft::about(
            view,
            source,
            Reason::CaPinned {
                key,
                proxy_key,
                client,
            },
        )
        .caused_by(&proxy.key, None)
        .step(
            format!(
                "unset {name}, and export {} with the path of your own CA file",
                proxy.ca_variable
            ),
            "The sandbox's proxy then trusts your CA.",
        ),
    )
}
