//! Tracks hidden files that make a client abort, and clients that the projection makes fail on
//! purpose.

use std::path::Path;

use super::{Projection, Projector, SandboxView};
use crate::model::{Client, Entry, FailClosed, Format, Importance, Source, Unopened};
use crate::sandbox::Mask;

/// Whether any client of this format can abort when its file is hidden with this mask.
pub fn stops_at(format: &Format, mask: Mask) -> bool {
    let goes_on = match mask {
        Mask::Missing => true,
        Mask::Device => format.skips_devices,
        Mask::Forbidden => false,
        Mask::Sealed => format.checks_existence,
    };
    !goes_on && !format.aborts.is_empty()
}

impl Projection {
    /// Whether the source's clients would still open the file despite this projection, and abort
    /// because of this mask.
    pub fn stops_clients_at(&self, view: &SandboxView<'_>, source: &Source, mask: Mask) -> bool {
        let outside = view.outside;
        let is_opened_anyway = source.path().and_then(Path::parent).is_some_and(|folder| {
            outside.workdir.starts_with(folder) || (outside.is_root && folder == outside.home)
        });
        let is_opened = match source.format.is_unopened {
            _ if self.bypassed.contains(&source.index) => false,
            Unopened::ByRedirect(_) if is_opened_anyway => true,
            _ if source.is_shadowed => false,
            Unopened::ByRedirect(variable) => {
                self.exports.iter().all(|export| export.name != variable)
            }
            Unopened::WithoutPrivateLogin => source
                .credentials
                .iter()
                .any(|login| login.importance == Importance::Private),
            Unopened::Never => true,
        };
        source.path().is_some() && is_opened && stops_at(source.format, mask)
    }
}

impl<'a> Projector<'a> {
    /// The user's files that are hidden in a way that aborts a client which could run in the
    /// sandbox.
    pub fn stopping_sources(&self, formats: &[&Format]) -> Vec<&'a Source> {
        let is_stopping = |source: &&Source| {
            let barrier = self.view.visibility(source).barrier.as_ref();
            formats.contains(&source.format)
                && source.is_trusted()
                && barrier.is_some_and(|barrier| stops_at(source.format, barrier.mask))
                && source
                    .format
                    .aborts
                    .iter()
                    .any(|client| self.view.may_run(client))
        };
        self.view.sources().iter().filter(is_stopping).collect()
    }

    /// Exports `variable=value` to keep a client from falling back to a public registry. Applies
    /// only if the client was just reported as unreached for this entry, and the entry is a private
    /// mapping.
    pub fn stop_unreached(
        &mut self,
        client: &Client,
        entry: Entry,
        variable: &'static str,
        value: &str,
    ) {
        let mut mappings = self.view.source_of(entry).mappings.iter();
        let is_private = mappings.any(|own| own.entry.id == entry.id && own.is_private);
        let must_stop = is_private && self.view.request.fail_closed != FailClosed::Never;
        if must_stop
            && let Some(unreached) = self.plan.unreached.last_mut()
            && (unreached.client, unreached.entry.id) == (client, entry.id)
        {
            unreached.stopped_by = Some(variable);
            self.plan.exports.retain(|earlier| earlier.name != variable);
            self.export_text(variable, value);
        }
    }

    /// Records that the projection keeps the client from aborting on these hidden sources.
    pub fn bypass(&mut self, sources: &[&Source]) {
        let indices = sources.iter().map(|source| source.index);
        self.plan.bypassed.extend(indices);
        self.keep();
    }
}
