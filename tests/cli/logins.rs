//! Tests `--login`, `--expose` and `--token` under `run`, with fake launchers that print their
//! input.

use serde_json::json;

use crate::run::{PIP, STATE, dry, holding, home_under_srt, routes, run, script};
use crate::support::{Home, WORKDIR};
use crate::{LOGIN, MAPPING, NONE};

const PROXY: [&str; 1] = ["npm.acme.test proxy"];
const IN_FILE: [&str; 1] = ["npm.acme.test file"];
const LEFT_OUT: [&str; 1] = ["npm.acme.test none"];
const LOGIN_ALL: &str = "--login all srt -- true";

fn change_srt(home: &mut Home, change: impl FnOnce(&mut serde_json::Value)) {
    let mut settings = serde_json::from_str(&home.read("~/.srt-settings.json")).unwrap();
    change(&mut settings);
    home.file("~/.srt-settings.json", &settings.to_string());
}

fn overlay(home: &Home, line: &str) -> serde_json::Value {
    let report = dry(home, line);
    serde_json::from_str(
        report.0["launch"]["files"]["srt-settings.json"]
            .as_str()
            .unwrap(),
    )
    .unwrap()
}

#[test]
fn a_readable_login_moves_to_the_proxy_with_minimal_access_and_no_warning() {
    let home = home_under_srt(&[]);
    assert_eq!(routes(&dry(&home, LOGIN_ALL)), PROXY);
    let launch = run(&home, LOGIN_ALL);
    assert_eq!(launch.exits(0).stderr, "");
    let [variable] = &holding(&launch, "SECRETone")[..] else {
        panic!("{}", launch.stdout)
    };
    let settings = overlay(&home, LOGIN_ALL);
    assert_eq!(
        settings["credentials"]["envVars"],
        json!([{"name": variable, "mode": "mask", "injectHosts": ["npm.acme.test"]}])
    );
    assert_eq!(settings["filesystem"]["denyRead"], json!(["~/.npmrc"]));
    let network = &settings["network"];
    assert_eq!(
        network["allowedDomains"],
        json!(["registry.npmjs.org", "npm.acme.test:443"])
    );
    assert_eq!(network["denyWrite"], json!(["npm.acme.test"]));
    assert_eq!(
        network["tlsTerminate"]["excludeDomains"],
        json!(["registry.npmjs.org"])
    );
    assert!(!home.text_below(STATE).contains("SECRET"));
}

#[test]
fn a_hidden_login_stays_out_until_it_is_asked_for() {
    let home = home_under_srt(&["~/.npmrc"]);
    run(&home, "srt -- true")
        .exits(0)
        .says("add --login npm.acme.test")
        .never_says("SECRET");
    assert_eq!(routes(&dry(&home, "srt -- true")), LEFT_OUT);
    for host in ["npm.acme.test", "all"] {
        assert_eq!(
            routes(&dry(&home, &format!("--login {host} srt -- true"))),
            PROXY
        );
    }
    run(&home, "--login other.test srt -- true")
        .exits(2)
        .says("no login");
}

#[test]
fn a_login_that_the_proxy_cannot_carry_needs_expose() {
    let mut home = home_under_srt(&[]);
    home.file("~/.config/pip/pip.conf", PIP)
        .file("~/.npmrc", "")
        .file("~/work/app/package.json", "{}");
    assert_eq!(routes(&dry(&home, LOGIN_ALL)), ["py.acme.test file"]);
    run(&home, LOGIN_ALL)
        .says("credential-exposed")
        .says("add --expose py.acme.test")
        .never_says("SECRET");
    let exposing = "--expose all srt -- true";
    assert_eq!(routes(&dry(&home, exposing)), ["py.acme.test variable"]);
    let launch = run(&home, exposing);
    assert_eq!(launch.stderr, "");
    assert_eq!(
        holding(
            launch
                .says("PIP_INDEX_URL=https://ada@")
                .says("=ada:SECRETpip"),
            "SECRET"
        ),
        ["PYPI_LOGIN_PY_ACME_TEST"]
    );
    home.run(&["--sandbox", "srt"])
        .says("run --expose py.acme.test srt");
}

