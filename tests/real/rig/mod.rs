//! Shared fixtures for the real tests: registries, sandboxes and scratch homes.

pub mod archive;
pub mod bubblewrap;
pub mod cargo_registry;
pub mod daemon;
pub mod git_host;
pub mod go_proxy;
pub mod npm_registry;
pub mod python_index;
pub mod sandboxes;
pub mod server;
pub mod stage;
pub mod tls;
pub mod user;

use std::path::PathBuf;

use crate::support::Home;

/// The made-up token in the home's config files. `FORWARDED_TOKEN` is the one that is passed into the
/// sandbox.
pub const FILE_TOKEN: &str = "SECRETinTheHomeFile";
pub const FORWARDED_TOKEN: &str = "SECRETforwarded";

/// The folder in which `tests/real/install` put a tool.
pub fn tool(name: &str) -> PathBuf {
    let tools = std::env::var_os("REAL_TOOLS").expect("start these tests with tests/real/run");
    let folder = PathBuf::from(tools).join(name);
    assert!(
        folder.is_dir(),
        "{name} is not installed: run tests/real/install"
    );
    folder
}

/// A scratch home with these tools on its `PATH`, on a machine that has no network but loopback.
pub fn home_with(tools: &[&str]) -> Home {
    let devices = std::fs::read_to_string("/proc/net/route").unwrap();
    assert!(
        devices.lines().count() <= 1,
        "there is a network: start these tests with tests/real/run"
    );
    let folders: Vec<String> = tools
        .iter()
        .map(|name| format!("{}/bin:", tool(name).display()))
        .collect();
    let mut home = Home::new();
    home.set("PATH", &(folders.concat() + "/usr/bin:/bin"))
        .set("LANG", "C.UTF-8");
    home
}
