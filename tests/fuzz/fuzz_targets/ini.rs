//! Fuzzes the INI parser, through `pip.conf` and `.pypirc`.

#![no_main]

libfuzzer_sys::fuzz_target!(|content: &[u8]| {
    registry_preflight_fuzz::registry_file(".config/pip/pip.conf", content);
    registry_preflight_fuzz::registry_file(".pypirc", content);
});
