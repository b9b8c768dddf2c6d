//! Tests command-line usage errors and `--help`.

use assert_cmd::Command;
use predicates::prelude::*;
use predicates::str::contains;

use crate::support::{BINARY, Home};

fn run(arguments: &[&str]) -> assert_cmd::assert::Assert {
    Command::from_std(Home::new().command(BINARY))
        .current_dir("/")
        .args(arguments)
        .assert()
}

#[test]
fn errors_say_what_is_wrong_and_repeat_no_value() {
    for (arguments, said) in [
        (&["--projct=SECRET"][..], "did you mean --project?"),
        (
            &["--format", "SECRET"],
            "takes one of human, json, sarif, github",
        ),
        (&["--ignore", "SECRET"], "mapping-hidden"),
        (&["--trust-path", "https://SECRET"], "takes a host"),
        (&["--json=SECRET"], "takes no value"),
        (&["SECRET"], "after --"),
        (&["--verify"], "needs a launcher"),
        (
            &["--profile-only", "--token", "SECRET"],
            "cannot be used with",
        ),
    ] {
        run(arguments)
            .code(2)
            .stdout("")
            .stderr(contains(said).and(contains("SECRET").not()));
    }
}

#[test]
fn a_usage_error_prints_false_only_in_eval_mode() {
    run(&["--project", "d", "--oops"])
        .code(2)
        .stdout("false;\n");
    run(&["--project=d\n"])
        .code(2)
        .stdout("false;\n")
        .stderr(contains("control character"));
    run(&["--project", "d", "--oops", "--json"])
        .code(2)
        .stdout("");
    run(&["--project", "d", "--oops", "--", "true"])
        .code(2)
        .stdout("");
}

#[test]
fn help_is_never_evaluated() {
    run(&["--help"]).success().stdout(contains("--trust-path"));
    run(&["--project", "d", "--help"]).success().stdout("");
}

#[test]
fn a_check_in_the_home_advises_running_it_in_a_project() {
    let home = crate::with_npmrc(&[crate::MAPPING]);
    home.shell(
        "sh",
        &format!("cd ~; {}", env!("CARGO_BIN_EXE_registry-preflight")),
    )
    .says("run this in a project");
    home.run(&[]).never_says("run this in a project");
}
