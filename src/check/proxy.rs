//! What a proxy that ends TLS does to a client: `host-blocked` and `reference-hidden`.

use std::collections::BTreeSet;

use super::{Context, Finding, Fix, Id};
use crate::model::{Kind, Source};

pub(super) fn check(context: &Context<'_>, source: &Source) -> Vec<Finding> {
    let mut findings = refused_scopes(context, source);
    findings.extend(refused_proxy(context, source));
    findings.extend(stale_variable(context, source));
    findings
}

fn refused_scopes(context: &Context<'_>, source: &Source) -> Vec<Finding> {
    let view = context.view;
    if !source.client().proxy_support.encodes_slashes {
        return Vec::new();
    }
    let mut seen = BTreeSet::new();
    let mut findings = Vec::new();
    for mapping in source.mappings.iter().filter(|mapping| mapping.is_private) {
        let Some(host) = mapping.host.as_ref().filter(|host| seen.insert(*host)) else {
            continue;
        };
        let Some(proxy) = view.policy.interception(host) else {
            continue;
        };
        if proxy.carries_scoped_npm || view.policy.host(host).is_some() {
            continue;
        }
        let subject = format!("{} has rules for {host}, and they refuse a %2f", proxy.key);
        let consequence = "Every request for a scoped package's metadata will fail.";
        let fix = Fix::new(
            format!("take the rules for {host} out of {}", proxy.key),
            "Scoped packages then get through.",
        );
        let finding = Finding {
            line: mapping.entry.line,
            host: Some(host.clone()),
            field: Some(proxy.key),
            rule: None,
            ..Finding::about(view, source, Id::HostBlocked, subject, consequence)
        };
        findings.push(finding.fixed_by([Some(fix)]));
    }
    findings
}

fn refused_proxy(context: &Context<'_>, source: &Source) -> Option<Finding> {
    let view = context.view;
    let setting = view.authority_in_effect(source, context.projection)?;
    let client = source.client();
    let proxy = view
        .interception()
        .filter(|_| client.proxy_support.keeps_own_authority)?;
    let subject = format!(
        "{} pins a CA, and under {} the proxy signs with its own",
        setting.key, proxy.key
    );
    let consequence = format!("{} will refuse the proxy's certificate.", client.title);
    let projection = context
        .advice
        .projection_for(source, [setting.entry].into_iter());
    let moving = Fix::new(
        format!(
            "remove {}, and name that CA in NODE_EXTRA_CA_CERTS and SSL_CERT_FILE",
            setting.key
        ),
        "The proxy then trusts it, and so do installs outside.",
    );
    let finding = Finding {
        line: setting.entry.line,
        field: Some(proxy.key),
        ..Finding::about(view, source, Id::ReferenceHidden, subject, consequence)
    };
    Some(finding.fixed_by([projection.filter(|_| source.path().is_some()), Some(moving)]))
}

fn stale_variable(context: &Context<'_>, source: &Source) -> Option<Finding> {
    let view = context.view;
    let name = source.variable()?;
    let is_bundle = source.settings.first()?.kind == Kind::CaFile;
    if !is_bundle || view.is_hidden(source) {
        return None;
    }
    let client = source.client();
    let hosts = view.private_hosts(&|ecosystem| ecosystem == client.ecosystem);
    let mut proxies = hosts
        .iter()
        .filter_map(|host| view.policy.interception(host));
    let proxy = proxies.find(|proxy| proxy.stale_ca_variable == Some(name))?;
    let subject = format!(
        "it pins a CA, and under {} the proxy signs with its own",
        proxy.key
    );
    let consequence = format!("{} will refuse the proxy's certificate.", client.title);
    let fix = Fix::new(
        format!("unset {name}, and name that CA in {}", proxy.ca_variable),
        "The proxy then trusts it.",
    );
    let finding = Finding {
        field: Some(proxy.key),
        ..Finding::about(view, source, Id::ReferenceHidden, subject, consequence)
    };
    Some(finding.fixed_by([Some(fix)]))
}
