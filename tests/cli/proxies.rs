//! Profiles in which the user has set up the sandbox's proxy by hand.

use serde_json::{Value, json};

use crate::run::routes;
use crate::support::Home;
use crate::{LOGIN, MAPPING, NONE, home_with, with_npmrc};

const HOST: &str = "npm.acme.test";

fn srt(home: &mut Home, denied: &[&str], masks: Value) {
    let profile = json!({
        "network": {"allowedDomains": ["*.acme.test"], "deniedDomains": [], "tlsTerminate": {}},
        "filesystem": {"denyRead": denied, "allowWrite": ["."], "denyWrite": []},
        "credentials": {"envVars": masks},
    });
    home.profile(&profile.to_string())
        .set("T", "SECRETforwarded");
}

fn mask(name: &str, host: &str) -> Value {
    json!({"name": name, "mode": "mask", "injectHosts": [host]})
}

#[test]
fn a_masked_token_reaches_only_the_hosts_of_its_mask() {
    let mut home = with_npmrc(&[MAPPING, LOGIN]);
    srt(&mut home, &["~/.npmrc"], json!([mask("T", HOST)]));
    let report = home.projected(&["--token", "T"]);
    assert_eq!(report.loud(), NONE);
    assert_eq!(routes(&report), ["npm.acme.test proxy"]);

    srt(&mut home, &["~/.npmrc"], json!([mask("T", "b.acme.test")]));
    let report = home.projected(&["--token", "T"]);
    assert_eq!(
        report.loud(),
        [
            "credential-hidden npm.acme.test",
            "export-blocked npm.acme.test"
        ]
    );
    assert_eq!(routes(&report), ["npm.acme.test none"]);
    home.project(&["--token", "T"]).says("injectHosts");
}

#[test]
fn so_does_one_that_a_hidden_file_refers_to() {
    let mut home = with_npmrc(&[MAPPING, "//npm.acme.test/:_authToken=${T}\n"]);
    srt(&mut home, &["~/.npmrc"], json!([mask("T", HOST)]));
    assert_eq!(home.projected(&[]).loud(), NONE);
    srt(&mut home, &["~/.npmrc"], json!([mask("T", "b.acme.test")]));
    assert_eq!(
        home.projected(&[]).loud(),
        ["credential-hidden npm.acme.test"]
    );
    home.run(&[])
        .says("add npm.acme.test to the injectHosts of T");
}

#[test]
fn a_client_that_encodes_the_placeholder_gets_no_masked_token() {
    let mut home = home_with("~/.config/go/env", "GOPROXY=https://go.acme.test\n");
    srt(
        &mut home,
        &["~/.config/go"],
        json!([mask("T", "go.acme.test")]),
    );
    assert_eq!(home.projected(&["--token", "T"]).loud(), NONE);
    let named = home.projected(&["--token", "ada@go.acme.test=T"]);
    assert_eq!(named.loud(), ["export-blocked go.acme.test"]);
}

#[test]
fn a_copy_of_a_masked_token_is_in_the_clear_unless_it_is_masked_too() {
    const COPY: &str = "CARGO_REGISTRIES_ACME_TOKEN";
    let config = "[registries.acme]\nindex = 'sparse+https://c.acme.test/'\ntoken = 'SECRETone'\n";
    let mut home = home_with("~/.cargo/config.toml", config);
    srt(&mut home, &["~/.cargo"], json!([mask("T", "c.acme.test")]));
    let report = home.projected(&["--token", "T"]);
    assert_eq!(report.loud(), ["credential-exposed c.acme.test"]);
    assert_eq!(routes(&report), ["c.acme.test variable"]);
    home.project(&["--token", "T"]).says(COPY);

    let both = json!([mask("T", "c.acme.test"), mask(COPY, "c.acme.test")]);
    srt(&mut home, &["~/.cargo"], both);
    let report = home.projected(&["--token", "T"]);
    assert_eq!(report.loud(), NONE);
    assert_eq!(routes(&report), ["c.acme.test proxy"]);
}
