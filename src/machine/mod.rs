//! What a run knows of the computer: the home, the workdir, variables and files.

mod disk;
mod environment;
mod links;
mod memory;
pub mod paths;

use std::path::{Path, PathBuf};

pub use disk::{Disk, names_in, read_limited};
pub use environment::{Environment, is_variable_name};
pub use memory::Memory;

use crate::syntax::Problem;

/// No registry file or profile may be larger.
pub const MAX_FILE_BYTES: u64 = 16 * 1024 * 1024;

/// Stands for `/etc` when looking for machine-wide registry files.
pub const ETC_VARIABLE: &str = "REGISTRY_PREFLIGHT_ETC";

/// Read-only access to a file system.
pub trait Files {
    /// The content of a regular file, or `None` when nothing is there.
    fn read(&self, path: &Path) -> Result<Option<Vec<u8>>, Problem>;
    /// Like `read`, but only the first bytes, and `None` on any failure.
    fn head(&self, path: &Path, bytes: usize) -> Option<Vec<u8>>;
    fn is_file(&self, path: &Path) -> bool;
    /// The sorted names in one folder.
    fn list(&self, folder: &Path) -> Vec<String>;
    /// The path with every symlink followed, as far as it exists.
    fn resolve(&self, path: &Path) -> PathBuf;
    /// Says that these regular files are now in the folder, which may have been missing before.
    fn note_written(&self, _folder: &Path, _files: &[&str]) {}
}

pub struct Machine {
    pub home: PathBuf,
    pub workdir: PathBuf,
    pub env: Environment,
    pub files: Box<dyn Files>,
    pub is_macos: bool,
    pub is_root: bool,
}

impl Machine {
    pub fn in_home(&self, relative: &str) -> PathBuf {
        paths::join(&self.home, relative)
    }

    pub fn in_etc(&self, relative: &str) -> PathBuf {
        paths::join(
            Path::new(self.env.get(ETC_VARIABLE).unwrap_or("/etc")),
            relative,
        )
    }

    /// Expands a leading `~`, and makes the path absolute against the workdir.
    pub fn absolute(&self, path: &str) -> PathBuf {
        match path.strip_prefix('~') {
            Some("") => self.home.clone(),
            Some(rest) if rest.starts_with('/') => {
                paths::clean(&self.in_home(rest.trim_start_matches('/')))
            }
            None if path.starts_with('/') => paths::clean(Path::new(path)),
            _ => paths::clean(&self.workdir.join(path)),
        }
    }

    /// The path that a variable names, or the given place in the home.
    pub fn path_from(&self, variable: &str, default: &str) -> PathBuf {
        self.env
            .get(variable)
            .map_or_else(|| self.in_home(default), |path| self.absolute(path))
    }

    /// The path as people write it, with `~` for the home.
    pub fn abbreviate(&self, path: &Path) -> String {
        match paths::below(&self.home, path).map(paths::text) {
            Some(rest) if rest.is_empty() => "~".to_owned(),
            Some(rest) if self.home.as_os_str() != "/" => ["~/", &rest].concat(),
            _ => paths::text(path).into_owned(),
        }
    }
}
