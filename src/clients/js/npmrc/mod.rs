//! The npmrc format, which every client here but Berry reads. This module knows the format and its
//! sources, and each client's own module decides which file that client gets.

pub mod keys;

pub mod reader;
pub mod sources;
mod tokens;
pub mod writer;
