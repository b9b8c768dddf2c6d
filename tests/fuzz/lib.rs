//! What the fuzz targets share. Each input goes through a whole run, so the writers and reports are fuzzed too.

#[path = "../support/in_memory.rs"]
pub mod in_memory;
#[path = "../support/samples.rs"]
pub mod samples;

/// `path` is relative to the home.
pub fn registry_file(path: &str, content: &[u8]) {
    let arguments = [
        "-v",
        "--project",
        "/dir",
        "--client",
        "bun,berry,cargo,gradle",
        "--token",
        "login.acme.test=TOKEN",
    ];
    // The forwarded token may not be in an output, so it may not be in the input either.
    if !String::from_utf8_lossy(content).contains("forwarded") {
        in_memory::assert_harmless(&in_memory::run(
            &[(path, content)],
            in_memory::HIDING.as_bytes(),
            &arguments,
        ));
    }
}
