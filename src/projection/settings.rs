//! Selects the settings to project, and copies the CA bundles that they name.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Projector, Redirect, Status};
use crate::model::{Kind, Setting, Source, SourceList};

impl<'a> Projector<'a> {
    /// The settings to project, with their values. A later source overrides an earlier one. A CA
    /// bundle that the sandbox cannot read is copied to `ca_file`.
    pub fn settings(
        &mut self,
        sources: &[&'a Source],
        ca_file: &'static str,
    ) -> Vec<(&'a Setting, Vec<String>)> {
        let slot = |setting: &'a Setting| (setting.section, &setting.name, &setting.key);
        let last = BTreeMap::from_iter(sources.settings().map(|own| (slot(own), own.entry.id)));
        let mut kept = Vec::new();
        let mut bundles: BTreeMap<&str, Option<String>> = BTreeMap::new();
        for setting in sources
            .settings()
            .filter(|setting| setting.can_be_carried())
        {
            let wins = last[&slot(setting)] == setting.entry.id;
            let is_authority = matches!(setting.kind, Kind::CaFile | Kind::Pem);
            if is_authority && self.proxy_ca_variable().is_some() {
                self.carry(setting.entry, false);
                continue;
            }
            if self.view.hides(setting.entry) && self.leads_nowhere(setting) {
                continue;
            }
            let values = match setting.kind {
                Kind::CaFile if wins => {
                    let path = setting.values[0].as_str();
                    let reachable = bundles
                        .entry(path)
                        .or_insert_with(|| self.reachable_bundle(Path::new(path), ca_file));
                    reachable.clone().map(|path| vec![path])
                }
                _ => Some(setting.values.iter().map(ToString::to_string).collect()),
            };
            let Some(values) = values else {
                self.record(setting.entry, Status::FileUnreachable);
                continue;
            };
            // A readable file still names its own bundle, unless the writer replaces that file.
            if !is_authority || !wins || self.view.hides(setting.entry) {
                // With `eval`, each variable needs an entry in the profile, which a minor setting
                // does not justify.
                let matters = !setting.is_minor || self.view.is_under_run();
                self.carry(setting.entry, wins && matters);
            }
            kept.extend(wins.then_some((setting, values)));
        }
        kept
    }

    /// Whether the setting names a path that is unusable in the sandbox, so that the client's
    /// default is the better choice.
    fn leads_nowhere(&self, setting: &Setting) -> bool {
        let policy = &self.view.policy;
        let paths = setting.values.iter().map(|path| Path::new(path.as_str()));
        let mut paths = paths.filter(|path| path.is_absolute());
        match setting.kind {
            Kind::Folder if !self.view.is_under_run() => {
                paths.any(|path| policy.writer(&path.join("entry")).is_none())
            }
            Kind::Folder | Kind::Path => paths.any(|path| policy.file(path, path).is_some()),
            _ => false,
        }
    }

    fn reachable_bundle(&mut self, path: &Path, copy: &'static str) -> Option<String> {
        if self.view.policy.file(path, path).is_none() {
            return path
                .to_str()
                .filter(|path| !path.contains(char::is_control) && !path.contains('$'))
                .map(str::to_owned);
        }
        let certificates = self.view.outside.certificates(path)?;
        match self.plan.files.iter_mut().find(|file| file.name == copy) {
            Some(file) if !file.content.contains(certificates.as_str()) => {
                file.content.push_str(&certificates)
            }
            Some(_) => {}
            None => self.write(copy, &certificates),
        }
        Some(self.view.path_of(copy))
    }

    /// Whether any of these files is readable but has a CA setting that fails in the sandbox. The
    /// writer must then replace the files with its own.
    pub fn repairs_ca_setting(&mut self, files: &[&'a Source]) -> bool {
        let view = self.view;
        let mut is_changed = false;
        let in_effect = |file: &&'a Source| view.authority_in_effect(file, None);
        for setting in files.iter().filter_map(in_effect) {
            let bundle = setting.values.first().map(|path| Path::new(path.as_str()));
            let is_copied = setting.kind == Kind::CaFile
                && bundle.is_some_and(|path| view.policy.file(path, path).is_some())
                && self.plan.status(setting.entry) != Status::FileUnreachable;
            if is_copied || self.proxy_ca_variable().is_some() {
                self.restored(setting.entry);
                self.keep();
                is_changed = true;
            }
        }
        is_changed
    }

    /// Records that a setting's certificates were not copied. A private registry may need them, and
    /// only the profile can grant access.
    pub fn leave_uncopied(&mut self, setting: &Setting) {
        self.record(setting.entry, Status::FileUnreachable);
    }

    /// Copies the CA bundle that an environment variable names and points the variable at the copy,
    /// if the sandboxed client would otherwise lose it.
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
        let will_pass =
            barrier.is_none() || self.assumptions.tokens_arrive || self.view.is_under_run();
        match self.view.outside.certificates(path) {
            Some(certificates) if will_pass => {
                self.provide(redirect, &certificates);
                self.carry(setting.entry, true);
                self.keep();
            }
            _ => self.record(setting.entry, Status::FileUnreachable),
        }
    }
}
