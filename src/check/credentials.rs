//! `credential-hidden`.

use super::finding::credential_subject;
use super::{Context, Finding, Fix, Id, Severity, group_by};
use crate::model::{Credential, Source, Standing};
use crate::plan::Fate;
use crate::text::env_name;

pub(super) fn check(context: &Context<'_>, source: &Source) -> Vec<Finding> {
    if context.is_covered_by_override(source) {
        return Vec::new();
    }
    let lost = source
        .credentials
        .iter()
        .filter(|login| context.view.loses(login));
    let groups = group_by(lost, |login| login.host.as_ref()).into_iter();
    groups
        .filter(|group| !context.can_skip(group.iter().map(|login| login.entry)))
        .map(|group| finding(context, source, &group))
        .collect()
}

fn finding(context: &Context<'_>, source: &Source, group: &[&Credential]) -> Finding {
    let view = context.view;
    let unprojected = group
        .iter()
        .copied()
        .find(|login| !context.is_projected(login.entry));
    let login = unprojected.unwrap_or(group[0]);
    let finding = Finding::about(
        view,
        source,
        Id::CredentialHidden,
        credential_subject(login),
        "Installs that need it will fail with 401 or 403.",
    );
    let mut finding = Finding {
        line: login.entry.line,
        host: login.host.clone(),
        ecosystem: Some(login.ecosystem),
        ..finding
    }
    .lowered_if(
        group
            .iter()
            .all(|login| login.standing == Standing::Minor || has_stand_in(context, source, login)),
        Severity::Note,
    );
    if unprojected.is_none() {
        return Finding {
            consequence:
                "The projection takes it from a variable. If the registry wants a login name, give it in --token."
                    .to_owned(),
            is_projected: true,
            ..finding
        };
    }
    let (mut first_fix, stripped) = (None, login.reference().zip(view.stripped_reference(login)));
    if let Some((variable, barrier)) = &stripped {
        finding.subject += &format!(" is in ${variable}, and {}", barrier.reason);
        finding = finding.behind(Some(barrier));
        if context.projection.is_some() || !view.is_hidden(source) {
            let fix = Fix::editing(
                &barrier.edits,
                "The sandbox can then read that variable: use a read-only token.",
            );
            first_fix = fix.map(|fix| match source.is_trusted() {
                true => Fix {
                    needs_projection: view.is_hidden(source),
                    ..fix
                },
                // What the workdir asks for stays out of the snippet, which people paste unread.
                false => Fix {
                    edits: Default::default(),
                    ..fix
                },
            });
        }
    }
    if let Some(barrier) = view.unswapped(login) {
        finding.subject += &format!(" does not arrive, since {}", barrier.reason);
        finding = finding.behind(Some(barrier));
        first_fix = Fix::editing(&barrier.edits, "The proxy then puts the real one back.");
    }
    if context
        .projection
        .is_some_and(|plan| plan.fate(login.entry) == Fate::TokenUnencoded)
    {
        finding.consequence +=
            " The forwarded token was left out, since this client needs it percent-encoded.";
        first_fix = Some(Fix::new(
            "percent-encode the token, or run the command after --",
            "In that form the token is encoded for you.",
        ));
    }
    let by_projection = || {
        context
            .advice
            .projection_for(source, group.iter().map(|login| login.entry))
            .filter(|_| login.standing == Standing::Private)
    };
    let by_hand = || {
        let variables = source
            .client()
            .own_token_variables
            .filter(|_| source.path().is_some())?;
        Some(Fix::new(
            format!("set {variables} yourself, and let that through the sandbox"),
            "The sandbox can read it: use a read-only token.",
        ))
    };
    let by_token = first_fix.or_else(by_projection).or_else(by_hand);
    finding.fixed_by([by_token, context.advice.escape_hatch(source)])
}

/// Whether one of the client's own variables, which reaches the sandbox, logs in to the same registry.
fn has_stand_in(context: &Context<'_>, source: &Source, login: &Credential) -> bool {
    let view = context.view;
    let arrives_by_variable =
        |other: &Credential| view.source_of(other.entry).variable().is_some() && !view.loses(other);
    match &login.host {
        Some(host) => view
            .logins(&view.sources()[source.index], host)
            .any(arrives_by_variable),
        None => {
            let related = view.sources().iter().filter(|other| {
                other.variable().is_some() && other.format.shares_a_client(source.format)
            });
            let is_same = |other: &Credential| {
                other
                    .name()
                    .zip(login.name())
                    .is_some_and(|(a, b)| env_name(a) == env_name(b))
            };
            related
                .flat_map(|other| &other.credentials)
                .any(|other| is_same(other) && arrives_by_variable(other))
        }
    }
}
