//! The whole human report and the whole JSON, for every finding and every dialect.
//! `INSTA_UPDATE=always cargo test snapshots` rewrites them.

use crate::support::{BINARY, DIR, Home, PROFILE, Run};
use crate::{LOGIN, MAPPING, home_with, with_npmrc};

fn snapshot(name: &str, home: &Home, arguments: &[&str]) {
    let root = home.root().to_str().unwrap();
    // The clients on `PATH` would differ from one machine to the next.
    let run =
        |arguments: &[&str]| Run::of(home.command(BINARY).env("PATH", "/nowhere").args(arguments));
    let human = run(arguments);
    let text = format!(
        "status: {:?}\n--- stdout\n{}--- stderr\n{}",
        human.status, human.stdout, human.stderr
    );
    insta::assert_snapshot!(format!("{name}.human"), text.replace(root, ""));
    let json = run(&[&["--json"], arguments].concat());
    insta::assert_snapshot!(format!("{name}.json"), json.stdout.replace(root, ""));
}

#[track_caller]
fn finding(id: &str, home: &Home, arguments: &[&str]) {
    home.report(arguments).finding(id);
    snapshot(id, home, arguments);
}

const PROJECT: &[&str] = &["--project", DIR];

#[test]
fn of_hidden_sources() {
    finding("mapping-hidden", &with_npmrc(&[MAPPING]), &[]);
    finding("credential-hidden", &with_npmrc(&[MAPPING, LOGIN]), PROJECT);
    finding(
        "setting-hidden",
        &with_npmrc(&["ignore-scripts=true\n"]),
        &["--fail-on", "note"],
    );
    finding(
        "config-unreadable",
        &home_with("~/.cargo/config.toml", "[registries\n"),
        &[],
    );
}

#[test]
fn of_the_profile() {
    let mut home = with_npmrc(&[MAPPING]);
    home.profile("filesystem: {read: [~/.nvm], override_deny: [~/.npmrc]}");
    finding("override-ungranted", &home, &[]);
    home.profile(&PROFILE.replace("open", "blocked"));
    finding("host-blocked", &home, PROJECT);

    let mut home = home_with(
        "~/.cargo/credentials.toml",
        "[registry]\ntoken = \"SECRETcargo\"\n",
    );
    home.profile("filesystem: {read: [~/.cargo]}");
    finding("credential-exposed", &home, &[]);

    let mut home = home_with("~/.yarnrc", "registry \"https://npm.acme.test/\"\n");
    home.file("~/work/app/yarn.lock", "").profile(
        r#"{"network": {"allowedDomains": ["npm.acme.test", "registry.yarnpkg.com"], "deniedDomains": []},
            "filesystem": {"denyRead": ["~/.yarnrc"], "allowWrite": ["."], "denyWrite": []}}"#,
    );
    finding("client-aborts", &home, &[]);
}

#[test]
fn of_the_projection() {
    finding(
        "mapping-refused",
        &with_npmrc(&["@acme:registry=https://npm.acme.test/?a=b\n"]),
        PROJECT,
    );
    finding(
        "reference-hidden",
        &with_npmrc(&[MAPPING, "cafile=~/no-such.pem\n"]),
        PROJECT,
    );

    let mut home = with_npmrc(&[MAPPING]);
    finding(
        "token-unset",
        &home,
        &["--project", DIR, "--token", "NPM_TOKEN"],
    );
    let mut writable = with_npmrc(&[MAPPING]);
    writable.profile(&PROFILE.replace("{read:", "{allow:"));
    finding(
        "client-unreached",
        &writable,
        &[
            "--project",
            DIR,
            "--client",
            "deno",
            "--ignore",
            "projection-writable",
        ],
    );
    finding(
        "prediction-wrong",
        &home,
        &["--project", DIR, "--verify", "--", "/usr/bin/env"],
    );
    home.profile(&PROFILE.replace("'*'", "OTHER"));
    finding("export-blocked", &home, PROJECT);
    home.profile(&PROFILE.replace("~/.cache/rp", "~/.nvm"));
    finding("projection-unreadable", &home, PROJECT);
    home.profile(&PROFILE.replace("{read:", "{allow:"));
    finding("projection-writable", &home, PROJECT);
}

#[test]
fn of_each_dialect() {
    let profiles = [
        (
            "omac",
            "~/.config/omac/sandbox-profiles/default.json",
            r#"{"workdir": {"access": "readwrite"}}"#,
        ),
        (
            "srt",
            "~/.srt-settings.json",
            r#"{"network": {"allowedDomains": [], "deniedDomains": []},
                "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []}}"#,
        ),
        (
            "claude",
            "~/.claude/settings.json",
            r#"{"sandbox": {"enabled": true}}"#,
        ),
        (
            "nono",
            "~/.config/nono/profiles/default.json",
            r#"{"meta": {"name": "default"}}"#,
        ),
        (
            "codex",
            "~/.codex/config.toml",
            "sandbox_mode = \"workspace-write\"\n",
        ),
    ];
    for (dialect, path, text) in profiles {
        let mut home = with_npmrc(&[MAPPING, LOGIN]);
        home.unset("REGISTRY_PREFLIGHT_PROFILE").file(path, text);
        snapshot(dialect, &home, &["--sandbox", dialect]);
    }
}

