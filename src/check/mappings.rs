//! `mapping-hidden` and `mapping-refused`: a client will not learn where private packages come from.

use super::context::Context;
use super::finding::Draft;
use super::fix::Fix;
use super::reason::{Packages, Reason};
use crate::model::{Entry, Mapping, Reach, Role, Source};
use crate::projection::{Projection, Refusal, SandboxView, Status};
use crate::secret::Flaw;
use crate::text::group_by;

pub(super) fn check(context: &Context<'_>, source: &Source) -> Vec<Draft> {
    if !context.view.is_hidden(source) || source.format.names_hosts_only {
        return Vec::new();
    }
    let private = source.mappings.iter().filter(|mapping| mapping.is_private);
    let mut drafts = Vec::new();
    for group in group_by(private, |mapping| mapping.host.as_ref()) {
        if context.can_skip(group.iter().map(|mapping| mapping.entry)) {
            continue;
        }
        match context
            .projection()
            .and_then(|projection| refused_among(projection, &group))
        {
            Some((refusal, mappings)) => drafts.push(refused(context, source, refusal, &mappings)),
            None if context.view.visibility(source).ungranted_override.is_some() => {}
            None => drafts.push(hidden(context, source, &group)),
        }
    }
    drafts
}

/// The mappings that the projection refused, with the reason for the first one.
fn refused_among<'m>(
    projection: &Projection,
    group: &[&'m Mapping],
) -> Option<(Refusal, Vec<&'m Mapping>)> {
    let refusal = |mapping: &&Mapping| match projection.status(mapping.entry) {
        Status::Refused(refusal) => Some(refusal),
        _ => None,
    };
    let refused = group.iter().copied().filter(|own| refusal(own).is_some());
    Some((group.iter().find_map(refusal)?, refused.collect()))
}

fn about(
    view: &SandboxView<'_>,
    source: &Source,
    group: &[&Mapping],
    reason: impl FnOnce(Packages) -> Reason,
) -> Draft {
    let first = group[0];
    let packages = Packages {
        client: source.client(),
        is_all: group.iter().any(|mapping| mapping.reach == Reach::All),
        has_address: first.host.is_some() || first.target.is_err(),
        is_mirror: group.iter().all(|mapping| mapping.role == Role::Mirror),
    };
    let scopes = group.iter().filter_map(|mapping| mapping.scope.as_deref());
    Draft::about_hidden(view, source, reason(packages))
        .line(first.entry.line)
        .host(&first.host)
        .scopes(scopes.map(str::to_owned).collect())
}

fn entries_of(group: &[&Mapping]) -> Vec<Entry> {
    group.iter().map(|mapping| mapping.entry).collect()
}

fn hidden(context: &Context<'_>, source: &Source, group: &[&Mapping]) -> Draft {
    let (view, advice, entries) = (context.view, context.advice, entries_of(group));
    if source
        .path()
        .is_some_and(|path| view.policy.facts.restored_file.as_deref() == Some(path))
    {
        return about(view, source, group, Reason::MappingRestoredBySandbox).projected(true);
    }
    if entries.iter().all(|&entry| context.is_projected(entry)) {
        return about(view, source, group, Reason::MappingProjected).projected(true);
    }
    let projection = context.projection().unwrap_or_else(|| advice.projection());
    let draft = match entries
        .iter()
        .all(|&entry| projection.status(entry) == Status::Unneeded)
    {
        true => about(view, source, group, Reason::MappingUnneeded).note_if(true),
        false => about(view, source, group, Reason::MappingHidden),
    };
    let after_correction = || {
        let (refusal, refused) = refused_among(advice.projection(), group)?;
        let (action, effect) = correction(view, source, refusal, refused[0])?;
        Some(Fix::new(
            format!("{action}, then run registry-preflight again"),
            effect,
        ))
    };
    let fix = advice
        .restoring(&draft, source, &entries)
        .or_else(after_correction);
    draft.fix(fix).fix(advice.escape_hatch(source))
}

fn refused(
    context: &Context<'_>,
    source: &Source,
    refusal: Refusal,
    mappings: &[&Mapping],
) -> Draft {
    let (view, advice) = (context.view, context.advice);
    let falls_open = mappings[0].replaced_for.is_none() && refusal != Refusal::Forwards;
    let displaced = match refusal {
        Refusal::Displaces(index) => view.name_of(&view.sources()[index]),
        _ => String::new(),
    };
    let draft = about(view, source, mappings, |packages| Reason::MappingRefused {
        packages,
        refusal,
        displaced,
        falls_open,
    });
    let corrected = correction(view, source, refusal, mappings[0])
        .map(|(action, effect)| Fix::new(action, effect));
    let launch = advice.restoring(&draft, source, &entries_of(mappings));
    let can_fail_closed = falls_open
        && source.is_trusted()
        && !matches!(refusal, Refusal::Flawed(Flaw::BadName) | Refusal::TooLarge);
    let failing_closed = can_fail_closed.then(|| {
        Fix::new(
            "add the option --fail-closed",
            "This is a stopgap: installs then fail instead of asking a public registry.",
        )
    });
    draft
        .fix(launch.or(corrected))
        .fix(failing_closed)
        .fix(advice.escape_hatch(source))
}

/// What the user can change so that the mapping is projected: an action and its effect.
fn correction(
    view: &SandboxView<'_>,
    source: &Source,
    refusal: Refusal,
    mapping: &Mapping,
) -> Option<(String, &'static str)> {
    let mut tokens = view.request.tokens.iter();
    let without_secret = match tokens.any(|token| Some(&token.host) == mapping.host.as_ref()) {
        true => "remove the secret from the URL",
        false => "remove the secret from the URL, and pass the token with --token VARIABLE",
    };
    Some(match refusal {
        Refusal::NeedsLogin | Refusal::Forwards | Refusal::BesidePublicIndex => return None,
        Refusal::TooLarge => (
            "delete the registries that you do not use from the file".to_owned(),
            "The remaining registries can then be passed to the sandbox.",
        ),
        Refusal::Displaces(index) => (
            format!(
                "move that line from {} to {}",
                view.name_of(source),
                view.name_of(&view.sources()[index])
            ),
            "The sandbox can already read the second file.",
        ),
        Refusal::Flawed(Flaw::VariableInPath) => (
            format!(
                "write the variable's value into the URL if it is not a secret; otherwise {without_secret}"
            ),
            "The URL can then be copied into the sandbox.",
        ),
        Refusal::Flawed(Flaw::Query | Flaw::Fragment | Flaw::HoldsSecret) => (
            without_secret.to_owned(),
            "The URL can then be copied into the sandbox.",
        ),
        Refusal::Flawed(Flaw::TokenInPath) => (
            format!(
                "{without_secret}, or add --trust-path {}",
                mapping.host.as_ref().map_or("HOST", |host| host.as_str())
            ),
            "With --trust-path the URL is copied as it is, so use that only if the path holds no secret.",
        ),
        Refusal::Flawed(Flaw::HostInPath) => (
            "remove the login from the URL, or percent-encode the password".to_owned(),
            "The URL can then be copied into the sandbox without the password.",
        ),
        Refusal::Flawed(Flaw::UnsetVariable) => (
            "export the variable that is named on that line".to_owned(),
            "The URL can then be copied into the sandbox.",
        ),
        Refusal::Flawed(Flaw::Malformed | Flaw::BadName) => (
            "correct that line, so that it has one valid URL".to_owned(),
            "The line is not quoted here, because it may hold a secret.",
        ),
    })
}
