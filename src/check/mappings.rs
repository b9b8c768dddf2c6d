//! `mapping-hidden` and `mapping-refused`.

use super::finding::{host_or_unknown, label};
use super::{Context, Finding, Fix, Id, Severity, group_by};
use crate::model::{Mapping, Reach, Role, Source};
use crate::projection::{Projection, Refusal, Status};
use crate::secret::Flaw;
use crate::text::enumerate;

pub(super) fn check(context: &Context<'_>, source: &Source) -> Vec<Finding> {
    if !context.view.is_hidden(source) || source.format.names_hosts_only {
        return Vec::new();
    }
    let private = source.mappings.iter().filter(|mapping| mapping.is_private);
    let mut findings = Vec::new();
    for group in group_by(private, |mapping| mapping.host.as_ref()) {
        if context.can_skip(group.iter().map(|mapping| mapping.entry)) {
            continue;
        }
        match context
            .projection
            .and_then(|plan| Refused::among(plan, &group))
        {
            Some(refused) => findings.push(left_out(context, source, &refused)),
            None if context.view.visibility(source).ungranted_override.is_some() => {}
            None => findings.push(hidden(context, source, &group)),
        }
    }
    findings
}

struct Refused<'a> {
    mappings: Vec<&'a Mapping>,
    /// The first one's.
    reason: Refusal,
}

impl<'a> Refused<'a> {
    fn among(plan: &Projection, group: &[&'a Mapping]) -> Option<Self> {
        let mut refused: Option<Self> = None;
        for &mapping in group {
            if let Status::Refused(reason) = plan.status(mapping.entry) {
                let mappings = Vec::new();
                refused
                    .get_or_insert(Self { mappings, reason })
                    .mappings
                    .push(mapping);
            }
        }
        refused
    }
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
    let first = group[0];
    let host = host_or_unknown(first.host.as_ref());
    let is_for_all = group.iter().any(|mapping| mapping.reach == Reach::All);
    let has_no_address = first.host.is_none() && first.target.is_ok();
    let subject = match scopes.len() {
        _ if is_for_all && has_no_address => {
            "all packages come from a registry that another file defines".to_owned()
        }
        _ if is_for_all => format!("all packages come from {host}"),
        0 if has_no_address => "private packages have a place of their own".to_owned(),
        0 => format!("private packages come from {host}"),
        1 => format!("{} comes from {host}", scopes[0]),
        2..=MAX_NAMED => format!("{} come from {host}", enumerate(&scopes)),
        count => format!("{count} scopes come from {host}"),
    };
    Finding {
        line: first.entry.line,
        host: first.host.clone(),
        scopes,
        ..Finding::about(context.view, source, id, subject, consequence)
    }
}

fn prediction(source: &Source, group: &[&Mapping]) -> String {
    let client = source.client();
    if group.iter().all(|mapping| mapping.role == Role::Mirror) {
        return format!(
            "{} will ask the public registry itself, past whatever the mirror filters or adds.",
            client.title
        );
    }
    format!("{} {}.", client.title, client.without_mapping)
}

fn hidden(context: &Context<'_>, source: &Source, group: &[&Mapping]) -> Finding {
    let (view, advice) = (context.view, context.advice);
    let entries = || group.iter().map(|mapping| mapping.entry);
    let mut finding = about(
        context,
        source,
        Id::MappingHidden,
        group,
        prediction(source, group),
    );
    if source
        .path()
        .is_some_and(|path| view.policy.facts.restored_file.as_deref() == Some(path))
    {
        finding.consequence = "The sandbox itself restores the mapping.".to_owned();
        finding.is_projected = true;
        return finding;
    }
    if entries().all(|entry| context.is_projected(entry)) {
        finding.consequence = "The projection restores the mapping.".to_owned();
        finding.is_projected = true;
        return finding;
    }
    let plan = context.projection.unwrap_or_else(|| advice.plan());
    if entries().all(|entry| plan.status(entry) == Status::Unneeded) {
        finding.consequence +=
            " It is not projected, since the project's client does not read that file.";
        finding.severity = Severity::Note;
    }
    let cure = || {
        let mut fix = explain(context, source, &Refused::among(advice.plan(), group)?).cure?;
        fix.action = format!("{}, and run with --project", fix.action).into();
        Some(fix)
    };
    let project = advice.projection_for(source, entries()).or_else(cure);
    finding.fixed_by([project, advice.escape_hatch(source)])
}

fn left_out(context: &Context<'_>, source: &Source, refused: &Refused<'_>) -> Finding {
    let Explanation { why, cure } = explain(context, source, refused);
    let entries = refused.mappings.iter().map(|mapping| mapping.entry);
    let project = context.advice.projection_for(source, entries);
    let first = refused.mappings[0];
    let falls_open = first.replaced_for.is_none() && refused.reason != Refusal::Forwards;
    let consequence = if falls_open {
        format!(
            "{} The mapping was left out, since {why}.",
            prediction(source, &refused.mappings)
        )
    } else {
        format!("Installs that need it will fail: a dead end stands in its place, since {why}.")
    };
    let can_close = match refused.reason {
        Refusal::Flawed(Flaw::BadName) | Refusal::TooLarge => false,
        _ => falls_open && source.is_trusted(),
    };
    let close = can_close.then(|| {
        Fix::new(
            "add --fail-closed",
            "The install then fails, and never falls back to a public registry.",
        )
    });
    let finding = about(
        context,
        source,
        Id::MappingRefused,
        &refused.mappings,
        consequence,
    );
    finding.fixed_by([project.or(cure), close, context.advice.escape_hatch(source)])
}

struct Explanation {
    why: String,
    /// What the user can do about it.
    cure: Option<Fix>,
}

impl Explanation {
    fn new(why: &str, action: &str, effect: &str) -> Self {
        Self {
            why: why.to_owned(),
            cure: Some(Fix::new(action, effect)),
        }
    }

