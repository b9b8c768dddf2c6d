//! How a writer tells the projector about the entries that it has decided by itself.

use super::{Projector, Status};
use crate::model::{Ecosystem, Entry, Source};

impl Projector<'_> {
    /// For an entry that the client would not use outside either, so that nothing of it is lost.
    pub fn overridden(&mut self, entry: Entry) {
        self.carry(entry, false);
    }

    /// For an entry that a writer puts out by itself.
    pub fn restored(&mut self, entry: Entry) {
        self.carry(entry, true);
    }

    /// Leaves out a source that no client which could run reads.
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

    /// For a writer that serves several ecosystems: says whose the next files and tokens are.
    pub fn serve(&mut self, ecosystem: Ecosystem) {
        self.ecosystem = ecosystem;
    }
}
