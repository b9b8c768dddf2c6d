//! nono: nothing is readable but what is granted, and the kernel checks real paths.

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

struct Nono {
    machine: Rc<Machine>,
    words: Words,
    lineage: Lineage,
    rules: NonoRules,
    /// Set where `omac start` launches nono. It gives the barrier to a variable that omac overwrites.
    under_omac: Option<fn(&str) -> Option<Barrier>>,
}
