//! Tests that the report stays true over a simulated week of use. After each event the check runs with
//! `--online`, followed by a real install in a real sandbox. A clean report must mean that the install works.
//! A predicted failure must happen, and the printed fix must resolve it.

mod advice;
mod events;
mod state;
mod user;

use std::collections::BTreeMap;
use std::sync::Mutex;

use serde_json::Value;

use self::user::User;
use crate::support::dice::Dice;

const DAYS: usize = 4;

/// The findings that say that an install will fail.
#[rustfmt::skip]
const FAILURES: [&str; 11] = [
    "mapping-hidden", "mapping-refused", "credential-hidden", "reference-hidden", "host-blocked", "install-blocked",
    "login-rejected", "registry-unreachable", "export-blocked", "projection-unreadable", "client-aborts",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Prediction {
    Works,
    /// The report has a warning that promises neither outcome, such as a stale set-up.
    Open,
    Fails,
}

fn prediction(report: &Value) -> Prediction {
    let of_finding = |finding: &Value| {
        let (id, is_note) = (
            finding["id"].as_str().unwrap(),
            finding["severity"] == "note",
        );
        match id {
            _ if finding["projected"] == true => Prediction::Works,
            // A cache that cannot be written is only a note, but the report always shows it.
            "install-blocked" => Prediction::Fails,
            // Claude Code prompts the user about such a host, and nobody answers here.
            "host-blocked" if is_note => Prediction::Open,
            _ if is_note => Prediction::Works,
            "credential-exposed" | "launch-changed" => Prediction::Works,
            // The report says that this fails only where the registry checks the name, and this one does not.
            _ if finding["message"]
                .as_str()
                .unwrap()
                .contains("checks the name") =>
            {
                Prediction::Open
            }
            _ if FAILURES.contains(&id) => Prediction::Fails,
            _ => Prediction::Open,
        }
    };
    let findings = report["findings"].as_array().unwrap().iter();
    findings.map(of_finding).max().unwrap_or(Prediction::Works)
}

/// Simulates one week and counts each day's outcome. If a report was wrong, returns the log up to that day.
fn play(seed: u64, counts: &Mutex<BTreeMap<&'static str, usize>>) -> Result<(), String> {
    let mut dice = Dice(seed);
    let mut user = User::new(&mut dice, seed);
    let count = |kind| *counts.lock().unwrap().entry(kind).or_default() += 1;
    for day in 0..DAYS {
        events::happen(&mut user, &mut dice, day)?;
        let predicted = prediction(&user.check_as_json()?);
        let installed = user.install(None);
        match (predicted, installed) {
            (Prediction::Works, false) => {
                return Err(user.story("the report was clean, and the install failed"));
            }
            (Prediction::Fails, true) => {
                return Err(user.story("a failure was predicted, and the install worked"));
            }
            (Prediction::Works, true) => count("clean, and installed"),
            (Prediction::Open, true) => count("warned, and installed"),
            (_, false) if advice::follow(&mut user) => count("failed, and the fix ended it"),
            (_, false) => return Err(user.story("the install still fails after the printed fix")),
        }
    }
    Ok(())
}

/// The default seeds. The first four each start in a different sandbox, and the others once exposed a wrong
/// report.
const SEEDS: [u64; 8] = [0, 1, 2, 3, 22, 25, 36, 174];

/// `REAL_WEEKS=100..300` plays other seeds, and so does a list such as `REAL_WEEKS=7,49`.
#[test]
fn the_report_says_ready_exactly_when_the_install_works() {
    let number = |text: &str| text.parse::<u64>().unwrap();
    let seeds = match &std::env::var("REAL_WEEKS") {
        Ok(range) if let Some((first, end)) = range.split_once("..") => {
            (number(first)..number(end)).collect()
        }
        Ok(list) => list.split(',').map(number).collect(),
        Err(_) => SEEDS.to_vec(),
    };
    let waiting = Mutex::new(seeds.into_iter());
    let (counts, faults) = (Mutex::default(), Mutex::new(Vec::new()));
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                for seed in std::iter::from_fn(|| waiting.lock().unwrap().next()) {
                    let outcome = play(seed, &counts);
                    eprintln!(
                        "week {seed}: {}",
                        outcome.as_ref().err().map_or("true", String::as_str)
                    );
                    faults.lock().unwrap().extend(outcome.err().map(|_| seed));
                }
            });
        }
    });
    let (counts, faults) = (counts.into_inner().unwrap(), faults.into_inner().unwrap());
    eprintln!("days: {counts:?}");
    assert!(
        faults.is_empty(),
        "the report was untrue in weeks {faults:?}"
    );
    for kind in ["clean, and installed", "failed, and the fix ended it"] {
        assert!(counts.contains_key(kind), "no day was of the kind: {kind}");
    }
}
