//! `setting-hidden` and `reference-hidden`.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Context, Finding, Fix, Id};
use crate::model::{Control, Kind, Setting, Source};
use crate::projection::Status;
use crate::text::enumerate;

pub(super) fn check(context: &Context<'_>, source: &Source) -> Vec<Finding> {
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
    let is_unreachable = |setting: &&Setting| {
        context
            .projection
            .is_some_and(|plan| plan.status(setting.entry) == Status::FileUnreachable)
    };
    let important = source
        .settings
        .iter()
        .filter(|setting| !setting.is_minor || !setting.can_be_carried());
    let (unreachable, others): (Vec<&Setting>, Vec<&Setting>) = important.partition(is_unreachable);
    let mut findings = Vec::new();
    findings.extend(
        unreachable
            .first()
            .map(|setting| file_hidden(context, source, setting)),
    );
    findings.extend(hidden(context, source, others));
    findings
}

fn hidden(context: &Context<'_>, source: &Source, mut settings: Vec<&Setting>) -> Option<Finding> {
    const MAX_NAMED: usize = 32;
    let is_projected = source.unknown_lines.is_empty()
        && settings
            .iter()
            .all(|setting| context.is_projected(setting.entry));
    settings.retain(|setting| is_projected || !context.is_projected(setting.entry));
    let line = match settings.first() {
        Some(first) => first.entry.line,
        None => Some(*source.unknown_lines.first()?),
    };
    let keys: BTreeSet<&str> = settings
        .iter()
        .map(|setting| setting.key.as_str())
        .collect();
    let mut names: Vec<String> = keys
        .into_iter()
        .take(MAX_NAMED)
        .map(str::to_owned)
        .collect();
    let lines: Vec<String> = source.unknown_lines.iter().map(u32::to_string).collect();
    match lines.len() {
        0 => {}
        1 => names.push(format!("a key on line {}", lines[0])),
        _ => names.push(format!("keys on lines {}", lines.join(", "))),
    }

    settings.retain(|setting| setting.can_be_carried());
    let consequence = match (context.projection, settings.first()) {
        _ if is_projected => "The projection restores that.",
        (None, _) => "The client will go by its default, which may be less safe.",
        (Some(_), None) => {
            "That is not copied, since it may hold a secret. The client will go by its default."
        }
        (Some(plan), Some(first)) if plan.status(first.entry) == Status::Unneeded => {
            "That is not copied, since no client here reads that file."
        }
        (Some(_), Some(_)) => {
            "That is not copied, since it would not work inside. The client will go by its default."
        }
    };
    let subject = format!("it sets {}", enumerate(&names));
    let mut finding = Finding::about(
        context.view,
        source,
        Id::SettingHidden,
        subject,
        consequence,
    );
    finding.line = line;
    finding.is_projected = is_projected;
    if is_projected {
        return Some(finding);
    }
    let entries = settings.iter().map(|setting| setting.entry);
    let project = context
        .advice
        .projection_for(source, entries)
        .filter(|_| !settings.is_empty());
    Some(finding.fixed_by([project, context.advice.escape_hatch(source)]))
}

fn file_hidden(context: &Context<'_>, source: &Source, setting: &Setting) -> Finding {
    let (view, path) = (context.view, Path::new(setting.values[0].as_str()));
    let key = source.variable().unwrap_or(&setting.key);
    let subject = format!(
        "{key} names a file that the sandbox cannot read, and that has no PEM certificate to copy"
    );
    let consequence = "Without it, TLS to a private registry may fail.";
    let mut finding = Finding::about(view, source, Id::ReferenceHidden, subject, consequence);
    finding.line = setting.entry.line;
    let repoint = Fix::new(
        format!("point {key} at certificates that the sandbox can read"),
        "They are no secret. A PEM bundle is copied for the clients that take one.",
    );
    let Some(barrier) = view.policy.file(path, path) else {
        return finding.fixed_by([Some(repoint)]);
    };
    finding.blame(&barrier);
    // A file with no certificate would not help, and may be a private key.
    let is_folder = !view.outside.names_in(path).is_empty();
    let is_users = view.outside.control_of(path) == Control::User;
    let mut grant = None;
    if is_folder && is_users {
        grant = Fix::editing(
            &barrier.edits,
            "Everything in the sandbox can then read that folder.",
        );
    }
    finding.fixed_by([Some(repoint), grant])
}

/// The client gets the setting, but not the file that it names.
fn bundle_of_readable_source(context: &Context<'_>, source: &Source) -> Option<Finding> {
    let view = context.view;
    let setting = view
        .authority_in_effect(source, context.projection)
        .filter(|setting| setting.kind == Kind::CaFile)?;
    let path = Path::new(setting.values.first()?.as_str());
    let barrier = view.policy.file(path, path)?;
    if !view.outside.exists(path) || view.interception().is_some() {
        return None;
    }
    let subject = format!(
        "{} names a CA bundle that is hidden, since {}",
        setting.key, barrier.reason
    );
    let consequence = "TLS to a private registry will fail, if that authority signed for it.";
    let mut finding = Finding::about(view, source, Id::ReferenceHidden, subject, consequence);
    finding.line = setting.entry.line;
    finding.blame(&barrier);
    let projection = context
        .advice
        .projection_for(source, [setting.entry].into_iter());
    // No grant is advised: the file may hold a private key, or be the project's choice.
    let moving = Fix::new(
        format!(
            "point {} at a copy of the certificates that the sandbox can read",
            setting.key
        ),
        "They are no secret.",
    );
    Some(finding.fixed_by([projection.filter(|_| source.path().is_some()), Some(moving)]))
}

/// A variable such as `NODE_EXTRA_CA_CERTS`, where a private registry is in use.
fn bundle_in_variable(
    context: &Context<'_>,
    source: &Source,
    setting: &Setting,
) -> Option<Finding> {
    let view = context.view;
    let path = Path::new(setting.values.first()?.as_str());
    let (stripping, hiding) = (
        &view.visibility(source).barrier,
        view.policy.file(path, path),
    );
    let barrier = stripping.as_ref().or(hiding.as_ref())?;
    let advised = context.advice.plan().status(setting.entry);
    if barrier.overwrites || advised == Status::Untouched || context.is_projected(setting.entry) {
        return None;
    }
    if advised == Status::FileUnreachable && stripping.is_none() {
        return view
            .outside
            .exists(path)
            .then(|| file_hidden(context, source, setting));
    }
    let subject = match stripping {
        Some(_) => "it names a CA bundle".to_owned(),
        None => format!("its CA bundle is hidden, since {}", barrier.reason),
    };
    let consequence = "TLS to a private registry will fail, if that authority signed for it.";
    let mut finding = Finding::about(view, source, Id::ReferenceHidden, subject, consequence);
    finding.blame(barrier);
    let project = context
        .advice
        .projection_for(source, [setting.entry].into_iter());
    let pass = stripping.as_ref().and_then(|barrier| {
        Fix::editing(&barrier.edits, "The sandbox can then read that variable.")
    });
    Some(match (&hiding, context.projection) {
        (Some(_), None) => finding.fixed_by([project]),
        _ => finding.fixed_by([pass.or(project)]),
    })
}
