//! A login on its way to a launcher. These types say where a secret comes from and where it may
//! go. Only `secret::gate` can turn them into a value.

use super::{Scheme, UserName};
use crate::secret::{Host, Secret};

/// Where a login's secret comes from.
#[derive(Clone, PartialEq)]
pub enum Supply {
    Source(Secret),
    Variable(String),
    /// A token command of the config file.
    Command(Vec<String>),
}

/// All that it takes to build a login's `Authorization` header.
#[derive(Clone, PartialEq)]
pub struct LoginValue {
    pub supply: Supply,
    pub scheme: Scheme,
    pub user: UserName,
}

impl LoginValue {
    pub fn is_basic(&self) -> bool {
        matches!(
            self.scheme,
            Scheme::Password | Scheme::EncodedPassword | Scheme::Pair
        )
    }
}

/// Which part of a login a variable holds. The order goes into the variables' names, which
/// profiles store.
#[derive(Clone, Copy, PartialEq)]
pub enum LoginPart {
    /// The whole value of the `Authorization` header.
    Header,
    /// What follows `Bearer ` or `Basic ` there.
    AfterScheme,
    Password,
    User,
    /// What its supply has, unchanged.
    Raw,
    /// A word that is no secret, for a file that would stop its client if the variable were unset.
    Dummy,
}

/// A variable that `run` fills with a part of a login.
#[derive(Clone)]
pub struct LoginVariable {
    pub name: String,
    pub part: LoginPart,
    pub value: LoginValue,
    pub host: Host,
    pub destination: Destination,
    /// The user has agreed that code inside may get it.
    pub is_exposed: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Destination {
    /// The launcher's environment, for its proxy alone.
    Proxy,
    /// The launcher's proxy, through a pipe at this descriptor.
    Pipe(i32),
    /// The commands' environment.
    Sandbox,
    /// It only fills in exports, such as an index's URL.
    Exports,
}

impl Scheme {
    /// The part of a secret that a copy of it would hold too: its token or its password.
    pub fn core_of(self, secret: &Secret) -> Secret {
        match self {
            Self::EncodedPassword => secret.decoded(),
            Self::Pair | Self::Verbatim => secret.without_scheme_and_user(),
            _ => secret.clone(),
        }
    }
}
