//! Parsers for the config file formats. Their errors never quote the input, because it may hold
//! secrets.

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

/// The maximum nesting depth of a parsed document.
pub const MAX_DEPTH: usize = 128;

/// A key and its value in a flat file. It may hold a secret, so it has no `Debug`.
pub struct Pair {
    pub line: u32,
    pub key: String,
    pub value: String,
}
