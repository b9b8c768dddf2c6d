//! Which variable holds the token for which registry.

use super::Part;
use crate::model::Ecosystem;
use crate::secret::Host;
use crate::text::quote::Shell;

/// One `--token`, or one login that `run` delivers.
#[derive(Clone)]
pub struct TokenSpec {
    /// Or the name of a registry whose address no source gives.
    pub host: Host,
    /// Empty, or such as `/a/b`: it then serves the URLs below that alone. After a registry's name
    /// it is the ecosystem.
    pub path: String,
    /// A text or a variable.
    pub user: Option<Part>,
    pub variable: String,
    /// The only one that it serves.
    pub ecosystem: Option<Ecosystem>,
    pub form: Form,
    /// The same login as a plain token, for a client that cannot take it in `form`.
    pub plain: Option<Box<TokenSpec>>,
    /// It comes from the config file or a saved hook, and not from `--token`, so it opens nothing.
    pub is_configured: bool,
}

/// What a token's variable holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// A token or a password, which each client sends in its own way.
    Token,
    /// What has to follow `Basic ` in the header, unchanged.
    Basic,
    /// What has to follow `Bearer ` in the header, unchanged.
    Bearer,
    /// Nothing: the sandbox's proxy sets the header by itself.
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

    /// The `--token` option that names it, as shell words.
    pub fn option(&self, shell: Shell) -> String {
        format!(
            "--token {}",
            shell.word(&format!("{}={}", self.place(), self.variable))
        )
    }

    /// What stands before the `=` of `--token`.
    pub fn place(&self) -> String {
        match &self.user {
            Some(Part::Text(user)) => format!("{user}@{}{}", self.host, self.path),
            _ => format!("{}{}", self.host, self.path),
        }
    }
}
