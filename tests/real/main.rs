//! Tests real clients in real sandboxes, against registries on loopback. Start them with `tests/real/run`.

#[path = "../support/mod.rs"]
mod support;

mod clients;
mod containers;
mod editors;
mod harmless;
mod installs;
mod lint;
mod logins;
mod omac;
mod online;
mod promises;
mod rig;
mod sandboxes;
mod shells;
mod system;
mod week;
