//! The real file system.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Dir, Mode, OFlags};

use super::paths::below;
use super::{Files, MAX_FILE_BYTES};
use crate::syntax::{Cause, Problem};

const MAX_LINK_HOPS: u32 = 40;

#[derive(Default)]
pub struct Disk {
    /// For each real folder and name that was looked at, its target if it is a symlink.
    links: RefCell<BTreeMap<OsString, Option<PathBuf>>>,
    /// No part of it is a symlink, and the next path mostly starts as it does.
    last_resolved: RefCell<PathBuf>,
}

impl Disk {
    fn resolve_within(&self, mut real: PathBuf, path: &Path, hops_left: &mut u32) -> PathBuf {
        for name in path.as_os_str().as_bytes().split(|&byte| byte == b'/') {
            match name {
                b"" | b"." => continue,
                b".." => _ = real.pop(),
                _ => real.push(OsStr::from_bytes(name)),
            }
            if let Some(target) = self.link_at(&real).filter(|_| *hops_left > 0) {
                *hops_left -= 1;
                real.pop();
                real = self.resolve_within(if target.is_absolute() { "/".into() } else { real }, &target, hops_left);
            }
        }
        real
    }

    fn link_at(&self, path: &Path) -> Option<PathBuf> {
        let mut links = self.links.borrow_mut();
        match links.get(path.as_os_str()) {
            Some(known) => known.clone(),
            None => links.entry(path.into()).or_insert(fs::read_link(path).ok()).clone(),
        }
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        let own = fs::symlink_metadata(path)?;
        if own.is_symlink() {
            return fs::metadata(path);
        }
        self.links.borrow_mut().insert(path.into(), None);
        Ok(own)
    }

    /// Looks before it opens, since opening a device or a FIFO has effects of its own.
    fn open_regular(&self, path: &Path) -> Result<Option<(File, u64)>, Problem> {
        let metadata = match self.metadata(path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
            other => other?,
        };
        let kind = match metadata.file_type() {
            kind if kind.is_file() => {
                // NONBLOCK, in case a FIFO has taken the file's place since the look.
                let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC | OFlags::NOCTTY;
                let file = rustix::fs::open(path, flags, Mode::empty()).map_err(io::Error::from)?;
                return Ok(Some((file.into(), metadata.len())));
            }
            kind if kind.is_dir() => "folder",
            kind if kind.is_fifo() => "FIFO",
            kind if kind.is_socket() => "socket",
            _ => "device",
        };
        Err(Cause::NotAFile(kind).into())
    }
}

impl Files for Disk {
    fn read(&self, path: &Path) -> Result<Option<Vec<u8>>, Problem> {
        let Some((file, size)) = self.open_regular(path)? else { return Ok(None) };
        read_limited(file, size).map(Some)
    }

    fn head(&self, path: &Path, bytes: usize) -> Option<Vec<u8>> {
        let mut head = Vec::with_capacity(bytes);
        self.open_regular(path).ok()??.0.take(bytes as u64).read_to_end(&mut head).ok()?;
        Some(head)
    }

    fn list(&self, folder: &Path) -> Vec<String> {
        let mut names = rustix::fs::open(folder, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())
            .and_then(names_in)
            .unwrap_or_default();
        names.sort_unstable();
        names
    }

    fn resolve(&self, path: &Path) -> PathBuf {
        let mut last = self.last_resolved.borrow_mut();
        let (start, rest) = last
            .ancestors()
            .filter(|known| known.is_absolute())
            .find_map(|known| Some((known, below(known, path)?)))
            .unwrap_or((Path::new("/"), path));
        let real = self.resolve_within(start.to_owned(), rest, &mut { MAX_LINK_HOPS });
        last.clone_from(&real);
        real
    }
}

/// The UTF-8 names in an open folder. The standard library's reader would allocate 32 KiB.
pub fn names_in(folder: OwnedFd) -> rustix::io::Result<Vec<String>> {
    let names = Dir::new(folder)?.flatten().filter_map(|entry| entry.file_name().to_str().ok().map(str::to_owned));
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
    if bytes.len() as u64 > MAX_FILE_BYTES { Err(Cause::TooLarge.into()) } else { Ok(bytes) }
}