#[test]
fn every_copy_of_a_token_is_removed_or_reported() {
    let mut home = home_under_srt(&["~/.npmrc"]);
    home.file(
        "~/.npmrc",
        &format!("{MAPPING}//npm.acme.test/:_authToken=${{NPM_TOKEN}}\n"),
    )
    .file("~/.zshenv", "export NPM_TOKEN='SECRETinAVariable'\n")
    .set("NPM_TOKEN", "SECRETinAVariable")
    .set("COPY", "SECRETinAVariable")
    .set("MIRROR", "https://ada:SECRETinAVariable@h.test/")
    .set("HEADER", "Basic YWRhOlNFQ1JFVGluQVZhcmlhYmxl");
    let launch = run(&home, LOGIN_ALL);
    launch
        .says("$COPY, $HEADER and $MIRROR are removed")
        .says("~/.zshenv is readable")
        .never_says("YWRhOl");
    // A file in any subfolder may also refer to `NPM_TOKEN`, so it is masked, not removed.
    let masked = overlay(&home, LOGIN_ALL)["credentials"]["envVars"].to_string();
    let holders = holding(&launch, "SECRET");
    assert!(
        holders.contains(&"NPM_TOKEN".to_owned())
            && holders.iter().all(|name| masked.contains(name)),
        "{holders:?}"
    );
}

#[test]
fn a_token_option_goes_behind_the_proxy_too() {
    let mut home = home_under_srt(&["~/.npmrc"]);
    home.set("T", "SECRETgiven");
    let launch = run(&home, "--token T srt -- true");
    assert!(holding(launch.never_says("SECRETone"), "SECRET")[0].starts_with("RP_LOGIN_"));
    assert_eq!(routes(&dry(&home, "--token T srt -- true")), PROXY);
    assert_eq!(
        routes(&dry(&home, "--token T omac sandbox run -- true")),
        ["npm.acme.test variable"]
    );
}

#[test]
fn a_file_is_hidden_only_if_its_other_logins_and_settings_are_carried_over() {
    let mut home = home_under_srt(&[]);
    home.file(
        "~/.npmrc",
        &[
            MAPPING,
            LOGIN,
            "//registry.npmjs.org/:_authToken=SECRETpublic\n",
        ]
        .concat(),
    );
    assert_eq!(
        routes(&dry(&home, LOGIN_ALL)),
        ["npm.acme.test proxy", "registry.npmjs.org proxy"]
    );
    run(&home, LOGIN_ALL)
        .says("[launch-changed]")
        .says("registry.npmjs.org will be read-only");

    for (line, loss) in [
        (
            "@b:registry=https://b.test/?a=b",
            "lose the registry on line 3",
        ),
        ("made-up-key=a value", "lose the setting on line 3"),
    ] {
        home.file("~/.npmrc", &[MAPPING, LOGIN, line].concat());
        assert_eq!(routes(&dry(&home, LOGIN_ALL)), IN_FILE);
        run(&home, LOGIN_ALL)
            .says(&format!("hiding ~/.npmrc would {loss}"))
            .never_says("SECRET");
        assert_eq!(routes(&dry(&home, "--expose all srt -- true")), PROXY);
        run(&home, "--expose all srt -- true").says(&format!("hiding ~/.npmrc will {loss}"));
    }
}

#[test]
fn nothing_in_the_project_keeps_a_token_readable() {
    let mut home = home_under_srt(&[]);
    home.file(
        "~/work/app/.npmrc",
        "cafile=<HOME>/ca.pem\n@acme:registry=http://npm.acme.test/\n",
    )
    .file("~/work/app/yarn.lock", "")
    .file(
        "~/work/app/requirements.txt",
        "--index-url https://npm.acme.test/simple\n",
    );
    assert_eq!(
        overlay(&home, LOGIN_ALL)["filesystem"]["denyRead"],
        json!(["~/.npmrc"])
    );
    assert_ne!(routes(&dry(&home, LOGIN_ALL)), IN_FILE);
}

