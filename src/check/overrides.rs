//! `override-ungranted`.

use super::{Context, Finding, Fix, Id, Severity};
use crate::model::Source;
use crate::sandbox::UngrantedOverride;

pub(super) fn check(context: &Context<'_>, source: &Source) -> Vec<Finding> {
    let Some(ungranted) = context
        .view
        .sight(source)
        .ungranted_override
        .as_ref()
        .filter(|_| !source.is_shadowed)
    else {
        return Vec::new();
    };
    let mappings = || {
        source
            .mappings
            .iter()
            .filter(|mapping| mapping.is_private)
            .map(|mapping| mapping.entry)
    };
    let is_projected =
        context.projection.is_some() && mappings().all(|entry| context.is_projected(entry));
    let project = context
        .advice
        .projection_for(source, mappings())
        .filter(|_| context.projection.is_none() && mappings().next().is_some());
    let finding = describe(
        Finding::about(context.view, source, Id::OverrideUngranted, "", ""),
        ungranted,
        project,
    );
    vec![Finding {
        is_projected,
        ..finding
    }]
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
