//! `credential-exposed`.

use super::aborts::stopped_clients;
use super::finding::{credential_subject, exposed_heading, label};
use super::{Context, Finding, Fix, Id, Severity, group_by};
use crate::model::{Credential, Source};
use crate::plan::SandboxView;
use crate::sandbox::{Exposure, describe_edits};

pub(super) fn check(context: &Context<'_>, source: &Source) -> Vec<Finding> {
    let (view, sight) = (context.view, context.view.sight(source));
    let is_passed_variable = source.variable().is_some() && sight.barrier.is_none();
    if sight.exposure.is_none() && !is_passed_variable {
        return Vec::new();
    }
    let fixes = sight.exposure.as_ref().map_or_else(
        || {
            vec![Some(Fix::new(
                "use a read-only token",
                "It is all that the sandbox needs.",
            ))]
        },
        |exposure| fixes(context, source, exposure),
    );
    let finding = |logins: Vec<&Credential>| {
        let first = logins[0];
        let subject = credential_subject(first);
        let finding = Finding::about(
            view,
            source,
            Id::CredentialExposed,
            subject,
            "Any code in the sandbox can read it, and send it wherever the network allows.",
        );
        let finding = Finding {
            line: first.entry.line,
            host: first.host.clone(),
            ecosystem: Some(first.ecosystem),
            ..finding
        };
        match &sight.exposure {
            Some(exposure) => through(view, finding, &label(view, source), exposure),
            // A variable is the advised way to hand over a token.
            None => Finding {
                severity: Severity::Note,
                ..finding
            },
        }
        .fixed_by(fixes.clone())
    };
    group_by(source.literals(), |login| login.host.as_ref())
        .into_iter()
        .map(finding)
        .collect()
}

pub(super) fn through(
    view: &SandboxView<'_>,
    finding: Finding,
    name: &str,
    exposure: &Exposure,
) -> Finding {
    let heading = exposed_heading(view, name, exposure);
    Finding {
        heading,
        field: Some(exposure.field.clone()),
        rule: exposure.grant.clone(),
        ..finding
    }
    .lowered_if(exposure.is_opted_in, Severity::Note)
}

fn fixes(context: &Context<'_>, source: &Source, exposure: &Exposure) -> Vec<Option<Fix>> {
    let move_out = Fix::new(
        "take the secret out of the file, and pass a read-only token in a variable",
        "Revoke the old one if the sandbox has run with it.",
    );
    if !source.is_trusted() {
        return vec![Some(move_out)];
    }
    let mappings = source
        .mappings
        .iter()
        .filter(|mapping| mapping.is_private)
        .map(|mapping| mapping.entry);
    let entries = mappings
        .chain(source.credentials.iter().map(|login| login.entry))
        .chain(source.settings.iter().map(|setting| setting.entry));
    let carried =
        { entries }.find(|&entry| !exposure.is_opted_in && context.advice.plan().carries(entry));
    let deny = match carried
        .and_then(|entry| context.advice.projection_for(source, [entry].into_iter()))
    {
        Some(project) => Some(Fix {
            action: format!(
                "{}, then {}",
                describe_edits(&exposure.closing),
                project.action
            )
            .into(),
            effect: format!("Hides the file. {}", project.effect).into(),
            edits: exposure.closing.as_slice().into(),
            ..project
        }),
        None => Fix::editing(
            &exposure.closing,
            "Hides the file. Run with --project to keep whatever installs need of it.",
        ),
    };
    match stopped_clients(context, source, exposure.closed_mask) {
        Some(clients) => {
            let warned = |fix: Fix| Fix {
                effect: format!(
                    "{}\nAs it stands, that would stop {clients}: see client-aborts.",
                    fix.effect
                )
                .into(),
                ..fix
            };
            vec![Some(move_out), deny.map(warned)]
        }
        None => vec![deny, Some(move_out)],
    }
}
