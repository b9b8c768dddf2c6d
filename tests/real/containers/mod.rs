//! Tests private installs in real containers: under rootless podman, through the Docker client, and with the
//! dev container CLI. Both registries use a company CA and require a login.

mod compose;
pub mod engine;
mod images;

use std::fs;

use serde_json::Value;

use self::engine::{Engine, IMAGE};
use crate::rig::server::Server;
use crate::rig::tls::Front;
use crate::rig::{FILE_TOKEN, FORWARDED_TOKEN, home_with, npm_registry, python_index, tool, user};
use crate::support::{Home, Run};

/// The install script for the container. Any user can run it, because it writes only to a temporary folder.
const INSTALL: &str = r#"set -e
cd "$(mktemp -d)"
echo {} >package.json
npm install --no-audit --no-update-notifier --fetch-retries 0 @acme/widget
node node_modules/@acme/widget
pip install -q --disable-pip-version-check --no-input --retries 0 --target lib widget
python lib/widget.py
own-program
echo "as $(id -un), with $MAVEN_OPTS;"
echo "wrapped by $(command -v bun);"
echo "dangling: $(find -L /run/registry-preflight -type l);"
touch /run/registry-preflight/file 2>/dev/null || echo 'it is read-only'
"#;

/// A user's machine with a container engine and a private registry.
struct Desk {
    engine: Engine,
    home: Home,
    registry: Server,
    front: Front,
}

impl Desk {
    /// Sets up the machine. The clients are in the image, and not on the user's own `PATH`.
    fn new(tools: &[&str]) -> Self {
        let mut registry = Server::private();
        let front = Front::of(&registry);
        registry.move_behind(&front);
        npm_registry::publish(&registry, "/npm/", "@acme/widget");
        python_index::publish(&registry, "/simple/", "widget", "the private index");
        registry.require(FILE_TOKEN);

        let mut home = home_with(&[&["podman"], tools].concat());
        user::install_the_tool(&mut home);
        user::trust(&mut home, &fs::read(front.authority()).unwrap());
        let host = registry.host();
        let npmrc =
            format!("@acme:registry=https://{host}/npm/\n//{host}/npm/:_authToken={FILE_TOKEN}\n");
        let pip = format!("[global]\nindex-url = https://ada:{FILE_TOKEN}@{host}/simple/\n");
        let maven = format!(
            "<settings><mirrors><mirror><id>acme</id><url>https://{host}/maven/</url><mirrorOf>*</mirrorOf></mirror></mirrors></settings>"
        );
        // Bun needs a wrapper and so PATH, and Maven needs MAVEN_OPTS.
        home.file("~/.npmrc", &npmrc)
            .file("~/.config/pip/pip.conf", &pip)
            .file("~/.m2/settings.xml", &maven)
            .file("~/work/app/install.sh", INSTALL)
            .set("MAVEN_OPTS", "-Dhost=own");
        for name in ["package.json", "bun.lock", "requirements.txt", "pom.xml"] {
            home.file(&format!("~/work/app/{name}"), "");
        }
        let folders = ["npm", "node", "conda"].map(|name| format!("{}/bin:", tool(name).display()));
        Self {
            engine: Engine::start(&mut home, &(folders.concat() + "/usr/bin")),
            home,
            registry,
            front,
        }
    }

    fn shell(&self, script: &str) -> Run {
        self.engine.shell(&self.home, script)
    }
}

#[track_caller]
fn assert_installed(run: &Run, user: &str) {
    run.exits(0)
        .says("private\n")
        .says("from the private index")
        .says("a program of the image")
        .says(&format!("as {user}, with -Dimage=own -D"))
        .says("wrapped by /run/registry-preflight/bin/bun;")
        .says("dangling: ;")
        .says("it is read-only")
        .never_says("-Dhost=own")
        .never_says("SECRET");
}

