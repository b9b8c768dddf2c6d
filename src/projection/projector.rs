//! The builder through which each client adds to the projection. It records each entry's status, so
//! that a finding is marked `projected` only if the entry really was.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::memo::Forwarding;
use super::{
    Assumptions, Export, Part, ProjectedFile, Projection, Redirect, Refusal, SandboxView, Status,
    Style, Unreached, header,
};
use crate::model::{
    Client, Ecosystem, Entry, FailClosed, Mapping, Place, Setting, Source, SourceList,
};
use crate::sandbox::ImageValue;
use crate::scan::Scan;

/// The size limit for one client's exports. A program cannot start with one variable of 128 KiB, or
/// with about 1 MiB in total.
const MAX_EXPORT_BYTES: usize = 96 * 1024;

/// The builder passed to a client's writer. It holds the sandbox's view of the sources and the
/// projection so far.
pub struct Projector<'a> {
    pub view: &'a SandboxView<'a>,
    pub(super) assumptions: Assumptions,
    pub(super) plan: Projection,
    pub(super) ecosystem: Ecosystem,
    /// Whether the writer has restored anything that the sandbox would otherwise lose. If not, its
    /// output is discarded.
    pub(super) has_gain: bool,
    /// Whether this client's projected files derive from any of the user's sources.
    has_source: bool,
    /// The ids of the entries that this client's writer has carried.
    carried: Vec<usize>,
    pub(super) forwarding: Forwarding<'a>,
}

impl<'a> Projector<'a> {
    /// Runs one client's writer, and discards its output if it restores nothing or is too large.
    pub(super) fn run(
        view: &'a SandboxView<'a>,
        assumptions: Assumptions,
        plan: Projection,
        spec: &ClientSpec,
    ) -> Projection {
        let (files, links) = (plan.files.len(), plan.links.len());
        let (exports, unreached) = (plan.exports.len(), plan.unreached.len());
        let first = spec.clients.first();
        let mut projector = Projector {
            view,
            assumptions,
            plan,
            ecosystem: first.map_or(Ecosystem::Npm, |client| client.ecosystem),
            has_gain: false,
            has_source: view.has_source_for(spec),
            carried: Vec::new(),
            forwarding: Forwarding::new(view),
        };
        (spec.project)(&mut projector);

        let added = projector.plan.exports.iter().skip(exports);
        let size_of = |export: &Export| export.name.len() + export.shown().len();
        let bytes: usize = added.map(size_of).sum();
        let mut plan = projector.plan;
        if bytes > MAX_EXPORT_BYTES {
            for &id in &projector.carried {
                plan.statuses[id] = Status::Refused(Refusal::TooLarge);
            }
        }
        if bytes > MAX_EXPORT_BYTES || !projector.has_gain {
            plan.files.truncate(files);
            plan.links.truncate(links);
            plan.exports.truncate(exports);
            plan.unreached.truncate(unreached);
        }
        plan
    }

