//! The whole human report and the whole JSON, for every finding and every dialect.
//! `INSTA_UPDATE=always cargo test snapshots` rewrites them.

use crate::support::{DIR, Home, PROFILE, Run};
use crate::{LOGIN, MAPPING, home_with, with_npmrc};

fn snapshot(name: &str, home: &Home, arguments: &[&str]) {
    let root = home.root().to_str().unwrap();
    let human = home.run(arguments);
    let text = format!(
        "status: {:?}\n--- stdout\n{}--- stderr\n{}",
        human.status, human.stdout, human.stderr
    );
    insta::assert_snapshot!(format!("{name}.human"), text.replace(root, ""));
    let json = home.run(&[&["--json"], arguments].concat());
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
    finding(
        "client-unreached",
        &home,
        &["--project", DIR, "--client", "deno"],
    );
    finding(
        "prediction-wrong",
        &home,
        &["--project", DIR, "--verify", "--", "env"],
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
        // A login's route under nono depends on whether the tests run as root.
        let login = if dialect == "nono" { "" } else { LOGIN };
        let mut home = with_npmrc(&[MAPPING, login]);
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

#[test]
fn of_a_full_home_fits_one_screen() {
    let home = full_home();
    let report = home.run(&[]).said();
    assert!(report.lines().count() <= 40, "{report}");
    let mut commands: Vec<&str> = report
        .lines()
        .filter(|line| line.contains("registry-preflight "))
        .collect();
    let count = commands.len();
    commands.sort_unstable();
    commands.dedup();
    assert!(count > 0 && commands.len() == count, "{report}");
    insta::assert_snapshot!(
        "full-home",
        report.replace(home.root().to_str().unwrap(), "")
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
