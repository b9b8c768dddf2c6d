//! Tests the JSON, SARIF and GitHub report formats, verbosity and colour.

use serde_json::{Value, json};

use crate::{LOGIN, MAPPING, home_with, with_npmrc};

#[test]
fn the_json_fields_are_stable() {
    let home = with_npmrc(&[MAPPING]);
    let mut report = home.projected(&[]).0;
    report["findings"][0]["message"].take();
    let expected = json!({
        "version": 1, "sandbox": "omac", "profile": home.path("~/profile.yaml"),
        "findings": [{
            "id": "mapping-hidden", "severity": "warning", "ecosystem": "npm", "file": home.path("~/.npmrc"), "line": 1,
            "variable": null, "host": "npm.acme.test", "scopes": ["@acme"], "field": "filesystem.override_deny",
            "message": null, "fixes": [], "projected": true,
        }],
        "needs": {"read": [], "env": [], "hosts": [], "ports": []},
        "exports": {"NPM_CONFIG_USERCONFIG": home.path("~/.cache/rp/npmrc"), "REGISTRY_PREFLIGHT_LAST_DIR": home.path("~/.cache/rp")},
        "unsets": [], "remarks": [], "logins": [], "launch": null, "registries": [],
    });
    assert_eq!(report, expected);
}

#[test]
fn sarif_points_into_the_workdir_or_at_the_profiles_rule() {
    let mut home = home_with("~/work/app/.npmrc", &format!("\n{LOGIN}"));
    home.file("~/.pypirc", "[pypi]\npassword = x\n").file(
        "~/work/app/my profile.yaml",
        "filesystem:\n  read:\n    - ~\n",
    );
    let sarif: Value = serde_json::from_str(
        &home
            .run(&["--format", "sarif", "--profile", "my profile.yaml"])
            .exits(1)
            .stdout,
    )
    .unwrap();
    let run = &sarif["runs"][0];
    let place = |result: &Value| {
        assert_eq!(
            run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"],
            result["ruleId"]
        );
        let location = &result["locations"][0]["physicalLocation"];
        format!(
            "{}:{}",
            location["artifactLocation"]["uri"].as_str().unwrap(),
            location["region"]["startLine"]
        )
    };
    assert_eq!(
        run["results"]
            .as_array()
            .unwrap()
            .iter()
            .map(place)
            .collect::<Vec<_>>(),
        [".npmrc:2", "my%20profile.yaml:3"]
    );
}

#[test]
fn an_annotation_is_one_escaped_line() {
    let mut home = with_npmrc(&[MAPPING]);
    let run = home
        .file("~/work/app/a,b:100%\n::x.yaml", "meta: {}")
        .run(&["--format", "github", "--profile", "a,b:100%\n::x.yaml"]);
    assert!(
        run.stdout
            .starts_with("::warning file=a%2Cb%3A100%25%0A%3A%3Ax.yaml,title=mapping-hidden::"),
        "{}",
        run.stdout
    );
    assert_eq!(run.stdout.lines().count(), 1);
}

#[test]
fn options_control_verbosity_and_which_findings_fail_the_check() {
    let home = with_npmrc(&[MAPPING, "ignore-scripts=true\n"]);
    home.run(&[]).exits(1).never_says("setting-hidden");
    home.run(&["-v", "--fail-on", "error"])
        .exits(0)
        .says("note[setting-hidden]")
        .says("no file  ~/.pypirc");
    assert_eq!(home.run(&["-q"]).exits(1).said(), "");
    home.run(&["--ignore", "mapping-hidden:other.test"])
        .exits(1);
    home.run(&["--ignore", "mapping-hidden:NPM.acme.test"])
        .exits(0);
    assert!(
        home.project(&["--fail-on", "note"])
            .exits(1)
            .stdout
            .ends_with("false;\n")
    );
}

#[test]
fn colour_is_for_terminals_unless_asked_for() {
    let home = with_npmrc(&[MAPPING]);
    home.run(&[]).never_says("\x1b");
    home.run(&["--color", "always"]).says("\x1b[33");
}

#[test]
fn a_profile_cannot_inject_terminal_escapes() {
    let mut home = with_npmrc(&[MAPPING]);
    home.profile(r#"{"filesystem": {"deny": ["~/\u001b[2J/../.npmrc"]}}"#);
    for format in ["human", "json", "sarif", "github"] {
        home.run(&["--format", format])
            .says("[2J")
            .never_says("\x1b");
    }
}
