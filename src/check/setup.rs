//! `setup-broken`: what `--fix` saved in the profile is unsafe, or no longer works.

use super::{Context, Finding, Fix, Id};
use crate::text::enumerate;

/// Version 0.3.0 named its caches so, in a temporary folder that every project and user shared.
const OLD_CACHE_PREFIX: &str = "registry-preflight-";

pub(super) fn check(context: &Context<'_>) -> Option<Finding> {
    let sandbox = context.advice.inputs().sandbox;
    let (policy, label) = (sandbox.policy(), &sandbox.sandbox.profile_label);
    let saved = policy.saved_variables();
    let mut shared = Vec::new();
    for (name, value) in policy.assigned() {
        if saved.contains(name) && value.split('/').any(is_old_cache) {
            shared.push(name);
        }
    }
    shared.sort_unstable();
    shared.truncate(2);
    let finding = Finding::new(
        Id::SetupBroken,
        format!("What --fix saved in {label}"),
        format!(
            "version 0.3.0 pointed variables such as {} at one package cache for all projects",
            enumerate(&shared)
        ),
        "Code from one sandbox can be left there to run in another project, or outside any sandbox.",
    );
    let fix = Fix::command(
        context.advice.fix_command(),
        "Removes those values, and keeps your token.",
    );
    let finding = Finding {
        file: sandbox.sandbox.profile.clone(),
        is_always_shown: true,
        ..finding
    };
    (!shared.is_empty()).then(|| finding.fixed_by([Some(fix)]))
}

fn is_old_cache(name: &str) -> bool {
    name.strip_prefix(OLD_CACHE_PREFIX)
        .is_some_and(|hex| hex.len() == 24 && hex.bytes().all(|digit| digit.is_ascii_hexdigit()))
}
