//! A place where a client looks for a file, and how the client comes to look there.

use crate::model::Place;
use std::path::PathBuf;

/// A place where a client looks for a file.
#[derive(Clone)]
pub struct Location {
    pub path: PathBuf,
    pub place: Place,
    pub locator: Option<(&'static str, bool)>,
    pub is_shadowed: bool,
    /// A file that sandboxed code can write gave this path.
    pub is_sandboxs_choice: bool,
    /// The file that gave this path.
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

    /// A place that the project's own files rank at.
    pub fn project(path: PathBuf) -> Self {
        Self::new(path, Place::Workdir)
    }

    /// A place for machine-wide settings.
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
