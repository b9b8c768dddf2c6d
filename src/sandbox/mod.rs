//! Turns a profile, in any dialect, into a `Policy`.

mod bound;
mod claude;
mod codex;
mod document;
mod edit;
mod near_miss;
mod nono;
mod omac;
mod path_rule;
mod policy;
mod srt;

use std::path::{Path, PathBuf};

use anyhow::Result;

pub use bound::BoundPolicy;
pub use document::{Document, Notation, Rule};
pub use edit::{Edit, describe_edits};
pub use policy::{Barrier, Exposure, Mask, Policy, UngrantedOverride};

use crate::machine::{Environment, Machine, Memory};

/// Names the profile when `--profile` does not.
pub const PROFILE_VARIABLE: &str = "REGISTRY_PREFLIGHT_PROFILE";

/// In the order in which they may claim a profile. omac takes what none claims.
pub const DIALECTS: [&Dialect; 5] = [
    &omac::DIALECT,
    &claude::DIALECT,
    &srt::DIALECT,
    &codex::DIALECT,
    &nono::DIALECT,
];

pub struct Dialect {
    pub name: &'static str,
    /// Parts of a path that only this sandbox's profiles have.
    places: &'static [&'static str],
    /// Keys that only this dialect has.
    own_keys: &'static [&'static str],
    /// The sandbox's usual files, weakest first.
    discover: fn(&Machine) -> Result<Vec<Document>>,
    load: Loader,
}

type Loader = fn(&[Document], &mut Loading<'_>) -> Result<Box<dyn Policy>>;

/// What a dialect has at hand while it loads.
struct Loading<'a> {
    machine: &'a Machine,
    /// Whether files beside the profile, such as learned decisions, may be read.
    reads_neighbours: bool,
    remarks: Vec<String>,
}

pub struct Sandbox {
    pub name: &'static str,
    pub policy: Box<dyn Policy>,
    /// The file in which to make changes. None for a built-in profile or stdin.
    pub profile: Option<PathBuf>,
    pub profile_label: String,
    notation: Notation,
    built_in: Option<&'static str>,
    /// What looked wrong in the profile, or could not be resolved.
    pub remarks: Vec<String>,
}

impl Sandbox {
    pub fn load(
        given: Option<Document>,
        named: Option<&'static Dialect>,
        machine: &Machine,
        reads_neighbours: bool,
    ) -> Result<Self> {
        let dialect = named
            .or_else(|| given.as_ref().and_then(detect))
            .unwrap_or(&omac::DIALECT);
        let documents = given.map_or_else(
            || (dialect.discover)(machine),
            |document| Ok(vec![document]),
        )?;
        let mut loading = Loading {
            machine,
            reads_neighbours,
            remarks: Vec::new(),
        };
        let policy = (dialect.load)(&documents, &mut loading)?;
        let (home, workdir) = (machine.home.clone(), machine.workdir.clone());
        let without_files = Machine {
            home,
            workdir,
            env: Environment::default(),
            files: Box::new(Memory::default()),
            ..*machine
        };
        loading
            .remarks
            .extend(policy.obstacle_to_start(if reads_neighbours {
                machine
            } else {
                &without_files
            }));
        let main = documents
            .iter()
            .find(|document| document.path.is_some())
            .unwrap_or(&documents[0]);
        Ok(Self {
            name: dialect.name,
            policy,
            profile: main.path.as_deref().map(Path::to_owned),
            profile_label: match main.path.is_some() || main.built_in.is_some() {
                true => main.label.clone(),
                false => format!("the profile {}", main.label),
            },
            notation: main.notation,
            built_in: main.built_in,
            remarks: loading.remarks,
        })
    }

    /// What to add to the profile, or the whole of a new one. Nothing when the edits only remove.
    pub fn snippet(&self, edits: &[Edit]) -> Vec<String> {
        if edits.iter().all(|edit| matches!(edit, Edit::Remove(_))) {
            return Vec::new();
        }
        let start = self
            .built_in
            .and_then(|text| serde_json::from_str(text).ok())
            .unwrap_or_default();
        edit::snippet(start, edits, self.notation)
    }
}

fn detect(document: &Document) -> Option<&'static Dialect> {
    let path = document
        .path
        .as_deref()
        .map(Path::to_string_lossy)
        .unwrap_or_default();
    let folder_and_name = path
        .rmatch_indices('/')
        .nth(2)
        .map_or(&*path, |(at, _)| &path[at..]);
    let by_place = |dialect: &&Dialect| {
        dialect
            .places
            .iter()
            .any(|place| folder_and_name.contains(place))
    };
    let by_keys = |dialect: &&Dialect| {
        dialect
            .own_keys
            .iter()
            .any(|key| document.root.at(key).is_some())
    };
    DIALECTS
        .into_iter()
        .find(by_keys)
        .or_else(|| DIALECTS.into_iter().find(by_place))
}
