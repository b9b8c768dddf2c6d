//! An ordinary user at a company: the tool is installed, the shell names the company's CA, and nothing runs as root.

use std::fs;
use std::process::Command;

use crate::sandboxes::agent::isolation;
use crate::support::{BINARY, Home, Run};

/// The folder of the company's CA, next to the home. A sandbox that shows only granted paths has to grant it.
pub const COMPANY: &str = "<HOME>/../company";
pub const AUTHORITY: &str = "<HOME>/../company/ca.pem";
/// A script that gives the user a passwd entry, and then runs its arguments. The JVM and Codex take the
/// home and the shell from that entry.
pub const AS_USER: &str =
    r#"echo "dev:x:1000:1000::$HOME:${SHELL:-/bin/bash}" >/etc/passwd; exec "$@""#;
const FOR_EVERYONE: &str = "usr-local-bin";

/// Puts the binary on `PATH`, in a folder that no sandbox can write.
pub fn install_the_tool(home: &mut Home) {
    let folder = home.root().join("bin");
    fs::create_dir(&folder).unwrap();
    let program = folder.join("registry-preflight");
    let linked = fs::hard_link(BINARY, &program);
    linked
        .or_else(|_| fs::copy(BINARY, &program).map(drop))
        .unwrap();
    let path = format!("{}:{}", folder.display(), home.env["PATH"]);
    home.set("PATH", &path).unset("REGISTRY_PREFLIGHT_PROFILE");
}

/// Writes the company's CA certificate, and points each client's CA variable at it.
pub fn trust(home: &mut Home, authority: &[u8]) {
    home.bytes("~/../company/ca.pem", authority);
    let file = home.root().join("company/ca.pem");
    for name in [
        "SSL_CERT_FILE",
        "NODE_EXTRA_CA_CERTS",
        "REQUESTS_CA_BUNDLE",
        "CARGO_HTTP_CAINFO",
        "DENO_CERT",
    ] {
        home.set(name, file.to_str().unwrap());
    }
}

/// Installs the binary as an administrator would, so that commands find it in `/usr/local/bin`.
pub fn install_for_everyone(home: &Home) {
    std::os::unix::fs::symlink("bin", home.root().join(FOR_EVERYONE)).unwrap();
}

pub fn run(home: &Home, words: &[impl AsRef<str>]) -> Run {
    Run::of(&mut command(home, words))
}

/// Builds a command that runs in the workdir as an ordinary user. Root could read the environment of nono's
/// supervisor.
pub fn command(home: &Home, command: &[impl AsRef<str>]) -> Command {
    let mut words = isolation(home);
    let rust = std::env::var("REAL_RUST").unwrap();
    let unshare = words.iter().position(|word| word == "unshare").unwrap();
    let programs = home.root().join(FOR_EVERYONE).display().to_string();
    #[rustfmt::skip]
    let mounts = ["--ro-bind", &rust, &rust, "--dir", "/tmp/claude", "--ro-bind-try", &programs, "/usr/local/bin"];
    words.splice(unshare..unshare, mounts.map(str::to_owned));
    words.extend(["unshare", "--user", "--map-user=1000", "--map-group=1000"].map(str::to_owned));
    words.extend(command.iter().map(|word| home.fill(word.as_ref())));
    let mut process = home.command(&words[0]);
    process.args(&words[1..]);
    process
}
