//! What keeps a projection from arriving: `export-blocked`, `projection-unreadable`, `projection-writable`,
//! `token-unset` and `client-unreached`.

use std::collections::BTreeSet;

use super::{Finding, Fix, Id, Severity, masks};
use crate::model::Entry;
use crate::projection::{Projection, SandboxView, Unreached};
use crate::sandbox::Barrier;

pub(super) fn check(view: &SandboxView<'_>, plan: &Projection) -> Vec<Finding> {
    let heading = format!(
        "The projection in {}",
        view.outside.abbreviate(view.request.dir)
    );
    let unreached = plan
        .unreached
        .iter()
        .map(|unreached| client_unreached(view, unreached));
    let arrival = exports_blocked(view, plan, &heading)
        .into_iter()
        .chain(masks::unswapped_tokens(view, plan, &heading))
        .chain(masks::bare_copies(view, plan, &heading))
        .chain(unreadable(view, plan, &heading))
        .chain(writable(view, plan, &heading));
    unreached
        .chain(tokens_unset(plan, view, &heading))
        .chain(arrival)
        .collect()
}

pub(super) fn lifting(barrier: &Barrier, effect: &str) -> Option<Fix> {
    Fix::editing(&barrier.edits, effect).map(|fix| Fix {
        needs_projection: true,
        ..fix
    })
}

fn another_folder() -> Fix {
    Fix::new(
        "choose another folder for --project",
        "It must hold nothing else, and the sandbox must not be able to write it.",
    )
}

fn exports_blocked(view: &SandboxView<'_>, plan: &Projection, heading: &str) -> Vec<Finding> {
    let forwarded = plan
        .token_uses
        .iter()
        .filter(|used| used.is_read_inside && used.reference.is_none());
    let tokens = forwarded.map(|used| {
        (
            &used.variable,
            Some(used.ecosystem),
            "The sandbox can then read the token: use a read-only one.",
        )
    });
    let exports = plan.needed_exports().map(|export| {
        (
            &export.name,
            export.ecosystem,
            "The variable then reaches the client.",
        )
    });
    let mut seen = BTreeSet::new();
    let findings = exports
        .chain(tokens)
        .filter(|(name, ..)| seen.insert(*name))
        .filter_map(|(name, ecosystem, effect)| {
            let export = plan.exports.iter().find(|export| export.name == *name);
            let barrier = match export {
                Some(export) => export.barrier(&view.policy)?,
                None => view.policy.variable(name)?,
            };
            let finding = Finding::new(
                Id::ExportBlocked,
                heading,
                format!("{name} will not arrive, since {}", barrier.reason),
                "The client will go without it.",
            );
            Some(
                Finding {
                    variable: Some(name.clone()),
                    ecosystem,
                    ..finding
                }
                .behind(Some(&barrier))
                .fixed_by([lifting(&barrier, effect)]),
            )
        });
    findings.collect()
}

fn unreadable(view: &SandboxView<'_>, plan: &Projection, heading: &str) -> Option<Finding> {
    let mut unreadable = plan.unreadable_files(view);
    unreadable.sort_by_key(|(file, _)| !view.usage.concerns(file.ecosystem));
    let (file, barrier) = unreadable.into_iter().next()?;
    let consequence = match barrier.is_soft {
        true => "Some versions of the sandbox share that folder, and others have one of their own.",
        false => "The client will find no file there, and go by its defaults.",
    };
    let finding = Finding::new(
        Id::ProjectionUnreadable,
        heading,
        format!(
            "the sandbox cannot read {}, since {}",
            file.name, barrier.reason
        ),
        consequence,
    );
    let finding = Finding {
        file: Some(view.in_dir(file.name)),
        ecosystem: Some(file.ecosystem),
        ..finding
    };
    Some(
        finding
            .behind(Some(&barrier))
            .lowered_if(barrier.is_soft, Severity::Warning)
            .fixed_by([
                lifting(&barrier, "The folder holds no secret."),
                Some(another_folder()),
            ]),
    )
}

