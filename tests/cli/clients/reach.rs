//! Tests obstacles to an install other than hidden config: blocked hosts, proxies, certificates and
//! read-only caches.

use super::{home, reading};
use crate::{CERTIFICATE, NONE};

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
            "blocks registry.npmjs.org",
        ),
        (
            "package-lock.json",
            npm,
            r#"".""#,
            "cannot write to its cache, ~/.npm",
        ),
        (
            "~/work/package-lock.json",
            npm,
            r#"".", "~/.npm""#,
            "the workspace's root folder, ~/work",
        ),
        (
            ".yarnrc.yml",
            berry,
            r#"".", "~/.yarn", "/tmp""#,
            "bypasses the sandbox's proxy",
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
fn no_obstacle_is_reported_once_it_is_removed() {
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
    home.run(&[]).says("the workspace's root folder, ~/work");
}

#[test]
fn a_readable_ca_setting_is_reported_if_its_bundle_is_hidden() {
    const CA: &str = "<HOME>/certs/ca.pem";
    let with_bundle = |files: &[(&str, &str)]| {
        let mut home = home(files);
        home.file("~/certs/ca.pem", CERTIFICATE);
        home
    };
    for variable in ["PIP_CERT", "npm_config_cafile"] {
        let mut home = with_bundle(&[]);
        assert_eq!(
            home.set(variable, CA).projected(&[]).loud(),
            ["reference-hidden"]
        );
        assert_eq!(home.profile(&reading("~/certs")).report(&[]).loud(), NONE);
    }
    let setting = format!("cafile={CA}\n");
    let home = with_bundle(&[(".npmrc", &setting)]);
    assert_eq!(home.projected(&[]).loud(), ["reference-hidden"]);
    assert!(!home.projection().contains(CERTIFICATE));

    // The user's own file is projected, with a copy of the certificates.
    let mut home = with_bundle(&[("~/.npmrc", &setting)]);
    home.profile(r#"{"filesystem": {"denyRead": ["~/certs"]}}"#);
    assert_eq!(home.report(&[]).loud(), ["reference-hidden"]);
    assert_eq!(home.projected(&[]).loud(), NONE);
    assert!(home.projection().contains(CERTIFICATE));
}

#[test]
fn a_certificate_folder_and_a_trust_store_must_be_readable_too() {
    let mirror = super::maven_settings(super::MAVEN_MIRROR);
    let store = "-Xmx1g -Djavax.net.ssl.trustStore=<HOME>/certs/ca.jks";
    for (variable, value, file, text) in [
        (
            "SSL_CERT_DIR",
            "<HOME>/certs",
            "~/.config/go/env",
            "GOPROXY=https://h.test\n",
        ),
        ("MAVEN_OPTS", store, "~/.m2/settings.xml", mirror.as_str()),
    ] {
        let mut home = home(&[("~/certs/ca.jks", "binary")]);
        assert_eq!(home.set(variable, value).projected(&[]).loud(), NONE);
        let report = home.file(file, text).projected(&[]);
        assert_eq!(report.loud(), ["reference-hidden"], "{variable}");
        assert_eq!(
            home.profile(&reading("~/certs")).projected(&[]).loud(),
            NONE
        );
    }
}

#[test]
fn hosts_are_found_in_pylock_and_in_toml_without_spaces() {
    let wheel = "wheels = [{url = \"https://h.test/a.whl\"}]\n";
    let dependency = "[dependencies]\nlib={git=\"https://h.test/lib\"}\n";
    for (file, text) in [("pylock.toml", wheel), ("Cargo.toml", dependency)] {
        let mut home = home(&[(file, text)]);
        let report = home.profile(&srt("", "\".\"")).report(&[]);
        assert_eq!(report.loud(), ["host-blocked h.test"], "{file}");
    }
}

#[test]
fn a_stripped_keyring_variable_loses_the_logins_of_other_sources() {
    let mut home = home(&[]);
    home.set("UV_KEYRING_PROVIDER", "subprocess")
        .set("UV_INDEX", "https://h.test/simple")
        .profile("network: {mode: open}\nenvironment: {allow_vars: [UV_INDEX]}\n");
    assert_eq!(home.report(&[]).loud(), ["credential-hidden h.test"]);
}

#[test]
fn a_maven_profile_counts_once_an_option_names_it() {
    let settings = super::maven_settings(
        "<profiles><profile><id>co</id><repositories><repository><id>r</id>\
        <url>https://m.test/all</url></repository></repositories></profile></profiles>",
    );
    let mut home = home(&[("~/.m2/settings.xml", &settings)]);
    assert_eq!(home.report(&[]).loud(), NONE);
    home.file("~/work/app/.mvn/maven.config", "-P!co\n");
    assert_eq!(home.report(&[]).loud(), NONE);

    home.file("~/work/app/.mvn/maven.config", "-B\n-Pother,co\n");
    assert_eq!(home.report(&[]).loud(), ["mapping-hidden m.test"]);
    assert_eq!(home.projected(&[]).loud(), NONE);
    assert!(home.projection().contains("https://m.test/all"));
    assert!(!home.projection().contains("<activeProfile>"));

    home.set("MAVEN_ARGS", "--activate-profiles co")
        .projected(&[]);
    assert!(home.projection().contains("<activeProfile>co"));
}

#[test]
fn shared_storage_hosts_are_advised_as_a_pattern_but_not_listed_in_needs() {
    for (registry, pattern, is_loud) in [
        ("pkgs.dev.azure.com", "*.vsblob.vsassets.io", true),
        (
            "a-1.d.codeartifact.eu-west-1.amazonaws.com",
            "*.s3.eu-west-1.amazonaws.com",
            true,
        ),
        ("acme.jfrog.io", "*.s3.amazonaws.com", false),
    ] {
        let mut home = home(&[("~/.npmrc", &format!("@a:registry=https://{registry}/\n"))]);
        let report = home
            .profile(&srt(&format!("\"{registry}\""), "\".\""))
            .report(&[]);
        let labels = if is_loud {
            report.loud()
        } else {
            report.notes()
        };
        assert_eq!(labels, [format!("host-blocked {pattern}")]);
        assert!(
            report.finding("host-blocked")["fixes"][0]
                .as_str()
                .unwrap()
                .contains(&format!("--allow-host '{pattern}'"))
        );
        assert_eq!(report.0["needs"]["hosts"], serde_json::json!([]));
        let allowed = home
            .profile(&srt(&format!("\"{registry}\", \"{pattern}\""), "\".\""))
            .report(&[]);
        assert_eq!(allowed.findings().len(), 0);
    }
}

#[test]
fn each_setting_that_bypasses_the_sandbox_proxy_is_reported() {
    let domains =
        r#""h.test", "10.1.2.3", "localhost", "plugins.gradle.org", "repo.maven.apache.org""#;
    let pip = "~/.config/pip/pip.conf";
    for (client, file, text, said) in [
        ("maven", "pom.xml", "", Some("bypasses the sandbox's proxy")),
        (
            "gradle",
            "build.gradle",
            "",
            Some("plugins-artifacts.gradle.org"),
        ),
        (
            "npm",
            "~/.npmrc",
            "registry=https://h.test\nproxy=http://ada:SECRETone@p.test:1",
            Some("proxy in ~/.npmrc"),
        ),
        (
            "npm",
            "~/.npmrc",
            "registry=https://h.test\nnoproxy=a.test,.h.test",
            Some("noproxy in ~/.npmrc"),
        ),
        (
            "npm",
            "~/.npmrc",
            "registry=https://h.test\nnoproxy=a.test\nproxy=${HTTPS_PROXY}",
            None,
        ),
        (
            "npm",
            "~/.npmrc",
            "registry=http://localhost:4873",
            Some("NO_PROXY"),
        ),
        ("npm", "~/.npmrc", "registry=https://10.1.2.3", None),
        (
            "pip",
            pip,
            "[global]\nindex-url = https://10.1.2.3/s",
            Some("NO_PROXY"),
        ),
        (
            "pip",
            pip,
            "[global]\nindex-url = https://h.test/s\nproxy = p.test:1",
            Some("proxy in ~/.config"),
        ),
    ] {
        let mut home = home(&[(file, text)]);
        let run = home
            .profile(&srt(domains, r#"".", "~/.npm", "~/.m2", "~/.gradle""#))
            .run(&["--client", client]);
        match said {
            Some(said) => run.says(said).never_says("SECRET"),
            None => run.never_says("-blocked"),
        };
    }
}

#[test]
fn hosts_are_found_in_yarn_archive_urls_and_after_gradle_comments() {
    for (file, text) in [
        (
            "yarn.lock",
            "__metadata:\n  resolution: \"a@npm:1::__archiveUrl=https%3A%2F%2Ffeed.test%2Fa.tgz\"\n",
        ),
        (
            "settings.gradle.kts",
            "repositories { maven( // ours\n /* still */\n \"https://feed.test/\") }",
        ),
    ] {
        let report = home(&[(file, text)]).profile(&srt("", "\".\"")).report(&[]);
        assert_eq!(report.loud(), ["host-blocked feed.test"]);
    }
}

#[test]
fn pnpms_auth_variable_is_read_and_mavens_http_blocker_override_is_ignored() {
    let lifted = "<mirrors><mirror><id>maven-default-http-blocker</id><mirrorOf>none</mirrorOf><url>http://0.0.0.0/</url></mirror></mirrors>";
    let mut home = home(&[("~/.m2/settings.xml", &super::maven_settings(lifted))]);
    home.set(
        "pnpm_config__auth",
        r#"{"https://h.test/": {"@a": {"authToken": "SECRETone"}}}"#,
    );
    assert_eq!(
        home.profile("network: {mode: open}").report(&[]).loud(),
        ["credential-hidden h.test", "mapping-hidden h.test"]
    );
}
