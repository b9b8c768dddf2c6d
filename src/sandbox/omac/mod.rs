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
use std::rc::Rc;

use anyhow::Result;

use self::files::Files;
use self::later::Release;
use self::network::Network;
use self::start::{Backend, Start};
pub(super) use self::variables::overwritten_at_start;
use self::variables::{ALLOW_VARS, DENY_VARS, SET, Variables};
use super::loading::{Loaded, Loading, Target, require_a_key};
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
    workdir: |launcher| {
        Words::parse(launcher, &launcher::GRAMMAR)
            .last(&["--workdir"])
            .map(str::to_owned)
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
    machine: Rc<Machine>,
    files: Files,
    variables: Variables,
    network: Network,
    /// The words of `omac sandbox run`, whether the user or `omac start` gives them.
    words: Words,
    is_started: bool,
}

/// omac follows `XDG_CONFIG_HOME` only after 0.9.0, and a folder there shows such a version.
fn config_folder(machine: &Machine) -> PathBuf {
    let moved = machine
        .path_in("XDG_CONFIG_HOME")
        .map(|folder| folder.join("omac"));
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
        let start = Start::without_config(loading, &words)?;
        return load_started(loading, start, release);
    }
    let start = Start::read(loading, &words, true)?;
    let is_projects = start.is_projects;
    match load_started(loading, start, release) {
        // Sandboxed code must not be able to stop the tool.
        Err(error) if is_projects => {
            loading.remarks.push(format!(
                "omac will not start with the project's launcher config: {error}"
            ));
            let start = Start::read(loading, &words, false)?;
            load_started(loading, start, release)
        }
        loaded => loaded,
    }
}

fn load_started(loading: &mut Loading<'_>, start: Start, release: Release) -> Result<Loaded> {
    match start.backend.clone() {
        Backend::Native(words) => load_native(loading, words, Some(&start), release),
        Backend::Nono(words) => {
            loading.asides.push(
                "omac start passes --audit-log to nono, which nono 0.81.0 rejects".to_owned(),
            );
            nono::load(loading, words, true)
        }
        Backend::None(rule) => Ok(unconfined::load(rule, loading)),
    }
}

fn load_native(
    loading: &mut Loading<'_>,
    words: Words,
    start: Option<&Start>,
    release: Release,
) -> Result<Loaded> {
    let machine = loading.machine;
    if let Some(flag) = words.named(&["--learn"]).next() {
        return Ok(unconfined::load(words.rule("flags", &flag.name), loading));
    }
    let (mut document, mut target) = match start {
        Some(start) if release != Release::Early => later::find_profile(loading, &start.words)?,
        _ => find_profile(loading, &words)?,
    };
    if provenance::is_one(&document) {
        target = Target::by_hand(
            format!("the profile that {} describes", document.label),
            Notation::Json,
        );
        document = provenance::as_profile(&document);
    }
    require_a_key(&document, "omac", KEYS)?;
    loading.take_in(&mut document, KEYS, Repeats::SectionsMerge);
    name_refusals(&document, loading);

    let mut omac = Omac {
        machine: loading.judged.clone(),
        files: Files::load(&document, &words, machine)?,
        variables: Variables::load(&document, &words, start.is_some(), machine)?,
        network: Network::load(&document, &words, loading)?,
        is_started: start.is_some(),
        words,
    };
    if release == Release::Later {
        omac.files.follow_later_release(machine);
        omac.variables.has_set = true;
    }
    if let Some(harness) = start.and_then(|start| start.harness) {
        omac.files.add_harness(harness, machine);
        omac.variables.add_harness(harness);
    }
    Ok(Loaded::new(omac, target))
}

/// A reference with a slash or `.json` is a path, and any other a name in omac's folder.
fn find_profile(loading: &Loading<'_>, words: &Words) -> Result<(Document, Target)> {
    let machine = loading.machine;
    if let Some(given) = loading.given {
        return Ok((given.clone(), Target::of(given)));
    }
    let reference = words
        .last(&["--profile"])
        .filter(|name| !name.is_empty())
        .unwrap_or("default");
    if reference == "default" {
        return default_profile(loading);
    }
    let is_path = reference.contains('/') || reference.ends_with(".json");
    let path = if is_path {
        machine.absolute(reference)
    } else {
        profile_folder(machine).join(format!("{reference}.json"))
    };
    let mut document = loading.require(&path)?;
    let mut target = Target::of(&document);
    if is_path && words.author == Author::Project {
        document.author = Author::Project;
        target = Target::by_hand(
            format!("a profile of your own, in the place of {}", document.label),
            Notation::Json,
        );
    }
    Ok((document, target))
}

/// The user's `default.json`, or else what omac would write there.
fn default_profile(loading: &Loading<'_>) -> Result<(Document, Target)> {
    let path = profile_folder(loading.machine).join("default.json");
    if let Some(document) = loading.find(&path)? {
        let target = Target::of(&document);
        return Ok((document, target));
    }
    Ok((
        Document::built_in(DEFAULT_PROFILE, "omac's default")?,
        Target::new_file(loading.machine, &path, Notation::Json, DEFAULT_PROFILE),
    ))
}

/// A file elsewhere may be a resolved profile, which omac itself never reads.
fn name_refusals(document: &Document, loading: &mut Loading<'_>) {
    let machine = loading.machine;
    let folders = [
        config_folder(machine),
        machine.workdir.join(later::PROJECT_FOLDER),
    ];
    let is_in_omacs_folder = document
        .path
        .as_deref()
        .is_some_and(|path| folders.iter().any(|folder| path.starts_with(folder)));
    if is_in_omacs_folder && (document.is_loose || document.notation != Notation::Json) {
        loading.remarks.push(format!(
            "omac will not start: {} is not plain JSON",
            document.label
        ));
    } else if is_in_omacs_folder && let Some(line) = start::line_of_unknown_key(&document.root) {
        loading.remarks.push(format!("{}: the key in line {line} is unknown here, and an omac that does not know it will not start", document.label));
    }
}

impl Policy for Omac {
    fn file(&self, path: &Path, grant: &Path) -> Option<Barrier> {
        self.files.barrier(&self.machine, path, grant)
    }

    fn exposure(&self, path: &Path) -> Option<Exposure> {
        self.files.exposure(&self.machine, path)
    }

    fn writer(&self, path: &Path) -> Option<Rule> {
        self.files.writer(&self.machine, path)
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
        self.files.ungranted_override(&self.machine, path)
    }
}
