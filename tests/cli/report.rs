//! Tests the scope of the check (nested projects, commented-out tokens) and the advice it gives.

use crate::support::Home;
use crate::{MAPPING, NONE, home_with, with_npmrc};

const PIP: &str = "[global]\nindex-url = https://ada:SECRETtwo@py.acme.test/simple/\n";

#[test]
fn nested_projects_count_and_installed_dependencies_do_not() {
    for (file, is_used) in [
        ("api/pyproject.toml", true),
        ("services/billing/api/requirements.txt", true),
        ("a/b/c/d/pyproject.toml", false),
        ("node_modules/gyp/pyproject.toml", false),
        (".venv/pyproject.toml", false),
        ("../other/pyproject.toml", false),
    ] {
        let mut home = with_npmrc(&[MAPPING]);
        home.file("~/.config/pip/pip.conf", PIP)
            .file("~/work/app/package.json", "{}")
            .file(&format!("~/work/app/{file}"), "")
            .link("~/work/app/link", "../other");
        let said = home.run(&[]).said();
        assert_eq!(
            said.contains("not used by this project"),
            !is_used,
            "{file}: {said}"
        );
        assert_eq!(said.contains("py.acme.test"), is_used, "{file}: {said}");
    }
}

#[test]
fn the_search_below_the_workdir_is_bounded() {
    let mut home = home_with("~/.config/pip/pip.conf", PIP);
    home.file("~/work/app/package.json", "{}")
        .file("~/work/app/zz/pyproject.toml", "");
    home.run(&[]).never_says("not used by this project");
    for number in 0..300 {
        home.file(&format!("~/work/app/f{number}/notes.md"), "");
    }
    home.run(&[]).says("not used by this project");
}

#[test]
fn a_token_in_a_pnpm_variable_is_a_login() {
    let mut home = home_with("~/work/app/.npmrc", MAPPING);
    home.profile("workdir: {access: readwrite}\nnetwork: {mode: open}\n")
        .set("pnpm_config_//npm.acme.test/:_authToken", "SECRETone");
    assert_eq!(home.report(&[]).loud(), ["credential-hidden npm.acme.test"]);
}

/// A home with this file, and a profile that grants read access to the home directory.
fn readable(file: &str, text: &str) -> Home {
    let mut home = home_with(file, text);
    home.profile(
        "workdir: {access: readwrite}\nfilesystem: {read: ['~']}\nnetwork: {mode: open}\n",
    );
    home
}

#[test]
fn a_token_that_is_commented_out_still_leaks() {
    let (npmrc, token) = ("~/work/app/.npmrc", "SECRETq7Zk2Lw9Xb4Tn1Vy8Rc3Hj");
    for (file, text, host) in [
        (
            npmrc,
            "#//npm.acme.test/:_authToken=TOKEN\n",
            " npm.acme.test",
        ),
        (npmrc, "; _authToken = \"TOKEN\"\n", ""),
        (npmrc, "fund=false # was ghp_TOKEN\n", ""),
        (
            "~/.config/pip/pip.conf",
            "[global]\n# index-url = https://ada:TOKEN@py.acme.test/\n",
            " py.acme.test",
        ),
        ("~/.cargo/credentials.toml", "# token = 'TOKEN'\n", ""),
        (
            "~/.m2/settings.xml",
            "<settings><!--\n<password>TOKEN</password>\n--></settings>",
            "",
        ),
        ("~/.gradle/init.gradle", "// password = \"TOKEN\"\n", ""),
    ] {
        let home = readable(file, &text.replace("TOKEN", token));
        assert_eq!(
            home.report(&[]).loud(),
            [format!("credential-exposed{host}")],
            "{text}"
        );
        home.run(&["-v"]).says("commented-out").never_says(token);
    }
    for text in [
        "#//npm.acme.test/:_authToken=${NPM_TOKEN}\n",
        "#//npm.acme.test/:_authToken=ghp_xxxxxxxxxxxxxxxxxxxx\n",
        "# password = YOUR_PERSONAL_ACCESS_TOKEN\n",
        "# Get a token from https://npm.acme.test/settings/tokens\n",
        "# Pinned since 3f786850e387550fdab836ed7e6dc881de23001b\n",
    ] {
        assert_eq!(readable(npmrc, text).report(&[]).loud(), NONE, "{text}");
    }
    let hidden = with_npmrc(&[&format!("#//npm.acme.test/:_authToken={token}\n")]);
    assert_eq!(hidden.report(&[]).loud(), NONE);
}

