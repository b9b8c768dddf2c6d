//! Tests that `run` is harmless, by running a probe in a real sandbox with and without the tool. Nothing that
//! worked may be lost, and nothing may be gained except what `run` is allowed to add.

mod probe;
mod sandboxes;
mod verdict;
mod world;

use std::collections::BTreeSet;

use self::probe::Ability;
use self::sandboxes::{CLAUDE, CODEX, CONTAINER, NONO, SRT, Subject};
use self::verdict::Mode;
use self::world::{Host, World};

/// Returns the seeds to try. Set `REAL_SEEDS=40` for a longer search.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("REAL_SEEDS").map_or(3, |count| count.parse().unwrap())
}

fn run_is_never_worse(sandbox: &Subject) {
    let (mut stories, mut tried) = (Vec::new(), BTreeSet::new());
    for seed in seeds() {
        let world = World::new(sandbox, seed);
        let before = probe::run(&world, &[]);
        assert!(
            before.has(Ability::Start),
            "{}\n{}",
            world.describe(),
            before.said
        );
        for mode in [Mode::Plain, Mode::Login, Mode::Expose] {
            let after = probe::run(
                &world,
                &[&["registry-preflight", "run"], mode.options()].concat(),
            );
            let faults = verdict::faults(&world, mode, &before, &after);
            if !faults.is_empty() {
                stories.push(format!(
                    "{mode:?}: {faults:#?}\n{}\n{}",
                    world.describe(),
                    after.said
                ));
            }
        }
        tried.extend(before.abilities);
    }
    assert!(stories.is_empty(), "{}", stories.join("\n\n"));
    // The test can only detect the loss of an ability that works without the tool at least once.
    for ability in [
        Ability::Read("~/notes"),
        Ability::Write("~/work/app".to_owned()),
        Ability::Variable("CLOUD_LOGIN"),
        Ability::Post(Host::Public),
        Ability::CheckCertificate(Host::Public),
        Ability::Install(Host::Public),
    ] {
        assert!(
            tried.contains(&ability),
            "{ability:?} never worked: {tried:?}"
        );
    }
}

#[test]
fn srt() {
    run_is_never_worse(&SRT);
}

#[test]
fn claude() {
    run_is_never_worse(&CLAUDE);
}

#[test]
fn nono() {
    run_is_never_worse(&NONO);
}

#[test]
fn codex() {
    run_is_never_worse(&CODEX);
}

#[test]
fn container() {
    run_is_never_worse(&CONTAINER);
}

#[test]
fn the_comparison_notices_a_tool_that_takes_away_or_adds_too_much() {
    const BROKEN: &str = r#"unset CI; rm ~/notes; export COPY="$(cat ~/.netrc ~/.config/pip/pip.conf)"
        exec registry-preflight run --allow-host stranger.example.test "$@""#;
    let world = World::new(&SRT, 0);
    let before = probe::run(&world, &[]);
    let after = probe::run(&world, &["sh", "-c", BROKEN, "broken"]);
    let faults = verdict::faults(&world, Mode::Plain, &before, &after);
    for fault in [
        "lost Variable(\"CI\")",
        "lost Read(\"~/notes\")",
        "gained Get(Stranger)",
        "gained SeeToken",
    ] {
        assert!(
            faults.contains(&fault.to_owned()),
            "{fault}: {faults:?}\n{}",
            after.said
        );
    }
}
