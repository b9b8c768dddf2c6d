//! Tests Compose-based dev containers, and the manual's recipes for Compose and for image builds.

use serde_json::json;

use super::{Desk, IMAGE, assert_installed};
use crate::rig::{FORWARDED_TOKEN, tool};

const MANUAL: &str = include_str!("../../../docs/containers.md");

/// Returns the code block at `index` in the manual's section `heading`.
fn recipe(heading: &str, index: usize) -> &'static str {
    let section = MANUAL.split_once(&format!("\n## {heading}\n")).unwrap().1;
    let block = section.split("```").nth(2 * index + 1).unwrap();
    block.split_once('\n').unwrap().1
}

/// Returns a `Desk` with a forwarded token, and with Compose installed as a Docker plugin.
fn desk() -> Desk {
    let mut desk = Desk::new(&["devcontainer", "node"]);
    let plugin = tool("compose").join("bin/docker-compose");
    desk.home
        .link(
            "~/.docker/cli-plugins/docker-compose",
            plugin.to_str().unwrap(),
        )
        .set("NPM_TOKEN", FORWARDED_TOKEN);
    desk.registry.require(FORWARDED_TOKEN);
    desk
}

/// Network settings for a Compose service. The Docker client uses its own hosts file, so the registry is
/// listed.
const SERVICE: &str = "    network_mode: host\n    extra_hosts: ['private.acme.test:127.0.0.1']\n";

#[test]
fn a_dev_container_installs_with_the_printed_lines_and_cannot_write_the_projection() {
    let mut desk = desk();
    let file = json!({
        "dockerComposeFile": "compose.yaml", "service": "app", "workspaceFolder": "/app",
        "remoteUser": "root", "updateRemoteUserUID": false, "initializeCommand": ["touch", "own-step"],
    });
    let service =
        format!("services:\n  app:\n    image: {IMAGE}\n    command: sleep 300\n{SERVICE}");
    desk.home
        .file(
            "~/work/app/.devcontainer/devcontainer.json",
            &file.to_string(),
        )
        .file("~/work/app/.devcontainer/compose.yaml", &service);
    let fix = desk.shell(&format!(
        "registry-preflight --fix --profile .devcontainer/devcontainer.json --token ada@{}=NPM_TOKEN",
        desk.registry.host()
    ));
    desk.shell("registry-preflight").exits(1);
    let lines = fix.exits(0).stdout.lines();
    let lines = lines.filter_map(|line| line.split_once("to the service app: "));
    let lines = String::from_iter(lines.map(|(_, line)| format!("    {line}\n")));
    let lines = lines.replace("volumes: [", "volumes: [\"..:/app\", ");
    desk.home
        .file("~/work/app/.devcontainer/compose.yaml", &(service + &lines));
    desk.shell("registry-preflight").exits(0);

    desk.shell("devcontainer up --workspace-folder .").exits(0);
    let install = desk.shell("devcontainer exec --workspace-folder . sh install.sh");
    assert_installed(&install, "root");
    assert!(desk.home.path("~/work/app/own-step").exists());
}

#[test]
fn a_dev_container_starts_for_a_colleague_without_the_tool() {
    let mut desk = desk();
    let file = json!({
        "image": IMAGE, "updateRemoteUserUID": false, "runArgs": ["--network=host", "--pull=never"],
        "initializeCommand": "touch own-step # of the project",
    });
    desk.home.file(
        "~/work/app/.devcontainer/devcontainer.json",
        &file.to_string(),
    );
    desk.shell("registry-preflight --fix --profile .devcontainer/devcontainer.json")
        .exits(0);
    std::fs::remove_file(desk.home.path("~/../bin/registry-preflight")).unwrap();
    let flags = "--docker-path podman --workspace-folder .";
    desk.shell(&format!(
        "rm -rf ~/.local/state; devcontainer up {flags} && devcontainer exec {flags} sh -c 'own-program && node -p 6*7'"
    ))
    .exits(0)
    .says("42\n");
    assert!(desk.home.path("~/work/app/own-step").exists());
}

const INSTALL: &str = "cd /tmp && echo {} >package.json && npm install --no-audit --fetch-retries 0 @acme/widget && node node_modules/@acme/widget";

/// Returns a `Desk` with only npm configured, because the recipes cover one npm registry.
fn npm_desk() -> Desk {
    let desk = desk();
    desk.shell("rm -r ~/.m2 ~/.config/pip bun.lock").exits(0);
    desk
}

#[test]
fn the_recipe_for_compose_installs() {
    let mut desk = npm_desk();
    let file = recipe("Compose", 1).replace("node:22", IMAGE) + SERVICE;
    desk.home.file("~/work/app/compose.yaml", &file);
    let commands = recipe("Compose", 0).replace("npm ci", &format!("sh -c '{INSTALL}'"));
    desk.shell(&format!("set -e\n{commands}"))
        .exits(0)
        .says("private\n")
        .never_says("registry-preflight:");
}

#[test]
fn the_recipe_for_a_build_installs_and_leaves_no_token_in_the_image() {
    let mut desk = npm_desk();
    // The recipe carries no CA, so this registry has no TLS.
    let registry = crate::rig::server::Server::private();
    crate::rig::npm_registry::publish(&registry, "/npm/", "@acme/widget");
    registry.require(FORWARDED_TOKEN);
    let (url, host) = (registry.url("/npm/"), registry.host());
    let file = recipe("Image builds", 1).replace("npm ci", &format!("sh -c '{INSTALL}'"));
    desk.home
        .file(
            "~/.npmrc",
            &format!("@acme:registry={url}\n//{host}/npm/:_authToken=SECRETfile\n"),
        )
        .file("~/work/app/Dockerfile", &format!("FROM {IMAGE}\n{file}"));
    // The image has no programs of its own, and a build does not get the engine's mounts.
    let tools = tool("node").parent().unwrap().display().to_string();
    let build =
        format!("podman build --network=host -t built -v /usr:/usr:ro -v {tools}:{tools}:ro");
    let commands = recipe("Image builds", 0).replace("docker build", &build);
    desk.shell(&format!("set -e\n{commands}"))
        .exits(0)
        .says("private\n");
    desk.shell("podman save built | grep -aoE 'SECRET[a-z]+'; podman image exists built")
        .exits(0)
        .never_says(FORWARDED_TOKEN)
        .never_says("SECRETfile");
}
