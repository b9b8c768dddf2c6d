//! Replaces a file atomically, so that a killed process or a full disk leaves either the old file
//! or the new one. The new file keeps the old one's owner, mode, ACL and other extended attributes.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rustix::fs::{Access, AtFlags, CWD, Mode, OFlags, XattrFlags};
use rustix::io::Errno;

use crate::plan::dir::TEMPORARY_PREFIX;

const PRIVATE: Mode = Mode::RUSR.union(Mode::WUSR);
/// Linux's size limit for a file's list of extended attribute names, and for each attribute's
/// value.
const MOST_ATTRIBUTE_BYTES: usize = 64 * 1024;

/// Fails if the file is read-only, or has another hard link that a rename would leave with the old
/// content.
pub(super) fn ensure_replaceable(path: &Path) -> Result<()> {
    let Ok(file) = fs::metadata(path) else {
        return Ok(());
    };
    // Check the mode as well, because `access` always succeeds for root.
    let is_writable =
        file.mode() & 0o200 != 0 && rustix::fs::access(path, Access::WRITE_OK).is_ok();
    ensure!(is_writable, "the file is read-only");
    ensure!(
        file.nlink() == 1,
        "the file has another hard link, which would keep the old content. Use --dry-run to see the change, and make it by hand"
    );
    Ok(())
}

/// Atomically replaces the file at `path` with `text`, provided that `is_unchanged` returns true
/// just before the rename. The caller must hold the folder's lock.
pub(super) fn file(path: &Path, text: &str, is_unchanged: &dyn Fn() -> bool) -> Result<()> {
    let folder = path.parent().context("the path has no parent folder")?;
    // The name is fixed, so that the next run removes a file left by a killed one.
    let temporary = folder.join(format!("{TEMPORARY_PREFIX}fix"));
    let _ = fs::remove_file(&temporary);
    let outcome = prepare(&temporary, folder, path, text).and_then(|()| {
        ensure!(
            is_unchanged(),
            "another program has just changed the file. Try again"
        );
        Ok(fs::rename(&temporary, path)?)
    });
    if outcome.is_err() {
        let _ = fs::remove_file(&temporary);
    }
    outcome
}

/// Writes the new content to `temporary`. On Linux the file has no name until it is complete, so a
/// killed process leaves nothing behind.
fn prepare(temporary: &Path, folder: &Path, path: &Path, text: &str) -> Result<()> {
    let old = fs::symlink_metadata(path).ok().filter(Metadata::is_file);
    if let Some(file) = unnamed_file_in(folder) {
        fill(&file, text, path, old)?;
        let handle = format!("/proc/self/fd/{}", file.as_raw_fd());
        let flags = AtFlags::SYMLINK_FOLLOW;
        return Ok(rustix::fs::linkat(CWD, handle, CWD, temporary, flags)?);
    }
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(temporary, flags, PRIVATE)?);
    // On macOS an ACL is not an extended attribute, but copying the file preserves it.
    if cfg!(target_os = "macos") && old.is_some() {
        fs::copy(path, temporary)?;
        file.set_len(0)?;
    }
    fill(&file, text, path, old)
}

#[cfg(target_os = "linux")]
fn unnamed_file_in(folder: &Path) -> Option<File> {
    let flags = OFlags::WRONLY | OFlags::TMPFILE | OFlags::CLOEXEC;
    Some(rustix::fs::open(folder, flags, PRIVATE).ok()?.into())
}

#[cfg(not(target_os = "linux"))]
fn unnamed_file_in(_: &Path) -> Option<File> {
    None
}

fn fill(mut file: &File, text: &str, path: &Path, old: Option<Metadata>) -> Result<()> {
    file.write_all(text.as_bytes())?;
    if let Some(old) = old {
        let new = file.metadata()?;
        if (new.uid(), new.gid()) != (old.uid(), old.gid()) {
            fchown(file, Some(old.uid()), Some(old.gid()))
                .context("the file's owner cannot be preserved")?;
        }
        copy_attributes(path, file)
            .context("the file's ACL or extended attributes cannot be preserved")?;
        file.set_permissions(old.permissions())?;
    }
    Ok(file.sync_all()?)
}

/// Gives `new` exactly the extended attributes of the file at `path`. This also removes an ACL that
/// `new` inherited from its folder, if the old file had none.
fn copy_attributes(path: &Path, new: &File) -> Result<()> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let old = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let (wanted, present) = (attributes(&old)?, attributes(new)?);
    for name in present.keys().filter(|name| !wanted.contains_key(*name)) {
        rustix::fs::fremovexattr(new, &name[..])?;
    }
    for (name, value) in &wanted {
        if present.get(name) != Some(value) {
            rustix::fs::fsetxattr(new, &name[..], value, XattrFlags::empty())?;
        }
    }
    Ok(())
}

fn attributes(file: &File) -> Result<BTreeMap<Vec<u8>, Vec<u8>>> {
    let mut names = vec![0_u8; MOST_ATTRIBUTE_BYTES];
    let length = match rustix::fs::flistxattr(file, &mut names[..]) {
        Err(Errno::NOTSUP) => 0,
        length => length?,
    };
    let mut attributes = BTreeMap::new();
    for name in names[..length].split(|&byte| byte == 0) {
        // macOS sets `com.apple.provenance` itself, and no program may change it.
        if !name.is_empty() && name != b"com.apple.provenance" {
            let mut value = vec![0_u8; MOST_ATTRIBUTE_BYTES];
            let length = rustix::fs::fgetxattr(file, name, &mut value[..])?;
            value.truncate(length);
            attributes.insert(name.to_vec(), value);
        }
    }
    Ok(attributes)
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
