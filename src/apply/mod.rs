//! The side effects that carry out a plan: writing generated files, editing profiles, updating the
//! caller's environment variables, and running the `--verify` and `--online` checks.

pub mod earlier_run;

pub mod fix;
mod folder;
pub mod hook_program;
pub mod launcher;
pub mod online;
pub mod session;
pub mod state;
pub mod verify;
pub mod writer;
