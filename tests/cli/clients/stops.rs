//! Tests failing closed: a client that would skip a private index must not fall back to a public
//! one.

use super::{NETRC, home, maven_settings, reading};

const PIP: &str = "~/.config/pip/pip.conf";

#[test]
fn an_index_without_its_login_replaces_pypi_for_pip() {
    for (text, index, extra) in [
        (
            "extra-index-url = https://h.test/s",
            Some("https://h.test/s"),
            None,
        ),
        (
            "index-url = https://pypi.org/simple\nfind-links = https://h.test/s",
            Some("https://h.test/s"),
            None,
        ),
        (
            "extra-index-url = https://other.test/?k=SECRETtwo",
            Some("https://refused.invalid/"),
            None,
        ),
        (
            "index-url = https://h.test/s\nextra-index-url = https://pypi.org/simple",
            None,
            Some("https://h.test/s"),
        ),
    ] {
        let home = home(&[(PIP, &format!("[global]\n{text}\n")), NETRC]);
        let report = home.projected(&["--fail-closed"]);
        assert_eq!(
            (
                report.export("PIP_INDEX_URL"),
                report.export("PIP_EXTRA_INDEX_URL")
            ),
            (index, extra),
            "{text}"
        );
        assert!(!home.projection().contains("pypi.org"));
        let by_default = index.filter(|_| text.contains("?k="));
        assert_eq!(home.projected(&[]).export("PIP_INDEX_URL"), by_default);
    }
}

#[test]
fn a_readable_index_replaces_pypi_when_only_its_login_is_hidden() {
    let mut home = home(&[
        (PIP, "[global]\nextra-index-url = https://h.test/s\n"),
        NETRC,
    ]);
    let report = home.profile(&reading(PIP)).projected(&["--fail-closed"]);
    assert_eq!(report.export("PIP_INDEX_URL"), Some("https://h.test/s"));
    let served = home.projected(&["--fail-closed", "--token", "ada@h.test=T"]);
    assert_eq!(served.export("PIP_INDEX_URL"), None);
}

#[test]
fn other_clients_that_skip_an_index_lose_their_public_registry() {
    let maven = maven_settings(
        "<servers><server><id>a</id><password>SECRETone</password></server></servers>\
<profiles><profile><id>p</id><repositories><repository><id>a</id><url>https://h.test/m</url></repository></repositories></profile></profiles>\
<activeProfiles><activeProfile>p</activeProfile></activeProfiles>",
    );
    for (file, text, closed) in [
        (
            "~/.config/uv/uv.toml",
            "index-strategy = 'unsafe-best-match'\n[[index]]\nurl = 'https://h.test/s'\n",
            "refused.invalid/\"\ndefault = true",
        ),
        (
            "~/.config/go/env",
            "GOPROXY=https://h.test|https://proxy.golang.org,direct\n",
            "GOPROXY=https://h.test\n",
        ),
        (
            "~/.gemrc",
            ":sources: ['https://rubygems.org', 'https://ada:SECRETone@h.test']\n",
            ":sources: [\"https://h.test\"]",
        ),
        ("~/.m2/settings.xml", &maven, "<mirrorOf>central</mirrorOf>"),
    ] {
        let home = home(&[(file, text), NETRC]);
        home.project(&[]);
        assert!(!home.projection().contains(closed), "{file}");
        home.project(&["--fail-closed"]);
        assert!(home.projection().contains(closed), "{}", home.projection());
    }
}

#[test]
fn a_refused_url_disables_the_public_index_by_default() {
    let home = home(&[(
        PIP,
        "[global]\nextra-index-url = https://h.test/?k=SECRETtwo\n",
    )]);
    assert_eq!(
        home.projected(&[]).export("PIP_INDEX_URL"),
        Some("https://refused.invalid/")
    );
    assert_eq!(
        home.projected(&["--no-fail-closed"])
            .export("PIP_INDEX_URL"),
        None
    );
}

/// The exports and the projected files that `--fail-closed` produces for a home with `files`.
fn closed(files: &[(&str, &str)], options: &[&str]) -> String {
    let home = home(files);
    home.project(&[&["--fail-closed"], options].concat()).stdout + &home.projection()
}

const GITLAB: &str = "h.test/api/v4/projects/7/packages";
const SERVER: &str = "<servers><server><id>a</id><username>ada</username><password>SECRETone</password></server></servers>";
const POETRY_LOGIN: (&str, &str) = (
    "~/.config/pypoetry/auth.toml",
    "[http-basic.a]\nusername = 'ada'\npassword = 'SECRETone'\n",
);

