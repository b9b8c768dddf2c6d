//! What a release left behind is carried on from. `tests/released` has each one's `DIR` and exports.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::samples::SAMPLES;
use crate::support::{DIR, Home};

/// With the options that the release was run with.
const STEP: &str = r#"eval $("$BIN" -q --project ~/.cache/rp --client bun --token a.acme.test=T --token cargo.acme.test=T)"#;

fn released(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/released/0.1.0")
        .join(name)
}

fn copy_into(home: &mut Home, from: &Path, to: &str) {
    for entry in fs::read_dir(from).unwrap().flatten() {
        let name = format!("{to}/{}", entry.file_name().display());
        if entry.path().is_dir() {
            copy_into(home, &entry.path(), &name);
        } else {
            home.file(&name, &fs::read_to_string(entry.path()).unwrap());
        }
    }
}

/// A home with the release's `DIR`, and the shell code that the release printed.
fn left_by_the_release() -> (Home, String) {
    let mut home = Home::new();
    home.set("T", "forwardedtoken")
        .set("MAVEN_OPTS", "-Dpassword=hunter2")
        .set("XDG_CONFIG_DIRS", "/a:/b")
        .set("NPM_CONFIG_USERCONFIG", "<HOME>/moved-npmrc");
    copy_into(&mut home, &released("dir"), DIR);
    for line in fs::read_to_string(released("links.txt")).unwrap().lines() {
        let (name, target) = line.split_once(' ').unwrap();
        home.link(&format!("{DIR}/{name}"), target);
    }
    let exports = home.fill(&fs::read_to_string(released("exports.txt")).unwrap());
    (home, exports)
}

fn variables_after(home: &Home, script: &str) -> String {
    home.shell("sh", &format!("{script} && env | sort"))
        .exits(0)
        .stdout
        .clone()
}

#[test]
fn a_run_gives_what_it_would_in_a_new_shell_and_folder() {
    let (mut home, exports) = left_by_the_release();
    for sample in SAMPLES {
        let path = if sample.path == ".npmrc" {
            "moved-npmrc"
        } else {
            sample.path
        };
        home.file(path, &sample.filled());
    }
    let carried_on = variables_after(&home, &format!("{exports} {STEP}"));
    let npmrc = home.read("~/.cache/rp/npmrc");
    assert!(npmrc.contains("npm.acme.test"), "{npmrc}");

    fs::remove_dir_all(home.path(DIR)).unwrap();
    assert_eq!(carried_on, variables_after(&home, STEP));
    assert_eq!(npmrc, home.read("~/.cache/rp/npmrc"));
}

#[test]
fn a_run_with_no_sources_undoes_all_of_it() {
    let (home, exports) = left_by_the_release();
    let undone = variables_after(&home, &format!("{exports} {STEP}"));
    assert_eq!(undone, variables_after(&home, "true"));
    assert_eq!(fs::read_dir(home.path(DIR)).unwrap().count(), 0);
}
