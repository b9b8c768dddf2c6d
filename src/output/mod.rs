//! The edges that change something: files in `DIR`, the caller's shell, and the command after `--`.

pub mod exec;
mod folder;
pub mod shell;
pub mod verify;
pub mod writer;
