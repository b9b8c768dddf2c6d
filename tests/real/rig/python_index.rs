//! Publishes a wheel on a `Server`.

use super::archive::{Archive, Packing};
use super::server::Server;

/// Builds a wheel for version 1.0.0 of `name`. Its module, which is also a command, prints `origin`.
pub fn wheel(name: &str, origin: &str) -> Archive {
    let info = |file: &str| format!("{name}-1.0.0.dist-info/{file}");
    let files = [
        (
            &*format!("{name}.py"),
            &*format!("print('from {origin}')\ndef main(): pass\n"),
        ),
        (
            &info("METADATA"),
            &format!("Metadata-Version: 2.1\nName: {name}\nVersion: 1.0.0\n"),
        ),
        (
            &info("WHEEL"),
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        ),
        (
            &info("entry_points.txt"),
            &format!("[console_scripts]\n{name} = {name}:main\n"),
        ),
        (
            &info("RECORD"),
            &format!(
                "{name}.py,,\n{},,\n{},,\n{},,\n{},,\n",
                info("METADATA"),
                info("WHEEL"),
                info("entry_points.txt"),
                info("RECORD")
            ),
        ),
    ];
    Archive::of(Packing::Zip, &files)
}

/// Publishes a wheel in the index at `base`, which must end in `/`.
pub fn publish(server: &Server, base: &str, name: &str, origin: &str) {
    let (archive, wheel) = (
        wheel(name, origin),
        format!("{name}-1.0.0-py3-none-any.whl"),
    );
    server.serve(&format!("{base}{name}/{wheel}"), archive.bytes());
    let link = format!(
        "<a href=\"{wheel}#sha256={}\">{wheel}</a>",
        archive.digest("sha256sum")
    );
    server.serve(
        &format!("{base}{name}/"),
        format!("<!DOCTYPE html><html><body>{link}</body></html>"),
    );
}
