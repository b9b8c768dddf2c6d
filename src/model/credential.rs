//! Credentials found in sources, and the registries that they belong to.

use super::{Ecosystem, Entry};
use crate::secret::{CleanUrl, Host, Label, Secret};

/// How a source stores a credential: literally, as a variable reference, or elsewhere.
#[derive(Clone, PartialEq)]
pub enum Held {
    Literal,
    /// The value is exactly one reference to this environment variable.
    Reference(Label),
    /// A command, a key file or an encrypted value.
    Elsewhere,
}

/// How a source identifies the registry that a credential belongs to.
#[derive(Clone, PartialEq)]
pub enum Owner {
    Host(Host),
    /// This host on any port.
    HostName(Host),
    /// The registry of this name or id.
    Name(Label),
    /// The credential belongs to the registry that is mapped for all packages.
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

/// How much installs depend on a credential, which decides whether losing it matters.
#[derive(Clone, Copy, PartialEq)]
pub enum Importance {
    Private,
    /// The credential is for the default registry, or for a host that no mapping names.
    Minor,
    /// No install depends on the credential, so it matters only if it leaks.
    Inert,
}

/// How the client turns the secret into a request's `Authorization` header.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scheme {
    /// The client sends no such header, or its method is unknown. `run` cannot deliver such a
    /// login.
    Unknown,
    /// The secret is used only for uploads.
    Upload,
    Bearer,
    /// The secret is the password of `Credential::user`.
    Password,
    /// The secret is the base64-encoded password of `Credential::user`.
    EncodedPassword,
    /// The secret is `user:password`, in base64 or plain. Without a colon it is a user name alone.
    Pair,
    /// The secret is the whole header.
    Verbatim,
}

/// The user name that is sent with a password.
#[derive(Clone, PartialEq)]
pub enum UserName {
    None,
    /// A user name that a vendor prescribes, which is safe to show and copy.
    Fixed(&'static str),
    /// Any other user name. It is treated as a secret, because some registries take the token as
    /// the user name.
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

    /// The user name that this host's vendor requires with every token, if any.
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

/// The `Credential::key` of a login embedded in a URL.
pub const USERINFO: &str = "userinfo";

/// The `Credential::key` of a token found in a comment.
pub const COMMENTED: &str = "comment";

/// A token or password found in a source, with the registry that it belongs to and how it is sent.
#[derive(Clone)]
pub struct Credential {
    pub entry: Entry,
    /// The client's config key for this credential, if a writer needs it.
    pub key: &'static str,
    pub held: Held,
    /// The literal secret, or the value of the variable that the credential refers to.
    pub secret: Option<Secret>,
    pub scheme: Scheme,
    pub user: UserName,
    /// The environment variable from which the source takes the user name.
    pub user_variable: Option<Label>,
    pub owner: Owner,
    /// The property name that the user chose for the credential, if the client has no fixed key.
    pub property: Option<Label>,
    /// The registry URL that the credential is scoped to.
    pub url: Option<CleanUrl>,
    pub host: Option<Host>,
    /// Whether the credential's host is known only from an untrusted file.
    pub is_placed_by_workdir: bool,
    /// Whether this is a duplicate of a login, made for a port or ecosystem that only the project
    /// uses.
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

    /// Whether the credential is embedded in a URL. Projected URLs never have a login, so even a
    /// variable reference there is lost.
    pub fn is_in_url(&self) -> bool {
        self.key == USERINFO
    }

    pub fn name(&self) -> Option<&str> {
        match &self.owner {
            Owner::Name(name) => Some(name),
            _ => None,
        }
    }

    /// Whether the credential has a user name that cannot be projected, so that `--token` must
    /// supply it.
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
