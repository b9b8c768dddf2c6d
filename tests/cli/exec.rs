//! Tests `--project DIR -- COMMAND`, which replaces the process with the command.

use std::os::unix::process::ExitStatusExt;

use crate::support::{BINARY, DIR};
use crate::{LOGIN, MAPPING, with_npmrc};

#[test]
fn the_command_gets_stdin_and_stdout_and_sets_the_exit_code() {
    let home = with_npmrc(&[MAPPING, LOGIN]);
    let run = home.shell(
        "sh",
        r#"echo in | "$BIN" --project ~/.cache/rp -- sh -c 'cat; tail -1 "$NPM_CONFIG_USERCONFIG"; exit 7'"#,
    );
    assert_eq!(run.exits(7).stdout, format!("in\n{MAPPING}"));
    assert!(run.stderr.contains("credential-hidden"));
}

#[test]
fn the_command_replaces_the_process_and_receives_signals() {
    let home = with_npmrc(&[MAPPING]);
    for (name, number) in [("TERM", 15), ("PIPE", 13)] {
        let status = home
            .command(BINARY)
            .args([
                "--project",
                DIR,
                "--",
                "sh",
                "-c",
                &format!("kill -{name} $$"),
            ])
            .status()
            .unwrap();
        assert_eq!(status.signal(), Some(number));
    }
}

#[test]
fn the_command_runs_only_if_the_check_passes() {
    let home = with_npmrc(&[MAPPING, LOGIN]);
    home.project(&["--fail-on", "warning", "--", "echo", "started"])
        .exits(1)
        .never_says("started");
    home.project(&["--", "no-such-command"]).exits(127);
    home.project(&["--", "<HOME>/.npmrc"]).exits(126);
}
