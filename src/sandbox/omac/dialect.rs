//! Detects omac, and loads its profile and launcher config.

use anyhow::Result;

use super::files::OmacFiles;
use super::folders::{PROJECT_FOLDER, config_folder, default_profile, profile_folder};
use super::keys::{KEYS, OVERRIDE, PROTECTED_PATHS, REGISTRY_CONFIG};
use super::later::Release;
use super::network::OmacNetwork;
use super::start::{Backend, OmacStart};
use super::variables::{OmacVariables, overwritten_at_start};
use super::{Omac, later, launcher, provenance, start, unconfined};
use crate::sandbox::loading::{Loaded, Loading, ProfileTarget, require_a_key, with_target};
use crate::sandbox::rule::Author;
use crate::sandbox::words::Words;
use crate::sandbox::{Dialect, Document, Notation, Repeats, nono};

/// omac's entry in the list of supported sandboxes.
pub const DIALECT: Dialect = Dialect {
    name: "omac",
    title: "omac",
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
        // Sandboxed code can write the project's config, so an error in it must not stop the tool.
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
                "omac start passes --audit-log to nono, and nono 0.81.0 rejects that flag"
                    .to_owned(),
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
    if provenance::is_provenance(&document) {
        let label = format!("the profile that {} describes", document.label);
        target = ProfileTarget::by_hand(label, Notation::Json);
        document = provenance::as_profile(&document);
    }
    require_a_key(&document, "omac", KEYS)?;
    loading.take_in(&mut document, KEYS, Repeats::SectionsMerge);
    remark_on_invalid_profile(&document, loading);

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

/// Loads the profile that omac's `--profile` flag selects. A value that contains a slash or ends in
/// `.json` is a path. Any other value names a file in omac's profile folder.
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

/// Adds a remark if omac would refuse to load this profile. Files outside omac's folders are
/// skipped, because they may be resolved profiles that omac never reads.
fn remark_on_invalid_profile(document: &Document, loading: &mut Loading<'_>) {
    let machine = loading.machine;
    let folders = [config_folder(machine), machine.workdir.join(PROJECT_FOLDER)];
    let (path, label) = (document.path.as_deref(), &document.label);
    if !path.is_some_and(|path| folders.iter().any(|folder| path.starts_with(folder))) {
        return;
    }
    if document.is_loose || document.notation != Notation::Json {
        loading.remark(format!("omac will not start: {label} is not plain JSON. Rewrite it as JSON with no comments or trailing commas"));
    } else if let Some(line) = start::line_of_unknown_key(&document.root) {
        loading.remark(format!("{label} has an unrecognised key on line {line}. omac will not start unless your version supports that key, so check its spelling"));
    }
}
