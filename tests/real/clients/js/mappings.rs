//! Tests that JavaScript clients get a hidden mapping back in the sandbox.

use super::{BERRY_SCOPE, Project, SCOPE_LINE, SCOPED, TOKEN_LINE};
use crate::rig::npm_registry;

for_clients!(a_scope_gives_404_until_it_is_projected);
fn a_scope_gives_404_until_it_is_projected(project: &mut Project) {
    let berry = &format!("{BERRY_SCOPE}    npmAuthToken: <TOKEN>\n");
    project
        .configure("~", &[SCOPE_LINE, TOKEN_LINE].concat(), berry)
        .default_to_public()
        .fails_bare();
    assert!(project.public.saw(SCOPED) && project.public.answered(404));
    project.installs(SCOPED);
}

for_clients!(a_wrapper_or_a_plugin_needs_no_step_by_hand: berry bun deno);
fn a_wrapper_or_a_plugin_needs_no_step_by_hand(project: &mut Project) {
    let berry = &format!("{BERRY_SCOPE}    npmAuthToken: <TOKEN>\n");
    project.configure("~", &[SCOPE_LINE, TOKEN_LINE].concat(), berry);
    project.forward_token();
    assert_eq!(project.report().loud(), [""; 0]);
    project.installs(SCOPED);
}

#[test]
fn berry_keeps_the_default_registry_that_the_project_has() {
    let mut project = Project::using("berry");
    npm_registry::publish(&project.public, "/", "open");
    let home = "npmRegistryServer: <URL>/api/npm\nunsafeHttpWhitelist: ['*.acme.test']\n";
    project
        .configure("~", "", &format!("{home}{BERRY_SCOPE}"))
        .default_to_public();
    project.depend_on(&[SCOPED, "open"]).installs(SCOPED);
}

for_clients!(the_lower_case_userconfig_variable_is_redirected_too: npm pnpm11 yarn1);
fn the_lower_case_userconfig_variable_is_redirected_too(project: &mut Project) {
    project
        .file("~/.npmrc", SCOPE_LINE)
        .set("npm_config_userconfig", "<HOME>/.npmrc");
    project.installs(SCOPED);
}
