//! Mappings, which say which packages come from which registry.

use super::Entry;
use crate::secret::{CleanUrl, Flaw, Host, Label};

/// Which packages a client asks a registry for.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// The registry replaces the default registry.
    All,
    /// The registry is queried for every package along with the main one, and the best version
    /// wins.
    Rival,
    /// The registry is queried for every package in list order, and the first answer wins.
    InTurn,
    /// The registry serves one scope or is selected by name, so its failure does not affect other
    /// packages.
    Some,
}

impl Reach {
    /// Returns `All` if the mapping replaces the default registry, and `Some` otherwise.
    pub fn all_if(is_for_all: bool) -> Self {
        if is_for_all { Self::All } else { Self::Some }
    }
}

/// The part that a mapping plays in its client's configuration.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Registry,
    /// A mirror that replaces the default registry and has the same packages.
    Mirror,
    /// A reference to a registry by name, which another source may define.
    Alias,
    /// A registry that is queried only if an alias names it.
    Dormant,
    /// A mapping whose `Target::Word` starts with a host pattern.
    Pattern,
}

/// What a mapping points at: a URL without credentials, or a name.
#[derive(Clone, PartialEq)]
pub enum Target {
    Url(CleanUrl),
    /// A keyword or name used instead of a URL, such as `direct` or a channel name.
    Word(Label),
}

/// One entry of a source that sends a client to a registry.
pub struct Mapping {
    pub entry: Entry,
    /// The config key that defines the mapping. `section` is the part of the file that holds it.
    pub key: &'static str,
    pub section: Label,
    /// The name by which credentials and projects refer to the registry.
    pub name: Option<Label>,
    pub scope: Option<Label>,
    pub details: Vec<(&'static str, Label)>,
    pub reach: Reach,
    pub role: Role,
    pub host: Option<Host>,
    pub target: Result<Target, Flaw>,
    /// The vendor-prescribed user name, if the URL had one.
    pub fixed_user: Option<&'static str>,
    /// The flaw for which the real URL was replaced by an unusable one, if it was.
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

    /// Whether the registry forwards a request without a login to the public registry, instead of
    /// answering 401. GitLab does this for npm, PyPI and Maven packages.
    pub fn forwards_anonymous_requests(&self) -> bool {
        let path = self.url().map_or("", CleanUrl::path);
        let kinds = ["/packages/npm", "/packages/pypi", "/packages/maven"];
        path.contains("/api/v4/") && kinds.iter().any(|kind| path.contains(kind))
    }

    /// Whether the mapping replaces the default registry with a private one.
    pub fn is_private_main(&self) -> bool {
        self.is_private && self.reach == Reach::All
    }

    pub fn host_pattern(&self) -> Option<&str> {
        match (&self.target, self.role) {
            (Ok(Target::Word(word)), Role::Pattern) => word.split('/').next(),
            _ => None,
        }
    }

    /// Why the mapping cannot be projected as the source has it, if it cannot.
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

    /// Validates one of the mapping's names. An invalid name marks the whole mapping as flawed,
    /// because dropping the name would change its meaning.
    fn checked(&mut self, text: &str) -> Option<Label> {
        let label = Label::name(text);
        if label.is_none() {
            self.target = Err(Flaw::BadName);
        }
        label
    }
}

/// When an install should fail rather than fall back to a public registry.
#[derive(Clone, Copy, PartialEq)]
pub enum FailClosed {
    Never,
    /// Fail only for scoped or named registries. If a mapping for all packages lacks its login,
    /// public installs continue. This is the default with `--project`.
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
