//! An ordinary user at a company: the tool is installed, the shell names the company's CA, and nothing runs as root.

use std::fs;

use crate::sandboxes::agent::isolation;
use crate::support::{BINARY, Home, Run};

/// Beside the home. A sandbox that shows only what is granted has to grant it.
pub const COMPANY: &str = "<HOME>/../company";
pub const AUTHORITY: &str = "<HOME>/../company/ca.pem";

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

/// The user's shell names the company's CA, as each client wants it.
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

/// Runs a command in the workdir. As root it could read the environment of nono's supervisor.
pub fn run(home: &Home, command: &[impl AsRef<str>]) -> Run {
    let mut words = isolation(home);
    let rust = std::env::var("REAL_RUST").unwrap();
    let unshare = words.iter().position(|word| word == "unshare").unwrap();
    let mounts = ["--ro-bind", &rust, &rust, "--dir", "/tmp/claude"];
    words.splice(unshare..unshare, mounts.map(str::to_owned));
    words.extend(["unshare", "--user", "--map-user=1000", "--map-group=1000"].map(str::to_owned));
    words.extend(command.iter().map(|word| home.fill(word.as_ref())));
    Run::of(home.command(&words[0]).args(&words[1..]))
}
