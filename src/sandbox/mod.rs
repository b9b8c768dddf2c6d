//! Turns a sandbox's layers and its launcher's flags, in any dialect, into a `Policy`.

mod bound;
mod budget;
mod choice;
mod claude;
mod codex;
mod document;
mod edit;
mod hiding;
mod interception;
mod keys;
mod loading;
mod masking;
mod matching;
mod nono;
mod omac;
mod overlay;
mod policy;
mod rule;
mod snippet;
mod srt;
mod words;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;

pub use bound::BoundPolicy;
pub use choice::{dialect_of_launcher, workdir_of_launcher};
pub use document::{Document, Notation, to_json};
pub use edit::{Edit, apply as apply_edits, describe_edits};
pub use hiding::Neighbour;
pub use interception::{Interception, LoginPlace};
pub use keys::{Repeats, merge_repeats};
pub use loading::Target;
pub use masking::{MaskedFile, Swap};
pub use overlay::{Carrier, Injection, Launch, LaunchFile, Overlay, Passed, ProxyLogin};
pub use policy::{Barrier, Exposure, Mask, Policy, ToolAccess, UngrantedOverride};
pub use rule::{Rule, is_showable};
pub use snippet::{inline_toml, inline_yaml, render};

use self::loading::{Loaded, Loading};
use self::overlay::Launcher;
use crate::machine::{Environment, Machine, Memory};
use crate::text::enumerate;

/// Names the profile when `--profile` does not.
pub const PROFILE_VARIABLE: &str = "REGISTRY_PREFLIGHT_PROFILE";

/// Where several are set up, the first is checked.
pub const DIALECTS: [&Dialect; 5] = [
    &omac::DIALECT,
    &srt::DIALECT,
    &claude::DIALECT,
    &nono::DIALECT,
    &codex::DIALECT,
];

pub struct Dialect {
    /// Also the name of its launcher.
    pub name: &'static str,
    /// Parts of a path that only this sandbox's profiles have.
    places: &'static [&'static str],
    /// Keys that only this dialect has.
    own_keys: &'static [&'static str],
    /// Whether the user or the machine has a file of it. The project's do not count.
    is_set_up: fn(&Machine) -> bool,
    workdir: fn(&[OsString]) -> Option<String>,
    /// The words that start it, given the file of its profile.
    usual_launcher: fn(Option<&str>) -> Vec<&str>,
    load: fn(&mut Loading<'_>) -> Result<Loaded>,
}

/// What the caller knows of the sandbox.
#[derive(Clone, Default)]
pub struct Query {
    /// The profile of `--profile`.
    pub given: Option<Document>,
    /// The dialect of `--sandbox`.
    pub named: Option<&'static Dialect>,
    /// The command that follows. Its flags count if it has the sandbox's name.
    pub launcher: Vec<OsString>,
    /// The command is the named sandbox's launcher, whatever it is called.
    pub is_renamed: bool,
    /// No file but the profile may be looked at.
    pub is_profile_only: bool,
}

pub struct Sandbox {
    pub name: &'static str,
    pub policy: Rc<dyn Policy>,
    /// The file in which to make changes, if it exists.
    pub profile: Option<PathBuf>,
    pub profile_label: String,
    pub target: Target,
    /// The files that the policy was read from, weakest first.
    layers: Vec<String>,
    /// What looked wrong in the profile, or could not be resolved.
    pub remarks: Vec<String>,
    /// What loosens the sandbox beyond the model, and is no news at every launch.
    pub asides: Vec<String>,
    launcher: Rc<dyn Launcher>,
    request: Query,
}

impl Sandbox {
    pub fn load(request: Query, machine: &Machine) -> Result<Self> {
        Self::load_with(request, machine, &BTreeMap::new())
    }

    fn load_with(
        mut request: Query,
        machine: &Machine,
        pending: &BTreeMap<PathBuf, String>,
    ) -> Result<Self> {
        let mut remarks = Vec::new();
        let dialect = choice::choose(&request, machine, &mut remarks)?;
        request.named = Some(dialect);
        let by_launcher = dialect_of_launcher(&request.launcher);
        let is_own_launcher =
            request.is_renamed || by_launcher.is_some_and(|other| other.name == dialect.name);
        let mut loading = Loading {
            machine,
            given: request.given.as_ref(),
            launcher: if is_own_launcher {
                &request.launcher
            } else {
                &[]
            },
            reads_neighbours: !request.is_profile_only,
            pending,
            remarks,
            asides: Vec::new(),
            layers: Vec::new(),
        };
        let Loaded {
            policy,
            launcher,
            target,
        } = (dialect.load)(&mut loading)?;
        let Loading {
            mut remarks,
            asides,
            layers,
            ..
        } = loading;
        if request.is_profile_only {
            remarks.extend(policy.obstacle_to_start(&without_files(machine)));
        } else {
            remarks.extend(policy.obstacle_to_start(machine));
        }
        Ok(Self {
            name: dialect.name,
            policy,
            profile: target.path.clone().filter(|_| target.start.is_none()),
            profile_label: target.label.clone(),
            target,
            layers,
            remarks,
            asides,
            launcher,
            request,
        })
    }

    /// The sandbox as it would be with this text in the target's file.
    pub fn with_profile(&self, machine: &Machine, text: &str) -> Result<Self> {
        let mut request = self.request.clone();
        if let Some(given) = &mut request.given {
            *given = Document::parse(text.as_bytes(), given.path.as_deref(), given.label.clone())?;
        }
        let pending = self
            .target
            .path
            .iter()
            .map(|path| (path.clone(), text.to_owned()));
        Self::load_with(request, machine, &pending.collect())
    }

    /// The files that were read, for a report's first line.
    pub fn checked(&self) -> String {
        const MOST_NAMED: usize = 6;
        match self.layers.len() {
            0 => self.profile_label.clone(),
            1..=MOST_NAMED => enumerate(&self.layers),
            count => format!("{} and {} more files", self.layers[0], count - 1),
        }
    }

    /// The words that start the sandbox with the profile that was checked. `COMMAND` stands for the user's own.
    pub fn usual_launcher(&self) -> Vec<String> {
        let profile = self.profile.as_deref().and_then(|path| path.to_str());
        let words = self
            .request
            .named
            .map(|dialect| (dialect.usual_launcher)(profile));
        words
            .unwrap_or_default()
            .into_iter()
            .map(str::to_owned)
            .collect()
    }

    /// The launcher's words, as they were given.
    pub fn words(&self) -> &[OsString] {
        &self.request.launcher
    }

    /// The same sandbox, as these words would start it.
    pub fn started_by(&self, machine: &Machine, words: Vec<OsString>) -> Result<Self> {
        Self::load(
            Query {
                launcher: words,
                ..self.request.clone()
            },
            machine,
        )
    }

    /// How the sandbox reads a key that stands twice in the target's file.
    pub fn repeats(&self) -> Repeats {
        self.launcher.repeats()
    }

    /// What to add to the profile, or the whole of a new one. Nothing when no edit adds to it.
    pub fn snippet(&self, edits: &[Edit]) -> Vec<String> {
        if !edits.iter().any(Edit::is_addition) {
            return Vec::new();
        }
        let start = self
            .target
            .start
            .and_then(|text| serde_json::from_str(text).ok());
        let mut root = start.unwrap_or_default();
        edit::apply(&mut root, edits);
        render(&root, self.target.notation)
    }
}

fn without_files(machine: &Machine) -> Machine {
    Machine {
        home: machine.home.clone(),
        workdir: machine.workdir.clone(),
        env: Environment::default(),
        files: Box::new(Memory::default()),
        ..*machine
    }
}
