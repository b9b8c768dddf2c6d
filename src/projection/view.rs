//! The sources as the sandbox sees them, which is the input to every plan and check.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Caches, Delivery, TokenSpec};
use crate::model::{Client, Credential, Entry, FailClosed, Importance, Source, Usage};
use crate::sandbox::{Barrier, LaunchPolicy};
use crate::scan::{Inventory, Outside, Visibility};
use crate::secret::Host;
use crate::text::quote::Shell;

/// The user's options for a projection.
#[derive(Clone)]
pub struct Request<'a> {
    /// The projection's folder: absolute, UTF-8 and with no control character.
    pub dir: &'a Path,
    pub tokens: &'a [TokenSpec],
    pub fail_closed: FailClosed,
    /// The package caches to give sandboxed commands. `None` if the tool cannot provide any.
    pub cache: Option<&'a Caches>,
    pub delivery: Delivery,
    /// The shell that printed commands are for.
    pub shell: Shell,
}

/// The scanned sources combined with the sandbox's policy. It answers what a sandboxed client can
/// see and do.
#[derive(Clone)]
pub struct SandboxView<'a> {
    pub outside: Outside<'a>,
    pub policy: LaunchPolicy<'a>,
    pub inventory: &'a Inventory,
    pub usage: &'a Usage,
    /// The visibility of each source in the sandbox, indexed by `Source::index`.
    pub visibilities: &'a [Visibility],
    pub request: Request<'a>,
    /// The logins that the proxy adds under the user's own profile.
    pub injected: Rc<[TokenSpec]>,
    logins: Rc<BTreeMap<&'a Host, Vec<&'a Credential>>>,
}

impl<'a> SandboxView<'a> {
    pub fn new(
        outside: Outside<'a>,
        policy: LaunchPolicy<'a>,
        inventory: &'a Inventory,
        request: Request<'a>,
    ) -> Self {
        let mut logins: BTreeMap<&Host, Vec<&Credential>> = BTreeMap::new();
        for credential in inventory
            .sources
            .iter()
            .flat_map(|source| &source.credentials)
        {
            if let Some(host) = &credential.host
                && credential.importance != Importance::Inert
            {
                logins.entry(host).or_default().push(credential);
            }
        }
        let mut view = Self {
            outside,
            policy,
            inventory,
            usage: &inventory.usage,
            visibilities: &inventory.visibilities,
            request,
            injected: Rc::default(),
            logins: logins.into(),
        };
        view.injected = view.injected_logins().into();
        view
    }

    pub fn in_dir(&self, name: &str) -> PathBuf {
        self.request.dir.join(name)
    }

    /// The path, quoted for pasting into the user's shell.
    pub fn shown_path(&self, path: &Path) -> String {
        self.request.shell.path(self.outside.home, path)
    }

    /// The source's name in messages: a file's path, or a variable's name after a `$`.
    pub fn name_of(&self, source: &Source) -> String {
        match source.path() {
            Some(path) => self.outside.abbreviate(path),
            None => format!("${}", source.shown_variable().unwrap_or_default()),
        }
    }

    pub fn sources(&self) -> &'a [Source] {
        &self.inventory.sources
    }

    pub fn source_of(&self, entry: Entry) -> &'a Source {
        &self.inventory.sources[entry.source]
    }

    pub fn visibility(&self, source: &Source) -> &'a Visibility {
        &self.visibilities[source.index]
    }

    /// Whether the client could run in the sandbox: it was detected in the project, named by
    /// `--client`, or found on `PATH` or in the image.
    pub fn may_run(&self, client: &Client) -> bool {
        let is_inside = |name: &&str| self.policy.facts.program_hints.contains(*name);
        self.usage.includes(client)
            || self.outside.has_client(client)
            || client.programs.iter().any(is_inside)
    }

    pub fn is_hidden(&self, source: &Source) -> bool {
        self.visibility(source).barrier.is_some()
    }

    /// Whether the source is a user file that is exposed to the sandbox without the profile opting
    /// in.
    pub fn leaks(&self, source: &Source) -> bool {
        let exposure = self.visibility(source).exposure.as_ref();
        source.is_trusted() && exposure.is_some_and(|exposure| !exposure.is_opted_in)
    }

    /// The credentials for this host that a client of the source would use.
    pub fn logins(&self, source: &'a Source, host: &Host) -> impl Iterator<Item = &'a Credential> {
        let for_host = self.logins.get(host).into_iter().flatten().copied();
        for_host.filter(move |login| {
            let format = self.source_of(login.entry).format;
            let mut clients = source.format.clients.iter();
            format.shares_a_client(source.format)
                && (!format.spans_ecosystems()
                    || clients.any(|client| client.ecosystem == login.ecosystem))
        })
    }

    /// The barrier that strips the variable which a credential refers to, if that variable is
    /// currently set.
    pub fn stripped_reference(&self, credential: &Credential) -> Option<Barrier> {
        let variable = credential.reference()?;
        if !self.outside.is_set(variable) || self.policy.facts.supplied.contains(variable) {
            return None;
        }
        self.policy.variable(variable)
    }

    /// Whether the sandboxed client would lack a credential that it has outside the sandbox.
    pub fn loses(&self, credential: &Credential) -> bool {
        credential.importance != Importance::Inert
            && (self.is_hidden(self.source_of(credential.entry))
                || self.stripped_reference(credential).is_some()
                || self.unswapped(credential).is_some())
    }

    /// The barrier that keeps the sandbox's proxy from replacing this credential's placeholder with
    /// the real value.
    pub fn unswapped(&self, credential: &Credential) -> Option<&'a Barrier> {
        let visibility = self.visibility(self.source_of(credential.entry));
        visibility.masked.get(&credential.entry.id)?.as_ref()
    }
}
