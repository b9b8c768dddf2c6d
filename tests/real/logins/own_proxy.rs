//! Tests profiles in which the user has set up the sandbox's proxy by hand.

use serde_json::json;

use super::clients::{self, NPM_INSTALL, Scheme};
use super::lab::{self, Lab, TOKEN};
use crate::rig::sandboxes::{CODEX, NONO, SRT};

const PROJECTING: [&str; 5] = [
    "registry-preflight",
    "--project",
    "~/.cache/rp",
    "--token=T",
    "--",
];

fn srt_masking_for(host: &str) -> Lab {
    let mut lab = Lab::new(&SRT, &["npm", "node"]);
    clients::npmrc(&mut lab, Scheme::Bearer);
    lab.registry.require(&Scheme::Bearer.header());
    let own = lab.host.clone();
    let name = own.split(':').next().unwrap();
    lab.change_profile(|profile| {
        profile["network"]["allowedDomains"] = json!([own, "127.0.0.1", "other.test"]);
        profile["network"]["tlsTerminate"] = json!({});
        profile["filesystem"]["denyRead"] = json!(["~/.npmrc"]);
        let hosts = [host.replace("<NAME>", name)];
        profile["credentials"]["envVars"] =
            json!([{"name": "T", "mode": "mask", "injectHosts": hosts}]);
    });
    lab.home.set("T", TOKEN);
    lab
}

fn with_cafile(lab: &mut Lab) {
    let npmrc = format!(
        "{}cafile={}\n",
        lab.home.read("~/.npmrc"),
        lab.home.env["SSL_CERT_FILE"]
    );
    lab.home
        .file("~/.npmrc", &npmrc)
        .unset("SSL_CERT_FILE")
        .unset("NODE_EXTRA_CA_CERTS");
}

#[test]
fn a_masked_token_and_a_cafile_work_through_the_projection() {
    let mut lab = srt_masking_for("<NAME>");
    with_cafile(&mut lab);
    lab.launch_after(&PROJECTING, NPM_INSTALL)
        .never_says("FOUND in variables")
        .never_says("FOUND in files")
        .never_says("warning[");
}

#[test]
fn a_mask_for_another_host_fails_as_predicted() {
    let mut lab = srt_masking_for("other.test");
    let failing = format!("! ({NPM_INSTALL})");
    lab.launch_after(&PROJECTING, &failing)
        .says("export-blocked");
    assert!(lab.registry.answered(401));
}

#[test]
fn a_cafile_in_a_readable_npmrc_does_not_break_the_proxy_login() {
    let mut lab = Lab::new(&NONO, &["npm", "node"]);
    clients::npmrc(&mut lab, Scheme::Bearer);
    lab.registry.require(&Scheme::Bearer.header());
    lab.home.set("T", TOKEN);
    lab.open_file(
        "~/.npmrc",
        "@acme:registry=<URL>/npm/\n//<HOST>/npm/:_authToken=${T}\n",
    );
    with_cafile(&mut lab);
    lab.launch("--login", NPM_INSTALL).never_says("FOUND");
}

/// Asserts that `--login` does not interfere with a route that the user configured.
fn own_login_serves(mut lab: Lab, tool: &str, scheme: Scheme) {
    let client = clients::named(tool);
    (client.prepare)(&mut lab, scheme);
    lab.registry.require(&scheme.header());
    lab.home.set("OWN", &scheme.header());
    assert_eq!(lab.routes("--login"), ["proxy"]);
    lab::is_clean(&lab.launch("--login", client.install));
    assert!(lab.has_served_a_package());
}

#[test]
fn a_users_nono_route_needs_no_login_from_the_tool() {
    for (tool, tools, scheme) in [
        ("npm", "npm", Scheme::Bearer),
        ("pip", "conda", Scheme::Basic),
        ("cargo", "node", Scheme::Bearer),
    ] {
        let mut lab = Lab::new(&NONO, &[tools]);
        let upstream = format!("https://{}", lab.host);
        lab.change_profile(|profile| {
            let route = json!({"upstream": upstream, "credential_key": "env://OWN", "credential_format": "{}"});
            profile["network"]["credentials"] = json!(["own"]);
            profile["network"]["custom_credentials"] = json!({"own": route});
            profile["environment"] = json!({"deny_vars": ["OWN"]});
        });
        own_login_serves(lab, tool, scheme);
    }
}

#[test]
fn a_users_codex_hook_needs_no_login_from_the_tool() {
    let mut lab = Lab::new(&CODEX, &["conda"]);
    let (name, port) = lab.host.split_once(':').unwrap();
    let hook = format!(
        r#"mitm = {{ version = 2, hooks.r = {{ host = "{name}", ports = [{port}], methods = ["GET", "HEAD"], path_prefixes = ["/"], action = ["r"] }}, actions.r.inject_request_headers = [{{ name = "authorization", secret_env_var = "OWN" }}] }},"#
    );
    let config = lab.home.read("~/.codex/config.toml");
    let config = config.replace("network = {", &format!("network = {{ {hook}"));
    lab.home.file(
        "~/.codex/config.toml",
        &format!("shell_environment_policy.set.OWN = ''\n{config}"),
    );
    own_login_serves(lab, "pip", Scheme::Basic);
}
