//! Puts an edited profile and its record on the disk, so that the record covers the profile at every moment.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::record::{Record, Step};
use super::{Rewrite, replace};
use crate::apply::folder::Folder;
use crate::machine::Machine;

impl Rewrite {
    /// Saves the profile and the record. Without changes it leaves the profile alone.
    pub fn write(&self, machine: &Machine) -> Result<()> {
        self.save(machine)
            .with_context(|| format!("cannot write {}, which is as it was", self.label))
    }

    /// Why `write` would fail, as far as that can be told beforehand.
    pub fn ensure_writable(&self) -> Result<()> {
        replace::ensure_replaceable(&self.path)?;
        let folder = self.path.ancestors().skip(1).find(|folder| folder.exists());
        let can_write = |folder| rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_ok();
        ensure!(folder.is_some_and(can_write), "its folder is read-only");
        Ok(())
    }

    fn save(&self, machine: &Machine) -> Result<()> {
        let record = self.record_with(&[]);
        if !self.has_changes() {
            // Even an empty record shows that this profile is set up, and uses the config file's tokens.
            return match (self.is_undone, &self.stored) {
                (true, Some(_)) => self.store(None),
                (false, None) => {
                    self.store(Some(&Record::new(&self.path, None, Vec::new()).text()?))
                }
                _ => Ok(()),
            };
        }
        replace::ensure_replaceable(&self.path)?;
        let folder = self.path.parent().context("it is in no folder")?;
        let _lock = lock(folder)?;
        let holds = |path: &Path, text: &Option<String>| match text {
            Some(text) => machine.holds(path, text.as_bytes()),
            None => !machine.files.exists(path),
        };
        let is_unchanged = || holds(&self.path, &self.original);
        ensure!(
            is_unchanged() && holds(self.found_record(), &self.stored),
            "something else has just changed it; try again"
        );

        // After a kill either text may be there, so this record has the steps of both.
        let interim = self.record_with(&self.taken_out);
        self.store(Some(&interim.text()?))
            .context("the record for --undo cannot be saved")?;
        if let Err(error) = self.put_text(&is_unchanged) {
            let _ = self.store(self.stored.as_deref());
            return Err(error);
        }
        // The steps that stay after a failure here match nothing, and do no harm.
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
        ensure!(is_unchanged(), "something else has just changed it");
        fs::remove_file(&self.path)?;
        // An empty folder would still tell which sandbox is in use. One that has gained a file stays.
        for folder in self.path.ancestors().skip(1).take(new_file.folders) {
            let _ = fs::remove_dir(folder);
        }
        Ok(())
    }

    fn store(&self, text: Option<&str>) -> Result<()> {
        let folder = self.record_path.parent().context("it is in no folder")?;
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

/// Keeps other runs of `--fix` out of the folder until the result is dropped.
fn lock(path: &Path) -> Result<Folder> {
    let folder = Folder::open_or_create(path)?;
    ensure!(folder.lock(), "another program has locked its folder");
    Ok(folder)
}
