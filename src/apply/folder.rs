//! An open folder. Every operation is relative to it and follows no symlink, so a sandbox that can write it gains nothing.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;

const FOLDER: OFlags = OFlags::RDONLY
    .union(OFlags::DIRECTORY)
    .union(OFlags::CLOEXEC);
const READ_ONLY: Mode = Mode::from_raw_mode(0o444);

pub struct Folder(OwnedFd);

pub enum Occupant {
    Nothing,
    /// The start of a regular file.
    File {
        head: Vec<u8>,
        is_read_only: bool,
    },
    Link(PathBuf),
    Other,
}

impl Folder {
    /// The path itself may lead through symlinks: it is the user's choice.
    pub fn open_or_create(path: &Path) -> io::Result<Self> {
        let open = || fs::open(path, FOLDER, Mode::empty()).map(Self);
        match open() {
            Err(Errno::NOENT) => std::fs::create_dir_all(path).and_then(|()| Ok(open()?)),
            opened => Ok(opened?),
        }
    }

    /// `None` when nothing has the name. Anything but a real folder is an error.
    pub fn child(&self, name: &str) -> io::Result<Option<Self>> {
        match fs::openat(&self.0, name, FOLDER | OFlags::NOFOLLOW, Mode::empty()) {
            Err(Errno::NOENT) => Ok(None),
            opened => Ok(Some(Self(opened?))),
        }
    }

    pub fn create_child(&self, name: &str) -> io::Result<Self> {
        match fs::mkdirat(&self.0, name, Mode::from_raw_mode(0o755)) {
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

    pub fn occupant(&self, name: &str, bytes: usize) -> io::Result<Occupant> {
        let look = || -> io::Result<Occupant> {
            let status = fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?;
            Ok(match FileType::from_raw_mode(status.st_mode) {
                FileType::Symlink => Occupant::Link(
                    OsString::from_vec(fs::readlinkat(&self.0, name, Vec::new())?.into_bytes())
                        .into(),
                ),
                FileType::RegularFile => {
                    let flags =
                        OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
                    let bytes = bytes.min(status.st_size as usize);
                    let mut head = Vec::with_capacity(bytes);
                    File::from(fs::openat(&self.0, name, flags, Mode::empty())?)
                        .take(bytes as u64)
                        .read_to_end(&mut head)?;
                    Occupant::File {
                        head,
                        is_read_only: status.st_mode & 0o222 == 0,
                    }
                }
                _ => Occupant::Other,
            })
        };
        look().or_else(|error| {
            if error.kind() == io::ErrorKind::NotFound {
                Ok(Occupant::Nothing)
            } else {
                Err(error)
            }
        })
    }

    /// Creates a read-only file whose content is on the disk when this returns. On failure there is no such file.
    pub fn create_file(&self, name: &str, content: &str) -> io::Result<()> {
        let flags =
            OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let mut file = File::from(fs::openat(&self.0, name, flags, READ_ONLY)?);
        let written = file
            .write_all(content.as_bytes())
            .and_then(|()| Ok(fs::fchmod(&file, READ_ONLY)?))
            .and_then(|()| file.sync_data());
        written.inspect_err(|_| self.remove(name))
    }

    pub fn create_link(&self, name: &str, target: &Path) -> io::Result<()> {
        Ok(fs::symlinkat(target, &self.0, name)?)
    }

    pub fn rename(&self, name: &str, folder: &Self, new_name: &str) -> io::Result<()> {
        Ok(fs::renameat(&self.0, name, &folder.0, new_name)?)
    }

    /// For what is of no use any more, so a failure changes nothing.
    pub fn remove(&self, name: &str) {
        let _ = self.try_remove(name);
    }

    pub fn try_remove(&self, name: &str) -> io::Result<()> {
        match fs::unlinkat(&self.0, name, AtFlags::empty()) {
            Ok(()) | Err(Errno::NOENT) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    pub fn remove_if_empty(&self, name: &str) {
        let _ = fs::unlinkat(&self.0, name, AtFlags::REMOVEDIR);
    }

    /// Takes turns with other runs until the folder is closed. The sandbox could hold the lock too, so the wait is short.
    pub fn lock(&self) -> bool {
        const ATTEMPTS: u32 = 1500;
        (0..ATTEMPTS).find_map(|_| {
            match fs::flock(&self.0, fs::FlockOperation::NonBlockingLockExclusive) {
                Err(Errno::WOULDBLOCK) => {
                    std::thread::sleep(std::time::Duration::from_millis(2));
                    None
                }
                outcome => Some(outcome.is_ok()),
            }
        }) == Some(true)
    }
}
