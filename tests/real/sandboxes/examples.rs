//! Each example wrapper, with its sandbox's example profile.

use std::fs;

use super::Sandbox;
use super::codex::CODEX;
use super::nono::NONO;
use super::srt::SRT;
use crate::lint::in_checkout;
use crate::rig::{FILE_TOKEN, FORWARDED_TOKEN};
use crate::support::Run;

fn wrapper_restores_the_mapping(sandbox: &Sandbox, example: &str, place: &str, arguments: &[&str]) {
    let mut home = sandbox.home();
    home.file(
        place,
        &fs::read_to_string(in_checkout("examples/profiles").join(example)).unwrap(),
    );
    let npmrc = format!(
        "@acme:registry=https://npm.acme.test/\n//npm.acme.test/:_authToken={FILE_TOKEN}\n"
    );
    home.file("~/.npmrc", &npmrc)
        .set("NPM_TOKEN", FORWARDED_TOKEN);
    let wrapper = in_checkout(&format!(
        "examples/wrappers/{}-with-registries",
        sandbox.name
    ));
    let script = "cat ~/.npmrc; cat \"$NPM_CONFIG_USERCONFIG\" && echo \"$NPM_TOKEN\"";
    let run = Run::of(
        home.command(wrapper)
            .args(arguments)
            .args(["sh", "-c", script]),
    );
    run.exits(0)
        .says("@acme:registry=")
        .says(FORWARDED_TOKEN)
        .never_says(FILE_TOKEN)
        .never_says("warning[");
}

#[test]
fn srt() {
    wrapper_restores_the_mapping(&SRT, "srt-settings.json", SRT.profile, &[]);
}

#[test]
fn codex() {
    wrapper_restores_the_mapping(&CODEX, "codex.toml", CODEX.profile, &["sandbox", "--"]);
}

#[test]
fn nono() {
    wrapper_restores_the_mapping(
        &NONO,
        "nono.json",
        "~/.config/nono/profiles/registries.json",
        &[],
    );
}
