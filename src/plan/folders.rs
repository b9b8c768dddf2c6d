//! Where a plan's files go: the projection, and the project's caches.

use std::path::{Path, PathBuf};

use super::{Purpose, Site};
use crate::projection::{Part, Projection};
use crate::sandbox::{Passage, RUN_PREFIX, folder_name};
use crate::secret::Host;
use crate::text::digest;

/// What the name of a project's cache starts with.
pub const CACHE_PREFIX: &str = "run-cache-";
/// With a session's id, the name of the link in `DIR` that leads to that session's folder.
pub const SESSION_PREFIX: &str = "run-session-";

/// Ends the name of a folder that is never removed, since no process shows whether it is in use.
const KEPT_ENDING: &str = "-kept";

/// The projection's folder, or a stand-in for the name that its content will give it.
pub(super) fn unnamed(site: &Site<'_, '_>) -> PathBuf {
    let stand_in = format!("{RUN_PREFIX}{:0>24}", 0);
    match (site.takes_overlay(), site.has_own_folder()) {
        (true, _) => site.root.join(stand_in),
        (false, true) => site.view.request.dir.join(stand_in),
        (false, false) => site.view.request.dir.to_owned(),
    }
}

/// Names the folder of a launch or a session for its content, and puts that name in the stand-in's place.
pub(super) fn place(
    site: &Site<'_, '_>,
    projection: &mut Projection,
    script: String,
) -> (PathBuf, String) {
    if !site.has_own_folder() {
        return (site.folder.clone(), script);
    }
    let files = projection
        .files
        .iter()
        .flat_map(|file| [file.name.as_bytes(), file.content.as_bytes()]);
    let links = projection
        .links
        .iter()
        .flat_map(|(name, target)| [name.as_bytes(), target.as_os_str().as_encoded_bytes()]);
    let mut name = folder_name(files.chain(links));
    if site.abilities.outlives_launcher {
        name += KEPT_ENDING;
    }
    let stand_in = site
        .folder
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let values = projection
        .exports
        .iter_mut()
        .flat_map(|export| &mut export.value)
        .filter_map(|part| match part {
            Part::Text(text) => Some(text),
            _ => None,
        });
    let ways = projection
        .unreached
        .iter_mut()
        .flat_map(|unreached| &mut unreached.ways)
        .map(|(action, _)| action);
    for text in projection
        .files
        .iter_mut()
        .map(|file| &mut file.content)
        .chain(values)
        .chain(ways)
    {
        *text = text.replace(&*stand_in, &name);
    }
    (
        site.folder.with_file_name(&name),
        script.replace(&*stand_in, &name),
    )
}

/// A folder for this project's caches. None where nothing could be installed in any case.
pub(super) fn cache(site: &Site<'_, '_>) -> Option<PathBuf> {
    let (outside, policy) = (&site.view.outside, &site.view.policy);
    // What the launcher inherits also reaches programs outside the sandbox, which must not read these caches.
    if site.apart.is_some() || site.passage == Passage::Environment {
        return None;
    }
    let unlisted = Host::parse("unlisted.invalid").and_then(|host| policy.host(&host));
    let is_offline = unlisted.is_some_and(|barrier| barrier.is_deliberate)
        && site.inputs.choices.allow_host.is_empty();
    if is_offline || policy.writer(&outside.workdir.join("entry")).is_none() {
        return None;
    }
    let mut folders = outside
        .workdir
        .ancestors()
        .take_while(|folder| !outside.home.starts_with(folder));
    let project = folders
        .find(|folder| outside.exists(&folder.join(".git")))
        .unwrap_or(outside.workdir);
    let name_for = |path: &Path| digest([path.as_os_str().as_encoded_bytes()]);
    if site.inputs.purpose == Purpose::Run {
        return Some(
            site.root
                .join(format!("{CACHE_PREFIX}{}", name_for(project))),
        );
    }
    // Values that a profile saves are the same in every project.
    let owner = if site.passage == Passage::SessionHook {
        project
    } else {
        outside.home
    };
    Some(
        site.abilities
            .scratch
            .as_ref()?
            .join(format!("registry-preflight-{}", name_for(owner))),
    )
}
