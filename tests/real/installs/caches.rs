//! Tests that clients get writable cache folders, and can still use the user's read-only caches.

use super::desk::Desk;
use crate::rig::python_index;
use crate::rig::sandboxes::{NONO, SRT};

/// Installs outside the sandbox, and asserts that the install also works inside once the registry rejects all
/// requests.
fn works_from_the_users_cache(names: &[&str], change: impl FnOnce(&mut Desk)) -> Desk {
    let mut desk = Desk::new(&SRT);
    let script = desk.add_projects(names);
    let outside = desk.outside(&script);
    desk.outside("rm -rf ./*/node_modules ./*/obj ./*/.gradle")
        .exits(0);
    desk.registry.require("nothing that is sent");
    change(&mut desk);
    let inside = desk.run(&[], &script);
    for name in names {
        outside.says(&format!("INSTALLED {name}."));
        inside.says(&format!("INSTALLED {name}."));
    }
    desk
}

#[test]
fn clients_that_support_two_caches_read_the_users_cache() {
    works_from_the_users_cache(
        &["bun", "berry", "corepack", "go", "poetry", "nuget"],
        |_| {},
    );
}

#[test]
fn private_go_modules_come_from_the_users_cache() {
    works_from_the_users_cache(&["go"], |desk| {
        _ = desk
            .file("~/.config/go/env", "GOPRIVATE=git.acme.test\n")
            .file(
                "go/main.go",
                "package main\nimport _ \"git.acme.test/lib\"\n",
            )
    });
}

#[test]
fn maven_and_gradle_read_the_users_cache() {
    works_from_the_users_cache(&["maven"], |_| {});
    works_from_the_users_cache(&["gradle"], |_| {});
}

#[test]
fn cargo_and_deno_read_the_users_cache() {
    works_from_the_users_cache(&["cargo", "deno"], |_| {});
}

#[test]
fn a_package_that_the_user_has_deleted_since_is_downloaded_again() {
    let mut desk = Desk::new(&SRT);
    let script = desk.add_projects(&["cargo"]);
    desk.outside(&script).says("INSTALLED");
    desk.run(&[], &script).says("INSTALLED");
    desk.outside("rm -r ~/.cargo/registry/cache/*/* ~/.cargo/registry/src/*/*")
        .exits(0);
    desk.run(&[], &script)
        .says("Downloaded widget")
        .says("INSTALLED");
}

#[test]
fn uvx_runs_a_new_tool_and_one_that_the_user_has_installed() {
    let mut desk = Desk::new(&SRT);
    desk.add_projects(&["uv"]);
    let script = "uvx --from widget python -m widget";
    desk.without_the_tool(script).says("Read-only");
    desk.run(&[], script).says("from private");

    python_index::publish(&desk.registry, "/simple/", "gadget", "installed");
    desk.outside("uv tool install gadget").exits(0);
    desk.registry.require("nothing that is sent");
    desk.run(&[], "uvx gadget").says("from installed");
}

#[test]
fn go_compiles_where_tmp_is_write_only() {
    let mut desk = Desk::new(&NONO);
    let script = desk.add_projects(&["go"]);
    desk.file(
        "go/lib.go",
        "package app\n\nimport _ \"git.acme.test/lib\"\n",
    );
    desk.run(&[], &format!("{script}cd go && go build && echo COMPILED."))
        .says("COMPILED.");
}

#[test]
fn a_writable_cache_is_kept_and_pnpm_is_told_of_a_change_of_store() {
    let mut desk = Desk::new(&SRT);
    let script = desk.add_projects(&["npm", "pnpm11"]);
    desk.outside("mkdir ~/.npm; cp pnpm11/* .; RELEASE=pnpm11 pnpm install")
        .exits(0);
    desk.change(r#"["."]"#, r#"[".", "~/.npm"]"#);
    desk.run(&[], &script)
        .says("INSTALLED npm.")
        .says("launch-changed");
    assert_ne!(desk.home.text_below("~/.npm/_cacache"), "");
    desk.run(&[], "CI=1 RELEASE=pnpm11 pnpm install").exits(0);
    desk.run(&[], "true").never_says("launch-changed");
}
