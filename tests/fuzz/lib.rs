//! Helpers shared by the fuzz targets. Each input goes through a whole run, so the projection and
//! the reports are fuzzed too.

#[path = "../support/in_memory.rs"]
pub mod in_memory;
#[path = "../support/samples.rs"]
pub mod samples;

/// Runs the tool with `content` as the registry file at `path`, relative to the home folder, and
/// asserts that the outputs are harmless.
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
    // Skip inputs that may contain the forwarded token, because echoing one would look like a leak.
    if !String::from_utf8_lossy(content).contains("forwarded") {
        in_memory::assert_harmless(&in_memory::run(
            &[(path, content)],
            in_memory::HIDING.as_bytes(),
            &arguments,
        ));
    }
}
