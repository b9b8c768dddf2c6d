//! Keeping each entry at the rank that its client gives it, by whichever route it travels.

use std::collections::BTreeSet;

use super::{Delivery, Projector, Status};
use crate::model::{Ecosystem, Entry, Format, Place, Setting, Source};

impl<'a> Projector<'a, '_> {
    /// The sources that the clients rank above the user's files.
    pub fn above_user(&self, formats: &[&Format]) -> Vec<&'a Source> {
        let mut sources = self.project_sources(formats);
        sources.retain(|source| source.place == Place::Workdir);
        sources
    }

    /// Those of the settings that the project's files of these formats leave open. For a route
    /// that would outrank those files, as only a variable of the user's may.
    pub fn left_open_by_project(
        &self,
        formats: &[&Format],
        mut settings: Vec<(&'a Setting, Vec<String>)>,
    ) -> Vec<(&'a Setting, Vec<String>)> {
        let project = self.above_user(formats);
        let taken: BTreeSet<(&str, &str)> = project
            .iter()
            .flat_map(|source| &source.settings)
            .map(|setting| (setting.name.as_str(), setting.key.as_str()))
            .collect();
        settings.retain(|(setting, _)| {
            let is_variable = self.view.source_of(setting.entry).variable().is_some();
            is_variable || !taken.contains(&(setting.name.as_str(), setting.key.as_str()))
        });
        settings
    }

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

    pub fn is_under_run(&self) -> bool {
        self.view.request.delivery == Delivery::Overlay
    }

    /// Keeps what the client has written, even if it restores no hidden entry.
    pub fn keep(&mut self) {
        self.has_gain = true;
    }

    /// Whether the client has restored anything so far that is worth a variable.
    pub fn has_gain(&self) -> bool {
        self.has_gain
    }

    /// For a writer that serves several ecosystems: says whose the next files and tokens are.
    pub fn serve(&mut self, ecosystem: Ecosystem) {
        self.ecosystem = ecosystem;
    }
}
