//! Publishes an npm package on a `Server`.

use std::process::Command;

use serde_json::json;

use super::server::Server;
use crate::support::{Home, Run};

/// Version 1.0.0 of `name`, in the registry at `base`, which ends in `/`.
pub fn publish(server: &Server, base: &str, name: &str) {
    let mut scratch = Home::new();
    scratch.file("~/package/package.json", &json!({"name": name, "version": "1.0.0"}).to_string());
    scratch.file("~/package/index.js", "module.exports = 'private';\n");
    Run::of(Command::new("tar").args(["czf", "package.tgz", "package"]).current_dir(scratch.path("~"))).exits(0);
    let shasum = Run::of(Command::new("sha1sum").arg(scratch.path("~/package.tgz"))).stdout[..40].to_owned();
    let tarball = format!("{base}{name}/-/{}-1.0.0.tgz", name.rsplit('/').next().unwrap());
    server.serve(&tarball, std::fs::read(scratch.path("~/package.tgz")).unwrap());
    let version =
        json!({"name": name, "version": "1.0.0", "dist": {"tarball": server.url(&tarball), "shasum": shasum}});
    let document = json!({
        "name": name,
        "dist-tags": {"latest": "1.0.0"},
        "versions": {"1.0.0": version},
        "time": {"1.0.0": "2020-01-01T00:00:00.000Z"},
    });
    server.serve(&format!("{base}{name}"), document.to_string());
}
