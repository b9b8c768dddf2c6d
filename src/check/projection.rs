//! Checks that a projection reaches its clients: `export-blocked`, `projection-unreadable`,
//! `projection-writable`, `token-unset` and `client-unreached`.

use std::collections::{BTreeMap, BTreeSet};

use super::finding::Draft;
use super::fix::Fix;
use super::id::Severity;
use super::reason::{ClientLoss, Heading, Reason};
use crate::model::Entry;
use crate::projection::{Projection, SandboxView, TokenUse, Unreached};

pub(super) fn check(view: &SandboxView<'_>, projection: &Projection) -> Vec<Draft> {
    let mut drafts = Vec::from_iter(
        projection
            .unreached
            .iter()
            .map(|own| client_unreached(view, own)),
    );
    for check in [
        tokens_unset,
        exports_blocked,
        tokens_masked,
        unmasked_copies,
    ] {
        drafts.extend(check(view, projection));
    }
    drafts.extend(unreadable(view, projection));
    drafts.extend(writable(view, projection));
    drafts
}

fn about_projection(view: &SandboxView<'_>, reason: Reason) -> Draft {
    Draft::new(
        Heading::Projection(view.outside.abbreviate(view.request.dir)),
        reason,
    )
}

fn of_token(draft: Draft, used: &TokenUse) -> Draft {
    draft
        .variable(&used.variable)
        .host(&used.host)
        .ecosystem(used.ecosystem)
}

fn another_folder() -> Fix {
    Fix::new(
        "give --project another folder, such as ~/.cache/registry-preflight",
        "The folder must hold nothing else, and the sandbox must not be able to write to it.",
    )
}

fn exports_blocked(view: &SandboxView<'_>, projection: &Projection) -> Vec<Draft> {
    let of_export = "The variable then reaches the client.";
    let exports = projection
        .needed_exports()
        .map(|export| (&export.name, export.ecosystem, of_export));
    let of_token = "The sandbox can then read the token, so use a read-only one.";
    let forwarded = projection
        .token_uses
        .iter()
        .filter(|used| used.is_read_inside && used.reference.is_none());
    let tokens = forwarded.map(|used| (&used.variable, Some(used.ecosystem), of_token));
    let mut seen = BTreeSet::new();
    let variables = exports
        .chain(tokens)
        .filter(|(name, ..)| seen.insert(*name));
    let drafts = variables.filter_map(|(name, ecosystem, effect)| {
        let barrier = match projection
            .exports
            .iter()
            .find(|export| export.name == *name)
        {
            Some(export) => export.barrier(&view.policy)?,
            None => view.policy.variable(name)?,
        };
        let (variable, why) = (name.clone(), barrier.reason.clone());
        let draft = about_projection(view, Reason::ExportBlocked { variable, why });
        Some(
            draft
                .variable(name)
                .ecosystem(ecosystem)
                .behind(&barrier)
                .fix(Fix::lifting(&barrier, true, effect)),
        )
    });
    drafts.collect()
}

/// The sandbox masks a forwarded token, and the registry would get the placeholder.
fn tokens_masked(view: &SandboxView<'_>, projection: &Projection) -> Vec<Draft> {
    let mut seen = BTreeSet::new();
    let drafts = projection.token_uses.iter().filter_map(|used| {
        let barrier = used.unswapped.as_ref()?;
        let passes = used.reference.is_none()
            && used.is_set
            && view.policy.variable(&used.variable).is_none();
        if !passes || !seen.insert((&used.variable, &used.host)) {
            return None;
        }
        let fix = Fix::lifting(barrier, true, "The sandbox's proxy then replaces the placeholder with the real token.")
            .unwrap_or_else(|| {
                Fix::new(
                    "put the token in a variable that the profile does not mask, and name that variable in --token",
                    "The sandbox can then read the token, so use a read-only one.",
                )
            });
        let (variable, why) = (used.variable.clone(), barrier.reason.clone());
        let draft = about_projection(view, Reason::TokenStaysMasked { variable, why });
        Some(of_token(draft, used).behind(barrier).fix(fix))
    });
    drafts.collect()
}

