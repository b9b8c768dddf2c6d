//! The real file system.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::FileTypeExt;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use super::{Files, MAX_FILE_BYTES};
use crate::syntax::{Cause, Problem};

const MAX_LINK_HOPS: u32 = 40;

#[derive(Default)]
pub struct Disk {
    resolved: RefCell<HashMap<OsString, PathBuf>>,
}

impl Disk {
    fn resolve_within(&self, path: &Path, hops_left: &mut u32) -> PathBuf {
        if let Some(known) = self.resolved.borrow().get(path.as_os_str()) {
            return known.clone();
        }
        let Some(parent) = path.parent() else { return path.to_owned() };
        let mut real = self.resolve_within(parent, hops_left);
        match path.components().next_back() {
            Some(Component::Normal(name)) => real.push(name),
            Some(Component::ParentDir) => _ = real.pop(),
            _ => {}
        }
        if *hops_left > 0
            && let Ok(target) = fs::read_link(&real)
        {
            *hops_left -= 1;
            real.pop();
            real = self.resolve_within(&real.join(target), hops_left);
        }
        self.resolved.borrow_mut().insert(path.as_os_str().to_owned(), real.clone());
        real
    }
}

impl Files for Disk {
    fn read(&self, path: &Path) -> Result<Option<Vec<u8>>, Problem> {
        let Some((file, size)) = open_regular(path)? else { return Ok(None) };
        read_limited(file, size).map(Some)
    }

    fn head(&self, path: &Path, bytes: usize) -> Option<Vec<u8>> {
        let mut head = Vec::with_capacity(bytes);
        open_regular(path).ok()??.0.take(bytes as u64).read_to_end(&mut head).ok()?;
        Some(head)
    }

    fn list(&self, folder: &Path) -> Vec<String> {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort_unstable();
        names
    }

    fn resolve(&self, path: &Path) -> PathBuf {
        self.resolve_within(path, &mut { MAX_LINK_HOPS })
    }
}

/// Reads a stream to its end, unless it is over the size limit.
pub fn read_limited(reader: impl Read, expected_size: u64) -> Result<Vec<u8>, Problem> {
    if expected_size > MAX_FILE_BYTES {
        return Err(Cause::TooLarge.into());
    }
    let mut bytes = Vec::with_capacity(expected_size as usize + 1);
    reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES { Err(Cause::TooLarge.into()) } else { Ok(bytes) }
}

/// Looks before it opens, since opening a device or a FIFO has effects of its own.
fn open_regular(path: &Path) -> Result<Option<(File, u64)>, Problem> {
    let metadata = match fs::metadata(path) {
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
