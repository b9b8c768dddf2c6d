//! Tests which files, environment variables and hosts omac lets a command access.

use serde_json::json;

use crate::support::Home;
use crate::{LOGIN, MAPPING, NONE, home_with, with_npmrc};

#[test]
fn the_npmrc_is_readable_only_with_both_a_grant_and_an_override() {
    for (filesystem, is_readable) in [
        ("{}", false),
        ("{read: ['~']}", false),
        ("{override_deny: [~/.npmrc]}", false),
        ("{read: [~], override_deny: ['${HOME}/.npmrc']}", true),
        ("{write: [../..], override_deny: [$HOME/.npmrc]}", true),
        ("{read: [$UNSET], override_deny: [~/.npmrc]}", false),
        ("{read: [~], override_deny: [.npmrc, ~]}", false),
        (
            "{read: [~], override_deny: [~/.npmrc], deny: [~/.npmrc]}",
            false,
        ),
        (
            "{read: [~], override_deny: [~/.npmrc], deny: ['*rc']}",
            true,
        ),
    ] {
        let report = with_npmrc(&[LOGIN])
            .profile(&format!("filesystem: {filesystem}"))
            .report(&[]);
        assert_eq!(
            report
                .notes()
                .contains(&"credential-exposed npm.acme.test".to_owned()),
            is_readable,
            "{filesystem}"
        );
    }
}

#[test]
fn an_unprotected_file_leaks_through_a_broad_grant() {
    let mut home = home_with("~/.pypirc", "[pypi]\npassword = SECRETone\n");
    for (filesystem, loud) in [
        ("{read: [~]}", &["credential-exposed pypi.org"][..]),
        ("{read: [~], deny: ['.pypi*']}", &[]),
        ("{read: [~], protected_paths: [~/.pypirc]}", &[]),
        ("{read: [~/.pypirc]}", &[]),
    ] {
        assert_eq!(
            home.profile(&format!("filesystem: {filesystem}"))
                .report(&[])
                .loud(),
            loud,
            "{filesystem}"
        );
    }
}

#[test]
fn a_symlink_is_hidden_and_its_target_leaks() {
    let mut home = home_with("~/dotfiles/npmrc", LOGIN);
    home.link("~/.npmrc", "dotfiles/npmrc")
        .link("~/shortcut", "dotfiles");
    for grant in ["~/dotfiles", "~/shortcut"] {
        home.profile(&format!("filesystem: {{read: [{grant}]}}"));
        assert_eq!(
            home.report(&[]).loud(),
            [
                "credential-exposed npm.acme.test",
                "credential-hidden npm.acme.test"
            ]
        );
        home.run(&[]).says(&format!("deny: [{grant}/npmrc]"));
    }
}

#[test]
fn a_home_behind_a_symlink_is_still_the_home() {
    let mut home = with_npmrc(&[LOGIN]);
    home.link("~/../alias", "home")
        .set("HOME", "<HOME>/../alias")
        .profile("filesystem: {read: [~]}");
    assert_eq!(home.report(&[]).loud(), ["credential-hidden npm.acme.test"]);
}

#[test]
fn an_override_without_a_grant_is_the_only_finding() {
    let mut home = with_npmrc(&[MAPPING, LOGIN]);
    home.profile("filesystem: {read: [~/.cache/rp], override_deny: [~/.npmrc]}\nenvironment: {allow_vars: ['*']}");
    assert_eq!(home.report(&[]).loud(), ["override-ungranted"]);
    assert_eq!(
        home.projected(&[]).loud(),
        ["credential-hidden npm.acme.test"]
    );
    assert_eq!(
        home.profile("filesystem: {override_deny: [~/.npmrc]}")
            .report(&[])
            .loud(),
        NONE
    );
}

#[test]
fn omacs_own_projection_covers_mappings_alone() {
    let report = with_npmrc(&[MAPPING, LOGIN])
        .profile("filesystem: {registry_config: [npm]}")
        .report(&[]);
    assert_eq!(report.loud(), ["credential-hidden npm.acme.test"]);
}

#[test]
fn a_blocked_unreadable_or_writable_projection_is_reported() {
    let mut home = with_npmrc(&[MAPPING]);
    assert_eq!(
        home.profile("workdir: {access: read}")
            .projected(&[])
            .loud(),
        ["export-blocked", "projection-unreadable"]
    );
    home.profile("filesystem: {allow: [~/.cache]}\nenvironment: {allow_vars: [NPM_*]}");
    assert_eq!(home.projected(&[]).loud(), ["projection-writable"]);
    assert_eq!(home.project(&["--", "true"]).exits(0).stderr, "");

    home.set("TMPDIR", "<HOME>/.cache")
        .profile("environment: {allow_vars: [NPM_*]}");
    assert_eq!(
        home.projected(&[]).finding("projection-unreadable")["severity"],
        "warning"
    );
}

