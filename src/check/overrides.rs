//! `override-ungranted`: the profile lifts a file's protection, but does not grant the file.

use super::context::Context;
use super::finding::Draft;
use super::fix::Fix;
use super::reason::Reason;
use crate::model::Source;
use crate::sandbox::UngrantedOverride;

pub(super) fn check(context: &Context<'_>, source: &Source) -> Vec<Draft> {
    let ungranted = context.view.visibility(source).ungranted_override.as_ref();
    let Some(ungranted) = ungranted.filter(|_| !source.is_shadowed) else {
        return Vec::new();
    };
    let private = source.mappings.iter().filter(|mapping| mapping.is_private);
    let entries = Vec::from_iter(private.map(|mapping| mapping.entry));
    let reason = Reason::OverrideUngranted(ungranted.rule.key.clone());
    let draft = Draft::about(context.view, source, reason).projected(
        context.plan.is_some() && entries.iter().all(|&entry| context.is_projected(entry)),
    );
    let launch = (context.plan.is_none() && !entries.is_empty())
        .then(|| context.advice.restoring(&draft, source, &entries));
    let safer = launch
        .flatten()
        .or(draft.holds_secret().then(Fix::without_secret));
    vec![with_grant(draft.fix(safer), ungranted)]
}

/// Names the override, and adds the missing grant as the last fix.
pub(super) fn with_grant(draft: Draft, ungranted: &UngrantedOverride) -> Draft {
    let grant = std::slice::from_ref(&ungranted.grant);
    draft
        .caused_by(&ungranted.rule.key, Some(&ungranted.rule))
        .note_if(ungranted.is_fragment)
        .fix(Fix::editing(
            grant,
            "Any code in the sandbox can then read the whole file.",
        ))
}
