//! Puts an edited profile and its record on the disk, so that the record covers the profile at every moment.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::record::{Record, Step};
use super::{Rewrite, replace};
use crate::apply::folder::Folder;
use crate::machine::Machine;

impl Rewrite {
    /// Saves the profile and the record. Without changes it leaves the profile alone, and only drops a record that is spent.
    pub fn write(&self, machine: &Machine) -> Result<()> {
        self.save(machine)
            .with_context(|| format!("cannot write {}, which is as it was", self.label))
    }

    fn save(&self, machine: &Machine) -> Result<()> {
        let record = self.record_with(&[]);
        if !self.has_changes() {
            if self.stored.is_some() && record.text()?.is_none() {
                self.store(None)?;
            }
            return Ok(());
        }
        replace::ensure_replaceable(&self.path)?;
        let folder = self.path.parent().context("it is in no folder")?;
        let _lock = lock(folder)?;
        let holds = |path: &Path, bytes: Option<&[u8]>| {
            let now = machine.files.read(path);
            now.is_ok_and(|now| now.as_deref() == bytes)
        };
        let is_unchanged = || holds(&self.path, self.original.as_deref().map(str::as_bytes));
        ensure!(
            is_unchanged() && holds(&self.record_path, self.stored.as_deref().map(str::as_bytes)),
            "something else has just changed it; try again"
        );

        // After a kill either text may be there, so this record has the steps of both.
        let interim = self.record_with(&self.taken_out);
        self.store(interim.text()?.as_deref())
            .context("the record for --undo cannot be saved")?;
        if let Err(error) = self.put_text(&is_unchanged) {
            let _ = self.store(self.stored.as_deref());
            return Err(error);
        }
        if record != interim {
            // The steps that stay after a failure here match nothing, and do no harm.
            let _ = self.store(record.text()?.as_deref());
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
        match text {
            Some(text) => replace::file(&self.record_path, text, &|| true),
            None => Ok(fs::remove_file(&self.record_path)?),
        }
    }
}

/// Keeps other runs of `--fix` out of the folder until the result is dropped.
fn lock(path: &Path) -> Result<Folder> {
    let folder = Folder::open_or_create(path)?;
    ensure!(folder.lock(), "another program has locked its folder");
    Ok(folder)
}
