//! What omac lets a command read, see and reach.

use serde_json::json;

use crate::{LOGIN, MAPPING, NONE, home_with, with_npmrc};

#[test]
fn which_profiles_show_the_npmrc() {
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
fn an_ungranted_override_is_the_one_finding() {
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
fn what_keeps_a_projection_from_arriving() {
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
fn the_order_of_the_network_rules() {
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
fn applying_needs_once_is_enough() {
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
fn the_snippet_for_a_new_profile_is_the_whole_of_it() {
    let mut home = with_npmrc(&[MAPPING, LOGIN]);
    let report = home.unset("REGISTRY_PREFLIGHT_PROFILE").run(&[]).stdout;
    let snippet = report.split_once("(a new file):").unwrap().1;
    let snippet = snippet.split_once("Then launch").unwrap().0;
    assert!(snippet.contains("~/.gitconfig"));
    home.file("~/.config/omac/sandbox-profiles/default.json", snippet)
        .set("NPM_TOKEN", "SECRETtwo");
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
fn a_deny_rule_that_must_go_is_named() {
    let mut home = with_npmrc(&[MAPPING]);
    home.profile("filesystem: {read: [~/.cache/rp]}\nenvironment:\n  deny_vars: [NPM_*]\n");
    home.project(&["-v"])
        .says("allow_vars: [NPM_CONFIG_USERCONFIG]")
        .says("NPM_* from environment.deny_vars (~/profile.yaml, line 3)");
}
