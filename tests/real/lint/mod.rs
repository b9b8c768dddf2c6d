//! Tests the CI report formats and examples against their real validators.

use std::fs;
use std::path::{Path, PathBuf};

use crate::rig::{FILE_TOKEN, home_with};
use crate::support::{Home, Run};

const LEAKY_PROFILE: &str = "filesystem: {read: ['~'], override_deny: [~/.npmrc]}\n";

pub fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn files_in(folder: &str) -> Vec<PathBuf> {
    fs::read_dir(in_checkout(folder))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect()
}

/// Validates reports in `format` against `schema`. They cover findings on files in and outside the workdir,
/// on an environment variable and on a profile, and a report with no findings.
fn reports_fit(format: &str, schema: &str) {
    let mut home = home_with(&["conda"]);
    let npmrc = format!(
        "@acme:registry=https://npm.acme.test/\n//npm.acme.test/:_authToken={FILE_TOKEN}\n"
    );
    home.profile("workdir: {access: readwrite}\n")
        .file("~/work/app/a leak.yaml", LEAKY_PROFILE);
    home.file("~/.npmrc", &npmrc)
        .file("~/work/app/.npmrc", &npmrc)
        .file("~/.m2/settings.xml", "<");
    home.set("PIP_INDEX_URL", "https://pypi.acme.test/simple");
    let runs: [&[&str]; 5] = [
        &[],
        &["--project", "~/dir", "--token", "npm.acme.test=NPM_TOKEN"],
        &["--project", "~/dir", "--verify", "--", "env"],
        &["--profile-only", "--profile", "a leak.yaml"],
        &["--profile-only"],
    ];
    let mut validate = home.command("jsonschema");
    for (number, options) in runs.into_iter().enumerate() {
        let (name, report) = (
            format!("~/report-{number}.json"),
            home.run(&[&["--format", format], options].concat()),
        );
        validate
            .arg("--instance")
            .arg(home.bytes(&name, report.stdout.as_bytes()).path(&name));
    }
    Run::of(validate.arg(in_checkout(schema))).exits(0);
    Run::of(
        validate
            .arg("--instance")
            .arg(home.file("~/wrong.json", "{}").path("~/wrong.json")),
    )
    .fails();
}

#[test]
fn sarif_fits_the_published_schema() {
    reports_fit("sarif", "tests/real/lint/data/sarif-schema-2.1.0.json");
}

#[test]
fn json_fits_the_documented_schema() {
    reports_fit("json", "docs/report.schema.json");
}

#[test]
fn actionlint_passes_the_workflows() {
    Run::of(
        home_with(&["conda"])
            .command("actionlint")
            .arg(in_checkout("examples/ci/github-actions.yml"))
            .args(files_in(".github/workflows")),
    )
    .exits(0);
}

#[test]
fn each_ci_example_fails_only_a_leaky_profile() {
    for example in files_in("examples/ci") {
        let text = fs::read_to_string(&example).unwrap();
        let options = match text.split_once("args: [") {
            Some((_, rest)) => rest.split(']').next().unwrap().replace(',', ""),
            None => text
                .rsplit("--profile-only")
                .next()
                .unwrap()
                .lines()
                .next()
                .unwrap()
                .to_owned(),
        };
        for (profile, status) in [(LEAKY_PROFILE, 1), ("workdir: {access: readwrite}\n", 0)] {
            let mut home = Home::new();
            home.file("~/work/app/sandbox.yaml", profile).unset("HOME");
            home.shell("sh", &format!("\"$BIN\" --profile-only {options}"))
                .exits(status);
        }
    }
}

#[test]
fn the_example_profiles_are_detected_and_clean() {
    for example in files_in("examples/profiles") {
        let report =
            Home::new().report(&["--profile-only", "--profile", example.to_str().unwrap()]);
        let name = example.file_name().unwrap().to_str().unwrap();
        assert!(
            name.starts_with(report.0["sandbox"].as_str().unwrap()),
            "{name}"
        );
        assert!(
            report.loud().is_empty() && report.0["remarks"][0].is_null(),
            "{name}: {:#}",
            report.0
        );
    }
}