fn first_fixes(home: &Home, arguments: &[&str]) -> Vec<String> {
    let report = home.report(arguments);
    let findings = report
        .findings()
        .iter()
        .filter(|own| own["projected"] == false);
    findings
        .map(|own| own["fixes"][0].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn no_fix_removes_an_administrators_deny_rule() {
    let mut home = with_npmrc(&[MAPPING]);
    let managed = r#"{"sandbox": {"enabled": true, "network": {"deniedDomains": ["npm.acme.test"]}, "filesystem": {"denyRead": ["~/.npmrc"]}}}"#;
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .file("~/../etc/claude-code/managed-settings.json", managed);
    home.run(&["-v", "--sandbox", "claude"])
        .says("ask your administrator")
        .never_says("remove ");
}

#[test]
fn the_first_fix_never_grants_a_file_that_holds_a_secret() {
    let unknown_setting = "//registry.npmjs.org/:_authToken=SECRETone\nscript-shell=/missing/sh\n";
    let mut home = with_npmrc(&[unknown_setting]);
    for profile in [
        "network: {mode: open}",
        "filesystem: {read: [/opt], override_deny: [~/.npmrc]}",
    ] {
        home.profile(profile);
        let fixes = first_fixes(&home, &[]);
        assert!(
            fixes
                .iter()
                .any(|fix| fix.starts_with("move the file's secrets")),
            "{fixes:#?}"
        );
        assert!(!fixes.concat().contains("the whole file"), "{fixes:#?}");
    }
}

#[test]
fn a_token_that_was_given_is_not_asked_for_again() {
    let channel = "default_channels:\n  - https://conda.acme.test/repo/t/SECRETab1234cd/main\n";
    let mut home = home_with("~/.condarc", channel);
    home.set("T", "SECRETtwo");
    home.project(&[]).says("pass the token with --token");
    home.project(&["--token", "T"])
        .says("from the URL")
        .never_says("pass the token");
}

#[test]
fn after_fix_the_report_says_that_the_profile_is_set_up() {
    let mut home = with_npmrc(&[MAPPING]);
    home.unset("REGISTRY_PREFLIGHT_PROFILE");
    home.run(&["--sandbox", "omac"]).says("To fix this");
    home.run(&["--sandbox", "omac", "--fix"]).exits(0);
    home.run(&["--sandbox", "omac"])
        .says("The profile is set up")
        .says("(eval $(registry-preflight --project")
        .never_says("To fix this");
}

#[test]
fn inside_a_sandbox_the_check_lists_the_visible_registries_and_logins() {
    let login = "//npm.acme.test/:_authToken=${NPM_TOKEN}\n";
    let mut home = home_with("~/projected", &[MAPPING, login].concat());
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .link("~/.npmrc", "/dev/zero")
        .set("SANDBOX_RUNTIME", "1");
    home.run(&[])
        .exits(0)
        .says("No private registry is visible here")
        .says("~/.npmrc cannot be read from here")
        .says("registry-preflight --sandbox srt --online")
        .never_says("repair");
    home.set("NPM_CONFIG_USERCONFIG", "<HOME>/projected");
    home.run(&[])
        .says("npm.acme.test: the npm packages of @acme; the login should be in $NPM_TOKEN");
    home.set("NPM_TOKEN", "SECRETone");
    home.run(&[])
        .says("the login is in $NPM_TOKEN")
        .never_says("SECRET");
    let report = home.report(&[]);
    assert_eq!(report.loud(), NONE);
    assert_eq!(report.0["logins"][0]["route"], "variable");
}

#[test]
fn a_login_missing_after_fix_is_reported_with_run_and_fix_as_advice() {
    let mut home = with_npmrc(&[MAPPING, crate::LOGIN]);
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .file("~/work/app/package.json", "{}")
        .file(
            "~/team.json",
            r#"{"meta": {"name": "team"}, "workdir": {"access": "readwrite"}}"#,
        );
    let options = ["--sandbox", "nono", "--profile", "<HOME>/team.json"];
    home.run(&[&["--fix"], &options[..]].concat()).exits(0);
    let report = home.report(&options);
    assert_eq!(report.loud(), ["credential-hidden npm.acme.test"]);
    assert!(!report.notes().concat().contains("install-blocked"));
    let fixes = &report.finding("credential-hidden")["fixes"];
    let starts = |index: usize, start: &str| fixes[index].as_str().unwrap().starts_with(start);
    assert!(
        starts(0, "registry-preflight run --login npm.acme.test nono"),
        "{fixes}"
    );
    assert!(
        starts(
            1,
            "registry-preflight --fix --sandbox nono --profile ~/team.json --token NPM_TOKEN"
        ),
        "{fixes}"
    );
}

#[test]
fn a_registry_added_after_fix_is_reported_even_if_the_sandbox_would_prompt() {
    let mut home = with_npmrc(&[MAPPING]);
    home.unset("REGISTRY_PREFLIGHT_PROFILE").file(
        "~/.claude/settings.json",
        r#"{"sandbox": {"enabled": true}}"#,
    );
    home.run(&["--fix"]).exits(0);
    assert_eq!(home.report(&[]).loud(), NONE);
    home.file(
        "~/.npmrc",
        &[MAPPING, "@beta:registry=https://beta.acme.test/\n"].concat(),
    );
    assert_eq!(home.report(&[]).loud(), ["host-blocked beta.acme.test"]);
    home.run(&["--fix"]).exits(0);
    assert_eq!(home.report(&[]).loud(), NONE);
}
