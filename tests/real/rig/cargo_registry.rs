//! Publishes a crate on a `Server`.

use serde_json::json;

use super::archive::{Archive, Packing};
use super::server::Server;

/// Version 1.0.0 of `widget`, in a sparse index at `/index/`.
pub fn publish(server: &Server, needs_token: bool) {
    publish_at(server, "/index", needs_token);
}

pub fn publish_at(server: &Server, index: &str, needs_token: bool) {
    let manifest = "[package]\nname = \"widget\"\nversion = \"1.0.0\"\nedition = \"2021\"\n";
    let archive = Archive::of(
        Packing::Tar,
        &[
            ("widget-1.0.0/Cargo.toml", manifest),
            ("widget-1.0.0/src/lib.rs", ""),
        ],
    );
    let version = json!({"name": "widget", "vers": "1.0.0", "deps": [], "features": {}, "cksum": archive.digest("sha256sum")});
    server.serve(
        &format!("{index}/config.json"),
        json!({"dl": server.url("/crates"), "auth-required": needs_token}).to_string(),
    );
    server.serve(&format!("{index}/wi/dg/widget"), version.to_string());
    server.serve("/crates/widget/1.0.0/download", archive.bytes());
}
