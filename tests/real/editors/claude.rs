//! Tests Claude Code over stream-json, which its editor extensions use, and on a terminal.

use serde_json::{Value, json};

use super::{Member, OWN_HOOK, OWN_INSTRUCTIONS, assert_has};
use crate::support::WORKDIR;

const SETTINGS: &str = "~/.claude/settings.json";

/// Returns the user's own settings. Loopback is allowed only because the test registry is on it.
fn own_settings() -> Value {
    json!({
        "permissions": {"allow": ["Bash"], "defaultMode": "default"},
        "sandbox": {"network": {"allowedDomains": ["registry.npmjs.org", "127.0.0.1"]}},
        "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": format!("echo {OWN_HOOK}")}]}]},
    })
}

fn own_sandbox() -> Value {
    let mut settings = own_settings();
    settings["sandbox"]["enabled"] = true.into();
    settings["permissions"]["deny"] = json!(["Read(~/.npmrc)"]);
    settings
}

fn member(settings: &Value) -> Member {
    let mut member = Member::with("claude");
    let home = &mut member.home;
    member.model.for_claude(home);
    let state = json!({"hasCompletedOnboarding": true, "projects": {home.path(WORKDIR).to_str().unwrap(): {"hasTrustDialogAccepted": true}}});
    // The full-screen interface asks before it uses an API key.
    home.unset("ANTHROPIC_API_KEY")
        .set("ANTHROPIC_AUTH_TOKEN", "made-up")
        .set("TERM", "xterm-256color")
        .file("~/.claude.json", &state.to_string())
        .file("~/.claude/CLAUDE.md", OWN_INSTRUCTIONS)
        .file(SETTINGS, &settings.to_string());
    member
}

fn over_stream_json(member: &Member) -> String {
    let words = "claude -p --input-format stream-json --output-format stream-json --verbose";
    let mut claude = member.open(&Vec::from_iter(words.split(' ')));
    claude.send(json!({"type": "user", "message": {"role": "user", "content": "go"}}));
    claude.wait_for(r#""type":"result""#)
}

/// Runs Claude Code on a terminal and returns the screen output. stderr is discarded, so all of it comes from
/// the interface.
fn on_a_terminal(member: &Member) -> String {
    // As PID 1 of its namespace, `script` would hang at the first orphan, so a shell stays its parent.
    let line =
        "script --quiet --command 'stty rows 60 cols 200; exec claude go 2>/dev/null' /dev/null; :";
    let mut terminal = member.open(&["sh", "-c", line]);
    terminal.wait_for("Outcome_")
}

fn installs_in_both_ways(member: &Member) {
    for shown in [over_stream_json, on_a_terminal] {
        let shown = shown(member);
        assert_has(
            &member.assert_installed(&shown),
            &[OWN_HOOK, OWN_INSTRUCTIONS],
        );
        assert_has(&shown, &["credential-hidden"]);
    }
}

#[test]
fn installs_work_after_fix_and_after_the_tool_is_removed() {
    let member = member(&own_sandbox());
    member.fix().exits(0).says("Launch as usual");
    installs_in_both_ways(&member);

    member.remove_the_tool();
    let shown = over_stream_json(&member);
    assert_has(&shown, &[super::INSTALLED, "may be out of date"]);
    assert_has(&member.model.take_requests(), &[OWN_HOOK]);
    assert!(!shown.contains(r#""outcome":"error""#), "{shown}");
}

#[test]
fn installs_work_under_managed_settings() {
    let mut member = member(&own_settings());
    member.roll_out(&["claude-code/managed-settings.json"]);
    let lint = "registry-preflight --profile-only --only npm --profile /etc/claude-code/managed-settings.json";
    member
        .run(lint)
        .exits(1)
        .says("~/.netrc")
        .never_says("] npm:");
    installs_in_both_ways(&member);
}

#[test]
fn with_hooks_turned_off_the_tool_says_so_beforehand() {
    let mut member = member(&own_sandbox());
    member.fix().exits(0);
    member.home.file(
        "~/../etc/claude-code/managed-settings.json",
        r#"{"allowManagedHooksOnly": true}"#,
    );
    member
        .run("registry-preflight")
        .exits(1)
        .says("will not run")
        .says("allowManagedHooksOnly")
        .says("mapping-hidden");
    member.assert_unaided(&over_stream_json(&member));
}
