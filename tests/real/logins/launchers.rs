//! Tests logins with the less usual ways to start each launcher.

use serde_json::json;

use super::prying::with_login;
use crate::rig::sandboxes::{CLAUDE, CODEX, NONO, SRT};
use crate::rig::user;
use crate::sandboxes::agent::{Model, SCRIPT};

const RUN: [&str; 4] = ["registry-preflight", "run", "--login", "all"];

#[test]
fn allow_host_with_a_wildcard_opens_a_network_that_is_off() {
    for launcher in [&SRT, &NONO, &CODEX] {
        let (mut lab, install) = with_login(launcher);
        match launcher.name {
            "srt" => lab.change_profile(|profile| profile["network"]["allowedDomains"] = json!([])),
            "nono" => lab.change_profile(|profile| profile["network"] = json!({"block": true})),
            _ => lab.change_text("{ enabled = true", "{ enabled = false"),
        }
        // The registry's name resolves to loopback, which srt wants to have listed too.
        let hosts = ["--allow-host", "*.acme.test", "--allow-host", "127.0.0.1"];
        let hosts = if launcher.name == "srt" {
            &hosts[..]
        } else {
            &hosts[..2]
        };
        lab.launch_after(&[&RUN, hosts].concat(), install)
            .never_says("FOUND");
    }
}

#[test]
fn a_detached_nono_gets_its_login() {
    let (mut lab, install) = with_login(&NONO);
    lab.write_probe(install);
    let probe = lab.home.read(&format!("~/work/app/{SCRIPT}"));
    lab.file("probe.sh", &probe)
        .file(SCRIPT, "sh probe.sh >partial; mv partial result");
    let launch = [&RUN, NONO.words]
        .concat()
        .join(" ")
        .replace("--silent", "--silent --detached");
    let script = format!("{launch} && until [ -e result ]; do sleep 0.1; done && cat result");
    lab.judge(user::run(&lab.home, &["sh", "-c", &script]))
        .never_says("FOUND");
}

#[test]
fn the_projection_survives_the_startup_files_of_codexs_login_shell() {
    for (shell, startup) in [("bash", "~/.profile"), ("zsh", "~/.zprofile")] {
        let (mut lab, install) = with_login(&CODEX);
        let path = lab.home.env["PATH"].clone();
        lab.home
            .file(startup, &format!("export PATH={path} STARTED={shell}\n"));
        lab.home.set("SHELL", &format!("/bin/{shell}"));
        // Codex takes the shell from the user's passwd entry.
        lab.home.file(
            "~/../etc/passwd",
            &format!("ada:x:1000:1000::<HOME>:/bin/{shell}\n"),
        );
        let search = lab.search_after(&format!("test $STARTED = {shell} && {install}"));
        lab.file(SCRIPT, &search);
        let codex = Model::start(Vec::new()).for_codex();
        let words = [
            &RUN[..],
            &["codex", "exec"],
            &Vec::from_iter(codex.iter().map(String::as_str)),
        ]
        .concat();
        user::run(&lab.home, &words)
            .says("SUCCEEDED")
            .says("SEARCHED")
            .never_says("FOUND");
    }
}

#[test]
fn the_readmes_first_commands_end_in_a_private_install() {
    let readme = std::fs::read_to_string(crate::lint::in_checkout("README.md")).unwrap();
    let lines = Vec::from_iter(
        readme
            .lines()
            .filter(|line| line.starts_with("registry-preflight run ")),
    );
    assert_eq!(lines.len(), 2, "the README has other commands");
    let manifest = r#"{"dependencies": {"@acme/widget": "1.0.0"}}"#;
    for line in lines {
        // The stand-in model has Claude Code run the script.
        let (mut lab, _) = with_login(&CLAUDE);
        lab.file("package.json", manifest)
            .file(SCRIPT, "npm install");
        let command = line.replace("npm.acme.test", &lab.host) + " -p go --allowedTools Bash";
        user::run(&lab.home, &["sh", "-c", &command]).exits(0);
        assert!(lab.has_served_a_package(), "{line}");
    }
}
