//! Methods by which a writer records the status of entries that it handles itself.

use super::{Projector, Status};
use crate::model::{Ecosystem, Entry, Source};

impl Projector<'_> {
    /// Records that the client would not use this entry outside the sandbox either, so nothing is
    /// lost.
    pub fn overridden(&mut self, entry: Entry) {
        self.carry(entry, false);
    }

    /// Records that the writer has put this entry into the projection itself.
    pub fn restored(&mut self, entry: Entry) {
        self.carry(entry, true);
    }

    /// Marks a source's mappings and settings as unneeded, because no client that could run reads
    /// them.
    pub fn pass_over(&mut self, source: &Source) {
        let mappings = source.mappings.iter().map(|mapping| mapping.entry);
        for entry in mappings.chain(source.settings.iter().map(|setting| setting.entry)) {
            self.record(entry, Status::Unneeded);
        }
    }

    /// Keeps what the client has written, even if it restores no hidden entry.
    pub fn keep(&mut self) {
        self.has_gain = true;
    }

    /// Sets the ecosystem to which later files and tokens belong, for a writer that serves several.
    pub fn serve(&mut self, ecosystem: Ecosystem) {
        self.ecosystem = ecosystem;
    }
}
