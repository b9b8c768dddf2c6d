//! Hides a file by hiding its whole folder. This makes the file appear missing, which helps clients
//! that abort on a file they cannot open.

use std::path::{Path, PathBuf};

use super::{Edit, Sandbox};

/// The most entries that a folder may have to be hidden whole. A larger folder is unlikely to
/// belong to one client.
const MOST_NEIGHBOURS: usize = 32;

/// A file or subfolder that must stay accessible when the folder containing it is hidden.
pub struct Neighbour {
    pub path: PathBuf,
    pub is_written: bool,
}

impl Sandbox {
    /// Returns the edits that hide the folder containing `file` but keep the `kept` entries
    /// accessible. Returns `None` if the sandbox cannot do that, or if the folder is shared by more
    /// than one client.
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

    /// Whether additions to the profile can hide the folder containing `file` while keeping its
    /// other entries accessible.
    pub fn can_hide_with_folder(&self, file: &Path) -> bool {
        let edits = self.hiding_among_neighbours(file, &[]);
        edits.is_some_and(|edits| edits.iter().all(Edit::is_addition))
    }

    /// Returns the edits that hide the folder containing `file` but keep its currently readable
    /// entries accessible, except those in `hidden`.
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
            // A writable entry stays visible anyway. Granting a settings file by name would opt it
            // in, whatever secrets it later holds, so settings files are hidden and projected
            // instead.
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