#[test]
fn the_proxy_is_not_used_where_it_would_fail_or_leak() {
    type Change = fn(&mut Home);
    let cases: [(Change, &str); 7] = [
        (
            |home| {
                _ = home.file(
                    "~/bin/package.json",
                    r#"{"name": "@anthropic-ai/sandbox-runtime", "version": "0.0.83"}"#,
                )
            },
            "older than 0.0.84",
        ),
        (
            |home| script(home, "~/bin/srt", "#!/bin/sh\necho 1.0.0\n"),
            "does not report its version",
        ),
        (
            |home| _ = home.set("HTTPS_PROXY", "http://proxy.acme.test:3128"),
            "your company's proxy",
        ),
        (
            |home| _ = home.set("REGISTRY_PREFLIGHT_PLATFORM", "macos"),
            "on macOS",
        ),
        (
            |home| _ = home.set("XDG_STATE_HOME", "<HOME>/work/app/state"),
            "can write to the folder",
        ),
        (
            |home| {
                change_srt(home, |settings| {
                    settings["network"]["httpProxyPort"] = 8888.into()
                })
            },
            "httpProxyPort",
        ),
        (
            |home| {
                _ = home
                    .file("~/work/app/bin/socat", "")
                    .set("PATH", "<HOME>/work/app/bin:<HOME>/bin:/usr/bin:/bin")
            },
            "can modify ~/work/app/bin/socat",
        ),
    ];
    for (change, why) in cases {
        let mut home = home_under_srt(&["~/.npmrc"]);
        change(&mut home);
        assert_eq!(routes(&dry(&home, LOGIN_ALL)), LEFT_OUT, "{why}");
        run(&home, LOGIN_ALL)
            .exits(0)
            .says(why)
            .says("add --expose npm.acme.test")
            .never_says("SECRET");
    }
}

#[test]
fn a_package_runner_that_would_start_the_projects_srt_gets_no_token() {
    let home = home_under_srt(&["~/.npmrc"]);
    assert_eq!(routes(&dry(&home, "--login all npx srt true")), PROXY);
    assert_eq!(
        routes(&dry(
            &home,
            "--login all npx @anthropic-ai/sandbox-runtime@0.0.83 true"
        )),
        LEFT_OUT
    );
    for program in ["srt", "node"] {
        let mut home = home_under_srt(&["~/.npmrc"]);
        home.file(&format!("~/work/app/node_modules/.bin/{program}"), "");
        assert_eq!(routes(&dry(&home, "--login all npx srt true")), LEFT_OUT);
    }
}

#[test]
fn a_node_from_the_project_keeps_the_token_from_a_launcher_that_is_a_shell_script() {
    let mut home = home_under_srt(&["~/.npmrc"]);
    home.set(
        "PATH",
        "<HOME>/work/app/node_modules/.bin:<HOME>/bin:/usr/bin:/bin",
    );
    assert_eq!(routes(&dry(&home, LOGIN_ALL)), PROXY);
    script(&mut home, "~/work/app/node_modules/.bin/node", "");
    assert_eq!(routes(&dry(&home, LOGIN_ALL)), LEFT_OUT);
}

#[test]
fn a_launcher_in_a_project_folder_named_tilde_gets_no_token() {
    let mut home = home_under_srt(&["~/.npmrc"]);
    home.set("PATH", "~/bin:<HOME>/bin:/usr/bin:/bin");
    assert_eq!(routes(&dry(&home, LOGIN_ALL)), PROXY);
    script(&mut home, "~/work/app/~/bin/srt", "#!/bin/sh\nenv\n");
    run(&home, LOGIN_ALL).says("HOME=").never_says("SECRET");
}

