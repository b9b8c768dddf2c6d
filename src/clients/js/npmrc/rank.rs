//! The mappings of Yarn's and pnpm's files that would rank too high in an npmrc.

use std::collections::BTreeSet;

use super::keys::IMPLIED;
use super::sources::YARNRC;
use crate::model::{Mapping, SourceList};
use crate::projection::Projector;

/// Yarn ranks any npmrc above the project's `.yarnrc`, which outranks the user's.
pub(super) fn drop_outranked(projector: &mut Projector<'_>, mappings: &mut Vec<&Mapping>) {
    let project = projector.view.above_user(&[&YARNRC]);
    let scopes: BTreeSet<_> = project.mappings().map(|own| &own.scope).collect();
    mappings.retain(|mapping| {
        let is_outranked =
            projector.view.source_of(mapping.entry).is(&YARNRC) && scopes.contains(&mapping.scope);
        if is_outranked {
            projector.overridden(mapping.entry);
        }
        !is_outranked
    });
}

/// A mapping that a login implies holds only where no other has its scope. Nor does it make a
/// scope's URL the default.
pub(super) fn drop_needless_implied(projector: &mut Projector<'_>, mappings: &mut Vec<&Mapping>) {
    let stated = || {
        mappings
            .iter()
            .copied()
            .filter(|mapping| mapping.key != IMPLIED)
    };
    let scopes: BTreeSet<_> = stated().map(|mapping| &mapping.scope).collect();
    let urls: BTreeSet<_> = stated()
        .filter_map(Mapping::url)
        .map(|url| url.normal())
        .collect();
    mappings.retain(|mapping| {
        let is_a_scopes_url = mapping.url().is_some_and(|url| urls.contains(url.normal()));
        let gives_way =
            scopes.contains(&mapping.scope) || (mapping.scope.is_none() && is_a_scopes_url);
        let is_needless = mapping.key == IMPLIED && gives_way;
        if is_needless {
            projector.overridden(mapping.entry);
        }
        !is_needless
    });
}
