//! The tool's view of the computer: the home folder, the workdir, environment variables and files.
//!
//! Guarantee: arbitrary file contents, which may be secrets, are available only through the traits
//! in `raw`. The same holds for variable values, except that `path_in` and `path_from` return any
//! variable's value as a path. The other methods answer narrow questions.

mod disk;
mod environment;
mod files;

mod memory;
mod programs;
pub mod raw;
mod repository;

use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use disk::Disk;
pub use environment::Environment;
pub use files::Files;
pub use memory::Memory;
pub use programs::Programs;

pub use raw::read_limited;

use self::raw::{RawFiles, RawVariables};

use crate::text::paths;

/// The environment variable that replaces `/etc` in the search for system-wide registry files.
pub const ETC_VARIABLE: &str = "REGISTRY_PREFLIGHT_ETC";

/// The environment variable that makes the tool evaluate the sandbox as if on `macos` or `linux`.
pub const PLATFORM_VARIABLE: &str = "REGISTRY_PREFLIGHT_PLATFORM";

/// The text that identifies a projected file. It is in the file's first line, or in the second
/// after `#!/bin/sh`.
pub const PROJECTED_MARK: &str = "Written by registry-preflight as ";

/// The computer that the tool runs on. Files and environment variables are reached through this
/// value, so that tests can replace them.
#[derive(Clone)]
pub struct Machine {
    pub home: PathBuf,
    pub workdir: PathBuf,
    /// The real workdir, if `workdir` is the imaginary empty project of `for_any_project`. The real
    /// workdir stays untrusted.
    pub real_workdir: Option<PathBuf>,
    pub env: Environment,
    pub files: Rc<dyn Files>,
    pub is_macos: bool,
    pub is_root: bool,
    pub programs: Programs,
}

impl Machine {
    pub fn in_home(&self, relative: &str) -> PathBuf {
        self.home.join(relative)
    }

    pub fn in_etc(&self, relative: &str) -> PathBuf {
        let etc = self.env.bytes(ETC_VARIABLE).unwrap_or("/etc".as_ref());
        Path::new(etc).join(relative)
    }

    /// Expands a leading `~`, and makes the path absolute against the workdir.
    pub fn absolute(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        match path.as_os_str().as_encoded_bytes() {
            [b'~'] | [b'~', b'/', ..] => paths::joined(&self.home, path.components().skip(1)),
            _ => paths::joined(&self.workdir, path.components()),
        }
    }

    /// The absolute path in an environment variable, or `None` if the variable is unset or empty.
    pub fn path_in(&self, variable: &str) -> Option<PathBuf> {
        self.env.bytes(variable).map(|path| self.absolute(path))
    }

    /// The path in an environment variable, or else `default` relative to the home folder.
    pub fn path_from(&self, variable: &str, default: &str) -> PathBuf {
        self.path_in(variable)
            .unwrap_or_else(|| self.in_home(default))
    }

    /// Returns the text of a file that this tool projected, which holds no secret. Returns `None`
    /// for any other file.
    pub fn own_file(&self, path: &Path) -> Option<String> {
        let text = String::from_utf8(self.files.read(path).ok()??).ok()?;
        let is_own = text
            .lines()
            .take(2)
            .any(|line| line.contains(PROJECTED_MARK));
        is_own.then_some(text)
    }

    /// Whether the first mebibyte of a file contains `text`, a string that the tool itself
    /// supplies.
    pub fn mentions(&self, path: &Path, text: &str) -> bool {
        let head = self.files.head(path, 1024 * 1024);
        String::from_utf8_lossy(&head.unwrap_or_default()).contains(text)
    }

    /// Whether a file holds exactly these bytes.
    pub fn holds(&self, path: &Path, content: &[u8]) -> bool {
        self.files.head(path, content.len() + 1).as_deref() == Some(content)
    }

    /// The folder in which the tool keeps the folders of `run` and the records of `--fix`.
    pub fn state_root(&self) -> PathBuf {
        let named = self
            .env
            .bytes("XDG_STATE_HOME")
            .map(Path::new)
            .filter(|path| path.is_absolute());
        let state = named.map_or_else(|| self.in_home(".local/state"), |path| self.absolute(path));
        state.join("registry-preflight")
    }

    /// The current user's login shell, according to the passwd file.
    pub fn login_shell(&self) -> Option<PathBuf> {
        let files = [self.in_etc("passwd"), "/etc/passwd".into()];
        let bytes = files.iter().find_map(|file| self.files.read(file).ok()?)?;
        let user = rustix::process::getuid().as_raw().to_string();
        let accounts = String::from_utf8_lossy(&bytes);
        let account = accounts
            .lines()
            .find(|line| line.split(':').nth(2) == Some(&user))?;
        account.split(':').nth(6).map(PathBuf::from)
    }

    /// A copy of this machine with the same home and workdir but no files or variables, for
    /// checking a profile in isolation.
    pub fn emptied(&self) -> Self {
        Self {
            home: self.home.clone(),
            workdir: self.workdir.clone(),
            real_workdir: None,
            env: Environment::default(),
            files: Rc::new(Memory::default()),
            programs: Programs::default(),
            ..*self
        }
    }

    /// A copy of this machine whose workdir is an imaginary empty project, for planning changes
    /// that are saved for all projects.
    pub fn for_any_project(&self) -> Self {
        Self {
            workdir: self.in_home("any-project"),
            real_workdir: Some(self.real_workdir.as_ref().unwrap_or(&self.workdir).clone()),
            env: self.env.clone(),
            files: self.files.clone(),
            ..self.emptied()
        }
    }

    /// Formats a path for display, with `~` for the home folder.
    pub fn abbreviate(&self, path: &Path) -> String {
        paths::abbreviate(&self.home, path)
    }
}
