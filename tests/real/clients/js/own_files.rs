//! Tests config files that only one client reads. Each install first runs outside the sandbox, to prove that
//! the files work.

use super::{Project, SCOPE_LINE, SCOPED, TOKEN_LINE, UNSCOPED};
use crate::rig::FILE_TOKEN;

const ELSEWHERE: &str = "@acme:registry=<URL>/elsewhere/\n";
const PNPM_CONFIG: &str = "registries:\n  '@acme': <URL>/api/npm/\n";

/// Writes `files` and asserts that `package` installs both outside and inside the sandbox. The registry
/// requires the files' token outside, and the forwarded token inside.
#[track_caller]
fn assert_restored(project: &mut Project, package: &str, files: &[(&str, &str)]) {
    let has_token = files.iter().any(|(_, text)| text.contains("<TOKEN>"));
    for (name, text) in files {
        project.file(name, text);
    }
    if has_token {
        project.private.require(FILE_TOKEN);
    }
    project.depend_on(&[package]);
    project
        .outside(&format!(
            "cp -r . ../copy && cd ../copy && {}",
            project.script(package)
        ))
        .exits(0);
    if has_token {
        project.forward_token();
    }
    project.installs(package);
}

for_clients!(pnpm_rc_is_restored: pnpm10);
fn pnpm_rc_is_restored(project: &mut Project) {
    assert_restored(
        project,
        SCOPED,
        &[("~/.config/pnpm/rc", &[SCOPE_LINE, TOKEN_LINE].concat())],
    );
}

for_clients!(npmrc_beats_pnpm_rc: pnpm10 pnpm12);
fn npmrc_beats_pnpm_rc(project: &mut Project) {
    assert_restored(
        project,
        SCOPED,
        &[("~/.config/pnpm/rc", ELSEWHERE), ("~/.npmrc", SCOPE_LINE)],
    );
}

for_clients!(pnpm_auth_ini_beats_npmrc: pnpm11 pnpm12);
fn pnpm_auth_ini_beats_npmrc(project: &mut Project) {
    let files = [
        (
            "~/.config/pnpm/auth.ini",
            &*[SCOPE_LINE, TOKEN_LINE].concat(),
        ),
        ("~/.npmrc", ELSEWHERE),
    ];
    assert_restored(project, SCOPED, &files);
}

for_clients!(pnpm_config_yaml_beats_npmrc: pnpm11 pnpm12);
fn pnpm_config_yaml_beats_npmrc(project: &mut Project) {
    let files = [
        ("~/.config/pnpm/config.yaml", PNPM_CONFIG),
        ("~/.npmrc", &[ELSEWHERE, TOKEN_LINE].concat()),
    ];
    assert_restored(project, SCOPED, &files);
}

for_clients!(pnpm_config_yaml_maps_all_packages: pnpm11 pnpm12);
fn pnpm_config_yaml_maps_all_packages(project: &mut Project) {
    assert_restored(
        project,
        UNSCOPED,
        &[(
            "~/.config/pnpm/config.yaml",
            "registries:\n  default: <URL>/api/npm/\n",
        )],
    );
}

for_clients!(pnpm_config_yaml_is_keyed_by_url: pnpm11 pnpm12);
fn pnpm_config_yaml_is_keyed_by_url(project: &mut Project) {
    let config = "registries:\n  <URL>/api/npm/:\n    scopes: ['@acme']\n";
    assert_restored(project, SCOPED, &[("~/.config/pnpm/config.yaml", config)]);
}

for_clients!(pnpm_login_implies_a_mapping: pnpm11 pnpm12);
fn pnpm_login_implies_a_mapping(project: &mut Project) {
    let config = "_auth:\n  <URL>/api/npm/:\n    '@acme': {authToken: <TOKEN>}\n";
    assert_restored(project, SCOPED, &[("~/.config/pnpm/config.yaml", config)]);
}

for_clients!(npmrc_beats_a_mapping_that_a_login_implies: pnpm11 pnpm12);
fn npmrc_beats_a_mapping_that_a_login_implies(project: &mut Project) {
    let config = "_auth:\n  <URL>/elsewhere/:\n    '@acme': {authToken: <TOKEN>}\n";
    assert_restored(
        project,
        SCOPED,
        &[
            ("~/.config/pnpm/config.yaml", config),
            ("~/.npmrc", &[SCOPE_LINE, TOKEN_LINE].concat()),
        ],
    );
}

