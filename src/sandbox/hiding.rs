//! Hides a file along with its folder. A client that stops at a file that it cannot open goes on when the file is missing.

use std::path::{Path, PathBuf};

use super::{Edit, Sandbox};

/// A folder with more entries is no single client's.
const MOST_NEIGHBOURS: usize = 32;

/// An entry of the folder that has to stay in view.
pub struct Neighbour {
    pub path: PathBuf,
    pub is_written: bool,
}

impl Sandbox {
    /// The edits that hide the file's folder, and keep these entries of the folder in view. None
    /// where the sandbox cannot do it, or the folder is more than one client's.
    pub fn hiding_with_folder(&self, file: &Path, kept: &[Neighbour]) -> Option<Vec<Edit>> {
        let (machine, folder) = (&self.machine, file.parent()?);
        let shared = [".config", ".local/share"].map(|name| machine.in_home(name));
        let mut shared = shared.iter().chain([&machine.workdir]);
        let is_shared = shared.any(|place| place.starts_with(folder));
        let is_link = machine.files.resolve(file).parent() != Some(&machine.files.resolve(folder));
        if is_shared || is_link || !folder.starts_with(&machine.home) {
            return None;
        }
        let exposure = self.policy.exposure(folder)?;
        let mut edits = exposure.closing;
        let only_denies =
            edits.iter().any(Edit::is_addition) && self.policy.can_hide_folder(folder);
        if exposure.is_unconfined || !only_denies {
            return None;
        }
        for Neighbour { path, is_written } in kept {
            edits.extend(self.policy.reopening(path, *is_written)?);
        }
        Some(edits)
    }

    /// Whether the file can be hidden along with its folder, while what lies beside it stays in view.
    pub fn can_hide_with_folder(&self, file: &Path) -> bool {
        let edits = self.hiding_among_neighbours(file, &[]);
        edits.is_some_and(|edits| edits.iter().all(Edit::is_addition))
    }

    /// The edits that hide the file's folder, and keep in view the entries that the sandbox can read
    /// there now, less those that are to be `hidden` too.
    pub(super) fn hiding_among_neighbours(
        &self,
        file: &Path,
        hidden: &[PathBuf],
    ) -> Option<Vec<Edit>> {
        let (policy, folder) = (&self.policy, file.parent()?);
        let names = self.machine.files.list(folder);
        if names.len() > MOST_NEIGHBOURS {
            return None;
        }
        let mut kept = Vec::new();
        for path in names.iter().map(|name| folder.join(name)) {
            let stays =
                path != file && !hidden.contains(&path) && policy.file(&path, &path).is_none();
            // A grant to write shows it in any case. A grant that names a settings file would opt
            // that file in, whatever it comes to hold, so such a file is hidden and projected.
            if stays && policy.writer(&path).is_none() && !is_settings(&path) {
                let is_written = false;
                kept.push(Neighbour { path, is_written });
            }
        }
        self.hiding_with_folder(file, &kept)
    }
}

fn is_settings(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let has = |word| name.to_lowercase().contains(word);
    has("config") || has("credentials") || has("settings")
}
