//! The whole human report and the whole JSON, for every finding and every dialect.
//! `INSTA_UPDATE=always cargo test snapshots` rewrites them.

use crate::support::{DIR, Home, PROFILE};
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
        let mut home = with_npmrc(&[MAPPING, LOGIN]);
        home.unset("REGISTRY_PREFLIGHT_PROFILE").file(path, text);
        snapshot(dialect, &home, &["--sandbox", dialect]);
    }
}
