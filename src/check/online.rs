//! `login-rejected` and `registry-unreachable`, and the `host-blocked` that only an answer shows.

use std::collections::BTreeSet;

use super::finding::label;
use super::{Context, Finding, Fix, Id, Severity};
use crate::clients::questions;
use crate::model::online::{Reply, Sending, Silence, Verdict};
use crate::model::{Credential, Entry, Importance, LoginValue, Source, Supply};
use crate::projection::SandboxView;
use crate::sandbox::Barrier;
use crate::secret::Host;

const NEW_LAUNCH: &str = "A sandbox that is running needs a new launch to get it.";

/// The tokens that say of themselves that they have expired. This takes no network.
pub(super) fn expired(context: &Context<'_>, source: &Source) -> Vec<Finding> {
    let view = context.view;
    let is_replaced = |host: &Host| {
        let inputs = context.advice.inputs();
        let mut configured = inputs.choices.configured.iter();
        configured.any(|own| own.host == *host && own.supply.is_some())
            || inputs.tokens.iter().any(|token| token.host == *host)
    };
    let has_expired = |login: &&Credential| {
        let end = login
            .secret
            .as_ref()
            .and_then(|secret| login.scheme.core_of(secret).stated_end());
        login.importance != Importance::Inert && end.is_some_and(|end| end < view.outside.now())
    };
    let mut seen = BTreeSet::new();
    let mut findings = Vec::new();
    for login in source
        .credentials
        .iter()
        .filter(|_| source.is_trusted() && !source.is_shadowed)
        .filter(has_expired)
    {
        let Some(host) = login
            .host
            .as_ref()
            .filter(|host| seen.insert(*host) && !is_replaced(host))
        else {
            continue;
        };
        let mapping = source
            .mappings
            .iter()
            .find(|mapping| mapping.host.as_ref() == Some(host));
        let renewal = questions::renewal(login.ecosystem, host, mapping, view.request.shell);
        let subject = format!("the token for {host} says that it has expired");
        let finding = at(
            view,
            login.entry,
            host,
            Id::LoginRejected,
            subject,
            "Installs that need it will fail with 401 or 403.",
        );
        let finding = Finding {
            ecosystem: Some(login.ecosystem),
            ..finding
        };
        findings.push(
            finding
                .lowered_if(login.importance == Importance::Minor, Severity::Note)
                .fixed_by(renewing(view, login.entry, renewal.as_deref())),
        );
    }
    findings
}

/// Adds what the registries' answers show. An answer outranks what a token says of itself.
pub fn add(view: &SandboxView<'_>, replies: &[Reply], findings: &mut Vec<Finding>) {
    let is_judged = |finding: &Finding| {
        let mut of_host = replies
            .iter()
            .filter(|reply| finding.host.as_ref() == Some(&reply.registry.host));
        of_host.any(|reply| matches!(reply.verdict, Verdict::Accepted(_) | Verdict::Rejected(_)))
    };
    findings.retain(|finding| finding.id != Id::LoginRejected || !is_judged(finding));
    let mut found = Vec::new();
    for reply in replies {
        let of_reply = [
            of_verdict(view, reply),
            download_blocked(view, reply),
            address_blocked(view, reply),
        ];
        found.extend(of_reply.into_iter().flatten().map(|finding| Finding {
            ecosystem: Some(reply.registry.ecosystem),
            ..finding
        }));
    }
    found.sort_by_key(|finding| finding.level() == Severity::Note);
    let key = |finding: &Finding| (finding.id as usize, finding.source, finding.host.clone());
    let mut seen = BTreeSet::from_iter(findings.iter().map(key));
    findings.extend(
        found
            .into_iter()
            .filter(|finding| seen.insert(key(finding))),
    );
}

/// The finding for registries that could not be asked at all.
pub fn unasked(subject: &str, fix: Fix) -> Finding {
    let finding = Finding::new(
        Id::RegistryUnreachable,
        "--online",
        subject,
        "Nothing is known of their logins.",
    );
    finding.fixed_by([Some(fix)])
}

fn at(
    view: &SandboxView<'_>,
    entry: Entry,
    host: &Host,
    id: Id,
    subject: String,
    consequence: &str,
) -> Finding {
    let source = view.source_of(entry);
    let finding = Finding::about(view, source, id, subject, consequence).behind(None);
    // Whether the sandbox hides the file has no part in it.
    Finding {
        heading: label(view, source),
        line: entry.line,
        host: Some(host.clone()),
        ..finding
    }
}

fn of_verdict(view: &SandboxView<'_>, reply: &Reply) -> Option<Finding> {
    let registry = &reply.registry;
    let (host, entry) = (
        &registry.host,
        registry.login_entry.unwrap_or(registry.entry),
    );
    Some(match (reply.verdict, &registry.login) {
        (Verdict::Accepted(_) | Verdict::Up(_), _) => return None,
        (Verdict::Rejected(status), login) => {
            let subject = match login {
                Sending::Nothing => {
                    format!("{host} wants a login ({status}), and your files hold none")
                }
                _ => format!("{host} refused the login ({status})"),
            };
            let consequence = format!(
                "{} will fail to install from it, outside the sandbox too.",
                registry.client.title
            );
            at(view, entry, host, Id::LoginRejected, subject, &consequence)
                .lowered_if(registry.is_spare, Severity::Note)
                .fixed_by(match login {
                    Sending::Login(value) => {
                        replacing(view, entry, value, registry.renewal.as_deref())
                    }
                    _ => renewing(view, entry, registry.renewal.as_deref()),
                })
        }
        (Verdict::Unproven(status), login) => {
            let subject = match login {
                Sending::Withheld(why) => {
                    format!("{host} answered {status}, and its login was not sent, since {why}")
                }
                _ => format!("{host} answered {status}, which proves nothing about the login"),
            };
            let fix = Fix::new(
                "install one of its packages outside the sandbox",
                "That tests the login.",
            );
            at(
                view,
                entry,
                host,
                Id::RegistryUnreachable,
                subject,
                "An install may still be refused.",
            )
            .lowered_if(true, Severity::Note)
            .fixed_by([Some(fix)])
        }
        (Verdict::Unreachable(silence), _) => {
            let subject = format!("{host} gave no usable answer: {}", describe(silence));
            at(
                view,
                registry.entry,
                host,
                Id::RegistryUnreachable,
                subject,
                "Installs from it will fail, outside the sandbox too.",
            )
            .fixed_by([Some(reaching(silence))])
        }
    })
}

