//! Tests layered sandbox settings, launcher flags, masks and platform differences. `tests/real`
//! checks most of these against the real sandboxes.

use serde_json::{Value, json};

use crate::support::samples::SAMPLES;
use crate::support::{Home, Report, Run};
use crate::{LOGIN, MAPPING, NONE, with_npmrc};

const EXPOSED: [&str; 1] = ["credential-exposed npm.acme.test"];
const HIDDEN: [&str; 2] = [
    "credential-hidden npm.acme.test",
    "mapping-hidden npm.acme.test",
];
const CLAUDE: &str = "~/.claude/settings.json";
const MANAGED: &str = "~/../etc/claude-code/managed-settings.json";
const CODEX_DENYING: &str = "default_permissions = 'own'
permissions.own = {extends = ':workspace', network.enabled = true, filesystem = {'~/.npmrc' = 'deny'}}
projects.'<HOME>/work/app'.trust_level = 'trusted'
";

fn home() -> Home {
    let mut home = with_npmrc(&[MAPPING, LOGIN]);
    home.unset("REGISTRY_PREFLIGHT_PROFILE");
    for launcher in ["omac", "srt", "claude", "nono", "codex"] {
        home.link(&format!("~/launchers/{launcher}"), "/bin/echo");
    }
    home
}

fn launch(home: &Home, line: &str) -> Run {
    let line = format!("--json -- <HOME>/launchers/{line}");
    home.project(&line.split(' ').collect::<Vec<_>>())
}

fn ids_at_launch(home: &Home, line: &str) -> Vec<String> {
    let stderr = launch(home, line).stderr;
    let report =
        Report(serde_json::from_str(&stderr[stderr.find("{\n").expect(&stderr)..]).unwrap());
    report
        .loud()
        .iter()
        .map(|label| label.split(' ').next().unwrap().to_owned())
        .collect()
}

fn leaks_at_launch(home: &Home, line: &str) -> bool {
    ids_at_launch(home, line).contains(&"credential-exposed".to_owned())
}

fn srt(filesystem: Value, credentials: Value) -> String {
    let mut profile = json!({
        "network": {"allowedDomains": ["*.acme.test"], "deniedDomains": [], "tlsTerminate": {}},
        "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []},
        "credentials": credentials,
    });
    for (key, value) in filesystem.as_object().unwrap() {
        profile["filesystem"][key] = value.clone();
    }
    profile.to_string()
}

fn claude(sandbox: Value) -> String {
    let mut settings = json!({"sandbox": sandbox});
    settings["sandbox"]["enabled"] = true.into();
    settings["sandbox"]["network"]["allowedDomains"] = json!(["npm.acme.test"]);
    settings.to_string()
}

#[test]
fn the_sandbox_is_detected_from_the_launcher_or_existing_settings() {
    let mut home = home();
    home.file("~/work/app/.claude/settings.json", "{}");
    assert_eq!(home.report(&[]).0["sandbox"], "claude");
    assert_eq!(
        home.file("~/.codex/config.toml", "").report(&[]).0["sandbox"],
        "codex"
    );
    home.file("~/.srt-settings.json", &srt(json!({}), json!({})))
        .run(&[])
        .says("checking srt; also set up: codex");
    home.set("PATH", "<HOME>/launchers");
    assert_eq!(home.report(&[]).0["sandbox"], "omac");
    assert!(leaks_at_launch(&home, "srt -- true"));
}

#[test]
fn an_unsupported_sandboxs_profile_is_refused_by_name() {
    let mut home = home();
    for (file, text, name) in [
        (
            "~/p.json",
            r#"{"extends": "code", "network": {"allowedDomains": []}}"#,
            "fence",
        ),
        ("~/fence.json", "{}", "fence"),
        (
            "~/p.json",
            r#"{"sandbox": {"userPolicy": {}}}"#,
            "Copilot CLI",
        ),
        ("~/p.toml", "[allow]\nread = []\n", "cplt"),
    ] {
        home.file(file, text)
            .run(&["--profile", file])
            .exits(2)
            .says(name);
    }
}

