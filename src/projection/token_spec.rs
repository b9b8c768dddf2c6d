//! Token specs, which say which environment variable holds the token for which registry.

use super::Part;
use crate::model::Ecosystem;
use crate::secret::Host;
use crate::text::quote::Shell;

/// Names the variable that holds a registry's token. It comes from one `--token` option, or one
/// login that `run` delivers.
#[derive(Clone)]
pub struct TokenSpec {
    /// The registry's host, or the registry's name if no source gives its address.
    pub host: Host,
    /// A path prefix such as `/a/b` that limits which URLs get the token, or empty for all. If
    /// `host` is a registry's name, this holds the ecosystem.
    pub path: String,
    /// The user name to send with the token, as literal text or a variable reference.
    pub user: Option<Part>,
    pub variable: String,
    /// The only ecosystem that gets the token. `None` means every ecosystem.
    pub ecosystem: Option<Ecosystem>,
    pub form: Form,
    /// The same login as a plain token, for a client that cannot take it in `form`.
    pub plain: Option<Box<TokenSpec>>,
    /// Whether the spec comes from the config file or a saved hook. Unlike `--token`, such a spec
    /// grants no access in the sandbox.
    pub is_configured: bool,
}

/// What a token's variable holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// A token or a password, which each client sends in its own way.
    Token,
    /// The exact text that follows `Basic ` in the `Authorization` header.
    Basic,
    /// The exact text that follows `Bearer ` in the `Authorization` header.
    Bearer,
    /// No value is needed, because the sandbox's proxy sets the header.
    Injected,
}

impl TokenSpec {
    pub fn new(host: Host, variable: String) -> Self {
        Self {
            host,
            path: String::new(),
            user: None,
            variable,
            ecosystem: None,
            form: Form::Token,
            plain: None,
            is_configured: false,
        }
    }

    pub fn place_is(&self, other: &Self) -> bool {
        self.host == other.host && self.path == other.path
    }

    /// This spec as a shell-quoted `--token` option.
    pub fn option(&self, shell: Shell) -> String {
        format!(
            "--token {}",
            shell.word(&format!("{}={}", self.place(), self.variable))
        )
    }

    /// The part of the `--token` argument before the `=`: `[USER@]HOST[/PATH]`.
    pub fn place(&self) -> String {
        match &self.user {
            Some(Part::Text(user)) => format!("{user}@{}{}", self.host, self.path),
            _ => format!("{}{}", self.host, self.path),
        }
    }
}
