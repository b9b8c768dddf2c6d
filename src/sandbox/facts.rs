//! What is true of a sandbox as a whole. It is worked out once, when the sandbox is loaded.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::{Barrier, Repeats};
use crate::text::is_variable_name;

/// `--fix` sets this variable beside those that it saves. It lists their names, which tells them from the user's own.
pub const SAVED: &str = "REGISTRY_PREFLIGHT_SAVED";

/// The facts about one sandbox, with its settings and its launcher's flags.
///
/// The defaults describe a sandbox with an open network, no hook and no way to take an overlay.
#[derive(Default)]
pub struct SandboxFacts {
    /// Why the sandbox would refuse to start with these settings.
    pub obstacle_to_start: Option<String>,
    /// How the sandbox reads a key that stands twice in the profile.
    pub repeats: Repeats,

    /// Whether the launcher accepts an overlay.
    pub takes_overlay: bool,
    /// How variables reach the commands under `run`.
    pub at_launch: Channel,
    /// How variables reach the commands after `--fix`, in a launch without `run`.
    pub from_profile: Channel,
    /// The launcher grants the program that it is asked to run, and looks for that program behind one
    /// called `env`. So a shell must not be put in front, and a program of that name runs the script.
    pub grants_command: bool,
    /// The sandbox may keep running, or be started again, after the launcher has ended.
    pub outlives_launcher: bool,
    /// The words that stand for the launcher in advice, where the sandbox's name will not do.
    pub launcher_name: Option<&'static str>,
    /// A clause that says why the launcher may be given no token at all.
    pub refuses_tokens: Option<String>,
    /// A sentence for users who are told to use `--expose`.
    pub advice_on_exposing: Option<&'static str>,

    /// The user has turned the network off, so nothing can be downloaded.
    pub is_offline: bool,
    /// Connections have to go through the sandbox's proxy.
    pub has_proxy: bool,
    pub loopback: Loopback,
    /// What keeps a command on macOS from the system service that checks certificates.
    pub system_trust: Option<Barrier>,

    /// The variables to which the user's or the administrator's settings give a value. A value may be a secret.
    pub assigned: BTreeMap<String, String>,
    /// The variables that the sandbox sets to a value of its own, such as its proxy's address.
    pub sets_itself: &'static [&'static str],
    /// The variables that have a value inside which does not come from the launcher's environment.
    pub supplied: BTreeSet<String>,
    /// The variables that the project's settings give to the sandbox's hooks.
    pub projects_variables: Vec<String>,

    /// The programs whose commands all run outside the sandbox.
    pub runs_outside: BTreeSet<String>,
    /// Lower-case words that may name programs which the sandbox brings along, as a container's image does.
    pub program_hints: BTreeSet<String>,
    /// The file whose mappings the sandbox itself hands to the client.
    pub restored_file: Option<PathBuf>,
    /// Where unsandboxed commands run our script too, this is a folder that only they can write.
    pub writable_outside: Option<PathBuf>,
    /// The sandbox renames each symlink that a command makes in a git folder, which breaks most caches there.
    pub renames_links_in_git: bool,

    /// The command or script of the hook that `--fix` saved, if the settings have that hook.
    pub hook_command: Option<String>,
    /// Why no hook runs, for an agent that has hooks.
    pub without_hooks: Option<String>,
    /// The hook does not run because there is no record that the user trusts it. `--fix` can write that record.
    pub is_hook_untrusted: bool,
    /// The path under which Codex records the user's trust in the profile's hooks.
    pub hooks_recorded_as: Option<PathBuf>,

    /// Where the projection is mounted, for a sandbox with files, variables and caches of its own.
    pub mount_point: Option<&'static str>,
    /// Set for a dev container, whose file takes the exports from the output of `--shell env-file`.
    pub initializer: Option<Initializer>,
}

impl SandboxFacts {
    /// Whether the settings have the hook that `--fix` saved, and the sandbox will run it.
    pub fn has_hook(&self) -> bool {
        self.hook_command.is_some() && self.without_hooks.is_none()
    }

    /// The names of the variables that `--fix` has saved in the profile.
    pub fn saved_variables(&self) -> BTreeSet<&str> {
        let names = self.assigned.get(SAVED).map_or("", String::as_str);
        let names = names.split(',');
        names.filter(|name| is_variable_name(name)).collect()
    }
}

/// The way by which the projection's variables reach the sandboxed commands.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Channel {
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

impl Channel {
    /// Whether the script runs inside the sandbox.
    pub fn runs_script(self) -> bool {
        !matches!(self, Self::Environment | Self::Settings | Self::HookValues)
    }
}

/// How a sandbox treats connections to this machine.
#[derive(Default, PartialEq)]
pub enum Loopback {
    /// No rule or proxy of the sandbox stands in the way.
    #[default]
    Open,
    /// Only these ports can be reached, and the profile can list more.
    ByPort(BTreeSet<u16>),
    /// Only the sandbox's proxy reaches this machine, and its `NO_PROXY` lists the private addresses too.
    ByProxy,
}

impl Loopback {
    /// Whether a command can connect directly to this port.
    pub fn reaches(&self, port: u16) -> bool {
        match self {
            Self::Open => true,
            Self::ByPort(ports) => ports.contains(&port),
            Self::ByProxy => false,
        }
    }
}

/// The command by which a dev container's file has the host run `--project` before each start.
pub struct Initializer {
    /// The folder that the command names, or else a new one for this container alone.
    pub dir: PathBuf,
    /// The values of the command's `--token` options. None if the file has no such command yet.
    pub tokens: Option<Vec<String>>,
}
