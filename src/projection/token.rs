//! A forwarded token as a writer sees it: the name of its variable, and how the client accepts it.

use super::{Form, Part};
use crate::text::encoding::percent_encode;

/// How a client gets a token.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum TokenInput {
    None,
    /// A projected file refers to the variable, which must reach the sandbox.
    Referenced,
    /// A projected file refers to the variable, and the client can send its value unchanged in a
    /// header.
    InHeader,
    /// Like `InHeader`, but the client sends a plain token base64-encoded, as a password.
    AsPassword,
    /// The client sends a token as a password if it has a user name (`AsPassword`), and otherwise
    /// unchanged (`InHeader`).
    AsPasswordIfNamed,
    /// The token is exported in an environment variable that the client defines.
    Exported,
    /// The token is exported, except that a projected file refers to a `Form::Bearer` token.
    ExportedOrBearer,
    /// The token is exported, and the client refuses to query a registry without one.
    Required,
    /// The token is exported, and the client percent-decodes it like a URL's password. The given
    /// characters need no encoding.
    InUrl(&'static str),
}

impl TokenInput {
    pub(super) fn takes(self, form: Form) -> bool {
        match (self, form) {
            (Self::None, _) => false,
            (_, Form::Token) | (Self::Required, Form::Injected) => true,
            (Self::ExportedOrBearer, Form::Bearer) => true,
            (_, Form::Basic | Form::Bearer) => self.can_set_header(),
            _ => false,
        }
    }

    fn can_set_header(self) -> bool {
        matches!(
            self,
            Self::InHeader | Self::AsPassword | Self::AsPasswordIfNamed
        )
    }

    /// Whether a proxy would find the variable's value in the request.
    pub(super) fn sends_unchanged(self, token: &Token) -> bool {
        token.form != Form::Token
            || self == Self::InHeader
            || (self == Self::AsPasswordIfNamed && token.user.is_none())
    }

    pub(super) fn is_read_inside(self, form: Form) -> bool {
        self == Self::Referenced || self.can_set_header() || form == Form::Bearer
    }
}

/// A token to forward to a client. It holds the name of the token's environment variable, never the
/// value.
#[derive(Clone)]
pub struct Token {
    pub variable: String,
    /// The user name to send with the token, as literal text or a variable reference.
    pub user: Option<Part>,
    pub form: Form,
    /// The URL path prefix for which the token is valid.
    pub path: String,
    pub(super) must_encode: bool,
}

impl Token {
    pub fn part(&self) -> Part {
        if self.must_encode {
            Part::Encoded(self.variable.clone())
        } else {
            Part::Variable(self.variable.clone())
        }
    }

    pub fn user_or(&self, default: &str) -> Part {
        self.user.clone().unwrap_or_else(|| Part::text(default))
    }

    pub fn user_in_url(&self, default: &str) -> Part {
        match self.user_or(default) {
            Part::Text(name) => Part::Text(percent_encode(name)),
            Part::Variable(name) => Part::Encoded(name),
            other => other,
        }
    }

    /// The user name as written in a config file. `refer` formats a variable reference in that
    /// file's syntax.
    pub fn user_in_file(&self, default: &str, refer: fn(&str) -> String) -> String {
        match self.user_or(default) {
            Part::Text(name) => name,
            other => refer(other.variable().unwrap_or_default()),
        }
    }
}
