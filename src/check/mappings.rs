//! `mapping-hidden` and `mapping-refused`.

use super::finding::{host_or_unknown, label};
use super::{Context, Finding, Fix, Id, group_by};
use crate::model::{Mapping, Reach, Source};
use crate::plan::{Fate, Plan, Refusal};
use crate::secret::Flaw;
use crate::text::enumerate;

pub(super) fn check(context: &Context<'_>, source: &Source) -> Vec<Finding> {
    if !context.view.is_hidden(source) {
        return Vec::new();
    }
    let groups = group_by(
        source.mappings.iter().filter(|mapping| mapping.is_private),
        |mapping| mapping.host.as_ref(),
    );
    let finding =
        |group: Vec<&Mapping>| match context.projection.and_then(|plan| refusals(plan, &group)) {
            Some((refused, refusal)) => Some(left_out(context, source, &refused, refusal)),
            None => context
                .view
                .sight(source)
                .ungranted_override
                .is_none()
                .then(|| hidden(context, source, &group)),
        };
    groups
        .into_iter()
        .filter(|group| !context.can_skip(group.iter().map(|mapping| mapping.entry)))
        .filter_map(finding)
        .collect()
}

/// The refused mappings of a group, and the first one's reason.
fn refusals<'a>(plan: &Plan, group: &[&'a Mapping]) -> Option<(Vec<&'a Mapping>, Refusal)> {
    let reason = |mapping: &Mapping| {
        if let Fate::Refused(refusal) = plan.fate(mapping.entry) {
            Some(refusal)
        } else {
            None
        }
    };
    let first = group.iter().find_map(|mapping| reason(mapping))?;
    Some((
        group
            .iter()
            .copied()
            .filter(|mapping| reason(mapping).is_some())
            .collect(),
        first,
    ))
}

fn about(
    context: &Context<'_>,
    source: &Source,
    id: Id,
    group: &[&Mapping],
    consequence: String,
) -> Finding {
    const MAX_NAMED: usize = 5;
    let scopes: Vec<String> = group
        .iter()
        .filter_map(|mapping| mapping.scope.as_deref().map(str::to_owned))
        .collect();
    let host = host_or_unknown(group[0].host.as_ref());
    let subject = match scopes.len() {
        _ if group.iter().any(|mapping| mapping.reach == Reach::All) => {
            format!("all packages come from {host}")
        }
        0 if group[0].host.is_none() && group[0].target.is_ok() => {
            "private packages have a place of their own".to_owned()
        }
        0 => format!("private packages come from {host}"),
        1 => format!("{} comes from {host}", scopes[0]),
        2..=MAX_NAMED => format!("{} come from {host}", enumerate(&scopes)),
        count => format!("{count} scopes come from {host}"),
    };
    Finding {
        line: group[0].entry.line,
        host: group[0].host.clone(),
        scopes,
        ..Finding::about(context.view, source, id, subject, consequence)
    }
}

fn prediction(source: &Source) -> String {
    format!(
        "{} {}.",
        source.client().title,
        source.client().without_mapping
    )
}

fn hidden(context: &Context<'_>, source: &Source, group: &[&Mapping]) -> Finding {
    let (view, advice) = (context.view, context.advice);
    let entries = || group.iter().map(|mapping| mapping.entry);
    let finding = about(
        context,
        source,
        Id::MappingHidden,
        group,
        prediction(source),
    );
    let by_sandbox = source
        .path()
        .is_some_and(|path| view.policy.restores_mappings(path));
    if by_sandbox || entries().all(|entry| context.is_projected(entry)) {
        let consequence = format!(
            "{} restores the mapping.",
            if by_sandbox {
                "The sandbox itself"
            } else {
                "The projection"
            }
        );
        return Finding {
            consequence,
            is_projected: true,
            ..finding
        };
    }
    let cure = || {
        refusals(advice.plan(), group)
            .and_then(|(refused, refusal)| explain(context, source, refused[0], refusal).1)
    };
    let project = advice.projection_for(source, entries()).or_else(|| {
        cure().map(|fix| Fix {
            action: format!("{}, and run with --project", fix.action).into(),
            ..fix
        })
    });
    finding.fixed_by([project, advice.escape_hatch(source)])
}

