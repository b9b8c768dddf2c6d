//! `run`, with launchers that only show what they were given.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Home, Report, Run};
use crate::{LOGIN, MAPPING, NONE};

const SHOWING: &str = "#!/bin/sh
for word; do echo \"word: $word\"; case $word in *.json | /dev/fd/*) cat \"$word\" ;; esac; done
env
";
const STATE: &str = "~/.local/state/registry-preflight";
const PIP: &str = "[global]\nindex-url = https://ada:SECRETpip@py.acme.test/simple\n";

pub fn script(home: &mut Home, name: &str, text: &str) {
    home.file(name, text);
    fs::set_permissions(home.path(name), fs::Permissions::from_mode(0o755)).unwrap();
}

pub fn home_under_srt(denied: &[&str]) -> Home {
    let mut home = Home::new();
    for launcher in ["srt", "claude", "nono", "codex", "omac"] {
        script(&mut home, &format!("~/bin/{launcher}"), SHOWING);
    }
    home.file(
        "~/bin/package.json",
        r#"{"name": "@anthropic-ai/claude-code", "version": "2.1.358"}"#,
    );
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .set("PATH", "<HOME>/bin:/usr/bin:/bin");
    let settings = json!({
        "network": {"allowedDomains": ["registry.npmjs.org"], "deniedDomains": []},
        "filesystem": {"denyRead": denied, "allowWrite": ["."], "denyWrite": []},
    });
    home.file("~/.srt-settings.json", &settings.to_string())
        .file("~/.npmrc", &[MAPPING, LOGIN].concat());
    home
}

fn words(line: &str) -> Vec<&str> {
    ["run"].into_iter().chain(line.split(' ')).collect()
}

pub fn run(home: &Home, line: &str) -> Run {
    home.run(&words(line))
}

pub fn dry(home: &Home, line: &str) -> Report {
    home.report(&words(&format!("--dry-run {line}")))
}

/// Each login as `HOST ROUTE`.
pub fn routes(report: &Report) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap_or("-").to_owned();
    let logins = report.0["logins"].as_array().unwrap().iter();
    logins
        .map(|login| format!("{} {}", text(&login["host"]), text(&login["route"])))
        .collect()
}

/// The launcher's variables that hold this text.
pub fn holding(run: &Run, text: &str) -> Vec<String> {
    let lines = run.stdout.lines().filter(|line| line.contains(text));
    lines
        .map(|line| line.split('=').next().unwrap().to_owned())
        .collect()
}

