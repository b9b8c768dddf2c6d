//! Keeping each entry at the rank that its client gives it, by whichever route it travels.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Delivery, Projector, Redirect, Status};
use crate::model::{Client, Ecosystem, Entry, Format, Kind, Place, Setting, Source};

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
            .map(|setting| (setting.name.as_str(), setting.key))
            .collect();
        settings.retain(|(setting, _)| {
            let is_variable = self.view.source_of(setting.entry).variable().is_some();
            is_variable || !taken.contains(&(setting.name.as_str(), setting.key))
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

    /// Leaves out a source that no client in use reads.
    pub fn pass_over(&mut self, source: &Source) {
        let mappings = source.mappings.iter().map(|mapping| mapping.entry);
        for entry in mappings.chain(source.settings.iter().map(|setting| setting.entry)) {
            self.record(entry, Status::Unneeded);
        }
    }

    /// Whether the project shows other clients of this one's ecosystem, and not this one.
    pub fn uses_only_others_than(&self, client: &Client) -> bool {
        let mut in_use = self.view.usage.in_use.iter();
        !self.uses(client) && in_use.any(|other| other.ecosystem == client.ecosystem)
    }

    pub fn is_under_run(&self) -> bool {
        self.view.request.delivery == Delivery::Overlay
    }

    /// Keeps what the client has written, even if it restores no hidden entry.
    pub fn keep(&mut self) {
        self.has_gain = true;
    }

    /// For a writer that serves several ecosystems: says whose the next files and tokens are.
    pub fn serve(&mut self, ecosystem: Ecosystem) {
        self.ecosystem = ecosystem;
    }

    /// Whether a readable one of these files names a CA in a way that fails inside. The writer must
    /// then put its own file in their place.
    pub fn mends_authority(&mut self, files: &[&'a Source]) -> bool {
        let view = self.view;
        let mut mends = false;
        for setting in files
            .iter()
            .filter_map(|file| view.authority_in_effect(file, None))
        {
            let bundle = setting.values.first().map(|path| Path::new(path.as_str()));
            let is_copied = setting.kind == Kind::CaFile
                && bundle.is_some_and(|path| view.policy.file(path, path).is_some())
                && self.plan.status(setting.entry) != Status::FileUnreachable;
            if is_copied || self.proxy_ca_variable().is_some() {
                self.restored(setting.entry);
                self.keep();
                mends = true;
            }
        }
        mends
    }

    /// For certificates that a private registry may need, and that only the profile can let in.
    pub fn leave_uncopied(&mut self, setting: &Setting) {
        self.record(setting.entry, Status::FileUnreachable);
    }

    /// Points a variable that names a CA bundle at a copy of it, where the client would lose it.
    pub fn carry_bundle(&mut self, setting: &Setting, redirect: &'static Redirect) {
        let Some(path) = setting.values.first().map(|path| Path::new(path.as_str())) else {
            return;
        };
        let barrier = self.view.policy.variable(redirect.variable);
        let is_replaced = barrier.as_ref().is_some_and(|barrier| barrier.overwrites);
        let is_intact = barrier.is_none() && self.view.policy.file(path, path).is_none();
        if self.proxy_ca_variable().is_some() || is_replaced || is_intact {
            return self.overridden(setting.entry);
        }
        let will_pass = barrier.is_none() || self.assumptions.tokens_arrive || self.is_under_run();
        match self.view.outside.certificates(path) {
            Some(certificates) if will_pass => {
                self.write(redirect.target, &certificates);
                self.redirect(redirect);
                self.carry(setting.entry, true);
                self.keep();
            }
            _ => self.record(setting.entry, Status::FileUnreachable),
        }
    }
}
