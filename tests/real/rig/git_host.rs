//! Publishes a git repository on a `Server`, as plain files.

use super::home_with;
use super::server::Server;
use crate::support::WORKDIR;

const COMMIT: &str = "git init -q -b main && git add . &&
    git -c user.name=ada -c user.email=ada@acme.test commit -qm first && git tag v1.0.0 &&
    git update-server-info && cd .git && find HEAD info objects -type f";

/// Publishes a repository with one commit, tagged `v1.0.0`, at each of `paths`.
pub fn publish(server: &Server, paths: &[&str], files: &[(&str, &str)]) {
    let mut scratch = home_with(&[]);
    for (name, text) in files {
        scratch.file(&format!("{WORKDIR}/{name}"), text);
    }
    for name in scratch.shell("sh", COMMIT).exits(0).stdout.lines() {
        let content = std::fs::read(scratch.path(&format!("{WORKDIR}/.git/{name}"))).unwrap();
        for path in paths {
            server.serve(&format!("{path}/{name}"), content.clone());
        }
    }
}
