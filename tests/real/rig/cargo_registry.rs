//! Publishes a crate on a `Server`.

use serde_json::json;

use super::archive::{Archive, Packing};
use super::server::Server;

/// Publishes version 1.0.0 of `widget` in a sparse index at `/index/`.
pub fn publish(server: &Server, needs_token: bool) {
    publish_at(server, "/index", needs_token);
}

pub fn publish_at(server: &Server, index: &str, needs_token: bool) {
    server.serve(
        &format!("{index}/config.json"),
        json!({"dl": server.url("/crates"), "auth-required": needs_token}).to_string(),
    );
    publish_crate(server, index, "widget");
}

pub fn publish_crate(server: &Server, index: &str, name: &str) {
    let manifest =
        format!("[package]\nname = \"{name}\"\nversion = \"1.0.0\"\nedition = \"2021\"\n");
    let archive = Archive::of(
        Packing::Tar,
        &[
            (&format!("{name}-1.0.0/Cargo.toml"), &manifest),
            (&format!("{name}-1.0.0/src/lib.rs"), ""),
        ],
    );
    let version = json!({"name": name, "vers": "1.0.0", "deps": [], "features": {}, "cksum": archive.digest("sha256sum")});
    let path = format!("{index}/{}/{}/{name}", &name[..2], &name[2..4]);
    server.serve(&path, version.to_string());
    server.serve(&format!("/crates/{name}/1.0.0/download"), archive.bytes());
}
