//! Tests that a sandbox which is started directly keeps working after `--fix`.

use super::desk::Desk;
use crate::rig::sandboxes::{CLAUDE, CODEX, NONO, SRT, Sandbox};
use crate::rig::{FORWARDED_TOKEN, npm_registry, tool};
use crate::support::released;

/// The install script. It falls back to a local cache, because srt has no hook that could give it one when
/// started directly.
const INSTALL: &str = "rm -rf node_modules; [ -n \"$npm_config_cache\" ] || export npm_config_cache=$PWD/cache
npm install --no-save --no-audit --fetch-retries 0 --prefer-online @acme/widget && grep private node_modules/@acme/widget/index.js && echo INSTALLED.";

fn desk_of(sandbox: &'static Sandbox) -> Desk {
    let mut desk = Desk::new(sandbox);
    npm_registry::publish(&desk.registry, "/npm/", "@acme/widget");
    desk.file("package.json", "{}")
        .home
        .set("T", FORWARDED_TOKEN)
        .set("SHELL", "/bin/bash");
    desk
}

fn fix(desk: &Desk, sandbox: &Sandbox, options: &str) {
    let line = format!(
        "registry-preflight --fix --profile {} {options}",
        sandbox.file
    );
    desk.outside(&line).exits(0);
}

fn installs_before_and_after_the_migration(sandbox: &'static Sandbox) {
    for has_token in [false, true] {
        let mut desk = desk_of(sandbox);
        let (host, node) = (desk.registry.host(), tool("node"));
        let tools = node.parent().unwrap().to_str().unwrap();
        released::restore(&mut desk.home, sandbox.name, has_token, &host, tools);
        if has_token {
            desk.registry.require(FORWARDED_TOKEN);
        }
        let launch = |desk: &mut Desk, options: &str| match sandbox.name {
            "srt" => desk.after_eval(&format!("--sandbox srt {options}"), INSTALL),
            _ => desk.without_the_tool(INSTALL),
        };
        launch(&mut desk, if has_token { "--token T" } else { "" }).says("INSTALLED.");
        fix(&desk, sandbox, "");
        launch(&mut desk, "").says("INSTALLED.");
        desk.run(&[], INSTALL).says("INSTALLED.");
    }
}

#[test]
fn srt_and_nono_profiles_saved_by_0_3_0_still_work() {
    installs_before_and_after_the_migration(&SRT);
    installs_before_and_after_the_migration(&NONO);
}

#[test]
fn claude_code_and_codex_profiles_saved_by_0_3_0_still_work() {
    installs_before_and_after_the_migration(&CLAUDE);
    installs_before_and_after_the_migration(&CODEX);
}

#[test]
fn nono_follows_a_changed_npmrc_and_outlives_the_tool() {
    let mut desk = desk_of(&NONO);
    desk.file(
        "~/.npmrc",
        "@earlier:registry=<URL>/npm/\n//<HOST>/:_authToken=SECRETfile\n",
    );
    desk.registry.require(FORWARDED_TOKEN);
    fix(&desk, &NONO, "--token T");
    desk.outside("sed -i s/earlier/acme/ ~/.npmrc").exits(0);
    desk.without_the_tool(&format!("{INSTALL}; echo $npm_config_cache"))
        .says("INSTALLED.")
        .says(".registry-preflight/__pycache__/npm");

    std::fs::remove_file(desk.home.root().join("bin/registry-preflight")).unwrap();
    // The warning goes to the terminal.
    desk.outside(
        "script -qc 'nono run --silent --allow-cwd --profile dev -- sh script.sh' /dev/null; :",
    )
    .says("INSTALLED.")
    .says("out of date");
}

#[test]
fn a_client_that_nono_starts_directly_does_not_ask_the_public_registry() {
    const NONO_RUN: &str = "nono run --silent --allow-cwd --profile dev --";
    const MANIFEST: &str = r#"{"dependencies": {"@acme/widget": "1.0.0"}}"#;
    let mut desk = desk_of(&NONO);
    desk.add_tool("bun");
    desk.file("package.json", MANIFEST)
        .file("~/.bunfig.toml", "[install.scopes]\nacme = '<URL>/npm/'\n");
    fix(&desk, &NONO, "");
    desk.outside(&format!(
        "{NONO_RUN} bun install && cat node_modules/@acme/widget/index.js"
    ))
    .says("private");

    let mut desk = desk_of(&NONO);
    desk.add_tool("deno");
    desk.file("package.json", MANIFEST)
        .file("~/.npmrc", "@acme:registry=<URL>/npm/\n");
    fix(&desk, &NONO, "");
    desk.outside(&format!("! {NONO_RUN} deno install"))
        .says("start-deno-from-a-shell");
    desk.without_the_tool("deno install && cat node_modules/@acme/widget/index.js")
        .says("private");
}

#[test]
fn codex_installs_where_the_login_shell_reads_no_startup_file() {
    let mut desk = desk_of(&CODEX);
    desk.file("~/.npmrc", "@acme:registry=<URL>/npm/\n")
        .home
        .set("SHELL", "/bin/sh");
    desk.change(
        "[permissions.dev]",
        "[permissions.dev]\nfilesystem = { '~/.npmrc' = 'deny' }",
    );
    fix(&desk, &CODEX, "");
    desk.without_the_tool(INSTALL).says("INSTALLED.");
    desk.run(&[], INSTALL).says("INSTALLED.");
}

/// Sets up a project for `client`, hides the path `hidden`, and runs `--fix`. Returns the desk and
/// the project's install script.
fn fixed_desk(sandbox: &'static Sandbox, client: &str, hidden: &str) -> (Desk, String) {
    let mut desk = desk_of(sandbox);
    let script = desk.add_projects(&[client]);
    desk.hide(hidden);
    fix(&desk, sandbox, "");
    (desk, script)
}

#[test]
fn a_typo_in_a_hidden_file_leaves_installs_on_the_private_registry() {
    for sandbox in [&CLAUDE, &CODEX, &NONO] {
        let (mut desk, script) = fixed_desk(sandbox, "uv", "~/.config/uv");
        desk.outside("echo '[[' >>~/.config/uv/uv.toml").exits(0);
        desk.without_the_tool(&script).says("INSTALLED uv.");
    }
}

#[test]
fn the_check_is_clean_where_the_hook_gets_maven_past_its_hidden_settings() {
    for sandbox in [&CLAUDE, &CODEX] {
        let (mut desk, script) = fixed_desk(sandbox, "maven", "~/.m2/settings.xml");
        desk.without_the_tool(&script).says("INSTALLED maven.");
        desk.outside(&format!("registry-preflight --profile {}", sandbox.file))
            .exits(0);
    }
}
