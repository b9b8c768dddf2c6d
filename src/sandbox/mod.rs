//! Models the supported sandboxes. Loading turns a sandbox's settings files and launcher flags into
//! a `Policy`, so that the rest of the program can ask what is allowed without knowing which
//! sandbox it is.

mod assignments;
mod barrier;
mod budget;
mod choice;
mod claude;
mod codex;
mod container;
mod dialect;
mod document;
mod edit;
mod enclosing;
mod expansion;
mod facts;
mod hiding;
mod interception;
mod keys;
mod launch_policy;
mod launcher;
mod launching;
mod loading;
mod masking;
mod matching;
mod nono;
mod omac;
mod overlay;
mod policy;
mod program;
mod rule;
pub mod session_hook;
mod snippet;
mod srt;
mod unconfined;
mod upstream;
mod words;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

pub use barrier::{Barrier, Mask};
pub use choice::{DIALECTS, Query, dialect_of_launcher};
pub use container::{EnvFileUse, Image, ImageQuery, ImageValue, PullPolicy};
pub use dialect::Dialect;
pub use document::{Document, Notation, to_json};
pub use edit::{Edit, apply as apply_edits, describe_edits};
pub use enclosing::enclosing_sandbox;
pub use facts::{Channel, Loopback, SAVED, SandboxFacts};
pub use hiding::Neighbour;
pub use interception::{Interception, LoginPlace};
pub use keys::{Repeats, merge_repeats};
pub use launch_policy::LaunchPolicy;
pub use launcher::{Carrier, Launch, LaunchFile, Proxy, RUN_PREFIX, folder_name};
pub use loading::ProfileTarget;
pub use masking::{MaskedFile, Swap};
pub use overlay::{Composed, Notice, Overlay, Passed, ProxyLogin};
pub use policy::{Exposure, Policy, ToolAccess, UngrantedOverride};
pub use program::{HookFormat, Program, Version, parse_version};
pub use rule::{Rule, is_showable};
pub use snippet::{inline_toml, inline_yaml, render};
pub use unconfined::Unconfined;

use self::launcher::Launcher;
use self::loading::Loading;
use crate::machine::Machine;
use crate::text::enumerate;

/// The environment variable that names the profile when `--profile` is not given.
pub const PROFILE_VARIABLE: &str = "REGISTRY_PREFLIGHT_PROFILE";

/// A loaded sandbox, as configured by its settings files and its launcher's flags.
#[derive(Clone)]
pub struct Sandbox {
    pub dialect: &'static Dialect,
    pub name: &'static str,
    pub policy: Rc<dyn Policy>,
    pub facts: Rc<SandboxFacts>,
    /// The profile file to make changes in, if it already exists.
    pub profile: Option<PathBuf>,
    pub profile_label: String,
    pub target: ProfileTarget,
    /// The labels of the files that the policy was read from, lowest precedence first.
    layers: Vec<String>,
    /// Messages about anything in the profile that looked wrong or could not be resolved.
    pub remarks: Vec<String>,
    /// Low-priority notes about settings that loosen the sandbox in ways we do not model. They are
    /// not repeated at every launch.
    pub asides: Vec<String>,
    launcher: Rc<dyn Launcher>,
    /// The machine whose files the policy is evaluated against.
    machine: Rc<Machine>,
    query: Query,
    /// The contents of not yet written files that loading used instead of the files on disk.
    pending: BTreeMap<PathBuf, String>,
    /// Whether the default sandbox was assumed, because nothing indicated which one to check.
    is_fallback: bool,
}

impl Sandbox {
    pub fn load(query: Query, machine: &Machine) -> Result<Self> {
        Self::load_with(query, Rc::new(machine.clone()), BTreeMap::new())
    }

    fn load_with(
        mut query: Query,
        machine: Rc<Machine>,
        pending: BTreeMap<PathBuf, String>,
    ) -> Result<Self> {
        let mut remarks = Vec::new();
        let chosen = choice::choose(&query, &machine, &mut remarks)?;
        let dialect = chosen.unwrap_or(DIALECTS[0]);
        query.named = Some(dialect);
        let by_launcher = dialect_of_launcher(&query.launcher);
        let is_own_launcher =
            query.is_run || by_launcher.is_some_and(|other| other.name == dialect.name);
        let own_words = &query.launcher[program::start_of_launcher(&query.launcher)..];
        let judged = match query.is_profile_only {
            true => Rc::new(machine.emptied()),
            false => machine.clone(),
        };
        let mut loading = Loading {
            machine: &machine,
            judged: judged.clone(),
            given: query.given.as_ref(),
            launcher: if is_own_launcher { own_words } else { &[] },
            is_run: query.is_run,
            is_profile_only: query.is_profile_only,
            image: &query.image,
            env_file: query.env_file.as_ref(),
            pending: &pending,
            remarks,
            asides: Vec::new(),
            layers: Vec::new(),
        };
        let loaded = (dialect.load)(&mut loading)?;
        let (facts, target) = (Rc::new(loaded.launcher.facts()), loaded.target);
        loading.remarks.extend(facts.obstacle_to_start.clone());
        Ok(Self {
            dialect,
            name: dialect.name,
            policy: loaded.policy,
            facts,
            machine: judged,
            profile: target.path.clone().filter(|_| target.start.is_none()),
            profile_label: target.label.clone(),
            target,
            layers: loading.layers,
            remarks: loading.remarks,
            asides: loading.asides,
            launcher: loaded.launcher,
            query,
            pending,
            is_fallback: chosen.is_none(),
        })
    }

