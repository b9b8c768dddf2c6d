//! `login-rejected` and `registry-unreachable`, and the `host-blocked` that only an answer reveals.

use std::collections::BTreeSet;

use super::context::Context;
use super::finding::{Draft, Finding};
use super::fix::Fix;
use super::id::Severity;
use super::reason::{Heading, Reason, SourceState};
use crate::clients::questions;
use crate::model::online::{Reply, Sending, Silence, Verdict};
use crate::model::{Credential, Entry, Importance, Source, Supply};
use crate::projection::SandboxView;
use crate::sandbox::Barrier;
use crate::secret::Host;

const NEW_LAUNCH: &str = "Then restart the sandbox, so that it gets the new token.";

/// The tokens that contain an expiry date in the past. This check uses no network.
pub(super) fn expired(context: &Context<'_>, source: &Source) -> Vec<Draft> {
    let (view, inputs) = (context.view, &context.advice.inputs);
    let has_expired = |login: &&Credential| {
        let end = login
            .secret
            .as_ref()
            .and_then(|secret| login.scheme.core_of(secret).stated_end());
        login.importance != Importance::Inert && end.is_some_and(|end| end < view.outside.now())
    };
    // The registry's own answer outranks the date, and a token that is replaced does not matter.
    let is_settled = |host: &Host| {
        let mut replies = context
            .replies
            .iter()
            .filter(|reply| reply.registry.host == *host);
        let mut configured = inputs.choices.configured.iter();
        replies.any(|reply| matches!(reply.verdict, Verdict::Accepted(_) | Verdict::Rejected(_)))
            || configured.any(|own| own.host == *host && own.supply.is_some())
            || inputs.tokens.iter().any(|token| token.host == *host)
    };
    let mut seen = BTreeSet::new();
    let draft = |login: &Credential| {
        let host = login
            .host
            .clone()
            .filter(|host| seen.insert(host.clone()) && !is_settled(host))?;
        let mapping = source
            .mappings
            .iter()
            .find(|mapping| mapping.host == login.host);
        let renewal = questions::renewal(login.ecosystem, &host, mapping, view.request.shell);
        Some(
            at(view, login.entry, &host, Reason::TokenExpired)
                .ecosystem(login.ecosystem)
                .note_if(login.importance == Importance::Minor)
                .fix(renewing(&place_of(view, login.entry), renewal.as_deref())),
        )
    };
    let in_effect = source
        .credentials
        .iter()
        .filter(|_| source.is_trusted() && !source.is_shadowed);
    in_effect.filter(has_expired).filter_map(draft).collect()
}

/// Adds what the registries' answers show, unless it has been found already.
pub(super) fn add(context: &Context<'_>, findings: &mut Vec<Finding>) {
    let mut found = Vec::new();
    for reply in context.replies {
        let drafts =
            [of_verdict, download_blocked, address_blocked].map(|check| check(context.view, reply));
        let drafts = drafts.into_iter().flatten();
        found.extend(drafts.map(|draft| Finding::from(draft.ecosystem(reply.registry.ecosystem))));
    }
    found.sort_by_key(|finding| finding.level() == Severity::Note);
    let key = |finding: &Finding| (finding.id(), finding.at.source, finding.at.host.clone());
    let mut seen = BTreeSet::from_iter(findings.iter().filter(|_| !found.is_empty()).map(key));
    findings.extend(
        found
            .into_iter()
            .filter(|finding| seen.insert(key(finding))),
    );
}

pub fn too_many_registries(limit: usize) -> Finding {
    let draft = Draft::new(Heading::Online, Reason::TooManyRegistries(limit));
    draft
        .step(
            "run again for one ecosystem at a time, such as with --only npm and then --only python",
            "Each run then has fewer registries to ask.",
        )
        .into()
}

pub fn curl_missing() -> Finding {
    let draft = Draft::new(Heading::Online, Reason::CurlMissing);
    draft
        .step(
            "install curl",
            "It must be in a folder that the sandbox cannot write to, such as /usr/bin.",
        )
        .into()
}

pub fn command_failed(host: &Host, why: String) -> Finding {
    let draft = Draft::new(
        Heading::Login(host.clone()),
        Reason::TokenCommandFailed(why),
    );
    draft.host(host).fix(Fix::running_token_command()).into()
}

fn at(view: &SandboxView<'_>, entry: Entry, host: &Host, reason: Reason) -> Draft {
    Draft::at_entry(view, entry, reason)
        .state(SourceState::Irrelevant)
        .host(host)
}

