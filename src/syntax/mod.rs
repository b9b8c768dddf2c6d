//! Parsers. None of their errors carries any of the input.

pub mod gitconfig;
pub mod glob;
pub mod ini;
pub mod jks;
pub mod json;
pub mod netrc;
pub mod npmrc;
pub mod pem;
mod problem;
pub mod properties;
pub mod text;
pub mod toml;
mod tree;
pub mod xml;
pub mod yaml;
pub mod yarnrc;

pub use problem::{Cause, Problem};
pub use tree::{Node, Value};

/// No document may nest deeper.
pub const MAX_DEPTH: usize = 128;

/// A key and its value in a flat file. It may hold a secret, so it has no `Debug`.
pub struct Pair {
    pub line: u32,
    pub key: String,
    pub value: String,
}
