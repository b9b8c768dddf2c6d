//! omac: nothing is visible but what is granted, and each grant is a bind mount.

mod files;
mod later;
mod launcher;
mod network;
mod provenance;
mod start;
mod unconfined;
mod variables;

use std::path::{Path, PathBuf};

use anyhow::Result;

use self::files::OmacFiles;
use self::later::Release;
use self::network::OmacNetwork;
use self::start::{Backend, OmacStart};
use self::variables::{OmacVariables, overwritten_at_start};
use super::loading::{Loaded, Loading, ProfileTarget, require_a_key, with_target};
use super::rule::Author;
use super::words::Words;
use super::{
    Barrier, Dialect, Document, Exposure, Notation, Policy, Repeats, Rule, UngrantedOverride, nono,
};
use crate::machine::Machine;
use crate::secret::Host;

pub const DIALECT: Dialect = Dialect {
    name: "omac",
    program: launcher::PROGRAM,
    project_files: &[".omac"],
    places: &["/omac/sandbox-profiles/"],
    own_keys: &[
        OVERRIDE,
        PROTECTED_PATHS,
        REGISTRY_CONFIG,
        "network.mode",
        "network.network_prompt",
        provenance::OWN_KEY,
    ],
    usual_launcher: |_| vec!["omac", "start"],
    is_set_up: |machine| {
        machine.files.exists(&config_folder(machine)) || machine.program("omac").is_some()
    },
    load,
};

/// Keys that nono has too, and no other dialect.
pub(super) const SHARED_KEYS: &[&str] = &[
    "workdir",
    READ,
    "filesystem.allow",
    "filesystem.deny",
    "environment",
    "network.allow_domain",
];

const READ: &str = "filesystem.read";
const DENY: &str = "filesystem.deny";
const OVERRIDE: &str = "filesystem.override_deny";
const PROTECTED_PATHS: &str = "filesystem.protected_paths";
const REGISTRY_CONFIG: &str = "filesystem.registry_config";
const WORKDIR: &str = "workdir.access";
const ALLOW_VARS: &str = "environment.allow_vars";
const DENY_VARS: &str = "environment.deny_vars";
const SET: &str = "environment.set";

/// The folder of omac's files in a project.
const PROJECT_FOLDER: &str = ".omac";

#[rustfmt::skip]
const KEYS: &[&str] = &[
    "meta", WORKDIR, READ, "filesystem.write", "filesystem.allow", "filesystem.allow_unix_dir", DENY, OVERRIDE,
    PROTECTED_PATHS, REGISTRY_CONFIG, ALLOW_VARS, DENY_VARS, SET, "network.mode", "network.allow_domain",
    "network.deny_domain", "network.open_port", "network.network_prompt.enabled",
];

/// The file that omac writes when it has none.
const DEFAULT_PROFILE: &str = r#"{
    "meta": {"name": "default"},
    "workdir": {"access": "readwrite"},
    "filesystem": {"read": ["~/.gitconfig", "~/.gitignore_global", "~/.nvm", "~/.bun/bin", "~/.cargo/bin", "~/.rustup",
        "~/go/bin", "~/.config/agents/skills", "~/.agents/skills"]},
    "network": {"mode": "filtered", "listen_port": [4097], "allow_tcp_connect": [22],
        "network_prompt": {"enabled": true, "prompt_timeout_secs": 60, "on_unavailable": "deny"}},
    "environment": {"allow_vars": ["OMAC_*", "HOME", "PATH", "PWD", "TMPDIR", "LANG", "LC_*", "TERM", "COLORTERM", "SHELL",
        "USER", "LOGNAME", "TZ", "EDITOR", "VISUAL", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME",
        "NPM_CONFIG_PREFIX", "DISPLAY"]}
}"#;

struct Omac {
    files: OmacFiles,
    variables: OmacVariables,
    network: OmacNetwork,
    /// The words of `omac sandbox run`, whether the user or `omac start` gives them.
    words: Words,
    is_started: bool,
}

/// omac follows `XDG_CONFIG_HOME` only after 0.9.0, and a folder there shows such a version.
fn config_folder(machine: &Machine) -> PathBuf {
    let moved = machine.path_in("XDG_CONFIG_HOME").map(|up| up.join("omac"));
    let moved = moved.filter(|folder| machine.files.exists(folder));
    moved.unwrap_or_else(|| machine.in_home(".config/omac"))
}

fn profile_folder(machine: &Machine) -> PathBuf {
    config_folder(machine).join("sandbox-profiles")
}

fn load(loading: &mut Loading<'_>) -> Result<Loaded> {
    let words = Words::parse(loading.launcher, &launcher::GRAMMAR);
    let release = Release::of(loading, &words);
    if words.subcommand() == Some("sandbox") {
        return load_native(loading, words, None, release);
    }
    if release != Release::Early {
        let start = OmacStart::without_config(loading, &words)?;
        return load_started(loading, start, release);
    }
    let start = OmacStart::read(loading, &words, true)?;
    let is_projects = start.is_projects;
    match load_started(loading, start, release) {
        // Sandboxed code must not be able to stop the tool.
        Err(error) if is_projects => {
            loading.remark(format!(
                "omac will not start with the project's launcher config: {error}"
            ));
            let start = OmacStart::read(loading, &words, false)?;
            load_started(loading, start, release)
        }
        loaded => loaded,
    }
}

