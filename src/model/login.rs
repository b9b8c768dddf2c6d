//! Describes logins to deliver to a launcher: where each secret comes from and where it may go.
//! Only `secret::gate` can turn these types into a value.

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

/// Everything needed to build a login's `Authorization` header.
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

/// Which part of a login a variable holds. Do not reorder the variants: their order is part of
/// variable names that profiles store.
#[derive(Clone, Copy, PartialEq)]
pub enum LoginPart {
    /// The whole value of the `Authorization` header.
    Header,
    /// The text after `Bearer ` or `Basic ` in the `Authorization` header.
    AfterScheme,
    Password,
    User,
    /// The secret exactly as its `Supply` provides it.
    Raw,
    /// A non-secret placeholder, for a config file that would abort its client if the variable were
    /// unset.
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
    /// Whether the user has agreed that sandboxed code may read the value.
    pub is_exposed: bool,
}

/// Where the value of a login variable is delivered.
#[derive(Clone, Copy, PartialEq)]
pub enum Destination {
    /// The launcher's environment, for its proxy alone.
    Proxy,
    /// The launcher's proxy, through a pipe at this descriptor.
    Pipe(i32),
    /// The environment of the sandboxed commands.
    Sandbox,
    /// The value is used only to fill in exports, such as an index URL.
    Exports,
}

impl Scheme {
    /// Extracts the bare token or password, which any other copy of the secret would also contain.
    pub fn core_of(self, secret: &Secret) -> Secret {
        match self {
            Self::EncodedPassword => secret.decoded(),
            Self::Pair | Self::Verbatim => secret.without_scheme_and_user(),
            _ => secret.clone(),
        }
    }
}
