//! File operations relative to an open folder. They never follow symlinks, so sandboxed code that
//! can write to the folder cannot redirect them elsewhere.

use std::ffi::OsString;
use std::fs::{DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::fs::{self, AtFlags, FileType, FlockOperation, Mode, OFlags, Timespec, Timestamps};
use rustix::io::Errno;

use crate::plan::dir::TEMPORARY_PREFIX;

const FOLDER: OFlags = OFlags::RDONLY
    .union(OFlags::DIRECTORY)
    .union(OFlags::CLOEXEC);
const READ_ONLY: Mode = Mode::from_raw_mode(0o444);
const EXECUTABLE: Mode = Mode::from_raw_mode(0o555);
const OPEN: Mode = Mode::from_raw_mode(0o755);
const LOCK_ATTEMPTS: u32 = 1500;
const LOCK_PAUSE: Duration = Duration::from_millis(2);

/// An open directory handle, below which files are read and written without following symlinks.
pub struct Folder(OwnedFd);

/// What exists at a path inside a [`Folder`].
pub enum Occupant {
    Nothing,
    /// A regular file, with its first bytes in `head`.
    File {
        head: Vec<u8>,
        is_read_only: bool,
    },
    Link(PathBuf),
    Other,
}

/// Returns a name for a temporary file that no other run of the tool uses.
pub fn temporary_name(index: usize) -> String {
    let now = SystemTime::now().duration_since(UNIX_EPOCH);
    let (process, nanos) = (std::process::id(), now.unwrap_or_default().subsec_nanos());
    format!("{TEMPORARY_PREFIX}{process}-{nanos}-{index}")
}

impl Folder {
    /// Opens the folder, creating it with mode 0700 if it is missing. Symlinks in `path` itself are
    /// followed, because the caller has already checked them.
    pub fn open_or_create(path: &Path) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        Ok(Self(fs::open(path, FOLDER, Mode::empty())?))
    }

    /// Sets mode 0755 on this folder and on the subfolders that lead to `paths`, whatever the
    /// umask, so that a container's user can read them. A folder that belongs to another user is
    /// left unchanged.
    pub fn open_to_readers<'a>(&self, paths: impl IntoIterator<Item = &'a str>) {
        if fs::fstat(&self.0).is_ok_and(|status| Mode::from_raw_mode(status.st_mode) != OPEN) {
            let _ = fs::fchmod(&self.0, OPEN);
        }
        for (first, rest) in paths.into_iter().filter_map(|path| path.split_once('/')) {
            if let Ok(Some(child)) = self.child(first) {
                child.open_to_readers([rest]);
            }
        }
    }

    pub fn close_to_others(&self) {
        let _ = fs::fchmod(&self.0, Mode::RWXU);
    }

    /// Sets the access and modification times of the entry `name` to now.
    pub fn touch(&self, name: &str) -> io::Result<()> {
        let now = Timespec {
            tv_sec: 0,
            tv_nsec: fs::UTIME_NOW,
        };
        let times = Timestamps {
            last_access: now,
            last_modification: now,
        };
        fs::utimensat(&self.0, name, &times, AtFlags::SYMLINK_NOFOLLOW)?;
        Ok(())
    }

    /// Opens the subfolder `name`, or returns `None` if it does not exist. A symlink or a file of
    /// that name is an error.
    pub fn child(&self, name: &str) -> io::Result<Option<Self>> {
        match fs::openat(&self.0, name, FOLDER | OFlags::NOFOLLOW, Mode::empty()) {
            Err(Errno::NOENT) => Ok(None),
            opened => Ok(Some(Self(opened?))),
        }
    }

    pub fn create_child(&self, name: &str) -> io::Result<Self> {
        match fs::mkdirat(&self.0, name, Mode::RWXU) {
            Ok(()) | Err(Errno::EXIST) => self.child(name)?.ok_or_else(|| Errno::NOENT.into()),
            Err(error) => Err(error.into()),
        }
    }

    pub fn names(&self) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in fs::Dir::read_from(&self.0)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if name != "." && name != ".." {
                names.push(name);
            }
        }
        Ok(names)
    }

    /// Returns what exists at a path below this folder. At most `bytes` bytes of a file are read.
    pub fn occupant(&self, path: &str, bytes: usize) -> io::Result<Occupant> {
        if let Some((first, rest)) = path.split_once('/') {
            return match self.child(first)? {
                Some(child) => child.occupant(rest, bytes),
                None => Ok(Occupant::Nothing),
            };
        }
        match self.look(path, bytes) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Occupant::Nothing),
            found => found,
        }
    }

    fn look(&self, name: &str, bytes: usize) -> io::Result<Occupant> {
        let status = fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?;
        match FileType::from_raw_mode(status.st_mode) {
            FileType::Symlink => {
                let target = fs::readlinkat(&self.0, name, Vec::new())?;
                Ok(Occupant::Link(
                    OsString::from_vec(target.into_bytes()).into(),
                ))
            }
            FileType::RegularFile => {
                let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
                let file = File::from(fs::openat(&self.0, name, flags, Mode::empty())?);
                let mut head = Vec::with_capacity(bytes);
                file.take(bytes as u64).read_to_end(&mut head)?;
                Ok(Occupant::File {
                    head,
                    is_read_only: status.st_mode & 0o222 == 0,
                })
            }
            _ => Ok(Occupant::Other),
        }
    }

    /// Creates a read-only file, and flushes its content to disk before returning.
    pub fn create_file(&self, path: &str, content: &str, is_executable: bool) -> io::Result<()> {
        if let Some((first, rest)) = path.split_once('/') {
            return self
                .create_child(first)?
                .create_file(rest, content, is_executable);
        }
        crate::secret::ensure_no_token(content)?;
        let mode = if is_executable { EXECUTABLE } else { READ_ONLY };
        let flags =
            OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let mut file = File::from(fs::openat(&self.0, path, flags, mode)?);
        file.write_all(content.as_bytes())?;
        fs::fchmod(&file, mode)?;
        file.sync_data()
    }

    pub fn create_link(&self, path: &str, target: &Path) -> io::Result<()> {
        match path.split_once('/') {
            Some((first, rest)) => self.create_child(first)?.create_link(rest, target),
            None => Ok(fs::symlinkat(target, &self.0, path)?),
        }
    }

    /// Moves the entry `name` to `path`, which is relative to this folder. Missing subfolders are
    /// created.
    pub fn rename(&self, name: &str, path: &str) -> io::Result<()> {
        self.move_into(name, self, path)
    }

    fn move_into(&self, name: &str, folder: &Self, path: &str) -> io::Result<()> {
        match path.split_once('/') {
            Some((first, rest)) => self.move_into(name, &folder.create_child(first)?, rest),
            None => Ok(fs::renameat(&self.0, name, &folder.0, path)?),
        }
    }

    /// Removes a file or a symlink, and any subfolders that become empty as a result.
    pub fn remove(&self, path: &str) -> io::Result<()> {
        let Some((first, rest)) = path.split_once('/') else {
            return match fs::unlinkat(&self.0, path, AtFlags::empty()) {
                Ok(()) | Err(Errno::NOENT) => Ok(()),
                Err(error) => Err(error.into()),
            };
        };
        if let Some(child) = self.child(first)? {
            child.remove(rest)?;
            let _ = fs::unlinkat(&self.0, first, AtFlags::REMOVEDIR);
        }
        Ok(())
    }

    /// Takes an exclusive lock against other runs of the tool, which lasts until the folder is
    /// closed. Returns whether it succeeded. The wait is limited to a few seconds, because
    /// sandboxed code could hold the lock forever.
    pub fn lock(&self) -> bool {
        for _ in 0..LOCK_ATTEMPTS {
            match fs::flock(&self.0, FlockOperation::NonBlockingLockExclusive) {
                Err(Errno::WOULDBLOCK) => std::thread::sleep(LOCK_PAUSE),
                outcome => return outcome.is_ok(),
            }
        }
        false
    }
}
