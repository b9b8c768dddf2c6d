//! A hidden mapping, and a registry that asks for no token.

use super::{BERRY_SCOPE, Project, SCOPE_LINE, SCOPED, TOKEN_LINE};
use crate::rig::npm_registry;
use crate::support::WORKDIR;

for_clients!(a_scope_gives_404_until_it_is_projected);
fn a_scope_gives_404_until_it_is_projected(project: &mut Project) {
    let berry = &format!("{BERRY_SCOPE}    npmAuthToken: <TOKEN>\n");
    project
        .configure("~", &[SCOPE_LINE, TOKEN_LINE].concat(), berry)
        .default_to_public()
        .fails_bare();
    assert!(project.public.saw(SCOPED) && project.public.answered(404));
    project.reach().installs(SCOPED);
}

for_clients!(the_fix_suits_a_file_with_no_final_newline: berry deno);
fn the_fix_suits_a_file_with_no_final_newline(project: &mut Project) {
    project
        .depend_on(&[SCOPED, "open"])
        .file("~/.npmrc", SCOPE_LINE);
    npm_registry::publish(&project.public, "/", "open");
    project.configure(WORKDIR, "registry=<PUBLIC>/", "npmRegistryServer: <PUBLIC>");
    project.reach().installs(SCOPED);
}

#[test]
fn bun_can_take_the_lines_from_the_project_too() {
    let mut project = Project::using("bun");
    project
        .file("~/.npmrc", &[SCOPE_LINE, TOKEN_LINE].concat())
        .forward_token()
        .follow_fix(1);
    project.installs(SCOPED);
}

for_clients!(lines_that_would_replace_the_projects_are_not_appended: berry deno);
fn lines_that_would_replace_the_projects_are_not_appended(project: &mut Project) {
    project.file(
        "~/.npmrc",
        &format!("{SCOPE_LINE}registry=<URL>/api/npm/\n"),
    );
    project.configure(
        WORKDIR,
        "registry=<PUBLIC>/\n",
        "npmScopes:\n  other:\n    npmRegistryServer: <PUBLIC>\n",
    );
    assert!(project.ways_to_reach()[0].starts_with("merge "));
}

#[test]
fn berry_keeps_the_default_registry_that_the_project_has() {
    let mut project = Project::using("berry");
    npm_registry::publish(&project.public, "/", "open");
    let home = "npmRegistryServer: <URL>/api/npm\nunsafeHttpWhitelist: ['*.acme.test']\n";
    project
        .configure("~", "", &format!("{home}{BERRY_SCOPE}"))
        .default_to_public();
    project
        .depend_on(&[SCOPED, "open"])
        .reach()
        .installs(SCOPED);
}

for_clients!(the_lower_case_variable_is_moved_too: npm pnpm11 yarn1);
fn the_lower_case_variable_is_moved_too(project: &mut Project) {
    project
        .file("~/.npmrc", SCOPE_LINE)
        .set("npm_config_userconfig", "<HOME>/.npmrc");
    project.installs(SCOPED);
}
