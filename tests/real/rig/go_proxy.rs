//! Publishes a Go module on a `Server`.

use super::archive::{Archive, Packing};
use super::server::Server;

/// Publishes version 1.0.0 of `module` in the proxy at `/go`.
pub fn publish(server: &Server, module: &str) {
    let (manifest, inside) = (format!("module {module}\n"), |file: &str| {
        format!("{module}@v1.0.0/{file}")
    });
    let archive = Archive::of(
        Packing::Zip,
        &[
            (&inside("go.mod"), &manifest),
            (&inside("lib.go"), "package lib\n"),
        ],
    );
    let path = |file: &str| format!("/go/{module}/@v/{file}");
    server.serve(&path("list"), "v1.0.0\n");
    server.serve(&path("v1.0.0.info"), r#"{"Version": "v1.0.0"}"#);
    server.serve(&path("v1.0.0.mod"), manifest);
    server.serve(&path("v1.0.0.zip"), archive.bytes());
}
