//! What stands between a client and a registry besides its own files.

use super::home;
use crate::NONE;

const CERTIFICATE: &str = "-----BEGIN CERTIFICATE-----\nQUJD\n-----END CERTIFICATE-----\n";

fn srt(domains: &str, writable: &str) -> String {
    format!(
        r#"{{"network": {{"allowedDomains": [{domains}], "deniedDomains": []}},
            "filesystem": {{"denyRead": [], "allowWrite": [{writable}], "denyWrite": []}}}}"#
    )
}

#[test]
fn a_stripped_ca_variable_matters_only_with_a_private_registry() {
    let mut home = home(&[("ca.pem", CERTIFICATE)]);
    home.set("NODE_EXTRA_CA_CERTS", "<HOME>/work/app/ca.pem");
    home.profile(
        "workdir: {access: readwrite}\nnetwork: {mode: open}\nfilesystem: {read: [~/.cache/rp]}\n",
    );
    assert_eq!(home.projected(&[]).findings().len(), 0);
    let report = home
        .file("~/work/app/.npmrc", "registry=https://h.test/\n")
        .projected(&[]);
    assert_eq!(report.loud(), ["reference-hidden"]);
    assert_eq!(report.0["needs"]["env"][0], "NODE_EXTRA_CA_CERTS");
}

#[test]
fn a_vendors_download_host_is_needed_too() {
    let mut home = home(&[("~/.npmrc", "@a:registry=https://npm.pkg.github.com/\n")]);
    let report = home
        .profile(&srt("\"npm.pkg.github.com\"", "\".\""))
        .report(&[]);
    assert_eq!(
        report.loud(),
        ["host-blocked pkg-npm.githubusercontent.com"]
    );
    assert_eq!(
        report.0["needs"]["hosts"][0],
        "pkg-npm.githubusercontent.com"
    );
}

#[test]
fn each_obstacle_to_a_public_install_is_named() {
    let (npm, berry) = ("\"registry.npmjs.org\"", "\"registry.yarnpkg.com\"");
    for (file, domains, writable, said) in [
        (
            "package-lock.json",
            "\"h.test\"",
            r#"".", "~/.npm""#,
            "cannot reach registry.npmjs.org",
        ),
        (
            "package-lock.json",
            npm,
            r#"".""#,
            "cannot write its cache, ~/.npm",
        ),
        (
            "~/work/package-lock.json",
            npm,
            r#"".", "~/.npm""#,
            "the workspace's root, ~/work",
        ),
        (
            ".yarnrc.yml",
            berry,
            r#"".", "~/.yarn", "/tmp""#,
            "ignores the sandbox's proxy",
        ),
    ] {
        let mut home = home(&[(file, "{}"), ("~/.npm/a", ""), ("~/.yarn/a", "")]);
        let report = home.profile(&srt(domains, writable)).report(&[]);
        assert_eq!(report.findings().len(), 1, "{said}");
        let message = report.finding("install-blocked")["message"]
            .as_str()
            .unwrap();
        assert!(message.contains(said), "{message}");
    }
}

#[test]
fn and_none_once_it_is_gone() {
    let mut home = home(&[(
        ".yarnrc.yml",
        "httpsProxy: \"${HTTPS_PROXY:-}\"\nglobalFolder: .cache\n",
    )]);
    assert_eq!(
        home.profile(&srt("\"registry.yarnpkg.com\"", r#"".", "/tmp""#))
            .report(&[])
            .notes(),
        NONE
    );

    let mut home = super::home(&[
        (".npmrc", "registry=https://h.test/\n"),
        ("package.json", "{}"),
    ]);
    home.set("npm_config_cache", "<HOME>/work/app/.cache");
    assert_eq!(
        home.profile(&srt("\"h.test\"", "\".\""))
            .report(&[])
            .notes(),
        NONE
    );
}

#[test]
fn a_workspace_is_known_before_it_has_a_lock_file() {
    let home = home(&[
        ("~/work/package.json", r#"{"workspaces": ["app"]}"#),
        ("package.json", "{}"),
    ]);
    home.run(&[]).says("the workspace's root, ~/work");
}
