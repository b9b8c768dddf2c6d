//! Finds and reads the sources, and decides which of them are trusted.
//!
//! Guarantee: the raw text of a source is seen only by this module and the clients' readers that it
//! calls. Later stages get checked values and opaque `Secret`s.

mod collector;
mod copies;
mod dependencies;
mod downloads;
mod finder;
mod inventory;
mod link;
mod location;
mod outside;
mod places;
mod programs;
mod project;
mod reader;
mod seal;
mod trust;
mod visibility;

pub use crate::machine::PROJECTED_MARK;
pub use collector::{ANY_SWITCH, Allowed, Collector, keys_of};
pub use finder::Scan;
pub use inventory::{Finder, Inventory, Search, usual_places};
pub use location::Location;
pub use outside::Outside;
pub use project::Project;
pub use reader::Reader;
pub use trust::Trust;
pub use visibility::Visibility;
