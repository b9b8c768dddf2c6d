//! nono: nothing is readable but what is granted, and the kernel checks real paths.

mod builtin;
mod hook;
mod launcher;
mod lineage;
mod manifest;
mod policy;
mod routes;
mod settings;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;

use self::lineage::Lineage;
use self::settings::Settings;
use super::assignments::Assignments;
use super::loading::{Loaded, Loading};
use super::matching::domains::Domains;
use super::matching::names::Names;
use super::matching::paths::PathRules;
use super::words::Words;
use super::{Dialect, Interception, Rule};
use crate::machine::Machine;
use crate::machine::raw::RawVariables;
use crate::secret::Host;

pub(super) use self::launcher::GRAMMAR;

pub const DIALECT: Dialect = Dialect {
    name: "nono",
    program: launcher::PROGRAM,
    project_files: &[],
    places: &["/nono/profiles/", ".jsonc"],
    own_keys: &[
        "extends",
        "groups",
        "security.groups",
        READ_FILE,
        "filesystem.allow_file",
        BYPASS,
        BLOCK,
        NETWORK_PROFILE,
        SET_VARS,
    ],
    usual_launcher: |profile| {
        vec![
            "nono",
            "run",
            "--allow-cwd",
            "--profile",
            profile.unwrap_or("default"),
            "--",
            "COMMAND",
        ]
    },
    is_set_up: |machine| {
        machine.files.exists(&config_folder(machine)) || machine.env.get("NONO_PROFILE").is_some()
    },
    workdir: |_| None,
    load: |loading| {
        let words = Words::parse(loading.launcher, &GRAMMAR);
        load(loading, words, false)
    },
};

const READ: &str = "filesystem.read";
const READ_FILE: &str = "filesystem.read_file";
const DENY: &str = "filesystem.deny";
const BYPASS: &str = "filesystem.bypass_protection";
const BLOCK: &str = "network.block";
const NETWORK_PROFILE: &str = "network.network_profile";
const ALLOW_DOMAIN: &str = "network.allow_domain";
const OPEN_PORT: &str = "network.open_port";
const ALLOW_VARS: &str = "environment.allow_vars";
const DENY_VARS: &str = "environment.deny_vars";
const SET_VARS: &str = "environment.set_vars";

struct Nono {
    machine: Rc<Machine>,
    words: Words,
    lineage: Lineage,
    read: PathRules,
    write: PathRules,
    lists_a_grant: bool,
    denied: PathRules,
    protected: PathRules,
    bypassed: PathRules,
    /// An empty list lets nothing through, and a missing one everything.
    allow_vars: Option<Names>,
    deny_vars: Names,
    set_vars: Assignments,
    block: Option<Rule>,
    is_filtered: bool,
    /// The proxy runs for a route, so that only it and the open ports can be reached.
    has_routes: bool,
    routes: BTreeMap<Host, Interception>,
    allowed_domains: Domains,
    denied_domains: Domains,
    open_ports: BTreeSet<u16>,

    /// `omac start` launches it, and gives some variables values of its own.
    is_under_omac: bool,
}

fn config_folder(machine: &Machine) -> PathBuf {
    machine.path_from("XDG_CONFIG_HOME", ".config").join("nono")
}

pub(super) fn load(loading: &mut Loading<'_>, words: Words, is_under_omac: bool) -> Result<Loaded> {
    let lineage = Lineage::load(loading, &words)?;
    let workdir = words
        .last(&["--workdir"])
        .map_or(loading.machine.workdir.clone(), |path| {
            loading.machine.absolute(path)
        });
    let mut settings = Settings::new(loading.machine, workdir);
    for document in &lineage.documents {
        settings.add_profile(document)?;
    }
    settings.add_flags(&words, !lineage.has_profile);
    let target = lineage.target.clone();
    let nono = Nono {
        is_under_omac,
        ..settings.finish(words, lineage, loading)
    };
    Ok(Loaded::new(nono, target))
}
