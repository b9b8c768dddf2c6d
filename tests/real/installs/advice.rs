//! Tests that following the report's advice literally makes installs work without `run`.

use serde_json::Value;

use super::desk::Desk;
use crate::rig::npm_registry;
use crate::rig::sandboxes::SRT;
use crate::rig::server::Server;

/// Returns a `Desk` whose srt allows the private registry, and the script that installs the project `name`.
fn desk_with(name: &str) -> (Desk, String) {
    let mut desk = Desk::new(&SRT);
    let script = desk.add_projects(&[name]);
    desk.change(
        "\"127.0.0.1\"",
        "\"127.0.0.1\", \"localhost\", \"*.acme.test\"",
    );
    (desk, script)
}

/// Returns the words of the report's fix that begins with `start`, without the effect in parentheses.
#[track_caller]
fn fix(desk: &Desk, client: &str, start: &str) -> Vec<String> {
    let run = desk.outside(&format!(
        "registry-preflight --json --sandbox srt --client {client}"
    ));
    let report: Value = serde_json::from_str(&run.stdout).unwrap();
    let mut fixes = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|finding| finding["fixes"].as_array().unwrap())
        .filter_map(Value::as_str);
    let fix = fixes
        .find(|fix| fix.starts_with(start))
        .unwrap_or_else(|| panic!("{report:#}"));
    fix.rsplit_once(" (")
        .unwrap()
        .0
        .split([' ', ',', '(', ')', '`'])
        .map(str::to_owned)
        .collect()
}

#[test]
fn the_advised_variables_move_a_cache() {
    for (name, client) in [
        ("npm", "npm"),
        ("pnpm10", "pnpm"),
        ("pnpm12", "pnpm"),
        ("uv", "uv"),
        ("go", "go"),
    ] {
        let (mut desk, script) = desk_with(name);
        for variable in fix(&desk, client, "set ")
            .iter()
            .filter(|word| word.contains('_') || word.starts_with("GO"))
        {
            let folder = format!("work/app/.caches/{}", variable.to_uppercase());
            desk.home
                .set(variable, &format!("<HOME>/{folder}"))
                .file(&format!("~/{folder}/made"), "");
        }
        desk.without_the_tool(&script).says("INSTALLED");
    }
}

#[test]
fn the_advised_grants_make_a_cache_writable() {
    for (name, client) in [("npm", "npm"), ("pnpm11", "pnpm"), ("cargo", "cargo")] {
        let (mut desk, script) = desk_with(name);
        let words = fix(&desk, client, "create ");
        assert!(words.iter().any(|word| word.ends_with("allowWrite")));
        for folder in words.iter().filter(|word| word.starts_with('~')) {
            std::fs::create_dir_all(desk.home.path(folder)).unwrap();
            desk.change("\".\"", &format!("\".\", \"{folder}\""));
        }
        desk.without_the_tool(&script).says("INSTALLED");
    }
}

#[test]
fn the_advised_gradle_home_with_symlinks_works() {
    let (mut desk, script) = desk_with("gradle");
    let words = fix(&desk, "gradle", "set ");
    let names = words.iter().filter(|word| word.contains('.'));
    for name in names {
        desk.home.link(
            &format!("~/work/app/.home/{name}"),
            &format!("<HOME>/.gradle/{name}"),
        );
    }
    desk.home.set(&words[1], "<HOME>/work/app/.home");
    desk.without_the_tool(&script).says("INSTALLED");
}

#[test]
fn the_advised_settings_make_a_client_use_the_proxy() {
    let (mut desk, script) = desk_with("berry");
    let words = fix(&desk, "berry", "add httpsProxy");
    desk.file(
        "berry/.yarnrc.yml",
        &format!("nodeLinker: node-modules\n{} {}\n", words[1], words[2]),
    );
    desk.home
        .set(&fix(&desk, "berry", "set ")[1], "<HOME>/work/app/.caches");
    desk.without_the_tool(&script).says("INSTALLED");

    let ((mut desk, script), local) = (desk_with("npm"), Server::start("localhost"));
    npm_registry::publish(&local, "/", "@acme/widget");
    desk.file(
        "~/.npmrc",
        &format!(
            "registry={}\ncache=.cache\nfetch-retries=0\n",
            local.url("/")
        ),
    );
    let mut words = fix(&desk, "npm", "inside the sandbox, put");
    words.retain(|word| word.ends_with('='));
    desk.without_the_tool(
        &script.replace("npm install", &format!("{} npm install", words.join(" "))),
    )
    .says("INSTALLED");
}