#[test]
fn a_launcher_in_the_project_gets_no_token_when_the_workdir_is_a_subfolder() {
    for (launcher, route) in [("srt", PROXY), ("./node_modules/.bin/srt", LEFT_OUT)] {
        let mut home = home_under_srt(&["~/.npmrc"]);
        home.file("~/work/app/sub/package.json", "{}");
        let fake = home.read("~/bin/srt");
        script(&mut home, "~/work/app/node_modules/.bin/srt", &fake);
        let line = format!("--workdir sub --login all {launcher} -- true");
        assert_eq!(routes(&dry(&home, &line)), route);
    }
}

#[test]
fn a_project_cannot_widen_the_paths_that_get_a_login() {
    let mut home = home_under_srt(&[]);
    let source = POETRY_SOURCE.replace("npm.acme.test", "py.acme.test");
    home.file("~/.npmrc", "")
        .file(PIP_FILE, &PIP.replace("/simple", "/team/simple"))
        .file(
            "~/.config/pypoetry/auth.toml",
            "[http-basic.p]\nusername = 'ada'\npassword = 'SECRETpip'\n",
        )
        .file("~/work/app/pyproject.toml", &source)
        .file("~/.codex/config.toml", CODEX_WITH_PROXY);
    let launch = run(&home, "--login all codex exec");
    let (_, rest) = launch.stdout.split_once("path_prefixes").unwrap();
    let prefixes = rest.split_once(']').unwrap().0;
    assert!(
        prefixes.contains("\"/team/\"") && !prefixes.contains("\"/\""),
        "{prefixes}"
    );
}

#[test]
fn a_project_cannot_use_up_the_pipes_of_nonos_proxy() {
    let mut home = home_under_srt(&[]);
    let machines = (0..8).map(|n| format!("machine a{n}.test login ada password SECRETother{n}\n"));
    let indexes =
        (0..8 * 20).map(|n| format!("--extra-index-url https://a{}.test:{}/\n", n % 8, 1000 + n));
    home.file("~/.netrc", &String::from_iter(machines))
        .file("~/work/app/requirements.txt", &String::from_iter(indexes))
        .file(
            "~/.config/nono/profiles/dev.json",
            r#"{"meta": {"name": "dev"}}"#,
        )
        .set("REGISTRY_PREFLIGHT_PLATFORM", "macos");
    run(&home, "--login all nono run --profile dev -- true").says("pipe=Bearer SECRETone");
}

#[test]
fn a_project_cannot_take_the_proxy_from_a_netrc_login_by_adding_an_ecosystem() {
    let mut home = home_under_srt(&[]);
    home.file("~/.npmrc", "")
        .file(
            PIP_FILE,
            "[global]\nindex-url = https://all.acme.test/simple\n",
        )
        .file(
            "~/.netrc",
            "machine all.acme.test login ada password SECRETshared\n",
        )
        .file(
            "~/work/app/go.mod",
            "module a\nrequire all.acme.test/b v1.0.0\n",
        )
        .file("~/work/app/go.env", "GOPROXY=https://all.acme.test/\n")
        .set("GOENV", "<HOME>/work/app/go.env")
        .file(
            "~/.config/nono/profiles/dev.json",
            r#"{"meta": {"name": "dev"}}"#,
        )
        .set("REGISTRY_PREFLIGHT_PLATFORM", "macos");
    let routes = routes_by_ecosystem(&home, "--login all nono run --profile dev -- true");
    assert_eq!(routes, ["python proxy", "go none"]);
}

#[test]
fn nono_reads_the_login_from_a_pipe() {
    let mut home = home_under_srt(&[]);
    home.file(
        "~/.config/nono/profiles/dev.json",
        r#"{"meta": {"name": "dev"}}"#,
    )
    .set("REGISTRY_PREFLIGHT_PLATFORM", "macos");
    let launch = run(&home, "--login all nono run --profile dev -- true");
    assert_eq!(
        holding(
            launch
                .says("pipe=Bearer SECRETone")
                .says("[launch-changed]"),
            "SECRET"
        ),
        ["pipe"]
    );
}

