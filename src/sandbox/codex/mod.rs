//! Support for the sandbox of Codex, OpenAI's coding agent. Codex runs with a permissions profile,
//! which gives each path `read`, `write` or `deny` access.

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

/// Codex's effective settings for one launch. Implements `Policy` and `Launcher`.
struct Codex {
    machine: Rc<Machine>,
    config: CodexConfig,
    words: Words,
    selection: Selection,

    permissions: Permissions,
    /// The paths that `requirements.toml` denies. No other setting can grant access to them.
    required: PathRules,
    requirements: Option<Document>,
    has_proxy: bool,
    preparation: Preparation,
    variables: ShellEnvironment,
    /// The display name of a `.rules` file that lets some commands run outside the sandbox, if any.
    escaping_rules: Option<String>,
    /// Whether `codex sandbox` would run with different permissions from an agent session.
    differs_from_agent: bool,
    /// Whether the installed Codex shares one server among its sessions and runs session hooks.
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

    /// Whether the launcher is `codex sandbox`, which runs one command, rather than an agent
    /// session.
    fn is_one_command(&self) -> bool {
        self.words.has_subcommand(&["sandbox"])
    }
}

/// The permissions profile that fixes edit, and the edits needed to make Codex use that profile.
#[derive(Default)]
struct Preparation {
    profile: String,
    edits: Vec<Edit>,
    /// Whether Codex picks its permissions by each folder's trust level. There is then no profile
    /// to edit, and only the user may create one.
    depends_on_trust: bool,
}
