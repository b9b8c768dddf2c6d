//! What an agent is told when a session starts: the warnings to show to the user, and a few
//! facts for the model. The facts come only from the user's own files, and give no instructions.

use super::registries::{MappedRegistry, mapped_by};
use super::{Report, Terminal, launch};
use crate::check::{Id, Severity};
use crate::plan::Route;
use crate::projection::Status;
use crate::sandbox::Notice;
use crate::text::printable;

/// Agents cut a long note, and every word of it costs the model attention.
const MAX_REGISTRIES: usize = 12;

const MEANING: &str = "A 401 or 403 from one of these hosts usually means that the login is missing or was refused. Only the user can fix that, outside the sandbox. A 404 can mean the same, or that the package or version does not exist. A public package with the same name as a private one belongs to a stranger.";

pub fn notice(report: &Report<'_>) -> Notice {
    let plain = Report {
        terminal: Terminal::default(),
        replies: &[],
        ..*report
    };
    Notice {
        warnings: launch::render(&plain).trim_end().to_owned(),
        note: note(report),
    }
}

fn note(report: &Report<'_>) -> String {
    let view = report.view;
    let mut registries = mapped_by(view.sources().iter().filter(|source| source.is_trusted()));
    registries.sort_by_key(|registry| !view.usage.concerns(registry.ecosystem));
    if registries.is_empty() {
        return String::new();
    }
    let mut lines =
        vec!["Private package registries in this sandbox, from registry-preflight:".to_owned()];
    for registry in registries.iter().take(MAX_REGISTRIES) {
        let mut packages = registry.packages();
        packages[..1].make_ascii_uppercase();
        let line = format!(
            "- {packages} come from {}.{}",
            registry.host,
            state(report, registry)
        );
        lines.push(printable(&line).into_owned());
    }
    lines.push(MEANING.to_owned());
    lines.join("\n")
}

/// What is known of the registry in this session, as a sentence with a space before it.
fn state(report: &Report<'_>, registry: &MappedRegistry<'_>) -> &'static str {
    let (host, ecosystem) = (Some(registry.host), registry.ecosystem);
    let has = |ids: &[Id]| {
        report.findings.iter().any(|finding| {
            ids.contains(&finding.id())
                && finding.level() > Severity::Note
                && finding.at.host.as_ref() == host
                && finding.at.ecosystems.contains(&ecosystem)
        })
    };
    let sources = report.view.sources().iter();
    let mut credentials = sources.flat_map(|source| &source.credentials);
    let lacks_name = credentials.any(|own| {
        let status = report.plan.map(|plan| plan.projection.status(own.entry));
        (own.host.as_ref(), own.ecosystem) == (host, ecosystem)
            && status == Some(Status::NameMissing)
    });
    match report.logins.get(&(host.cloned(), ecosystem)) {
        _ if has(&[Id::MappingHidden, Id::MappingRefused]) => {
            " That setting did not reach this sandbox."
        }
        _ if has(&[Id::HostBlocked]) => " The sandbox blocks that host.",
        _ if has(&[Id::LoginRejected]) => " The login has expired or was refused.",
        None => "",
        Some(Route::None) => " The login is not in the sandbox, so the registry may answer 401.",
        _ if lacks_name => {
            " The token is in the sandbox but the user name is not, so the registry may answer 401."
        }
        _ if has(&[Id::CredentialHidden, Id::TokenUnset]) => {
            " Some of the logins are not in the sandbox, so the registry may answer 401."
        }
        Some(Route::Proxy) => " The sandbox's proxy adds the login.",
        Some(Route::Variable | Route::File) => " The login is in place.",
    }
}