#[test]
fn of_what_stops_a_public_install() {
    let mut home = home_with("~/work/app/package-lock.json", "{}");
    home.profile(&PROFILE.replace(
        "mode: open",
        "mode: filtered, allow_domain: [npm.acme.test]",
    ));
    finding("install-blocked", &home, &[]);
}

/// The benchmark's home, with a file for every ecosystem, and a JavaScript project.
fn full_home() -> Home {
    let mut home = home_with("~/work/app/package.json", "{}");
    let make_home = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/make-home");
    Run::of(home.command(make_home).arg(home.path("~")).arg("1")).exits(0);
    home.file("~/work/app/package-lock.json", "{}");
    home
}

fn in_80_columns(home: &mut Home, arguments: &[&str]) -> String {
    let report = home.set("COLUMNS", "80").run(arguments).said();
    report.replace(home.root().to_str().unwrap(), "")
}

#[test]
fn of_the_one_line_npmrc_takes_20_lines() {
    let mut home = with_npmrc(&[MAPPING]);
    let report = in_80_columns(home.unset("REGISTRY_PREFLIGHT_PROFILE"), &[]);
    assert!(report.lines().count() <= 20, "{report}");
    insta::assert_snapshot!("one-line", report);
}

#[test]
fn of_a_full_home_takes_40_lines_and_gives_one_way_to_launch() {
    let mut home = full_home();
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .set("PATH", "<HOME>/nowhere");
    for sandbox in ["omac", "srt", "claude", "nono", "codex"] {
        // The first is a JavaScript project, and the second shows no client, so that every ecosystem counts.
        for (workdir, name) in [("~/work/app", "project"), ("~/app", "all")] {
            let report = in_80_columns(&mut home, &["--sandbox", sandbox, "--workdir", workdir]);
            let ways = report.matches("  registry-preflight run").count()
                + report.matches("eval $(").count();
            assert!(report.lines().count() <= 40 && ways == 1, "{report}");
            insta::assert_snapshot!(format!("full-home.{sandbox}.{name}"), report);
        }
    }
}

#[test]
fn of_the_help() {
    for words in ["-h", "--help", "run -h", "run --help", "hook --help"] {
        let help = Home::new()
            .run(&Vec::from_iter(words.split(' ')))
            .exits(0)
            .stdout
            .clone();
        assert!(help.lines().all(|line| line.len() <= 80), "{help}");
        assert!(
            words.ends_with("--help") || help.lines().count() <= 24,
            "{help}"
        );
        insta::assert_snapshot!(format!("help.{}", words.replace(' ', "")), help);
    }
}

#[test]
fn of_a_launch_wraps_on_a_terminal() {
    let launch = in_80_columns(
        &mut with_npmrc(&[MAPPING, LOGIN]),
        &["--project", DIR, "--", "true"],
    );
    let mut prose = launch.lines().filter(|line| !line.contains('`'));
    assert!(
        launch.contains("credential-hidden") && prose.all(|line| line.len() <= 80),
        "{launch}"
    );
}

#[test]
fn of_a_launch_with_one_missing_login_is_short() {
    let mut home = full_home();
    home.profile(PROFILE);
    let launch = home.project(&["--", "true"]).said();
    assert!(
        launch.contains("credential-hidden") && launch.lines().count() <= 3,
        "{launch}"
    );
    insta::assert_snapshot!("one-missing-login", launch);
}

/// The other snapshots pin the Linux rules. Under the macOS rules, hidden files stop more clients,
/// some files are in other places, and only nono can keep a token outside.
#[test]
fn of_a_full_home_on_macos() {
    let mut home = full_home();
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .set("REGISTRY_PREFLIGHT_PLATFORM", "macos")
        .set("PATH", "<HOME>/nowhere")
        .file(
            "~/Library/Application Support/pip/pip.conf",
            "[global]\nindex-url = https://mac.acme.test/simple\n",
        );
    for sandbox in ["omac", "srt", "claude", "nono", "codex"] {
        let report = in_80_columns(&mut home, &["--sandbox", sandbox, "--workdir", "~/app"]);
        assert!(report.lines().count() <= 40, "{report}");
        // nono grants the folder that holds the scratch home, which a Mac knows by another name.
        let scratch = regex_lite::Regex::new(r"has\s/(var|private)\b").unwrap();
        let report = scratch.replace_all(&report, "has /var");
        insta::assert_snapshot!(format!("macos.{sandbox}"), report);
    }
}
