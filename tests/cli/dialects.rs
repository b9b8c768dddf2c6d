//! Tests the sandboxes other than omac, and how a profile is found and its format detected.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::support::{BINARY, Home, Run};
use crate::{LOGIN, MAPPING, NONE, with_npmrc};

fn is_exposed(home: &Home, sandbox: &str) -> bool {
    home.report(&["--sandbox", sandbox])
        .findings()
        .iter()
        .any(|finding| finding["id"] == "credential-exposed")
}

#[test]
fn the_sandbox_is_detected_from_the_profiles_keys_and_path() {
    let mut home = Home::new();
    for (file, text, dialect) in [
        ("p.json", r#"{"filesystem": {"read": []}}"#, "omac"),
        ("p.json", r#"{"filesystem": {"denyRead": []}}"#, "srt"),
        ("p.json", r#"{"sandbox": {"enabled": true}}"#, "claude"),
        ("p.json", r#"{"extends": "default"}"#, "nono"),
        (
            ".config/nono/profiles/p.json",
            r#"{"filesystem": {"read": []}}"#,
            "nono",
        ),
        ("p", "sandbox_mode = 'read-only'\n[features]\n", "codex"),
    ] {
        assert_eq!(
            home.file(file, text)
                .report(&["--profile", &format!("<HOME>/{file}")])
                .0["sandbox"],
            dialect,
            "{text}"
        );
    }
}

#[test]
fn a_profile_may_come_from_stdin_or_a_pipe() {
    let home = with_npmrc(&[MAPPING]);
    for source in ["-", "/dev/stdin"] {
        let mut child = home
            .command(BINARY)
            .args(["--profile", source])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(b"filesystem: {read: [~], override_deny: [~/.npmrc]}")
            .unwrap();
        Run::from(child.wait_with_output().unwrap()).exits(0);
    }
}

#[test]
fn a_bad_profile_is_named_and_not_quoted() {
    let mut home = Home::new();
    for (text, said) in [
        ("filesystem:\n  read: SECRET: [\n", "line 2"),
        ("filesystem: SECRET\n", "filesystem must be a mapping"),
        (
            "filesystem: {read: [[SECRET]]}",
            "filesystem.read must be a list of strings",
        ),
        ("network: {mode: SECRET}", "network.mode must be one of"),
        ("services: {SECRET: 1}", "none of its keys"),
        ("SECRET", "not a sandbox profile"),
    ] {
        home.profile(text)
            .run(&[])
            .exits(2)
            .says("profile.yaml")
            .says(said)
            .never_says("SECRET");
    }
    home.profile("").run(&[]).exits(0);
    home.profile("filesystem:\nallow_vars: []\nnetwork: {alow_domain: []}")
        .run(&[])
        .exits(0)
        .says("environment.allow_vars?")
        .says("alow_domain");
}

#[test]
fn srt_applies_the_most_specific_rule() {
    for (filesystem, is_readable) in [
        (json!({}), true),
        (json!({"denyRead": ["$HOME/.npmrc", "**/.npmrc"]}), true),
        (
            json!({"denyRead": ["~/.npm*"], "allowRead": ["~"], "allowWrite": ["~/.npmrc"]}),
            false,
        ),
        (
            json!({"denyRead": ["~/.npmrc/"], "allowRead": ["~/*rc"]}),
            true,
        ),
        (json!({"denyRead": ["~/**"], "allowRead": ["/"]}), false),
        (json!({"denyRead": ["~"], "allowWrite": ["../.."]}), true),
    ] {
        assert_eq!(
            is_exposed(
                with_npmrc(&[LOGIN]).profile(&json!({"filesystem": filesystem}).to_string()),
                "srt"
            ),
            is_readable,
            "{filesystem}"
        );
    }
}

#[test]
fn a_leak_is_fixed_with_the_deny_rule_and_the_projection_together() {
    let run = with_npmrc(&[MAPPING, LOGIN])
        .profile(r#"{"filesystem": {"denyRead": []}}"#)
        .run(&["-v"]);
    run.exits(1)
        .says(r#""denyRead": ["~/.npmrc"]"#)
        .says("eval $(registry-preflight --project")
        .says(r#""allowedDomains": ["npm.acme.test"]"#);
}

#[test]
fn a_denied_npmrc_stops_yarn_only_if_yarn_would_open_it() {
    let mut home = with_npmrc(&[MAPPING]);
    home.profile(r#"{"filesystem": {"denyRead": ["~/.npmrc"]}, "network": {"allowedDomains": ["*.acme.test"]}}"#);
    home.file("~/work/app/yarn.lock", "")
        .file("~/../outside/yarn.lock", "");
    assert_eq!(home.projected(&[]).loud(), ["client-aborts"]);
    let is_root = rustix::process::geteuid().is_root();
    assert_eq!(
        home.projected(&["--workdir", "<HOME>/../outside"])
            .loud()
            .is_empty(),
        !is_root
    );

    home.file("~/.npm-config/npmrc", MAPPING)
        .set("NPM_CONFIG_USERCONFIG", "<HOME>/.npm-config/npmrc");
    std::fs::remove_file(home.path("~/.npmrc")).unwrap();
    home.profile(
        r#"{"filesystem": {"denyRead": ["~/.npm-config/npmrc"]}, "network": {"allowedDomains": ["*.acme.test"]}}"#,
    );
    assert_eq!(home.projected(&[]).loud(), NONE);
}

#[test]
fn a_denial_that_would_stop_a_client_is_not_the_first_fix() {
    let mut home = crate::home_with(
        "~/.cargo/credentials.toml",
        "[registry]\ntoken = 'SECRETone'\n",
    );
    home.profile(r#"{"filesystem": {"denyRead": []}}"#)
        .file("~/work/app/Cargo.toml", "");
    home.run(&[])
        .says(r#""denyRead": ["~/.cargo/credentials.toml"]"#);
    home.file(
        "~/.cargo/credentials.toml",
        "[registries.acme]\ntoken = 'SECRETone'\n",
    );
    home.run(&["-v"]).says(r#""denyRead": ["~/.cargo"]"#);

    // A file directly in the home directory cannot be hidden by hiding its folder.
    home.file("~/.yarnrc.yml", "npmAuthToken: SECRETtwo\n");
    let report = home.report(&["--client", "berry", "--only", "npm"]);
    let fixes = &report.finding("credential-exposed")["fixes"];
    let in_order = ["delete the token", "Yarn Berry will not start"];
    for (index, text) in in_order.iter().enumerate() {
        assert!(fixes[index].as_str().unwrap().contains(text), "{fixes}");
    }
}

#[test]
fn claude_code_merges_its_settings_and_its_sandbox_is_off_unless_enabled() {
    let mut home = with_npmrc(&[LOGIN]);
    home.unset("REGISTRY_PREFLIGHT_PROFILE").file(
        "~/work/app/.claude/settings.json",
        r#"{"permissions": {"deny": ["Read(~/.npmrc)"]}}"#,
    );
    home.run(&["--sandbox", "claude"])
        .says("sandbox is off")
        .says("credential-exposed");
    assert!(!is_exposed(
        home.file(
            "~/.claude/settings.json",
            r#"{"model": "x", "sandbox": {"enabled": true}}"#
        ),
        "claude"
    ));
}

#[test]
fn nono_profiles_inherit_and_unresolved_names_are_reported() {
    let mut home = crate::home_with(
        "~/.cargo/credentials.toml",
        "[registry]\ntoken = 'SECRETone'\n",
    );
    home.file(
        "~/.config/nono/profiles/base.jsonc",
        "{ // toolchains\n\"extends\": \"rust-dev\", }",
    );
    assert!(is_exposed(home.profile(r#"{"extends": "base"}"#), "nono"));
    assert!(!is_exposed(
        home.profile(r#"{"extends": "base", "groups": {"exclude": ["rust_runtime"]}}"#),
        "nono"
    ));
    home.profile(r#"{"groups": {"include": ["made_up"]}}"#)
        .run(&[])
        .says("made_up is not recognised");
    home.profile(r#"{"extends": "missing"}"#)
        .run(&[])
        .exits(2)
        .says("missing");
    home.file("~/a.json", r#"{"extends": "b"}"#)
        .file("~/b.json", r#"{"extends": "a"}"#)
        .profile(r#"{"extends": "a"}"#)
        .run(&[])
        .exits(2);
}

#[test]
fn only_a_write_rule_reopens_a_file_in_a_folder_that_codex_denies() {
    for (entries, is_readable) in [
        ("", false),
        ("':root' = 'read'", true),
        ("':root' = 'read'\n'~/.np*' = 'none'", false),
        ("'~' = 'deny'\n'~/.npmrc' = 'read'", false),
        ("'~' = 'deny'\n'~/.npmrc' = 'write'", true),
    ] {
        let profile = format!("default_permissions = 'p'\n[permissions.p.filesystem]\n{entries}\n");
        assert_eq!(
            is_exposed(with_npmrc(&[LOGIN]).profile(&profile), "codex"),
            is_readable,
            "{entries}"
        );
    }
}

#[test]
fn profile_only_needs_no_home_and_reads_none() {
    let mut home = with_npmrc(&[MAPPING]);
    home.set("PIP_INDEX_URL", "https://h.test/")
        .run(&["--profile-only"])
        .exits(0)
        .never_says(".test");
    home.unset("HOME")
        .profile("filesystem: {read: [~/.m2], override_deny: [~/.netrc]}");
    assert_eq!(
        home.report(&["--profile-only"]).loud(),
        [
            "credential-exposed",
            "credential-exposed",
            "override-ungranted"
        ]
    );
}

#[test]
fn the_lint_has_a_line_for_each_ecosystem_and_advises_no_denial_without_the_hook() {
    let mut home = with_npmrc(&[]);
    home.profile(r#"{"sandbox": {"enabled": true}}"#);
    let lint = home.run(&["--profile-only"]);
    lint.exits(1)
        .says("] npm: ~/.npmrc, ")
        .says("--fix --sandbox claude")
        .never_says("Read(");
    let tags = lint.stdout.matches("error[credential-exposed]").count();
    assert_eq!(tags, 9, "{}", lint.stdout);
    home.run(&["--profile-only", "-v"])
        .says("Read(~/.npmrc)")
        .says("registry-preflight hook");
}

#[test]
fn gradle_tolerates_a_file_hidden_by_srt_but_not_by_codex() {
    let mut home = crate::home_with("~/.gradle/gradle.properties", "org.gradle.jvmargs=-Xmx2g\n");
    home.file("~/work/app/build.gradle", "")
        .profile(r#"{"filesystem": {"denyRead": ["~/.gradle/gradle.properties"]}}"#);
    assert_eq!(home.report(&[]).loud(), crate::NONE);
    home.profile("default_permissions = 'p'\n[permissions.p.filesystem]\n':root' = 'read'\n'~/.gradle/gradle.properties' = 'deny'");
    assert_eq!(home.report(&[]).loud(), ["client-aborts"]);
}

#[test]
fn with_claude_codes_sandbox_off_the_first_fix_turns_it_on() {
    let mut home = crate::with_npmrc(&[crate::MAPPING, crate::LOGIN]);
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .file("~/.claude/settings.json", "{}");
    home.run(&[])
        .says(r#""sandbox": {"enabled": true}"#)
        .says("run registry-preflight again");
}
