//! A dialect's side of a launch: what its launcher can take, and how an overlay reaches it.
//! To support a sandbox, a folder implements this `Launcher` and a `Policy`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{Edit, ImageQuery, Interception, LoginPlace, Overlay, SandboxFacts, is_showable};
use crate::secret::Host;
use crate::text::digest;

pub(super) trait Launcher {
    /// Works out the facts about the sandbox. It is called once for each load.
    fn facts(&self) -> SandboxFacts;

    /// The words and files that start the sandbox with the overlay. They are the launcher's own
    /// words where there is nothing to add.
    fn launch(&self, change: &Change<'_>) -> Result<Launch>;

    /// The words that run a shell script where the agent's commands would run.
    fn probe(&self, script: &str) -> Result<Vec<OsString>>;

    /// The edits for the parts of an overlay that lift no barrier: its caches, its assigned
    /// variables, its script and its hook.
    fn own_edits(&self, _overlay: &Overlay) -> Vec<Edit> {
        Vec::new()
    }

    /// How the proxy adds a login for this host over TLS, or why it cannot. `is_opened` says that
    /// `--allow-host` names the host.
    fn proxy(&self, _host: &Host, _is_opened: bool) -> Result<Proxy, String> {
        Err("this sandbox has no proxy that adds a login".to_owned())
    }

    /// What else the overlay changes, each as a clause.
    fn side_effects(&self, _overlay: &Overlay) -> Vec<String> {
        Vec::new()
    }

    /// Whether the overlay outranks what this edit would take away, so that it need not be made.
    fn supersedes(&self, _edit: &Edit) -> bool {
        false
    }

    /// The ways to ask a container engine about the image, in the order to try them.
    fn image_queries(&self) -> Vec<ImageQuery> {
        Vec::new()
    }

    /// For a profile that can run a command outside before each start: the edits that have it run
    /// `--project` with these options. They are empty if it does so already. Edits that are saved
    /// may repeat the profile's own text, and so must not be shown.
    fn running_first(
        &self,
        _dir: &Path,
        _options: &[String],
        _is_saved: bool,
    ) -> Option<Vec<Edit>> {
        None
    }

    /// Whether an overlay can make this addition.
    fn can_overlay(&self, _edit: &Edit) -> bool {
        true
    }
}

/// What a sandbox's proxy can do for a login.
#[derive(Clone, Copy)]
pub struct Proxy {
    pub carrier: Carrier,
    /// The launcher reads the login from a pipe, so that it is in no process's variables.
    pub reads_pipe: bool,
    /// It sends the login with GET and HEAD alone.
    pub is_read_only: bool,
    /// It refuses every write to the host, and so git's fetch.
    pub refuses_writes: bool,
    /// Whether a path with `%2f` gets through, as npm asks for a scoped package.
    pub carries_scoped_npm: bool,
    /// Why code inside could get the token back from it. Only `--expose` may then use it.
    pub gives_back: Option<&'static str>,
    /// The launcher's variable through which the proxy trusts a company's CA.
    pub ca_variable: &'static str,
    /// A client's CA variable that the sandbox does not replace, so that the client refuses the proxy.
    pub stale_ca_variable: Option<&'static str>,
}

impl Proxy {
    /// What this proxy does with a host for which the profile's own `key` has it end TLS.
    pub(super) fn interception(self, key: String, login: Option<LoginPlace>) -> Interception {
        Interception {
            key,
            ca_variable: self.ca_variable,
            stale_ca_variable: self.stale_ca_variable,
            login,
            carries_scoped_npm: self.carries_scoped_npm,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Carrier {
    /// The command gets a placeholder in the variable, and the client must send it as it is.
    Placeholder,
    /// The proxy sets the whole `Authorization` header. A host and port can have one.
    Header,
}

/// An overlay, as a launcher is asked to take it.
pub(super) struct Change<'a> {
    pub overlay: &'a Overlay,
    /// Its additions, in the dialect's own keys.
    pub edits: &'a [Edit],
    /// Where the folders of launches are.
    pub root: &'a Path,
}

impl Change<'_> {
    /// The launch with these files. `words` is given the path of the first.
    pub fn with_files(
        &self,
        files: Vec<LaunchFile>,
        words: impl FnOnce(OsString) -> Vec<OsString>,
    ) -> Launch {
        let written = files.iter().filter(|file| !file.is_piped);
        let parts = written.flat_map(|file| [file.name.as_bytes(), file.text.as_bytes()]);
        let folder = self.root.join(folder_name(parts));
        Launch {
            words: words(folder.join(&files[0].name).into()),
            folder,
            files,
            variables: Vec::new(),
        }
    }
}

/// What the folders of `run` start with. They may share a parent with the files of `--project`.
pub const RUN_PREFIX: &str = "run-";

/// A folder of `run` is named for its content, so it never has to change.
pub fn folder_name<'a>(content: impl IntoIterator<Item = &'a [u8]>) -> String {
    format!("{RUN_PREFIX}{}", digest(content))
}

/// A launcher's words with an overlay, and the files that they name.
#[derive(Clone, Default)]
pub struct Launch {
    pub words: Vec<OsString>,
    pub folder: PathBuf,
    pub files: Vec<LaunchFile>,
    /// For the launcher's environment. They repeat values of the user's that may be secret.
    pub variables: Vec<(String, String)>,
}

impl From<Vec<OsString>> for Launch {
    fn from(words: Vec<OsString>) -> Self {
        Self {
            words,
            ..Self::default()
        }
    }
}

#[derive(Clone)]
pub struct LaunchFile {
    pub name: String,
    pub text: String,
    /// It repeats settings of the user's that may be secret. It must be neither written nor shown:
    /// the word that is its path has to be replaced by that of a pipe.
    pub is_piped: bool,
    /// The launcher refuses a pipe, so a file in memory has to take its place.
    pub must_be_regular: bool,
}

impl LaunchFile {
    /// `original` is the part of `root` that is copied from the user's file.
    pub(super) fn json(name: &str, root: &Value, original: &Value) -> Self {
        Self {
            name: name.to_owned(),
            text: format!("{root:#}\n"),
            is_piped: may_hold_secret(original),
            must_be_regular: false,
        }
    }
}

/// Whether it gives variables or headers their values, or has a text that a report would not quote.
fn may_hold_secret(value: &Value) -> bool {
    const VALUE_TABLES: [&str; 4] = ["env", "set_vars", "headers", "hooks"];
    match value {
        Value::String(text) => !is_showable(text),
        Value::Array(items) => items.iter().any(may_hold_secret),
        Value::Object(map) => map
            .iter()
            .any(|(key, inner)| VALUE_TABLES.contains(&key.as_str()) || may_hold_secret(inner)),
        _ => false,
    }
}
