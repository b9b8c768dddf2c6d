//! Property tests with fixed seeds. Set `PROPTEST_CASES` to run more cases, or `PROPTEST_RNG_SEED`
//! to run different ones.

#[path = "../support/mod.rs"]
mod support;

mod hostile_values;
mod no_leak;
mod one_plan;
mod path_tokens;
mod round_trip;
mod set_ups;
mod token_places;
mod undo;
mod untrusted_project;
mod yaml_depth;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Asserts that `property` holds for a reproducible sequence of generated cases.
fn holds<S: Strategy>(cases: u32, strategy: S, property: impl Fn(S::Value)) {
    let mut config = Config {
        failure_persistence: None,
        ..Config::default()
    };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = cases;
    }
    if std::env::var_os("PROPTEST_RNG_SEED").is_none() {
        config.rng_seed = RngSeed::Fixed(1);
    }
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        property(value);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}
