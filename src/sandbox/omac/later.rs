//! Detects omac versions after 0.9.0, and finds their profile. These versions select a profile by
//! name, from the project's `.omac` or the user's config folder, and support `environment.set`.
//! Their launcher config no longer specifies a command line.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::folders::{PROJECT_FOLDER, config_folder, default_profile, profile_folder};
use super::keys::SET;
use crate::sandbox::loading::{Loading, ProfileTarget, with_target};
use crate::sandbox::rule::shown;
use crate::sandbox::words::Words;
use crate::sandbox::{Document, Notation};

const NAME: &str = "sandbox.profile_name";
const PATH_FLAG: &str = "--profile-path";
/// The launcher config keys that only omac 0.9.0 and earlier accept.
const EARLY_KEYS: [&str; 2] = ["sandbox.default_profile", "sandbox.profiles"];

/// Whether the user's omac is newer than 0.9.0. This is inferred from files and flags, because the
/// tool never runs omac to ask.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Release {
    Early,
    /// Only the project's files suggest a version after 0.9.0, and a teammate may have written
    /// those.
    PerhapsLater,
    Later,
}

impl Release {
    pub fn of(loading: &Loading<'_>, words: &Words) -> Self {
        let machine = loading.machine;
        let is_later_profile = |profile: &Document| {
            let is_projects = |folder: &Path| folder.ends_with(PROJECT_FOLDER);
            profile.has(SET) || profile.folder().is_some_and(is_projects)
        };
        if words.has(&[PATH_FLAG, "--accept-project-config"])
            || loading.given.is_some_and(is_later_profile)
        {
            return Self::Later;
        }
        if loading.is_profile_only {
            return Self::Early;
        }
        let own = |name: &str| config_folder(machine).join(name);
        let find = |name: &str| loading.find(&own(name)).ok().flatten();
        let config = find("config.yaml");
        let has = |key: &str| config.as_ref().is_some_and(|config| config.has(key));
        let exists = |name: &str| machine.files.exists(&own(name));
        let in_project = |name: &&str| machine.files.exists(&project_folder(loading).join(name));
        if has(NAME)
            || exists("project-sandbox.json")
            || exists("learned")
            || find("sandbox-profiles/default.json").is_some_and(|own| is_later_profile(&own))
        {
            Self::Later
        } else if !EARLY_KEYS.into_iter().any(has)
            && ["default.json", "config.yaml"].iter().any(in_project)
        {
            Self::PerhapsLater
        } else {
            Self::Early
        }
    }
}

fn project_folder(loading: &Loading<'_>) -> PathBuf {
    loading.machine.workdir.join(PROJECT_FOLDER)
}

/// Returns the profile that `omac start` loads, and the file in which fixes should be made.
pub(super) fn find_profile(
    loading: &mut Loading<'_>,
    words: &Words,
) -> Result<(Document, ProfileTarget)> {
    if let Some(given) = loading.given {
        return Ok(with_target(given.clone()));
    }
    if words.has(&["--sandbox"]) {
        will_not_start(loading, "it no longer accepts --sandbox. Remove that flag");
    }
    let config = loading.find(&config_folder(loading.machine).join("config.yaml"))?;
    let users_choice = named_by(config, &profile_folder(loading.machine), loading);
    if let Some(path) = words.last(&[PATH_FLAG]) {
        return by_flag(&loading.machine.absolute(path), loading);
    }
    let has_failed = match of_project(loading) {
        Ok(Some(found)) => return Ok(found),
        Ok(None) => false,
        // Sandboxed code can write the project's files, so an error in them must not stop the tool.
        Err(error) => {
            will_not_start(loading, &error.to_string());
            true
        }
    };
    let (document, target) = match users_choice? {
        Some(path) => of_user(loading.require(&path)?, loading),
        None => match default_profile(loading)? {
            (found, _) if found.path.is_some() => of_user(found, loading),
            built_in => built_in,
        },
    };
    if has_failed {
        let label = format!("the profile that the project's {PROJECT_FOLDER} folder should select");
        return Ok((document, ProfileTarget::by_hand(label, Notation::Json)));
    }
    Ok((document, target))
}

/// Returns the path of the profile that a launcher config selects with `sandbox.profile_name`. The
/// profile is always inside `folder`.
fn named_by(
    config: Option<Document>,
    folder: &Path,
    loading: &mut Loading<'_>,
) -> Result<Option<PathBuf>> {
    let Some(config) = config else {
        return Ok(None);
    };
    let label = &config.label;
    loading.layers.push(label.clone());
    if let Some(key) = EARLY_KEYS.iter().find(|key| config.has(key)) {
        let reason = format!("it no longer accepts {key}. Remove that key from {label}");
        will_not_start(loading, &reason);
    }
    let name = config.root.text_at(NAME).unwrap_or_default();
    ensure!(
        !name.contains(['/', '\\']),
        "in {label}, {NAME} must be a profile name, not a path"
    );
    Ok((!name.is_empty()).then(|| folder.join(format!("{name}.json"))))
}

fn of_project(loading: &mut Loading<'_>) -> Result<Option<(Document, ProfileTarget)>> {
    let folder = project_folder(loading);
    let config = folder.join("config.yaml");
    refuse_link(&folder, loading)?;
    refuse_link(&config, loading)?;
    let config = loading.find_in_project(&config)?;
    let default =
        Some(folder.join("default.json")).filter(|path| loading.machine.files.exists(path));
    let path = named_by(config, &folder, loading)?.or(default);
    path.map(|path| in_project(&path, loading)).transpose()
}

fn in_project(path: &Path, loading: &mut Loading<'_>) -> Result<(Document, ProfileTarget)> {
    refuse_link(path, loading)?;
    // The error leaves out the file's name, because the project controls it.
    let document = loading.find_in_project(path).ok().flatten();
    let Some(document) = document else {
        bail!("the profile in the project's {PROJECT_FOLDER} folder is missing or unreadable");
    };
    loading.aside(format!(
        "omac after 0.9.0 loads {} once you approve it with --accept-project-config. Older versions ignore that file",
        document.label
    ));
    let target =
        ProfileTarget::by_hand(format!("the project's {}", document.label), Notation::Json);
    Ok((document, target))
}

fn by_flag(path: &Path, loading: &mut Loading<'_>) -> Result<(Document, ProfileTarget)> {
    if path.starts_with(project_folder(loading)) {
        return in_project(path, loading);
    }
    ensure!(
        path.starts_with(profile_folder(loading.machine)),
        "omac accepts {PATH_FLAG} only for a file in ~/.config/omac/sandbox-profiles or {PROJECT_FOLDER}. Move the profile there"
    );
    loading.require(path).map(|found| of_user(found, loading))
}

fn of_user(document: Document, loading: &mut Loading<'_>) -> (Document, ProfileTarget) {
    let Some(Err(refusal)) = document.path.as_ref().map(|own| refuse_link(own, loading)) else {
        return with_target(document);
    };
    will_not_start(loading, &refusal.to_string());
    let target = ProfileTarget::instead_of("a regular file", &document);
    (document, target)
}

fn refuse_link(path: &Path, loading: &Loading<'_>) -> Result<()> {
    let machine = loading.machine;
    if machine.files.link_target(path).is_some() {
        bail!("{} is a symlink", shown(&machine.abbreviate(path)));
    }
    Ok(())
}

fn will_not_start(loading: &mut Loading<'_>, reason: &str) {
    loading.remark(format!("omac after 0.9.0 will not start: {reason}"));
}
