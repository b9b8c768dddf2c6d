//! What a source holds, once it is parsed and scrubbed. Nothing here has a secret in it.

use std::path::{Path, PathBuf};

use super::{Client, Collector, Ecosystem, Setting};
use crate::plan::Redirect;
use crate::secret::template::Syntax;
use crate::secret::{CleanUrl, Flaw, Host};
use crate::syntax::Problem;
use crate::syntax::text::Decoding;

/// A kind of source. Formats are statics, and two are equal when they are the same static.
pub struct Format {
    /// The clients that read it, the main one first. A credential serves the mappings that share a client with it.
    pub clients: &'static [&'static Client],
    pub decoding: Decoding,
    pub syntax: Syntax,
    pub collect: fn(&str, &mut Collector<'_>) -> Result<(), Problem>,
    /// Logins usually live here, so a grant of it is a fault even where there is no such file.
    pub is_credential_store: bool,
    /// The clients that stop when they may not open it.
    pub aborts: &'static [&'static Client],
    pub is_spared: Spared,
    /// They pass over whatever is no regular file.
    pub skips_devices: bool,
}

/// When the clients of `Format::aborts` do not open the file.
#[derive(Clone, Copy)]
pub enum Spared {
    Never,
    /// Unless the file is in a folder above the workdir, or the user is root.
    ByRedirect(&'static Redirect),
    /// They open it only when a registry asks for a login.
    WithoutPrivateLogin,
}

impl Format {
    pub const fn new(
        clients: &'static [&'static Client],
        collect: fn(&str, &mut Collector<'_>) -> Result<(), Problem>,
    ) -> Self {
        Self {
            clients,
            collect,
            decoding: Decoding::Lenient,
            syntax: Syntax::None,
            is_credential_store: false,
            aborts: &[],
            is_spared: Spared::Never,
            skips_devices: false,
        }
    }

    pub fn shares_a_client(&self, other: &Self) -> bool {
        self.clients
            .iter()
            .any(|client| other.clients.contains(client))
    }
}

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

#[derive(Clone, PartialEq)]
pub enum Origin {
    File(PathBuf),
    Variable(String),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    System,
    User,
    /// Written by whatever runs in the sandbox, so it is never projected.
    Workdir,
}

pub struct Source {
    pub index: usize,
    pub origin: Origin,
    pub format: &'static Format,
    pub place: Place,
    /// The variable through which the client finds the file, and whether it is set to move it.
    pub locator: Option<(&'static str, bool)>,
    /// No client reads it, so it can only leak.
    pub is_shadowed: bool,
    pub problem: Option<Problem>,
    pub mappings: Vec<Mapping>,
    pub credentials: Vec<Credential>,
    pub settings: Vec<Setting>,
    /// It has keys that a projection would not carry.
    pub has_more: bool,
}

impl Source {
    pub fn path(&self) -> Option<&Path> {
        if let Origin::File(path) = &self.origin {
            Some(path)
        } else {
            None
        }
    }

    pub fn variable(&self) -> Option<&str> {
        if let Origin::Variable(name) = &self.origin {
            Some(name)
        } else {
            None
        }
    }

    pub fn client(&self) -> &'static Client {
        self.format.clients[0]
    }

    pub fn is_trusted(&self) -> bool {
        self.place != Place::Workdir
    }

    pub fn entry_count(&self) -> usize {
        self.mappings.len() + self.credentials.len() + self.settings.len()
    }

    pub fn literals(&self) -> impl Iterator<Item = &Credential> {
        self.credentials
            .iter()
            .filter(|credential| credential.held == Held::Literal)
    }