#[test]
fn gitlab_is_blocked_without_its_login_because_it_forwards_to_the_public_registry() {
    let npm_login = format!("//{GITLAB}/npm/:_authToken=SECRETone\n");
    let scope = format!("@a:registry=https://{GITLAB}/npm/\n");
    let berry_scope = format!("npmScopes:\n  a:\n    npmRegistryServer: https://{GITLAB}/npm\n");
    let berry_login = format!("npmRegistries:\n  //{GITLAB}/npm:\n    npmAuthToken: SECRETone\n");
    let index = format!("https://{GITLAB}/pypi/simple");
    let repository = format!(
        "<repositories><repository><id>a</id><url>https://{GITLAB}/maven</url></repository></repositories>"
    );
    let profile = format!(
        "<profiles><profile><id>p</id>{repository}</profile></profiles><activeProfiles><activeProfile>p</activeProfile></activeProfiles>"
    );
    let dead_end = "https://refused.invalid";
    #[rustfmt::skip]
    let cases: [(&[(&str, &str)], &str); 11] = [
        (&[("~/.npmrc", &(scope.clone() + &npm_login))], dead_end),
        (&[(".npmrc", &scope), ("~/.npmrc", &npm_login)], "_authToken=login-is-hidden"),
        (&[("~/.yarnrc.yml", &(berry_scope.clone() + &berry_login))], dead_end),
        (&[(".yarnrc.yml", &berry_scope), ("~/.yarnrc.yml", &berry_login)], "login-is-hidden"),
        (&[("~/.bunfig.toml", &format!("[install.scopes]\na = {{url = 'https://{GITLAB}/npm/', token = 'SECRETone'}}\n"))], dead_end),
        (&[(PIP, &format!("[global]\nindex-url = {index}\n")), NETRC], dead_end),
        (&[("requirements.txt", &format!("-i {index}\n")), NETRC], "PIP_NO_INDEX"),
        (&[("uv.toml", &format!("[[index]]\nurl = '{index}'\n")), NETRC], "UV_OFFLINE"),
        (&[("pyproject.toml", &format!("[[tool.poetry.source]]\nname = 'a'\nurl = '{index}'\n")), POETRY_LOGIN], "the-login-is-hidden"),
        (&[("~/.m2/settings.xml", &maven_settings(&(profile + SERVER)))], "<id>a</id>\n          <url>https://refused.invalid"),
        (&[("pom.xml", &format!("<project>{repository}</project>")), ("~/.m2/settings.xml", &maven_settings(SERVER))], "<mirrorOf>a</mirrorOf>\n      <url>https://refused.invalid"),
    ];
    for (files, stop) in cases {
        let without = closed(files, &[]);
        assert!(without.contains(stop), "{files:?}\n{without}");
        let with_login = closed(files, &["--token", "ada@h.test=T"]);
        assert!(
            !with_login.contains(stop) && !with_login.contains(dead_end),
            "{with_login}"
        );
    }
}

#[test]
fn a_client_stops_at_a_projects_registry_that_it_would_skip_for_lack_of_a_login() {
    let pom = "<project><repositories><repository><id>a</id><url>https://h.test/m</url></repository></repositories></project>";
    let supplemental =
        "[[tool.poetry.source]]\nname = 'a'\nurl = 'https://h.test/s'\npriority = 'supplemental'\n";
    let build = "repositories { maven { name = 'a'; url = 'https://h.test/m' }; mavenCentral() }";
    #[rustfmt::skip]
    let cases: [(&[(&str, &str)], &str); 4] = [
        (&[("requirements.txt", "--extra-index-url https://h.test/s\n"), NETRC], "PIP_NO_INDEX"),
        (&[("pyproject.toml", supplemental), POETRY_LOGIN], "the-login-is-hidden"),
        (&[("pom.xml", pom), ("~/.m2/settings.xml", &maven_settings(SERVER))], "<mirrorOf>central</mirrorOf>"),
        (&[("build.gradle", build), ("~/.gradle/gradle.properties", "aUsername=ada\naPassword=SECRETone\n")], "GradleException"),
    ];
    for (files, stop) in cases {
        assert!(closed(files, &[]).contains(stop), "{files:?}");
        assert!(
            !closed(files, &["--token", "ada@h.test=T"]).contains(stop),
            "{files:?}"
        );
    }
}

#[test]
fn a_client_that_the_projection_cannot_reach_is_stopped() {
    let npmrc = ("~/.npmrc", "@a:registry=https://h.test/\n");
    let mirror = "[source.crates-io]\nreplace-with = 'm'\n[registries.m]\nindex = 'sparse+https://h.test/'\n";
    let berry = "npmScopes: {a: {npmRegistryServer: 'https://h.test'}}";
    for (file, client, variable) in [
        (npmrc, "deno", "NPM_CONFIG_REGISTRY"),
        (
            ("~/.cargo/config.toml", mirror),
            "cargo",
            "CARGO_NET_OFFLINE",
        ),
        (
            ("~/.yarnrc.yml", berry),
            "berry",
            "YARN_NPM_REGISTRY_SERVER",
        ),
    ] {
        let mut home = home(&[file]);
        // No wrapper or plugin goes into a folder that the sandbox can write.
        home.profile(&crate::support::PROFILE.replace("{read:", "{allow:"));
        let report = home.projected(&["--client", client]);
        assert!(report.export(variable).is_some(), "{client}");
        assert!(
            report.finding("client-unreached")["message"]
                .as_str()
                .unwrap()
                .contains(variable)
        );
        assert_eq!(
            home.projected(&["--client", client, "--no-fail-closed"])
                .export(variable),
            None
        );
    }
}

#[test]
fn only_a_client_that_is_reported_as_unreached_is_stopped() {
    let mut home = home(&[("~/.npmrc", "@a:registry=https://h.test/\n")]);
    crate::run::script(&mut home, "~/bin/deno", "");
    home.set("PATH", "<HOME>/bin")
        .file("~/work/app/bun.lock", "")
        .profile(&crate::support::PROFILE.replace("{read:", "{allow:"));
    // Deno is installed, but this project does not use it. Its variable would stop npm too.
    let report = home.projected(&[]);
    assert!(report.export("BUN_CONFIG_REGISTRY").is_some());
    assert_eq!(report.export("NPM_CONFIG_REGISTRY"), None);
}
