//! Hides a file along with its folder. A client that stops at a file that it cannot open goes on when the file is missing.

use std::path::{Path, PathBuf};

use super::{Edit, Policy};
use crate::machine::Machine;

/// A folder with more entries is no single client's.
const MOST_NEIGHBOURS: usize = 32;

/// An entry of the folder that has to stay in view.
pub struct Neighbour {
    pub path: PathBuf,
    pub is_written: bool,
}

/// The entries beside the file that the sandbox can read now, less those that are to be hidden too.
fn neighbours(
    policy: &dyn Policy,
    machine: &Machine,
    file: &Path,
    hidden: &[PathBuf],
) -> Option<Vec<Neighbour>> {
    let folder = file.parent()?;
    let names = machine.files.list(folder);
    if names.len() > MOST_NEIGHBOURS {
        return None;
    }
    let mut neighbours = Vec::new();
    for path in names.iter().map(|name| folder.join(name)) {
        let stays = path != file && !hidden.contains(&path) && policy.file(&path, &path).is_none();
        // A grant to write shows it in any case.
        if stays && policy.writer(&path).is_none() {
            // A grant that names a file would opt it in, whatever it comes to hold. Hidden, it is projected.
            if is_settings(&path) {
                continue;
            }
            neighbours.push(Neighbour {
                path,
                is_written: false,
            });
        }
    }
    Some(neighbours)
}

fn is_settings(path: &Path) -> bool {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    ["config", "credentials", "settings"]
        .iter()
        .any(|word| name.contains(word))
}

/// Hides the file, and keeps in view what lies beside it now.
pub(super) fn among_neighbours(
    policy: &dyn Policy,
    machine: &Machine,
    file: &Path,
    hidden: &[PathBuf],
    is_needless: &dyn Fn(&Edit) -> bool,
) -> Option<Vec<Edit>> {
    let mut edits = with_folder(
        policy,
        machine,
        file,
        &neighbours(policy, machine, file, hidden)?,
    )?;
    edits.retain(|edit| !is_needless(edit));
    edits.iter().all(Edit::is_addition).then_some(edits)
}

/// None where the sandbox cannot do it, or the folder is more than one client's.
pub(super) fn with_folder(
    policy: &dyn Policy,
    machine: &Machine,
    file: &Path,
    kept: &[Neighbour],
) -> Option<Vec<Edit>> {
    let folder = file.parent()?;
    let is_shared = [
        &machine.workdir,
        &machine.in_home(".config"),
        &machine.in_home(".local/share"),
    ]
    .iter()
    .any(|place| place.starts_with(folder));
    let is_link = machine.files.resolve(file).parent() != Some(&machine.files.resolve(folder));
    if is_shared || is_link || !folder.starts_with(&machine.home) {
        return None;
    }
    let exposure = policy.exposure(folder)?;
    let only_denies =
        exposure.closing.iter().any(Edit::is_addition) && policy.can_hide_folder(folder);
    if exposure.is_unconfined || !only_denies {
        return None;
    }
    let mut edits = exposure.closing;
    for Neighbour { path, is_written } in kept {
        edits.extend(policy.reopening(path, *is_written)?);
    }
    Some(edits)
}
