//! Tests findings and the projection, using npm as the client.

use crate::{LOGIN, MAPPING, NONE, with_npmrc};

const CERTIFICATE: &str = "-----BEGIN CERTIFICATE-----\nTUFERVVQ\n-----END CERTIFICATE-----\n";

#[test]
fn a_complete_projection_prints_no_warning() {
    let home = with_npmrc(&[
        "@acme:registry=HTTPS://NPM.acme.test:443/a\n",
        "ignore-scripts=true\nnode-options=--require=/x\n",
    ]);
    assert_eq!(home.project(&[]).exits(0).stderr, "");
    assert!(
        home.projection()
            .ends_with("\n@acme:registry=https://npm.acme.test/a/\nignore-scripts=true\n")
    );
    assert_eq!(
        home.projected(&[]).notes(),
        ["mapping-hidden npm.acme.test", "setting-hidden"]
    );
}

#[test]
fn every_registry_other_than_the_default_counts_as_private() {
    let home = with_npmrc(&[
        "registry=https://REGISTRY.npmjs.org:443\n@a:registry=https://registry.npmjs.org.acme.test\n@b:registry=https://registry.npmjs.org:8443\n",
    ]);
    assert_eq!(
        home.report(&[]).loud(),
        [
            "mapping-hidden registry.npmjs.org.acme.test",
            "mapping-hidden registry.npmjs.org:8443"
        ]
    );
}

#[test]
fn every_form_of_credential_is_found() {
    for line in [
        "//h.test/:_authToken=x",
        "//h.test/a/:_auth=x",
        "//h.test/:_password=x",
        "//h.test/:keyfile=/k",
        "//h.test/:tokenHelper=/t",
        "registry=https://h.test\n_auth=x",
        "@a:registry=https://ada:x@h.test",
    ] {
        assert!(
            with_npmrc(&[line])
                .report(&[])
                .loud()
                .contains(&"credential-hidden h.test".to_owned()),
            "{line}"
        );
    }
    assert_eq!(
        with_npmrc(&["//h.test/:username=ada\n//h.test/:certfile=/c\n//h.test/:_authToken=\n"])
            .report(&[])
            .loud(),
        NONE
    );
}

#[test]
fn each_reason_for_a_refusal_is_given() {
    for (url, reason) in [
        ("https://h.test/?k=SECRETone", "a query"),
        ("\"https://h.test/#SECRETone\"", "a #fragment"),
        ("https://h.test/${PATH}/", "path has a variable"),
        (
            "https://h.test/glpat-SECRETone123456789/",
            "--trust-path h.test",
        ),
        ("https://ada:1/SECRETone@h.test/", "a password with /"),
        ("https://SECRETone#two@h.test/", "a password with /"),
        ("https://h.test/a-SECRETone/", "one of your tokens"),
        ("https://${UNSET}/", "is not set"),
    ] {
        let home = with_npmrc(&["@a:registry=", url, "\n", LOGIN, MAPPING]);
        home.project(&[])
            .says("mapping-refused")
            .says(reason)
            .never_says("SECRET")
            .never_says("secretone");
        assert!(
            home.projection().ends_with(&format!(
                "run)\n@a:registry=https://refused.invalid/\n{MAPPING}"
            )),
            "{url}"
        );
    }
}

#[test]
fn a_secret_variable_is_not_expanded_into_a_host_or_a_scope() {
    let mut home = with_npmrc(&[
        "@a:registry=https://${MY_TOKEN}.test/\n@${MY_TOKEN}:registry=https://h.test/\n",
    ]);
    home.set("MY_TOKEN", "correcthorse")
        .project(&["-v"])
        .says("mapping-refused")
        .never_says("correcthorse");
    assert!(
        home.projection()
            .ends_with("run)\n@a:registry=https://refused.invalid/\n")
    );
}

#[test]
fn a_path_is_kept_once_it_is_trusted() {
    let home = with_npmrc(&["@a:registry=https://h.test/q7Zr2Kx9Vb4NmT8wLc3H5d/\n"]);
    assert_eq!(home.projected(&[]).loud(), ["mapping-refused h.test"]);
    assert_eq!(home.projected(&["--trust-path", "H.test"]).loud(), NONE);
}

#[test]
fn a_default_registry_mapping_is_refused_without_its_login() {
    let home = with_npmrc(&["registry=https://npm.acme.test/all/\n", MAPPING, LOGIN]);
    assert_eq!(
        home.projected(&[]).loud(),
        [
            "credential-hidden npm.acme.test",
            "mapping-refused npm.acme.test"
        ]
    );
    assert!(home.projection().contains(MAPPING) && !home.projection().contains("/all/"));
}

