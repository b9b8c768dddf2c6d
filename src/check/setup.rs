//! `setup-broken`: what `--fix` saved in the profile is unsafe, or no longer works.

use super::advice::Advice;
use super::commands::fix_command;
use super::context::Context;
use super::finding::Draft;
use super::fix::Fix;
use super::reason::{Heading, Reason};
use crate::text::is_digest;

/// Version 0.3.0 gave its caches this prefix, in a temporary folder that every project and user shared.
const OLD_CACHE_PREFIX: &str = "registry-preflight-";

pub(super) fn check(context: &Context<'_>) -> impl Iterator<Item = Draft> {
    let sandbox = context.advice.inputs.sandbox;
    let faults = [shared_cache, writable_hook, dead_hook].map(|find| find(context.advice));
    faults.into_iter().flatten().map(|(reason, fix)| {
        let topic = Heading::SavedSetup(sandbox.profile_label.clone());
        let draft = Draft::new(topic, reason).always_shown(true).fix(fix);
        match &sandbox.profile {
            Some(path) => draft.file(path),
            None => draft,
        }
    })
}

fn shared_cache(advice: &Advice<'_>) -> Option<(Reason, Fix)> {
    let facts = &advice.inputs.sandbox.facts;
    let saved = facts.saved_variables();
    let is_old_cache = |name: &str| name.strip_prefix(OLD_CACHE_PREFIX).is_some_and(is_digest);
    let assigned = facts.assigned.iter();
    let (name, _) = assigned
        .filter(|(name, value)| saved.contains(name.as_str()) && value.split('/').any(is_old_cache))
        .max()?;
    let fix = Fix::command(
        fix_command(&advice.inputs),
        "This removes the shared cache from the profile, and keeps your token's settings.",
    );
    Some((Reason::SharedCache(name.to_owned()), fix))
}

/// `--fix` saves no hook that sandboxed code can change, but the profile may have grown since.
fn writable_hook(advice: &Advice<'_>) -> Option<(Reason, Fix)> {
    let inputs = &advice.inputs;
    let file = inputs.observed.writable_program.as_ref()?;
    let file = inputs.view.outside.abbreviate(file);
    let fix = Fix::new(
        format!("change the profile so that the sandbox cannot write {file}"),
        "The hook is then safe again. If a session may have changed the file, run --fix again too.",
    );
    Some((Reason::HookWritable(file), fix))
}

/// Returns a reason and a fix if the hook that `--fix` saved, which runs this tool for each agent
/// session, cannot run: its program is missing, or the agent has disabled it or does not trust it.
/// Returns `None` if this launch does not rely on the settings that `--fix` saved.
fn dead_hook(advice: &Advice<'_>) -> Option<(Reason, Fix)> {
    let inputs = &advice.inputs;
    if !inputs.delivery().is_saved_for_all_sessions() {
        return None;
    }
    let again = |effect| Fix::command(fix_command(&advice.inputs), effect);
    if let Some(program) = &inputs.observed.missing_program {
        let program = inputs.view.outside.abbreviate(program);
        return Some((
            Reason::HookProgramMissing(program),
            again("This saves a hook that runs the current program."),
        ));
    }
    let facts = &inputs.sandbox.facts;
    let why = facts
        .hook_command
        .as_ref()
        .and(facts.without_hooks.clone())?;
    let fix = match facts.is_hook_untrusted {
        true => again("This marks the hook as trusted again."),
        false => Fix::new(
            "change that setting, or launch through `registry-preflight run`",
            "Sessions then get your current registry settings.",
        ),
    };
    Some((Reason::HookDisabled { why }, fix))
}
