//! The real file system.

#![expect(clippy::disallowed_methods, reason = "the one place that reads files")]

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use super::{Files, MAX_FILE_BYTES, Trail};
use crate::syntax::{Cause, Problem};

/// A project's settings can name any number of paths, of any length.
const MOST_PLACES: usize = 4096;
const LONGEST_PLACE: usize = 1024;

#[derive(Default)]
pub struct Disk {
    /// What `resolve` has found at each place. The sandbox's rules ask about the same few folders hundreds of times.
    /// Whether a path is trusted is never taken from here.
    links: RefCell<HashMap<OsString, Option<PathBuf>>>,
}

impl Files for Disk {
    fn read(&self, path: &Path) -> Result<Option<Vec<u8>>, Problem> {
        open_regular(path)?.map(read_limited).transpose()
    }

    fn head(&self, path: &Path, bytes: usize) -> Option<Vec<u8>> {
        let file = open_regular(path).ok()??;
        let mut head = Vec::new();
        file.take(bytes as u64).read_to_end(&mut head).ok()?;
        Some(head)
    }

    fn is_file(&self, path: &Path) -> bool {
        path.is_file()
    }

    fn exists(&self, path: &Path) -> bool {
        path.exists()
    }

    fn list(&self, folder: &Path) -> Vec<String> {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut names: Vec<String> = entries
            .filter_map(|entry| entry.file_name().into_string().ok())
            .collect();
        names.sort_unstable();
        names
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        fs::read_link(path).ok()
    }

    fn resolve(&self, path: &Path) -> PathBuf {
        let link_target = |place: &Path| {
            let mut links = self.links.borrow_mut();
            if let Some(known) = links.get(place.as_os_str()) {
                return known.clone();
            }
            let target = self.link_target(place);
            if links.len() < MOST_PLACES && place.as_os_str().len() <= LONGEST_PLACE {
                links.insert(place.into(), target.clone());
            }
            target
        };
        Trail::by(path, &link_target).end
    }
}

/// Looks before it opens, since opening a device or a FIFO has effects of its own.
fn open_regular(path: &Path) -> Result<Option<File>, Problem> {
    let kind = match fs::metadata(path) {
        Ok(metadata) => metadata.file_type(),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        Err(error) => return Err(error.into()),
    };
    if !kind.is_file() {
        return Err(Cause::NotAFile(name_of(kind)).into());
    }
    // NONBLOCK, in case a FIFO has taken the file's place since the look.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC | OFlags::NOCTTY;
    let file = rustix::fs::open(path, flags, Mode::empty()).map_err(io::Error::from)?;
    Ok(Some(file.into()))
}

fn name_of(kind: fs::FileType) -> &'static str {
    if kind.is_dir() {
        "folder"
    } else if kind.is_fifo() {
        "FIFO"
    } else if kind.is_socket() {
        "socket"
    } else {
        "device"
    }
}

/// Reads a file that the user named, which may be a pipe. Says too whether it is a regular file.
pub fn read_named(path: &Path) -> Result<(Vec<u8>, bool), Problem> {
    let file = File::open(path)?;
    let is_regular = file.metadata()?.is_file();
    Ok((read_limited(file)?, is_regular))
}

/// Reads a stream to its end, unless it is over the size limit.
pub fn read_limited(reader: impl Read) -> Result<Vec<u8>, Problem> {
    let mut bytes = Vec::new();
    reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Cause::TooLarge.into());
    }
    Ok(bytes)
}
