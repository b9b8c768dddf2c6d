//! Support for the nono sandbox. Only granted paths are readable, and the kernel checks each path
//! after resolving symlinks.

mod builtin;
mod dialect;
mod hook;
mod keys;
mod launcher;
mod lineage;
mod manifest;
mod policy;
mod routes;
mod rules;
mod schema;

use std::rc::Rc;

pub(super) use self::dialect::{DIALECT, load};
pub(super) use self::launcher::GRAMMAR;
use self::lineage::Lineage;
use self::rules::NonoRules;
use super::Barrier;
use super::words::Words;
use crate::machine::Machine;

/// nono's effective settings for one launch. Implements `Policy` and `Launcher`.
struct Nono {
    machine: Rc<Machine>,
    words: Words,
    lineage: Lineage,
    rules: NonoRules,
    /// Set when `omac start` launches nono. The function returns the barrier for an environment
    /// variable that omac overwrites.
    under_omac: Option<fn(&str) -> Option<Barrier>>,
}
