//! Fuzzes the `.netrc` parser.

#![no_main]

libfuzzer_sys::fuzz_target!(|content: &[u8]| registry_preflight_fuzz::registry_file(
    ".netrc", content
));
