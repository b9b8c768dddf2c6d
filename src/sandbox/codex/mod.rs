//! Codex: a permissions profile maps paths to `read`, `write` or `deny`.

mod advice;
mod dialect;
mod launcher;
mod layers;
mod logins;
mod permissions;
mod policy;
mod proxy_hooks;
mod rules;
mod selection;
mod session;
mod start;
mod variables;

use std::rc::Rc;

pub(super) use self::dialect::DIALECT;
use self::layers::CodexConfig;
use self::permissions::Permissions;
use self::selection::Selection;
use self::variables::ShellEnvironment;
use super::matching::paths::{PathRule, PathRules};
use super::words::Words;
use super::{Document, Edit};
use crate::machine::Machine;

const PROXY: &str = "features.network_proxy";

const PROXY_TABLE: [&str; 2] = ["features", "network_proxy"];

struct Codex {
    machine: Rc<Machine>,
    config: CodexConfig,
    words: Words,
    selection: Selection,

    permissions: Permissions,
    /// The denials of `requirements.toml`, which nothing reopens.
    required: PathRules,
    requirements: Option<Document>,
    has_proxy: bool,
    preparation: Preparation,
    variables: ShellEnvironment,
    /// A file of rules that lets some commands run outside the sandbox.
    escaping_rules: Option<String>,
    /// `codex sandbox` would not run with the agent's permissions.
    differs_from_agent: bool,
    /// This version shares one server among its sessions, and runs session hooks.
    has_server: bool,
    obstacle: Option<String>,
}

impl Codex {
    fn reads_root(&self) -> bool {
        self.all_grants()
            .any(|rule| rule.path.parent().is_none() && !rule.is_glob())
    }

    fn all_grants(&self) -> impl Iterator<Item = &PathRule> {
        let Permissions { read, write, .. } = &self.permissions;
        read.iter().chain(write.iter())
    }

    fn all_denials(&self) -> impl Iterator<Item = &PathRule> {
        self.permissions.denied.iter().chain(self.required.iter())
    }

    /// Whether the launcher is `codex sandbox`, and not the agent.
    fn is_one_command(&self) -> bool {
        self.words.has_subcommand(&["sandbox"])
    }
}

/// The profile that advice changes, and what it takes for Codex to run with it.
#[derive(Default)]
struct Preparation {
    profile: String,
    edits: Vec<Edit>,
    /// There is no profile to change, and only the user may make one.
    goes_by_trust: bool,
}
