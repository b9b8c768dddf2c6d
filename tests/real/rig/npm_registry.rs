//! Publishes an npm package on a `Server`.

use serde_json::json;

use super::archive::{Archive, Packing};
use super::server::Server;

/// Publishes version 1.0.0 of `name` in the registry at `base`, which must end in `/`.
pub fn publish(server: &Server, base: &str, name: &str) {
    publish_with(server, base, name, json!({}));
}

/// Publishes a package with extra fields in its manifest.
pub fn publish_with(server: &Server, base: &str, name: &str, manifest: serde_json::Value) {
    publish_code(server, base, name, manifest, "console.log('private');\n");
}

/// Publishes a package with extra manifest fields, and with `code` in its main file.
pub fn publish_code(
    server: &Server,
    base: &str,
    name: &str,
    mut manifest: serde_json::Value,
    code: &str,
) {
    (manifest["name"], manifest["version"]) = (json!(name), json!("1.0.0"));
    let main = format!(
        "package/{}",
        manifest["main"].as_str().unwrap_or("index.js")
    );
    let files = [
        ("package/package.json", &*manifest.to_string()),
        (&main, code),
    ];
    let archive = Archive::of(Packing::Tar, &files);
    let tarball = format!(
        "{base}{name}/-/{}-1.0.0.tgz",
        name.rsplit('/').next().unwrap()
    );
    manifest["dist"] =
        json!({"tarball": server.url(&tarball), "shasum": archive.digest("sha1sum")});
    server.serve(&tarball, archive.bytes());
    server.serve(&format!("{base}{name}/1.0.0"), manifest.to_string());
    let document = json!({
        "name": name,
        "dist-tags": {"latest": "1.0.0"},
        "versions": {"1.0.0": manifest},
        "time": {"1.0.0": "2020-01-01T00:00:00.000Z"},
    });
    server.serve(&format!("{base}{name}"), document.to_string());
}
