//! Tests Codex as `app-server`, which its editor extension starts, and as `exec`.

use serde_json::json;

use super::{Member, OWN_INSTRUCTIONS, assert_has};
use crate::support::WORKDIR;

const CONFIG: &str = "~/.codex/config.toml";
const DENIAL: &str = "filesystem = { '~/.npmrc' = 'deny' }\n";

/// Sets up a machine with Codex. `rest` is appended to the `[permissions.dev]` table.
fn member(rest: &str) -> Member {
    let mut member = Member::with("codex");
    let config = format!(
        "model = 'own'\nmodel_provider = 'own'\ndeveloper_instructions = '{OWN_INSTRUCTIONS}'\ndefault_permissions = 'dev'\n\
         model_providers.own = {{ name = 'own', base_url = 'http://127.0.0.1:{}/v1', wire_api = 'responses' }}\n\
         [permissions.dev]\nextends = ':workspace'\nnetwork = {{ enabled = true }}\n{rest}",
        member.model.port
    );
    member.home.file(CONFIG, &config);
    member
}

fn by_exec(member: &Member) -> String {
    member.run("codex exec --skip-git-repo-check go").said()
}

fn by_app_server(member: &Member) -> String {
    let mut server = member.open(&["codex", "app-server"]);
    server.call(
        "initialize",
        json!({"clientInfo": {"name": "editor", "version": "1"}}),
    );
    server.send(json!({"method": "initialized"}));
    let started = server.call("thread/start", json!({"cwd": member.home.path(WORKDIR)}));
    server.call(
        "turn/start",
        json!({"threadId": started["thread"]["id"], "input": [{"type": "text", "text": "go"}]}),
    );
    server.wait_for("turn/completed")
}

fn installs_in_both_ways(member: &Member) {
    let shown = by_app_server(member);
    assert_has(&member.assert_installed(&shown), &[OWN_INSTRUCTIONS]);
    assert_has(&shown, &["hook/completed", "credential-hidden"]);
    assert_has(
        &member.assert_installed(&by_exec(member)),
        &[OWN_INSTRUCTIONS],
    );
}

#[test]
fn installs_work_after_fix_and_after_the_tool_is_removed() {
    let member = member(DENIAL);
    member.fix().exits(0).says("Launch as usual");
    installs_in_both_ways(&member);
    // A command finds the folder of its own session, which no other project's session changes.
    assert_has(&by_exec(&member), &["/registry-preflight/profiles/codex-"]);

    member
        .run("registry-preflight run codex exec --skip-git-repo-check go")
        .says("/.local/state/registry-preflight/run-")
        .says(super::INSTALLED);

    // The saved environment variables still point to the last projection.
    member.remove_the_tool();
    let shown = by_app_server(&member);
    assert_has(&shown, &[super::INSTALLED, "may be out of date"]);
    assert!(!shown.contains(r#""status":"failed""#), "{shown}");
}

#[test]
fn a_command_outside_the_sandbox_gets_none_of_our_variables() {
    let mut member = member(DENIAL);
    member.fix().exits(0);
    let script = "env | grep -v -e ^REGISTRY_PREFLIGHT_ETC -e ^REGISTRY_PREFLIGHT_PLATFORM | grep -e registry-preflight/ -e REGISTRY_PREFLIGHT; echo Own=$NPM_CONFIG_USERCONFIG.";
    member.home.file(&format!("{WORKDIR}/script.sh"), script);
    let inside = by_exec(&member);
    assert_has(&inside, &["npm_config_cache=", "/npmrc."]);

    member.home.set("NPM_CONFIG_USERCONFIG", "<HOME>/.npmrc");
    for prefix in ["", "registry-preflight run "] {
        let outside = member.run(&format!(
            "{prefix}codex exec --skip-git-repo-check -s danger-full-access go"
        ));
        assert_eq!(
            outside
                .stdout
                .lines()
                .filter(|line| line.contains('='))
                .collect::<Vec<_>>(),
            [member.home.fill("Own=<HOME>/.npmrc.")]
        );
    }
}

#[test]
fn a_users_own_hook_still_runs() {
    let mut member = member(DENIAL);
    member.fix().exits(0);
    let own = format!(
        "\n[[hooks.SessionStart]]\nhooks = [{{ type = 'command', command = 'echo {}' }}]\n",
        super::OWN_HOOK
    );
    let config = member.home.read(CONFIG) + &own;
    member.home.file(CONFIG, &config);

    // Trust the hook as Codex's own dialog does. A later `--fix` must keep that trust.
    let mut server = member.open(&["codex", "app-server"]);
    server.call(
        "initialize",
        json!({"clientInfo": {"name": "editor", "version": "1"}}),
    );
    let listed = server.call("hooks/list", json!({"cwds": [member.home.path(WORKDIR)]}));
    let hook = &listed["data"][0]["hooks"][1];
    let trust = format!(
        "\n[hooks.state.{}]\ntrusted_hash = {}\n",
        hook["key"], hook["currentHash"]
    );
    member.home.file(CONFIG, &(config + &trust));
    member.fix().exits(0);
    assert_has(
        &member.assert_installed(&by_exec(&member)),
        &[super::OWN_HOOK],
    );

    member.run("registry-preflight --fix --undo").exits(0);
    assert_has(
        &member.assert_unaided(&by_exec(&member)),
        &[super::OWN_HOOK],
    );
}

#[test]
fn installs_work_under_managed_settings() {
    let mut member = member("");
    member.roll_out(&["codex/config.toml", "codex/requirements.toml"]);
    assert_has(
        &by_app_server(&member),
        &[
            super::FAILED,
            "mapping-hidden",
            "registry-preflight --fix --sandbox codex",
        ],
    );
    member.model.take_requests();
    member
        .run("registry-preflight --fix --sandbox codex")
        .exits(0);
    installs_in_both_ways(&member);
}

#[test]
fn with_hooks_turned_off_the_tool_says_so_beforehand() {
    let member = member(&format!("{DENIAL}[features]\nhooks = false\n"));
    member.fix().exits(0).says("No hook").says("features.hooks");
    assert_has(&by_exec(&member), &[super::INSTALLED]);
}