pub fn describe(silence: Silence) -> String {
    match silence {
        Silence::NoAddress => "its name has no address".to_owned(),
        Silence::NoConnection => "no connection".to_owned(),
        Silence::NoAnswer => "no answer".to_owned(),
        Silence::UnknownCertificate => "an unknown certificate".to_owned(),
        Silence::NoTls => "the TLS handshake failed".to_owned(),
        Silence::Proxy(None) => "no connection to the proxy".to_owned(),
        Silence::Proxy(Some(status)) => format!("the proxy answered {status}"),
        Silence::ServerError(status) => format!("a server's error ({status})"),
    }
}

fn reaching(silence: Silence) -> Fix {
    match silence {
        Silence::UnknownCertificate => Fix::new(
            "give the client your company's CA",
            "Its own setting or its variable will do, such as cafile or SSL_CERT_FILE.",
        ),
        Silence::Proxy(_) => Fix::new(
            "check the proxy's address and login",
            "They come from the client's settings, or from HTTPS_PROXY.",
        ),
        Silence::ServerError(_) => Fix::new(
            "try again later, or tell whoever runs the registry",
            "The fault is on its side.",
        ),
        _ => Fix::new(
            "check the registry's address, and connect to the VPN if it needs one",
            "The question came from outside the sandbox.",
        ),
    }
}

/// The token that was sent may come from `--token` or the config file, and not from the entry's own file.
fn replacing(
    view: &SandboxView<'_>,
    entry: Entry,
    value: &LoginValue,
    command: Option<&str>,
) -> [Option<Fix>; 1] {
    let action = match &value.supply {
        Supply::Source(_) => return renewing(view, entry, command),
        Supply::Variable(name) => return in_place(&format!("${name}"), command),
        Supply::Command(_) => {
            "log in again to the program that the config file's token command runs"
        }
    };
    [Some(Fix::new(action, NEW_LAUNCH))]
}

fn renewing(view: &SandboxView<'_>, entry: Entry, command: Option<&str>) -> [Option<Fix>; 1] {
    let source = view.source_of(entry);
    let variable = source
        .credentials
        .iter()
        .find(|own| own.entry.id == entry.id)
        .and_then(Credential::reference);
    let place = variable.map_or_else(|| label(view, source), |name| format!("${name}"));
    in_place(&place, command)
}

fn in_place(place: &str, command: Option<&str>) -> [Option<Fix>; 1] {
    let action = match command {
        Some(command) => format!("run `{command}`, and see that the new token is in {place}"),
        None => format!("get a new token from the registry, and put it in {place}"),
    };
    [Some(Fix::new(action, NEW_LAUNCH))]
}

fn blocked(
    view: &SandboxView<'_>,
    reply: &Reply,
    host: &Host,
    subject: String,
    barrier: &Barrier,
) -> Finding {
    let mut finding = at(
        view,
        reply.registry.entry,
        host,
        Id::HostBlocked,
        subject,
        "Downloads from it will fail in the sandbox.",
    );
    finding.blame(barrier);
    finding.lowered_if(barrier.is_soft, Severity::Note)
}

fn download_blocked(view: &SandboxView<'_>, reply: &Reply) -> Option<Finding> {
    let host = reply.download_host.as_ref()?;
    let barrier = view.policy.host(host)?;
    let subject = format!(
        "{} sends downloads to {host}, which is blocked, since {}",
        reply.registry.host, barrier.reason
    );
    let effect =
        "Everything in the sandbox can then reach that host, and others may keep files there too.";
    let option = format!(
        "give run or --fix the option --allow-host {}",
        view.request.shell.word(host.as_str())
    );
    let by_option =
        (!barrier.edits.is_empty() && barrier.rule().is_none()).then(|| Fix::new(option, effect));
    Some(
        blocked(view, reply, host, subject, &barrier)
            .fixed_by([by_option, Fix::editing(&barrier.edits, effect)]),
    )
}

fn address_blocked(view: &SandboxView<'_>, reply: &Reply) -> Option<Finding> {
    let host = &reply.registry.host;
    let barrier = view
        .policy
        .address(host, reply.address.filter(|_| host.address().is_none())?)?;
    let subject = format!("{host} has a private address, and {}", barrier.reason);
    let fix = Fix::editing(
        &barrier.edits,
        "Everything in the sandbox can then reach that address.",
    );
    Some(blocked(view, reply, host, subject, &barrier).fixed_by([fix]))
}

pub fn command_failed(host: &Host, why: &str) -> Finding {
    let subject = format!("the token command for {host} gave no token: {why}");
    let finding = Finding::new(
        Id::TokenUnset,
        format!("The login for {host}"),
        subject,
        "Installs that need it will fail with 401 or 403.",
    );
    let fix = Fix::new(
        "run the token command by hand, and log in again if it asks",
        "Its output is not shown here, since it may be a secret.",
    );
    Finding {
        host: Some(host.clone()),
        ..finding
    }
    .fixed_by([Some(fix)])
}
