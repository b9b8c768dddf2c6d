//! Read-only access to the real file system.
//!
//! Guarantee: a path that names a device, socket or FIFO is refused, so reading a config file
//! cannot hang on one.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustix::fs::{Mode, OFlags};

use super::files::{Files, ReadPermit, Trail};
use crate::syntax::{Cause, Problem};

/// Limits on the cache of resolved paths: its entries, and the length and symlink count of each. A
/// project's config files can name any number of paths, of any length, through any number of
/// symlinks.
const MAX_CACHED_PATHS: usize = 4096;
const MAX_CACHED_PATH_BYTES: usize = 1024;
const MAX_CACHED_SYMLINKS: usize = 4;

/// The implementation of `Files` that reads the real file system.
#[derive(Default)]
pub struct Disk {
    /// Each path is resolved once, so the sandbox's rules and the trust check see the same
    /// symlinks. They ask about the same few folders hundreds of times.
    trails: RefCell<HashMap<OsString, Rc<Trail>>>,
}

impl Files for Disk {
    /// Opens a regular file. The file type is checked first, because opening a device or a FIFO has
    /// side effects.
    fn open(&self, path: &Path, _: ReadPermit) -> Result<Option<Box<dyn Read + '_>>, Problem> {
        let is_missing = |kind| matches!(kind, ErrorKind::NotFound | ErrorKind::NotADirectory);
        let kind = match fs::metadata(path) {
            Err(error) if is_missing(error.kind()) => return Ok(None),
            metadata => metadata?.file_type(),
        };
        if !kind.is_file() {
            return Err(Cause::NotAFile(name_of(kind)).into());
        }
        // NONBLOCK, in case the file was replaced by a FIFO after the check above.
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC | OFlags::NOCTTY;
        let file = rustix::fs::open(path, flags, Mode::empty()).map_err(io::Error::from)?;
        Ok(Some(Box::new(File::from(file))))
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

    /// Resolves a path like `Trail::of`, but reuses the cached result for its parent folder.
    fn trail(&self, path: &Path) -> Rc<Trail> {
        if let Some(known) = self.trails.borrow().get(path.as_os_str()) {
            return known.clone();
        }
        let is_short = path.as_os_str().len() <= MAX_CACHED_PATH_BYTES;
        let (Some(folder), Some(name), true) = (path.parent(), path.file_name(), is_short) else {
            return Trail::of(path, self).into();
        };
        let trail = Rc::new(Trail::clone(&self.trail(folder)).then(name.as_ref(), self));
        let mut trails = self.trails.borrow_mut();
        if trails.len() < MAX_CACHED_PATHS && trail.links.len() <= MAX_CACHED_SYMLINKS {
            trails.insert(path.into(), trail.clone());
        }
        trail
    }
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

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn cached_and_uncached_resolution_agree() {
        let root = tempfile::tempdir().unwrap();
        let at = |path: &str| root.path().join(path);
        fs::create_dir_all(at("real/inner")).unwrap();
        symlink("real/inner", at("link")).unwrap();
        symlink(at("link"), at("real/back")).unwrap();
        symlink("loop", at("loop")).unwrap();

        let disk = Disk::default();
        let paths = [
            "link",
            "link/file",
            "link/../back/file",
            "real/back/.",
            "loop/a/b",
            "none/../link",
        ];
        for path in [paths, paths].concat() {
            assert_eq!(
                disk.resolve(&at(path)),
                Trail::of(&at(path), &disk).end,
                "{path}"
            );
        }
        let inner = fs::canonicalize(at("real/inner")).unwrap();
        assert_eq!(disk.resolve(&at("link/../back/file")), inner.join("file"));
    }
}