#[test]
fn network_rules_apply_in_omacs_order_of_precedence() {
    let learned = |decision: &str| {
        json!({"entries": [{"host": "acme.test", "scope": "suffix", "decision": decision}]})
            .to_string()
    };
    for (network, pages, severity) in [
        ("{}", "{}".to_owned(), None),
        ("{mode: blocked}", "{}".to_owned(), Some("warning")),
        (
            "{allow_domain: [other.test]}",
            "{}".to_owned(),
            Some("warning"),
        ),
        (
            "{allow_domain: ['*.NPM.acme.test:1']}",
            "{}".to_owned(),
            None,
        ),
        (
            "{allow_domain: [npm.acme.test], deny_domain: ['*.test']}",
            "{}".to_owned(),
            Some("warning"),
        ),
        (
            "{allow_domain: [npm.acme.test]}",
            learned("deny"),
            Some("warning"),
        ),
        ("{allow_domain: [other.test]}", learned("allow"), None),
        (
            "{allow_domain: [other.test], network_prompt: {}}",
            "{}".to_owned(),
            Some("note"),
        ),
        ("{network_prompt: {enabled: false}}", "{}".to_owned(), None),
    ] {
        let report = with_npmrc(&[MAPPING])
            .profile(&format!("network: {network}"))
            .file("~/profile.pages.json", &pages)
            .report(&[]);
        let blocked = report
            .findings()
            .iter()
            .find(|finding| finding["id"] == "host-blocked");
        assert_eq!(
            blocked.and_then(|finding| finding["severity"].as_str()),
            severity,
            "{network} {pages}"
        );
    }
}

#[test]
fn applying_the_reported_needs_once_clears_all_warnings() {
    let mut home = with_npmrc(&[
        "registry=https://npm.acme.test/\n",
        LOGIN,
        "@l:registry=http://localhost:4873/\n//localhost:4873/:_authToken=${LOCAL}\n",
    ]);
    home.file(
        "~/.config/pip/pip.conf",
        "[global]\nindex-url = https://pypi.acme.test/simple\n",
    );
    home.set("NPM_TOKEN", "SECRETtwo")
        .set("LOCAL", "SECRETthree")
        .profile("network: {allow_domain: [api.test]}");
    let arguments = ["--token", "npm.acme.test=NPM_TOKEN"];
    let first = home.projected(&arguments);
    assert!(first.loud().len() > 5);

    let needs = &first.0["needs"];
    let network = json!({"allow_domain": needs["hosts"], "open_port": needs["ports"]});
    home.profile(&json!({"filesystem": {"read": needs["read"]}, "environment": {"allow_vars": needs["env"]}, "network": network}).to_string());
    assert_eq!(home.projected(&arguments).loud(), NONE);
}

#[test]
fn for_a_new_profile_the_report_gives_fix_and_only_the_keys_to_add() {
    let mut home = with_npmrc(&[MAPPING, LOGIN]);
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .run(&[])
        .says("run `registry-preflight --fix --token NPM_TOKEN` once")
        .never_says("~/.gitconfig");
    home.set("NPM_TOKEN", "SECRETtwo")
        .run(&["--fix", "--token", "NPM_TOKEN"])
        .exits(0);
    assert!(
        home.read("~/.config/omac/sandbox-profiles/default.json")
            .contains("~/.gitconfig")
    );
    assert_eq!(
        home.report(&[
            "--project",
            "~/.cache/registry-preflight",
            "--token",
            "NPM_TOKEN"
        ])
        .loud(),
        NONE
    );
}

#[test]
fn a_deny_rule_that_must_be_removed_is_named() {
    let mut home = with_npmrc(&[MAPPING]);
    home.profile("filesystem: {read: [~/.cache/rp]}\nenvironment:\n  deny_vars: [NPM_*]\n");
    home.project(&["-v"])
        .says("allow_vars: [NPM_CONFIG_USERCONFIG]")
        .says("NPM_* from environment.deny_vars (~/profile.yaml, line 3)");
}

const CONFIG: &str = "~/.config/omac/config.yaml";
const DEFAULT: &str = "~/.config/omac/sandbox-profiles/default.json";
const TEAM: &str = "~/.config/omac/sandbox-profiles/team.json";
const PLAIN: &str = r#"{"workdir": {"access": "readwrite"}}"#;
const NAMES_TEAM: &str = "sandbox:\n  profile_name: team\n";

fn with_two_profiles() -> Home {
    let mut home = with_npmrc(&[MAPPING]);
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .file(DEFAULT, PLAIN)
        .file(TEAM, PLAIN)
        .link("~/bin/omac", "/bin/echo");
    home
}

