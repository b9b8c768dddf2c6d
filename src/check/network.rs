//! `host-blocked`.

use std::collections::BTreeSet;

use super::{Context, Finding, Fix, Id, Severity};

use crate::model::Source;

pub(super) fn check(context: &Context<'_>, source: &Source) -> Vec<Finding> {
    let view = context.view;
    let mut seen = BTreeSet::new();
    let blocked = source
        .private_hosts()
        .filter(|(host, _)| seen.insert(*host))
        .filter_map(|(host, line)| Some((host, line, view.policy.host(host)?)));
    let findings = blocked.map(|(host, line, barrier)| {
        let consequence = if barrier.is_soft {
            "The sandbox will ask first, and deny it where nobody can answer."
        } else {
            "Every request to it will fail."
        };
        let finding = Finding::about(
            view,
            source,
            Id::HostBlocked,
            format!("{host} is blocked, since {}", barrier.reason),
            consequence,
        );
        let fix = Fix::editing(
            &barrier.edits,
            "Everything in the sandbox can then reach it.",
        );
        Finding {
            line,
            host: Some(host.clone()),
            ..finding
        }
        .behind(Some(&barrier))
        .lowered_if(barrier.is_soft, Severity::Note)
        .fixed_by([fix])
    });
    findings.collect()
}
