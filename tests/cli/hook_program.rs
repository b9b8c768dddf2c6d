//! Which file the saved hook and the aliases run, for each way to install the tool.

use std::fs;

use serde_json::Value;

use crate::support::{Home, Run};
use crate::{MAPPING, NONE, with_npmrc};

const SETTINGS: &str = "~/.claude/settings.json";
const COPY: &str = "~/.local/state/registry-preflight/program/registry-preflight";
const VERSION: &str = env!("CARGO_PKG_VERSION");

fn home_under_claude() -> Home {
    let mut home = with_npmrc(&[MAPPING]);
    let settings = r#"{"sandbox": {"enabled": true}, "permissions": {"deny": ["Read(~/.npmrc)"]}}"#;
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .file(SETTINGS, settings);
    home
}

/// Puts the binary into a folder, and returns its path there.
fn install(home: &Home, folder: &str) -> String {
    let program = format!("{folder}/registry-preflight");
    fs::create_dir_all(home.path(folder)).unwrap();
    // A child process copies, so that no other test's child inherits the file while it is open for writing.
    home.shell(
        "sh",
        &format!(r#"ln "$BIN" {program} || cp "$BIN" {program}"#),
    )
    .exits(0);
    program
}

fn run(home: &Home, program: &str, arguments: &[&str]) -> Run {
    Run::of(home.command(home.path(program)).args(arguments))
}

fn hook_command(home: &Home) -> String {
    let settings: Value = serde_json::from_str(&home.read(SETTINGS)).unwrap();
    let command = &settings["hooks"]["SessionStart"][0]["hooks"][0]["command"];
    command.as_str().unwrap().to_owned()
}

#[track_caller]
fn assert_hook_runs(home: &Home, program: &str) {
    let command = hook_command(home);
    assert!(
        command
            .replace(['"', '\''], "")
            .contains(&format!("{} hook", &program[1..])),
        "{command}"
    );
    let session = format!("export CLAUDE_ENV_FILE=~/env-file; {command}");
    home.shell("sh", &session)
        .exits(0)
        .says("additionalContext")
        .never_says("out of date");
}

#[test]
fn a_binary_that_upgrades_replace_is_run_where_it_is() {
    for folder in [
        "~/.npm-global/lib/node_modules/@acme/registry-preflight/node_modules/@acme/registry-preflight-linux-x64/bin",
        &format!("~/.nvm/versions/node/v2{VERSION}/lib/node_modules/@acme/linux-x64/bin"),
        "~/.local/share/uv/tools/registry-preflight/bin",
        "~/.cargo/bin",
    ] {
        let mut home = home_under_claude();
        home.file("~/bin/registry-preflight", "#!/usr/bin/env node\n")
            .set("PATH", "<HOME>/bin:/usr/bin:/bin");
        let program = install(&home, folder);
        run(&home, &program, &["--fix"])
            .exits(0)
            .never_says("a copy:");
        assert_hook_runs(&home, &program);
        assert!(!home.path(COPY).exists());
    }
}

#[test]
fn a_link_on_path_is_preferred_to_a_folder_named_for_the_version() {
    let mut home = home_under_claude();
    let program = install(&home, &format!("~/Cellar/registry-preflight/{VERSION}/bin"));
    home.link("~/bin/registry-preflight", &program.replace('~', "<HOME>"))
        .set("PATH", "<HOME>/bin:/usr/bin:/bin");
    run(&home, &program, &["--fix"]).exits(0);
    assert_hook_runs(&home, "~/bin/registry-preflight");
}

#[test]
fn a_binary_that_will_disappear_is_copied() {
    let archive = format!("~/Downloads/registry-preflight-{VERSION}-x86_64-unknown-linux-gnu");
    for (folder, reason) in [
        (
            "~/.npm/_npx/1a2b/node_modules/@acme/registry-preflight-linux-x64/bin",
            "temporary folder",
        ),
        ("~/pnpm-cache/dlx/1a2b/node_modules/bin", "temporary folder"),
        (
            "~/elsewhere/bunx-1000-registry-preflight/node_modules/bin",
            "temporary folder",
        ),
        (
            "~/.bun/install/cache/.bunx-1000/node_modules/bin",
            "temporary folder",
        ),
        ("~/uv-cache/archive-v0/1a2b/bin", "temporary folder"),
        ("~/.cache/pipx/1a2b/bin", "temporary folder"),
        ("~/Library/Caches/pipx/1a2b/bin", "temporary folder"),
        ("~/scratch/bin", "temporary folder"),
        (
            "~/.local/share/pnpm/global/5/.pnpm/1a2b/node_modules/bin",
            "after each upgrade",
        ),
        (
            &format!("~/pnpm/store/v11/links/{}/bin", "c5".repeat(32)),
            "after each upgrade",
        ),
        (&archive, "after each upgrade"),
    ] {
        let mut home = home_under_claude();
        // Package runners put their folder on PATH.
        home.set(
            "PATH",
            &format!("{}:/usr/bin:/bin", folder.replace('~', "<HOME>")),
        )
        .set("TMPDIR", "<HOME>/scratch");
        let program = install(&home, folder);
        run(&home, &program, &["--fix", "--dry-run"]).exits(0);
        assert!(!home.path(COPY).exists());
        run(&home, &program, &["--fix"])
            .exits(0)
            .says(reason)
            .says(&format!("a copy: {COPY}"));
        fs::remove_dir_all(home.path(folder)).unwrap();
        assert_hook_runs(&home, COPY);
        assert_eq!(home.report(&[]).loud(), NONE);
    }
}

#[test]
fn a_copy_of_another_version_is_reported_until_fix_replaces_it() {
    let mut home = home_under_claude();
    let program = install(&home, "~/pnpm/.pnpm/1a2b");
    run(&home, &program, &["--fix"]).exits(0);
    home.run(&[]).never_says("another version");

    let version_file = "~/.local/state/registry-preflight/program/version";
    fs::remove_file(home.path(version_file)).unwrap();
    home.file(version_file, "0.0.1")
        .file(COPY, "an earlier release");
    home.run(&[]).says("a copy of another version");
    run(&home, &program, &["--fix"])
        .exits(0)
        .never_says("another version");
    home.run(&[]).never_says("another version");
    assert_hook_runs(&home, COPY);

    let installed = install(&home, "~/.local/bin");
    run(&home, &installed, &["--fix"]).exits(0);
    assert_hook_runs(&home, &installed);
}

#[test]
fn a_binary_that_the_sandbox_can_write_is_not_copied() {
    let home = home_under_claude();
    let program = install(&home, "~/work/app/node_modules/.pnpm/1a2b");
    run(&home, &program, &["--fix"])
        .exits(0)
        .says("No hook will run");
    assert!(!home.path(COPY).exists() && !home.read(SETTINGS).contains("SessionStart"));
}

#[test]
fn the_aliases_bypass_a_shim_and_follow_an_upgrade() {
    let mut home = home_under_claude();
    install(&home, "~/versions/1");
    home.file(
        "~/bin/registry-preflight",
        "#!/bin/sh\necho \"$1\" >>~/shim-calls\nexec ~/versions/*/registry-preflight \"$@\"\n",
    )
    .file("~/bin/claude", "#!/bin/sh\necho \"LAUNCHED $GREETING\"\n")
    .set("PATH", "<HOME>/bin:/usr/bin:/bin")
    .set(
        "ALIASES",
        concat!(env!("CARGO_MANIFEST_DIR"), "/examples/aliases.sh"),
    );
    let script = r#"chmod +x ~/bin/*; . "$ALIASES"
        GREETING=first claude; GREETING=again claude
        mv ~/versions/1 ~/versions/2; GREETING=upgraded claude"#;
    home.shell("sh", script)
        .exits(0)
        .says("LAUNCHED first")
        .says("LAUNCHED upgraded");
    assert_eq!(home.read("~/shim-calls"), "--generate\n--generate\n");
}
