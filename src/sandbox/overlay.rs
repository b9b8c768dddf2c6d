//! What a plan adds to a sandbox, in no dialect's terms. The same overlay becomes a launcher's
//! flags under `run`, and edits of the profile under `--fix`.

use std::path::PathBuf;

use crate::model::Part;
use crate::secret::Host;

/// What a launch needs. Whatever the sandbox already does, or may not be made to do, is passed over.
#[derive(Clone, Default)]
pub struct Overlay {
    /// The projection's folder.
    pub readable: Vec<PathBuf>,
    /// The folder of the project's caches.
    pub writable: Vec<PathBuf>,
    /// The launcher's variables that must reach the commands.
    pub passed: Vec<Passed>,
    /// The variables that the sandbox itself is to set, with their values. None is a secret.
    pub assigned: Vec<(String, String)>,
    /// The variables whose values the sandbox is to put together.
    pub composed: Vec<Composed>,
    /// Shell code to be run inside, before each command.
    pub script: Option<PathBuf>,
    /// The user's own registries, which are allowed unless the network is off.
    pub hosts: Vec<Host>,
    /// The hosts and wildcards of `--allow-host`, which are allowed even then.
    pub opened: Vec<Host>,
    /// The files of the logins that an option named.
    pub hidden_files: Vec<PathBuf>,
    /// More such files, whose clients would stop if the file alone were hidden.
    pub hidden_with_folder: Vec<PathBuf>,
    pub logins: Vec<ProxyLogin>,
    /// The bundles of a company's CA, which stay trusted once the proxy ends TLS.
    pub authorities: Vec<PathBuf>,
    /// The command by which an agent runs `registry-preflight hook`.
    pub hook: Option<String>,
    pub notice: Notice,
}

/// A variable that must reach the command.
#[derive(Clone)]
pub struct Passed {
    pub name: String,
    /// None for a secret, which only the environment carries.
    pub value: Option<String>,
}

/// A list that keeps the value that it has inside, or a value with a reference in it.
#[derive(Clone)]
pub struct Composed {
    pub name: String,
    /// A reference to the variable itself stands for its value inside.
    pub parts: Vec<Part>,
    /// What a list holds when it is unset.
    pub default: &'static str,
    /// Images commonly set this list, so its default is no safe guess.
    pub is_often_the_images: bool,
}

/// A login that the sandbox's proxy adds.
#[derive(Clone)]
pub struct ProxyLogin {
    pub host: Host,
    /// The paths that get the login, each ending in a slash.
    pub paths: Vec<String>,
    /// The launcher's variable that holds it, unless `pipe` does.
    pub variable: String,
    /// The descriptor from which the launcher reads it.
    pub pipe: Option<i32>,
}

/// What an agent is told when a session starts. Either text may be empty.
#[derive(Clone, Default)]
pub struct Notice {
    /// For the person, since a full-screen interface covers stderr.
    pub warnings: String,
    /// For the model.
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
