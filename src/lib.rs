//! The inside of the `registry-preflight` binary. It is a library so that tests and fuzzers reach it, and is no public API.
//!
//! ```text
//! profile ──► sandbox  ──► Policy ─┐
//! $HOME   ──► registry ──► Sources ┴─► plan ──► check ──► report
//!                                        └────► output
//! ```

#![forbid(unsafe_code)]

pub mod analysis;
pub mod check;
pub mod cli;
pub mod machine;
pub mod output;
pub mod plan;
pub mod registry;
pub mod report;
mod run;
pub mod sandbox;
pub mod secret;
pub mod syntax;

pub use run::main;