fn assert_run_installs_with(program: &str) {
    let desk = Desk::new(&[]);
    let run = format!("{program} run --rm --network=host -v \"$PWD:/app\" -w /app");
    desk.shell(&format!("{run} {IMAGE} sh install.sh")).fails();
    assert!(desk.registry.requests().is_empty());

    // With no option the mapping arrives, and the login stays out.
    desk.shell(&format!(
        "registry-preflight run {run} -u node {IMAGE} sh install.sh"
    ))
    .fails()
    .says("E401")
    .says(&format!("--expose {}", desk.registry.host()))
    .says("inspect");
    assert!(!desk.registry.saw("SECRET"));

    for (user, logins) in [("root", "all"), ("node", &desk.registry.host())] {
        let run = desk.shell(&format!(
            "umask 077; registry-preflight run --expose {logins} {run} -u {user} {IMAGE} sh install.sh"
        ));
        assert_installed(&run, user);
        run.never_says("registry-preflight:");
    }
    assert!(!desk.home.text_below("~/.local/state").contains("SECRET"));

    // A mounted home leaks until an option names its logins.
    let home =
        format!("{run} -v $HOME:/host:ro {IMAGE} cat /host/.npmrc /host/.config/pip/pip.conf");
    desk.shell(&format!("registry-preflight run {home}"))
        .says("error[credential-exposed]")
        .says(FILE_TOKEN);
    desk.shell(&format!("registry-preflight run --expose all {home}"))
        .exits(0)
        .never_says("SECRET");

    // The `--verify` probe replaces the entrypoint, and needs no terminal.
    for (options, flags) in [
        ("--expose all", "-it -u node --entrypoint false"),
        (
            "--only npm",
            "-d --name box -v $HOME/.npmrc:/root/.npmrc:ro",
        ),
    ] {
        desk.shell(&format!(
            "registry-preflight run --verify --verify-timeout 60 {options} {run} {flags} {IMAGE} false"
        ))
        .exits(0);
    }
}

#[test]
fn podman() {
    assert_run_installs_with("podman");
}

#[test]
fn docker() {
    assert_run_installs_with("docker");
}

/// Merges the report's JSON snippet into `file` as a person would: arrays are extended, and other keys are
/// set.
fn paste(report: &str, file: &mut Value) {
    let lines = report.lines().skip_while(|line| *line != "  {");
    let snippet: String = lines.take_while(|line| !line.is_empty()).collect();
    let snippet: Value = serde_json::from_str(&snippet).unwrap_or_else(|_| panic!("{report}"));
    for (key, value) in snippet.as_object().unwrap() {
        match (&mut file[key], value) {
            (Value::Array(own), Value::Array(more)) => own.extend(more.clone()),
            (own, _) => *own = value.clone(),
        }
    }
}

#[test]
fn a_dev_container_installs_with_the_reports_lines() {
    const FILE: &str = "~/work/app/.devcontainer/devcontainer.json";
    let mut desk = Desk::new(&["devcontainer", "node"]);
    let mut file = serde_json::json!({
        "image": IMAGE,
        "remoteUser": "node",
        "updateRemoteUserUID": false,
        "runArgs": ["--network=host", "--pull=never"],
    });
    desk.home.file(FILE, &file.to_string());
    let report = desk.shell("registry-preflight");
    report.exits(1).says("export NPM_TOKEN");
    paste(&report.stdout.replace("USER@", "ada@"), &mut file);
    desk.home.file(FILE, &file.to_string());
    desk.home.set("NPM_TOKEN", FORWARDED_TOKEN);
    desk.registry.require(FORWARDED_TOKEN);

    let flags = "--docker-path podman --workspace-folder .";
    desk.shell(&format!("devcontainer up {flags}"))
        .exits(0)
        .never_says("registry-preflight: ");
    assert_installed(
        &desk.shell(&format!("devcontainer exec {flags} sh install.sh")),
        "node",
    );
    assert!(!desk.registry.saw(FILE_TOKEN));
    desk.shell("podman inspect --latest && cat ~/.local/state/registry-preflight/*.env")
        .exits(0)
        .never_says("SECRET");
    desk.shell("registry-preflight").exits(0);
}
