//! Where a forwarded token and the sandbox's mask of its variable defeat each other.

use std::collections::{BTreeMap, BTreeSet};

use super::projection::lifting;
use super::{Finding, Fix, Id};
use crate::projection::{Projection, SandboxView, TokenUse};

/// `export-blocked`: the registry would get the placeholder.
pub(super) fn unswapped_tokens(
    view: &SandboxView<'_>,
    plan: &Projection,
    heading: &str,
) -> Vec<Finding> {
    let mut seen = BTreeSet::new();
    let mut findings = Vec::new();
    for used in &plan.token_uses {
        let is_forwarded = used.reference.is_none() && used.is_set;
        let is_stripped = view.policy.variable(&used.variable).is_some();
        let Some(barrier) = &used.unswapped else {
            continue;
        };
        if !is_forwarded || is_stripped || !seen.insert((&used.variable, &used.host)) {
            continue;
        }
        let finding = Finding::new(
            Id::ExportBlocked,
            heading,
            format!(
                "{} will not arrive, since {}",
                used.variable, barrier.reason
            ),
            "The registry would get the placeholder, so the token was left out.",
        );
        let fix = lifting(barrier, "The proxy then puts the real one back.").unwrap_or_else(|| {
            Fix::new(
                "give --token a variable that is not masked",
                "The sandbox can then read the token: use a read-only one.",
            )
        });
        findings.push(
            about(finding, used)
                .behind(Some(barrier))
                .fixed_by([Some(fix)]),
        );
    }
    findings
}

/// `credential-exposed`: the client wants the token under a name that is not masked.
pub(super) fn bare_copies(
    view: &SandboxView<'_>,
    plan: &Projection,
    heading: &str,
) -> Vec<Finding> {
    let mut masked: BTreeMap<&str, &TokenUse> = BTreeMap::new();
    for used in plan.token_uses.iter().filter(|used| !used.is_read_inside) {
        if used.is_set && view.policy.masked_variable(&used.variable).is_some() {
            masked.entry(&used.variable).or_insert(used);
        }
    }
    let mut findings = Vec::new();
    for (variable, copy) in plan.bare_copies(view) {
        let Some(used) = masked.remove(variable) else {
            continue;
        };
        let finding = Finding::new(
            Id::CredentialExposed,
            heading,
            format!("the sandbox masks {variable}, but not its copy in {copy}"),
            "Any code in the sandbox can read it there.",
        );
        let fixes = [
            Fix::new(
                "launch through registry-preflight run, with --login",
                "The token then stays outside, or stays out.",
            ),
            Fix::new(
                "give --token a read-only token in a variable that is not masked",
                "It is all that the sandbox needs.",
            ),
        ];
        findings.push(about(finding, used).fixed_by(fixes.map(Some)));
    }
    findings
}

fn about(finding: Finding, used: &TokenUse) -> Finding {
    Finding {
        variable: Some(used.variable.clone()),
        host: used.host.clone(),
        ecosystem: Some(used.ecosystem),
        ..finding
    }
}
