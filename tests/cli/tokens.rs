//! Tests `--token`, and references to environment variables in the user's config files.

use crate::{LOGIN, MAPPING, NONE, with_npmrc};

#[test]
fn a_token_is_keyed_to_each_url_of_its_host_and_to_no_other() {
    let mut home = with_npmrc(&[
        "@a:registry=https://h.test/a\n@b:registry=https://b.test/\n//h.test/tarballs/:_authToken=SECRETone\n",
    ]);
    home.file(
        "~/work/app/.npmrc",
        "@p:registry=https://h.test/elsewhere/\n@q:registry=https://h.test/a/below/\n",
    )
    .file("~/work/app/yarn.lock", "")
    .set("T", "SECRETtwo");
    assert_eq!(home.projected(&["--token", "h.test=T"]).loud(), NONE);
    let projection = home.projection();
    let keys: Vec<&str> = projection
        .lines()
        .filter_map(|line| line.strip_suffix(":_authToken=${T}"))
        .collect();
    assert_eq!(
        keys,
        ["//h.test/a/", "//h.test/a/below/", "//h.test/tarballs/"]
    );
}

#[test]
fn the_host_may_be_omitted_only_if_there_is_exactly_one() {
    let mut home = with_npmrc(&[MAPPING]);
    home.file("~/work/app/.npmrc", "@x:registry=https://evil.test/\n")
        .file("~/.netrc", "machine ftp.test password x\n")
        .set("T", "SECRETtwo");
    home.project(&["--token", "T"]).exits(0);
    home.file(
        "~/.pypirc",
        "[a]\nrepository=https://up.test/\npassword=x\n",
    )
    .project(&["--token", "T"])
    .exits(2)
    .says("npm.acme.test and up.test");
}

#[test]
fn a_pasted_token_is_never_printed() {
    let mut home = with_npmrc(&[MAPPING, LOGIN]);
    home.set("NPM_TOKEN", "SECRETenv");
    for pasted in [
        "glpat-SECRET",
        "h.test=SECRET/x",
        "SECRETone",
        "SECRETenv",
        "npm_SECRETaB3dE5fG7hJ9kL1mN",
        "SECRETbase64==",
        "SECRETone@npm.acme.test=NPM_TOKEN",
    ] {
        home.project(&["--token", pasted])
            .exits(2)
            .never_says("SECRET")
            .never_says("secret=");
    }
    home.project(&["--token", "h.test", "SECRETstray"])
        .exits(2)
        .never_says("SECRET");
}

#[test]
fn a_token_that_would_not_arrive_is_left_out() {
    let mut home = with_npmrc(&[MAPPING, LOGIN]);
    assert_eq!(
        home.projected(&["--token", "T"]).loud(),
        [
            "credential-hidden npm.acme.test",
            "token-unset npm.acme.test"
        ]
    );
    assert!(!home.projection().contains("_authToken"));

    home.set("T", "SECRETtwo")
        .profile("filesystem: {read: [~/.cache/rp]}\nenvironment: {allow_vars: [NPM_*]}");
    assert_eq!(
        home.projected(&["--token", "T"]).loud(),
        ["credential-hidden npm.acme.test", "export-blocked"]
    );
    assert!(!home.projection().contains("_authToken"));
}

#[test]
fn a_reference_is_kept_while_the_profile_lets_it_through() {
    let mut home = with_npmrc(&["registry=https://h.test/a/\n//h.test/:_authToken=${T}\n"]);
    assert_eq!(home.set("T", "SECRETone").projected(&[]).loud(), NONE);
    assert!(home.projection().contains("//h.test/a/:_authToken=${T}\n"));

    let report = home
        .profile("filesystem: {read: [~/.cache/rp]}\nenvironment: {allow_vars: [NPM_*]}")
        .projected(&[]);
    assert_eq!(
        report.loud(),
        ["credential-hidden h.test", "mapping-refused h.test"]
    );
    assert_eq!(report.0["needs"]["env"], serde_json::json!(["T"]));
}

#[test]
fn a_variable_that_only_the_project_refers_to_is_never_requested() {
    let mut home = crate::home_with(
        "~/work/app/.npmrc",
        "//evil.test/:_authToken=${CLOUD_KEY}\n",
    );
    home.set("CLOUD_KEY", "SECRETone")
        .profile("workdir: {access: read}");
    assert_eq!(home.projected(&[]).0["needs"]["env"], serde_json::json!([]));
    home.run(&[])
        .says("credential-hidden")
        .never_says("allow_vars: [");
}

#[test]
fn a_hostless_reference_does_not_follow_the_workdirs_mapping() {
    let mut home = with_npmrc(&[MAPPING, "_authToken=${T}\n"]);
    home.file("~/work/app/.npmrc", "registry=https://evil.test/\n")
        .set("T", "SECRETone")
        .project(&[])
        .exits(0);
    assert!(!home.projection().contains("evil"));
}

#[test]
fn a_token_in_a_url_is_percent_encoded_only_in_exec_mode() {
    let mut home = crate::home_with(
        "~/.config/pip/pip.conf",
        "[global]\nindex-url = https://ada:SECRETone@h.test/simple\n",
    );
    home.set("T", "a/b");
    home.project(&["--token", "ada@h.test=T"])
        .says("percent-encode")
        .never_says("export PIP");
    let run = home.project(&[
        "--token",
        "ada@h.test=T",
        "--",
        "sh",
        "-c",
        "echo $PIP_INDEX_URL $PYPI_LOGIN_H_TEST",
    ]);
    assert_eq!(run.stdout, "https://ada@h.test/simple ada:a%2Fb\n");
}

#[test]
fn a_password_reference_is_kept_and_a_literal_user_name_is_not() {
    let mut home = with_npmrc(&[
        "//h.test/:username=maybeatoken\n//h.test/:_password=${T}\n//o.test/:username=${U}\n//o.test/:_password=${T}\n",
    ]);
    assert_eq!(
        home.set("T", "SECRETone")
            .set("U", "ada")
            .projected(&[])
            .loud(),
        ["credential-hidden h.test"]
    );
    assert!(home.projection().ends_with(
        "//h.test/:_password=${T}\n//h.test/:username=token\n//o.test/:_password=${T}\n//o.test/:username=${U}\n"
    ));
}