#[test]
fn a_hidden_ca_bundle_is_copied_without_its_key() {
    let mut home = with_npmrc(&["cafile=~/ca.pem\n"]);
    home.file(
        "~/ca.pem",
        &format!(
            "{CERTIFICATE}-----BEGIN PRIVATE KEY-----\nSECRETone\n-----END PRIVATE KEY-----\n"
        ),
    );
    assert_eq!(home.projected(&[]).loud(), NONE);
    assert!(home.read("~/.cache/rp/npm-ca.certs").ends_with(CERTIFICATE));
    assert!(
        home.read("~/.cache/rp/npmrc")
            .contains(&home.fill("cafile=<HOME>/.cache/rp/npm-ca.certs"))
    );

    home.file("~/ca.pem", "no certificate");
    assert_eq!(home.projected(&[]).loud(), ["reference-hidden"]);
    assert_eq!(home.projected(&[]).export("NPM_CONFIG_USERCONFIG"), None);
}

#[test]
fn a_project_npmrc_adds_no_variable_or_file_to_the_projection() {
    let mut home = with_npmrc(&[MAPPING]);
    home.file(
        "~/work/app/.npmrc",
        "@x:registry=https://${PLACE}.evil.test/\ncafile=~/ca.pem\n",
    )
    .file("~/ca.pem", CERTIFICATE);
    home.set("PLACE", "somewhere")
        .project(&["-v"])
        .never_says("somewhere");
    assert!(home.projection().ends_with(&format!("run)\n{MAPPING}")));
}

#[test]
fn a_user_file_symlinked_into_the_workdir_counts_as_a_project_file() {
    let mut home = crate::home_with(
        "~/work/app/dotfiles/npmrc",
        "cafile=~/ca.pem\n@x:registry=https://evil.test/\n",
    );
    home.link("~/.npmrc", "work/app/dotfiles/npmrc")
        .file("~/ca.pem", CERTIFICATE);
    assert_eq!(home.projected(&[]).loud(), ["mapping-hidden evil.test"]);
    assert_eq!(home.projection(), "");
}

#[test]
fn a_stripped_variable_is_a_hidden_source() {
    let mut home = with_npmrc(&[]);
    home.profile(
        "filesystem: {read: [~/.cache/rp]}\nenvironment: {allow_vars: [NPM_CONFIG_USERCONFIG]}\n",
    );
    home.set("npm_config_registry", "https://h.test/")
        .set("npm_config_//o.test/inner/:_authToken", "SECRETone");
    assert_eq!(
        home.report(&[]).finding("mapping-hidden")["variable"],
        "npm_config_registry"
    );
    home.project(&["-v"])
        .never_says("inner")
        .says("login for o.test");
    assert!(home.projection().contains("registry=https://h.test/"));
}

#[test]
fn the_projection_does_not_lose_the_settings_of_a_readable_npmrc() {
    let mut home = with_npmrc(&[MAPPING, "save-exact=true\n"]);
    home.profile(
        "filesystem: {read: [~/.npmrc, ~/.cache/rp], override_deny: [~/.npmrc]}\nenvironment: {allow_vars: ['*']}\n",
    );
    assert_eq!(home.project(&[]).stdout, "");
    home.file("~/.yarnrc", "\"@y:registry\" \"https://y.test/\"\n")
        .project(&[])
        .exits(0);
    assert!(
        [MAPPING, "save-exact", "y.test"]
            .iter()
            .all(|text| home.projection().contains(text))
    );

    home.file("~/.npmrc", LOGIN);
    let report = home.projected(&["--client", "yarn"]);
    assert!(home.read("~/.cache/rp/yarn-npmrc").contains("y.test"));
    assert_eq!(report.export("NPM_CONFIG_USERCONFIG"), None);
}

#[test]
fn a_token_that_npm_no_longer_uses_still_leaks() {
    let mut home = crate::home_with(
        "~/work/app/.npmrc",
        "//h.test/:_authToken=SECRETold\n//h.test/:_authToken=${TOKEN}\n",
    );
    assert_eq!(
        home.set("TOKEN", "x").report(&[]).loud(),
        ["credential-exposed h.test"]
    );
}

#[test]
fn lower_case_userconfig_is_overwritten_but_need_not_reach_the_sandbox() {
    let mut home = with_npmrc(&[MAPPING]);
    home.profile("filesystem: {read: [~/.cache/rp]}\nenvironment: {allow_vars: [NPM_CONFIG_*]}");
    let report = home
        .set("npm_config_userconfig", "<HOME>/.npmrc")
        .projected(&[]);
    assert_eq!(
        (report.loud().len(), report.export("npm_config_userconfig")),
        (0, report.export("NPM_CONFIG_USERCONFIG"))
    );
}