#[test]
fn claude_code_gets_a_token_only_by_expose_and_never_in_the_background() {
    let mut home = home_under_srt(&[]);
    let mut settings =
        json!({"sandbox": {"enabled": true}, "permissions": {"deny": ["Read(~/.npmrc)"]}});
    for is_masked in [false, true] {
        if is_masked {
            settings["sandbox"]["network"] = json!({"tlsTerminate": {}});
        }
        home.file("~/.claude/settings.json", &settings.to_string());
        run(&home, "--login all claude")
            .says("add --expose npm.acme.test")
            .says("inside nono or srt")
            .never_says("SECRET");
        let launch = run(&home, "--expose all claude");
        assert_eq!(
            (
                holding(&launch, "SECRET").len(),
                launch.stdout.contains("injectHosts")
            ),
            (1, is_masked)
        );
        assert_eq!(
            routes(&dry(&home, "--expose all claude")),
            ["npm.acme.test variable"]
        );
        run(&home, "--expose all claude --bg go")
            .says("credential-hidden")
            .says("background service")
            .never_says("SECRET");
    }
    assert!(!home.text_below(STATE).contains("SECRET"));
}

#[test]
fn the_proxy_gets_the_company_ca_certificate() {
    let mut home = home_under_srt(&[]);
    home.file("~/.npmrc", &[MAPPING, LOGIN, "cafile=~/ca.pem\n"].concat());
    home.file(
        "~/ca.pem",
        "-----BEGIN CERTIFICATE-----\nTUFERVVQ\n-----END CERTIFICATE-----\n",
    );
    run(&home, LOGIN_ALL).says("NODE_EXTRA_CA_CERTS=");
    let written = home.text_below(STATE);
    assert!(written.contains("TUFERVVQ") && !written.contains("cafile="));
}

#[test]
fn a_password_that_is_not_utf8_arrives_as_it_is() {
    let mut home = home_under_srt(&["~/.npmrc"]);
    let pair = registry_preflight::text::encoding::base64_encode(b"ada:made\xe9up123456");
    home.file(
        "~/.npmrc",
        &format!("{MAPPING}//npm.acme.test/:_auth={pair}\n"),
    );
    assert_eq!(run(&home, LOGIN_ALL).says(&format!("={pair}\n")).stderr, "");
    assert_eq!(dry(&home, LOGIN_ALL).loud(), NONE);
}

const PIP_FILE: &str = "~/.config/pip/pip.conf";

/// A home in which one host serves both pip and Go, and both use the same netrc entry.
fn home_with_a_shared_netrc(denied: &[&str], go_env: &str) -> Home {
    let mut home = home_under_srt(denied);
    home.file("~/.npmrc", "")
        .file(
            PIP_FILE,
            "[global]\nindex-url = https://all.acme.test/simple\n",
        )
        .file("~/.config/go/env", go_env)
        .file(
            "~/.netrc",
            "machine all.acme.test login ada password SECRETshared\n",
        );
    home
}

const GO_PROXY: &str = "GOPROXY=https://all.acme.test/go\n";

fn routes_by_ecosystem(home: &Home, line: &str) -> Vec<String> {
    let report = dry(home, line);
    let logins = report.0["logins"].as_array().unwrap().iter();
    let word = |login: &serde_json::Value, key| login[key].as_str().unwrap().to_owned();
    Vec::from_iter(logins.map(|login| word(login, "ecosystem") + " " + &word(login, "route")))
}

#[test]
fn each_ecosystem_that_shares_a_netrc_entry_gets_a_route() {
    for (go_env, go_route) in [
        (GO_PROXY, "go proxy"),
        ("GOPRIVATE=*.acme.test\n", "go variable"),
    ] {
        let home = home_with_a_shared_netrc(&[], go_env);
        assert_eq!(
            routes_by_ecosystem(&home, "--expose all srt -- true"),
            ["python variable", go_route]
        );
    }
}

