//! What each registry answered under `--online`.

use serde::Serialize;

use super::page::Page;
use super::wording::of_silence;
use crate::model::online::{Reply, Silence, Verdict};

pub(super) fn write(page: &mut Page, replies: &[Reply]) {
    if replies.is_empty() {
        return;
    }
    page.gap();
    page.prose(
        0,
        "Answers from the registries, asked from outside the sandbox:",
    );
    for Reply {
        registry,
        verdict,
        time,
        ..
    } in replies
    {
        let answer = match *verdict {
            Verdict::Accepted(status) => format!("{status}, the login is accepted"),
            Verdict::Rejected(status) => format!("{status}, the request is refused"),
            Verdict::Unproven(status) => {
                format!("{status}, which does not show whether the login works")
            }
            Verdict::Up(status) => format!("{status}, no login was sent"),
            Verdict::Unreachable(silence) => of_silence(silence),
        };
        let mut others = replies.iter().map(|reply| &reply.registry);
        let has_twin = others.any(|other| {
            (&other.host, other.ecosystem) == (&registry.host, registry.ecosystem)
                && other.client != registry.client
        });
        let name = match has_twin {
            true => format!("{} ({}):", registry.host, registry.client.title),
            false => format!("{} ({}):", registry.host, registry.ecosystem.name()),
        };
        page.item(
            2,
            &name,
            Default::default(),
            &format!("{answer}, in {} ms", time.as_millis()),
        );
    }
}

#[derive(Serialize)]
pub(super) struct RegistryV1<'a> {
    host: &'a str,
    ecosystem: &'a str,
    verdict: &'a str,
    status: Option<u16>,
    milliseconds: u128,
}

pub(super) fn for_json(reply: &Reply) -> RegistryV1<'_> {
    let (verdict, status) = match reply.verdict {
        Verdict::Accepted(status) => ("accepted", Some(status)),
        Verdict::Rejected(status) => ("rejected", Some(status)),
        Verdict::Unproven(status) => ("unproven", Some(status)),
        Verdict::Up(status) => ("up", Some(status)),
        Verdict::Unreachable(Silence::ServerError(status)) => ("unreachable", Some(status)),
        Verdict::Unreachable(_) => ("unreachable", None),
    };
    RegistryV1 {
        host: reply.registry.host.as_str(),
        ecosystem: reply.registry.ecosystem.name(),
        verdict,
        status,
        milliseconds: reply.time.as_millis(),
    }
}
