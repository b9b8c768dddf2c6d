//! The only way to the content of any file and to the value of any variable.
//!
//! A file must import one of these traits to call its methods. `tests/cli/layers.rs` lists the
//! files that may. All other code uses the narrow methods of `Machine`, `Files` and `Environment`.

use std::ffi::OsStr;
use std::io::Read;
use std::path::Path;

use super::files::ReadPermit;
use super::{Environment, Files};
use crate::secret::template::Variables;
use crate::syntax::{Cause, Problem};

/// No registry file or profile may be larger.
const MAX_FILE_BYTES: u64 = 16 * 1024 * 1024;

/// Most files are smaller, so one call reads them.
const USUAL_BYTES: usize = 8192;

/// Reads any file.
pub trait RawFiles {
    /// The content of a regular file, or `None` when nothing is there.
    fn read(&self, path: &Path) -> Result<Option<Vec<u8>>, Problem>;
    /// Like `read`, but only the first bytes, and `None` on any failure.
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

/// Reads any variable.
pub trait RawVariables {
    /// The value, unless the variable is unset or empty.
    fn get(&self, name: &str) -> Option<&str>;
    /// The value, even if it is empty.
    fn raw(&self, name: &str) -> Option<&str>;
    /// As `get`, with every byte as it is: for a path, or for a value that is passed on.
    fn bytes(&self, name: &str) -> Option<&OsStr>;
    /// The variables that are not empty, in the process's own order.
    fn iter(&self) -> impl Iterator<Item = (&str, &str)>;
    /// The variables in the form that fills in a reference such as `${NAME}`.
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

/// Reads a file that the user named, which may be a pipe. Says too whether it is a regular file.
#[expect(clippy::disallowed_methods, reason = "the user chose the file")]
pub fn read_named(path: &Path) -> Result<(Vec<u8>, bool), Problem> {
    let file = std::fs::File::open(path)?;
    let is_regular = file.metadata()?.is_file();
    Ok((read_limited(file)?, is_regular))
}

/// Reads a stream to its end, unless it is over the size limit.
pub fn read_limited(reader: impl Read) -> Result<Vec<u8>, Problem> {
    let mut bytes = Vec::with_capacity(USUAL_BYTES);
    reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Cause::TooLarge.into());
    }
    Ok(bytes)
}
