//! A login, and whose it is.

use super::{Ecosystem, Entry};
use crate::secret::{CleanUrl, Host, Label, Secret};

#[derive(Clone, PartialEq)]
pub enum Held {
    Literal,
    /// Exactly a reference to this variable.
    Reference(Label),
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
    Name(Label),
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

    pub fn named(name: &str) -> Self {
        Label::name(name).map_or(Self::Unknown, Self::Name)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Importance {
    Private,
    /// For the default registry, or for a host that no mapping names.
    Minor,
    /// No install depends on it, so it can only leak.
    Inert,
}

/// How the client turns the secret into a request's `Authorization` header.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scheme {
    /// It does not, or nobody has seen how. `run` cannot deliver such a login.
    Unknown,
    /// The secret serves uploads alone.
    Upload,
    Bearer,
    /// The secret is the password of `Credential::user`.
    Password,
    /// As `Password`, in base64.
    EncodedPassword,
    /// The secret is `user:password`, in base64 or plain. Without a colon it is a user name alone.
    Pair,
    /// The secret is the whole header.
    Verbatim,
}

/// The name that is sent with a password.
#[derive(Clone, PartialEq)]
pub enum UserName {
    None,
    /// One that a vendor prescribes, which may be shown and copied.
    Fixed(&'static str),
    /// Any other may be the token itself.
    Own(Secret),
}

impl UserName {
    const FIXED: &[&str] = &[
        "__token__",
        "_json_key",
        "_json_key_base64",
        "aws",
        "gitlab-ci-token",
        "oauth2",
        "oauth2accesstoken",
        "VssSessionToken",
        "x-access-token",
        "x-token-auth",
    ];

    /// The name that a vendor wants with any token for this host.
    pub fn prescribed_by(host: &Host) -> Option<&'static str> {
        if host.is_within("pkg.dev") {
            Some("oauth2accesstoken")
        } else if (host.is_within("amazonaws.com") || host.is_within("on.aws"))
            && host.name().contains(".codeartifact.")
        {
            Some("aws")
        } else {
            None
        }
    }

    pub fn of(name: &str) -> Self {
        match Self::FIXED.iter().find(|fixed| **fixed == name) {
            Some(fixed) => Self::Fixed(fixed),
            None if name.is_empty() => Self::None,
            None => Self::Own(Secret::new(name)),
        }
    }
}

/// The key of a credential that is a URL's login.
pub const USERINFO: &str = "userinfo";

/// The key of a token that stands in a comment.
pub const COMMENTED: &str = "comment";

#[derive(Clone)]
pub struct Credential {
    pub entry: Entry,
    /// The client's key for it, where a writer needs to know.
    pub key: &'static str,
    pub held: Held,
    /// The literal, or the value of the variable that it refers to.
    pub secret: Option<Secret>,
    pub scheme: Scheme,
    pub user: UserName,
    /// The variable that the source takes the name from.
    pub user_variable: Option<Label>,
    pub owner: Owner,
    /// The name that the user gave it, where a client has no fixed key.
    pub property: Option<Label>,
    /// The URL that it is keyed to.
    pub url: Option<CleanUrl>,
    pub host: Option<Host>,
    /// Only a file that is not trusted says which host this is.
    pub is_placed_by_workdir: bool,
    /// It is a further copy of a login, for a port or an ecosystem that only the project has.
    pub is_projects_copy: bool,
    pub ecosystem: Ecosystem,
    pub importance: Importance,
}

impl Credential {
    pub fn reference(&self) -> Option<&str> {
        match &self.held {
            Held::Reference(variable) => Some(variable),
            _ => None,
        }
    }

    /// No projected URL has a login, so even a reference there is lost.
    pub fn is_in_url(&self) -> bool {
        self.key == USERINFO
    }

    pub fn name(&self) -> Option<&str> {
        match &self.owner {
            Owner::Name(name) => Some(name),
            _ => None,
        }
    }

    /// Whether it goes with a name that no projection may copy, so that `--token` has to give it.
    pub fn needs_name(&self) -> bool {
        matches!(self.user, UserName::Own(_)) && self.user_variable.is_none()
    }

    pub fn sent_as(&mut self, scheme: Scheme) -> &mut Self {
        self.scheme = scheme;
        self
    }

    pub fn with_user(&mut self, name: &str) -> &mut Self {
        self.user = UserName::of(name);
        self
    }
}
