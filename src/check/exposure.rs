//! `credential-exposed`.

use super::aborts::stopped_clients;
use super::finding::{credential_subject, ecosystems_of, exposed_heading, label};
use super::{Context, Finding, Fix, Id, Severity, group_by};
use crate::model::{Credential, Place, Source};
use crate::projection::SandboxView;
use crate::sandbox::{Edit, Exposure, Overlay, ToolAccess, describe_edits};

const READ_BY_ANY_CODE: &str = "Any code in the sandbox can read it, and send it away.";

pub(super) fn check(context: &Context<'_>, source: &Source) -> Vec<Finding> {
    let view = context.view;
    let visibility = view.visibility(source);
    let unmasked = source
        .literals()
        .filter(|login| !visibility.is_masked(login));
    if let Some(exposure) = &visibility.exposure {
        let (name, fixes) = (label(view, source), fixes(context, source, exposure));
        let findings = for_each_host(view, source, unmasked);
        return findings
            .map(|finding| through(view, finding, &name, exposure).fixed_by(fixes.clone()))
            .collect();
    }
    if let Some(access) = &visibility.tool_access {
        let findings = for_each_host(view, source, source.literals());
        return findings
            .map(|finding| by_tool(finding, source, access))
            .collect();
    }
    if source.variable().is_none() || visibility.barrier.is_some() {
        return Vec::new();
    }
    // A variable is the advised way to hand over a token.
    let fix = Fix::new("use a read-only token", "It is all that the sandbox needs.");
    for_each_host(view, source, unmasked)
        .map(|finding| {
            finding
                .lowered_if(true, Severity::Note)
                .fixed_by([Some(fix.clone())])
        })
        .collect()
}

fn for_each_host<'a>(
    view: &'a SandboxView<'_>,
    source: &'a Source,
    logins: impl Iterator<Item = &'a Credential>,
) -> impl Iterator<Item = Finding> {
    let groups = group_by(logins, |login| login.host.as_ref());
    groups.into_iter().map(move |group| {
        let first = group[0];
        let subject = credential_subject(first);
        Finding {
            line: first.entry.line,
            host: first.host.clone(),
            ecosystem: Some(first.ecosystem),
            shared_by: ecosystems_of(group.iter().copied()),
            ..Finding::about(
                view,
                source,
                Id::CredentialExposed,
                subject,
                READ_BY_ANY_CODE,
            )
        }
    })
}

pub(super) fn through(
    view: &SandboxView<'_>,
    mut finding: Finding,
    name: &str,
    exposure: &Exposure,
) -> Finding {
    finding.heading = exposed_heading(view, name, exposure);
    finding.field = Some(exposure.field.clone());
    finding.rule = exposure.grant.clone();
    finding.lowered_if(exposure.is_opted_in, Severity::Note)
}

/// Commands cannot read the login, but the agent itself can.
fn by_tool(mut finding: Finding, source: &Source, access: &ToolAccess) -> Finding {
    let when = if access.asks {
        "once you allow it"
    } else {
        "without asking"
    };
    finding.consequence = format!("The agent can read it {when}: {}.", access.reason);
    finding.field = Some(access.field.clone());
    finding.rule = None;
    let deny = Fix::editing(&access.closing, "Binds the agent's own tool too.");
    let fixes = if source.is_trusted() {
        [deny, Some(moving_out())]
    } else {
        [Some(moving_out()), deny]
    };
    finding
        .lowered_if(access.asks, Severity::Note)
        .fixed_by(fixes)
}

fn moving_out() -> Fix {
    Fix::new(
        "take the secret out of the file, and pass a read-only token in a variable",
        "Revoke the old one if the sandbox has run with it.",
    )
}

fn fixes(context: &Context<'_>, source: &Source, exposure: &Exposure) -> Vec<Option<Fix>> {
    let mut closing = exposure.closing.clone();
    let mut stopped = stopped_clients(context, source, exposure.closed_mask);
    if stopped.is_some()
        && let Some(edits) = with_its_folder(context, source, exposure)
    {
        (closing, stopped) = (edits, None);
    }
    // A file of the user's that the sandbox can write is theirs again once that very grant is gone.
    let only_removes =
        matches!(closing.first(), Some(Edit::Remove(_))) && !closing.iter().any(Edit::is_addition);
    let hiding = if source.is_trusted() || (source.place == Place::User && only_removes) {
        hiding(context, source, &closing, exposure.is_opted_in)
    } else {
        None
    };
    let Some(mut hiding) = hiding else {
        return vec![Some(moving_out())];
    };
    match stopped {
        Some(clients) => {
            let warning = format!("As it stands, that would stop {clients}: see client-aborts.");
            hiding.effect = format!("{}\n{warning}", hiding.effect).into();
            vec![Some(moving_out()), Some(hiding)]
        }
        None => {
            if context.advice.plan().bypassed.contains(&source.index) {
                let warning = "Its client then stops in a launch without run or --project.";
                hiding.effect = format!("{}\n{warning}", hiding.effect).into();
            }
            vec![Some(hiding), Some(moving_out())]
        }
    }
}

/// What hides the file's folder, if the clients that stop at the file go on then.
fn with_its_folder(
    context: &Context<'_>,
    source: &Source,
    exposure: &Exposure,
) -> Option<Vec<Edit>> {
    if exposure.is_opted_in
        || !context
            .view
            .policy
            .sandbox
            .can_hide_with_folder(source.path()?)
        || stopped_clients(context, source, exposure.closed_mask.in_closed_folder()).is_some()
    {
        return None;
    }
    let overlay = Overlay {
        hidden_with_folder: vec![source.path()?.to_owned()],
        ..Overlay::default()
    };
    let edits = context.view.policy.sandbox.edits_for(&overlay);
    (!edits.is_empty()).then_some(edits)
}

/// The edits that hide the file, with the advised projection if that carries a part of it.
fn hiding(
    context: &Context<'_>,
    source: &Source,
    closing: &[Edit],
    is_opted_in: bool,
) -> Option<Fix> {
    let alone = Fix::editing(
        closing,
        "Hides the file. Run with --project to keep whatever installs need of it.",
    )?;
    if is_opted_in {
        return Some(alone);
    }
    let mappings = source.mappings.iter().filter(|mapping| mapping.is_private);
    let carried = mappings
        .map(|mapping| mapping.entry)
        .chain(source.credentials.iter().map(|login| login.entry))
        .chain(source.settings.iter().map(|setting| setting.entry))
        .find(|&entry| context.advice.plan().carries(entry));
    let projection =
        carried.and_then(|entry| context.advice.projection_for(source, [entry].into_iter()));
    let Some(projection) = projection else {
        return Some(alone);
    };
    Some(Fix {
        action: format!("{}, then {}", describe_edits(closing), projection.action).into(),
        effect: format!("Hides the file. {}", projection.effect).into(),
        edits: alone.edits,
        ..projection
    })
}
