//! Saves an edited profile and its undo record, in an order that keeps the record valid even if the
//! process is killed halfway.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::record::{Record, Step};
use super::{Rewrite, replace};
use crate::apply::folder::Folder;
use crate::machine::Machine;

impl Rewrite {
    /// Saves the profile and its undo record. The profile is not rewritten if nothing has changed.
    pub fn write(&self, machine: &Machine) -> Result<()> {
        self.save(machine)
            .with_context(|| format!("cannot write {}, so it was left unchanged", self.label))
    }

    /// Checks in advance that the file can be replaced and that its folder is writable.
    pub fn ensure_writable(&self) -> Result<()> {
        replace::ensure_replaceable(&self.path)?;
        let folder = self.path.ancestors().skip(1).find(|folder| folder.exists());
        let can_write = |folder| rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_ok();
        ensure!(
            folder.is_some_and(can_write),
            "the file's folder is read-only"
        );
        Ok(())
    }

    fn save(&self, machine: &Machine) -> Result<()> {
        let record = self.record_with(&[]);
        if !self.has_changes() {
            // Save even an empty record: it shows that this profile is set up, and uses the tokens
            // in the config file.
            return match (self.is_undone, &self.stored) {
                (true, Some(_)) => self.store(None),
                (false, None) => {
                    self.store(Some(&Record::new(&self.path, None, Vec::new()).text()?))
                }
                _ => Ok(()),
            };
        }
        replace::ensure_replaceable(&self.path)?;
        let folder = self
            .path
            .parent()
            .context("the path has no parent folder")?;
        let _lock = lock(folder)?;
        let holds = |path: &Path, text: &Option<String>| match text {
            Some(text) => machine.holds(path, text.as_bytes()),
            None => !machine.files.exists(path),
        };
        let is_unchanged = || holds(&self.path, &self.original);
        ensure!(
            is_unchanged() && holds(self.found_record(), &self.stored),
            "another program has just changed the file. Try again"
        );

        // If the process is killed, either the old or the new profile is on disk, so the interim
        // record covers both.
        let interim = self.record_with(&self.taken_out);
        self.store(Some(&interim.text()?))
            .context("the record for --undo cannot be saved")?;
        if let Err(error) = self.put_text(&is_unchanged) {
            let _ = self.store(self.stored.as_deref());
            return Err(error);
        }
        // Errors are ignored here, because leftover steps match nothing in the profile and are
        // harmless.
        if self.is_undone {
            let _ = self.store(None);
        } else if record != interim {
            let _ = self.store(Some(&record.text()?));
        }
        Ok(())
    }

    fn record_with(&self, older: &[Step]) -> Record {
        let steps = [older, &self.earlier, &self.added.steps].concat();
        let is_ours = !steps.is_empty();
        Record::new(&self.path, self.new_file.clone().filter(|_| is_ours), steps)
    }

    fn put_text(&self, is_unchanged: &dyn Fn() -> bool) -> Result<()> {
        let Some(new_file) = self.new_file.as_ref().filter(|_| self.removes_file()) else {
            return replace::file(&self.path, &self.text, is_unchanged);
        };
        ensure!(
            is_unchanged(),
            "another program has just changed the file. Try again"
        );
        fs::remove_file(&self.path)?;
        // Remove the folders that `--fix` created, because even an empty one would make the sandbox
        // look set up. A folder that now holds other files stays.
        for folder in self.path.ancestors().skip(1).take(new_file.folders) {
            let _ = fs::remove_dir(folder);
        }
        Ok(())
    }

    fn store(&self, text: Option<&str>) -> Result<()> {
        let folder = self
            .record_path
            .parent()
            .context("the path has no parent folder")?;
        let _lock = lock(folder)?;
        if let Some(text) = text {
            replace::file(&self.record_path, text, &|| true)?;
        }
        let own = text.is_none().then_some(&self.record_path);
        for spent in self.moved_record.iter().chain(own) {
            let _ = fs::remove_file(spent);
        }
        Ok(())
    }
}

/// Locks a folder against other runs of `--fix` until the returned handle is dropped.
fn lock(path: &Path) -> Result<Folder> {
    let folder = Folder::open_or_create(path)?;
    ensure!(
        folder.lock(),
        "another program has locked the file's folder. Try again"
    );
    Ok(folder)
}
