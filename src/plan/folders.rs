//! Where a plan's projection goes.

use std::path::PathBuf;

use super::Site;
use crate::projection::{Part, Projection};
use crate::sandbox::{RUN_PREFIX, folder_name};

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
