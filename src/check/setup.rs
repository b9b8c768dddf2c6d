//! `setup-broken`: what `--fix` saved in the profile is unsafe, or no longer works.

use super::{Context, Finding, Fix, Id};
use crate::plan::Inputs;
use crate::text::is_digest;

/// Version 0.3.0 named its caches so, in a temporary folder that every project and user shared.
const OLD_CACHE_PREFIX: &str = "registry-preflight-";

const STALE: &str = "Sessions will miss every change to your registry files.";

/// What is wrong, what will happen, and the fix.
type Fault = (String, &'static str, Fix);

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let inputs = context.advice.inputs();
    let sandbox = inputs.sandbox;
    let again = |effect: &str| Fix::command(context.advice.fix_command(), effect);
    let faults = [shared_cache(inputs, again), dead_hook(inputs, again)];
    let finding = |(subject, consequence, fix): Fault| {
        let heading = format!("What --fix saved in {}", sandbox.profile_label);
        Finding {
            file: sandbox.profile.clone(),
            is_always_shown: true,
            ..Finding::new(Id::SetupBroken, heading, subject, consequence)
        }
        .fixed_by([Some(fix)])
    };
    faults.into_iter().flatten().map(finding).collect()
}

fn shared_cache(inputs: &Inputs<'_>, again: impl Fn(&str) -> Fix) -> Option<Fault> {
    let facts = &inputs.sandbox.facts;
    let saved = facts.saved_variables();
    let (name, _) = facts
        .assigned
        .iter()
        .filter(|(name, value)| saved.contains(name.as_str()) && value.split('/').any(is_old_cache))
        .max()?;
    Some((
        format!("version 0.3.0 pointed {name} at one package cache for all projects"),
        "Code from one sandbox can be left there to run in another project, or outside any sandbox.",
        again("Removes those values, and keeps your token."),
    ))
}

/// `run` and `eval` do without the hook.
fn dead_hook(inputs: &Inputs<'_>, again: impl Fn(&str) -> Fix) -> Option<Fault> {
    if !inputs.delivery().is_saved_for_all_sessions() {
        return None;
    }
    if let Some(program) = &inputs.observed.missing_program {
        let program = inputs.view.outside.abbreviate(program);
        let subject = format!("the hook runs {program}, which no longer exists");
        return Some((subject, STALE, again("Saves a hook that works.")));
    }
    let abilities = &*inputs.sandbox.facts;
    let why = abilities
        .hook_command
        .as_ref()
        .and(abilities.without_hooks.as_ref())?;
    let fix = match abilities.is_hook_untrusted {
        true => again("Records your trust in the hook again."),
        false => Fix::new(
            "change that setting, or launch through `registry-preflight run`",
            "Sessions then get a fresh projection.",
        ),
    };
    Some((format!("the hook will not run, because {why}"), STALE, fix))
}

fn is_old_cache(name: &str) -> bool {
    name.strip_prefix(OLD_CACHE_PREFIX).is_some_and(is_digest)
}
