//! `Disk` remembers what it has met. In any order of questions, it still answers as the system does.

use std::fs;
use std::os::unix::fs::symlink;

use proptest::prelude::*;
use proptest::sample::select;
use registry_preflight::machine::{Disk, Files};

use crate::holds;
use crate::support::Home;

fn path(names: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop::collection::vec(select(names), 1..4).prop_map(|names| names.join("/"))
}

#[test]
fn the_disk_answers_as_the_system_does() {
    const NAMES: &[&str] = &["a", "b", "c"];
    const STEPS: &[&str] = &["a", "b", "c", "a", "b", "c", ".", ".."];
    let entries = prop::collection::vec(
        (path(NAMES), prop::option::of((path(STEPS), any::<bool>()))),
        0..10,
    );
    holds(
        300,
        (entries, prop::collection::vec(path(STEPS), 30)),
        |(entries, questions)| {
            let home = Home::new();
            let root = home.path("~/1/2/3");
            for (place, link) in entries {
                // Nothing is made through a link, which could lead out of the scratch folder.
                let place = root.join(place);
                if place
                    .ancestors()
                    .any(|above| above.is_symlink() || above.is_file())
                    || place.exists()
                {
                    continue;
                }
                fs::create_dir_all(place.parent().unwrap()).unwrap();
                match link {
                    Some((target, true)) => symlink(root.join(target), place).unwrap(),
                    Some((target, false)) => symlink(target, place).unwrap(),
                    None => fs::write(&place, place.to_str().unwrap()).unwrap(),
                }
            }
            let disk = Disk::default();
            for question in questions.iter().map(|question| root.join(question)) {
                assert_eq!(disk.is_file(&question), question.is_file(), "{question:?}");
                assert_eq!(
                    disk.read(&question).ok().flatten(),
                    fs::read(&question).ok(),
                    "{question:?}"
                );
                let resolved = disk.resolve(&question);
                assert!(
                    fs::canonicalize(&question)
                        .ok()
                        .is_none_or(|real| real == resolved),
                    "{question:?}"
                );
            }
        },
    );
}

#[test]
fn a_path_is_resolved_as_far_as_it_exists() {
    let mut home = Home::new();
    home.file("~/real/file", "")
        .link("~/link", "real")
        .link("~/dangling", "link/new");
    let long = "x".repeat(5000);
    for (asked, real) in [
        ("link/missing/below", "real/missing/below"),
        ("missing/../link/file", "real/file"),
        ("dangling/below", "real/new/below"),
        (&format!("link/{long}"), &format!("real/{long}")),
    ] {
        assert_eq!(Disk::default().resolve(&home.path(asked)), home.path(real));
    }
}
