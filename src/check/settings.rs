//! `setting-hidden` and `reference-hidden`: settings and CA bundles that do not reach the client.

use std::collections::BTreeSet;
use std::path::Path;

use super::context::Context;
use super::finding::Draft;
use super::fix::Fix;
use super::reason::{Reason, SettingsLoss};
use crate::model::{Control, Kind, Setting, Source};
use crate::projection::{SandboxView, Status};

pub(super) fn check(context: &Context<'_>, source: &Source) -> Vec<Draft> {
    if let [setting] = &source.settings[..]
        && source.variable().is_some()
        && setting.kind == Kind::CaFile
        && setting.is_minor
    {
        return Vec::from_iter(bundle_in_variable(context, source, setting));
    }
    if !context.view.is_hidden(source) {
        return Vec::from_iter(bundle_of_readable_source(context, source));
    }
    if context.is_covered_by_override(source) {
        return Vec::new();
    }
    let is_uncopied = |setting: &&Setting| {
        context
            .projection()
            .is_some_and(|projection| projection.status(setting.entry) == Status::FileUnreachable)
    };
    let important = source
        .settings
        .iter()
        .filter(|setting| !setting.is_minor || !setting.can_be_carried());
    let (uncopied, others): (Vec<&Setting>, Vec<&Setting>) = important.partition(is_uncopied);
    let bundle = uncopied
        .first()
        .map(|setting| uncopied_bundle(context.view, source, setting));
    bundle
        .into_iter()
        .chain(hidden(context, source, others))
        .collect()
}

fn hidden(context: &Context<'_>, source: &Source, mut settings: Vec<&Setting>) -> Option<Draft> {
    const MAX_NAMED: usize = 32;
    let is_projected = source.unknown_lines.is_empty()
        && settings
            .iter()
            .all(|setting| context.is_projected(setting.entry));
    if is_projected && context.skips_notes {
        return None;
    }
    settings.retain(|setting| is_projected || !context.is_projected(setting.entry));
    let line = match settings.first() {
        Some(first) => first.entry.line,
        None => Some(*source.unknown_lines.first()?),
    };
    let keys = BTreeSet::from_iter(settings.iter().map(|setting| setting.key.as_str()));
    let mut names = Vec::from_iter(keys.into_iter().take(MAX_NAMED).map(str::to_owned));
    let lines = Vec::from_iter(source.unknown_lines.iter().map(u32::to_string));
    match &lines[..] {
        [] => {}
        [line] => names.push(format!("the setting on line {line}")),
        _ => names.push(format!("the settings on lines {}", lines.join(", "))),
    }
    let about = |reason| Draft::about_hidden(context.view, source, reason).line(line);
    if is_projected {
        return Some(about(Reason::SettingsProjected(names)).projected(true));
    }

    let portable = settings.iter().filter(|setting| setting.can_be_carried());
    let entries = Vec::from_iter(portable.map(|setting| setting.entry));
    let loss = match (context.projection(), entries.first()) {
        (None, _) => SettingsLoss::NoProjection,
        (Some(_), None) => SettingsLoss::MayHoldSecret,
        (Some(projection), Some(&first)) if projection.status(first) == Status::Unneeded => {
            SettingsLoss::NoClientReadsThem
        }
        (Some(_), Some(_)) => SettingsLoss::UnusableInside,
    };
    let would_grant_help = !matches!(loss, SettingsLoss::UnusableInside);
    let draft = about(Reason::SettingsHidden(names, loss));
    let can_restore = !entries.is_empty() && !context.skips_notes;
    let launch = can_restore.then(|| context.advice.restoring(&draft, source, &entries));
    let grant = context.advice.escape_hatch(source);
    Some(
        draft
            .fix(launch.flatten())
            .fix(grant.filter(|_| would_grant_help)),
    )
}

fn uncopied_bundle(view: &SandboxView<'_>, source: &Source, setting: &Setting) -> Draft {
    let path = Path::new(setting.values[0].as_str());
    let key = source.variable().unwrap_or(&setting.key);
    let draft = Draft::about_hidden(
        view,
        source,
        Reason::CaFileUncopied {
            key: key.to_owned(),
        },
    )
    .line(setting.entry.line)
    .step(
        format!(
            "point {key} at a PEM file of certificates, or at a place that the sandbox can read"
        ),
        "Certificates are not secret, and registry-preflight copies a PEM file into the sandbox.",
    );
    let Some(barrier) = view.policy.file(path, path) else {
        return draft;
    };
    // Only a folder is offered: a file with no certificate would not help, and may be a private key.
    let is_users_folder =
        !view.outside.names_in(path).is_empty() && view.outside.control_of(path) == Control::User;
    let grant = Fix::editing(
        &barrier.edits,
        "Any code in the sandbox can then read that folder.",
    );
    draft
        .behind(&barrier)
        .fix(grant.filter(|_| is_users_folder))
}

/// The client gets the setting, but not the file that the setting names.
fn bundle_of_readable_source(context: &Context<'_>, source: &Source) -> Option<Draft> {
    let view = context.view;
    let setting = view
        .authority_in_effect(source, context.projection())
        .filter(|setting| setting.kind == Kind::CaFile)?;
    let path = Path::new(setting.values.first()?.as_str());
    let barrier = view.policy.file(path, path)?;
    if !view.outside.exists(path) || view.interception().is_some() {
        return None;
    }
    let (key, why) = (setting.key.to_string(), barrier.reason.clone());
    let draft =
        Draft::at_entry(view, setting.entry, Reason::CaFileHidden { key, why }).behind(&barrier);
    let launch = source
        .path()
        .and_then(|_| context.advice.restoring(&draft, source, &[setting.entry]));
    // No grant is advised: the file may hold a private key, or be the project's choice.
    Some(draft.fix(launch).step(
        format!(
            "copy the certificates to a folder that the sandbox can read, and point {} there",
            setting.key
        ),
        "Certificates are not secret.",
    ))
}

/// Checks a variable such as `NODE_EXTRA_CA_CERTS`, where a private registry is in use.
fn bundle_in_variable(context: &Context<'_>, source: &Source, setting: &Setting) -> Option<Draft> {
    let view = context.view;
    let path = Path::new(setting.values.first()?.as_str());
    let (stripping, hiding) = (
        &view.visibility(source).barrier,
        view.policy.file(path, path),
    );
    let barrier = stripping.as_ref().or(hiding.as_ref())?;
    if barrier.overwrites || context.is_projected(setting.entry) {
        return None;
    }
    let reason = match (
        context.advice.eval.projection().status(setting.entry),
        stripping,
    ) {
        (Status::Untouched, _) => return None,
        (Status::FileUnreachable, None) => {
            return view
                .outside
                .exists(path)
                .then(|| uncopied_bundle(view, source, setting));
        }
        (_, Some(_)) => Reason::CaVariableStripped,
        (_, None) => Reason::CaVariableFileHidden {
            why: barrier.reason.clone(),
        },
    };
    let draft = Draft::about(view, source, reason).behind(barrier);
    // Letting the variable through is enough only if the client can then read a bundle.
    let stripping = stripping
        .as_ref()
        .filter(|_| hiding.is_none() || context.plan.is_some());
    let passing = stripping.and_then(|barrier| {
        Fix::editing(&barrier.edits, "The sandbox can then read that variable.")
    });
    let fix = passing.or_else(|| context.advice.restoring(&draft, source, &[setting.entry]));
    Some(draft.fix(fix))
}
