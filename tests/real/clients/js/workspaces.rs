//! Tests installs from a workspace member, when only the workspace root identifies the client.

use super::{BERRY_SCOPE, Project, SCOPE_LINE, SCOPED, TOKEN_LINE};

const ROOT_FILES: [&str; 6] = [
    "package-lock.json",
    "pnpm-workspace.yaml",
    "yarn.lock",
    ".yarnrc.yml",
    "bunfig.toml",
    "deno.json",
];

pub fn make_member(project: &mut Project) {
    project.in_checkout();
    for name in ROOT_FILES {
        let _ = std::fs::rename(
            project.home.path(&format!("~/work/app/{name}")),
            project.home.path(&format!("~/work/{name}")),
        );
    }
    project.file(
        "~/work/package.json",
        r#"{"private": true, "workspaces": ["app"]}"#,
    );
    if project.tool.starts_with("pnpm") {
        project.file(
            "~/work/pnpm-workspace.yaml",
            "packages: [app]\nupdateNotifier: false\n",
        );
    }
}

#[track_caller]
fn installs_from_the_member(project: &Project) {
    let script = format!("{} && node -e \"require('{SCOPED}')\"", project.install);
    project.after_eval(&script).exits(0).says("private");
    assert!(project.private.answered(200));
}

for_clients!(the_homes_mapping_reaches_the_roots_client: npm pnpm10 pnpm11 yarn1 berry bun);
fn the_homes_mapping_reaches_the_roots_client(project: &mut Project) {
    make_member(project);
    project.configure("~", SCOPE_LINE, BERRY_SCOPE).fails_bare();
    installs_from_the_member(project);
}

for_clients!(the_roots_mapping_gets_the_homes_token: npm pnpm10 pnpm11 yarn1 bun);
fn the_roots_mapping_gets_the_homes_token(project: &mut Project) {
    make_member(project);
    project
        .file("~/work/.npmrc", SCOPE_LINE)
        .file("~/.npmrc", TOKEN_LINE)
        .forward_token();
    installs_from_the_member(project);
}
