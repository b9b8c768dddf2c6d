//! Runs bubblewrap as the tests' default profile describes: the home is empty except for the workdir and a
//! read-only projection.

use super::FILE_TOKEN;
use crate::support::{BINARY, DIR, Home, Run, WORKDIR};

/// Returns the `bwrap` command line, to which a command is appended.
pub fn launcher(home: &Home) -> Vec<String> {
    let path = |name: &str| home.path(name).display().to_string();
    let (root, workdir, dir) = (path("~"), path(WORKDIR), path(DIR));
    // In a workspace member, the whole checkout is visible.
    let checkout = if home.path("~/work/.git").exists() {
        path("~/work")
    } else {
        workdir.clone()
    };
    #[rustfmt::skip]
    let words = [
        "bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", &root,
        "--bind", &checkout, &checkout, "--ro-bind-try", &dir, &dir, "--chdir", &workdir, "--die-with-parent", "--",
    ];
    words.map(str::to_owned).to_vec()
}

/// Runs a script in the sandbox, without the tool.
pub fn bare(home: &Home, script: &str) -> Run {
    let words = launcher(home);
    Run::of(
        home.command(&words[0])
            .args(&words[1..])
            .args(["sh", "-c", script]),
    )
}

/// Runs a script in the sandbox after `eval $(registry-preflight --project DIR OPTIONS)`.
pub fn after_eval(home: &Home, options: &str, script: &str) -> Run {
    launched_by(
        home,
        &format!("eval $(\"$0\" --project {DIR} {options}) && exec \"$@\""),
        script,
    )
}

/// Runs a script in a sandbox that `registry-preflight --project DIR OPTIONS --` starts.
pub fn by_exec(home: &Home, options: &str, script: &str) -> Run {
    launched_by(
        home,
        &format!("exec \"$0\" --project {DIR} {options} -- \"$@\""),
        script,
    )
}

/// Runs `script` through the shell code `outer`, after asserting that no file or variable inside holds
/// `FILE_TOKEN`.
fn launched_by(home: &Home, outer: &str, script: &str) -> Run {
    let inside = |script: &str| {
        Run::of(
            home.command("sh")
                .args(["-c", outer, BINARY])
                .args(launcher(home))
                .args(["sh", "-c", script]),
        )
    };
    inside("env; find \"$HOME\" -type f -size -64k -exec cat {} +")
        .exits(0)
        .never_says(FILE_TOKEN);
    inside(script)
}

/// Runs a script with the whole home visible, except that `file` cannot be opened. The script does not run as
/// root, because Yarn 1 searches more places for root.
pub fn masking(home: &Home, file: &str, script: &str) -> Run {
    let mut command = home.command("bwrap");
    command.args(["--unshare-user", "--uid", "1000"]);
    command
        .args([
            "--ro-bind",
            "/",
            "/",
            "--dev",
            "/dev",
            "--tmpfs",
            "/tmp",
            "--bind",
        ])
        .args([home.root(); 2]);
    Run::of(
        command
            .args(["--ro-bind", "/dev/null"])
            .arg(home.path(file))
            .args(["sh", "-c", script]),
    )
}
