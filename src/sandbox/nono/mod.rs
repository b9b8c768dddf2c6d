//! nono: nothing is readable but what is granted, and the kernel checks real paths.

mod builtin;
mod hook;
mod launcher;
mod lineage;
mod manifest;
mod policy;
mod routes;
mod rules;
mod schema;

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;

use self::lineage::Lineage;
use self::rules::NonoRules;
use super::loading::{Loaded, Loading};
use super::words::Words;
use super::{Barrier, Dialect};
use crate::machine::Machine;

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
        let flags = ["--allow-cwd", "--profile", profile.unwrap_or("default")];
        [&["nono", "run"][..], &flags, &["--", "COMMAND"]].concat()
    },
    is_set_up: |machine| {
        machine.files.exists(&config_folder(machine)) || machine.env.is_set("NONO_PROFILE")
    },

    load: |loading| {
        let words = Words::parse(loading.launcher, &GRAMMAR);
        load(loading, words, None)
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
    rules: NonoRules,
    /// Set where `omac start` launches nono. It gives the barrier to a variable that omac overwrites.
    under_omac: Option<fn(&str) -> Option<Barrier>>,
}

fn config_folder(machine: &Machine) -> PathBuf {
    machine.path_from("XDG_CONFIG_HOME", ".config").join("nono")
}

pub(super) fn load(
    loading: &mut Loading<'_>,
    words: Words,
    under_omac: Option<fn(&str) -> Option<Barrier>>,
) -> Result<Loaded> {
    let lineage = Lineage::load(loading, &words)?;
    let target = lineage.target.clone();
    let nono = Nono {
        machine: loading.judged.clone(),
        rules: NonoRules::read(&lineage.documents, !lineage.has_profile, &words, loading)?,
        words,
        lineage,
        under_omac,
    };
    Ok(Loaded::new(nono, target))
}
