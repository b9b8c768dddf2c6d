//! Tests that settings which keep an install safe or working still apply in the sandbox.

use super::{BERRY_SCOPE, Project, SCOPE_LINE, SCOPED};
use crate::rig::npm_registry;
use crate::rig::tls::Front;

/// Asserts that the project's postinstall script runs in the sandbox only until the setting is projected.
#[track_caller]
fn stops_the_postinstall(project: &mut Project, file: &str, text: &str) {
    project.file(file, text);
    project.depend_on(&[]);
    let script = format!(
        "{} && ls && rm -rf postinstall-ran node_modules",
        project.install
    );
    project.bare(&script).exits(0).says("\npostinstall-ran\n");

    project
        .after_eval(&script)
        .exits(0)
        .never_says("\npostinstall-ran\n");
}

for_clients!(ignore_scripts_in_npmrc_is_kept: npm pnpm10 pnpm11 pnpm12 yarn1 bun);
fn ignore_scripts_in_npmrc_is_kept(project: &mut Project) {
    stops_the_postinstall(project, "~/.npmrc", "ignore-scripts=true\n");
}

for_clients!(ignore_scripts_in_the_clients_own_file_is_kept: pnpm10 pnpm11 pnpm12 yarn1 bun);
fn ignore_scripts_in_the_clients_own_file_is_kept(project: &mut Project) {
    let (file, text) = match project.tool {
        "pnpm10" => ("~/.config/pnpm/rc", "ignore-scripts=true\n"),
        "yarn1" => ("~/.yarnrc", "ignore-scripts true\n"),
        "bun" => ("~/.bunfig.toml", "[install]\nignoreScripts = true\n"),
        _ => ("~/.config/pnpm/config.yaml", "ignoreScripts: true\n"),
    };
    stops_the_postinstall(project, file, text);
}

/// Berry always runs a workspace's own scripts. This version runs a dependency's scripts only when enabled.
#[test]
fn berry_follows_enable_scripts_both_ways() {
    let mut project = Project::using("berry");
    let manifest = serde_json::json!({"scripts": {"postinstall": "touch postinstall-ran"}});
    npm_registry::publish_with(&project.public, "/", "built", manifest);
    project
        .default_to_public()
        .depend_on(&["built"])
        .file("~/.yarnrc.yml", "enableScripts: false\n");
    let script = "yarn install && ls node_modules/built && yarn config --json enableScripts";
    project
        .after_eval(script)
        .exits(0)
        .never_says("postinstall-ran")
        .says("rp/yarnrc.yml");
    project.file("~/.yarnrc.yml", "enableScripts: true\n");
    project.after_eval(script).exits(0).says("postinstall-ran");
}

for_clients!(a_release_age_and_its_exceptions_hold: pnpm11 pnpm12);
fn a_release_age_and_its_exceptions_hold(project: &mut Project) {
    let a_century = "minimumReleaseAge: 52560000\n";
    project
        .file("~/.npmrc", SCOPE_LINE)
        .file("~/.config/pnpm/config.yaml", a_century);
    project.after_eval(&project.install).fails().says("MATURE");
    project.file(
        "~/.config/pnpm/config.yaml",
        &format!("{a_century}minimumReleaseAgeExclude: [other, '@acme/*']\n"),
    );
    project.installs(SCOPED);
}

for_clients!(a_hidden_ca_bundle_is_copied: npm pnpm10 pnpm11 pnpm12 yarn1 berry bun);
fn a_hidden_ca_bundle_is_copied(project: &mut Project) {
    let front = Front::of(&project.private);
    let over_tls = |text: &str| text.replace("<URL>", &format!("https://{}", front.host));
    let berry = over_tls(BERRY_SCOPE) + "httpsCaFilePath: <HOME>/ca.pem\n";
    project.configure(
        "~",
        &(over_tls(SCOPE_LINE) + "cafile=<HOME>/ca.pem\n"),
        &berry,
    );
    project
        .file(
            "~/ca.pem",
            &std::fs::read_to_string(front.authority()).unwrap(),
        )
        .home
        .unset("YARN_HTTPS_PROXY");
    project.installs(SCOPED);
}

for_clients!(a_company_ca_in_a_variable_is_copied: npm pnpm11 yarn1);
fn a_company_ca_in_a_variable_is_copied(project: &mut Project) {
    let front = Front::of(&project.private);
    let scope = SCOPE_LINE.replace("<URL>", &format!("https://{}", front.host));
    let authority = std::fs::read_to_string(front.authority()).unwrap();
    project
        .file("~/work/app/.npmrc", &scope)
        .file("~/ca.pem", &authority);
    project.set("NODE_EXTRA_CA_CERTS", "<HOME>/ca.pem");
    assert_eq!(project.home.report(&[]).loud(), ["reference-hidden"]);
    // Yarn 1 would try again for minutes.
    if project.tool != "yarn1" {
        project.fails_bare();
    }
    project.installs(SCOPED);
}