#[test]
fn newer_omac_picks_its_profile_from_four_locations_in_order() {
    let mut home = with_two_profiles();
    for (file, text, loaded) in [
        (CONFIG, "sandbox: {profile_name: ''}", DEFAULT),
        (CONFIG, NAMES_TEAM, TEAM),
        ("~/work/app/.omac/team.json", PLAIN, TEAM),
        (
            "~/work/app/.omac/default.json",
            PLAIN,
            "~/work/app/.omac/default.json",
        ),
        (
            "~/work/app/.omac/config.yaml",
            NAMES_TEAM,
            "~/work/app/.omac/team.json",
        ),
    ] {
        let report = home.file(file, text).run(&[]).stdout;
        let checked = report.lines().next().unwrap();
        assert!(checked.ends_with(loaded), "after {file}: {checked}");
    }
}

#[test]
fn fix_edits_only_the_profile_that_omac_will_load() {
    let mut home = with_two_profiles();
    home.file(CONFIG, NAMES_TEAM).run(&["--fix"]).exits(0);
    assert!(home.read(DEFAULT) == PLAIN && home.read(TEAM) != PLAIN);

    for (file, text) in [("default.json", PLAIN), ("config.yaml", NAMES_TEAM)] {
        let mut home = with_two_profiles();
        let file = format!("~/work/app/.omac/{file}");
        home.file(&file, text).run(&["--fix"]).exits(0);
        assert_eq!(
            [home.read(DEFAULT), home.read(TEAM), home.read(&file)],
            [PLAIN, PLAIN, text]
        );
    }

    let mut home = with_two_profiles();
    home.file(CONFIG, "sandbox: {profile_name: linked}");
    home.run(&["--fix"]).exits(2).says("does not exist");
    home.link("~/.config/omac/sandbox-profiles/linked.json", "team.json");
    home.run(&["--fix"]).says("linked.json is a symlink");
    assert_eq!([home.read(DEFAULT), home.read(TEAM)], [PLAIN, PLAIN]);
}

#[test]
fn profile_path_picks_a_file_in_either_folder() {
    let mut home = with_two_profiles();
    let open = r#"{"filesystem": {"read": ["~/.cache/rp"]}, "environment": {"allow_vars": ["*"]}}"#;
    home.file(TEAM, open)
        .file("~/work/app/.omac/a.json", open)
        .file("~/other.json", open);
    let start =
        |flags: &[&str]| home.project(&[&["--", "<HOME>/bin/omac", "start"], flags].concat());
    start(&[]).says("export-blocked");
    for path in [TEAM, ".omac/a.json"] {
        start(&["--profile-path", path])
            .exits(0)
            .never_says("export-blocked");
    }
    start(&["--profile-path", "~/other.json"]).exits(2);
}

#[test]
fn newer_omac_refuses_the_old_launcher_config_and_older_omac_ignores_project_profiles() {
    let mut home = with_two_profiles();
    home.file("~/work/app/.omac/default.json", PLAIN)
        .file(CONFIG, "sandbox: {default_profile: builtin}");
    home.run(&[]).says(DEFAULT).never_says("will not start");
    home.file("~/.config/omac/project-sandbox.json", "{}");
    home.run(&[])
        .says("no longer accepts sandbox.default_profile");
}

#[test]
fn environment_set_delivers_an_export_only_if_the_values_match() {
    let mut home = with_npmrc(&[MAPPING]);
    for (value, more, loud) in [
        ("~/.cache/rp/npmrc", "", &[][..]),
        ("$HOME/.cache/rp/npmrc", "", &[]),
        ("$NPM_CONFIG_USERCONFIG", "", &[]),
        ("~/other", "allow_vars: ['*']", &["export-blocked"]),
        (
            "~/.cache/rp/npmrc",
            "deny_vars: [NPM_*]",
            &["export-blocked"],
        ),
    ] {
        home.profile(&format!(
            "filesystem: {{read: [~/.cache/rp]}}\nenvironment: {{set: {{NPM_CONFIG_USERCONFIG: {value}}}, {more}}}"
        ));
        assert_eq!(home.projected(&[]).loud(), loud, "{value} {more}");
    }
}

#[test]
fn a_symlink_that_omac_would_mask_keeps_omac_from_starting() {
    for (link, filesystem, stops) in [
        ("~/.npmrc", "{read: [~]}", true),
        ("~/.npmrc", "{}", false),
        ("~/.npmrc", "{read: [~/.npmrc]}", false),
        ("~/.npmrc", "{read: [~], override_deny: [~/.npmrc]}", false),
        ("~/.pypirc", "{read: [~]}", false),
        ("~/.pypirc", "{read: [~], deny: [~/.pypirc]}", true),
        ("~/.m2/settings.xml", "{read: [~], deny: ['*.xml']}", true),
        ("~/work/app/.env", "{allow: [.]}", true),
    ] {
        let mut home = home_with("~/dotfiles/file", "");
        home.link(link, "<HOME>/dotfiles/file")
            .profile(&format!("filesystem: {filesystem}"));
        let warns = |home: &Home| {
            home.run(&[])
                .said()
                .contains(&format!("will not start: it cannot hide {link}"))
        };
        assert_eq!(warns(&home), stops, "{link} {filesystem}");
        assert!(!warns(home.set("REGISTRY_PREFLIGHT_PLATFORM", "macos")));
    }
}
