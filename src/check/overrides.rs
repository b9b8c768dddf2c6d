//! `override-ungranted`.

use super::{Context, Finding, Fix, Id, Severity};
use crate::model::{Entry, Source};
use crate::sandbox::UngrantedOverride;

pub(super) fn check(context: &Context<'_>, source: &Source) -> Vec<Finding> {
    let Some(ungranted) = &context.view.visibility(source).ungranted_override else {
        return Vec::new();
    };
    if source.is_shadowed {
        return Vec::new();
    }
    let private = source.mappings.iter().filter(|mapping| mapping.is_private);
    let mappings: Vec<Entry> = private.map(|mapping| mapping.entry).collect();
    let mut projection = None;
    if context.projection.is_none() && !mappings.is_empty() {
        projection = context
            .advice
            .projection_for(source, mappings.iter().copied());
    }
    let finding = Finding::about(context.view, source, Id::OverrideUngranted, "", "");
    let safer = projection.or(finding.holds_secret.then(Fix::without_secret));
    let mut finding = describe(finding, ungranted, safer);
    finding.is_projected =
        context.projection.is_some() && mappings.iter().all(|&entry| context.is_projected(entry));
    vec![finding]
}

pub(super) fn describe(
    finding: Finding,
    ungranted: &UngrantedOverride,
    safer: Option<Fix>,
) -> Finding {
    let grant = Fix::editing(
        std::slice::from_ref(&ungranted.grant),
        "Everything in the sandbox can then read the whole file.",
    );
    Finding {
        subject: format!("{} names it, but that grants nothing", ungranted.rule.key),
        consequence:
            "The file stays hidden, so installs that need it will fail with 404, 401 or 403."
                .to_owned(),
        field: Some(ungranted.rule.key.clone()),
        rule: Some(ungranted.rule.clone()),
        ..finding
    }
    .lowered_if(ungranted.is_fragment, Severity::Note)
    .fixed_by([safer, grant])
}