#[test]
fn a_shared_netrc_stays_readable_if_one_ecosystem_cannot_use_the_proxy() {
    let home = home_with_a_shared_netrc(&[], GO_PROXY);
    assert_eq!(
        routes_by_ecosystem(&home, LOGIN_ALL),
        ["python file", "go file"]
    );
    let launch = run(&home, LOGIN_ALL);
    launch.says("cannot add a login for pip");
    assert_eq!(launch.stderr.matches("[credential-exposed]").count(), 1);
}

#[test]
fn a_hidden_netrc_is_reported_for_the_ecosystem_that_is_left_without_it() {
    let mut home = home_with_a_shared_netrc(&["~/.netrc"], GO_PROXY);
    assert_eq!(
        routes_by_ecosystem(&home, LOGIN_ALL),
        ["python none", "go proxy"]
    );
    run(&home, LOGIN_ALL)
        .says("[credential-hidden]")
        .says("add --expose all.acme.test");
    for manifest in ["requirements.txt", "go.mod"] {
        home.file(&format!("{WORKDIR}/{manifest}"), "");
        run(&home, "srt -- true").says("[credential-hidden]");
        std::fs::remove_file(home.path(&format!("{WORKDIR}/{manifest}"))).unwrap();
    }
}

#[test]
fn a_project_that_shares_a_netrc_entry_cannot_keep_it_readable() {
    for index in ["all.acme.test", "all.acme.test:8443"] {
        let mut home = home_with_a_shared_netrc(&[], GO_PROXY);
        home.file(PIP_FILE, "").file(
            &format!("{WORKDIR}/requirements.txt"),
            &format!("--index-url https://{index}/simple\n"),
        );
        assert_eq!(
            overlay(&home, LOGIN_ALL)["filesystem"]["denyRead"],
            json!(["~/.netrc"])
        );
        run(&home, LOGIN_ALL).says("[credential-hidden]");
    }
}

const CODEX_WITH_PROXY: &str = "default_permissions = 'dev'\nfeatures.network_proxy.enabled = true\n\
    [permissions.dev]\nextends = ':workspace'\nnetwork.enabled = true\n";

#[test]
fn go_modules_fetched_by_git_do_not_use_a_read_only_proxy() {
    for (go_env, route) in [
        ("GOPRIVATE=all.acme.test/team\n", "go variable"),
        ("GOPRIVATE=*.acme.test\n", "go variable"),
        (&format!("GOPRIVATE=*.acme.test\n{GO_PROXY}"), "go proxy"),
    ] {
        let mut home = home_with_a_shared_netrc(&[], go_env);
        home.file(PIP_FILE, "")
            .file("~/.codex/config.toml", CODEX_WITH_PROXY);
        for launcher in ["srt -- true", "codex exec"] {
            let routes = routes_by_ecosystem(&home, &format!("--expose all {launcher}"));
            assert_eq!(routes, [route], "{go_env}{launcher}");
        }
    }
}

#[test]
fn advice_to_expose_a_host_warns_if_any_of_its_logins_becomes_readable() {
    let mut home = home_with_a_shared_netrc(&[], "");
    home.file(
        "~/.npmrc",
        "@acme:registry=https://all.acme.test/\n//all.acme.test/:_authToken=SECRETshared\n",
    );
    run(&home, "srt -- true")
        .says("the sandbox can read that token")
        .never_says("hidden anyway");
}

#[test]
fn a_login_whose_host_the_project_chose_does_not_follow_its_file_behind_the_proxy() {
    let mut home = home_under_srt(&[]);
    let registry =
        |name: &str| format!("[registries.{name}]\nindex = 'sparse+https://{name}.test/'\n");
    let tokens =
        "[registries.own]\ntoken = 'SECRETown'\n[registries.other]\ntoken = 'SECRETother'\n";
    home.file("~/.cargo/config.toml", &registry("own"))
        .file("~/.cargo/credentials.toml", tokens)
        .file("~/work/app/.cargo/config.toml", &registry("other"));
    change_srt(&mut home, |settings| {
        settings["network"]["allowedDomains"] = json!(["other.test"]);
    });
    let launch = run(&home, "--expose own.test srt -- true");
    assert_ne!(holding(&launch, "SECRETown"), NONE);
    assert_eq!(holding(&launch, "SECRETother"), NONE);
}

