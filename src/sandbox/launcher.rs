//! The `Launcher` trait, which describes what a sandbox's launcher supports and how to pass an
//! overlay to it. Each supported sandbox implements `Launcher` and `Policy`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{Edit, ImageQuery, Interception, LoginPlace, Overlay, SandboxFacts, is_showable};
use crate::secret::Host;
use crate::text::digest;

/// The sandbox-specific part of starting a sandbox with an overlay.
pub(super) trait Launcher {
    /// Computes the sandbox's overall properties. Called once each time the sandbox is loaded.
    fn facts(&self) -> SandboxFacts;

    /// Returns the command line and files that start the sandbox with the overlay. The command line
    /// is unchanged if the overlay adds nothing.
    fn launch(&self, change: &Change<'_>) -> Result<Launch>;

    /// Returns a command line that runs a shell script in the same sandbox as the agent's commands.
    fn probe(&self, script: &str) -> Result<Vec<OsString>>;

    /// Returns the edits for the parts of an overlay that do not lift a barrier: its caches,
    /// assigned variables, script and hook.
    fn own_edits(&self, _overlay: &Overlay) -> Vec<Edit> {
        Vec::new()
    }

    /// Returns how the sandbox's proxy can add a login to TLS requests for `host`, or the reason it
    /// cannot. `is_opened` is true if `--allow-host` names the host.
    fn proxy(&self, _host: &Host, _is_opened: bool) -> Result<Proxy, String> {
        Err("this sandbox has no proxy that can add a login to requests".to_owned())
    }

    /// Returns the overlay's side effects on the sandbox, each as a clause for messages.
    fn side_effects(&self, _overlay: &Overlay) -> Vec<String> {
        Vec::new()
    }

    /// Whether `edit` is unnecessary because the overlay overrides the rule that it would remove.
    fn supersedes(&self, _edit: &Edit) -> bool {
        false
    }

    /// Returns the commands that ask a container engine about the image, in the order to try them.
    fn image_queries(&self) -> Vec<ImageQuery> {
        Vec::new()
    }

    /// Returns the edits that make the profile run `--project` with these options on the host
    /// before each start. The list is empty if the profile already does so, and `None` if it
    /// cannot. Edits made for saving may copy text from the profile, and so must not be shown.
    fn running_first(
        &self,
        _dir: &Path,
        _options: &[String],
        _is_saved: bool,
    ) -> Option<Vec<Edit>> {
        None
    }

    /// Whether the launcher can apply `_edit`, an addition to the profile, for one launch only,
    /// without changing the user's profile file.
    fn can_overlay(&self, _edit: &Edit) -> bool {
        true
    }
}

/// The capabilities of a sandbox's proxy for adding a login to requests, so that the token stays
/// outside the sandbox.
#[derive(Clone, Copy)]
pub struct Proxy {
    pub carrier: Carrier,
    /// Whether the launcher reads the login from a pipe, which keeps it out of every process's
    /// environment.
    pub reads_pipe: bool,
    /// Whether the proxy adds the login only to GET and HEAD requests.
    pub is_read_only: bool,
    /// Whether the proxy refuses all write requests to the host, which also breaks `git fetch`.
    pub refuses_writes: bool,
    /// Whether the proxy forwards URL paths containing `%2f`, which npm uses for scoped packages.
    pub carries_scoped_npm: bool,
    /// How sandboxed code could recover the token from the proxy, if it can. Only `--expose` may
    /// use such a proxy.
    pub gives_back: Option<&'static str>,
    /// The launcher's environment variable that makes the proxy trust a company CA.
    pub ca_variable: &'static str,
    /// A client's CA environment variable that the sandbox does not override, so that the client
    /// rejects the proxy's certificate.
    pub stale_ca_variable: Option<&'static str>,
}

impl Proxy {
    /// Describes how this proxy treats a host for which the profile's `key` turns on TLS
    /// interception.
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

/// How a sandbox's proxy puts a login into a request.
#[derive(Clone, Copy, PartialEq)]
pub enum Carrier {
    /// The command gets a placeholder in an environment variable, and the proxy replaces it. The
    /// client must send the placeholder unchanged.
    Placeholder,
    /// The proxy sets the whole `Authorization` header. Each host and port can have only one login.
    Header,
}

/// The input to `Launcher::launch`: an overlay and the profile edits that implement it.
pub(super) struct Change<'a> {
    pub overlay: &'a Overlay,
    /// The overlay's additions, expressed in this sandbox's profile keys.
    pub edits: &'a [Edit],
    /// The parent of the folders that hold each launch's generated files.
    pub root: &'a Path,
}

impl Change<'_> {
    /// Builds a launch that uses `files`. `words` builds the command line from the path of the
    /// first file.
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

/// The name prefix of folders that `run` creates. It sets them apart from the files of `--project`,
/// which may share their parent.
pub const RUN_PREFIX: &str = "run-";

/// Returns the name for a folder that `run` creates. The name is a hash of the content, so an
/// existing folder never has to change.
pub fn folder_name<'a>(content: impl IntoIterator<Item = &'a [u8]>) -> String {
    format!("{RUN_PREFIX}{}", digest(content))
}

/// A launcher's command line with an overlay applied, and the generated files that it refers to.
#[derive(Clone, Default)]
pub struct Launch {
    pub words: Vec<OsString>,
    pub folder: PathBuf,
    pub files: Vec<LaunchFile>,
    /// Variables to add to the launcher's environment. They may contain secrets copied from the
    /// user's settings.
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

/// A generated file, such as merged settings, that a launcher's command line refers to.
#[derive(Clone)]
pub struct LaunchFile {
    pub name: String,
    pub text: String,
    /// Whether the file copies user settings that may be secret. Such a file must not be written or
    /// shown: its path on the command line must be replaced by that of a pipe.
    pub is_piped: bool,
    /// Whether the launcher rejects pipes, so that an in-memory file must be used instead.
    pub must_be_regular: bool,
}

impl LaunchFile {
    /// Builds a JSON file from `root`. `original` is the part copied from the user's file, which is
    /// checked for possible secrets.
    pub(super) fn json(name: &str, root: &Value, original: &Value) -> Self {
        Self {
            name: name.to_owned(),
            text: format!("{root:#}\n"),
            is_piped: may_hold_secret(original),
            must_be_regular: false,
        }
    }
}

/// Whether the JSON assigns environment variables, headers or hooks, or contains a string that a
/// report would redact.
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
