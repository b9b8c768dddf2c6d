//! Recognises nono's profiles and command, and loads its settings into a `Nono`.

use anyhow::Result;

use super::keys::{BLOCK, BYPASS, NETWORK_PROFILE, READ_FILE, SET_VARS};
use super::lineage::Lineage;
use super::lineage::config_folder;
use super::rules::NonoRules;
use super::{GRAMMAR, Nono, launcher};
use crate::sandbox::loading::{Loaded, Loading};
use crate::sandbox::words::Words;
use crate::sandbox::{Barrier, Dialect};

/// nono's entry in the list of supported sandboxes.
pub const DIALECT: Dialect = Dialect {
    name: "nono",
    title: "nono",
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

pub fn load(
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
