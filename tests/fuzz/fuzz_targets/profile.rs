//! Fuzzes sandbox profiles, and checks that no profile makes the report show a secret.

#![no_main]

use registry_preflight_fuzz::{in_memory, samples};

libfuzzer_sys::fuzz_target!(|profile: &[u8]| {
    let home = [(".npmrc", samples::sample("pnpm_auth").text.as_bytes())];
    let report = in_memory::run(&home, profile, &["-v", "--project", "/dir"]).report;
    assert!(!report.contains("SECRET") || String::from_utf8_lossy(profile).contains("SECRET"));
});