fn left_out(
    context: &Context<'_>,
    source: &Source,
    refused: &[&Mapping],
    refusal: Refusal,
) -> Finding {
    let (why, cure) = explain(context, source, refused[0], refusal);
    let project = context
        .advice
        .projection_for(source, refused.iter().map(|mapping| mapping.entry));
    let consequence = format!("It was left out, since {why}. {}", prediction(source));
    about(context, source, Id::MappingRefused, refused, consequence)
        .fixed_by([project.or(cure), context.advice.escape_hatch(source)])
}

/// Why a mapping is refused, and what the user can do about that.
fn explain(
    context: &Context<'_>,
    source: &Source,
    mapping: &Mapping,
    refusal: Refusal,
) -> (String, Option<Fix>) {
    let plain_url = Fix::new(
        "write the URL without the secret, and forward the token with --token",
        "The mapping can then be projected.",
    );
    let (why, fix) = match refusal {
        Refusal::Flawed(Flaw::Query) => (
            "its URL has a query, which may be a secret",
            Some(plain_url),
        ),
        Refusal::Flawed(Flaw::Fragment) => (
            "its URL has a fragment, which may be a secret",
            Some(plain_url),
        ),
        Refusal::Flawed(Flaw::VariableInPath) => (
            "its URL has a variable after the host, which may hold a secret",
            Some(plain_url),
        ),
        Refusal::Flawed(Flaw::HoldsSecret) => {
            ("it has one of your credentials in it", Some(plain_url))
        }
        Refusal::Flawed(Flaw::TokenInPath) => {
            let action = format!(
                "forward the token with --token and take it out of the URL, or add --trust-path {}",
                host_or_unknown(mapping.host.as_ref())
            );
            (
                "a part of its path looks like a token",
                Some(Fix::new(
                    action,
                    "Trust the path only if it holds no secret: it is then written as it is.",
                )),
            )
        }
        Refusal::Flawed(Flaw::HostInPath) => (
            "an @ after the host suggests a password with a /, ? or # in it",
            Some(Fix::new(
                "take the login out of the URL, or percent-encode it",
                "The host can then be told from the password.",
            )),
        ),
        Refusal::Flawed(Flaw::UnsetVariable) => (
            "a variable in its host has no value",
            Some(Fix::new("set the variable", "The host is then known.")),
        ),
        Refusal::Flawed(Flaw::Malformed | Flaw::BadName) => (
            "it is not one plain URL under a plain name",
            Some(Fix::new(
                "correct the entry",
                "It is not quoted here, since it may hold a secret.",
            )),
        ),
        Refusal::Flawed(Flaw::Unexportable) => (
            "its name cannot be a variable's",
            Some(Fix::new(
                "rename it with letters, digits and _ alone",
                "It can then be exported.",
            )),
        ),
        Refusal::NeedsLogin => (
            "the host needs a login that is not forwarded, and public installs would fail too",
            None,
        ),
        Refusal::TooLarge => (
            "the variables for so many registries would keep any program from starting",
            Some(Fix::new(
                "remove the registries that you do not use",
                "The rest can then be exported.",
            )),
        ),
        Refusal::BesidePublicIndex => (
            "the main index was left out, and the public one could then outbid it",
            None,
        ),
        Refusal::Displaces(index) => {
            let readable = label(context.view, &context.view.sources()[index]);
            let fix = Fix::new(
                format!(
                    "move the mapping from {} to {readable}",
                    label(context.view, source)
                ),
                "The sandbox reads that file as it is.",
            );
            return (
                format!("a redirect would cut the client off from {readable}"),
                Some(fix),
            );
        }
    };
    (why.to_owned(), fix)
}
