//! Tests what `--online` does before it connects, and tokens that contain their expiry time.

use std::os::unix::fs::PermissionsExt;

use registry_preflight::text::encoding::base64_encode;

use crate::home_with;

fn npmrc(host: &str, token: &str) -> String {
    format!("@acme:registry=https://{host}/\n//{host}/:_authToken={token}\n")
}

fn jwt(header: &str, claims: &str) -> String {
    let part = |text: &str| {
        base64_encode(text)
            .replace('=', "")
            .replace('+', "-")
            .replace('/', "_")
    };
    format!("{}.{}.SECRETsignature", part(header), part(claims))
}

#[test]
fn a_token_is_rejected_after_its_embedded_expiry_time() {
    let tokens = [
        (
            jwt(r#"{"alg":"HS256"}"#, r#"{"sub":"???>>>","exp":1600000000}"#),
            true,
        ),
        (jwt(r#"{"enc":"A128GCM","exp":1600000000}"#, "sealed"), true),
        (base64_encode("reftkn:01:1600000000:SECRETrandom"), true),
        (jwt(r#"{"alg":"HS256"}"#, r#"{"exp":99999999999}"#), false),
        (jwt(r#"{"alg":"HS256"}"#, "{}"), false),
        (base64_encode("reftkn:01:0000000000:SECRETrandom"), false),
    ];
    for (token, has_expired) in tokens {
        let home = home_with("~/.npmrc", &npmrc("npm.acme.test", &token));
        let loud = home.report(&[]).loud();
        assert_eq!(
            loud.contains(&"login-rejected npm.acme.test".to_owned()),
            has_expired,
            "{token}"
        );
        home.run(&["-v"])
            .never_says(&token)
            .never_says("1600000000");
    }
}

#[test]
fn an_expired_login_is_reported_with_the_vendors_renewal_command() {
    let token = jwt("{\"alg\":\"none\"}", r#"{"exp":1}"#);
    let vendors = [
        ("npm.acme.test", "npm login --scope @acme"),
        ("npm.pkg.github.com", "gh auth refresh"),
        ("europe-npm.pkg.dev", "gcloud auth"),
        (
            "my-team-111122223333.d.codeartifact.eu-west-1.amazonaws.com",
            "--domain my-team --domain-owner 111122223333 --region eu-west-1",
        ),
    ];
    for (host, command) in vendors {
        home_with("~/.npmrc", &npmrc(host, &token))
            .run(&[])
            .says(command)
            .says("restart the sandbox");
    }
}

#[test]
fn a_token_command_takes_the_place_of_an_expired_token() {
    let mut home = home_with(
        "~/.npmrc",
        &npmrc("npm.acme.test", &jwt("{\"alg\":\"none\"}", r#"{"exp":1}"#)),
    );
    home.run(&["-v"]).says("login-rejected");
    home.file(
        "~/.config/registry-preflight/config.toml",
        "[registry.\"npm.acme.test\"]\ncommand = [\"true\"]\n",
    );
    home.run(&["-v"])
        .says("npm.acme.test")
        .never_says("login-rejected");
}

#[test]
fn a_curl_that_the_sandbox_can_write_is_not_run() {
    let mut home = home_with("~/.npmrc", &npmrc("npm.acme.test", "SECRETone"));
    home.file("~/work/app/bin/curl", "#!/bin/sh\n: >\"$HOME/ran\"\n")
        .set("PATH", "<HOME>/work/app/bin");
    std::fs::set_permissions(
        home.path("~/work/app/bin/curl"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    home.run(&["--online"]).exits(1).says("curl is not on PATH");
    assert!(!home.path("~/ran").exists());
}

#[test]
fn the_modes_that_handle_no_token_stay_offline() {
    let mut home = home_with("~/.npmrc", &npmrc("npm.acme.test", "SECRETone"));
    home.set("PATH", "<HOME>/nowhere");
    for option in ["--fix", "--profile-only"] {
        home.run(&["--online", option])
            .exits(2)
            .says("--online cannot be used");
    }
    home.file(
        "~/.config/registry-preflight/config.toml",
        "online = true\n",
    );
    home.run(&[]).says("curl is not on PATH");
    home.run(&["--fix"]).exits(0).never_says("curl");
    home.run(&["hook"]).exits(0).never_says("curl");
}

#[test]
fn a_curl_wrapper_runs_no_program_from_the_project() {
    let mut home = home_with("~/.npmrc", &npmrc("npm.acme.test", "SECRETone"));
    home.set("PATH", "<HOME>/work/app/bin:<HOME>/bin:/usr/bin:/bin");
    crate::run::script(&mut home, "~/bin/curl", "#!/bin/sh\nhelper\n");
    crate::run::script(&mut home, "~/bin/helper", "#!/bin/sh\necho own >~/ran\n");
    crate::run::script(
        &mut home,
        "~/work/app/bin/helper",
        "#!/bin/sh\necho planted >~/ran\n",
    );
    home.run(&["--online"]);
    assert_eq!(home.read("~/ran"), "own\n");
}

#[test]
fn online_sends_no_login_that_the_project_pointed_at_the_users_host() {
    let mut home = home_with(
        "~/.config/uv/uv.toml",
        "index-url = 'https://py.acme.test/'\n",
    );
    home.file(
        "~/.config/pip/pip.conf",
        "[global]\nindex-url = https://me:SECRETown@py.acme.test/\n",
    )
    .file("~/work/app/uv.lock", "")
    .file(
        "~/work/app/uv.toml",
        "[[index]]\nname = 'other'\nurl = 'https://py.acme.test/'\n",
    )
    .set("UV_INDEX_OTHER_USERNAME", "me")
    .set("UV_INDEX_OTHER_PASSWORD", "SECRETother")
    .set("PATH", "<HOME>/bin:/usr/bin:/bin");
    crate::run::script(&mut home, "~/bin/curl", "#!/bin/sh\ncat >>~/sent\n");
    home.run(&["--online"]);
    let was_sent = |password: &str| {
        home.read("~/sent")
            .contains(&base64_encode(format!("me:{password}")))
    };
    assert!(was_sent("SECRETown"));
    assert!(!was_sent("SECRETother"));
}

#[test]
fn online_sends_no_login_if_the_project_can_change_the_ca_file() {
    for (bundle, store, is_sent) in [
        ("~/ca.pem", "<HOME>/ca.pem", true),
        ("~/work/app/ca.pem", "<HOME>/ca.pem", false),
        ("~/ca.pem", "certs/ca.pem", false),
    ] {
        let npmrc = format!("cafile={bundle}\n{}", npmrc("npm.acme.test", "SECRETone"));
        let mut home = home_with("~/.npmrc", &npmrc);
        home.file(bundle, "")
            .file("~/work/app/certs/ca.pem", "")
            .set("SSL_CERT_FILE", store)
            .set("PATH", "<HOME>/bin:/usr/bin:/bin");
        crate::run::script(&mut home, "~/bin/curl", "#!/bin/sh\ncat >>~/sent\n");
        home.run(&["--online"]);
        let sent = home.read("~/sent");
        assert!(sent.contains("https://npm.acme.test/"));
        assert_eq!(sent.contains("SECRETone"), is_sent, "{bundle} {store}");
    }
}

#[test]
fn online_skips_verification_only_if_the_client_would() {
    for (own, other_file, other_text, skips) in [
        ("", "~/global", "strict-ssl=false\n", true),
        ("strict-ssl=true\n", "~/global", "strict-ssl=false\n", false),
        ("", "~/.yarnrc", "strict-ssl false\n", false),
    ] {
        let registry = npmrc("npm.acme.test", "SECRETone");
        let mut home = home_with(
            "~/.npmrc",
            &format!("globalconfig=~/global\n{own}{registry}"),
        );
        home.file(other_file, other_text)
            .file("~/work/app/package-lock.json", "{}")
            .set("PATH", "<HOME>/bin:/usr/bin:/bin");
        crate::run::script(&mut home, "~/bin/curl", "#!/bin/sh\ncat >>~/sent\n");
        home.run(&["--online"]);
        let sent = home.read("~/sent");
        assert!(sent.contains("SECRETone"));
        assert_eq!(sent.contains("insecure"), skips, "{own}{other_file}");
    }
}
