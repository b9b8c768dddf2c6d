//! The logins of a launch through `run`: which there are, and which way each takes.

mod gather;
mod obstacle;
mod route;
mod standing;
mod visibility;

pub use gather::gather;
pub use route::{Limits, Routing};
pub use standing::{Presence, Presences, presences};

use crate::model::{Credential, Ecosystem, Format, Scheme, UserName};
use crate::projection::{Form, TokenSpec};
use crate::secret::{Host, Secret};

/// A value of `--login` or `--expose`.
#[derive(Clone, PartialEq)]
pub enum Selector {
    All {
        is_typed: bool,
    },
    Registry {
        host: Host,
        /// Empty, or such as `/a/b`.
        path: String,
        /// It was typed, so a host with no login is a mistake.
        is_typed: bool,
    },
}

impl Selector {
    fn is_typed(&self) -> bool {
        match self {
            Self::All { is_typed } | Self::Registry { is_typed, .. } => *is_typed,
        }
    }
}

/// A `[registry]` table of the config file.
#[derive(Clone)]
pub struct Configured {
    pub host: Host,
    pub path: String,
    pub user: Option<String>,
    /// None where it gives only the name.
    pub supply: Option<Supply>,
}

/// What the options and the config file say of logins.
#[derive(Clone, Copy, Default)]
pub struct Wishes<'a> {
    pub login: &'a [Selector],
    pub expose: &'a [Selector],
    pub tokens: &'a [TokenSpec],
    pub configured: &'a [Configured],
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Wish {
    None,
    /// Behind the proxy, or not at all.
    Proxy,
    /// Behind the proxy, or else in a variable.
    Expose,
}

#[derive(Clone, PartialEq)]
pub enum Supply {
    Source(Secret),
    Variable(String),
    Command(Vec<String>),
}

/// All that it takes to build a login's header.
#[derive(Clone, PartialEq)]
pub struct Recipe {
    pub supply: Supply,
    pub scheme: Scheme,
    pub user: UserName,
}

impl Recipe {
    pub fn form(&self) -> Form {
        match self.scheme {
            Scheme::Password | Scheme::EncodedPassword | Scheme::Pair => Form::Basic,
            _ => Form::Bearer,
        }
    }
}

pub struct Login<'a> {
    /// Or the name of a registry whose address no source gives.
    pub host: Host,
    pub has_address: bool,
    /// Empty, unless the host has several logins.
    pub path: String,
    pub ecosystem: Ecosystem,
    /// Of the source that its clients take it from.
    pub format: &'static Format,
    /// The entries of the user's sources that it stands for.
    pub credentials: Vec<&'a Credential>,
    /// None where the secret is with a helper or a keyring.
    pub recipe: Option<Recipe>,
    /// The `--token` that gave it.
    pub given: Option<&'a TokenSpec>,
    pub wish: Wish,
    /// A client in use installs with it.
    pub is_needed: bool,
    /// Only the project says which host it is for.
    pub is_placed_by_project: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    Proxy,
    /// In a variable that `run` sets, and that the sandbox can read.
    Variable,
    /// It reaches its client already, and stays as it is.
    Left,
    Out,
}

/// What a variable that `run` sets is to hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    /// The whole value of the `Authorization` header.
    Header,
    /// What follows its scheme.
    AfterScheme,
    Password,
    User,
    /// What its supply has, unchanged.
    Raw,
    /// A word that is no secret, for a file that would stop its client if the variable were unset.
    Dummy,
}

/// A variable in the launcher's environment.
#[derive(Clone)]
pub struct LoginVariable {
    pub variable: String,
    pub content: Content,
    pub recipe: Recipe,
    pub host: Host,
    /// The sandbox must keep it from the command, and use it in requests to the host.
    pub is_for_proxy: bool,
}
