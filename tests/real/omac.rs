//! Tests the real omac. It has no package, so `tests/real/run` includes these tests only if `OMAC` names its
//! binary.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::lint::in_checkout;
use crate::rig::server::Server;
use crate::rig::{FILE_TOKEN, FORWARDED_TOKEN, home_with, npm_registry, python_index, tool, user};
use crate::support::{Home, Run, WORKDIR};

const NPM: &str = "npm install --no-audit --no-update-notifier --fetch-retries 0 @acme/widget && cat node_modules/@acme/widget/index.js";
/// What the package's `index.js` holds.
const INSTALLED: &str = "console.log('private')";

/// omac's default profile, with the clients' own folders and without its prompt for new hosts.
const PROFILE: &str = r#"{"meta": {"name": "default"}, "workdir": {"access": "readwrite"},
    "filesystem": {"read": ["<TOOLS>"]},
    "network": {"mode": "filtered", "allow_domain": ["registry.npmjs.org"]}}"#;

struct Desk {
    home: Home,
    registry: Server,
}

impl Desk {
    /// Sets up a home whose `~/.npmrc` maps `@acme` to a registry that requires `token`, if given.
    fn new(token: Option<&str>) -> Self {
        let (mut home, registry) = (home_with(&["npm", "node", "conda"]), Server::private());
        user::install_the_tool(&mut home);
        let omac = std::env::var_os("OMAC").expect("OMAC names no binary of omac");
        fs::copy(omac, home.root().join("bin/omac")).unwrap();
        npm_registry::publish(&registry, "/npm/", "@acme/widget");
        let mut npmrc = format!("@acme:registry={}\n", registry.url("/npm/"));
        if let Some(token) = token {
            registry.require(token);
            npmrc += &format!("//{}/:_authToken={FILE_TOKEN}\n", registry.host());
        }
        let tools = tool("node").parent().unwrap().display().to_string();
        home.file("~/.npmrc", &npmrc)
            .file(
                "~/.config/omac/sandbox-profiles/default.json",
                &PROFILE.replace("<TOOLS>", &tools),
            )
            .file(&format!("{WORKDIR}/package.json"), "{}");
        Self { home, registry }
    }

    /// Installs a mock agent in the real installer's folder, which the profile does not grant. The mock exits
    /// if given arguments, because omac also starts it that way outside the sandbox.
    fn agent(&mut self, script: &str) -> &mut Self {
        let name = "~/agent/bin/opencode";
        let path = format!("<HOME>/agent/bin:{}", self.home.env["PATH"]);
        let text = format!(
            "#!/bin/sh\n[ $# = 0 ] || exit\nexec 2>&1\necho STARTED; cat ~/.npmrc; rm -rf node_modules\n{script}\n"
        );
        self.home.file(name, &text).set("PATH", &path);
        fs::set_permissions(self.home.path(name), fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    /// Runs a line as a user types it. The token of `~/.npmrc` must never be printed.
    #[track_caller]
    fn run(&self, line: &str) -> Run {
        let line = line.replace("<HOST>", &self.registry.host());
        let run = user::run(&self.home, &["bash", "-c", &line]);
        run.never_says(FILE_TOKEN);
        run
    }
}

/// The README's line that starts omac after `eval`.
fn readmes_wrapper() -> String {
    let readme = fs::read_to_string(in_checkout("README.md")).unwrap();
    let mut lines = readme.lines().map(str::trim);
    let is_wanted = |line: &&str| line.starts_with("(eval") && line.contains("omac start");
    lines
        .find(is_wanted)
        .expect("the README has no such wrapper")
        .to_owned()
}

#[test]
#[ignore = "set OMAC to a binary of omac"]
fn the_readmes_wrapper_fixes_the_404() {
    let mut desk = Desk::new(None);
    desk.agent(NPM)
        .run("omac start")
        .says("STARTED")
        .never_says(INSTALLED);
    assert!(
        desk.registry.requests().is_empty(),
        "{:?}",
        desk.registry.requests()
    );
    desk.run("registry-preflight --fix").exits(0);
    desk.run(&readmes_wrapper())
        .says(INSTALLED)
        .never_says("registry-preflight:");
}

#[test]
#[ignore = "set OMAC to a binary of omac"]
fn the_readmes_wrapper_forwards_a_token() {
    let mut desk = Desk::new(Some(FORWARDED_TOKEN));
    desk.agent(NPM).home.set("NPM_TOKEN", FORWARDED_TOKEN);
    desk.run("registry-preflight --fix --token NPM_TOKEN")
        .exits(0);
    desk.run(&readmes_wrapper())
        .says(INSTALLED)
        .never_says("registry-preflight:");
    assert!(!desk.registry.saw(FILE_TOKEN));
}

#[test]
#[ignore = "set OMAC to a binary of omac"]
fn omac_start_gets_a_login_only_when_it_is_exposed() {
    let mut desk = Desk::new(Some(FILE_TOKEN));
    desk.agent(NPM)
        .run("registry-preflight --fix --expose <HOST>")
        .exits(0);
    desk.run("registry-preflight run omac start")
        .says("STARTED")
        .never_says(INSTALLED);
    assert!(desk.registry.answered(401));
    desk.run("registry-preflight run --expose <HOST> omac start")
        .says(INSTALLED);
}

#[test]
#[ignore = "set OMAC to a binary of omac"]
fn omac_start_gives_pip_its_token() {
    let mut desk = Desk::new(Some(FORWARDED_TOKEN));
    python_index::publish(&desk.registry, "/simple/", "widget", "private");
    let conf = format!(
        "[global]\nindex-url = {}\ntrusted-host = private.acme.test\n",
        desk.registry.url("/simple/")
    );
    desk.home
        .file("~/.config/pip/pip.conf", &conf)
        .set("READ_TOKEN", FORWARDED_TOKEN);
    desk.agent("python -m pip install --no-input --target lib widget && python lib/widget.py");
    desk.run("registry-preflight --fix --token <HOST>=READ_TOKEN")
        .exits(0);
    desk.run("registry-preflight run --token <HOST>=READ_TOKEN omac start")
        .says("from private");
}

#[test]
#[ignore = "set OMAC to a binary of omac"]
fn an_agents_own_bun_gets_the_scope_of_a_hidden_bunfig() {
    let mut desk = Desk::new(None);
    let bunfig = format!(
        "[install.scopes]\nacme = '{}'\n",
        desk.registry.url("/npm/")
    );
    desk.home
        .file("~/.npmrc", "")
        .file("~/.bunfig.toml", &bunfig);
    let bun = tool("bun").join("bin/bun");
    desk.agent(&format!(
        "{} add @acme/widget && cat node_modules/@acme/widget/index.js",
        bun.display()
    ));
    desk.run("registry-preflight --fix").exits(0);
    desk.run(&readmes_wrapper()).says(INSTALLED);
    // By the second day the agent has a folder of its own in `~/.config`.
    desk.run("omac start").says("STARTED");
    desk.run(&readmes_wrapper()).says(INSTALLED);
}

#[test]
#[ignore = "set OMAC to a binary of omac"]
fn omac_sandbox_run_needs_no_change_to_the_profile_and_still_grants_its_program() {
    let mut desk = Desk::new(Some(FILE_TOKEN));
    desk.agent(NPM);
    for program in ["opencode", "~/agent/bin/opencode", "env A=b opencode"] {
        desk.run(&format!("omac sandbox run -- {program}"))
            .says("STARTED")
            .never_says(INSTALLED);
        desk.run(&format!(
            "registry-preflight run --expose <HOST> omac sandbox run -- {program}"
        ))
        .says(INSTALLED);
    }
}
