//! The folders of `run`. Each is named for its content and never changes, so no launch disturbs another.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use super::folder::{Folder, Occupant, temporary_name};
use crate::machine::Machine;
use crate::projection::dir::{RUN_PREFIX, TEMPORARY_PREFIX};

/// A later format takes another number, and so other folders.
const FORMAT: u8 = 1;
const NAME_BYTES: usize = 12;
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// What a folder holds, by paths in it.
#[derive(Default)]
pub struct Contents<'a> {
    pub files: Vec<StateFile<'a>>,
    pub links: &'a [(String, PathBuf)],
}

pub struct StateFile<'a> {
    pub name: &'a str,
    pub text: &'a str,
    pub is_executable: bool,
}

pub fn root(machine: &Machine) -> PathBuf {
    let named = machine
        .env
        .bytes("XDG_STATE_HOME")
        .map(Path::new)
        .filter(|path| path.is_absolute());
    let state = named.map_or_else(
        || machine.in_home(".local/state"),
        |path| machine.absolute(path),
    );
    state.join("registry-preflight")
}

impl Contents<'_> {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.links.is_empty()
    }

    pub fn folder_name(&self) -> String {
        let mut digest = Sha256::new_with_prefix([FORMAT]);
        let files = self
            .files
            .iter()
            .map(|file| (file.name, file.text.as_bytes()));
        let links = self
            .links
            .iter()
            .map(|(name, target)| (name.as_str(), target.as_os_str().as_encoded_bytes()));
        for (name, content) in files.chain(links) {
            digest.update(format!("{name}\0{}\0", content.len()));
            digest.update(content);
        }
        let hex: String = digest.finalize()[..NAME_BYTES]
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        format!("{RUN_PREFIX}{hex}")
    }

    /// Makes sure that `folder` holds this, marks it as used, and removes the folders that are not.
    pub fn establish(&self, folder: &Path) -> Result<()> {
        self.try_establish(folder)
            .with_context(|| format!("cannot write {}", folder.display()))
    }

    fn try_establish(&self, folder: &Path) -> io::Result<()> {
        let (root_path, name) = (
            folder.parent().unwrap_or(folder),
            folder.file_name().unwrap_or_default().to_string_lossy(),
        );
        let root = Folder::open_or_create(root_path)?;
        root.close_to_others();
        if !self.is_in(&root, &name) {
            root.lock();
            if !self.is_in(&root, &name) {
                self.build(&root, root_path, &name)?;
            }
        }
        root.touch(&name)?;
        remove_unused(&root, root_path);
        Ok(())
    }

    /// The name is no proof: another program may have damaged the folder.
    fn is_in(&self, root: &Folder, name: &str) -> bool {
        let Ok(Some(folder)) = root.child(name) else {
            return false;
        };
        let has_file = |file: &StateFile<'_>| {
            let found = folder.occupant(file.name, file.text.len() + 1);
            matches!(found, Ok(Occupant::File { head, .. }) if head == file.text.as_bytes())
        };
        let has_link = |(name, target): &(String, PathBuf)| matches!(folder.occupant(name, 0), Ok(Occupant::Link(found)) if found == *target);
        self.files.iter().all(has_file) && self.links.iter().all(has_link)
    }

    fn build(&self, root: &Folder, root_path: &Path, name: &str) -> io::Result<()> {
        let temporary = temporary_name(0);
        let built = self.fill(&root.create_child(&temporary)?).and_then(|()| {
            let _ = fs::remove_dir_all(root_path.join(name));
            root.rename(&temporary, name)
        });
        if built.is_err() {
            let _ = fs::remove_dir_all(root_path.join(temporary));
        }
        built
    }

    fn fill(&self, folder: &Folder) -> io::Result<()> {
        for file in &self.files {
            folder.create_file(file.name, file.text, file.is_executable)?;
        }
        for (name, target) in self.links {
            folder.create_link(name, target)?;
        }
        Ok(())
    }
}

fn remove_unused(root: &Folder, root_path: &Path) {
    let is_ours = |name: &String| {
        let is_digest = |hex: &str| {
            hex.len() == 2 * NAME_BYTES && hex.bytes().all(|digit| digit.is_ascii_hexdigit())
        };
        name.strip_prefix(RUN_PREFIX).is_some_and(is_digest) || name.starts_with(TEMPORARY_PREFIX)
    };
    for name in root.names().unwrap_or_default().into_iter().filter(is_ours) {
        let path = root_path.join(name);
        let used = fs::symlink_metadata(&path).and_then(|found| found.modified());
        if used.is_ok_and(|used| used + KEPT_FOR < SystemTime::now()) {
            // A failure only leaves it for the next launch.
            let _ = fs::remove_dir_all(path);
        }
    }
}