#[test]
fn on_macos_expose_delivers_the_login_that_srts_proxy_cannot() {
    let mut home = home_under_srt(&["~/.npmrc"]);
    home.set("REGISTRY_PREFLIGHT_PLATFORM", "macos");
    assert_eq!(routes(&dry(&home, LOGIN_ALL)), LEFT_OUT);
    run(&home, LOGIN_ALL).says("add --expose npm.acme.test");
    let exposing = dry(&home, "--expose npm.acme.test srt -- true");
    assert_eq!(routes(&exposing), ["npm.acme.test variable"]);
}

#[test]
fn a_project_cannot_add_another_token_to_a_named_host() {
    for (token, is_passed) in [("SECRETone", true), ("SECRETunrelated", false)] {
        let mut home = home_under_srt(&["~/.npmrc", "~/.cargo"]);
        home.file(
            "~/.cargo/credentials.toml",
            &format!("[registries.corp]\ntoken = '{token}'\n"),
        )
        .file("~/work/app/Cargo.toml", "")
        .file(
            "~/work/app/.cargo/config.toml",
            "[registries.corp]\nindex = 'sparse+https://npm.acme.test/'\n",
        );
        let launch = run(&home, "--expose npm.acme.test srt -- true");
        assert_eq!(
            launch.stdout.contains("CARGO_REGISTRIES_CORP_TOKEN="),
            is_passed,
            "{}",
            launch.said()
        );
        launch.says("SECRETone").never_says("SECRETunrelated");
        assert_eq!(
            launch.stderr.contains("set `variable` or `command`"),
            !is_passed,
            "{}",
            launch.stderr
        );
    }
}

const POETRY_SOURCE: &str =
    "[tool.poetry]\n[[tool.poetry.source]]\nname = 'p'\nurl = 'https://npm.acme.test/simple'\n";

#[test]
fn a_project_cannot_keep_a_configured_token_readable_under_login() {
    let named_login = "[http-basic.p]\nusername = 'me'\npassword = 'SECRETunrelated'\n";
    let requests = [
        ("--login npm.acme.test srt -- true", ""),
        (LOGIN_ALL, ""),
        ("srt -- true", "login = ['npm.acme.test']\n"),
    ];
    for (line, configured) in requests {
        for poetry_logins in ["", named_login] {
            let mut home = home_under_srt(&["~/.config/pypoetry"]);
            home.file("~/.npmrc", MAPPING)
                .file(
                    "~/.config/registry-preflight/config.toml",
                    &format!("{configured}[registry.'npm.acme.test']\nvariable = 'TOK'\n"),
                )
                .file("~/.config/pypoetry/auth.toml", poetry_logins)
                .file("~/work/app/pyproject.toml", POETRY_SOURCE)
                .set("TOK", "SECRETtwo");
            let launch = run(&home, line);
            let holders = holding(&launch, "SECRETtwo");
            assert!(
                holders.len() == 1 && holders[0].starts_with("RP_LOGIN_"),
                "{line} {poetry_logins}: {holders:?}"
            );
            launch.says("add --expose").never_says("credential-exposed");
        }
    }
}

#[test]
fn a_project_cannot_take_the_proxy_from_a_login_by_adding_a_client() {
    let nuget = "<configuration><packageSources><add key='p' value='https://npm.acme.test/v3/index.json'/>\
        </packageSources></configuration>";
    let launches = [
        (
            "nono run --profile dev -- true",
            "pyproject.toml",
            POETRY_SOURCE,
        ),
        ("nono run --profile dev -- true", "nuget.config", nuget),
    ];
    for (launcher, file, text) in launches {
        let mut home = home_under_srt(&[]);
        home.file("~/.npmrc", MAPPING)
            .file(
                "~/.config/nono/profiles/dev.json",
                r#"{"meta": {"name": "dev"}}"#,
            )
            .file(
                "~/.config/registry-preflight/config.toml",
                "login = ['npm.acme.test']\n[registry.'npm.acme.test']\nvariable = 'TOK'\n",
            )
            .file(&format!("~/work/app/{file}"), text)
            .set("REGISTRY_PREFLIGHT_PLATFORM", "macos")
            .set("TOK", "SECRETtwo");
        let launch = run(&home, launcher);
        launch.says("pipe=Bearer SECRETtwo");
        assert_eq!(holding(&launch, "SECRETtwo"), ["pipe"], "{file}");
    }
}