fn of_verdict(view: &SandboxView<'_>, reply: &Reply) -> Option<Draft> {
    let registry = &reply.registry;
    let (host, entry) = (
        &registry.host,
        registry.login_entry.unwrap_or(registry.entry),
    );
    Some(match reply.verdict {
        Verdict::Accepted(_) | Verdict::Up(_) => return None,
        Verdict::Rejected(status) => {
            let was_sent = !matches!(registry.login, Sending::Nothing);
            let (client, command) = (registry.client, registry.renewal.as_deref());
            // The token that was sent may come from `--token` or the config file.
            let supply = match &registry.login {
                Sending::Login(value) => Some(&value.supply),
                _ => None,
            };
            let fix = match supply {
                Some(Supply::Command(_)) => Fix::new(
                    "log in again to the program that the config file's token command runs",
                    NEW_LAUNCH,
                ),
                Some(Supply::Variable(name)) => renewing(&format!("${name}"), command),
                _ => renewing(&place_of(view, entry), command),
            };
            at(
                view,
                entry,
                host,
                Reason::LoginRejected {
                    status,
                    was_sent,
                    client,
                },
            )
            .note_if(registry.is_spare)
            .fix(fix)
        }
        Verdict::Unproven(status) => {
            let withheld = match registry.login {
                Sending::Withheld(why) => Some(why),
                _ => None,
            };
            at(
                view,
                entry,
                host,
                Reason::LoginUnproven { status, withheld },
            )
            .note_if(true)
            .step(
                "install one of that registry's packages outside the sandbox",
                "A real install tests the login.",
            )
        }
        Verdict::Unreachable(silence) => at(
            view,
            registry.entry,
            host,
            Reason::RegistryUnreachable(silence),
        )
        .fix(reaching(silence)),
    })
}

fn reaching(silence: Silence) -> Fix {
    match silence {
        Silence::UnknownCertificate => Fix::new(
            "export SSL_CERT_FILE with the path of your company's CA certificate",
            "The client's own setting works too, such as npm's cafile.",
        ),
        Silence::Proxy(_) => Fix::new(
            "check the proxy's address and login in HTTPS_PROXY, or in the client's settings",
            "The request did not get past that proxy.",
        ),
        Silence::ServerError(_) => Fix::new(
            "try again later, or tell whoever runs the registry",
            "The error is on the registry's side.",
        ),
        _ => Fix::new(
            "check the registry's URL, and connect to your VPN if the registry needs one",
            "The request was sent from outside the sandbox, so the sandbox is not the cause.",
        ),
    }
}

/// The variable or the file in which this entry's token is kept.
fn place_of(view: &SandboxView<'_>, entry: Entry) -> String {
    let source = view.source_of(entry);
    let login = source
        .credentials
        .iter()
        .find(|own| own.entry.id == entry.id);
    let variable = login.and_then(Credential::reference);
    variable.map_or_else(|| view.name_of(source), |name| format!("${name}"))
}

fn renewing(place: &str, command: Option<&str>) -> Fix {
    let action = match command {
        Some(command) => format!(
            "get a new token with `{command}`, and put it in {place} if it is not there yet"
        ),
        None => format!("get a new token from the registry, and put it in {place}"),
    };
    Fix::new(action, NEW_LAUNCH)
}

fn blocked(
    view: &SandboxView<'_>,
    reply: &Reply,
    host: &Host,
    barrier: &Barrier,
    reason: Reason,
) -> Draft {
    at(view, reply.registry.entry, host, reason)
        .behind(barrier)
        .note_if(barrier.is_soft)
}

fn download_blocked(view: &SandboxView<'_>, reply: &Reply) -> Option<Draft> {
    let host = reply.download_host.as_ref()?;
    let barrier = view.policy.host(host)?;
    let (registry, why) = (reply.registry.host.clone(), barrier.reason.clone());
    let effect = "Any code in the sandbox can then reach that host, where anyone can store files.";
    let option = format!(
        "add --allow-host {} to your registry-preflight run or --fix command",
        view.request.shell.word(host.as_str())
    );
    let can_allow = !barrier.edits.is_empty() && barrier.rule().is_none();
    Some(
        blocked(
            view,
            reply,
            host,
            &barrier,
            Reason::DownloadHostBlocked { registry, why },
        )
        .fix(can_allow.then(|| Fix::new(option, effect)))
        .fix(Fix::editing(&barrier.edits, effect)),
    )
}

fn address_blocked(view: &SandboxView<'_>, reply: &Reply) -> Option<Draft> {
    let host = &reply.registry.host;
    let address = reply.address.filter(|_| host.address().is_none())?;
    let barrier = view.policy.address(host, address)?;
    let fix = Fix::editing(
        &barrier.edits,
        "Any code in the sandbox can then reach that address.",
    );
    let why = barrier.reason.clone();
    Some(blocked(view, reply, host, &barrier, Reason::AddressBlocked { why }).fix(fix))
}
