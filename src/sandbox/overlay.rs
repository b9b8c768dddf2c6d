//! Describes what a plan adds to a sandbox, independently of which sandbox it is. The same overlay
//! becomes launcher flags under `run`, and profile edits under `--fix`.

use std::path::PathBuf;

use crate::model::Part;
use crate::secret::Host;

/// The files, environment variables, hosts and logins that a launch needs from a sandbox. Items
/// that the sandbox already provides, or that we may not change, are skipped.
#[derive(Clone, Default)]
pub struct Overlay {
    /// Folders that the sandbox must be able to read: the projection's folder.
    pub readable: Vec<PathBuf>,
    /// Folders that the sandbox must be able to write: the project's cache folder.
    pub writable: Vec<PathBuf>,
    /// The launcher's environment variables that must reach sandboxed commands.
    pub passed: Vec<Passed>,
    /// The environment variables that the sandbox itself must set, with their values. No value is a
    /// secret.
    pub assigned: Vec<(String, String)>,
    /// The environment variables whose values the sandbox must assemble from parts.
    pub composed: Vec<Composed>,
    /// A shell script to run inside the sandbox before each command.
    pub script: Option<PathBuf>,
    /// The hosts of the user's own registries, to be allowed unless the network is off.
    pub hosts: Vec<Host>,
    /// The hosts and wildcards given with `--allow-host`, to be allowed even if the network is off.
    pub opened: Vec<Host>,
    /// Files to hide because they contain a login that a command-line option selected.
    pub hidden_files: Vec<PathBuf>,
    /// Login files to hide together with their folder, because their clients would abort if only
    /// the file were hidden.
    pub hidden_with_folder: Vec<PathBuf>,
    pub logins: Vec<ProxyLogin>,
    /// Company CA bundles that must stay trusted when the proxy terminates TLS.
    pub authorities: Vec<PathBuf>,
    /// The command that an agent uses to run `registry-preflight hook`.
    pub hook: Option<String>,
    pub notice: Notice,
}

/// An environment variable that must reach sandboxed commands.
#[derive(Clone)]
pub struct Passed {
    pub name: String,
    /// The variable's value, or `None` for a secret, which is passed only through the environment.
    pub value: Option<String>,
}

/// An environment variable whose value is assembled inside the sandbox: either a list that extends
/// its existing value, or a value that refers to other variables.
#[derive(Clone)]
pub struct Composed {
    pub name: String,
    /// The pieces of the value. A reference to this same variable means its existing value inside
    /// the sandbox.
    pub parts: Vec<Part>,
    /// The value to assume for a list variable that is unset.
    pub default: &'static str,
    /// Whether container images commonly set this list variable, which makes `default` an unsafe
    /// guess.
    pub is_often_the_images: bool,
}

/// A login that the sandbox's proxy adds to requests for one host.
#[derive(Clone)]
pub struct ProxyLogin {
    pub host: Host,
    /// The URL path prefixes that get the login, each ending in a slash.
    pub paths: Vec<String>,
    /// The launcher's environment variable that holds the login, unless `pipe` is set.
    pub variable: String,
    /// The file descriptor from which the launcher reads the login.
    pub pipe: Option<i32>,
}

/// The messages to deliver when an agent's session starts. Either text may be empty.
#[derive(Clone, Default)]
pub struct Notice {
    /// Warnings for the user. The agent must show them, because its full-screen interface covers
    /// stderr.
    pub warnings: String,
    /// A note to add to the language model's context.
    pub note: String,
}

impl Notice {
    pub fn is_empty(&self) -> bool {
        self.warnings.is_empty() && self.note.is_empty()
    }
}

impl Overlay {
    pub fn hidden(&self) -> Vec<PathBuf> {
        [self.hidden_files.as_slice(), &self.hidden_with_folder].concat()
    }
}
