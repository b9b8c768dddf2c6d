//! Tests clients that would otherwise bypass the sandbox's proxy.

use super::desk::Desk;
use crate::rig::sandboxes::SRT;
use crate::rig::server::Server;
use crate::rig::{npm_registry, python_index};

const COMPANY: &str = "http://proxy.acme.test:3128";

#[test]
fn the_sandbox_proxy_overrides_a_proxy_in_the_users_files() {
    let mut desk = Desk::new(&SRT);
    let names = [
        "npm", "pnpm10", "pnpm11", "pnpm12", "yarn1", "berry", "pip", "cargo",
    ];
    let script = desk.add_projects(&names);
    for (file, line) in [
        (
            "~/.npmrc",
            format!("https-proxy={COMPANY}\nnoproxy=.acme.test\n"),
        ),
        ("~/.yarnrc.yml", format!("httpsProxy: {COMPANY}\n")),
        ("~/.config/pip/pip.conf", format!("proxy = {COMPANY}\n")),
        (
            "~/.cargo/config.toml",
            format!("[http]\nproxy = '{COMPANY}'\n"),
        ),
    ] {
        let text = desk.home.read(file) + &line;
        desk.file(file, &text);
    }
    let run = desk.run(&[], &script);
    for name in names {
        run.says(&format!("INSTALLED {name}."));
    }
}

#[test]
fn a_registry_on_localhost_is_reached_and_the_servers_inside_still_are() {
    let names = ["npm", "pnpm10", "pnpm11", "bun", "pip", "uv"];
    let (mut desk, local) = (Desk::new(&SRT), Server::start("localhost"));
    let script = desk.add_projects(&names);
    npm_registry::publish(&local, "/", "@acme/widget");
    desk.file(
        "~/.npmrc",
        &format!("registry={}\nfetch-retries=0\n", local.url("/")),
    );
    python_index::publish(&local, "/simple/", "widget", "private");
    let index = local.url("/simple/");
    desk.file(
        "~/.config/pip/pip.conf",
        &format!("[global]\nindex-url = {index}\nretries = 0\n"),
    )
    .file("~/.config/uv/uv.toml", &format!("index-url = '{index}'\n"));
    let run = desk.run(&[], &format!("{script}echo $NO_PROXY"));
    for name in names {
        run.says(&format!("INSTALLED {name}.")).says("localhost,");
    }
}

#[test]
fn inside_sh_is_silent_idempotent_and_leaves_no_variables() {
    let mut desk = Desk::new(&SRT);
    desk.add_projects(&["maven", "pip"]);
    desk.file(
        "~/.config/pip/pip.conf",
        "[global]\nindex-url = https://10.1.2.3/simple/\n",
    );
    let again = r#"set -eu; before=$(env | sort); . ~/.local/state/registry-preflight/*/inside.sh; test "$(env | sort)" = "$before"; test -z "${proxy-}${jvm-}"; echo same"#;
    let script =
        format!("for shell in dash bash zsh; do $shell -c '{again}'; done; echo \"$NO_PROXY.\"");
    desk.run(&[], &script)
        .says("same\nsame\nsame\nlocalhost,127.0.0.1,::1.\n");
}
