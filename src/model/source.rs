//! Sources: the files and environment variables from which clients read their registry
//! configuration.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::vec::IntoIter;

use super::{
    Client, Credential, DownloadHost, Entry, Format, Held, Importance, Mapping, Setting, Storage,
};
use crate::secret::{Host, Label};
use crate::syntax::Problem;

/// The file or environment variable that a source was read from.
#[derive(Clone, PartialEq)]
pub enum Origin {
    File(PathBuf),
    /// An environment variable. Its name may contain a URL, so use `Source::shown_variable` for
    /// output.
    Variable(String),
}

/// The configuration level of a source, which determines its precedence.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    System,
    User,
    /// The project level: in the workdir or a folder above it.
    Workdir,
}

/// Who controls the content at a path, which determines whether a source is trusted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Control {
    User,
    /// Sandboxed code can write the file.
    Sandbox,
    /// Sandboxed code can retarget a symlink in the path to any file.
    SandboxLink,
}

/// A parsed config file or environment variable, as its client reads it. Secrets are removed from
/// every part that can be shown.
pub struct Source {
    pub index: usize,
    pub origin: Origin,
    pub format: &'static Format,
    pub place: Place,
    pub control: Control,
    /// The environment variable that can relocate the file, and whether it currently does.
    pub locator: Option<(&'static str, bool)>,
    /// Whether no client reads this source, so that it matters only if it leaks.
    pub is_shadowed: bool,
    pub problem: Option<Problem>,
    pub mappings: Vec<Mapping>,
    pub credentials: Vec<Credential>,
    pub settings: Vec<Setting>,
    /// The hosts to which this source's registries redirect downloads, with line numbers.
    pub download_hosts: Vec<(DownloadHost, Option<u32>)>,
    /// Facts that a client's reader leaves for its writer, such as a key being present.
    pub marks: Vec<&'static str>,
    /// The numbers of the first few lines with unknown keys, which are never projected.
    pub unknown_lines: Vec<u32>,
}

impl Source {
    pub fn path(&self) -> Option<&Path> {
        match &self.origin {
            Origin::File(path) => Some(path),
            Origin::Variable(_) => None,
        }
    }

    pub fn variable(&self) -> Option<&str> {
        match &self.origin {
            Origin::File(_) => None,
            Origin::Variable(name) => Some(name),
        }
    }

    /// The variable's name for display, with any URL or login removed.
    pub fn shown_variable(&self) -> Option<String> {
        let name = self.variable()?;
        if let Some((start, _)) = name.split_once("//") {
            return Some(format!("{}//…", Label::name(start).unwrap_or_default()));
        }
        let shown = Label::name(name).map(|label| label.to_string());
        Some(shown.unwrap_or_else(|| format!("{}_…", name.split('_').next().unwrap_or_default())))
    }

    pub fn is(&self, format: &Format) -> bool {
        self.format == format
    }

    pub fn client(&self) -> &'static Client {
        self.format.clients[0]
    }

    /// Whether only the user controls this source. Only a trusted source is projected or decides
    /// where a token goes.
    pub fn is_trusted(&self) -> bool {
        self.control == Control::User
    }

    pub fn has_mark(&self, mark: &str) -> bool {
        self.marks.contains(&mark)
    }

    pub fn entry_count(&self) -> usize {
        self.mappings.len() + self.credentials.len() + self.settings.len()
    }

    /// Whether the client finds this file because `variable` is set to relocate it.
    pub fn is_moved_by(&self, variable: &str) -> bool {
        self.locator == Some((variable, true))
    }

    /// The credentials that an install may depend on.
    pub fn logins(&self) -> impl DoubleEndedIterator<Item = &Credential> {
        let credentials = self.credentials.iter();
        credentials.filter(|own| own.importance != Importance::Inert)
    }

    /// The host of one of this source's mappings or credentials.
    pub fn host_of(&self, entry: Entry) -> Option<&Host> {
        let mappings = self.mappings.iter().map(|own| (own.entry, &own.host));
        let logins = self.credentials.iter().map(|own| (own.entry, &own.host));
        let (_, host) = mappings.chain(logins).find(|(own, _)| own.id == entry.id)?;
        host.as_ref()
    }

    pub fn literals(&self) -> impl Iterator<Item = &Credential> {
        self.credentials
            .iter()
            .filter(|credential| credential.held == Held::Literal)
    }

    /// The private hosts of this source's mappings, credentials and downloads, in that order, with
    /// line numbers.
    pub fn private_hosts(&self) -> impl Iterator<Item = (&Host, Option<u32>)> {
        let mappings = self.mappings.iter().filter(|mapping| mapping.is_private);
        let is_private = |login: &&Credential| login.importance == Importance::Private;
        let logins = self.credentials.iter().filter(is_private);
        mappings
            .map(|mapping| (&mapping.host, mapping.entry))
            .chain(logins.map(|login| (&login.host, login.entry)))
            .filter_map(|(host, entry)| Some((host.as_ref()?, entry.line)))
            .chain(self.vendors_download_hosts())
    }

    /// The download hosts that are not shared storage, and so count as private hosts.
    pub fn vendors_download_hosts(&self) -> impl Iterator<Item = (&Host, Option<u32>)> {
        self.download_hosts
            .iter()
            .filter(|(download, _)| download.storage == Storage::Vendors)
            .map(|(download, line)| (&download.host, *line))
    }

    /// The settings that cannot be projected, and so are lost if this source is hidden. Each is
    /// given by its key, or as "line N" if the key is unknown and so may be a secret.
    pub fn lost_settings(&self) -> Vec<String> {
        let is_lost = |own: &&Setting| own.values.is_empty() && !own.kind.is_about_a_proxy();
        let lost = self.settings.iter().filter(is_lost);
        let keys: BTreeSet<String> = lost.map(|setting| setting.key.to_string()).collect();
        keys.into_iter()
            .chain(
                self.unknown_lines
                    .iter()
                    .map(|line| format!("the setting on line {line}")),
            )
            .collect()
    }

    /// Whether a projection could replace this source without losing anything.
    pub fn is_reproducible(&self) -> bool {
        let is_lost = |login: &Credential| {
            login.reference().is_none() || login.is_in_url() || login.needs_name()
        };
        self.problem.is_none()
            && self.unknown_lines.is_empty()
            && self.settings.iter().all(Setting::can_be_carried)
            && !self.logins().any(is_lost)
            && self.mappings.iter().all(|mapping| mapping.flaw().is_none())
    }
}

/// The entries of several sources, in the order of the sources.
pub trait SourceList<'a> {
    fn mappings(&self) -> IntoIter<&'a Mapping>;
    fn settings(&self) -> IntoIter<&'a Setting>;
    fn credentials(&self) -> IntoIter<&'a Credential>;
    /// Whether the reader of any of the sources has left this mark.
    fn has_mark(&self, mark: &str) -> bool;
}

impl<'a> SourceList<'a> for [&'a Source] {
    fn mappings(&self) -> IntoIter<&'a Mapping> {
        Vec::from_iter(self.iter().flat_map(|source| &source.mappings)).into_iter()
    }

    fn settings(&self) -> IntoIter<&'a Setting> {
        Vec::from_iter(self.iter().flat_map(|source| &source.settings)).into_iter()
    }

    fn credentials(&self) -> IntoIter<&'a Credential> {
        Vec::from_iter(self.iter().flat_map(|source| &source.credentials)).into_iter()
    }

    fn has_mark(&self, mark: &str) -> bool {
        self.iter().any(|source| source.has_mark(mark))
    }
}
