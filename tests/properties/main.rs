//! Seeded property tests. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make them longer, or different.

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

/// Runs a property on a fixed sequence of cases.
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
