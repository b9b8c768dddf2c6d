//! Turns a sandbox's layers and its launcher's flags, in any dialect, into a `Policy`.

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

/// Names the profile when `--profile` does not.
pub const PROFILE_VARIABLE: &str = "REGISTRY_PREFLIGHT_PROFILE";

/// A sandbox as its files and its launcher's flags set it up.
#[derive(Clone)]
pub struct Sandbox {
    pub dialect: &'static Dialect,
    pub name: &'static str,
    pub policy: Rc<dyn Policy>,
    pub facts: Rc<SandboxFacts>,
    /// The file in which to make changes, if it exists.
    pub profile: Option<PathBuf>,
    pub profile_label: String,
    pub target: ProfileTarget,
    /// The files that the policy was read from, weakest first.
    layers: Vec<String>,
    /// What looked wrong in the profile, or could not be resolved.
    pub remarks: Vec<String>,
    /// What loosens the sandbox beyond the model, and is no news at every launch.
    pub asides: Vec<String>,
    launcher: Rc<dyn Launcher>,
    /// The machine on which the policy judges files.
    machine: Rc<Machine>,
    query: Query,
    /// The texts that stood in for files when it was loaded.
    pending: BTreeMap<PathBuf, String>,
    /// Nothing showed which sandbox is meant.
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

    /// The same sandbox, as it is for another workdir.
    pub fn reloaded(&self, machine: &Machine) -> Result<Self> {
        Self::load(self.query.clone(), machine)
    }

    /// The sandbox as it would be with this text in the target's file.
    pub fn with_profile(&self, machine: &Machine, text: &str) -> Result<Self> {
        let mut query = self.query.clone();
        if let Some(given) = &mut query.given {
            *given = Document::parse(text.as_bytes(), given.path.as_deref(), given.label.clone())?;
        }
        let paths = self.target.path.iter();
        let pending = paths.map(|path| (path.clone(), text.to_owned()));
        Self::load_with(query, Rc::new(machine.clone()), pending.collect())
    }

    /// The sandbox as it would be with these additions in the target's file.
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

    /// Takes over the other sandbox's rules. Advice still goes to the user's own file, and not to a generated one.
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

    /// The same sandbox, with what the engine has said about its image.
    pub fn with_image(mut self, image: Image) -> Result<Self> {
        self.query.image = image;
        Ok(Self {
            remarks: self.remarks,
            asides: self.asides,
            ..Self::load_with(self.query, self.machine, BTreeMap::new())?
        })
    }

    /// The words, such as `npx`, that come before the launcher's own.
    pub fn runner(&self) -> &[OsString] {
        &self.query.launcher[..program::start_of_launcher(&self.query.launcher)]
    }

    /// The files that were read, for a report's first line.
    pub fn checked(&self) -> String {
        const MOST_NAMED: usize = 6;
        match self.layers.len() {
            0 if self.is_fallback => {
                "its default profile, since no sandbox's settings were found".to_owned()
            }
            0 => self.profile_label.clone(),
            1..=MOST_NAMED => enumerate(&self.layers),
            count => format!("{} and {} more files", self.layers[0], count - 1),
        }
    }

    /// The words that start the sandbox with the profile that was checked. `COMMAND` stands for the user's own.
    pub fn usual_launcher(&self) -> Vec<String> {
        let profile = self.profile.as_deref().and_then(|path| path.to_str());
        let words = (self.dialect.usual_launcher)(profile);
        words.into_iter().map(str::to_owned).collect()
    }

    /// The profile's file, where the sandbox's name alone would lead to another or to none.
    pub fn chosen_profile(&self) -> Option<&Path> {
        let path = self.profile.as_deref()?;
        let words = self.usual_launcher();
        let is_named = words.iter().any(|word| path == Path::new(word));
        (is_named || self.query.given.is_some()).then_some(path)
    }

    /// The launcher's words, as they were given.
    pub fn words(&self) -> &[OsString] {
        &self.query.launcher
    }

    /// The same sandbox, as `run` would start it with these words.
    pub fn started_by(&self, words: Vec<OsString>) -> Result<Self> {
        let mut query = self.query.clone();
        (query.launcher, query.is_run) = (words, true);
        Self::load_with(query, self.machine.clone(), BTreeMap::new())
    }

    /// The keys to add to the profile. Nothing when no edit adds to it.
    pub fn snippet(&self, edits: &[Edit]) -> Vec<String> {
        let mut root = serde_json::Value::Null;
        edit::apply(&mut root, edits);
        render(&root, self.target.notation)
    }
}
