//! Tests the tool's system calls with strace, and its behaviour on full and read-only mounts.

use crate::rig::home_with;
use crate::support::samples::SAMPLES;
use crate::support::{BINARY, Run};

#[test]
fn a_run_opens_no_socket_starts_no_process_and_writes_only_in_dir() {
    let mut home = home_with(&[]);
    SAMPLES
        .iter()
        .for_each(|sample| _ = home.file(sample.path, &sample.filled()));
    home.shell(
        "sh",
        r#"strace -f -y -o ~/trace "$BIN" --project ~/.cache/rp --client bun"#,
    )
    .exits(0);
    let trace = home.read("~/trace");
    let calls = |names: &[&str]| -> Vec<&str> {
        trace
            .lines()
            .filter(|line| {
                line.split_whitespace()
                    .nth(1)
                    .is_some_and(|call| names.iter().any(|name| call.starts_with(name)))
            })
            .collect()
    };
    assert_eq!(
        calls(&["socket", "connect", "fork", "vfork", "clone"]),
        [""; 0]
    );
    assert_eq!(calls(&["execve"]).len(), 1);
    let opened = calls(&["open", "creat"]).into_iter().filter(|line| {
        ["O_WRONLY", "O_RDWR", "O_CREAT"]
            .iter()
            .any(|flag| line.contains(flag))
    });
    let changes: Vec<&str> = opened
        .chain(calls(&[
            "mkdir", "rename", "unlink", "symlink", "link", "chmod", "fchmod",
        ]))
        .collect();
    assert!(
        changes.len() > 10
            && changes
                .iter()
                .all(|line| line.contains(&home.fill("<HOME>/.cache"))),
        "{changes:#?}"
    );
}

#[test]
fn neither_run_nor_the_hook_opens_a_socket_or_starts_a_process() {
    let mut home = home_with(&[]);
    SAMPLES
        .iter()
        .for_each(|sample| _ = home.file(sample.path, &sample.filled()));
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .set("CLAUDE_ENV_FILE", "<HOME>/session.sh")
        .file(
            "~/.claude/settings.json",
            r#"{"sandbox": {"enabled": true}}"#,
        )
        .link("~/bin/claude", "/bin/true");
    // The launcher replaces the tool's process, which is the second `execve`.
    for (words, programs) in [("run --expose all ~/bin/claude", 2), ("hook", 1)] {
        home.shell(
            "sh",
            &format!(r#"strace -f -o ~/trace -e trace=%network,%process "$BIN" {words}"#),
        )
        .exits(0);
        let trace = home.read("~/trace");
        let calls = trace
            .lines()
            .filter_map(|line| line.split_whitespace().nth(1)?.split_once('('));
        let calls = Vec::from_iter(
            calls
                .map(|(name, _)| name)
                .filter(|name| !["exit_group", "kill"].contains(name)),
        );
        assert_eq!(calls, vec!["execve"; programs], "{words}");
    }
    assert!(home.read("~/session.sh").contains("export "));
}

#[test]
fn a_full_disk_leaves_the_old_projection_whole() {
    let mut home = home_with(&[]);
    home.file("~/.npmrc", "@a:registry=https://old.test/\n")
        .file("~/.cache/rp/mount-point", "");
    let inside = r#""$BIN" --project ~/.cache/rp >/dev/null; cat /dev/zero >~/.cache/rp/filler; echo @b:registry=https://new.test/ >~/.npmrc
        "$BIN" --project ~/.cache/rp; echo status $?; ls -A ~/.cache/rp | xargs; cat ~/.cache/rp/npmrc"#;
    let run = home.set("INSIDE", inside).shell(
        "sh",
        r#"bwrap --dev-bind / / --size 65536 --tmpfs ~/.cache/rp sh -c "$INSIDE""#,
    );
    run.says("cannot write")
        .says("false;\nstatus 2\nfiller npmrc\n")
        .says("old.test")
        .never_says("new.test");
}

#[test]
fn a_read_only_dir_is_fine_until_something_changes() {
    let mut home = home_with(&[]);
    let read_only =
        r#"bwrap --dev-bind / / --ro-bind ~/.cache/rp ~/.cache/rp "$BIN" --project ~/.cache/rp"#;
    home.file("~/.npmrc", "@a:registry=https://old.test/\n")
        .project(&[])
        .exits(0);
    home.shell("sh", read_only)
        .exits(0)
        .says("export NPM_CONFIG_USERCONFIG");
    home.file("~/.npmrc", "@a:registry=https://new.test/\n")
        .shell("sh", read_only)
        .exits(2)
        .says("Read-only file system");
    assert!(home.projection().contains("old.test"));
}

/// The Mac workflow runs this script too.
#[test]
fn the_smoke_test_installs_a_private_package_under_srt() {
    let home = home_with(&["srt", "npm", "node"]);
    let script = crate::lint::in_checkout("tests/smoke/run");
    Run::of(home.command(script).arg(BINARY))
        .exits(0)
        .says("The private package was installed.");
}