    /// The launcher's variable for a company CA, if the sandbox's proxy terminates TLS.
    pub fn proxy_ca_variable(&self) -> Option<&'static str> {
        self.assumptions.proxy_ca_variable
    }

    /// Records an entry's status. A refusal is never overwritten, because at least one client still
    /// lacks the entry.
    pub(super) fn record(&mut self, entry: Entry, status: Status) {
        let current = &mut self.plan.statuses[entry.id];
        if matches!(current, Status::Refused(_)) {
            return;
        }
        if status == Status::Carried && *current != status {
            self.carried.push(entry.id);
        }
        *current = status;
    }

    pub(super) fn carry(&mut self, entry: Entry, matters: bool) {
        self.record(entry, Status::Carried);
        self.has_gain |= matters && self.view.hides(entry);
    }

    /// Whether a projected file may replace these sources. If not, the mappings of the hidden ones
    /// are recorded as refused.
    pub fn may_replace(&mut self, sources: &[&Source]) -> bool {
        let view = self.view;
        let would_suffer = |source: &&&Source| !view.is_hidden(source) && !source.is_reproducible();
        let Some(readable) = sources.iter().find(would_suffer) else {
            return true;
        };
        let lost = Vec::from_iter(sources.mappings().filter(|own| view.hides(own.entry)));
        let fails_closed = view.request.fail_closed != FailClosed::Never;
        if fails_closed && lost.iter().any(|mapping| mapping.is_private) {
            return true;
        }
        let refusal = Refusal::Displaces(readable.index);
        for mapping in lost {
            self.record(mapping.entry, Status::Refused(refusal));
        }
        false
    }

    /// Whether installs for this mapping should fail rather than fall back to a public registry.
    pub(super) fn fails_closed(&self, mapping: &Mapping) -> bool {
        self.view.request.fail_closed.covers(mapping)
    }

    /// The mappings that no later source overrides. Mappings compete if `slot` returns the same key
    /// for them.
    pub fn winners<K: Ord>(
        &mut self,
        sources: &[&'a Source],
        slot: impl Fn(&'a Mapping) -> K,
    ) -> Vec<&'a Mapping> {
        let slot_and_source = |mapping: &'a Mapping| (slot(mapping), mapping.entry.source);
        let last = BTreeMap::from_iter(sources.mappings().map(slot_and_source));
        let mut winners = Vec::from_iter(sources.mappings());
        self.drop_overridden(&mut winners, |own| last[&slot(own)] != own.entry.source);
        winners
    }

    /// Removes the mappings that the client would not use outside the sandbox either, so that they
    /// are not reported as lost.
    pub fn drop_overridden(
        &mut self,
        mappings: &mut Vec<&'a Mapping>,
        is_overridden: impl Fn(&'a Mapping) -> bool,
    ) {
        for mapping in mappings.extract_if(.., |mapping| is_overridden(mapping)) {
            self.overridden(mapping.entry);
        }
    }

    /// The mappings that are not overridden, highest-priority source first. This is for clients
    /// that merge the lists of their files.
    pub fn ranked<K: Ord>(
        &mut self,
        sources: &[&'a Source],
        slot: impl Fn(&'a Mapping) -> K,
    ) -> Vec<&'a Mapping> {
        let mut winners = self.winners(sources, slot);
        winners.sort_by_key(|mapping| std::cmp::Reverse(mapping.entry.source));
        winners
    }

    /// The content of a file that an earlier client has written, without its first line.
    pub fn written(&self, name: &str) -> Option<&str> {
        let file = self.plan.files.iter().find(|file| file.name == name)?;
        Some(file.content.split_once('\n')?.1)
    }

    /// Whether an earlier client has exported this variable.
    pub fn has_exported(&self, name: &str) -> bool {
        self.plan.exports.iter().any(|export| export.name == name)
    }

    /// Whether an earlier client's writer has projected this entry.
    pub fn has_carried(&self, entry: Entry) -> bool {
        self.plan.carries(entry)
    }

    /// Whether a container will receive this list variable, which extends the value set in its
    /// image.
    pub fn can_extend(&self, name: &str, list: &[Part]) -> bool {
        let policy = &self.view.policy;
        match self.view.is_for_a_container() && self.view.request.delivery.is_run() {
            true => policy.image_value(name) != ImageValue::Unknown,
            false => self.assumptions.tokens_arrive || policy.composed(name, list).is_none(),
        }
    }

    pub fn write(&mut self, name: &'static str, content: &str) {
        self.offer(name, content, true);
    }

    /// Adds a file to the projection. The sandbox has to read it only if `is_needed` is true.
    pub fn offer(&mut self, name: &'static str, content: &str, is_needed: bool) {
        let content = header::line(name, self.has_source) + content;
        self.plan.add_file(name, content, self.ecosystem).is_needed = is_needed;
    }

    /// Adds the redirect's target file to the projection, and exports the redirect's variable.
    pub fn provide(&mut self, redirect: &'static Redirect, content: &str) {
        self.write(redirect.target, content);
        self.redirect(redirect);
    }

    /// Adds an executable shell script to the projection, replacing any earlier one of that name.
    /// The sandbox must be unable to change it.
    pub fn script(&mut self, name: &'static str, body: &str) {
        let content = format!("#!/bin/sh\n{}{body}", header::line(name, true));
        match self.plan.files.iter_mut().find(|file| file.name == name) {
            Some(earlier) => earlier.content = content,
            None => {
                self.plan
                    .add_file(name, content, self.ecosystem)
                    .is_executable = true
            }
        }
    }

    pub fn link(&mut self, name: String, target: PathBuf) {
        self.plan.links.push((name, target));
    }

    pub fn export(&mut self, name: &str, mut value: Vec<Part>) {
        value.dedup_by(|next, earlier| match (earlier, next) {
            (Part::Text(earlier), Part::Text(next)) => {
                earlier.push_str(next);
                true
            }
            _ => false,
        });
        self.plan.exports.push(Export {
            name: name.to_owned(),
            value,
            ecosystem: Some(self.ecosystem),
            redirect: None,
        });
    }

    pub fn export_text(&mut self, name: &str, text: &str) {
        self.export(name, vec![Part::text(text)]);
    }

    pub fn redirect(&mut self, redirect: &'static Redirect) {
        if !self.has_exported(redirect.variable) {
            let value = redirect.value(self.view.request.dir, &self.view.outside);
            self.plan.exports.push(Export {
                name: redirect.variable.to_owned(),
                value,
                ecosystem: Some(self.ecosystem),
                redirect: Some(redirect),
            });
        }
    }

    /// Redirects a variable only to keep its old value from taking precedence. The export need not
    /// reach the sandbox, because stripping it has the same effect.
    pub fn overwrite(&mut self, redirect: &'static Redirect) {
        self.redirect(redirect);
        let exports = self.plan.exports.iter_mut();
        for export in exports.filter(|export| export.name == redirect.variable) {
            export.ecosystem = None;
        }
    }

    /// Records that a client in use will not get this entry automatically. `ways` lists manual
    /// fixes, each as an action and its effect.
    pub fn unreached(
        &mut self,
        client: &'static Client,
        entry: Entry,
        why: &str,
        ways: Vec<(String, String)>,
    ) {
        if self.view.uses(client) {
            self.has_gain = true;
            self.plan.unreached.push(Unreached {
                client,
                entry,
                host: self.view.source_of(entry).host_of(entry).cloned(),
                why: why.to_owned(),
                ways,
                stopped_by: None,
            });
        }
    }
}

impl Projection {
    pub fn new(
        view: &SandboxView<'_>,
        specs: &[&ClientSpec],
        mut assumptions: Assumptions,
    ) -> Self {
        if assumptions.proxy_ca_variable.is_none() {
            assumptions.proxy_ca_variable = view.interception().map(|proxy| proxy.ca_variable);
        }
        let mut plan = Self {
            statuses: vec![Status::Untouched; view.inventory.entry_count],
            ..Self::default()
        };
        for spec in specs {
            let is_its_own = |source: &Source| {
                let ecosystem = source.client().ecosystem;
                spec.clients
                    .iter()
                    .any(|client| client.ecosystem == ecosystem)
            };
            // A spec with no clients has no source, and decides for itself whether it is needed.
            if spec.clients.is_empty() || view.sources().iter().any(is_its_own) {
                plan = Projector::run(view, assumptions, plan, spec);
            }
        }
        plan.add_inside_file();
        plan
    }

    /// Adds a file that the sandbox has to read. The content starts with its header.
    pub(super) fn add_file(
        &mut self,
        name: &'static str,
        content: String,
        ecosystem: Ecosystem,
    ) -> &mut ProjectedFile {
        self.files.push(ProjectedFile {
            name,
            content,
            ecosystem,
            is_needed: true,
            is_executable: false,
        });
        self.files.last_mut().expect("it was just added")
    }
}

/// How to find and project the configuration of one client, or of clients that share files. A spec
/// with no clients is a launch step that serves all clients.
pub struct ClientSpec {
    pub clients: &'static [&'static Client],
    pub find: fn(&mut Scan<'_>),
    /// The writer: adds to the projection whatever the sandbox hides of these clients' sources.
    pub project: fn(&mut Projector<'_>),
    /// Every file name that the writer may create in the projection folder. Never remove a name, or
    /// its stale file will not be cleaned up.
    pub files: &'static [&'static str],
    pub redirects: &'static [&'static Redirect],
}

impl ClientSpec {
    /// Whether any of these clients reads the source.
    pub fn reads(&self, source: &Source) -> bool {
        let mut readers = source.format.clients.iter();
        readers.any(|client| self.clients.contains(client))
    }

    /// The projected folders that replace a real folder and hold symlinks to its entries.
    pub fn link_folders(&self) -> impl Iterator<Item = &'static str> {
        let replacing = self
            .redirects
            .iter()
            .filter(|redirect| matches!(redirect.style, Style::Replace));
        replacing
            .map(|redirect| redirect.target)
            .filter(|target| !self.files.contains(target))
    }
}

