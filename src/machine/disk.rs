//! The real file system.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::{self, Dir, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;

use super::links::Links;
use super::paths::parent;
use super::{Files, MAX_FILE_BYTES};
use crate::syntax::{Cause, Problem};

#[derive(Default)]
pub struct Disk(RefCell<Links>);

impl Disk {
    /// Most files that are looked for are not there, and a missing folder answers for all of its own.
    fn status(&self, path: &Path) -> rustix::io::Result<Stat> {
        let mut links = self.0.borrow_mut();
        if parent(path).is_some_and(|folder| links.is_missing(folder)) {
            return Err(Errno::NOENT);
        }
        let own = fs::lstat(path)?;
        if FileType::from_raw_mode(own.st_mode).is_symlink() {
            return fs::stat(path);
        }
        links.note_no_link(path);
        Ok(own)
    }

    /// Looks before it opens, since opening a device or a FIFO has effects of its own.
    fn open_regular(&self, path: &Path) -> Result<Option<(File, u64)>, Problem> {
        let status = match self.status(path) {
            Err(Errno::NOENT | Errno::NOTDIR) => return Ok(None),
            other => other.map_err(io::Error::from)?,
        };
        let kind = match FileType::from_raw_mode(status.st_mode) {
            FileType::RegularFile => {
                // NONBLOCK, in case a FIFO has taken the file's place since the look.
                let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC | OFlags::NOCTTY;
                let file = fs::open(path, flags, Mode::empty()).map_err(io::Error::from)?;
                return Ok(Some((file.into(), status.st_size as u64)));
            }
            FileType::Directory => "folder",
            FileType::Fifo => "FIFO",
            FileType::Socket => "socket",
            _ => "device",
        };
        Err(Cause::NotAFile(kind).into())
    }
}

impl Files for Disk {
    fn read(&self, path: &Path) -> Result<Option<Vec<u8>>, Problem> {
        let Some((file, size)) = self.open_regular(path)? else {
            return Ok(None);
        };
        read_limited(file, size).map(Some)
    }

    fn head(&self, path: &Path, bytes: usize) -> Option<Vec<u8>> {
        let mut head = Vec::with_capacity(bytes);
        self.open_regular(path)
            .ok()??
            .0
            .take(bytes as u64)
            .read_to_end(&mut head)
            .ok()?;
        Some(head)
    }

    fn is_file(&self, path: &Path) -> bool {
        self.status(path)
            .is_ok_and(|status| FileType::from_raw_mode(status.st_mode).is_file())
    }

    fn list(&self, folder: &Path) -> Vec<String> {
        let opened = fs::open(folder, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty());
        let mut names = opened.and_then(names_in).unwrap_or_default();
        names.sort_unstable();
        names
    }

    fn resolve(&self, path: &Path) -> PathBuf {
        self.0.borrow_mut().resolve(path)
    }

    fn note_written(&self, folder: &Path, files: &[&str]) {
        let mut links = self.0.borrow_mut();
        links.forget_missing();
        let folder = links.resolve(folder);
        for file in files {
            let mut path = folder.clone();
            for name in file.split(['/']) {
                path.push(name);
                links.note_no_link(&path);
            }
        }
    }
}

/// The UTF-8 names in an open folder. The standard library's reader would allocate 32 KiB.
pub fn names_in(folder: OwnedFd) -> rustix::io::Result<Vec<String>> {
    let names = Dir::new(folder)?
        .flatten()
        .filter_map(|entry| entry.file_name().to_str().ok().map(str::to_owned));
    Ok(names.filter(|name| name != "." && name != "..").collect())
}

/// Reads a stream to its end, unless it is over the size limit.
pub fn read_limited(mut reader: impl Read, expected_size: u64) -> Result<Vec<u8>, Problem> {
    if expected_size > MAX_FILE_BYTES {
        return Err(Cause::TooLarge.into());
    }
    let mut bytes = vec![0; expected_size as usize + 1];
    let first = reader.read(&mut bytes)?;
    bytes.truncate(first);
    // A file that gave just what it was said to hold needs no second read.
    if first > 0 && first as u64 != expected_size {
        reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    }
    if bytes.len() as u64 > MAX_FILE_BYTES {
        Err(Cause::TooLarge.into())
    } else {
        Ok(bytes)
    }
}