    /// Whether a projection could stand in for it and lose nothing.
    pub fn is_reproducible(&self) -> bool {
        let is_lost = |credential: &Credential| {
            credential.standing != Standing::Inert
                && (credential.reference().is_none() || credential.is_in_url())
        };
        !self.has_more
            && !self.credentials.iter().any(is_lost)
            && self.mappings.iter().all(|mapping| mapping.target.is_ok())
    }
}

/// Where a mapping, a credential or a setting stands.
#[derive(Clone, Copy)]
pub struct Entry {
    /// Unique in the inventory.
    pub id: usize,
    pub source: usize,
    pub line: Option<u32>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// It takes the place of the default registry.
    All,
    /// It is asked for every package along with the main one, and the best version wins.
    Rival,
    /// A scope, a named registry, or one that is asked in its turn.
    Some,
}

#[derive(Clone, PartialEq)]
pub enum Target {
    Url(CleanUrl),
    /// What stands in a URL's place, such as `direct` or a channel's name.
    Word(String),
}

pub struct Mapping {
    pub entry: Entry,
    /// The client's own key, and the part of its file that the key is in.
    pub key: &'static str,
    pub section: String,
    /// The name by which credentials and projects refer to it.
    pub name: Option<String>,
    pub scope: Option<String>,
    pub details: Vec<(&'static str, String)>,
    pub reach: Reach,
    pub host: Option<Host>,
    pub target: Result<Target, Flaw>,
    pub is_private: bool,
}

impl Mapping {
    pub fn url(&self) -> Option<&CleanUrl> {
        if let Ok(Target::Url(url)) = &self.target {
            Some(url)
        } else {
            None
        }
    }

    pub fn detail(&self, key: &str) -> Option<&str> {
        self.details
            .iter()
            .find(|(own, _)| *own == key)
            .map(|(_, value)| value.as_str())
    }

    pub fn named(&mut self, name: Option<&str>) -> &mut Self {
        self.name = name.map(str::to_owned);
        self
    }

    pub fn scoped(&mut self, scope: &str) -> &mut Self {
        self.scope = Some(scope.to_owned());
        self
    }

    pub fn in_section(&mut self, section: &str) -> &mut Self {
        self.section = section.to_owned();
        self
    }

    pub fn with(&mut self, key: &'static str, value: Option<&str>) -> &mut Self {
        self.details
            .extend(value.map(|value| (key, value.to_owned())));
        self
    }
}

#[derive(Clone, PartialEq)]
pub enum Held {
    Literal,
    /// Exactly a reference to this variable.
    Reference(String),
    /// A command, a key file or an encrypted value.
    Elsewhere,
}

/// How a source says whose credential it is.
#[derive(Clone, PartialEq)]
pub enum Owner {
    Host(Host),
    /// This host on any port.
    HostName(Host),
    /// The registry of this name or id.
    Name(String),
    /// The mapping for all packages.
    Default,
    /// A netrc machine, which need not be a registry. `None` is netrc's `default`.
    Machine(Option<Host>),
    Unknown,
}

impl Owner {
    pub fn of(host: Option<Host>) -> Self {
        host.map_or(Self::Unknown, Self::Host)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Private,
    /// For the default registry, or for a host that no mapping names.
    Minor,
    /// No install depends on it, so it can only leak.
    Inert,
}

/// The key of a credential that is a URL's login.
pub(super) const USERINFO: &str = "userinfo";

#[derive(Clone)]
pub struct Credential {
    pub entry: Entry,
    /// The client's key for it, where a writer needs to know.
    pub key: &'static str,
    pub held: Held,
    pub owner: Owner,
    /// The name that the user gave it, where a client has no fixed key.
    pub property: Option<String>,
    /// The URL that it is keyed to.
    pub url: Option<CleanUrl>,
    pub host: Option<Host>,
    /// Only a file in the workdir says which host this is.
    pub is_placed_by_workdir: bool,
    pub ecosystem: Ecosystem,
    pub standing: Standing,
}

impl Credential {
    pub fn reference(&self) -> Option<&str> {
        if let Held::Reference(variable) = &self.held {
            Some(variable)
        } else {
            None
        }
    }

    /// No projected URL has a login, so even a reference there is lost.
    pub fn is_in_url(&self) -> bool {
        self.key == USERINFO
    }

    pub fn name(&self) -> Option<&str> {
        if let Owner::Name(name) = &self.owner {
            Some(name)
        } else {
            None
        }
    }
}
