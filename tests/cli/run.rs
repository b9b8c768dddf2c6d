//! Tests the `run` command, with fake launchers that print their arguments and environment.

use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{BINARY, Home, Report, Run};
use crate::{LOGIN, MAPPING, NONE};

const SHOWING: &str = "#!/bin/sh
[ \"$*\" != --version ] || echo 99.0.0
for word; do echo \"word: $word\"; case $word in *.json | /dev/fd/*) cat \"$word\" ;; esac; done
[ ! -e /dev/fd/64 ] || echo \"pipe=$(cat /dev/fd/64)\"
env
";
pub const STATE: &str = "~/.local/state/registry-preflight";
pub const PIP: &str = "[global]\nindex-url = https://ada:SECRETpip@py.acme.test/simple\n";

/// Writes an executable file.
pub fn script(home: &mut Home, name: &str, text: &str) {
    home.file(name, text);
    fs::set_permissions(home.path(name), fs::Permissions::from_mode(0o755)).unwrap();
}

/// A home with fake launchers, an npm mapping and login, and srt settings that hide `denied`.
pub fn home_under_srt(denied: &[&str]) -> Home {
    let mut home = Home::new();
    for launcher in ["srt", "claude", "nono", "codex", "omac"] {
        script(&mut home, &format!("~/bin/{launcher}"), SHOWING);
    }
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

/// The JSON report of `run --dry-run` with the arguments in `line`.
pub fn dry(home: &Home, line: &str) -> Report {
    home.report(&words(&format!("--dry-run {line}")))
}

/// Each login in the report, formatted as `HOST ROUTE`.
pub fn routes(report: &Report) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap_or("-").to_owned();
    let logins = report.0["logins"].as_array().unwrap().iter();
    logins
        .map(|login| format!("{} {}", text(&login["host"]), text(&login["route"])))
        .collect()
}

/// The names of the launcher's environment variables that contain `text`.
pub fn holding(run: &Run, text: &str) -> Vec<String> {
    let lines = run.stdout.lines().filter(|line| line.contains(text));
    lines
        .map(|line| line.split('=').next().unwrap().to_owned())
        .collect()
}

fn launcher_arguments(launch: &Run) -> Vec<&str> {
    launch
        .stdout
        .lines()
        .filter_map(|line| line.strip_prefix("word: "))
        .collect()
}

fn folders(home: &Home) -> Vec<PathBuf> {
    let entries = fs::read_dir(home.path(STATE))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    entries
        .filter(|path| !path.ends_with("run-in-use"))
        .collect()
}

#[test]
fn with_no_option_a_readable_token_stays_and_is_reported() {
    let mut home = home_under_srt(&[]);
    home.set("GITHUB_TOKEN", "SECRETone");
    assert_eq!(routes(&dry(&home, "srt -- true")), ["npm.acme.test file"]);
    let launch = run(&home, "srt -- true");
    launch
        .says("credential-exposed")
        .says("add --login npm.acme.test")
        .never_says("tlsTerminate")
        .never_says("\"~/.npmrc\"");
    assert_eq!(holding(&launch, "SECRET"), ["GITHUB_TOKEN"]);
}

#[test]
fn an_ecosystem_is_projected_even_if_the_project_has_no_manifest_for_it() {
    let mut home = home_under_srt(&["~/.config/pip"]);
    home.file(
        "~/.config/pip/pip.conf",
        "[global]\nindex-url = https://py.acme.test/simple\n",
    )
    .file("~/work/app/package.json", "{}");
    run(&home, "srt -- true")
        .says("\"py.acme.test\"")
        .says("PIP_CONFIG_FILE=");
}

#[test]
fn a_stopped_client_is_named_whatever_the_project_uses() {
    let mut home = home_under_srt(&["~/.config/pip", "~/.npmrc"]);
    home.file("~/.config/pip/pip.conf", PIP)
        .file("~/.npmrc", "")
        .file("~/work/app/package.json", "{}");
    run(&home, "srt -- true")
        .says("--no-fail-closed")
        .says("add --expose py.acme.test");
    assert!(home.text_below(STATE).contains("py.acme.test/simple"));
    run(&home, "--no-fail-closed srt -- true")
        .never_says("PIP_CONFIG_FILE=")
        .never_says("py.acme.test/simple");
}

#[test]
fn a_host_that_only_the_project_names_is_not_allowed() {
    let mut home = home_under_srt(&[]);
    home.file("~/.npmrc", MAPPING).file(
        "~/work/app/.npmrc",
        "@other:registry=https://a.other.test/\n",
    );
    let launch = run(&home, "srt -- true");
    assert!(
        launch.stderr.contains("--allow-host a.other.test")
            && !launch.stdout.contains("other.test")
    );
    for hosts in ["a.other.test", "*.other.test"] {
        assert_eq!(
            dry(&home, &format!("--allow-host {hosts} srt -- true")).loud(),
            NONE
        );
        run(&home, &format!("--allow-host {hosts} srt -- true")).says(&format!("\"{hosts}\""));
    }
}

#[test]
fn a_network_that_is_off_opens_for_the_named_hosts_alone() {
    let mut home = home_under_srt(&[]);
    home.file("~/.npmrc", MAPPING);
    fs::remove_file(home.path("~/.srt-settings.json")).unwrap();
    let launch = run(&home, "srt -- true");
    launch
        .says("add --allow-host npm.acme.test,registry.npmjs.org")
        .never_says("word: --settings");
    let launch = run(&home, "--allow-host a.test srt -- true");
    assert!(launch.stdout.contains("\"a.test\"") && !launch.stdout.contains("npm.acme.test"));
}

#[test]
fn no_host_is_added_that_would_keep_srt_from_starting() {
    let mut home = home_under_srt(&["~/.npmrc"]);
    home.file("~/.npmrc", "@acme:registry=http://nexus:8081/npm/\n");
    let launch = run(&home, "srt -- true");
    assert!(launch.stderr.contains("host-blocked") && !launch.stdout.contains("nexus"));
}

#[test]
fn with_nothing_to_add_the_arguments_are_unchanged_and_nothing_is_written() {
    let mut home = home_under_srt(&[]);
    fs::remove_file(home.path("~/.npmrc")).unwrap();
    home.set("PATH", "<HOME>/bin");
    let launch = run(&home, "srt --debug -- echo --help");
    assert_eq!(
        launcher_arguments(&launch),
        ["--debug", "--", "echo", "--help"]
    );
    assert!(!home.path(STATE).exists());
}

#[test]
fn commands_that_start_no_sandbox_pass_through_unchanged() {
    let mut home = home_under_srt(&["~/.npmrc"]);
    home.file("~/.config/registry-preflight/config.toml", "not even TOML");
    for line in [
        "nono ps",
        "nono run --help",
        "srt --help",
        "srt proxy",
        "claude stop abc",
        "claude --debug-file f mcp list",
        "claude -v",
        "codex login status",
        "codex app-server daemon stop",
        "omac doctor",
    ] {
        let launch = run(&home, &format!("--login all {line}"));
        assert_eq!(
            launcher_arguments(launch.exits(0)),
            Vec::from_iter(line.split(' ').skip(1)),
            "{line}"
        );
        assert_eq!(
            launch.never_says("NPM_CONFIG").never_says("SECRET").stderr,
            "",
            "{line}"
        );
    }
    assert_eq!(
        dry(&home, "nono ps").0["launch"]["command"],
        json!(["nono", "ps"])
    );
    assert!(!home.path(STATE).exists());
}

#[test]
fn the_overlay_goes_after_a_package_runners_own_arguments() {
    let home = home_under_srt(&["~/.npmrc"]);
    for runner in [
        "npx -y @anthropic-ai/sandbox-runtime@0.0.84",
        "bunx -p @anthropic-ai/sandbox-runtime srt",
        "mise x node@22 -- srt",
    ] {
        let command = dry(&home, &format!("{runner} true")).0["launch"]["command"].clone();
        assert_eq!(
            command[runner.split(' ').count()],
            "--settings",
            "{command}"
        );
    }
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
fn a_dry_run_writes_nothing_and_shows_no_secret() {
    let home = home_under_srt(&[]);
    let shown = run(
        &home,
        "--dry-run --login all srt -- curl -H SECRETone https://a:b@h.test/",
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
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux: memfd")]
fn settings_that_may_be_secret_go_through_a_pipe() {
    let mut home = home_under_srt(&[]);
    home.file(
        "~/mine.json",
        r#"{"sandbox": {"enabled": true}, "env": {"A": "SECRETsetting"}}"#,
    );
    let launch = run(&home, "claude --settings <HOME>/mine.json");
    launch
        .says("word: /dev/fd/")
        .says("SECRETsetting")
        .says("denyWrite")
        .says("/mine.json\"");
    assert!(!home.text_below(STATE).contains("SECRET"));
    run(&home, "--dry-run claude --settings <HOME>/mine.json").never_says("SECRET");
}

#[test]
fn claude_code_gets_its_variables_by_a_hook_unless_hooks_are_off() {
    let mut home = home_under_srt(&[]);
    let mut settings =
        json!({"sandbox": {"enabled": true}, "permissions": {"deny": ["Read(~/.npmrc)"]}});
    home.file("~/.claude/settings.json", &settings.to_string());
    run(&home, "claude")
        .says("CLAUDE_ENV_FILE")
        .says("systemMessage")
        .never_says("NPM_CONFIG_USERCONFIG=");
    assert!(
        home.text_below(STATE)
            .contains("export NPM_CONFIG_USERCONFIG=")
    );
    settings["disableAllHooks"] = true.into();
    home.file("~/.claude/settings.json", &settings.to_string());
    run(&home, "claude")
        .says("NPM_CONFIG_USERCONFIG=")
        .never_says("CLAUDE_ENV_FILE");
    // The background service would keep the launcher's variables.
    run(&home, "claude --bg go")
        .says("\"NPM_CONFIG_USERCONFIG\":")
        .never_says("NPM_CONFIG_USERCONFIG=");
}

#[test]
fn claude_code_in_a_worktree_uses_the_main_checkouts_local_settings() {
    let mut home = home_under_srt(&[]);
    home.file("~/work/app/.git", "gitdir: ../main/.git/worktrees/app\n")
        .file(
            "~/work/main/.claude/settings.local.json",
            r#"{"sandbox": {"enabled": true}, "permissions": {"deny": ["Read(~/.npmrc)"]}}"#,
        );
    assert!(
        dry(&home, "claude")
            .export("NPM_CONFIG_USERCONFIG")
            .is_some()
    );
}

#[test]
fn codex_gets_its_variables_in_its_settings_and_runs_without_the_daemon() {
    let mut home = home_under_srt(&[]);
    home.file("~/.codex/config.toml", "default_permissions = 'dev'\n[permissions.dev]\nextends = ':workspace'\nfilesystem = {'~/.npmrc' = 'deny'}\n");
    let launch = run(&home, "codex");
    launch
        .says("word: --no-daemon")
        .says("word: shell_environment_policy.set.NPM_CONFIG_USERCONFIG=")
        .never_says("\nNPM_CONFIG_USERCONFIG=");
    run(&home, "codex exec go")
        .says("set.BASH_ENV=")
        .never_says("--no-daemon");
}

#[test]
fn a_run_folder_is_named_after_its_content_and_removed_when_unused() {
    let mut home = home_under_srt(&["~/.npmrc"]);
    run(&home, "srt -- true");
    let first = folders(&home);
    run(&home, "srt -- false");
    assert_eq!(folders(&home), first);
    let mode = |folder| fs::metadata(folder).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(home.path(STATE)), 0o700);
    assert!(first.iter().all(|folder| mode(folder.clone()) & 0o022 == 0));
    let npmrc = first
        .iter()
        .map(|folder| folder.join("npmrc"))
        .find(|file| file.exists())
        .unwrap();
    fs::remove_file(&npmrc).unwrap();
    run(&home, "srt -- true");
    assert!(npmrc.exists());

    // This launch runs until its stdin is closed.
    script(
        &mut home,
        "~/waiting/srt",
        "#!/bin/sh\necho started; read line\n",
    );
    let mut running = home
        .command(BINARY)
        .arg("run")
        .arg(home.path("~/waiting/srt"))
        .arg("true")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    running
        .stdout
        .take()
        .unwrap()
        .read_exact(&mut [0; 7])
        .unwrap();
    home.file("~/.npmrc", &format!("@b:registry=https://b.test/\n{LOGIN}"));
    home.shell("sh", &format!("touch -t 202001010000 {STATE}/*"))
        .exits(0);
    run(&home, "srt -- true");
    assert!(npmrc.exists());
    running.wait().unwrap();
    run(&home, "srt -- true");
    assert!(!npmrc.exists());
}

#[test]
fn fix_is_advised_for_a_launcher_that_takes_no_overlay() {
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
    home.run(&["--sandbox", "srt"]).never_says("eval");
    home.run(&["--sandbox", "srt", "-v"]).says("eval $(");
    home.run(&["--sandbox", "omac"]).never_says("preflight run");
}

#[test]
fn yarn_is_kept_from_stopping_at_a_hidden_file() {
    let mut home = home_under_srt(&["~/.npmrc"]);
    home.file("~/work/app/yarn.lock", "")
        .set("NODE_OPTIONS", "--no-deprecation");
    run(&home, "--login all srt -- true")
        .exits(0)
        .never_says("client-aborts")
        .says("--no-deprecation")
        .says("yarn-preload.cjs");

    // nono strips `NODE_OPTIONS`, so Yarn gets a wrapper script.
    home.file(
        "~/.config/nono/profiles/dev.json",
        r#"{"meta": {"name": "dev"}}"#,
    )
    .unset("NODE_OPTIONS");
    run(&home, "nono run --allow-cwd --profile dev -- true")
        .never_says("NODE_OPTIONS=")
        .never_says("client-aborts");
    assert!(home.text_below(STATE).contains("export NODE_OPTIONS="));
}

#[test]
fn a_projects_include_only_is_extended_for_the_launch() {
    let mut home = home_under_srt(&[]);
    let config = "default_permissions = 'dev'\n[projects.'<HOME>/work/app']\ntrust_level = 'trusted'\n\
        [permissions.dev]\nextends = ':workspace'\nnetwork.enabled = true\nfilesystem.'~/.npmrc' = 'deny'\n";
    home.file("~/.npmrc", MAPPING)
        .file("~/.codex/config.toml", config)
        .file(
            "~/work/app/.codex/config.toml",
            "[shell_environment_policy]\ninclude_only = ['PATH', 'HOME']\n",
        );
    assert_eq!(dry(&home, "codex").loud(), NONE);
    let launch = run(&home, "codex");
    let list = launch
        .stdout
        .lines()
        .find(|line| line.contains("include_only"))
        .unwrap();
    assert!(
        list.contains("HOME") && list.contains("NPM_CONFIG_USERCONFIG"),
        "{list}"
    );
}

#[test]
fn a_folder_whose_path_npm_would_expand_is_refused() {
    let mut home = home_under_srt(&["~/.npmrc"]);
    home.run(&["--project", "~/a${HOME}b"])
        .exits(2)
        .says("`${`");
    home.set("XDG_STATE_HOME", "<HOME>/a${HOME}b");
    run(&home, "srt -- true").exits(2).says("`${`");
    home.run(&["--fix"]).exits(2).says("`${`");
}

#[test]
fn a_projects_link_to_the_users_file_is_not_reported_as_a_loss() {
    let mut home = home_under_srt(&["~/.npmrc"]);
    home.link("~/work/app/.npmrc", "<HOME>/.npmrc");
    let report = dry(&home, "--login all srt -- true");
    assert_eq!(routes(&report), ["npm.acme.test proxy"]);
    assert_eq!(report.loud(), NONE);

    // A hidden file with other entries is a real loss.
    let mut home = home_under_srt(&["~/.npmrc", "~/team-npmrc"]);
    home.file("~/team-npmrc", "@team:registry=https://team.test/\n")
        .link("~/work/app/.npmrc", "<HOME>/team-npmrc");
    let loud = dry(&home, "--login all srt -- true").loud();
    assert_eq!(loud, ["host-blocked team.test", "mapping-hidden team.test"]);
}

#[test]
fn a_workdir_that_cannot_hold_the_package_cache_is_reported() {
    for (workdir, other_file, is_blocked) in [
        ("~/plain", "README", false),
        ("~/taken", ".registry-preflight", true),
        ("~/a${b}", "README", true),
    ] {
        let mut home = home_under_srt(&[]);
        home.file(&format!("{workdir}/package-lock.json"), "{}")
            .file(&format!("{workdir}/{other_file}"), "");
        let mut command = home.command(BINARY);
        command.current_dir(home.path(workdir));
        let launch = Run::of(command.args(words("--login all srt -- true")));
        assert_eq!(
            launch.stderr.contains("npm cannot write to its cache"),
            is_blocked,
            "{workdir}"
        );
    }
}
