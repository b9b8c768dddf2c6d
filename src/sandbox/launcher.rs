//! A dialect's side of a launch: what its launcher can take, and how an overlay reaches it.
//! To support a sandbox, a folder implements this `Launcher` and a `Policy`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::overlay::distinct_additions;
use super::{Edit, Image, ImageQuery, Overlay, Repeats, Sandbox, is_showable};
use crate::machine::Machine;
use crate::secret::Host;
use crate::text::digest;

pub(super) trait Launcher {
    fn abilities(&self, machine: &Machine) -> Abilities;

    /// The words and files that start the sandbox with the overlay. They are the launcher's own
    /// words where there is nothing to add.
    fn launch(&self, change: &Change<'_>) -> Result<Launch>;

    /// The words that run a shell script where the agent's commands would run.
    fn probe(&self, script: &str) -> Result<Vec<OsString>>;

    /// The edits for the parts of an overlay that lift no barrier: its caches, its assigned
    /// variables, its script and its hook.
    fn own_edits(&self, _machine: &Machine, _overlay: &Overlay) -> Vec<Edit> {
        Vec::new()
    }

    /// How the proxy adds a login for this host over TLS, or why it cannot. `is_opened` says that
    /// `--allow-host` names the host.
    fn proxy(&self, _machine: &Machine, _host: &Host, _is_opened: bool) -> Result<Proxy, String> {
        Err("this sandbox has no proxy that adds a login".to_owned())
    }

    /// What else the overlay changes, each as a clause.
    fn side_effects(&self, _machine: &Machine, _overlay: &Overlay) -> Vec<String> {
        Vec::new()
    }

    /// Whether the overlay outranks what this edit would take away, so that it need not be made.
    fn supersedes(&self, _edit: &Edit) -> bool {
        false
    }

    /// The ways to ask a container engine about the image, in the order to try them.
    fn image_queries(&self, _machine: &Machine) -> Vec<ImageQuery> {
        Vec::new()
    }

    /// For a profile that can run a command outside before each start: the edits that have it run
    /// `--project` with these options. They are empty if it does so already. Edits that are saved
    /// may repeat the profile's own text, and so must not be shown.
    fn running_first(
        &self,
        _machine: &Machine,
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

    /// The keys that must follow when `--fix` takes its items out of the user's lists, in the order to rename them.
    fn renamed_keys(&self, _before: &Value, _after: &Value) -> Vec<Renaming> {
        Vec::new()
    }

    /// The variables that the project's settings give to the sandbox's hooks.
    fn projects_variables(&self) -> Vec<&str> {
        Vec::new()
    }

    fn repeats(&self) -> Repeats {
        Repeats::LastCounts
    }
}

/// A key of the user's profile that names an item of a list by its place.
pub struct Renaming {
    /// The table that has it, as a JSON pointer.
    pub table: &'static str,
    pub old: String,
    pub new: String,
}

/// What a launcher can be made to do, with these words and settings.
#[derive(Clone, Default)]
pub struct Abilities {
    pub takes_overlay: bool,
    /// It grants the program that it is asked to run, and looks for that behind a program called `env`.
    /// So a shell must not be put in front, and a program of that name runs the script.
    pub grants_command: bool,
    /// How variables reach the commands under `run`.
    pub at_launch: Passage,
    /// How they reach them after `--fix`, with no prefix.
    pub from_profile: Passage,
    /// Why no hook runs, for an agent that has hooks.
    pub without_hooks: Option<String>,
    /// The command or script of the hook of `--fix`, if the settings have it.
    pub hook_command: Option<String>,
    /// It does not run for want of a record that the user trusts it, which `--fix` can write.
    pub is_hook_untrusted: bool,
    /// The settings have that hook, and the sandbox will run it.
    pub has_hook: bool,
    /// A clause that says why the launcher may be given no token at all.
    pub refuses_tokens: Option<String>,
    /// A sentence for those who are told to use `--expose`.
    pub advice_on_exposing: Option<&'static str>,
    /// Where unsandboxed commands run our script too: a folder that only they can write.
    pub writable_outside: Option<PathBuf>,
    /// It renames each symlink that a command makes in a git folder, which breaks most caches there.
    pub renames_links_in_git: bool,
    /// Where the projection goes inside, for a sandbox with files, variables and caches of its own.
    pub mount_point: Option<&'static str>,
    /// Its profile takes the exports from the output of `--shell env-file`.
    pub reads_env_file: bool,
    pub initializer: Option<Initializer>,
    /// The sandbox may run, or be started again, after the launcher has ended.
    pub outlives_launcher: bool,
    /// The words that stand for the launcher in advice, where the sandbox's name will not do.
    pub launcher_name: Option<&'static str>,
}

/// The command by which a dev container's file has the host run `--project` before each start.
#[derive(Clone)]
pub struct Initializer {
    /// The folder that the command names, or else a new one for this container alone.
    pub dir: PathBuf,
    /// The values of its `--token` options. None if the file has no such command yet.
    pub tokens: Option<Vec<String>>,
}

/// The way by which the projection's variables reach the sandboxed commands.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Passage {
    /// They are inherited from the launcher, and nothing of ours runs inside.
    #[default]
    Environment,
    /// They are inherited, and the overlay's script runs in front of the one command.
    WrappedCommand,
    /// The sandbox's settings assign them.
    Settings,
    /// The settings assign them, and each command's shell runs the script after its own startup files.
    ShellStartup,
    /// A session hook has each command run the script, which sets them.
    SessionHook,
    /// The settings assign them, and a session hook runs the script outside to hand over fresh values.
    HookValues,
}

impl Passage {
    /// Whether the script runs inside the sandbox.
    pub fn runs_script(self) -> bool {
        !matches!(self, Self::Environment | Self::Settings | Self::HookValues)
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

#[derive(Clone, Copy, PartialEq)]
pub enum Carrier {
    /// The command gets a placeholder in the variable, and the client must send it as it is.
    Placeholder,
    /// The proxy sets the whole `Authorization` header. A host and port can have one.
    Header,
}

/// An overlay, as a launcher is asked to take it.
pub(super) struct Change<'a> {
    pub machine: &'a Machine,
    pub overlay: &'a Overlay,
    /// Its additions, in the dialect's own keys.
    pub edits: &'a [Edit],
    /// Where the folders of launches are.
    root: &'a Path,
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

impl Sandbox {
    /// The launcher's words, with a shell script in the place of its command. `first` is the
    /// overlay's script, where that wraps the command.
    pub fn probe_words(&self, first: Option<&Path>, script: &str) -> Result<Vec<OsString>> {
        let first = first.map(super::words::sourcing).unwrap_or_default();
        Ok(self.behind_runner(self.launcher.probe(&format!("{first}{script}"))?))
    }

    pub fn image_queries(&self, machine: &Machine) -> Vec<ImageQuery> {
        self.launcher.image_queries(machine)
    }

    pub fn image(&self) -> &Image {
        &self.query.image
    }

    /// The same sandbox, with what the engine has said about its image.
    pub fn with_image(self, machine: &Machine, image: Image) -> Result<Self> {
        let query = super::Query {
            image,
            ..self.query
        };
        Ok(Self {
            remarks: self.remarks,
            asides: self.asides,
            ..Self::load(query, machine)?
        })
    }

    /// As in `Launcher`.
    pub fn renamed_keys(&self, before: &Value, after: &Value) -> Vec<Renaming> {
        self.launcher.renamed_keys(before, after)
    }

    /// As in `Launcher`.
    pub fn projects_variables(&self) -> Vec<&str> {
        self.launcher.projects_variables()
    }

    /// The additions to the user's own profile that the overlay stands for, less its logins.
    pub fn edits_for(&self, machine: &Machine, overlay: &Overlay) -> Vec<Edit> {
        let lifting = overlay.edits(machine, &*self.policy, &|_| false);
        distinct_additions([lifting, self.launcher.own_edits(machine, overlay)].concat())
    }

    /// The launch with the overlay. Its files go in a folder in `root`.
    pub fn launch(&self, machine: &Machine, overlay: &Overlay, root: &Path) -> Result<Launch> {
        let lifting = overlay.edits(machine, &*self.policy, &|edit| {
            self.launcher.supersedes(edit)
        });
        let edits =
            distinct_additions([lifting, self.launcher.own_edits(machine, overlay)].concat());
        let mut launch = self.launcher.launch(&Change {
            machine,
            overlay,
            edits: &edits,
            root,
        })?;
        launch.words = self.behind_runner(launch.words);
        Ok(launch)
    }

    /// The sandbox that the launch really starts, read from its words and files as any other is.
    pub fn read_back(&self, machine: &Machine, launch: &Launch) -> Result<Self> {
        if launch.words == self.query.launcher {
            return Ok(self.clone());
        }
        let mut query = self.query.clone();
        query.given = None;
        query.launcher = launch.words.clone();
        let files = launch.files.iter();
        let files = files.map(|file| (launch.folder.join(&file.name), file.text.clone()));
        let launched = Self::load_with(query, machine, files.collect())?;
        // Advice still goes to the user's own file, and not to a generated one.
        Ok(Self {
            policy: launched.policy,
            launcher: launched.launcher,
            query: launched.query,
            ..self.clone()
        })
    }

    /// Puts back the words, such as `npx`, that come before the launcher's own.
    fn behind_runner(&self, words: Vec<OsString>) -> Vec<OsString> {
        [self.runner().to_vec(), words].concat()
    }
}
