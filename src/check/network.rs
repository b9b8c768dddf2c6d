//! `host-blocked`.

use std::collections::BTreeSet;

use super::{Context, Finding, Fix, Id, Severity};
use crate::model::Source;

pub(super) fn check(context: &Context<'_>, source: &Source) -> Vec<Finding> {
    let view = context.view;
    let mut findings = Vec::new();
    let mut seen = BTreeSet::new();
    for (host, line) in source.private_hosts() {
        if !seen.insert(host) {
            continue;
        }
        let Some(barrier) = view.policy.host(host) else {
            continue;
        };
        let is_for_downloads = source
            .download_hosts
            .first()
            .is_some_and(|(own, _)| own == host);
        let role = if is_for_downloads {
            ", which serves the downloads,"
        } else {
            ""
        };
        let subject = format!("{host}{role} is blocked, since {}", barrier.reason);
        let consequence = if barrier.is_soft {
            "The sandbox will ask first, and deny it where nobody can answer."
        } else {
            "Every request to it will fail."
        };
        let mut finding = Finding::about(view, source, Id::HostBlocked, subject, consequence);
        finding.line = line;
        finding.host = Some(host.clone());
        finding.blame(&barrier);
        let allow = Fix::editing(
            &barrier.edits,
            "Everything in the sandbox can then reach it.",
        );
        findings.push(
            finding
                .lowered_if(barrier.is_soft, Severity::Note)
                .fixed_by([allow]),
        );
    }
    findings
}
