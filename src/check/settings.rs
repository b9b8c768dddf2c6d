//! `setting-hidden` and `reference-hidden`.

use std::path::Path;

use super::{Context, Finding, Fix, Id};
use crate::model::{Setting, Source};
use crate::plan::Fate;
use crate::text::enumerate;

pub(super) fn check(context: &Context<'_>, source: &Source) -> Vec<Finding> {
    if !context.view.is_hidden(source) || context.is_covered_by_override(source) {
        return Vec::new();
    }
    let is_unreachable = |setting: &&Setting| {
        context
            .projection
            .is_some_and(|plan| plan.fate(setting.entry) == Fate::FileUnreachable)
    };
    let (unreachable, others): (Vec<&Setting>, Vec<&Setting>) = source
        .settings
        .iter()
        .filter(|setting| !setting.is_minor)
        .partition(is_unreachable);
    unreachable
        .first()
        .map(|setting| file_hidden(context, source, setting))
        .into_iter()
        .chain(hidden(context, source, others))
        .collect()
}

fn hidden(context: &Context<'_>, source: &Source, mut settings: Vec<&Setting>) -> Option<Finding> {
    let is_projected = settings
        .iter()
        .all(|setting| context.is_projected(setting.entry));
    settings.retain(|setting| is_projected || !context.is_projected(setting.entry));
    let line = settings.first()?.entry.line;
    let mut keys: Vec<&str> = settings.iter().map(|setting| setting.key).collect();
    keys.sort_unstable();
    keys.dedup();
    let consequence = match (is_projected, context.projection) {
        (true, _) => "The projection restores that.",
        (false, Some(_)) => {
            "That is not copied, since it may be a secret. The client will go by its default."
        }
        (false, None) => "The client will go by its default, which may be less safe.",
    };
    let finding = Finding {
        line,
        is_projected,
        ..Finding::about(
            context.view,
            source,
            Id::SettingHidden,
            format!("it sets {}", enumerate(&keys)),
            consequence,
        )
    };
    let fixes = || {
        [
            context
                .advice
                .projection_for(source, settings.iter().map(|setting| setting.entry)),
            context.advice.escape_hatch(source),
        ]
    };
    Some(if is_projected {
        finding
    } else {
        finding.fixed_by(fixes())
    })
}

fn file_hidden(context: &Context<'_>, source: &Source, setting: &Setting) -> Finding {
    let (view, path) = (context.view, Path::new(setting.values[0].as_str()));
    let barrier = view.policy.file(path, path);
    let subject = format!(
        "{} names a file that the sandbox cannot read, and that has no PEM certificate to copy",
        setting.key
    );
    let finding = Finding::about(
        view,
        source,
        Id::ReferenceHidden,
        subject,
        "The setting was left out, so TLS to a private registry may fail.",
    );
    // A file with no certificate would not help, and may be a private key.
    let is_folder = !view.outside.names_in(path).is_empty();
    let grant = barrier.as_ref().filter(|_| is_folder).and_then(|barrier| {
        Fix::editing(
            &barrier.edits,
            "Everything in the sandbox can then read that folder.",
        )
    });
    let repoint = Fix::new(
        format!("point {} at a PEM bundle", setting.key),
        "Its certificates are then copied.",
    );
    Finding {
        line: setting.entry.line,
        ..finding
    }
    .behind(barrier.as_ref())
    .fixed_by([Some(repoint), grant])
}