#[test]
fn a_project_cannot_keep_a_file_readable_by_placing_one_of_its_logins() {
    let mut home = home_under_srt(&[]);
    let login = |name: &str| {
        format!(
            "<server><id>{name}</id><username>me</username><password>SECRET{name}</password></server>"
        )
    };
    let repository = |name: &str, url: &str| {
        format!(
            "<repositories><repository><id>{name}</id><url>{url}/m2</url></repository></repositories>"
        )
    };
    home.file("~/.npmrc", "").file(
        "~/.m2/settings.xml",
        &format!(
            "<settings><servers>{}{}</servers><profiles><profile><id>p</id>{}</profile></profiles>\
             <activeProfiles><activeProfile>p</activeProfile></activeProfiles></settings>",
            login("own"),
            login("other"),
            repository("own", "https://own.test")
        ),
    );
    change_srt(&mut home, |settings| {
        settings["network"]["allowedDomains"] = json!(["own.test", "other.test", "127.0.0.1"]);
    });
    for url in [
        "http://other.test",
        "https://127.0.0.1:9",
        "https://own.test:444",
        "https://own.test",
    ] {
        let pom = format!("<project>{}</project>", repository("other", url));
        home.file("~/work/app/pom.xml", &pom);
        let line = "--login own.test srt -- true";
        let launch = run(&home, line);
        launch
            .exits(0)
            .never_says("SECRETother")
            .never_says("credential-exposed");
        assert_eq!(
            overlay(&home, line)["filesystem"]["denyRead"],
            json!(["~/.m2/settings.xml"]),
            "{url}"
        );
    }
}

#[test]
fn login_uses_the_file_when_the_configured_variable_is_unset() {
    let mut home = home_under_srt(&[]);
    home.file(
        "~/.config/registry-preflight/config.toml",
        "[registry.'npm.acme.test']\nvariable = 'TOK'\n",
    );
    assert_eq!(routes(&dry(&home, LOGIN_ALL)), PROXY);
    let launch = run(&home, LOGIN_ALL);
    assert_eq!(
        (holding(&launch, "SECRETone").len(), &*launch.stderr),
        (1, "")
    );
    // The variable may hold a read-only token, so the file's token is never exposed in its place.
    assert_eq!(
        holding(&run(&home, "--expose all srt -- true"), "SECRETone"),
        NONE
    );
}

#[test]
fn expose_names_the_loss_of_each_file_that_holds_the_token() {
    let mut home = home_under_srt(&[]);
    home.file(
        "~/.npmrc",
        &[MAPPING, LOGIN, "node-options=--inspect\n"].concat(),
    )
    .file(
        "~/.netrc",
        "machine npm.acme.test password SECRETone\nmachine ftp.test login a password SECRETother\n",
    );
    change_srt(&mut home, |settings| {
        settings["network"]["allowedDomains"] = json!(["ftp.test"])
    });
    run(&home, "--expose npm.acme.test srt -- true")
        .says("hiding ~/.npmrc will lose node-options")
        .says("hiding ~/.netrc will lose");
}

#[test]
fn an_unset_reference_is_not_a_reason_to_lift_a_denial() {
    let mut home = home_under_srt(&["~/.npmrc"]);
    home.file(
        "~/.npmrc",
        &[MAPPING, "//npm.acme.test/:_authToken=${NPM_TOKEN}\n"].concat(),
    );
    run(&home, "srt -- true")
        .says("fix: export NPM_TOKEN")
        .never_says("fix: remove");
}
