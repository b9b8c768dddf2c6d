//! Follows the advice in a human-readable report, as its reader would.

use super::agent::{Model, SCRIPT};
use crate::rig::sandboxes::Sandbox;
use crate::rig::user;
use crate::support::{Home, Run, WORKDIR};

/// Launches as the report's one `run` line says, with the script as the command.
pub fn follow(sandbox: &Sandbox, home: &mut Home, script: &str) -> Run {
    let report = sandbox.diagnose(home).exits(1).stdout.clone();
    let lines = report
        .lines()
        .filter_map(|line| line.strip_prefix("  registry-preflight run "));
    let [line] = Vec::from_iter(lines)[..] else {
        panic!("not one way to launch in:\n{report}");
    };
    // The registries resolve to loopback, which every sandbox but nono refuses unless it is allowed too.
    let loopback = if sandbox.name == "nono" {
        ""
    } else {
        "--allow-host 127.0.0.1"
    };
    let line = line.replace("COMMAND", &format!("sh {SCRIPT}"));
    let code = format!("exec registry-preflight run {loopback} {line} \"$@\"");
    let mut words = ["sh", "-c", &code, "sh"].map(str::to_owned).to_vec();
    if sandbox.name == "codex" {
        words.push("exec".to_owned());
        words.extend(Model::start(Vec::new()).for_codex());
    }
    home.file(&format!("{WORKDIR}/{SCRIPT}"), script);
    user::run(home, &words)
}
