//! Tests `--verify`, with shell commands as fake sandbox launchers.

use crate::{LOGIN, MAPPING, NONE, with_npmrc};

#[test]
fn a_launcher_that_hides_nothing_is_detected() {
    let report = with_npmrc(&[MAPPING]).projected(&["--verify", "--", "env"]);
    assert_eq!(report.loud(), ["prediction-wrong"]);
    assert!(
        report.finding("prediction-wrong")["file"]
            .as_str()
            .unwrap()
            .ends_with("home/.npmrc")
    );
}

#[test]
fn a_file_replaced_by_a_placeholder_counts_as_hidden() {
    let launcher = [
        "--verify",
        "--",
        "sh",
        "-c",
        r#"echo denied >~/.npmrc; exec "$@""#,
        "-",
    ];
    assert_eq!(with_npmrc(&[MAPPING]).projected(&launcher).loud(), NONE);
}

#[test]
fn a_lost_variable_is_found_and_no_secret_is_in_the_probe() {
    let mut home = with_npmrc(&[MAPPING, LOGIN]);
    let launcher = r#"rm ~/.npmrc; echo "$@" >&2; unset T; exec "$@""#;
    let run = home
        .set("T", "SECRETtwo")
        .project(&["--token", "T", "--verify", "--", "sh", "-c", launcher, "-"]);
    run.exits(1)
        .says("$T should be passed according to the profile, but is stripped")
        .never_says("SECRET");
}

#[test]
fn a_launcher_that_does_not_answer_never_passes() {
    let home = with_npmrc(&[MAPPING]);
    for (launcher, said) in [
        (&["true"][..], "did not run the test script"),
        (&["echo"], "did not run the test script"),
        (&["sh", "-c", r#""$@"; exit 3"#, "-"], "failed"),
        (&["no-such-launcher"], "could not be started"),
    ] {
        home.project(&[&["--verify", "--"], launcher].concat())
            .exits(2)
            .says(said);
    }
    home.project(&[
        "--verify",
        "--verify-timeout",
        "1",
        "--",
        "sh",
        "-c",
        "sleep 600 & sleep 600",
    ])
    .exits(2)
    .says("was stopped");
}

#[test]
fn a_projection_in_a_new_folder_is_verified_too() {
    // The login makes the tool resolve the profile's grants before the folder is created.
    let launcher = [
        "--verify",
        "--",
        "sh",
        "-c",
        r#"rm -f ~/.npmrc ~/.cache/rp/npmrc; exec "$@""#,
        "-",
    ];
    with_npmrc(&[MAPPING, LOGIN])
        .file("~/.cache/other", "")
        .project(&launcher)
        .exits(1)
        .says("rp/npmrc should be readable according to the profile, but is hidden");
}
