//! The edges that change something: files in `DIR`, the caller's variables, and the launch.

pub mod earlier_run;

pub mod fix;
mod folder;
pub mod launcher;
pub mod online;
pub mod session;
pub mod state;
pub mod verify;
pub mod writer;