for_clients!(npmrc_wins_for_clients_that_ignore_config_yaml: npm pnpm10);
fn npmrc_wins_for_clients_that_ignore_config_yaml(project: &mut Project) {
    let config = "registries:\n  '@acme': <URL>/elsewhere/\n";
    assert_restored(
        project,
        SCOPED,
        &[
            ("~/.config/pnpm/config.yaml", config),
            ("~/.npmrc", SCOPE_LINE),
        ],
    );
}

#[test]
fn yarnrc_maps_a_scope() {
    let files = [
        ("~/.yarnrc", "\"@acme:registry\" \"<URL>/api/npm/\"\n"),
        ("~/.npmrc", TOKEN_LINE),
    ];
    assert_restored(&mut Project::using("yarn1"), SCOPED, &files);
}

#[test]
fn yarnrc_maps_all_packages() {
    assert_restored(
        &mut Project::using("yarn1"),
        UNSCOPED,
        &[("~/.yarnrc", "registry \"<URL>/api/npm/\"\n")],
    );
}

#[test]
fn npmrc_beats_yarnrc() {
    let yarnrc = "registry \"<URL>/elsewhere/\"\n\"@acme:registry\" \"<URL>/elsewhere/\"\n";
    for (package, npmrc) in [
        (SCOPED, SCOPE_LINE),
        (UNSCOPED, "registry=<URL>/api/npm/\n"),
    ] {
        assert_restored(
            &mut Project::using("yarn1"),
            package,
            &[("~/.yarnrc", yarnrc), ("~/.npmrc", npmrc)],
        );
    }
}

#[test]
fn yarnrc_yml_has_a_login_in_a_scope() {
    let text = "npmScopes:\n  acme:\n    npmRegistryServer: <URL>/api/npm/\n    npmAuthIdent: ada:<TOKEN>\n";
    assert_restored(
        &mut Project::using("berry"),
        SCOPED,
        &[("~/.yarnrc.yml", text)],
    );
}

#[test]
fn bunfig_maps_a_scope() {
    let text = "[install.scopes]\nacme = { url = \"<URL>/api/npm/\", token = \"<TOKEN>\" }\n";
    assert_restored(
        &mut Project::using("bun"),
        SCOPED,
        &[("~/.bunfig.toml", text)],
    );
}

#[test]
fn bunfig_maps_all_packages() {
    let text = "[install]\nregistry = { url = \"<URL>/api/npm/\", token = \"<TOKEN>\" }\n";
    assert_restored(
        &mut Project::using("bun"),
        UNSCOPED,
        &[("~/.bunfig.toml", text)],
    );
}

#[test]
fn bunfig_beats_npmrc() {
    let bunfig = "[install.scopes]\nacme = { url = \"<URL>/api/npm/\", token = \"$NPM_TOKEN\" }\n";
    let mut project = Project::using("bun");
    project.require_token_in("NPM_TOKEN");
    assert_restored(
        &mut project,
        SCOPED,
        &[("~/.bunfig.toml", bunfig), ("~/.npmrc", ELSEWHERE)],
    );
}

#[test]
fn buns_npmrc_in_the_config_home_beats_the_homes() {
    let mut project = Project::using("bun");
    project.set("XDG_CONFIG_HOME", "<HOME>/.config");
    assert_restored(
        &mut project,
        SCOPED,
        &[("~/.config/.npmrc", SCOPE_LINE), ("~/.npmrc", ELSEWHERE)],
    );
}

#[test]
fn bun_reads_the_homes_npmrc_when_the_config_home_has_none() {
    let mut project = Project::using("bun");
    project.set("XDG_CONFIG_HOME", "<HOME>/.config");
    assert_restored(&mut project, SCOPED, &[("~/.npmrc", SCOPE_LINE)]);
}

for_clients!(a_client_in_a_subfolder_gets_its_own_file: pnpm10 yarn1 berry bun deno);
fn a_client_in_a_subfolder_gets_its_own_file(project: &mut Project) {
    let (file, text) = match project.tool {
        "pnpm10" => ("~/.config/pnpm/rc", super::SCOPE_LINE),
        "yarn1" => ("~/.yarnrc", "\"@acme:registry\" \"<URL>/api/npm/\"\n"),
        "berry" => ("~/.yarnrc.yml", super::BERRY_SCOPE),
        _ => ("~/.npmrc", super::SCOPE_LINE),
    };
    // Berry fails on the environment variable that turns scripts off for Yarn 1.
    project
        .file("~/.npmrc", "ignore-scripts=true\n")
        .file(file, text);
    project.outside("mkdir ../web && mv ./* ../web && mv .yarnrc.yml ../web; mv ../web . && touch package-lock.json").exits(0);
    project
        .after_eval(&format!("cd web && {}", project.script(SCOPED)))
        .exits(0)
        .says("'private'");
}
