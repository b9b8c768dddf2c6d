//! Which packages come from which registry.

use super::Entry;
use crate::secret::{CleanUrl, Flaw, Host, Label};

/// Which packages a client asks a registry for.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// It takes the place of the default registry.
    All,
    /// It is asked for every package along with the main one, and the best version wins.
    Rival,
    /// It is asked for every package in its turn, and the first answer wins.
    InTurn,
    /// A scope or a named registry, whose failure leaves the other packages alone.
    Some,
}

impl Reach {
    /// `All` for a mapping that takes the default registry's place, and else `Some`.
    pub fn all_if(is_for_all: bool) -> Self {
        if is_for_all { Self::All } else { Self::Some }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Registry,
    /// It stands in for the default registry, and has the same packages.
    Mirror,
    /// It stands for the registry of its name, which another source may define.
    Alias,
    /// A registry that is asked only where an alias names it.
    Dormant,
    /// Its word starts with a pattern for hosts.
    Pattern,
}

#[derive(Clone, PartialEq)]
pub enum Target {
    Url(CleanUrl),
    /// What stands in a URL's place, such as `direct` or a channel's name.
    Word(Label),
}

/// One entry of a source that sends a client to a registry.
pub struct Mapping {
    pub entry: Entry,
    /// The client's own key, and the part of its file that the key is in.
    pub key: &'static str,
    pub section: Label,
    /// The name by which credentials and projects refer to it.
    pub name: Option<Label>,
    pub scope: Option<Label>,
    pub details: Vec<(&'static str, Label)>,
    pub reach: Reach,
    pub role: Role,
    pub host: Option<Host>,
    pub target: Result<Target, Flaw>,
    /// A vendor's name for its login, where the URL had one.
    pub fixed_user: Option<&'static str>,
    /// Why the target is a dead end in the real URL's place, where it is one.
    pub replaced_for: Option<Flaw>,
    pub is_private: bool,
}

impl Mapping {
    pub fn url(&self) -> Option<&CleanUrl> {
        match &self.target {
            Ok(Target::Url(url)) => Some(url),
            _ => None,
        }
    }

    /// Whether the registry sends a request with no login on to the public one, in the place of a 401.
    /// GitLab does so for npm's, PyPI's and Maven's packages.
    pub fn forwards_anonymous_requests(&self) -> bool {
        let path = self.url().map_or("", CleanUrl::path);
        let kinds = ["/packages/npm", "/packages/pypi", "/packages/maven"];
        path.contains("/api/v4/") && kinds.iter().any(|kind| path.contains(kind))
    }

    /// Whether it is a private registry that takes the default one's place.
    pub fn is_private_main(&self) -> bool {
        self.is_private && self.reach == Reach::All
    }

    pub fn host_pattern(&self) -> Option<&str> {
        match (&self.target, self.role) {
            (Ok(Target::Word(word)), Role::Pattern) => word.split('/').next(),
            _ => None,
        }
    }

    /// Why what the source says cannot be written out.
    pub fn flaw(&self) -> Option<Flaw> {
        self.target.as_ref().err().copied().or(self.replaced_for)
    }

    pub fn detail(&self, key: &str) -> Option<&str> {
        let found = self.details.iter().find(|(own, _)| *own == key);
        found.map(|(_, value)| value.as_str())
    }

    pub fn named(&mut self, name: Option<&str>) -> &mut Self {
        self.name = name.and_then(|name| self.checked(name));
        self
    }

    pub fn scoped(&mut self, scope: &str) -> &mut Self {
        self.scope = self.checked(scope);
        self
    }

    pub fn in_section(&mut self, section: &str) -> &mut Self {
        self.section = self.checked(section).unwrap_or_default();
        self
    }

    pub fn with(&mut self, key: &'static str, value: Option<&str>) -> &mut Self {
        if let Some(value) = value.and_then(|value| self.checked(value)) {
            self.details.push((key, value));
        }
        self
    }

    /// A mapping would mean something else without one of its names, so a bad one spoils it.
    fn checked(&mut self, text: &str) -> Option<Label> {
        let label = Label::name(text);
        if label.is_none() {
            self.target = Err(Flaw::BadName);
        }
        label
    }
}

/// Where a failed install is better than one from a public registry.
#[derive(Clone, Copy, PartialEq)]
pub enum FailClosed {
    Never,
    /// Public installs go on beside a mapping for all packages whose login is missing. This is the default of `--project`.
    ForSomePackages,
    Always,
}

impl FailClosed {
    pub fn covers(self, mapping: &Mapping) -> bool {
        match self {
            Self::Never => false,
            Self::ForSomePackages => mapping.reach == Reach::Some,
            Self::Always => true,
        }
    }
}
