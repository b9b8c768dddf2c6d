//! The edges that change something: files in `DIR`, the caller's variables, and the launch.

pub mod earlier_run;
pub mod exec;
pub mod fix;
mod folder;
pub mod login;
pub mod run;
mod state;
mod token_command;
pub mod verify;
pub mod writer;
