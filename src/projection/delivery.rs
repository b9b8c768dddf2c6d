//! Describes how a projection reaches the sandboxed commands, so that no code below `cli` needs to
//! know which subcommand is running.

use std::path::PathBuf;

use crate::sandbox::Channel;

/// How the sandbox is started, which determines how it receives the projection.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Start {
    /// The user's shell evaluates the exports, and then starts the sandbox.
    #[default]
    Shell,
    /// This tool sets the exports, and starts a command that it knows nothing about.
    Command,
    /// This tool starts the launcher, and adds an overlay if the launcher takes one.
    Run,
    /// The sandbox is started as usual, and finds the set-up that `--fix` saved in its profile.
    Saved,
    /// The sandbox is started as usual, and a saved hook makes a separate projection for each
    /// session.
    Session,
}

/// How a projection reaches the sandboxed commands. `cli` sets `start` and `edits_profile`, and the
/// plan fills in the rest from the sandbox's facts.
#[derive(Clone, Default)]
pub struct Delivery {
    pub start: Start,
    /// The profile will be edited to allow what the projection needs.
    pub edits_profile: bool,
    pub channel: Channel,
    /// The projection's path inside a container. None for a sandbox that shares this machine's paths.
    pub mount_point: Option<PathBuf>,
}

impl Delivery {
    pub fn is_run(&self) -> bool {
        self.start == Start::Run
    }

    pub fn is_saved(&self) -> bool {
        matches!(self.start, Start::Saved | Start::Session)
    }

    /// Whether this tool starts the launcher, and so can fill in tokens itself.
    pub fn starts_launcher(&self) -> bool {
        matches!(self.start, Start::Command | Start::Run)
    }

    /// Whether this is the set-up that is already saved in the profile, for all its sessions.
    pub fn is_saved_for_all_sessions(&self) -> bool {
        self.start == Start::Saved && !self.edits_profile
    }

    pub fn is_for_container(&self) -> bool {
        self.mount_point.is_some()
    }

    /// Whether a container gets the exports from an env file, in which values cannot refer to other
    /// variables.
    pub fn is_env_file(&self) -> bool {
        self.is_for_container() && !self.is_run()
    }

    /// Whether the projection's script runs inside the sandbox before each command.
    pub fn runs_script(&self) -> bool {
        self.channel.runs_script() && !self.is_for_container()
    }

    /// Whether only sandboxed commands get the exports.
    pub fn stays_inside(&self) -> bool {
        self.is_for_container() || !matches!(self.channel, Channel::Environment | Channel::Settings)
    }

    /// Whether the exports are printed or saved, so that unsandboxed commands get them too.
    pub fn reaches_users_shell(&self) -> bool {
        !self.stays_inside() && !self.starts_launcher()
    }
}

/// The candidate folders for a repository's package caches.
#[derive(Clone, Default)]
pub struct Caches {
    /// The cache folder in the git folder, used if the sandboxed commands can write to it.
    pub preferred: Option<PathBuf>,
    /// The fallback cache folder in the workdir. `None` if the projection serves every project, in
    /// which case its script finds the workdir.
    pub in_workdir: Option<PathBuf>,
    /// A folder in the git folder for caches that hold no symlinks, so that worktrees can share
    /// them. Set instead of `preferred` if the sandbox renames symlinks that commands create there.
    pub without_links: Option<PathBuf>,
}

impl Caches {
    /// The candidate cache folders, in the order in which they are tried.
    pub fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.preferred.iter().chain(&self.in_workdir)
    }
}
