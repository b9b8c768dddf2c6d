//! Tests that installs finish under `run`, with each sandbox's default settings and no extra client flags.

mod advice;
mod caches;
mod desk;
mod gradlew;
mod jvm;
mod packages;
mod projects;
mod proxies;
mod repository;
mod saved;
mod shared_login;
mod used;

use crate::lint::in_checkout;
use crate::rig::sandboxes::{CLAUDE, CODEX, NONO, SRT, Sandbox};
use desk::Desk;

/// Returns the cell for this sandbox and client in docs/clients.md: `yes`, or the id of the finding that says
/// why not.
fn documented(sandbox: &Sandbox, client: &str) -> String {
    let page = std::fs::read_to_string(in_checkout("docs/clients.md")).unwrap();
    let rows = page
        .lines()
        .map(|line| Vec::from_iter(line.split('|').map(str::trim)));
    let mut table = rows.skip_while(|row| !row.contains(&sandbox.title));
    let column = table
        .next()
        .unwrap()
        .iter()
        .position(|title| *title == sandbox.title)
        .unwrap();
    let row = table.find(|row| {
        row.get(1)
            .is_some_and(|cell| cell.split(", ").any(|title| title == client))
    });
    row.unwrap_or_else(|| panic!("no row for {client}"))[column]
        .trim_matches('`')
        .to_owned()
}

/// Checks the documented table for these clients in one launch. Each project is in a subfolder, and nothing
/// in the root identifies its client.
fn table_holds(sandbox: &'static Sandbox, names: &[&str]) {
    let mut desk = Desk::new(sandbox);
    let script = desk.add_projects(names);
    each_installs_or_is_explained(&mut desk, sandbox, names, &script);
    assert_eq!(
        desk.home.text_below("~/.npm"),
        "",
        "the user's own cache was written"
    );
}

fn each_installs_or_is_explained(desk: &mut Desk, sandbox: &Sandbox, names: &[&str], script: &str) {
    let run = desk.run(&[], script);
    for project in names.iter().map(|name| projects::named(name)) {
        let done = format!("INSTALLED {}.", project.name);
        match documented(sandbox, project.title).as_str() {
            "yes" => _ = run.says(&done),
            id => {
                run.never_says(&done);
                desk.run(&["--client", project.client], "true")
                    .says(&format!("[{id}]"));
            }
        }
    }
}

macro_rules! column {
    ($column:ident, $sandbox:ident) => {
        mod $column {
            column!(@ $sandbox:
                npm_and_pnpm ["npm", "pnpm10", "pnpm11", "pnpm12"]
                yarn_bun_and_deno ["yarn1", "berry", "bun", "deno", "corepack"]
                python ["pip", "uv", "poetry"]
                cargo_go_and_bundler ["cargo", "go", "bundler"]
                nuget_and_conda ["nuget", "conda"]
                maven ["maven"]
                gradle ["gradle"]
            );
        }
    };
    (@ $sandbox:ident: $($group:ident $names:expr)*) => {$(
        #[test]
        fn $group() {
            super::table_holds(&super::$sandbox, &$names);
        }

        mod $group {
            use super::super::{self as installs, used};

            #[test]
            fn the_table_holds_on_a_used_home() {
                used::table_holds(&installs::$sandbox, &$names);
            }
        }
    )*};
}

column!(srt, SRT);
column!(claude, CLAUDE);
column!(codex, CODEX);
column!(nono, NONO);