fn load_started(loading: &mut Loading<'_>, start: OmacStart, release: Release) -> Result<Loaded> {
    match start.backend.clone() {
        Backend::Native(words) => load_native(loading, words, Some(&start), release),
        Backend::Nono(words) => {
            loading.aside(
                "omac start passes --audit-log to nono, which nono 0.81.0 rejects".to_owned(),
            );
            nono::load(loading, words, Some(overwritten_at_start))
        }
        Backend::None(rule) => Ok(unconfined::load(rule, loading)),
    }
}

fn load_native(
    loading: &mut Loading<'_>,
    words: Words,
    start: Option<&OmacStart>,
    release: Release,
) -> Result<Loaded> {
    let machine = loading.machine;
    if let Some(rule) = words.switch(&["--learn"]) {
        return Ok(unconfined::load(rule, loading));
    }
    let (mut document, mut target) = match start {
        Some(start) if release != Release::Early => later::find_profile(loading, &start.words)?,
        _ => find_profile(loading, &words)?,
    };
    if provenance::is_one(&document) {
        let label = format!("the profile that {} describes", document.label);
        target = ProfileTarget::by_hand(label, Notation::Json);
        document = provenance::as_profile(&document);
    }
    require_a_key(&document, "omac", KEYS)?;
    loading.take_in(&mut document, KEYS, Repeats::SectionsMerge);
    name_refusals(&document, loading);

    let mut omac = Omac {
        files: OmacFiles::load(&document, &words, loading)?,
        variables: OmacVariables::load(&document, &words, start.is_some(), machine)?,
        network: OmacNetwork::load(&document, &words, loading)?,
        is_started: start.is_some(),
        words,
    };
    if release == Release::Later {
        omac.files.follow_later_release(machine);
        omac.variables.has_set = true;
    }
    if let Some(harness) = start.and_then(|start| start.harness) {
        omac.files.add_harness(harness.folders);
        omac.variables.add_harness(harness.variables);
    }
    Ok(Loaded::new(omac, target))
}

/// A reference with a slash or `.json` is a path, and any other a name in omac's folder.
fn find_profile(loading: &Loading<'_>, words: &Words) -> Result<(Document, ProfileTarget)> {
    let machine = loading.machine;
    if let Some(given) = loading.given {
        return Ok(with_target(given.clone()));
    }
    let reference = words.last(&["--profile"]).unwrap_or_default();
    if ["", "default"].contains(&reference) {
        return default_profile(loading);
    }
    let is_path = reference.contains('/') || reference.ends_with(".json");
    let path = if is_path {
        machine.absolute(reference)
    } else {
        profile_folder(machine).join(format!("{reference}.json"))
    };
    let document = loading.require(&path)?;
    if is_path && words.author == Author::Project {
        let target = ProfileTarget::instead_of("a profile of your own,", &document);
        return Ok((document.by(Author::Project), target));
    }
    Ok(with_target(document))
}

/// The user's `default.json`, or else what omac would write there.
fn default_profile(loading: &Loading<'_>) -> Result<(Document, ProfileTarget)> {
    let path = profile_folder(loading.machine).join("default.json");
    loading.find_or_default(&path, DEFAULT_PROFILE, "omac's default")
}

/// A file elsewhere may be a resolved profile, which omac itself never reads.
fn name_refusals(document: &Document, loading: &mut Loading<'_>) {
    let machine = loading.machine;
    let folders = [config_folder(machine), machine.workdir.join(PROJECT_FOLDER)];
    let (path, label) = (document.path.as_deref(), &document.label);
    if !path.is_some_and(|path| folders.iter().any(|folder| path.starts_with(folder))) {
        return;
    }
    if document.is_loose || document.notation != Notation::Json {
        loading.remark(format!("omac will not start: {label} is not plain JSON"));
    } else if let Some(line) = start::line_of_unknown_key(&document.root) {
        loading.remark(format!("{label}: the key in line {line} is unknown here, and an omac that does not know it will not start"));
    }
}

impl Policy for Omac {
    fn file(&self, path: &Path, grant: &Path) -> Option<Barrier> {
        self.files.barrier(path, grant)
    }

    fn exposure(&self, path: &Path) -> Option<Exposure> {
        self.files.exposure(path)
    }

    fn writer(&self, path: &Path) -> Option<Rule> {
        self.files.writer(path)
    }

    fn variable(&self, name: &str) -> Option<Barrier> {
        self.variables.barrier(name)
    }

    fn export(&self, name: &str, value: &str) -> Option<Barrier> {
        self.variables.export(name, value)
    }

    fn host(&self, host: &Host) -> Option<Barrier> {
        self.network.barrier(host)
    }

    fn ungranted_override(&self, path: &Path) -> Option<UngrantedOverride> {
        self.files.ungranted_override(path)
    }
}
