//! Fuzzes the `.npmrc` parser.

#![no_main]

libfuzzer_sys::fuzz_target!(|content: &[u8]| registry_preflight_fuzz::registry_file(
    ".npmrc", content
));
