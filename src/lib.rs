//! The inside of the `registry-preflight` binary. It is a library so that tests and fuzzers reach
//! it, and is no public API.
//!
//! Each module imports only those before it in this list, and a test says so.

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
