//! Tests logins against real registry servers, with credentials created in the usual way.

use super::clients::{self, NPM_INSTALL, PIP_INSTALL, Scheme};
use super::lab::{Lab, TOKEN};
use crate::rig::daemon::Daemon;
use crate::rig::sandboxes::{CODEX, NONO, SRT};
use crate::rig::{home_with, python_index, user};

impl Daemon {
    fn serve(&self, lab: &mut Lab) {
        lab.host.clone_from(&self.front.host);
        user::trust(
            &mut lab.home,
            &std::fs::read(self.front.authority()).unwrap(),
        );
    }
}

#[test]
fn verdaccio_installs_work_with_a_token_from_npm_login() {
    let mut server = home_with(&["verdaccio", "node"]);
    server.file(
        "~/config.yaml",
        "storage: storage\nauth: {htpasswd: {file: htpasswd}}\nweb: {enable: false}\n\
         packages: {'**': {access: $authenticated, publish: $authenticated}}\n",
    );
    let verdaccio = Daemon::start(
        server,
        "VERDACCIO_PUBLIC_URL=$URL exec verdaccio --config ~/config.yaml --listen 127.0.0.1:$PORT",
    );

    let mut author = home_with(&["npm", "node"]);
    author
        .set(
            "NODE_EXTRA_CA_CERTS",
            verdaccio.front.authority().to_str().unwrap(),
        )
        .set("URL", &format!("https://{}/", verdaccio.front.host));
    author
        .file(
            "~/work/app/package.json",
            r#"{"name": "@acme/widget", "version": "1.0.0"}"#,
        )
        .file("~/work/app/index.js", "");
    // npm reads each answer only once it has asked for it.
    let login = r#"answer() { until grep -qs "$1" ~/asked; do sleep 0.1; done; echo "$2"; }
        { answer Username ada; answer Password made-up-password; answer Email ada@acme.test; } |
          timeout 60 npm adduser --auth-type legacy --scope @acme --registry "$URL" >~/asked && npm publish"#;
    author.shell("sh", login).exits(0);
    let npmrc = author.read("~/.npmrc");
    let token = npmrc
        .lines()
        .find_map(|line| line.split_once("_authToken="))
        .unwrap()
        .1
        .trim_matches('"');

    for launcher in [&SRT, &NONO] {
        let mut lab = Lab::new(launcher, &["npm"]);
        verdaccio.serve(&mut lab);
        clients::js_project(&mut lab);
        lab.file("~/.npmrc", &npmrc);
        // Brackets keep the pattern from matching itself.
        lab.spellings = token
            .trim_end_matches('=')
            .chars()
            .map(|letter| format!("[{letter}]"))
            .collect();
        lab.launch("--login", NPM_INSTALL)
            .never_says("FOUND")
            .never_says(token);
    }
}

#[test]
fn pypiserver_installs_work_with_a_password() {
    let mut server = home_with(&["pypiserver"]);
    server.bytes(
        "~/packages/widget-1.0.0-py3-none-any.whl",
        &python_index::wheel("widget", "private").bytes(),
    );
    server
        .shell(
            "sh",
            &format!("echo ada:$(openssl passwd -apr1 {TOKEN}) >~/htpasswd"),
        )
        .exits(0);
    let pypiserver = Daemon::start(
        server,
        "exec pypi-server run -i 127.0.0.1 -p $PORT -P ~/htpasswd -a download,list,update --disable-fallback ~/packages",
    );

    for launcher in [&NONO, &CODEX] {
        let mut lab = Lab::new(launcher, &["conda"]);
        pypiserver.serve(&mut lab);
        clients::pip(&mut lab, Scheme::Basic);
        lab.launch("--login", PIP_INSTALL).never_says("FOUND");
    }
}
