//! What a plan starts from.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::login::{Configured, Login, Selector};
use crate::projection::{Caches, Delivery, SandboxView, Start, TokenSpec};
use crate::sandbox::{Channel, Sandbox};
use crate::secret::{Host, Secret};
use crate::text::quote::Shell;

/// What the options and the config file ask for.
#[derive(Clone, Default)]
pub struct Choices {
    pub login: Vec<Selector>,
    pub expose: Vec<Selector>,
    pub allow_host: Vec<Host>,
    pub configured: Vec<Configured>,
    /// The launch is planned only to be advised in a report. Each login that the project needs is
    /// then requested by the safest option that works.
    pub is_advice: bool,
    /// The command or script of the hook that `--fix` installs.
    pub hook: Option<String>,
    /// The folder of the documented `eval` lines, which `--fix` lets the sandbox read too.
    pub eval_folder: Option<PathBuf>,
}

/// What `cli` has learnt by looking at programs or by running them, which a plan may not do.
#[derive(Clone, Default)]
pub struct Observations {
    /// The file that the saved hook runs, if it no longer exists.
    pub missing_program: Option<PathBuf>,
    /// A file that the saved hook runs, and that sandboxed code can change.
    pub writable_program: Option<PathBuf>,
    /// Why this launcher's proxy may not be given a token.
    pub doubt: Option<String>,
    /// The token that each token command printed, by the command's arguments.
    pub tokens: BTreeMap<Vec<String>, Secret>,
    /// Why a token command gave no token, by the command's arguments.
    pub failed_commands: BTreeMap<Vec<String>, String>,
    /// The CA bundles of a container's image. The text is empty if they could not be read.
    pub image_bundles: Option<String>,
}

/// The sources, the sandbox and the options from which a plan is made.
#[derive(Clone)]
pub struct Inputs<'a> {
    /// The sources, under the user's own policy.
    pub view: SandboxView<'a>,
    pub sandbox: &'a Sandbox,
    pub tokens: Vec<TokenSpec>,
    pub choices: Choices,
    pub observed: Observations,
    /// Where this project's caches would go. `plan` fills this in.
    pub caches: Option<Caches>,
}

impl Inputs<'_> {
    pub fn delivery(&self) -> &Delivery {
        &self.view.request.delivery
    }

    /// The same inputs for a launch under the profile as it is.
    pub fn started_by(mut self, start: Start) -> Self {
        self.view.request.delivery = Delivery {
            start,
            ..Delivery::default()
        };
        self
    }

    /// The same inputs for a launch under the profile as the plan would edit it.
    pub fn editing_for(self, start: Start) -> Self {
        let mut inputs = self.started_by(start);
        inputs.view.request.delivery.edits_profile = true;
        inputs
    }

    /// Why the login's token command gave no token, if it has one that failed.
    pub fn failure_of_command(&self, login: &Login<'_>) -> Option<&str> {
        Some(self.observed.failed_commands.get(login.command()?)?)
    }

    /// Whether the plan will be saved in the profile by `--fix`.
    pub(super) fn is_saving(&self) -> bool {
        self.delivery().is_saved() && self.delivery().edits_profile
    }

    pub(super) fn takes_overlay(&self) -> bool {
        self.delivery().is_run() && self.sandbox.facts.takes_overlay
    }

    /// Whether the projection serves one launch or session alone, in a folder named for its content.
    pub(super) fn has_own_folder(&self) -> bool {
        self.takes_overlay() || self.delivery().start == Start::Session
    }

    /// The projection's folder. Where `has_own_folder`, this is the parent of that folder.
    pub(super) fn base_folder(&self) -> PathBuf {
        match self.takes_overlay() {
            true => self.view.outside.state_root(),
            false => self.view.request.dir.to_owned(),
        }
    }

    pub(super) fn is_opened(&self, host: &Host) -> bool {
        self.choices
            .allow_host
            .iter()
            .any(|hosts| hosts.covers(host))
    }

    /// Whether the sandbox will reach the host. `is_own` says that it is one of the user's registries.
    pub(super) fn reaches(&self, host: &Host, is_own: bool) -> bool {
        self.view.policy.host(host).is_none_or(|barrier| {
            let may_lift = self.is_opened(host) || (is_own && !barrier.is_deliberate);
            may_lift && self.sandbox.can_lift(&barrier)
        })
    }

    /// The way by which the exports can reach the commands of this launch.
    pub(super) fn channel(&self) -> Channel {
        let facts = &self.sandbox.facts;
        let can_write = |path: PathBuf| self.view.policy.writer(&path).is_some();
        let channel = match self.delivery().start {
            Start::Shell | Start::Command => Channel::Environment,
            Start::Run => facts.at_launch,
            Start::Saved | Start::Session => facts.from_profile,
        };
        let is_unusable = match channel {
            // Unsandboxed commands run the script too, so the sandbox must be unable to change it.
            Channel::ShellStartup => {
                can_write(self.base_folder().join("entry"))
                    && !can_write(self.view.outside.home.join(".profile"))
            }
            Channel::HookValues => !facts.has_hook() && self.choices.hook.is_none(),
            _ => false,
        };
        if is_unusable {
            Channel::Settings
        } else {
            channel
        }
    }

    /// The projection's path inside a container. None if the exports are good outside too.
    pub(super) fn mount_point(&self) -> Option<PathBuf> {
        let (delivery, facts, dir) = (self.delivery(), &self.sandbox.facts, self.view.request.dir);
        let usual = facts.mount_point.map(PathBuf::from);
        if delivery.is_run() {
            return usual;
        }
        let is_dev_container = facts.initializer.is_some();
        let is_for_profile = delivery.is_saved() || delivery.edits_profile;
        if self.view.request.shell != Shell::EnvFile && !(is_dev_container && is_for_profile) {
            return None;
        }
        let inside = match self.view.policy.file(&dir.join("file"), dir) {
            None => self.view.policy.path_inside(dir),
            Some(_) => usual.filter(|_| is_dev_container),
        };
        // Whoever mounts the folder by hand expects it at its own path.
        Some(inside.unwrap_or(dir.to_owned()))
    }
}