#[test]
fn a_readable_login_goes_behind_the_proxy_in_silence() {
    let home = home_under_srt(&[]);
    assert_eq!(routes(&dry(&home, "srt -- true")), ["npm.acme.test proxy"]);
    let launch = run(&home, "srt -- true");
    assert_eq!(launch.exits(0).stderr, "");
    let [variable] = &holding(&launch, "SECRETone")[..] else {
        panic!("{}", launch.stdout)
    };
    launch
        .says(&format!(r#""name": "{variable}""#))
        .says("~/.npmrc")
        .says("denyWrite");
    assert!(!home.text_below(STATE).contains("SECRET"));
}

#[test]
fn a_hidden_login_stays_out_until_it_is_asked_for() {
    let home = home_under_srt(&["~/.npmrc"]);
    run(&home, "srt -- true")
        .exits(0)
        .says("add --login npm.acme.test")
        .never_says("SECRET");
    assert_eq!(routes(&dry(&home, "srt -- true")), ["npm.acme.test none"]);
    for host in ["npm.acme.test", "all"] {
        assert_eq!(
            routes(&dry(&home, &format!("--login {host} srt -- true"))),
            ["npm.acme.test proxy"]
        );
    }
    run(&home, "--login other.test srt -- true")
        .exits(2)
        .says("no login");
}

#[test]
fn a_login_that_the_proxy_cannot_carry_needs_expose() {
    let mut home = home_under_srt(&[]);
    home.file("~/.config/pip/pip.conf", PIP)
        .file("~/work/app/requirements.txt", "");
    assert_eq!(
        routes(&dry(&home, "srt -- true")),
        ["npm.acme.test none", "py.acme.test file"]
    );
    run(&home, "srt -- true")
        .says("credential-exposed")
        .says("add --expose py.acme.test")
        .never_says("SECRET");

    let exposing = "--expose py.acme.test srt -- true";
    assert_eq!(
        routes(&dry(&home, exposing)),
        ["npm.acme.test none", "py.acme.test variable"]
    );
    let launch = run(&home, exposing);
    assert_eq!(
        holding(
            launch.says("PIP_INDEX_URL=https://ada:SECRETpip@"),
            "SECRET"
        ),
        ["PIP_INDEX_URL"]
    );

    let mut home = home_under_srt(&["~/.config/pip"]);
    home.file("~/.config/pip/pip.conf", PIP)
        .file("~/work/app/requirements.txt", "");
    run(&home, "--login py.acme.test srt -- true")
        .says("--expose py.acme.test")
        .never_says("SECRET");
}

#[test]
fn a_variable_that_holds_the_login_is_withdrawn() {
    let mut home = home_under_srt(&["~/.npmrc"]);
    home.file(
        "~/.npmrc",
        &format!("{MAPPING}//npm.acme.test/:_authToken=${{NPM_TOKEN}}\n"),
    );
    home.set("NPM_TOKEN", "SECRETinAVariable")
        .set("COPY", "SECRETinAVariable");
    let launch = run(&home, "srt -- true");
    let [variable] = &holding(&launch, "SECRET")[..] else {
        panic!("{}", launch.stdout)
    };
    assert!(variable.starts_with("RP_LOGIN_"));

    // The project's own file would send the reference as it stands, so there the variable is masked.
    home.file(
        "~/work/app/.npmrc",
        "//npm.acme.test/:_authToken=${NPM_TOKEN}\n",
    );
    run(&home, "srt -- true").says(r#""name": "NPM_TOKEN""#);
    assert_eq!(routes(&dry(&home, "srt -- true")), ["npm.acme.test proxy"]);
}

#[test]
fn a_token_option_goes_behind_the_proxy_too() {
    let mut home = home_under_srt(&["~/.npmrc"]);
    home.set("T", "SECRETgiven");
    let launch = run(&home, "--token T srt -- true");
    assert!(holding(launch.never_says("SECRETone"), "SECRET")[0].starts_with("RP_LOGIN_"));
    assert_eq!(
        routes(&dry(&home, "--token T srt -- true")),
        ["npm.acme.test proxy"]
    );
    assert_eq!(
        routes(&dry(&home, "--token T omac sandbox run -- true")),
        ["npm.acme.test variable"]
    );
}

#[test]
fn no_token_goes_to_a_launcher_that_would_let_it_out() {
    let loosenings = [
        (
            "~/../etc/claude-code/managed-settings.json",
            json!({"sandbox": {"enabled": false}}),
        ),
        (
            "~/.claude/settings.json",
            json!({"sandbox": {"enabled": true, "excludedCommands": ["docker *"]}}),
        ),
        ("~/.claude/settings.json", json!({})),
        (
            "~/bin/package.json",
            json!({"name": "@anthropic-ai/claude-code", "version": "2.0.0"}),
        ),
        ("~/bin/package.json", json!({})),
    ];
    for (file, settings) in loosenings {
        let mut home = home_under_srt(&[]);
        home.file(
            "~/.claude/settings.json",
            r#"{"sandbox": {"enabled": true}}"#,
        );
        assert_eq!(
            holding(&run(&home, "--login all claude"), "SECRET").len(),
            1
        );
        home.file(file, &settings.to_string());
        run(&home, "--login all claude")
            .exits(0)
            .never_says("SECRET");
    }
}

#[test]
fn no_token_goes_with_an_overlay_that_the_sandbox_can_write() {
    let mut home = home_under_srt(&["~/.npmrc"]);
    home.set("XDG_STATE_HOME", "<HOME>/work/app/state");
    run(&home, "--login all srt -- true")
        .exits(0)
        .never_says("SECRET");
}

#[test]
fn a_host_that_only_the_project_names_is_not_allowed() {
    let mut home = home_under_srt(&[]);
    home.file("~/work/app/.npmrc", "@other:registry=https://other.test/\n");
    let launch = run(&home, "srt -- true");
    assert!(
        launch.stderr.contains("--allow-host other.test") && !launch.stdout.contains("other.test")
    );
    assert_eq!(
        dry(&home, "--allow-host other.test srt -- true").loud(),
        NONE
    );
}

#[test]
fn a_file_whose_mapping_would_be_lost_stays_readable() {
    let mut home = home_under_srt(&[]);
    home.file(
        "~/.npmrc",
        &format!("@acme:registry=https://npm.acme.test/?a=b\n{LOGIN}"),
    );
    assert_eq!(routes(&dry(&home, "srt -- true")), ["npm.acme.test file"]);
    run(&home, "srt -- true").never_says("SECRET");
}

#[test]
fn with_nothing_to_add_the_words_stay_and_nothing_is_written() {
    let home = home_under_srt(&[]);
    fs::remove_file(home.path("~/.npmrc")).unwrap();
    let launch = run(&home, "srt --debug -- echo --help");
    let words: Vec<&str> = launch
        .stdout
        .lines()
        .filter_map(|line| line.strip_prefix("word: "))
        .collect();
    assert_eq!(words, ["--debug", "--", "echo", "--help"]);
    assert!(!home.path(STATE).exists());
}

#[test]
fn a_dry_run_writes_nothing_and_shows_no_secret() {
    let home = home_under_srt(&[]);
    let shown = run(
        &home,
        "--dry-run srt -- curl -H SECRETone https://a:b@h.test/",
    );
    shown
        .exits(0)
        .says("npm.acme.test (npm): proxy")
        .says("can still use")
        .never_says("SECRET")
        .never_says("a:b@");
    assert!(!shown.stdout.contains("word: ") && !home.path(STATE).exists());
}

#[test]
fn an_unknown_launcher_is_refused() {
    let mut home = home_under_srt(&[]);
    run(&home, "sh -c true").exits(2).says("--project DIR --");
    script(&mut home, "~/bin/renamed", SHOWING);
    run(&home, "--sandbox srt renamed -- true")
        .exits(0)
        .says("word: --settings");
}

#[test]
fn settings_that_may_be_secret_go_through_a_pipe() {
    let mut home = home_under_srt(&[]);
    home.file(
        "~/mine.json",
        r#"{"sandbox": {"enabled": true}, "env": {"A": "SECRETsetting"}}"#,
    );
    run(&home, "claude --settings <HOME>/mine.json")
        .says("word: /dev/fd/")
        .says("SECRETsetting");
    assert!(!home.text_below(STATE).contains("SECRET"));
    run(&home, "--dry-run claude --settings <HOME>/mine.json").never_says("SECRET");
}

#[test]
fn a_folder_is_named_for_its_content_and_goes_when_unused() {
    let mut home = home_under_srt(&[]);
    let folders = |home: &Home| {
        fs::read_dir(home.path(STATE))
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect::<Vec<_>>()
    };
    run(&home, "srt -- true");
    run(&home, "srt -- false");
    let [first] = &folders(&home)[..] else {
        panic!()
    };
    for folder in [first, &home.path(STATE)] {
        assert_eq!(
            fs::metadata(folder).unwrap().permissions().mode() & 0o777,
            0o700
        );
    }
    fs::remove_file(first.join("npmrc")).unwrap();
    run(&home, "srt -- true");
    assert!(first.join("npmrc").exists());

    home.file("~/.npmrc", &format!("@b:registry=https://b.test/\n{LOGIN}"));
    run(&home, "srt -- true");
    assert_eq!(folders(&home).len(), 2);
    home.shell("sh", &format!("touch -t 202001010000 {STATE}/*"))
        .exits(0);
    run(&home, "srt -- true");
    assert!(folders(&home).len() == 1 && !first.exists());
}

#[test]
fn a_launcher_with_no_overlay_is_told_to_fix_its_profile() {
    let home = home_under_srt(&[]);
    run(&home, "omac start")
        .exits(0)
        .says("--fix")
        .says("word: start");
    assert!(
        home.read("~/.cache/registry-preflight/npmrc")
            .contains(MAPPING)
    );
}

#[test]
fn the_proxy_gets_the_companys_authority() {
    let mut home = home_under_srt(&[]);
    home.file("~/.npmrc", &[MAPPING, LOGIN, "cafile=~/ca.pem\n"].concat());
    home.file(
        "~/ca.pem",
        "-----BEGIN CERTIFICATE-----\nTUFERVVQ\n-----END CERTIFICATE-----\n",
    );
    run(&home, "srt -- true").says("NODE_EXTRA_CA_CERTS=");
    let written = home.text_below(STATE);
    assert!(written.contains("TUFERVVQ") && !written.contains("cafile"));
}

#[test]
fn the_report_offers_run_first_where_it_works() {
    let home = home_under_srt(&["~/.npmrc"]);
    let report = home.report(&["--sandbox", "srt"]);
    for id in ["mapping-hidden", "credential-hidden", "host-blocked"] {
        let fix = report.finding(id)["fixes"][0].as_str().unwrap();
        assert!(
            fix.starts_with("registry-preflight run --login npm.acme.test srt"),
            "{fix}"
        );
    }
    home.run(&["--sandbox", "omac"]).never_says("preflight run");
}

#[test]
fn the_report_names_the_option_for_a_login_that_run_would_leave() {
    let mut home = home_under_srt(&["~/.config/pip"]);
    home.file("~/.config/pip/pip.conf", PIP)
        .file("~/work/app/requirements.txt", "");
    home.run(&["--sandbox", "srt"])
        .says("For the rest, add --expose py.acme.test");
}

#[test]
fn a_bundle_in_a_file_that_stays_in_view_keeps_the_login_from_the_proxy() {
    let mut home = home_under_srt(&["~/.npmrc"]);
    home.file("~/work/app/package.json", "{}");
    assert_eq!(
        routes(&dry(&home, "--login all srt -- true")),
        ["npm.acme.test proxy"]
    );
    home.file("~/work/app/.npmrc", "cafile=<HOME>/ca.pem\n");
    run(&home, "--login all srt -- true")
        .says("names a CA bundle")
        .never_says("SECRET");
}

#[test]
fn poetry_is_steered_round_its_hidden_login() {
    let mut home = home_under_srt(&[]);
    home.file(
        "~/.codex/config.toml",
        "default_permissions = 'dev'\n[permissions.dev]\nextends = ':workspace'\n",
    )
    .file("~/work/app/poetry.lock", "")
    .file(
        "~/.config/pypoetry/auth.toml",
        "[pypi-token]\npypi = 'SECRETpoetry'\n",
    );
    // Under Codex, a hidden folder would stop it too.
    run(&home, "codex sandbox -- true")
        .says("pypoetry/auth.toml\" = \"deny")
        .says("POETRY_CONFIG_DIR=")
        .never_says("client-aborts")
        .never_says("pypoetry\" = ");
}

#[test]
fn yarn_is_kept_from_stopping_at_a_hidden_file_under_run_alone() {
    let mut home = home_under_srt(&["~/.npmrc"]);
    run(&home, "srt -- true").never_says("NODE_OPTIONS");

    home.file("~/work/app/yarn.lock", "")
        .set("NODE_OPTIONS", "--no-deprecation");
    let launch = run(&home, "--login all srt -- true");
    assert_eq!(launch.exits(0).stderr, "");
    launch.says("--no-deprecation").says("yarn-preload.cjs");
    home.run(&["--sandbox", "srt", "--project", "~/dir"])
        .says("client-aborts")
        .never_says("yarn-preload.cjs");
}

#[test]
fn yarn_gets_a_wrapper_where_the_sandbox_strips_nodes_options() {
    let mut home = home_under_srt(&[]);
    home.file("~/work/app/yarn.lock", "").file(
        "~/.config/nono/profiles/dev.json",
        r#"{"meta": {"name": "dev"}}"#,
    );
    run(&home, "nono run --allow-cwd --profile dev -- true")
        .never_says("NODE_OPTIONS=")
        .never_says("client-aborts");
    assert!(home.text_below(STATE).contains("export NODE_OPTIONS="));
}
