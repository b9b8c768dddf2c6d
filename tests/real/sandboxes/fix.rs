//! Tests that the real sandboxes start with the profile that `--fix` writes, and get the projection but not
//! the token.

use super::agent::{Model, SCRIPT, isolation};
use super::random;
use crate::rig::sandboxes::{CLAUDE, CODEX, NONO, SRT, Sandbox};
use crate::support::dice::Dice;
use crate::support::profiles::{self, Pen};
use crate::support::{BINARY, DIR, Run, WORKDIR};

/// The option that forwards a token. `--fix` hides a file only if a token replaces its login.
const TOKEN_OPTION: &str = "--token=npm.acme.test=NPM_TOKEN";

fn starts_with_the_result(sandbox: &Sandbox) {
    let mut delivered = 0;
    for seed in random::seeds().step_by(4) {
        let (mut home, mut dice) = (sandbox.home(), Dice(seed));
        profiles::furnish(&mut home);
        // With the first seed, srt has no profile yet.
        let (profile, _) = Pen::for_dialect(
            sandbox.name,
            &profiles::random(sandbox.name, &mut dice),
            &mut dice,
        );
        if seed > 0 || sandbox.name != "srt" {
            home.file(sandbox.file, &profile);
        }
        let script =
            "cat ~/.npmrc \"$NPM_CONFIG_USERCONFIG\" | grep -E 'registry=|Token'; echo started";
        home.file(&format!("{WORKDIR}/{SCRIPT}"), script);
        let model = Model::start(Vec::new());
        model.for_claude(&mut home);

        let fix = home.set("NPM_TOKEN", "unrelated").project(&[
            "--fix",
            "--sandbox",
            sandbox.name,
            TOKEN_OPTION,
        ]);
        let is_blocked = fix
            .exits(0)
            .stdout
            .contains("NPM_CONFIG_USERCONFIG will not reach");
        let prefix = isolation(&home);
        let mut command = home.command(&prefix[0]);
        command
            .args(&prefix[1..])
            .args([BINARY, "--project", DIR, TOKEN_OPTION, "--"])
            .args(sandbox.launcher());
        if sandbox.name != "claude" {
            command.args(["sh", SCRIPT]);
        }
        let run = Run::of(&mut command);
        let case = format!(
            "seed {seed}:\n{}\n{}{}",
            home.read(sandbox.file),
            fix.said(),
            run.said()
        );
        assert!(
            run.stdout.contains("started") && !run.stdout.contains("SECRET"),
            "{case}"
        );
        assert_eq!(
            run.stdout.contains("@acme:registry="),
            !is_blocked,
            "{case}"
        );
        delivered += usize::from(!is_blocked);
    }
    assert!(delivered > 0);
}

#[test]
fn srt() {
    starts_with_the_result(&SRT);
}

#[test]
fn claude() {
    starts_with_the_result(&CLAUDE);
}

#[test]
fn nono() {
    starts_with_the_result(&NONO);
}

#[test]
fn codex() {
    starts_with_the_result(&CODEX);
}

#[test]
fn nono_starts_with_a_new_default_profile() {
    let mut home = NONO.home();
    profiles::furnish(home.unset("NONO_PROFILE"));
    home.project(&["--fix", "--sandbox", "nono"]).exits(0);
    let launch = [
        "--",
        "nono",
        "run",
        "--silent",
        "--profile",
        "default",
        "--",
        "sh",
        "-c",
        "cat \"$NPM_CONFIG_USERCONFIG\"",
    ];
    home.project(&launch).exits(0).says("@acme:registry=");
}