fn writable(view: &SandboxView<'_>, plan: &Projection, heading: &str) -> Option<Finding> {
    let rule = plan
        .files
        .iter()
        .find_map(|file| view.policy.writer(&view.in_dir(file.name)))?;
    let subject = format!(
        "the sandbox can change it, since {} has {}",
        rule.key, rule.text
    );
    let is_mounted = view.request.delivery.is_env_file();
    let consequence = match is_mounted {
        true => {
            "Code in the container could rewrite these files on your machine, and so redirect later installs."
        }
        false => {
            "After eval your own shell trusts these files, so sandboxed code could redirect your installs."
        }
    };
    let finding = Finding::new(Id::ProjectionWritable, heading, subject, consequence);
    let fixes = [
        is_mounted.then(|| {
            Fix::new(
                "mount the folder read-only, and only once",
                "Under Compose the dev container CLI drops readonly from mounts, so move the mount to the service's volumes, with :ro at its end.",
            )
        }),
        Some(another_folder()),
        view.request.delivery.reaches_users_shell().then(|| {
            Fix::new(
                "put the launcher after --, in place of eval",
                "Your own shell then never gets the variables.",
            )
        }),
    ];
    let finding = Finding {
        file: Some(view.request.dir.to_owned()),
        field: Some(rule.key.clone()),
        rule: Some(rule),
        ..finding
    };
    Some(
        finding
            .lowered_if(
                !view.request.delivery.reaches_users_shell() && !is_mounted,
                Severity::Note,
            )
            .fixed_by(fixes),
    )
}

fn tokens_unset(plan: &Projection, view: &SandboxView<'_>, heading: &str) -> Vec<Finding> {
    let mut seen = BTreeSet::new();
    let unset = plan
        .token_uses
        .iter()
        .filter(|used| !used.is_set && seen.insert((&used.variable, &used.host)));
    let findings = unset.map(|used| {
        let subject = format!("${} is unset or empty", used.variable);
        let consequence = format!(
            "The token{} was left out, since some clients stop at it.",
            used.host
                .as_ref()
                .map(|host| format!(" for {host}"))
                .unwrap_or_default()
        );
        let finding = match used.reference {
            Some(entry) => Finding {
                line: entry.line,
                ..Finding::about(
                    view,
                    view.source_of(entry),
                    Id::TokenUnset,
                    subject,
                    consequence,
                )
                .behind(None)
            },
            None => Finding::new(Id::TokenUnset, heading, subject, consequence),
        };
        let fix = Fix::new(
            format!("export {} before this runs", used.variable),
            "The sandbox can read it: use a read-only token.",
        );
        Finding {
            variable: Some(used.variable.clone()),
            host: used.host.clone(),
            ecosystem: Some(used.ecosystem),
            ..finding
        }
        .fixed_by([Some(fix)])
    });
    findings.collect()
}

fn client_unreached(view: &SandboxView<'_>, unreached: &Unreached) -> Finding {
    let Unreached {
        client,
        entry,
        host,
        why,
        ways,
        stopped_by,
    } = unreached;
    let is = |other: Entry| other.id == entry.id;
    let outcome = match view.source_of(*entry) {
        source if source.settings.iter().any(|setting| is(setting.entry)) => {
            "will run without that setting"
        }
        source if source.credentials.iter().any(|login| is(login.entry)) => {
            "will send no token, and get a 401 or 403"
        }
        _ => client.without_mapping,
    };
    let subject = format!(
        "the projection does not reach {}, since {why}",
        client.title
    );
    let finding = Finding::about(
        view,
        view.source_of(*entry),
        Id::ClientUnreached,
        subject,
        match stopped_by {
            Some(variable) => format!(
                "{} could install a stranger's package, so {variable} is set to stop it. --no-fail-closed lets it go on.",
                client.title
            ),
            None => format!("{} {outcome}.", client.title),
        },
    );
    Finding {
        line: entry.line,
        host: host.clone(),
        is_always_shown: stopped_by.is_some(),
        ..finding
    }
    .behind(None)
    .fixed_by(
        ways.iter()
            .map(|(action, effect)| Some(Fix::command(action, effect))),
    )
}
