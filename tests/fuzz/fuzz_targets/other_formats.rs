//! Fuzzes every registry file format that has a sample, and the PEM parser.

#![no_main]

use registry_preflight_fuzz::samples::{OF_GIT, SAMPLES};

// The first line is the path of the file.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let named = SAMPLES.iter().chain(OF_GIT).find_map(|sample| {
        Some((
            sample.path,
            input
                .strip_prefix(sample.path.as_bytes())?
                .strip_prefix(b"\n")?,
        ))
    });
    if let Some((path, content)) = named {
        registry_preflight_fuzz::registry_file(path, content);
        registry_preflight::syntax::pem::certificates(&String::from_utf8_lossy(content));
    }
});
