//! Tests JavaScript clients against a registry that requires a token.

use super::{BERRY_SCOPE, Project, SCOPE_LINE, SCOPED, TOKEN_LINE, UNSCOPED};
use crate::rig::npm_registry;
use crate::rig::server::Server;
use crate::support::WORKDIR;

const BERRY_TOKEN: &str = "npmRegistries:\n  //<HOST>/api/npm:\n    npmAuthToken: <TOKEN>\n";

/// Asserts that the report has no warnings, except `client-unreached` for a client that needs a special
/// command.
#[track_caller]
fn assert_quiet(project: &Project) {
    let mut loud = project.report().loud();
    loud.retain(|label| {
        !(project.install.starts_with("env ") && label.starts_with("client-unreached"))
    });
    assert_eq!(loud, [""; 0]);
}

for_clients!(a_forwarded_token_reaches_only_its_registry);
fn a_forwarded_token_reaches_only_its_registry(project: &mut Project) {
    let second = Server::start("second.acme.test");
    npm_registry::publish(&second, "/", "@second/part");
    npm_registry::publish(&project.public, "/", "open");
    let npmrc = format!(
        "{SCOPE_LINE}{TOKEN_LINE}@second:registry={}\n",
        second.url("/")
    );
    let berry = format!(
        "{BERRY_SCOPE}  second:\n    npmRegistryServer: {}\n{BERRY_TOKEN}",
        second.url("")
    );
    project
        .configure("~", &npmrc, &berry)
        .default_to_public()
        .depend_on(&[SCOPED, "@second/part", "open"]);
    project.forward_token();
    project.installs(SCOPED);
    assert_quiet(project);
    assert!(second.answered(200) && project.public.answered(200) && !second.saw("SECRET"));
}

for_clients!(a_mapping_for_all_packages_takes_a_token_in_the_exec_form);
fn a_mapping_for_all_packages_takes_a_token_in_the_exec_form(project: &mut Project) {
    let berry = "npmRegistryServer: <URL>/api/npm\nnpmAlwaysAuth: true\nnpmAuthToken: <TOKEN>\n";
    project
        .configure(
            "~",
            &format!("registry=<URL>/api/npm/\n{TOKEN_LINE}"),
            berry,
        )
        .depend_on(&[SCOPED, UNSCOPED]);
    project.forward_token();

    project
        .by_exec(&project.script(UNSCOPED))
        .exits(0)
        .says("'private'");
}

for_clients!(a_reference_is_kept_for_a_url_with_no_final_slash);
fn a_reference_is_kept_for_a_url_with_no_final_slash(project: &mut Project) {
    let npmrc = "@acme:registry=<URL>/api/npm\n//<HOST>/:_authToken=${NPM_TOKEN}\n";
    project.configure(
        "~",
        npmrc,
        &format!("{BERRY_SCOPE}    npmAuthToken: ${{NPM_TOKEN}}\n"),
    );
    project.require_token_in("NPM_TOKEN");
    project.installs(SCOPED);
    assert_quiet(project);
}

for_clients!(the_projects_mapping_gets_the_homes_token);
fn the_projects_mapping_gets_the_homes_token(project: &mut Project) {
    project
        .configure("~", TOKEN_LINE, BERRY_TOKEN)
        .configure(WORKDIR, SCOPE_LINE, BERRY_SCOPE)
        .forward_token();
    project.fails_bare();
    assert!(project.private.answered(401));
    project.installs(SCOPED);
}

for_clients!(a_token_is_not_sent_when_the_project_remaps_the_scope: npm pnpm10 pnpm11 pnpm12 yarn1 bun);
fn a_token_is_not_sent_when_the_project_remaps_the_scope(project: &mut Project) {
    npm_registry::publish(&project.public, "/", SCOPED);
    project
        .file("~/.npmrc", &[SCOPE_LINE, TOKEN_LINE].concat())
        .forward_token();
    project.file("~/work/app/.npmrc", "@acme:registry=<PUBLIC>/\n");
    project.installs(SCOPED);
    assert!(project.public.saw(SCOPED));
}

for_clients!(a_reference_in_the_project_needs_a_forwarded_token: pnpm11 pnpm12);
fn a_reference_in_the_project_needs_a_forwarded_token(project: &mut Project) {
    let npmrc = [SCOPE_LINE, &TOKEN_LINE.replace("<TOKEN>", "${READ_TOKEN}")].concat();
    project
        .file("~/work/app/.npmrc", &npmrc)
        .require_token_in("READ_TOKEN");
    project.fails_bare();
    assert_eq!(
        project.report().loud(),
        [project.fill("credential-hidden <HOST>")]
    );
    project.forward_token();
    assert_quiet(project);
    project.installs(SCOPED);
}

#[test]
fn yarn_1_keeps_the_always_auth_of_one_registry() {
    let mut project = Project::using("yarn1");
    let npmrc = "//<HOST>/api/npm/:_authToken=${NPM_TOKEN}\n//<HOST>/api/npm/:always-auth=true\n";
    project
        .file("~/.npmrc", npmrc)
        .require_token_in("NPM_TOKEN");
    project.file("~/work/app/.npmrc", "registry=<URL>/api/npm/\n");
    project.depend_on(&[UNSCOPED]).installs(UNSCOPED);
}

#[test]
fn a_host_named_only_by_a_lock_file_gets_the_token() {
    let mut project = Project::using("npm");
    project.file("~/work/app/.npmrc", SCOPE_LINE);
    project
        .outside("npm install --package-lock-only && rm .npmrc")
        .exits(0);
    project.forward_token();
    project
        .after_eval("npm ci --no-audit && cat node_modules/@acme/widget/index.js")
        .exits(0)
        .says("'private'");
}