    /// Loads this sandbox again for `machine`, which may have a different workdir.
    pub fn reloaded(&self, machine: &Machine) -> Result<Self> {
        Self::load(self.query.clone(), machine)
    }

    /// Returns the sandbox as it would be if the target profile contained `text`.
    pub fn with_profile(&self, machine: &Machine, text: &str) -> Result<Self> {
        let mut query = self.query.clone();
        if let Some(given) = &mut query.given {
            *given = Document::parse(text.as_bytes(), given.path.as_deref(), given.label.clone())?;
        }
        let paths = self.target.path.iter();
        let pending = paths.map(|path| (path.clone(), text.to_owned()));
        Self::load_with(query, Rc::new(machine.clone()), pending.collect())
    }

    /// Returns the sandbox as it would be with these additions made to the target profile.
    pub fn with_edits(&self, edits: &[Edit]) -> Result<Self> {
        let document = match (&self.query.given, &self.target.path) {
            _ if edits.is_empty() => return Ok(self.clone()),
            (Some(given), _) => Some(given.clone()),
            (None, Some(path)) => loading::find(&self.machine, &self.pending, path)?,
            (None, None) => return Ok(self.clone()),
        };
        let mut root = match document {
            Some(mut document) => {
                merge_repeats(&mut document.root, self.facts.repeats);
                to_json(&document.root)
            }
            None => serde_json::from_str(self.target.start.unwrap_or("{}"))?,
        };
        edit::apply(&mut root, edits);
        let text = match self.target.notation {
            Notation::Toml => render(&root, Notation::Toml).join("\n"),
            _ => root.to_string(),
        };
        Ok(self.with_rules_of(self.with_profile(&self.machine, &text)?))
    }

    /// Returns this sandbox with the rules of `other`. The target is kept, so that advice refers to
    /// the user's profile and not to a generated one.
    fn with_rules_of(&self, other: Self) -> Self {
        Self {
            policy: other.policy,
            facts: other.facts,
            launcher: other.launcher,
            ..self.clone()
        }
    }

    pub fn image(&self) -> &Image {
        &self.query.image
    }

    /// Reloads the sandbox with the image details that the container engine reported.
    pub fn with_image(mut self, image: Image) -> Result<Self> {
        self.query.image = image;
        Ok(Self {
            remarks: self.remarks,
            asides: self.asides,
            ..Self::load_with(self.query, self.machine, BTreeMap::new())?
        })
    }

    /// Loads each sandbox for which the user has settings, leaving out any that fails to load.
    pub fn all_set_up(machine: &Machine) -> impl Iterator<Item = Self> {
        let set_up = DIALECTS.into_iter().filter(|own| (own.is_set_up)(machine));
        set_up.filter_map(|dialect| {
            let query = Query {
                named: Some(dialect),
                ..Query::default()
            };
            Self::load(query, machine).ok()
        })
    }

    /// Returns the arguments, such as `npx`, that precede the launcher's name on the command line.
    pub fn runner(&self) -> &[OsString] {
        &self.query.launcher[..program::start_of_launcher(&self.query.launcher)]
    }

    /// Describes the settings files that were read, for the first line of a report.
    pub fn checked(&self) -> String {
        const MOST_NAMED: usize = 6;
        match self.layers.len() {
            0 if self.is_fallback => {
                "its default profile, because no sandbox settings were found".to_owned()
            }
            0 => self.profile_label.clone(),
            1..=MOST_NAMED => enumerate(&self.layers),
            count => format!("{} and {} more files", self.layers[0], count - 1),
        }
    }

    /// Returns the command line that starts the sandbox with the checked profile. `COMMAND` is a
    /// placeholder for the user's command.
    pub fn usual_launcher(&self) -> Vec<String> {
        let profile = self.profile.as_deref().and_then(|path| path.to_str());
        let words = (self.dialect.usual_launcher)(profile);
        words.into_iter().map(str::to_owned).collect()
    }

    /// Returns the profile's path if it must be given explicitly, because the sandbox would not
    /// find it by default.
    pub fn chosen_profile(&self) -> Option<&Path> {
        let path = self.profile.as_deref()?;
        let words = self.usual_launcher();
        let is_named = words.iter().any(|word| path == Path::new(word));
        (is_named || self.query.given.is_some()).then_some(path)
    }

    /// Returns the launcher's command line as the user gave it.
    pub fn words(&self) -> &[OsString] {
        &self.query.launcher
    }

    /// Reloads the sandbox as `run` would start it with the command line `words`.
    pub fn started_by(&self, words: Vec<OsString>) -> Result<Self> {
        let mut query = self.query.clone();
        (query.launcher, query.is_run) = (words, true);
        Self::load_with(query, self.machine.clone(), BTreeMap::new())
    }

    /// Renders the edits as lines to paste into the profile. Empty if none of the edits is an
    /// addition.
    pub fn snippet(&self, edits: &[Edit]) -> Vec<String> {
        let mut root = serde_json::Value::Null;
        edit::apply(&mut root, edits);
        render(&root, self.target.notation)
    }
}
