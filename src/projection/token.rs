//! A token as a writer gets it: the name of its variable, and how the client takes it.

use super::{Form, Part};
use crate::text::encoding::percent_encode;

/// How a client gets a token.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum TokenInput {
    None,
    /// A projected file refers to the variable, which must reach the sandbox.
    Referenced,
    /// As `Referenced`, by a client that can also send the value unchanged in a header.
    InHeader,
    /// As `InHeader`, but a plain token goes in base64, as a password.
    AsPassword,
    /// As `AsPassword` for a token with a user name, and else as `InHeader`.
    AsPasswordIfNamed,
    /// It is exported under a name of the client's own.
    Exported,
    /// As `Exported`, or for `Form::Bearer` as `Referenced`.
    ExportedOrBearer,
    /// As `Exported`, for a client that asks nothing of a registry without some token.
    Required,
    /// As `Exported`, but decoded like a URL's password. These characters pass as they are.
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

#[derive(Clone)]
pub struct Token {
    pub variable: String,
    /// A text or a variable.
    pub user: Option<Part>,
    pub form: Form,
    /// The path of its host below which it is good.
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

    /// The name as a file has it, where `refer` spells a reference to a variable.
    pub fn user_in_file(&self, default: &str, refer: fn(&str) -> String) -> String {
        match self.user_or(default) {
            Part::Text(name) => name,
            other => refer(other.variable().unwrap_or_default()),
        }
    }
}
