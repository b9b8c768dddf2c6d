//! Properties of a sandbox as a whole, as opposed to its rules for one file or host. They are
//! computed once, when the sandbox is loaded.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::{Barrier, Repeats};
use crate::text::is_variable_name;

/// The environment variable in which `--fix` lists the variables it saved in a profile, to tell
/// them from the user's own.
pub const SAVED: &str = "REGISTRY_PREFLIGHT_SAVED";

/// The capabilities and overall configuration of one sandbox, given its settings and its launcher's
/// flags.
///
/// The defaults describe a sandbox with an open network, no hook and no support for overlays.
#[derive(Default)]
pub struct SandboxFacts {
    /// Why the sandbox would refuse to start with these settings.
    pub obstacle_to_start: Option<String>,
    /// How the sandbox treats a duplicate key in its profile.
    pub repeats: Repeats,

    /// Whether the launcher accepts an overlay.
    pub takes_overlay: bool,
    /// How our environment variables reach sandboxed commands under `run`.
    pub at_launch: Channel,
    /// How our environment variables reach sandboxed commands after `--fix`, when the sandbox is
    /// started directly.
    pub from_profile: Channel,
    /// Whether the launcher automatically grants access to the program it runs, skipping a leading
    /// `env`. Wrapping the command in a shell would defeat that, so our script is run by a wrapper
    /// named `env` instead.
    pub grants_command: bool,
    /// Whether the sandbox may keep running, or be restarted, after the launcher exits.
    pub outlives_launcher: bool,
    /// What to call the launcher in advice, if the sandbox's name is not suitable.
    pub launcher_name: Option<&'static str>,
    /// Why no token at all may be passed to the launcher, as a clause for messages.
    pub refuses_tokens: Option<String>,
    /// An extra sentence to show when advising the user to use `--expose`.
    pub advice_on_exposing: Option<&'static str>,

    /// Whether the user has turned the network off, so that nothing can be downloaded.
    pub is_offline: bool,
    /// Whether connections must go through the sandbox's proxy.
    pub has_proxy: bool,
    pub loopback: Loopback,
    /// The barrier, if any, that blocks sandboxed commands from the macOS service that verifies TLS
    /// certificates.
    pub system_trust: Option<Barrier>,

    /// The environment variables that the user's or administrator's settings assign, with their
    /// values, which may be secrets.
    pub assigned: BTreeMap<String, String>,
    /// The environment variables that the sandbox itself sets, such as the address of its proxy.
    pub sets_itself: &'static [&'static str],
    /// The environment variables whose value inside the sandbox does not come from the launcher's
    /// environment.
    pub supplied: BTreeSet<String>,
    /// The environment variables that the project's settings pass to the sandbox's hooks.
    pub projects_variables: Vec<String>,

    /// The programs that the settings always run outside the sandbox.
    pub runs_outside: BTreeSet<String>,
    /// Lower-case keywords that may name programs the sandbox itself provides, for example in a
    /// container image.
    pub program_hints: BTreeSet<String>,
    /// A config file whose registry mappings the sandbox passes to the client without our help.
    pub restored_file: Option<PathBuf>,
    /// A folder that only unsandboxed commands can write. Set for sandboxes in which such commands
    /// also run our script.
    pub writable_outside: Option<PathBuf>,
    /// Whether the sandbox renames every symlink that a command creates in a git folder, which
    /// breaks most caches there.
    pub renames_links_in_git: bool,

    /// The command or script of the hook that `--fix` saved, if the settings contain that hook.
    pub hook_command: Option<String>,
    /// Why the agent will not run hooks, if it supports them but they are disabled.
    pub without_hooks: Option<String>,
    /// Whether our hook is skipped because the user's trust in it is not recorded. `--fix` can
    /// record that trust.
    pub is_hook_untrusted: bool,
    /// The path under which Codex records the user's trust in the profile's hooks.
    pub hooks_recorded_as: Option<PathBuf>,

    /// Where the projection is mounted, for a sandbox such as a container that has its own files,
    /// environment and caches.
    pub mount_point: Option<&'static str>,
    /// The pre-start command of a dev container, which gets our exports from the output of `--shell
    /// env-file`. `None` for other sandboxes.
    pub initializer: Option<Initializer>,
}

impl SandboxFacts {
    /// Whether the settings have the hook that `--fix` saved, and the sandbox will run it.
    pub fn has_hook(&self) -> bool {
        self.hook_command.is_some() && self.without_hooks.is_none()
    }

    /// Returns the names of the environment variables that `--fix` saved in the profile.
    pub fn saved_variables(&self) -> BTreeSet<&str> {
        let names = self.assigned.get(SAVED).map_or("", String::as_str);
        let names = names.split(',');
        names.filter(|name| is_variable_name(name)).collect()
    }
}

/// The mechanism that delivers the projection's environment variables to sandboxed commands.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Channel {
    /// Commands inherit the variables from the launcher. None of our code runs inside the sandbox.
    #[default]
    Environment,
    /// The single sandboxed command inherits the variables, and is wrapped so that the overlay's
    /// script runs first.
    WrappedCommand,
    /// The sandbox's settings assign the variables.
    Settings,
    /// The settings assign the variables, and each command's shell runs our script after its own
    /// startup files.
    ShellStartup,
    /// A session hook makes each command run our script, which sets the variables.
    SessionHook,
    /// The settings assign the variables, and a session hook runs our script outside the sandbox to
    /// supply fresh values.
    HookValues,
}

impl Channel {
    /// Whether this channel runs our script inside the sandbox.
    pub fn runs_script(self) -> bool {
        !matches!(self, Self::Environment | Self::Settings | Self::HookValues)
    }
}

/// How a sandbox treats connections to localhost.
#[derive(Default, PartialEq)]
pub enum Loopback {
    /// Commands can connect to any localhost port directly.
    #[default]
    Open,
    /// Commands can reach only these localhost ports. The profile can allow more.
    ByPort(BTreeSet<u16>),
    /// Localhost is reachable only through the sandbox's proxy, and the sandbox's `NO_PROXY` also
    /// lists private addresses.
    ByProxy,
}

impl Loopback {
    /// Whether a sandboxed command can connect directly to this port on localhost.
    pub fn reaches(&self, port: u16) -> bool {
        match self {
            Self::Open => true,
            Self::ByPort(ports) => ports.contains(&port),
            Self::ByProxy => false,
        }
    }
}

/// The command in `devcontainer.json` that runs `registry-preflight --project` on the host before
/// each start.
pub struct Initializer {
    /// The folder that the command passes to `--project`, or else a new folder for this container
    /// alone.
    pub dir: PathBuf,
    /// The values of the command's `--token` options. `None` if `devcontainer.json` has no such
    /// command yet.
    pub tokens: Option<Vec<String>>,
}