/// The sandbox masks a token's variable, and the client wants the token under another name.
fn unmasked_copies(view: &SandboxView<'_>, projection: &Projection) -> Vec<Draft> {
    let mut masked: BTreeMap<&str, &TokenUse> = BTreeMap::new();
    for used in projection
        .token_uses
        .iter()
        .filter(|used| !used.is_read_inside)
    {
        if used.is_set && view.policy.masked_variable(&used.variable).is_some() {
            masked.entry(&used.variable).or_insert(used);
        }
    }
    let drafts = projection
        .bare_copies(view)
        .into_iter()
        .filter_map(|(variable, copy)| {
            let used = masked.get(variable)?;
            let (variable, copy) = (variable.to_owned(), copy.to_owned());
            Some(
                of_token(
                    about_projection(view, Reason::CopyUnmasked { variable, copy }),
                    used,
                )
                .step(
                    "launch through `registry-preflight run --login all` instead",
                    "The token then never enters the sandbox.",
                )
                .step(
                    "put a read-only token in another variable, and name that variable in --token",
                    "Installs need no more than a read-only token.",
                ),
            )
        });
    drafts.collect()
}

fn unreadable(view: &SandboxView<'_>, projection: &Projection) -> Option<Draft> {
    let unreadable = projection.unreadable_files(view).into_iter();
    let (file, barrier) =
        unreadable.min_by_key(|(file, _)| !view.usage.concerns(file.ecosystem))?;
    let reason = Reason::ProjectionUnreadable {
        file: file.name,
        why: barrier.reason.clone(),
        is_uncertain: barrier.is_soft,
    };
    Some(
        about_projection(view, reason)
            .file(&view.in_dir(file.name))
            .ecosystem(file.ecosystem)
            .behind(&barrier)
            .severity_if(barrier.is_soft, Severity::Warning)
            .fix(Fix::lifting(&barrier, true, "The folder holds no secret."))
            .fix(another_folder()),
    )
}

fn writable(view: &SandboxView<'_>, projection: &Projection) -> Option<Draft> {
    let rule = projection
        .files
        .iter()
        .find_map(|file| view.policy.writer(&view.in_dir(file.name)))?;
    let delivery = &view.request.delivery;
    let (is_mounted, reaches_shell) = (delivery.is_env_file(), delivery.reaches_users_shell());
    let read_only_mount = Fix::new(
        "mount the folder read-only, and only once",
        "With Compose, the dev container CLI ignores `readonly`, so move the mount to the service's `volumes` and end it with `:ro`.",
    );
    let without_eval = Fix::new(
        "use `registry-preflight --project DIR -- LAUNCHER` instead of eval",
        "Your own shell then never uses these files.",
    );
    let reason = Reason::ProjectionWritable {
        rule: rule.clone(),
        is_mounted,
    };
    Some(
        about_projection(view, reason)
            .file(view.request.dir)
            .caused_by(&rule.key, Some(&rule))
            .note_if(!reaches_shell && !is_mounted)
            .fix(is_mounted.then_some(read_only_mount))
            .fix(another_folder())
            .fix(reaches_shell.then_some(without_eval)),
    )
}

fn tokens_unset(view: &SandboxView<'_>, projection: &Projection) -> Vec<Draft> {
    let mut seen = BTreeSet::new();
    let unset = projection
        .token_uses
        .iter()
        .filter(|used| !used.is_set && seen.insert((&used.variable, &used.host)));
    let drafts = unset.map(|used| {
        let reason = Reason::TokenUnset(used.variable.clone());
        let draft = match used.reference {
            Some(entry) => Draft::at_entry(view, entry, reason),
            None => about_projection(view, reason),
        };
        of_token(draft, used).fix(Fix::exporting(&used.variable))
    });
    drafts.collect()
}

fn client_unreached(view: &SandboxView<'_>, unreached: &Unreached) -> Draft {
    let source = view.source_of(unreached.entry);
    let is_it = |entry: Entry| entry.id == unreached.entry.id;
    let loss = match unreached.stopped_by {
        Some(variable) => ClientLoss::Stopped(variable),
        None if source.settings.iter().any(|own| is_it(own.entry)) => ClientLoss::Setting,
        None if source.credentials.iter().any(|own| is_it(own.entry)) => ClientLoss::Login,
        None => ClientLoss::Mapping,
    };
    let (client, why) = (unreached.client, unreached.why.clone());
    let draft = Draft::at_entry(
        view,
        unreached.entry,
        Reason::ClientUnreached { client, why, loss },
    )
    .host(&unreached.host)
    .always_shown(unreached.stopped_by.is_some());
    let fixes = unreached
        .ways
        .iter()
        .map(|(action, effect)| Fix::command(action, effect));
    fixes.fold(draft, Draft::fix)
}