    fn without_cure(why: &str) -> Self {
        Self {
            why: why.to_owned(),
            cure: None,
        }
    }
}

fn explain(context: &Context<'_>, source: &Source, refused: &Refused<'_>) -> Explanation {
    match refused.reason {
        Refusal::Flawed(flaw) => explain_flaw(context, flaw, refused.mappings[0]),
        Refusal::NeedsLogin => Explanation::without_cure(
            "the host needs a login that is not forwarded, and public installs would fail too. --fail-closed keeps it",
        ),
        Refusal::Forwards => Explanation::without_cure(
            "its login is missing, and GitLab sends a request with no login on to the public registry",
        ),
        Refusal::BesidePublicIndex => Explanation::without_cure(
            "the main index was left out, and the public one could then outbid it",
        ),
        Refusal::TooLarge => Explanation::new(
            "the variables for so many registries would keep any program from starting",
            "remove the registries that you do not use",
            "The rest can then be exported.",
        ),
        Refusal::Displaces(index) => {
            let readable = label(context.view, &context.view.sources()[index]);
            Explanation::new(
                &format!("a redirect would cut the client off from {readable}"),
                &format!(
                    "move the mapping from {} to {readable}",
                    label(context.view, source)
                ),
                "The sandbox reads that file as it is.",
            )
        }
    }
}

fn explain_flaw(context: &Context<'_>, flaw: Flaw, mapping: &Mapping) -> Explanation {
    let mut tokens = context.view.request.tokens.iter();
    let without_secret = match tokens.any(|token| Some(&token.host) == mapping.host.as_ref()) {
        true => "take the secret out of the URL",
        false => "take the secret out of the URL and forward the token with --token",
    };
    let needs_plain_url =
        |why: &str| Explanation::new(why, without_secret, "The mapping can then be projected.");
    match flaw {
        Flaw::Query => needs_plain_url("its URL has a query, which may be a secret"),
        Flaw::Fragment => needs_plain_url("its URL has a fragment, which may be a secret"),
        Flaw::VariableInPath => {
            needs_plain_url("its URL has a variable after the host, which may hold a secret")
        }
        Flaw::HoldsSecret => needs_plain_url("it has one of your credentials in it"),
        Flaw::TokenInPath => Explanation::new(
            "a part of its path looks like a token",
            &format!(
                "{without_secret}, or add --trust-path {}",
                host_or_unknown(mapping.host.as_ref())
            ),
            "Trust the path only if it holds no secret: it is then written as it is.",
        ),
        Flaw::HostInPath => Explanation::new(
            "an @ after the host suggests a password with a /, ? or # in it",
            "take the login out of the URL, or percent-encode it",
            "The host can then be told from the password.",
        ),
        Flaw::UnsetVariable => Explanation::new(
            "a variable in its host has no value",
            "set the variable",
            "The host is then known.",
        ),
        Flaw::Malformed | Flaw::BadName => Explanation::new(
            "it is not one plain URL under a plain name",
            "correct the entry",
            "It is not quoted here, since it may hold a secret.",
        ),
    }
}
