//! Replaces a file in one step, so that a kill or a full disk leaves either the old one or the new.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rustix::fs::{Mode, OFlags};

use crate::projection::dir::TEMPORARY_PREFIX;

/// `is_unchanged` is asked at the last moment.
pub(super) fn file(path: &Path, text: &str, is_unchanged: &dyn Fn() -> bool) -> Result<()> {
    let folder = path.parent().context("it is in no folder")?;
    fs::create_dir_all(folder)?;
    let temporary = folder.join(format!("{TEMPORARY_PREFIX}{}", std::process::id()));
    // What a killed run with the same process id left.
    let _ = fs::remove_file(&temporary);
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(
        &temporary,
        flags,
        Mode::RUSR | Mode::WUSR,
    )?);
    let outcome = fill(file, path, text).and_then(|()| {
        ensure!(is_unchanged(), "something else has just changed it");
        Ok(fs::rename(&temporary, path)?)
    });
    if outcome.is_err() {
        let _ = fs::remove_file(&temporary);
    }
    outcome
}

fn fill(mut file: File, path: &Path, text: &str) -> Result<()> {
    file.write_all(text.as_bytes())?;
    if let Ok(old) = fs::metadata(path) {
        let new = file.metadata()?;
        if (new.uid(), new.gid()) != (old.uid(), old.gid()) {
            fchown(&file, Some(old.uid()), Some(old.gid())).context("its owner cannot be kept")?;
        }
        let mode: Permissions = old.permissions();
        file.set_permissions(mode)?;
    }
    Ok(file.sync_all()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_changed_meanwhile_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("profile");
        fs::write(&path, "theirs").unwrap();
        assert!(file(&path, "our longer text", &|| false).is_err());
        assert_eq!(fs::metadata(&path).unwrap().len(), 6);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
