//! The model of the omac sandbox (oh-my-agentic-coder). Only granted paths are visible inside it,
//! and each grant is a bind mount.

mod dialect;
mod files;
mod folders;
mod keys;
mod later;
mod launcher;
mod network;
mod provenance;
mod start;
mod unconfined;
mod variables;

use std::path::Path;

pub(super) use self::dialect::DIALECT;
use self::files::OmacFiles;
pub(super) use self::keys::SHARED_KEYS;
use self::network::OmacNetwork;
use self::variables::OmacVariables;
use super::words::Words;
use super::{Barrier, Exposure, Policy, Rule, UngrantedOverride};
use crate::secret::Host;

/// An omac sandbox, as configured by its profile and command line.
struct Omac {
    files: OmacFiles,
    variables: OmacVariables,
    network: OmacNetwork,
    /// The arguments of `omac sandbox run`, whether the user typed them or `omac start` generates
    /// them.
    words: Words,
    /// Whether the sandbox is launched through `omac start` rather than `omac sandbox run`.
    is_started: bool,
}

impl Policy for Omac {
    fn file(&self, path: &Path, grant: &Path) -> Option<Barrier> {
        self.files.barrier(path, grant)
    }

    fn exposure(&self, path: &Path) -> Option<Exposure> {
        self.files.exposure(path)
    }

    fn writer(&self, path: &Path) -> Option<Rule> {
        self.files.writer(path)
    }

    fn variable(&self, name: &str) -> Option<Barrier> {
        self.variables.barrier(name)
    }

    fn export(&self, name: &str, value: &str) -> Option<Barrier> {
        self.variables.export(name, value)
    }

    fn host(&self, host: &Host) -> Option<Barrier> {
        self.network.barrier(host)
    }

    fn ungranted_override(&self, path: &Path) -> Option<UngrantedOverride> {
        self.files.ungranted_override(path)
    }
}
