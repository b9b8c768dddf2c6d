//! The npmrc format, which every JavaScript client except Yarn Berry reads. This module handles the
//! format and its sources. Each client's own module decides which projected file that client gets.

pub mod keys;

pub mod reader;
pub mod sources;
mod tokens;
pub mod writer;
