//! Tests that with `--fail-closed` no client falls back to a public package of the same name.

use super::js::{Project, UNSCOPED};
use super::{cargo, go, python};
use crate::rig::stage::Stage;

/// Asserts that with `--fail-closed` the script fails without contacting the public registry. If
/// `falls_open`, first asserts that it does contact the public registry by default.
#[track_caller]
fn assert_fails_closed(stage: &mut Stage, script: &str, falls_open: bool) {
    stage.private.require("nothing that is sent");
    if falls_open {
        assert!(
            stage
                .report()
                .loud()
                .iter()
                .any(|label| label.starts_with("mapping-refused"))
        );
        stage.after_eval(script);
        assert!(!stage.public.requests().is_empty());
    }
    stage.option("--fail-closed").after_eval(script).fails();
    let asked = stage
        .public
        .requests()
        .into_iter()
        .map(|request| request.path);
    // The unreachable placeholder registry is an https URL too, so the proxy sees its name.
    let public: Vec<String> = asked
        .filter(|path| !path.starts_with("refused.invalid"))
        .collect();
    assert_eq!(public, [""; 0]);
}

for_clients!(a_mapping_without_its_login_is_kept);
fn a_mapping_without_its_login_is_kept(project: &mut Project) {
    let npmrc = "registry=<URL>/api/npm/\n//<HOST>/api/npm/:_authToken=<TOKEN>\n";
    let berry = "npmRegistryServer: <URL>/api/npm\nnpmAuthToken: <TOKEN>\n";
    project.configure("~", npmrc, berry).depend_on(&[UNSCOPED]);
    let (script, falls_open) = (project.install.clone(), project.tool == "npm");
    assert_fails_closed(project, &script, falls_open);
    assert!(project.private.answered(401));
}

#[test]
fn npm_gets_an_unreachable_registry_for_a_refused_url() {
    let mut project = Project::using("npm");
    project.file("~/.npmrc", "@acme:registry=<URL>/api/npm/?key=<TOKEN>\n");
    let script = project.install.clone();
    assert_fails_closed(&mut project, &script, false);
}

#[test]
fn pip_and_uv_do_not_fall_back_to_pypi() {
    for url in [
        "http://ada:<TOKEN>@<HOST>/simple/",
        "<URL>/simple/?key=<TOKEN>",
    ] {
        let mut stage = python::stage();
        stage.file(
            "~/.config/pip/pip.conf",
            &format!("[global]\nindex-url = {url}\ntrusted-host = <HOST>\n"),
        );
        assert_fails_closed(
            &mut stage,
            "pip download --no-input --disable-pip-version-check widget",
            !url.contains('?'),
        );

        let mut stage = python::stage();
        stage.file("~/.config/uv/uv.toml", &format!("index-url = '{url}'\n"));
        assert_fails_closed(
            &mut stage,
            "echo widget | uv pip compile -",
            !url.contains('?'),
        );
    }
}

#[test]
fn cargo_and_go_do_not_fall_back_from_a_mirror() {
    let mut stage = cargo::project("'1'", false);
    let mirror = "[source.crates-io]\nreplace-with = 'm'\n[registries.m]\nindex = 'sparse+<URL>/index/'\ntoken = '<TOKEN>'\n";
    assert_fails_closed(
        stage.file("~/.cargo/config.toml", mirror),
        "cargo build",
        true,
    );

    let mut stage = go::project();
    stage.file(
        "~/.config/go/env",
        "GOPROXY=http://ada:<TOKEN>@<HOST>/go\nGOSUMDB=off\n",
    );
    assert_fails_closed(&mut stage, "go get git.acme.test/lib@v1.0.0", true);
}

#[test]
fn pip_and_uv_get_no_public_index_beside_one_that_they_would_skip() {
    let url = "http://ada:<TOKEN>@<HOST>/simple/";
    let mut stage = python::stage();
    stage.file(
        "~/.config/pip/pip.conf",
        &format!("[global]\nextra-index-url = {url}\ntrusted-host = <HOST>\n"),
    );
    assert_fails_closed(
        &mut stage,
        "pip download --no-input --disable-pip-version-check widget",
        true,
    );

    let mut stage = python::stage();
    stage.file(
        "~/.config/uv/uv.toml",
        &format!("index-strategy = 'unsafe-best-match'\nextra-index-url = ['{url}']\n"),
    );
    assert_fails_closed(&mut stage, "echo widget | uv pip compile -", true);
}