#[test]
fn flags_choose_the_profile_and_change_its_grants() {
    let mut home = home();
    home.file("~/.codex/config.toml", CODEX_DENYING)
        .file(
            "~/.codex/loose.config.toml",
            "sandbox_mode = 'workspace-write'",
        )
        .file(
            CLAUDE,
            &claude(json!({"filesystem": {"denyRead": ["~/.npmrc"]}})),
        )
        .file(
            "~/.srt-settings.json",
            &srt(json!({"denyRead": ["~/.npmrc"]}), json!({})),
        )
        .file("~/open.json", &srt(json!({}), json!({})));
    for (line, leaks) in [
        ("codex exec go", false),
        ("codex --sandbox=read-only exec go", true),
        ("codex exec -p loose go", true),
        ("codex -c default_permissions=:workspace", true),
        ("codex --yolo", true),
        ("codex sandbox -- mkdir -p loose", false),
        ("claude", false),
        ("claude --setting-sources local", true),
        (
            r#"claude --settings {"sandbox":{"enabled":false}} --settings {}"#,
            false,
        ),
        (
            r#"claude --settings {} --settings {"sandbox":{"enabled":false}}"#,
            true,
        ),
        ("srt -- ls -s", false),
        ("srt ls -s <HOME>/open.json", true),
        ("omac start", false),
        ("omac start --no-sandbox", true),
        ("omac start --sandbox no-sandbox-debug", true),
    ] {
        assert_eq!(leaks_at_launch(&home, line), leaks, "{line}");
    }
    let granted = "omac sandbox run --read=~/.cache/rp --allow-env NPM_CONFIG_* -- true";
    assert_eq!(ids_at_launch(&home, granted), ["credential-hidden"]);
    assert_eq!(
        ids_at_launch(&home, "nono run -r <HOME>/.cache/rp -- true"),
        ["credential-hidden"]
    );
    home.set("NONO_BLOCK_NET", "1");
    assert!(ids_at_launch(&home, "nono run -- true").contains(&"host-blocked".to_owned()));
}