impl SandboxView<'_> {
    /// Whether any source outside the project could provide content for this client's projected
    /// files.
    pub fn has_source_for(&self, spec: &ClientSpec) -> bool {
        self.sources().iter().any(|source| {
            spec.reads(source) && has_content(source) && !self.is_found_through_the_workdir(source)
        })
    }

    /// Whether a search found no source left for this client. Until then, a launch with other
    /// options or another workdir may be using its projected files.
    pub fn sources_are_gone(&self, spec: &ClientSpec) -> bool {
        let only = &self.inventory.only;
        let was_searched = only.is_empty()
            || spec
                .clients
                .iter()
                .any(|client| only.contains(&client.ecosystem));
        was_searched && !self.has_source_for(spec)
    }

    fn is_found_through_the_workdir(&self, source: &Source) -> bool {
        let mut tried = self.inventory.tried.iter().map(|(_, location)| location);
        source.place == Place::Workdir
            && tried.any(|location| {
                location.place == Place::Workdir && source.path() == Some(&location.path)
            })
    }
}

fn has_content(source: &Source) -> bool {
    source.problem.is_some()
        || !source.mappings.is_empty()
        || source.settings.iter().any(Setting::can_be_carried)
        || source
            .credentials
            .iter()
            .any(|login| login.reference().is_some())
}
