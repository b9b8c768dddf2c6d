//! Chooses the folder for a projection, and tells our files in it from the user's.

use std::path::{Path, PathBuf};

use crate::clients;
use crate::model::Control;
use crate::projection::INSIDE;
use crate::sandbox::{RUN_PREFIX, Sandbox};
use crate::scan::Outside;
use crate::text::digest;

/// The start of a file's name while the file is being written.
pub const TEMPORARY_PREFIX: &str = ".registry-preflight-tmp-";
/// The subfolder of the state folder in which `--fix` keeps its records.
pub const RECORDS_FOLDER: &str = "fixes";
/// The subfolder of the state folder in which `--fix` may keep a copy of this program for hooks.
pub const PROGRAM_FOLDER: &str = "program";

/// The subfolder of the state folder that has a folder for each profile that `--fix` has set
/// up.
const PROFILES_FOLDER: &str = "profiles";

/// The folders to advise for `--project`, relative to the home and in order of preference.
const USUAL: [&str; 3] = [
    ".cache/registry-preflight",
    ".local/state/registry-preflight",
    ".registry-preflight",
];

/// The first of the usual folders that the sandbox cannot write to, and that holds only our
/// files.
pub fn usual_dir(outside: &Outside<'_>) -> PathBuf {
    let folders = USUAL.map(|folder| outside.home.join(folder));
    let fit = folders.iter().find(|folder| is_fit(folder, outside));
    fit.unwrap_or(&folders[0]).clone()
}

/// The folder for one profile's saved set-up. Its name is the same on each of the user's machines.
pub fn of_profile(sandbox: &Sandbox, outside: &Outside<'_>) -> PathBuf {
    let profile = sandbox
        .target
        .path
        .as_deref()
        .map(|path| outside.abbreviate(path));
    let digest = digest([profile.unwrap_or_default().as_bytes()]);
    let name = format!("{PROFILES_FOLDER}/{}-{}", sandbox.name, &digest[..6]);
    let folders = [outside.state_root(), outside.home.join(USUAL[2])].map(|root| root.join(&name));
    let mut own = folders
        .iter()
        .filter(|folder| outside.control_of(folder) == Control::User);
    own.next().unwrap_or(&folders[0]).clone()
}

/// Whether `of_profile` gave this folder, for this profile or for another.
pub fn is_of_a_profile(dir: &Path) -> bool {
    dir.parent()
        .is_some_and(|parent| parent.ends_with(PROFILES_FOLDER))
}

pub fn is_fit(dir: &Path, outside: &Outside<'_>) -> bool {
    outside.control_of(dir) == Control::User && !holds_other_files(dir, outside)
}

/// Whether the folder holds anything but our files. Granting such a folder would expose more
/// than the projection.
pub fn holds_other_files(dir: &Path, outside: &Outside<'_>) -> bool {
    let is_ours = |name: &str| {
        let mut files = clients::ALL.iter().flat_map(|spec| spec.files);
        files.any(|file| file.split('/').next() == Some(name))
            || [TEMPORARY_PREFIX, RUN_PREFIX]
                .iter()
                .any(|prefix| name.starts_with(prefix))
            || [
                INSIDE,
                RECORDS_FOLDER,
                PROFILES_FOLDER,
                PROGRAM_FOLDER,
                ".DS_Store",
            ]
            .contains(&name)
    };
    outside.home.starts_with(dir) || !outside.names_in(dir).iter().all(|name| is_ours(name))
}