#[test]
fn a_file_that_project_settings_make_readable_is_still_reported_as_exposed() {
    let mut home = home();
    home.file(
        CLAUDE,
        &claude(json!({"filesystem": {"denyRead": ["~/.npmrc"]}})),
    );
    home.file(
        "~/work/app/.claude/settings.json",
        r#"{"sandbox": {"filesystem": {"allowRead": ["~/.npmrc"]}}}"#,
    );
    assert_eq!(home.report(&[]).loud(), EXPOSED);
    home.run(&["-v"])
        .says("add to ~/.claude/settings.json")
        .says(r#""mode": "deny""#);
    // Once managed settings deny any path, a project cannot override the user's deny rules either.
    home.file(
        MANAGED,
        r#"{"sandbox": {"filesystem": {"denyRead": ["~/other"]}}}"#,
    );
    assert_eq!(home.report(&[]).loud(), HIDDEN);
}

#[test]
fn a_broken_file_of_the_project_does_not_stop_the_tool() {
    let mut home = home();
    home.file("~/.codex/config.toml", CODEX_DENYING)
        .file(CLAUDE, &claude(json!({})));
    for (sandbox, file, text, said) in [
        (
            "claude",
            ".claude/settings.json",
            "{SECRET",
            "ignores the whole file",
        ),
        (
            "claude",
            ".claude/settings.json",
            r#"{"sandbox": {"enabled": "SECRET"}}"#,
            "ignores the whole file",
        ),
        ("codex", ".codex/config.toml", "SECRET [", "will not start"),
        (
            "codex",
            ".codex/config.toml",
            "default_permissions = 'none'",
            "will not start",
        ),
        (
            "omac",
            ".opencode/oh-my-agentic-coder.yaml",
            "sandbox: {default_profile: none}",
            "will not start",
        ),
    ] {
        home.file(&format!("~/work/app/{file}"), text);
        home.run(&["--sandbox", sandbox])
            .exits(1)
            .says(said)
            .never_says("SECRET");
    }
}

#[test]
fn advice_goes_to_the_layer_where_it_has_effect() {
    let mut home = home();
    home.file(CLAUDE, &claude(json!({}))).file(
        MANAGED,
        r#"{"sandbox": {"network": {"allowManagedDomainsOnly": true}}}"#,
    );
    let report = home.report(&[]);
    assert!(
        report.finding("host-blocked")["fixes"][0]
            .as_str()
            .unwrap()
            .contains("managed-settings.json")
    );

    home.file("~/.codex/config.toml", CODEX_DENYING).file(
        "~/work/app/.codex/config.toml",
        "sandbox_mode = 'read-only'",
    );
    home.run(&["--sandbox", "codex"])
        .says("remove read-only from sandbox_mode")
        .never_says("default_permissions =");
}

#[test]
fn claude_codes_read_tool_bypasses_the_sandbox() {
    let mut home = home();
    let denying = json!({"filesystem": {"denyRead": ["~/.npmrc", "~/work/app/.npmrc"]}});
    home.file(CLAUDE, &claude(denying));
    assert!(home.report(&[]).notes().contains(&EXPOSED[0].to_owned()));
    assert!(leaks_at_launch(
        &home,
        "claude --dangerously-skip-permissions"
    ));
    home.file("~/work/app/.npmrc", LOGIN);
    assert!(leaks_at_launch(&home, "claude"));
    assert!(!leaks_at_launch(
        &home,
        "claude --disallowedTools Bash,Read(.npmrc)"
    ));
}

#[test]
fn a_mask_hides_only_what_it_matches_and_serves_only_its_hosts() {
    let mut home = home();
    let mask = |pattern: &str, host: &str| {
        let entry =
            json!({"path": "~/.npmrc", "mode": "mask", "extract": pattern, "injectHosts": [host]});
        srt(json!({}), json!({"files": [entry]}))
    };
    for (profile, expected) in [
        (mask("Token=(.*)", "npm.acme.test"), &NONE[..]),
        (
            mask("Token=(.*)", "other.acme.test"),
            &["credential-hidden npm.acme.test"],
        ),
        (mask("(_auth)Token", "npm.acme.test"), &EXPOSED),
        (mask("(?<=Token=)(.*)", "npm.acme.test"), &EXPOSED),
        (
            srt(
                json!({}),
                json!({"files": [{"path": "~/.npmrc", "mode": "mask"}]}),
            ),
            &HIDDEN,
        ),
    ] {
        assert_eq!(
            home.file("~/.srt-settings.json", &profile)
                .report(&[])
                .loud(),
            expected,
            "{profile}"
        );
    }
    home.file("~/.srt-settings.json", &mask("Token=(.*)", "npm.acme.test"));
    home.file(
        "~/.npmrc",
        &format!("{MAPPING}\n{LOGIN}\n//two.acme.test/:_auth=SECRETsecond\n"),
    );
    assert_eq!(
        home.report(&[]).loud(),
        ["credential-exposed two.acme.test"]
    );
}

#[test]
fn omac_start_uses_its_launcher_config_and_harness() {
    let mut home = home();
    home.file("~/.pypirc", "[pypi]\npassword = SECRETpypi\n");
    let config = "sandbox: {default_profile: own, profiles: {own: {command: ['{{self}}', sandbox, run, --read, '{{socket_dir}}', --read, ~/.pypirc]}}}";
    home.file("~/.config/omac/config.yaml", config);
    assert!(
        home.report(&[])
            .notes()
            .iter()
            .any(|note| note.starts_with("credential-exposed"))
    );
    home.file("~/work/app/.opencode/oh-my-agentic-coder.yaml", config);
    assert!(leaks_at_launch(&home, "omac start"));
    assert!(!leaks_at_launch(&home, "omac sandbox run -- true"));

    home.set("GH_TOKEN", "SECRETgh");
    for (harness, is_blocked) in [("copilot", false), ("claude", true)] {
        let run = home.project(&[
            "--token",
            "GH_TOKEN",
            "-v",
            "--",
            "<HOME>/launchers/omac",
            "start",
            harness,
        ]);
        assert_eq!(
            run.stderr.contains("GH_TOKEN will not reach"),
            is_blocked,
            "{}",
            run.stderr
        );
    }
}

#[test]
fn omacs_provenance_output_is_accepted_as_a_profile() {
    let entry = |entry: &str, action: &str, source: &str| json!({"entry": entry, "action": action, "source": source});
    let mut provenance = json!({
        "network": {"mode": "filtered", "prompt_enabled": false, "entries": [entry("*.acme.test", "allow", "global")]},
        "filesystem": {"workdir_access": "read", "entries": [entry("~", "read", "global"), entry("<HOME>/.npmrc", "deny", "builtin")]},
    });
    let mut home = with_npmrc(&[MAPPING, LOGIN]);
    assert_eq!(
        home.profile(&provenance.to_string()).report(&[]).loud(),
        HIDDEN
    );
    provenance["filesystem"]["entries"]
        .as_array_mut()
        .unwrap()
        .push(entry("~/.npmrc", "override-deny", "global"));
    assert_eq!(
        home.profile(&provenance.to_string()).report(&[]).loud(),
        NONE
    );
}

#[test]
fn a_repeated_key_is_named_and_read_as_its_sandbox_does() {
    let mut home = with_npmrc(&[MAPPING]);
    home.profile(
        r#"{"filesystem": {"read": ["~"]}, "filesystem": {"override_deny": ["~/.npmrc"]}}"#,
    );
    home.run(&[])
        .exits(0)
        .says("the key filesystem (line 1) is repeated");
    home.run(&["--sandbox", "nono"]).says("nono will not start");
    home.profile(r#"{"filesystem": {"denyRead": ["~"]}, "filesystem": {}, "network": {"allowedDomains": ["*.acme.test"]}}"#);
    home.run(&[]).exits(0).says("only the last one counts");
}

#[test]
fn a_quoted_rule_shows_no_secret() {
    let mut home = home();
    let settings = json!({"sandbox": {"enabled": true, "excludedCommands": ["npm publish --registry https://ada:SECRETone@h.test/SECRETtwo"]}});
    home.file(CLAUDE, &settings.to_string())
        .run(&[])
        .says("excludedCommands")
        .never_says("SECRET");
    home.file("~/p.json", r#"{"extends": "ghp_SECRETmadeUpMadeUp012345"}"#);
    home.run(&["--profile", "~/p.json"])
        .exits(2)
        .never_says("SECRET");
    home.file(
        "~/p.json",
        r#"{"filesystem": {"deny": ["~/ghp_SECRETmadeUpMadeUp012345/../.npmrc"]}}"#,
    );
    home.run(&["--profile", "~/p.json"])
        .exits(1)
        .says("~/…/../.npmrc")
        .never_says("SECRET");
}

#[test]
fn on_macos_a_hidden_file_is_denied_rather_than_missing() {
    let mut home = Home::new();
    home.file("~/.yarnrc.yml", "enableTelemetry: false\n")
        .file("~/.m2/settings.xml", "<settings/>");
    let aborts =
        |home: &Home, client: &str| home.report(&["--client", client]).loud() == ["client-aborts"];
    assert!(!aborts(
        home.set("REGISTRY_PREFLIGHT_PLATFORM", "linux"),
        "berry"
    ));
    home.set("REGISTRY_PREFLIGHT_PLATFORM", "macos");
    assert!(aborts(&home, "berry"));
    assert!(!aborts(&home, "maven"));
    // With nono, a denied file is visible but cannot be opened.
    assert!(aborts(
        home.profile(r#"{"groups": {}, "filesystem": {"deny": ["~/.m2"]}}"#),
        "maven"
    ));
    home.set("REGISTRY_PREFLIGHT_PLATFORM", "plan9")
        .run(&[])
        .exits(2);
}

#[test]
fn on_macos_omacs_write_grant_gives_no_read() {
    let mut home = crate::home_with("~/.pypirc", "[pypi]\npassword = SECRETpypi\n");
    home.profile("filesystem: {write: [~]}");
    assert_eq!(
        home.set("REGISTRY_PREFLIGHT_PLATFORM", "linux")
            .report(&[])
            .loud()
            .len(),
        1
    );
    assert_eq!(
        home.set("REGISTRY_PREFLIGHT_PLATFORM", "macos")
            .report(&[])
            .loud(),
        NONE
    );
}

#[test]
fn on_macos_go_needs_the_system_certificate_verifier() {
    let profile = |weaker: bool| {
        json!({"enableWeakerNetworkIsolation": weaker, "network": {"allowedDomains": ["proxy.golang.org"], "deniedDomains": []},
        "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []}}).to_string()
    };
    let mut home = crate::home_with("~/work/app/go.mod", "module a\n");
    home.profile(&profile(false))
        .run(&[])
        .never_says("certificate service");
    home.set("REGISTRY_PREFLIGHT_PLATFORM", "macos")
        .run(&[])
        .says("set enableWeakerNetworkIsolation to true");
    home.profile(&profile(true))
        .run(&[])
        .never_says("certificate service");
}

#[test]
fn on_macos_pip_reads_homebrews_file_too() {
    let mut home = crate::home_with(
        "~/brew/share/pip/pip.conf",
        "[global]\nindex-url = https://pypi.acme.test/simple\n",
    );
    home.set("HOMEBREW_PREFIX", "<HOME>/brew")
        .run(&[])
        .never_says("pypi.acme.test");
    home.set("REGISTRY_PREFLIGHT_PLATFORM", "macos")
        .run(&[])
        .says("pypi.acme.test");
}

/// A home with a login in every file that can hold one.
fn full_home() -> Home {
    let mut home = Home::new();
    for sample in SAMPLES {
        home.file(&format!("~/{}", sample.path), sample.text);
    }
    home
}

#[test]
fn the_example_profiles_leak_no_login_and_accept_the_projection() {
    let examples = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/profiles");
    let home = full_home();
    for name in [
        "omac-ready.yaml",
        "srt-settings.json",
        "claude-settings.json",
        "nono.json",
        "codex.toml",
    ] {
        let profile = examples.join(name);
        let report = home.report(&[
            "--profile",
            profile.to_str().unwrap(),
            "--project",
            "~/.cache/registry-preflight",
        ]);
        let errors = report
            .findings()
            .iter()
            .filter(|finding| finding["severity"] == "error");
        let mut subjects: Vec<&str> = errors
            .filter_map(|finding| finding["variable"].as_str().or(finding["file"].as_str()))
            .collect();
        // Two known exceptions: Codex cannot hide Cargo's config without breaking Cargo, and the
        // omac example lists only one Cargo registry.
        subjects.retain(|subject| !subject.ends_with(".cargo/config.toml") || name != "codex.toml");
        subjects.retain(|subject| *subject != "CARGO_REGISTRIES_HELPER_INDEX");
        assert_eq!(subjects, [""; 0], "{name}");
    }
}

#[test]
fn the_lints_snippet_stops_no_client_but_yarn_1() {
    for start in [
        srt(json!({}), json!({})),
        claude(json!({})),
        r#"{"default_permissions": "p", "permissions": {"p": {"extends": ":workspace"}}}"#
            .to_owned(),
    ] {
        let mut home = full_home();
        let report = home
            .profile(&start)
            .run(&["--profile-only", "-v"])
            .exits(1)
            .stdout
            .clone();
        let snippet = report
            .split_once("add to ")
            .unwrap()
            .1
            .split_once('\n')
            .unwrap()
            .1;
        let mut profile: Value = serde_json::from_str(&start).unwrap();
        merge(
            &mut profile,
            serde_json::Deserializer::from_str(snippet)
                .into_iter()
                .next()
                .unwrap()
                .unwrap(),
        );
        home.profile(&profile.to_string())
            .run(&["--profile-only"])
            .exits(0);

        let clients =
            "npm,pnpm,berry,bun,deno,pip,uv,poetry,cargo,maven,gradle,go,bundler,nuget,conda";
        let report = home.projected(&["--client", clients]);
        assert!(
            !report.loud().contains(&"client-aborts".to_owned()),
            "{profile:#}"
        );
    }
}

fn merge(profile: &mut Value, addition: Value) {
    match addition {
        Value::Object(entries) => entries
            .into_iter()
            .for_each(|(key, value)| merge(&mut profile[key], value)),
        other => *profile = other,
    }
}

#[test]
fn the_number_of_rules_read_from_a_project_is_limited() {
    let mut home = home();
    let globs: Vec<String> = (0..20_000)
        .map(|number| format!("~/**/[x{number}]/?"))
        .collect();
    home.file(
        "~/work/app/.claude/settings.json",
        &claude(json!({"filesystem": {"denyRead": globs}})),
    );
    home.run(&["--sandbox", "claude"])
        .exits(1)
        .says("only the first ones were checked");
    home.file("~/work/app/.claude/settings.json", &" ".repeat(1 << 20));
    home.run(&["--sandbox", "claude"]).says("is too large");
}

#[test]
fn verify_knows_how_each_launcher_runs_a_command() {
    let mut home = home();
    home.file("~/.codex/config.toml", CODEX_DENYING);
    for (line, said) in [
        ("claude", "--verify does not work"),
        ("codex exec -s read-only go", "this session's permissions"),
        (
            "codex exec -p other go",
            "launched: sandbox -p other -- /bin/sh -c",
        ),
        (
            "omac start copilot",
            "launched: sandbox run --profile default --allow-env GITHUB_TOKEN --allow-env GH_TOKEN -- /bin/sh",
        ),
        (
            "nono shell -p node-dev",
            "launched: run -p node-dev -- /bin/sh -c",
        ),
    ] {
        let mut words: Vec<&str> = line.split(' ').collect();
        let stand_in = format!("~/echoing/{}", words.remove(0));
        let path = home
            .file(&stand_in, "#!/bin/sh\necho launched: \"$@\" >&2\n")
            .path(&stand_in);
        std::fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755))
            .unwrap();
        let run = home.project(
            &[
                &["--verify", "--", path.to_str().unwrap()],
                words.as_slice(),
            ]
            .concat(),
        );
        run.exits(2).says(said);
    }
}
