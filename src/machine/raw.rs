//! Unrestricted access to file contents and environment variable values.
//!
//! Guarantee: a Rust file must import one of these traits to call its methods, and
//! `tests/cli/layers.rs` lists the files that may. All other code uses the narrow methods of
//! `Machine`, `Files` and `Environment`.

use std::ffi::OsStr;
use std::io::Read;
use std::path::Path;

use super::files::ReadPermit;
use super::{Environment, Files};
use crate::secret::template::Variables;
use crate::syntax::{Cause, Problem};

/// The size limit for a registry config file or a profile.
const MAX_FILE_BYTES: u64 = 16 * 1024 * 1024;

/// The initial buffer size. Most files are smaller, so one system call reads them.
const USUAL_BYTES: usize = 8192;

/// Reads the contents of any file, including files that hold secrets.
pub trait RawFiles {
    /// Returns the contents of a regular file, or `None` if the path does not exist.
    fn read(&self, path: &Path) -> Result<Option<Vec<u8>>, Problem>;
    /// Returns at most the first `bytes` bytes of a file, or `None` on any failure.
    fn head(&self, path: &Path, bytes: usize) -> Option<Vec<u8>>;
}

impl RawFiles for dyn Files {
    fn read(&self, path: &Path) -> Result<Option<Vec<u8>>, Problem> {
        let file = self.open(path, ReadPermit(()))?;
        file.map(read_limited).transpose()
    }

    fn head(&self, path: &Path, bytes: usize) -> Option<Vec<u8>> {
        let file = self.open(path, ReadPermit(())).ok()??;
        let mut head = Vec::with_capacity(USUAL_BYTES);
        file.take(bytes as u64).read_to_end(&mut head).ok()?;
        Some(head)
    }
}

/// Reads the value of any environment variable, including variables that hold secrets.
pub trait RawVariables {
    /// The variable's value, or `None` if it is unset or empty.
    fn get(&self, name: &str) -> Option<&str>;
    /// The variable's value even if it is empty, or `None` if it is unset.
    fn raw(&self, name: &str) -> Option<&str>;
    /// The exact bytes of a non-empty variable, for a path or a value that is passed on to another
    /// program.
    fn bytes(&self, name: &str) -> Option<&OsStr>;
    /// The names and values of the non-empty variables, in the order of the process environment.
    fn iter(&self) -> impl Iterator<Item = (&str, &str)>;
    /// The variables as a lookup table for expanding references such as `${NAME}`.
    fn for_templates(&self) -> &dyn Variables;
}

impl RawVariables for Environment {
    fn get(&self, name: &str) -> Option<&str> {
        self.raw(name).filter(|value| !value.is_empty())
    }

    fn raw(&self, name: &str) -> Option<&str> {
        self.0.value(name)
    }

    fn bytes(&self, name: &str) -> Option<&OsStr> {
        let value = self.0.get(name)?;
        (!value.bytes.is_empty()).then_some(&value.bytes)
    }

    fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.names().map(|name| (name, self.0[name].text.as_str()))
    }

    fn for_templates(&self) -> &dyn Variables {
        &self.0
    }
}

/// Reads a file that the user named, which may be a pipe. Returns its contents and whether it is a
/// regular file.
#[expect(clippy::disallowed_methods, reason = "the user chose the file")]
pub fn read_named(path: &Path) -> Result<(Vec<u8>, bool), Problem> {
    let file = std::fs::File::open(path)?;
    let is_regular = file.metadata()?.is_file();
    Ok((read_limited(file)?, is_regular))
}

/// Reads a stream to its end, and fails if it exceeds `MAX_FILE_BYTES`.
pub fn read_limited(reader: impl Read) -> Result<Vec<u8>, Problem> {
    let mut bytes = Vec::with_capacity(USUAL_BYTES);
    reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Cause::TooLarge.into());
    }
    Ok(bytes)
}
