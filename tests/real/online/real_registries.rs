//! Tests the verdicts of `--online` against real registry servers.

use super::{TOKEN, verdicts};
use crate::rig::daemon::Daemon;
use crate::rig::{home_with, python_index};
use crate::support::Home;

/// Asserts the verdicts for a good, a revoked and a missing login, and for a stopped server. `file` builds
/// the client's config from an optional secret.
fn judge(
    daemon: Daemon,
    mut home: Home,
    name: &str,
    file: impl Fn(Option<&str>) -> String,
    good: &str,
    without: &str,
) {
    home.set("SSL_CERT_FILE", daemon.front.authority().to_str().unwrap());
    for (secret, verdict) in [
        (Some(good), "accepted"),
        (Some("SECRETrevoked"), "rejected"),
        (None, without),
    ] {
        assert_eq!(
            verdicts(home.file(name, &file(secret))),
            [verdict],
            "{name}"
        );
    }
    drop(daemon);
    assert_eq!(
        verdicts(home.file(name, &file(Some(good)))),
        ["unreachable"]
    );
}

#[test]
fn verdicts_on_verdaccio_are_correct() {
    // By default Verdaccio serves anyone, and treats a wrong token as no token.
    for (access, without_login) in [("$authenticated", "rejected"), ("$all", "up")] {
        let mut server = home_with(&["verdaccio", "node"]);
        server.file("~/config.yaml", &format!("storage: storage\nauth: {{htpasswd: {{file: htpasswd}}}}\npackages: {{'**': {{access: {access}}}}}\n"));
        let daemon = Daemon::start(
            server,
            "exec verdaccio --config ~/config.yaml --listen 127.0.0.1:$PORT",
        );
        let (home, host) = (home_with(&[]), daemon.front.host.clone());
        let sign_up = format!(
            r#"curl -sk -X PUT -H 'Content-Type: application/json' -d '{{"name": "ada", "password": "made-up-password"}}' https://{host}/-/user/org.couchdb.user:ada"#
        );
        let answer: serde_json::Value =
            serde_json::from_str(&home.shell("sh", &sign_up).stdout).unwrap();
        let npmrc = |token: Option<&str>| {
            let login = token.map(|token| format!("//{host}/:_authToken=\"{token}\"\n"));
            format!(
                "@acme:registry=https://{host}/\n{}",
                login.unwrap_or_default()
            )
        };
        judge(
            daemon,
            home,
            "~/.npmrc",
            npmrc,
            answer["token"].as_str().unwrap(),
            without_login,
        );
    }
}

#[test]
fn verdicts_on_pypiserver_are_correct() {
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
    let daemon = Daemon::start(
        server,
        "exec pypi-server run -i 127.0.0.1 -p $PORT -P ~/htpasswd -a download,list,update ~/packages",
    );
    let host = daemon.front.host.clone();
    let config = |password: Option<&str>| {
        let login = password.map(|password| format!("ada:{password}@"));
        format!(
            "[global]\nindex-url = https://{}{host}/simple/\n",
            login.unwrap_or_default()
        )
    };
    judge(
        daemon,
        home_with(&[]),
        "~/.config/pip/pip.conf",
        config,
        TOKEN,
        "rejected",
    );
}
