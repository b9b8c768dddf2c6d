//! Replaces a file in one step, so that a kill or a full disk leaves either the old one or the new.
//! The new one has the old one's owner, mode, ACL and other extended attributes.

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
/// Linux's limit for a list of attributes' names, and for each value.
const MOST_ATTRIBUTE_BYTES: usize = 64 * 1024;

/// Refuses a file that its owner has protected, or that a new file cannot stand in for.
pub(super) fn ensure_replaceable(path: &Path) -> Result<()> {
    let Ok(file) = fs::metadata(path) else {
        return Ok(());
    };
    // Root has access to a file whatever its mode.
    let is_writable =
        file.mode() & 0o200 != 0 && rustix::fs::access(path, Access::WRITE_OK).is_ok();
    ensure!(is_writable, "it is read-only");
    ensure!(
        file.nlink() == 1,
        "it has another hard link, which would keep the old text; --dry-run shows the change to make"
    );
    Ok(())
}

/// The caller holds the folder's lock. `is_unchanged` is asked at the last moment.
pub(super) fn file(path: &Path, text: &str, is_unchanged: &dyn Fn() -> bool) -> Result<()> {
    let folder = path.parent().context("it is in no folder")?;
    // The name is always the same, so that a file left by a kill goes at the next run.
    let temporary = folder.join(format!("{TEMPORARY_PREFIX}fix"));
    let _ = fs::remove_file(&temporary);
    let outcome = prepare(&temporary, folder, path, text).and_then(|()| {
        ensure!(is_unchanged(), "something else has just changed it");
        Ok(fs::rename(&temporary, path)?)
    });
    if outcome.is_err() {
        let _ = fs::remove_file(&temporary);
    }
    outcome
}

/// Where the system can, the new file has no name until it is complete, so a kill leaves nothing behind.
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
    // On macOS an ACL is no extended attribute, but a copy carries it.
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
            fchown(file, Some(old.uid()), Some(old.gid())).context("its owner cannot be kept")?;
        }
        copy_attributes(path, file).context("its ACL or another attribute cannot be kept")?;
        file.set_permissions(old.permissions())?;
    }
    Ok(file.sync_all()?)
}

/// A new file may have inherited an ACL from its folder, which goes if the old one lacked it.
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
        // macOS sets that one by itself, and lets no program change it.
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
