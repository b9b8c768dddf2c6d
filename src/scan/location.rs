//! Config file locations. Each records who chose its path, so that a path chosen by sandboxed code
//! is never trusted.

use crate::model::Place;
use std::path::PathBuf;

/// A path at which a client looks for a config file, and how the client arrives at that path.
#[derive(Clone)]
pub struct Location {
    pub path: PathBuf,
    pub place: Place,
    /// The environment variable that can relocate the file, and whether it has done so.
    pub locator: Option<(&'static str, bool)>,
    /// Whether the client ignores this file in favour of another.
    pub is_shadowed: bool,
    /// Whether the path came from a file that sandboxed code can write.
    pub is_sandboxs_choice: bool,
    /// The config file that named this path, if any.
    pub named_in: Option<PathBuf>,
}

impl Location {
    pub fn new(path: PathBuf, place: Place) -> Self {
        Self {
            path,
            place,
            locator: None,
            is_shadowed: false,
            is_sandboxs_choice: false,
            named_in: None,
        }
    }

    /// A location with the precedence of a project-level file.
    pub fn project(path: PathBuf) -> Self {
        Self::new(path, Place::Workdir)
    }

    /// A location for system-wide settings.
    pub fn system(path: impl Into<PathBuf>) -> Self {
        Self::new(path.into(), Place::System)
    }

    /// Records that the client looks here because this variable is set.
    pub fn moved_by(mut self, variable: &'static str) -> Self {
        self.locator = Some((variable, true));
        self
    }

    pub fn join(&self, relative: &str) -> Self {
        Self {
            path: self.path.join(relative),
            ..self.clone()
        }
    }

    pub fn shadowed_if(mut self, is_shadowed: bool) -> Self {
        self.is_shadowed |= is_shadowed;
        self
    }
}
