//! The implementation of the `registry-preflight` binary. It is a library only so that tests and
//! fuzzers can call it, and is not a public API.
//!
//! Each module imports only the modules declared before it here, which `tests/cli/layers.rs`
//! enforces. An audit should start with `secret`, `machine` and `scan`: they decide which code can
//! read a token, and which files are trusted.

#![deny(clippy::disallowed_methods)]

pub mod text;

pub mod syntax;

pub mod secret;

pub mod model;

pub mod machine;

pub mod sandbox;

pub mod scan;

pub mod projection;

pub mod clients;

pub mod plan;

pub mod check;

pub mod report;

pub mod apply;

pub mod cli;
