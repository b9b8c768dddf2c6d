//! Decides which sandbox to check, from the command line, the profile's contents or the installed
//! settings.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail};

use super::program::start_of_launcher;
use super::{Dialect, Document, EnvFileUse, Image, claude, codex, container, nono, omac, srt};
use crate::machine::Machine;
use crate::text::enumerate;

/// All supported sandboxes, in order of preference: if several are set up, the first is checked.
pub const DIALECTS: [&Dialect; 6] = [
    &omac::DIALECT,
    &srt::DIALECT,
    &claude::DIALECT,
    &nono::DIALECT,
    &codex::DIALECT,
    &container::DIALECT,
];

/// The inputs from which a sandbox is chosen and loaded, mostly from the command line.
#[derive(Clone, Default)]
pub struct Query {
    /// The profile given with `--profile`.
    pub given: Option<Document>,
    /// The sandbox named with `--sandbox`.
    pub named: Option<&'static Dialect>,
    /// The launcher's command line. Its flags are used only if the command is the chosen sandbox's
    /// launcher.
    pub launcher: Vec<OsString>,
    /// Whether `run` will start the command. If so, the command counts as the chosen sandbox's
    /// launcher, whatever its name.
    pub is_run: bool,
    /// Whether the profile is checked by itself, without reading any other file.
    pub is_profile_only: bool,
    /// What is known about the container image, if the sandbox is a container.
    pub image: Image,
    pub env_file: Option<EnvFileUse>,
}

/// Returns the sandbox that a command line starts, judging by the program's name.
pub fn dialect_of_launcher(words: &[OsString]) -> Option<&'static Dialect> {
    let name = words.get(start_of_launcher(words))?;
    DIALECTS
        .into_iter()
        .find(|dialect| dialect.program.is_named_by(name))
}

/// An unsupported sandbox whose files could be mistaken for those of a supported one.
struct UnsupportedSandbox {
    name: &'static str,
    places: &'static [&'static str],
    has_its_keys: fn(&Document) -> bool,
}

const UNSUPPORTED: [UnsupportedSandbox; 3] = [
    UnsupportedSandbox {
        name: "fence",
        places: &["/fence.json", "/.fence.json"],
        has_its_keys: |document| {
            document.has("filesystem.defaultDenyRead")
                || document.has("filesystem.strictDenyRead")
                || (document.has("extends") && has_any(document, srt::DIALECT.own_keys))
        },
    },
    UnsupportedSandbox {
        name: "Copilot CLI",
        places: &["/.copilot/"],
        has_its_keys: |document| document.has("sandbox.userPolicy"),
    },
    UnsupportedSandbox {
        name: "cplt",
        places: &["/cplt/config.toml", "/.cplt.toml"],
        has_its_keys: |document| {
            let is_table = |key| document.root.get(key).is_some_and(|node| node.is_map());
            is_table("allow") || is_table("deny")
        },
    },
];

/// The sandboxes that are tried first when identifying a profile, in order. Claude Code precedes
/// Codex because both have a `permissions` key.
const DETECTION_ORDER: [&Dialect; 5] = [
    &omac::DIALECT,
    &claude::DIALECT,
    &srt::DIALECT,
    &codex::DIALECT,
    &nono::DIALECT,
];

/// Chooses the sandbox to check. Returns `None` if nothing indicates one, and an error if the
/// profile belongs to an unsupported sandbox.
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
    for unsupported in UNSUPPORTED {
        if (unsupported.has_its_keys)(document)
            || (request.named.is_none() && is_at(unsupported.places))
        {
            let (label, name) = (&document.label, unsupported.name);
            bail!(
                "{label} is a settings file for {name}, which registry-preflight does not support"
            );
        }
    }
    let candidates = || DETECTION_ORDER.into_iter().chain(DIALECTS);
    let by_keys = candidates().find(|dialect| has_any(document, dialect.own_keys));
    let by_place = candidates().find(|dialect| is_at(dialect.places));
    // A minimal nono profile has the same keys as an omac profile, so only the launcher tells them
    // apart.
    let fits_file = |dialect: &&Dialect| {
        dialect.name == nono::DIALECT.name || !has_any(document, omac::SHARED_KEYS)
    };
    let by_launcher = by_launcher.filter(fits_file);
    let chosen = request.named.or(by_keys).or(by_launcher).or(by_place);
    Ok(chosen.or(Some(&omac::DIALECT)))
}

/// Returns the first sandbox that the user has settings for or, failing that, the first that the
/// project has settings for.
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
            "checking {name}; also set up: {others} (choose with --sandbox)"
        ));
    }
    Some(first)
}

fn has_any(document: &Document, keys: &[&str]) -> bool {
    keys.iter().any(|key| document.has(key))
}

/// Returns the last three components of the document's path. Folders further up say nothing about
/// which sandbox a file is for.
fn folder_and_name(document: &Document) -> String {
    let path = document.path.as_deref().unwrap_or(Path::new(""));
    let path = path.to_string_lossy();
    let start = path.rmatch_indices('/').nth(2).map_or(0, |(at, _)| at);
    path[start..].to_owned()
}
