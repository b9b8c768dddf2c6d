//! Tests profiles in which the user has configured the sandbox's proxy manually.

use serde_json::{Value, json};

use crate::run::{dry, holding, home_under_srt, routes, run};
use crate::support::Home;
use crate::{CERTIFICATE, LOGIN, MAPPING, NONE, home_with, with_npmrc};

const HOST: &str = "npm.acme.test";
const PIP: &str = "[global]\nindex-url = https://ada:SECRETpip@py.acme.test/simple\n";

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
fn a_masked_token_referenced_by_a_hidden_file_reaches_only_the_masks_hosts() {
    let mut home = with_npmrc(&[MAPPING, "//npm.acme.test/:_authToken=${T}\n"]);
    srt(&mut home, &["~/.npmrc"], json!([mask("T", HOST)]));
    assert_eq!(home.projected(&[]).loud(), NONE);
    srt(&mut home, &["~/.npmrc"], json!([mask("T", "b.acme.test")]));
    assert_eq!(
        home.projected(&[]).loud(),
        ["credential-hidden npm.acme.test"]
    );
    home.run(&["-v"])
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
fn a_copy_of_a_masked_token_is_exposed_unless_it_is_masked_too() {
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

#[test]
fn a_company_ca_is_passed_to_a_proxy_that_terminates_tls() {
    for denied in [&["~/.npmrc"][..], &[]] {
        let mut home = with_npmrc(&[MAPPING, "cafile=<HOME>/ca.pem\n"]);
        srt(home.file("~/ca.pem", CERTIFICATE), denied, json!([]));
        let report = home.projected(&[]);
        assert_eq!(report.loud(), NONE);
        assert!(!home.read("~/.cache/rp/npmrc").contains("cafile"));
        let bundle = report.export("NODE_EXTRA_CA_CERTS").unwrap();
        assert!(home.read(bundle).contains(CERTIFICATE));

        let twice = r#"eval $("$BIN" --project ~/.cache/rp); eval $("$BIN" --project ~/.cache/rp)
            cat "$NODE_EXTRA_CA_CERTS""#;
        let run = home.shell("sh", twice);
        assert_eq!(run.stdout.matches(CERTIFICATE).count(), 1);
    }
}

#[test]
fn a_remaining_ca_setting_makes_npm_reject_a_tls_terminating_proxy() {
    let mut home = with_npmrc(&[MAPPING]);
    srt(home.file("~/ca.pem", CERTIFICATE), &[], json!([]));
    assert_eq!(home.projected(&[]).loud(), NONE);
    home.set("npm_config_cafile", "<HOME>/ca.pem");
    assert_eq!(home.projected(&[]).loud(), ["reference-hidden"]);
    home.unset("npm_config_cafile")
        .file("~/work/app/.npmrc", "cafile=<HOME>/ca.pem\n");
    assert_eq!(home.projected(&[]).loud(), ["reference-hidden"]);
}

#[test]
fn a_remaining_ca_setting_keeps_run_from_setting_up_a_proxy() {
    let mut home = home_under_srt(&["~/.npmrc"]);
    home.file("~/ca.pem", CERTIFICATE)
        .set("npm_config_cafile", "<HOME>/ca.pem");
    let report = dry(&home, "--login all srt -- npm ci");
    assert_eq!(routes(&report), ["npm.acme.test none"]);
    let fix = report.finding("credential-hidden")["fixes"][0].to_string();
    assert!(
        fix.contains("npm_config_cafile sets its own CA file"),
        "{fix}"
    );
}

fn nono(home: &mut Home, host: &str, change: impl FnOnce(&mut Value)) {
    let route = json!({"upstream": format!("https://{host}"), "credential_key": "env://T"});
    let mut profile = json!({
        "meta": {"name": "own"}, "workdir": {"access": "readwrite"},
        "filesystem": {"read": ["~/.cache/rp"]}, "environment": {"deny_vars": ["T"]},
        "network": {"credentials": ["a"], "custom_credentials": {"a": route}},
    });
    change(&mut profile);
    home.file("~/.config/nono/profiles/own.json", &profile.to_string())
        .set(
            "REGISTRY_PREFLIGHT_PROFILE",
            "<HOME>/.config/nono/profiles/own.json",
        )
        .set("T", "SECRETforwarded");
}

#[test]
fn a_nono_credential_route_replaces_the_login() {
    let mut home = home_with("~/.config/pip/pip.conf", PIP);
    nono(&mut home, "py.acme.test", |_| {});
    assert_eq!(home.report(&[]).loud(), ["mapping-hidden py.acme.test"]);
    home.run(&[]).never_says("--token").never_says("--login");
    let report = home.projected(&[]);
    assert_eq!(report.loud(), NONE);
    assert_eq!(routes(&report), ["py.acme.test proxy"]);
    assert!(home.projection().contains("https://py.acme.test/simple"));

    nono(&mut home, "py.acme.test", |own| {
        own["environment"] = json!({})
    });
    assert_eq!(routes(&home.projected(&[])), ["py.acme.test variable"]);
}

#[test]
fn a_nono_route_does_not_count_if_disabled_unset_or_for_another_port() {
    let lost = [
        "credential-hidden py.acme.test",
        "mapping-refused py.acme.test",
    ];
    let mut home = home_with("~/.config/pip/pip.conf", PIP);
    nono(&mut home, "py.acme.test:8443", |_| {});
    assert_eq!(home.projected(&[]).loud(), lost);
    nono(&mut home, "py.acme.test", |own| {
        own["network"]["credentials"] = json!([])
    });
    assert_eq!(home.projected(&[]).loud(), lost);
    nono(&mut home, "py.acme.test", |_| {});
    assert_eq!(home.unset("T").projected(&[]).loud(), lost);
}

#[test]
fn run_adds_no_second_route_for_a_host() {
    let mut home = home_under_srt(&[]);
    nono(&mut home, HOST, |_| {});
    home.unset("REGISTRY_PREFLIGHT_PROFILE");
    for option in ["--login", "--expose"] {
        let report = dry(
            &home,
            &format!("{option} all nono run --profile own -- npm ci"),
        );
        assert_eq!(report.loud(), NONE);
        assert_eq!(routes(&report), ["npm.acme.test proxy"]);
        assert!(!report.0["launch"].to_string().contains("RP_LOGIN"));
    }
}

#[test]
fn run_keeps_the_variable_that_a_nono_route_reads() {
    let mut home = home_under_srt(&[]);
    nono(&mut home, HOST, |_| {});
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .set("OTHER", "SECRETother");
    for (variable, options, expected) in [("T", "--login all ", 2), ("OTHER", "", 2)] {
        let login = format!("//npm.acme.test/:_authToken=${{{variable}}}\n");
        home.file("~/.npmrc", &[MAPPING, &login].concat());
        let run = run(&home, &format!("{options}nono run --profile own -- npm ci"));
        assert_eq!(holding(&run, "SECRETforwarded"), ["T"]);
        assert_eq!(holding(&run, "SECRET").len(), expected);
    }
}

#[test]
fn cargos_ca_variable_makes_cargo_reject_a_nono_route() {
    let mut home = home_with("~/ca.pem", CERTIFICATE);
    nono(&mut home, "c.acme.test", |_| {});
    home.set("CARGO_REGISTRIES_ACME_INDEX", "sparse+https://c.acme.test/");
    assert_eq!(home.projected(&[]).loud(), NONE);
    home.set("CARGO_HTTP_CAINFO", "<HOME>/ca.pem");
    assert_eq!(home.projected(&[]).loud(), ["reference-hidden"]);
}

#[test]
fn run_passes_the_ca_from_cargos_variable_to_the_proxy() {
    let mut home = home_under_srt(&[]);
    home.file("~/ca.pem", CERTIFICATE)
        .file("~/.npmrc", "")
        .set("CARGO_REGISTRIES_ACME_INDEX", "sparse+https://c.acme.test/")
        .set("CARGO_REGISTRIES_ACME_TOKEN", "Bearer SECRETcargo")
        .set("CARGO_HTTP_CAINFO", "<HOME>/ca.pem");
    let line = "--login all --ignore launch-changed srt -- cargo fetch";
    assert_eq!(routes(&dry(&home, line)), ["c.acme.test proxy"]);
    let run = run(&home, line);
    assert_eq!(run.stderr, "");

    assert!(holding(&run, "/ca/").contains(&"NODE_EXTRA_CA_CERTS".to_owned()));
    run.says("extraCaCertPaths");
}

#[test]
fn endpoint_rules_on_a_nono_route_block_scoped_packages() {
    let mut home = with_npmrc(&[MAPPING, LOGIN]);
    nono(&mut home, HOST, |own| {
        let rules = json!([{"method": "GET", "path": "/**"}]);
        own["network"]["custom_credentials"]["a"]["endpoint_rules"] = rules;
    });
    assert_eq!(home.projected(&[]).loud(), ["host-blocked npm.acme.test"]);
}

#[test]
fn a_codex_proxy_hook_works_for_pip_and_blocks_scoped_packages() {
    let config = |has_proxy: bool| {
        format!(
            "default_permissions = 'own'
features.network_proxy.enabled = {has_proxy}
shell_environment_policy.set.T = ''
[permissions.own]
extends = ':workspace'
filesystem = {{'~/.config/pip/pip.conf' = 'deny'}}
[permissions.own.network]
enabled = true
domains = {{'py.acme.test' = 'allow'}}
mitm.hooks.r = {{host = 'py.acme.test', methods = ['GET'], path_prefixes = ['/'], action = ['r']}}
mitm.actions.r = {{inject_request_headers = [{{name = 'authorization', secret_env_var = 'T'}}]}}
"
        )
    };
    let mut home = home_with("~/.config/pip/pip.conf", PIP);
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .set("T", "SECRETforwarded");
    let report = home
        .file("~/.codex/config.toml", &config(false))
        .projected(&[]);
    assert_eq!(routes(&report), ["py.acme.test none"]);
    let report = home
        .file("~/.codex/config.toml", &config(true))
        .projected(&[]);
    assert_eq!(report.loud(), NONE);
    assert_eq!(routes(&report), ["py.acme.test proxy"]);
    home.file("~/.npmrc", "@acme:registry=https://py.acme.test/npm/\n");
    assert_eq!(home.projected(&[]).loud(), ["host-blocked py.acme.test"]);
}
