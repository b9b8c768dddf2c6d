//! Tests that `--online` gives a verdict only with evidence: the login that the client would send, and a
//! response that is about that login.

use super::mock::Mock;
use super::{TOKEN, guarded, has_login, verdicts};
use crate::rig::home_with;
use crate::support::Home;

const PIP: &str = "~/.config/pip/pip.conf";

fn pip_home(mock: &Mock, login: &str) -> Home {
    let mut home = home_with(&[]);
    let index = format!(
        "[global]\nindex-url = http://{login}localhost:{}/simple/\n",
        mock.port
    );
    home.file(PIP, &index);
    home
}

/// Starts a registry whose status depends on whether the login is right, wrong or missing. The second status
/// of each pair is for `widget`.
fn registry(right: [u16; 2], wrong: [u16; 2], none: [u16; 2]) -> Mock {
    Mock::answering(move |head| {
        let statuses = match (has_login(head), head.contains("Authorization")) {
            (true, _) => right,
            (false, true) => wrong,
            (false, false) => none,
        };
        format!("{} -", statuses[usize::from(head.contains("/widget/"))])
    })
}

#[test]
fn a_refusal_that_may_concern_the_package_is_not_a_rejected_login() {
    let (good, revoked) = (format!("ada:{TOKEN}@"), "ada:SECRETrevoked@");
    let nexus = registry([403, 200], [401, 401], [401, 401]);
    let pypiserver = registry([200, 200], [403, 403], [401, 401]);
    let strict = registry([401, 200], [401, 401], [401, 401]);
    let bucket = registry([403, 200], [403, 403], [403, 403]);
    let pytorch = registry([403, 200], [403, 200], [403, 200]);
    for (name, mock, login, depends_on_widget, verdict) in [
        ("Nexus", &nexus, good.as_str(), true, "accepted"),
        ("Nexus", &nexus, &good, false, "unproven"),
        ("Nexus", &nexus, revoked, true, "rejected"),
        ("Nexus", &nexus, "", false, "rejected"),
        ("pypiserver", &pypiserver, revoked, false, "rejected"),
        ("strict", &strict, &good, true, "accepted"),
        ("bucket", &bucket, &good, false, "unproven"),
        ("bucket", &bucket, revoked, true, "rejected"),
        ("PyTorch", &pytorch, "", false, "unproven"),
        ("PyTorch", &pytorch, "", true, "up"),
        ("PyTorch", &pytorch, &good, true, "unproven"),
    ] {
        let mut home = pip_home(mock, login);
        if depends_on_widget {
            home.file(
                "~/work/app/api/requirements.txt",
                "-r ../base.txt\nnumpy\nWidget[a]>=1\n",
            );
        }
        assert_eq!(
            verdicts(&home),
            [verdict],
            "{name}, {login}, {depends_on_widget}"
        );
    }
}

#[test]
fn a_real_dependency_is_requested_and_the_project_cannot_choose_the_path() {
    let maven = "<settings><mirrors><mirror><id>a</id><mirrorOf>*</mirrorOf><url>URL</url></mirror></mirrors></settings>";
    let pom = "<project><dependency><groupId>..</groupId><artifactId>admin</artifactId></dependency>
        <dependency><groupId>a.b</groupId><artifactId>c</artifactId><version>1</version></dependency></project>";
    let package = r#"{"dependencies": {"@acme/../admin": "1", "@acme/admin": "workspace:*", "admin": "1", "@acme/c": "1"}}"#;
    for (file, text, manifest, content, asked) in [
        (
            "~/.npmrc",
            "@acme:registry=URL",
            "package.json",
            package,
            "/r/@acme%2fc ",
        ),
        (
            "~/.m2/settings.xml",
            maven,
            "pom.xml",
            pom,
            "/r/a/b/c/1/c-1.pom ",
        ),
        (
            "~/.config/go/env",
            "GOPROXY=URL",
            "go.mod",
            "require (\n../admin v1\nx.test/Ab v1.0.0\n)",
            "/r/x.test/!ab/@v/v1.0.0.info ",
        ),
        (
            PIP,
            "[global]\nindex-url=URL",
            "pyproject.toml",
            "[project]\ndependencies = ['-/admin', 'A_b>1']",
            "/r/a-b/ ",
        ),
    ] {
        let mock = Mock::answering(|_| "200 OK".to_owned());
        let mut home = home_with(&[]);
        home.file(
            file,
            &text.replace("URL", &format!("http://localhost:{}/r/", mock.port)),
        )
        .file(&format!("~/work/app/{manifest}"), content);
        assert_eq!(verdicts(&home), ["up"]);
        let heads = mock.heads().concat();
        assert!(heads.contains(asked) && !heads.contains("admin"), "{heads}");
    }
}

#[test]
fn a_login_that_was_not_sent_is_not_rejected() {
    let mock = guarded();
    let host = format!("localhost:{}", mock.port);
    let mut keyring = pip_home(&mock, "ada@");
    keyring.set("PIP_KEYRING_PROVIDER", "subprocess");
    let mut project = home_with(&[]);
    project
        .file(
            "~/.npmrc",
            &format!("registry=http://{host}/\n//{host}/:_authToken=SECRETold\n"),
        )
        .file(
            "~/work/app/.npmrc",
            &format!("//{host}/:_authToken=${{T}}\n"),
        );
    let mut gradle = home_with(&[]);
    let script =
        format!("allprojects {{ repositories {{ maven {{ url = \"http://{host}/\" }} }} }}");
    gradle.file("~/.gradle/init.d/corp.gradle", &script);
    for home in [keyring, project, gradle] {
        assert_eq!(verdicts(&home), ["unproven"]);
    }
    assert!(!mock.heads().concat().contains("Authorization"));
}

#[test]
fn each_client_is_tested_with_its_own_login() {
    let mock = guarded();
    let host = format!("localhost:{}", mock.port);
    let mut home = home_with(&[]);
    home.file(
        "~/.npmrc",
        &format!("registry=http://{host}/\n//{host}/:_authToken=SECRETrevoked\n"),
    )
    .file(
        "~/.yarnrc.yml",
        &format!("npmRegistryServer: http://{host}/\nnpmAuthToken: {TOKEN}\n"),
    )
    .file("~/work/app/package.json", "{}");
    let severity =
        |home: &Home| home.report(&["--online"]).finding("login-rejected")["severity"].clone();
    assert_eq!(verdicts(&home), ["rejected", "accepted"]);
    assert_eq!(severity(&home), "warning");
    home.file(
        "~/work/app/package.json",
        r#"{"packageManager": "yarn@4.0.0"}"#,
    );
    assert_eq!(verdicts(&home), ["accepted", "rejected"]);
    assert_eq!(severity(&home), "note");
}

#[test]
fn no_login_is_sent_from_a_file_that_a_container_can_write() {
    let mock = guarded();
    let mut home = pip_home(&mock, &format!("ada:{TOKEN}@"));
    home.unset("REGISTRY_PREFLIGHT_PROFILE");
    let asked = |mount: &str| {
        let words = [
            "run",
            "--dry-run",
            "--online",
            "docker",
            "run",
            "-v",
            mount,
            "box",
        ];
        home.report(&words).0["registries"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!(asked("<HOME>/.config/pip:/root/.config/pip:ro"), 1);
    assert_eq!(asked("<HOME>/.config/pip:/root/.config/pip"), 0);
}
