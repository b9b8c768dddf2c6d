#![no_main]

use registry_preflight::syntax::yaml::{parse_in_full, simple};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Some(quick) = simple::parse(text) {
        assert!(parse_in_full(text).is_ok_and(|full| full == quick));
    }
});
