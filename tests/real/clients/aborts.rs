//! Tests that `client-aborts` is reported exactly for the files that make a client fail with EACCES.

use serde_json::json;

use super::cargo;
use super::js::Project;
use crate::rig::bubblewrap;
use crate::rig::stage::Stage;
use crate::support::{BINARY, DIR, Report, Run, WORKDIR};

/// Masks each file in turn as srt does, and asserts that `script` fails exactly when `client-aborts` is
/// reported. Each file is empty, and `script` must succeed when the file does not exist.
#[track_caller]
fn is_predicted(stage: &mut Stage, files: &[&str], script: &str) {
    let mut differences = Vec::new();
    for file in files {
        let profile = json!({"filesystem": {"denyRead": [file], "allowWrite": ["."]}});
        stage.file(file, "").home.profile(&profile.to_string());
        let is_predicted = stage
            .home
            .report(&["--sandbox", "srt"])
            .loud()
            .contains(&"client-aborts".to_owned());
        let run = bubblewrap::masking(&stage.home, file, &stage.fill(script));
        if is_predicted == (run.status == Some(0)) {
            differences.push(format!("{file}: predicted: {is_predicted}, but {run:?}"));
        }
        std::fs::remove_file(stage.home.path(file)).unwrap();
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

for_clients!(javascript_client_aborts_are_predicted);
fn javascript_client_aborts_are_predicted(project: &mut Project) {
    let own_files: &[&str] = match project.tool {
        "pnpm10" | "pnpm11" | "pnpm12" => &[
            "~/.config/pnpm/rc",
            "~/.config/pnpm/auth.ini",
            "~/.config/pnpm/config.yaml",
        ],
        "yarn1" | "berry" => &["~/.yarnrc", "~/.yarnrc.yml"],
        "bun" => &["~/.bunfig.toml"],
        _ => &[],
    };
    let pin = if project.tool == "pnpm10" {
        r#"{"packageManager": "pnpm@10.13.1"}"#
    } else {
        "{}"
    };
    project.file("~/work/app/package.json", pin);
    let install = project.install.clone();
    is_predicted(project, &[&["~/.npmrc"], own_files].concat(), &install);
}

#[test]
fn pip() {
    let mut stage = super::python::stage();
    let script = "pip download --disable-pip-version-check --trusted-host <HOST> --index-url <URL>/simple/ widget";
    is_predicted(
        stage.file("~/work/app/requirements.txt", ""),
        &["~/.config/pip/pip.conf", "~/.netrc"],
        script,
    );
}

#[test]
fn uv() {
    let mut stage = super::python::stage();
    let files = [
        "~/.config/uv/uv.toml",
        "~/.local/share/uv/credentials/credentials.toml",
        "~/.netrc",
    ];
    is_predicted(
        stage.file("~/work/app/uv.toml", ""),
        &files,
        "echo widget | uv pip compile --index <URL>/simple/ -",
    );
}

#[test]
fn poetry() {
    let files = [
        "~/.config/pypoetry/config.toml",
        "~/.config/pypoetry/auth.toml",
    ];
    is_predicted(
        Stage::with(&["conda"]).file("~/work/app/poetry.toml", ""),
        &files,
        "poetry config --list",
    );
}

#[test]
fn cargo() {
    let mut stage = cargo::project(
        "{ version = '1', registry-index = 'sparse+<URL>/index/' }",
        false,
    );
    is_predicted(
        &mut stage,
        &["~/.cargo/config.toml", "~/.cargo/credentials.toml"],
        "cargo fetch",
    );
}

#[test]
fn go() {
    let script = "GOPROXY=<URL>/go GOSUMDB=off go get git.acme.test/lib@v1.0.0";
    is_predicted(
        &mut super::go::project(),
        &["~/.config/go/env", "~/.netrc"],
        script,
    );
}

/// Cargo opens its credentials file only when it needs a token. The tool cannot predict that, so this is a
/// documented limit.
#[test]
fn cargo_stops_at_its_credentials_once_a_registry_asks_for_a_token() {
    let mut stage = cargo::project("{ version = '1', registry = 'acme' }", true);
    stage
        .set("CARGO_REGISTRIES_ACME_INDEX", "sparse+<URL>/index/")
        .require_token_in("CARGO_REGISTRIES_ACME_TOKEN");
    stage.set("CARGO_REGISTRIES_ACME_CREDENTIAL_PROVIDER", "cargo:token");
    bubblewrap::masking(&stage.home, "~/.cargo/credentials.toml", "cargo fetch")
        .fails()
        .says("Permission denied");
}

#[test]
fn a_projection_prevents_the_yarn_abort_only_outside_the_home() {
    let mut project = Project::using("yarn1");
    let profile = json!({"filesystem": {"denyRead": ["~/.npmrc"], "allowWrite": ["."]}});
    project
        .file("~/.npmrc", "@acme:registry=<URL>/api/npm/\n")
        .home
        .profile(&profile.to_string());
    project.outside("cp -r . ~/../elsewhere").exits(0);
    for (workdir, stops) in [
        (project.home.path(WORKDIR), true),
        (project.home.root().join("elsewhere"), false),
    ] {
        let workdir = workdir.to_str().unwrap();
        // Run the tool as the same user as the client, because the prediction differs for root.
        let mut tool = project.home.command("bwrap");
        tool.args([
            "--unshare-user",
            "--uid",
            "1000",
            "--dev-bind",
            "/",
            "/",
            BINARY,
            "--json",
            "--project",
            DIR,
        ]);
        let output = Run::of(tool.args(["--sandbox", "srt", "--workdir", workdir])).stdout;
        let report = Report(serde_json::from_str(&output).unwrap());
        assert_eq!(report.loud().contains(&"client-aborts".to_owned()), stops);
        let redirect = report.export("NPM_CONFIG_USERCONFIG").unwrap();
        let script = format!(
            "cd {workdir} && NPM_CONFIG_USERCONFIG={redirect} {}",
            project.install
        );
        let run = bubblewrap::masking(&project.home, "~/.npmrc", &script);
        assert_eq!(run.status != Some(0), stops, "{}", run.said());
    }
}
