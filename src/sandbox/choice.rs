//! Which sandbox a run is about.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail};

use super::program::start_of_launcher;
use super::{Dialect, Document, EnvFileUse, Image, claude, codex, container, nono, omac, srt};
use crate::machine::Machine;
use crate::text::enumerate;

/// Where several are set up, the first is checked.
pub const DIALECTS: [&Dialect; 6] = [
    &omac::DIALECT,
    &srt::DIALECT,
    &claude::DIALECT,
    &nono::DIALECT,
    &codex::DIALECT,
    &container::DIALECT,
];

/// What the caller knows of the sandbox.
#[derive(Clone, Default)]
pub struct Query {
    /// The profile of `--profile`.
    pub given: Option<Document>,
    /// The dialect of `--sandbox`.
    pub named: Option<&'static Dialect>,
    /// The command that follows. Its flags count if it has the sandbox's name.
    pub launcher: Vec<OsString>,
    /// `run` starts it. The command is then the named sandbox's launcher, whatever it is called.
    pub is_run: bool,
    /// No file but the profile may be looked at.
    pub is_profile_only: bool,
    /// What is known of a container's image.
    pub image: Image,
    pub env_file: Option<EnvFileUse>,
}

/// The sandbox that this command starts, told from its name.
pub fn dialect_of_launcher(words: &[OsString]) -> Option<&'static Dialect> {
    let name = words.get(start_of_launcher(words))?;
    DIALECTS
        .into_iter()
        .find(|dialect| dialect.program.is_named_by(name))
}

/// A sandbox that the tool does not model, and whose files look like those of one that it does.
struct Stranger {
    name: &'static str,
    places: &'static [&'static str],
    has_its_keys: fn(&Document) -> bool,
}

const STRANGERS: [Stranger; 3] = [
    Stranger {
        name: "fence",
        places: &["/fence.json", "/.fence.json"],
        has_its_keys: |document| {
            document.has("filesystem.defaultDenyRead")
                || document.has("filesystem.strictDenyRead")
                || (document.has("extends") && has_any(document, srt::DIALECT.own_keys))
        },
    },
    Stranger {
        name: "Copilot CLI",
        places: &["/.copilot/"],
        has_its_keys: |document| document.has("sandbox.userPolicy"),
    },
    Stranger {
        name: "cplt",
        places: &["/cplt/config.toml", "/.cplt.toml"],
        has_its_keys: |document| {
            let is_table = |key| document.root.get(key).is_some_and(|node| node.is_map());
            is_table("allow") || is_table("deny")
        },
    },
];

/// In the order in which they may claim a file, before any other. Codex's `permissions` is also Claude Code's.
const CLAIMANTS: [&Dialect; 5] = [
    &omac::DIALECT,
    &claude::DIALECT,
    &srt::DIALECT,
    &codex::DIALECT,
    &nono::DIALECT,
];

/// None where nothing shows which is meant.
pub(super) fn choose(
    request: &Query,
    machine: &Machine,
    remarks: &mut Vec<String>,
) -> Result<Option<&'static Dialect>> {
    let by_launcher = dialect_of_launcher(&request.launcher);
    let Some(document) = &request.given else {
        let known = request.named.or(by_launcher);
        return Ok(known.or_else(|| by_setup(machine, remarks)));
    };
    let place = folder_and_name(document);
    let is_at = |places: &[&str]| places.iter().any(|part| place.contains(part));
    for stranger in STRANGERS {
        if (stranger.has_its_keys)(document) || (request.named.is_none() && is_at(stranger.places))
        {
            let (label, name) = (&document.label, stranger.name);
            bail!("{label} is a file of {name}, whose rules this tool does not know");
        }
    }
    let claimants = || CLAIMANTS.into_iter().chain(DIALECTS);
    let by_keys = claimants().find(|dialect| has_any(document, dialect.own_keys));
    let by_place = claimants().find(|dialect| is_at(dialect.places));
    // A minimal nono profile has omac's keys, and no other dialect's.
    let fits_file = |dialect: &&Dialect| {
        dialect.name == nono::DIALECT.name || !has_any(document, omac::SHARED_KEYS)
    };
    let by_launcher = by_launcher.filter(fits_file);
    let chosen = request.named.or(by_keys).or(by_launcher).or(by_place);
    Ok(chosen.or(Some(&omac::DIALECT)))
}

/// The first that the home has settings for, or failing that the project.
fn by_setup(machine: &Machine, remarks: &mut Vec<String>) -> Option<&'static Dialect> {
    if (omac::DIALECT.is_set_up)(machine) {
        return Some(&omac::DIALECT);
    }
    let mut set_up = DIALECTS.to_vec();
    set_up.retain(|dialect| (dialect.is_set_up)(machine));
    if set_up.is_empty() {
        let is_there = |file: &&str| machine.files.exists(&machine.workdir.join(file));
        set_up = DIALECTS.to_vec();
        set_up.retain(|dialect| dialect.project_files.iter().any(is_there));
    }
    let (&first, others) = set_up.split_first()?;
    let others: Vec<&str> = others.iter().map(|dialect| dialect.name).collect();
    if !others.is_empty() {
        let (name, others) = (first.name, enumerate(&others));
        remarks.push(format!(
            "checking {name}; also set up: {others}, which --sandbox selects"
        ));
    }
    Some(first)
}

fn has_any(document: &Document, keys: &[&str]) -> bool {
    keys.iter().any(|key| document.has(key))
}

/// The last three names of its path, since a folder further up says nothing about a file.
fn folder_and_name(document: &Document) -> String {
    let path = document.path.as_deref().unwrap_or(Path::new(""));
    let path = path.to_string_lossy();
    let start = path.rmatch_indices('/').nth(2).map_or(0, |(at, _)| at);
    path[start..].to_owned()
}
