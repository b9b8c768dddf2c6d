//! `run`: a launch with an overlay. It is rehearsed in memory until nothing that it does makes
//! matters worse, and only then is anything written or any secret touched.

mod attempt;
mod authority;
mod fixes;
mod handover;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

pub use attempt::Attempt;

use crate::check::{Finding, Id, Severity};
use crate::machine::Machine;
use crate::model::{Credential, Ecosystem, Source};
use crate::projection::logins::{Limits, Login, Way, Wish, Wishes, gather};
use crate::projection::{Form, SandboxView, Status};
use crate::sandbox::Sandbox;
use crate::secret::Host;

pub struct Rehearsal<'a> {
    pub machine: &'a Machine,
    pub sandbox: &'a Sandbox,
    /// Under the user's own policy.
    pub view: &'a SandboxView<'a>,
    pub logins: Vec<Login<'a>>,
    pub allowed_hosts: &'a [Host],
    /// Where the folders of launches are.
    pub root: PathBuf,
    pub limits: Limits,
    /// The sources whose clients stop when the file alone is hidden.
    hidden_with_folder: BTreeSet<usize>,
}

impl<'a> Rehearsal<'a> {
    pub fn new(
        machine: &'a Machine,
        sandbox: &'a Sandbox,
        view: &'a SandboxView<'a>,
        wishes: Wishes<'a>,
        allowed_hosts: &'a [Host],
    ) -> Self {
        Self {
            machine,
            sandbox,
            view,
            logins: gather(view, wishes),
            allowed_hosts,
            root: super::state::root(machine),
            limits: Limits::default(),
            hidden_with_folder: BTreeSet::new(),
        }
    }

    /// Every round adds to the limits, and those are finite.
    pub fn settle(&mut self) -> Result<Attempt> {
        loop {
            let attempt = Attempt::new(self)?;
            let learnt = self.learn_unsafe_logins(&attempt)
                || self.learn_lost_logins(&attempt)
                || self.learn_needed_files(&attempt);
            if !learnt {
                return Ok(attempt);
            }
        }
    }

    /// The safety rule: no token goes to a launcher whose final policy would let the command have it.
    fn learn_unsafe_logins(&mut self, attempt: &Attempt) -> bool {
        let dangers = attempt.dangers(self);
        let learnt = !dangers.is_empty();
        self.limits.unproxied.extend(dangers);
        learnt
    }

    /// A login that its client's writer could not spell takes the next way.
    fn learn_lost_logins(&mut self, attempt: &Attempt) -> bool {
        let mut learnt = false;
        for (index, login) in self.logins.iter().enumerate() {
            let is_carried =
                |credential: &&Credential| attempt.plan.status(credential.entry) == Status::Carried;
            if login.credentials.is_empty() || login.credentials.iter().any(is_carried) {
                continue;
            }
            let is_injected = attempt
                .routing
                .tokens
                .iter()
                .any(|spec| spec.form == Form::Injected);
            match attempt.routing.ways[index] {
                Way::Proxy if !is_injected => {
                    let why =
                        "its client cannot be made to send the proxy's placeholder".to_owned();
                    learnt |= self
                        .limits
                        .unproxied
                        .insert(login.host.clone(), why)
                        .is_none();
                }
                Way::Variable => learnt |= self.limits.as_password.insert(index),
                _ => {}
            }
        }
        learnt
    }

    /// A file stays readable if hiding it would break an install that works today.
    fn learn_needed_files(&mut self, attempt: &Attempt) -> bool {
        let mut by_ecosystem: BTreeMap<Ecosystem, &Finding> = BTreeMap::new();
        let mut by_source: BTreeMap<usize, Vec<&Finding>> = BTreeMap::new();
        for finding in attempt
            .findings
            .iter()
            .filter(|finding| self.breaks_an_install(finding))
        {
            match (finding.source, finding.ecosystem) {
                (Some(source), _) => by_source.entry(source).or_default().push(finding),
                (None, Some(ecosystem)) => _ = by_ecosystem.insert(ecosystem, finding),
                (None, None) => {}
            }
        }
        let mut learnt = false;
        for &index in &attempt.routing.hidden_files {
            let source = &self.view.sources()[index];
            let own = by_source.get(&index).map_or(&[][..], Vec::as_slice);
            let stops_a_client = own.iter().any(|finding| finding.id == Id::ClientAborts);
            if stops_a_client && self.hidden_with_folder.insert(index) {
                learnt = true;
                continue;
            }
            let takes_a_neighbour = self.hidden_with_folder.contains(&index)
                && by_source
                    .keys()
                    .any(|&other| self.is_in_view_beside(other, source));
            let loses_something = !own.is_empty()
                || takes_a_neighbour
                || by_ecosystem.contains_key(&source.client().ecosystem);
            let is_still_readable = attempt.view(self).visibility(source).exposure.is_some();
            let works_today = !self.view.is_hidden(source) && !self.was_asked_to_hide(source);
            if stops_a_client || is_still_readable || (loses_something && works_today) {
                learnt |= self.limits.unhidden.insert(index);
            }
        }
        learnt
    }

    /// Whether that source can be read today, and lies in the same folder.
    fn is_in_view_beside(&self, index: usize, source: &Source) -> bool {
        let other = &self.view.sources()[index];
        !self.view.is_hidden(other)
            && other.path().and_then(Path::parent) == source.path().and_then(Path::parent)
    }

    fn breaks_an_install(&self, finding: &Finding) -> bool {
        let is_in_use = finding
            .ecosystem
            .is_none_or(|ecosystem| self.view.usage.concerns(ecosystem));
        let is_of_hiding = !matches!(
            finding.id,
            Id::HostBlocked | Id::CredentialExposed | Id::ConfigUnreadable | Id::ProjectionWritable
        );
        is_in_use && is_of_hiding && finding.level() > Severity::Note
    }

    fn was_asked_to_hide(&self, source: &Source) -> bool {
        let exposed = self
            .logins
            .iter()
            .filter(|login| login.wish == Wish::Expose);
        exposed
            .flat_map(|login| &login.credentials)
            .any(|credential| credential.entry.source == source.index)
    }

    fn folder(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }
}
