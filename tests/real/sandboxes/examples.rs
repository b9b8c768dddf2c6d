//! Tests the example aliases and wrapper with each sandbox's example profile.

use std::fs;

use crate::lint::in_checkout;
use crate::rig::FILE_TOKEN;
use crate::rig::sandboxes::{CODEX, NONO, SRT, Sandbox};
use crate::support::Run;

fn examples_restore_the_mapping(sandbox: &Sandbox, example: &str) {
    let mut home = sandbox.home();
    let profile = fs::read_to_string(in_checkout("examples/profiles").join(example)).unwrap();
    let npmrc = format!(
        "@acme:registry=https://npm.acme.test/\n//npm.acme.test/:_authToken={FILE_TOKEN}\n"
    );
    home.file(sandbox.file, &profile)
        .file("~/.npmrc", &npmrc)
        .set("SANDBOX", sandbox.name)
        .set("NPM_TOKEN", "unrelated");
    let launch = format!(
        "{} sh -c 'env; cat ~/.npmrc; cat \"$NPM_CONFIG_USERCONFIG\"'",
        sandbox.launcher().join(" ")
    );
    let by_alias = format!(
        ". '{}'\n{launch}",
        in_checkout("examples/aliases.sh").display()
    );
    let by_wrapper = format!("'{}' {launch}", in_checkout("examples/wrapper").display());
    for script in [by_alias, by_wrapper] {
        Run::of(home.command("dash").args(["-c", &script]))
            .exits(0)
            .says("@acme:registry=")
            .never_says(FILE_TOKEN);
    }
}

#[test]
fn srt() {
    examples_restore_the_mapping(&SRT, "srt-settings.json");
}

#[test]
fn codex() {
    examples_restore_the_mapping(&CODEX, "codex.toml");
}

#[test]
fn nono() {
    examples_restore_the_mapping(&NONO, "nono.json");
}
