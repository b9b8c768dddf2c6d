//! Tests logins in the forms that registry vendors use.

use super::{NETRC, home};
use crate::NONE;

const PIP_CONF: &str = "~/.config/pip/pip.conf";

#[test]
fn a_personal_user_name_must_be_given_in_the_token_option() {
    let home = home(&[
        (PIP_CONF, "[global]\nindex-url = https://h.test/simple\n"),
        NETRC,
    ]);
    assert_eq!(
        home.projected(&["--token", "T"]).loud(),
        ["credential-hidden h.test"]
    );
    home.project(&["--token", "T"])
        .says("USER@h.test=T")
        .never_says("ada");
    assert_eq!(home.projected(&["--token", "ada@h.test=T"]).loud(), NONE);
}

#[test]
fn a_vendors_fixed_user_name_is_copied() {
    let home = home(&[(
        PIP_CONF,
        "[global]\nindex-url = https://oauth2accesstoken:SECRETone@h.test/simple\n",
    )]);
    let report = home.projected(&["--token", "T"]);
    assert_eq!(report.loud(), NONE);
    assert_eq!(
        report.export("PYPI_LOGIN_H_TEST"),
        Some("oauth2accesstoken:${T}")
    );
}

#[test]
fn the_longest_path_wins_and_only_whole_segments_match() {
    let npmrc = ["a", "a/b", "ab"].map(|path| {
        format!(
            "@{}:registry=https://h.test/{path}/\n",
            path.replace('/', "-")
        )
    });
    let mut home = home(&[("~/.npmrc", &npmrc.concat())]);
    home.set("U", "SECRETother")
        .project(&["--token", "h.test/a=T", "--token", "h.test/a/b/=U"])
        .exits(0);
    let projection = home.projection();
    let tokens: Vec<&str> = projection
        .lines()
        .filter(|line| line.contains("_authToken"))
        .collect();
    assert_eq!(
        tokens,
        [
            "//h.test/a/:_authToken=${T}",
            "//h.test/a/b/:_authToken=${U}"
        ]
    );
}

#[test]
fn an_invalid_path_in_the_token_option_is_refused() {
    let home = home(&[("~/.npmrc", "//h.test/:_authToken=SECRETintheFile\n")]);
    for option in [
        "https://h.test/=T",
        "h.test/SECRETintheFile=T",
        "h.test/a b=T",
    ] {
        home.project(&["--token", option])
            .exits(2)
            .never_says("SECRET");
    }
}

#[test]
fn two_logins_on_one_host_get_separate_advice() {
    let home = home(&[(
        "~/.npmrc",
        "//h.test/a/:_authToken=SECRETone\n//h.test/b/:_authToken=SECRETtwo\n",
    )]);
    home.run(&["--json"])
        .says("--token h.test/a=")
        .says("--token h.test/b=");
}

#[test]
fn one_name_in_two_ecosystems_is_two_logins() {
    let home = home(&[
        (
            "~/.cargo/credentials.toml",
            "[registries.co]\ntoken = 'SECRETone'\n",
        ),
        ("~/.gradle/gradle.properties", "coPassword=SECRETtwo\n"),
    ]);
    home.run(&["--json"])
        .says("co/cargo=CARGO_TOKEN")
        .says("co/gradle=GRADLE_TOKEN");
    home.project(&["--token", "co=T"]).never_says("export");
    home.project(&["--token", "co/cargo=T"])
        .says("export CARGO_REGISTRIES_CO_TOKEN")
        .never_says("export ORG_GRADLE");
}

#[test]
fn a_keyring_or_a_provider_is_a_login() {
    let cargo = "[registry]\nglobal-credential-providers = ['cargo:libsecret']\n[registries.a]\nindex = 'sparse+https://h.test/'\n";
    for files in [
        &[(
            PIP_CONF,
            "[global]\nkeyring-provider = import\nextra-index-url = https://VssSessionToken@h.test/\n",
        )][..],
        &[(
            "~/.config/uv/uv.toml",
            "keyring-provider = 'subprocess'\nindex-url = 'https://h.test/'\n",
        )],
        &[("~/.cargo/config.toml", cargo)],
        &[(
            "~/.config/pypoetry/config.toml",
            "[repositories.a]\nurl = 'https://h.test/'\n[http-basic.a]\nusername = 'ada'\n",
        )],
    ] {
        assert_eq!(
            home(files).report(&[]).loud(),
            ["credential-hidden h.test", "mapping-hidden h.test"],
            "{files:?}"
        );
    }
}

#[test]
fn a_reference_in_npms_auth_key_stays_basic_authentication() {
    let home = home(&[(
        "~/.npmrc",
        "@a:registry=https://h.test/a/\n//h.test/:_auth=${T}\n",
    )]);
    home.project(&["--token", "T"]).exits(0);
    assert!(
        home.projection().contains("//h.test/a/:_auth=${T}")
            && !home.projection().contains("_authToken")
    );
}

#[test]
fn a_dotted_property_is_set_by_the_init_script_and_is_on_no_command_line() {
    let home = home(&[
        (
            "~/.gradle/gradle.properties",
            "gpr.user=ada\ngpr.key=SECRETone\n",
        ),
        ("build.gradle", ""),
    ]);
    let report = home.projected(&["--token", "ada@gpr=T"]);
    assert_eq!(
        (
            report.loud().len(),
            report.export("GRADLE_PROPERTY_GPR_KEY")
        ),
        (0, Some("${T}"))
    );
    assert!(
        home.read("~/.cache/rp/init.gradle")
            .contains("'gpr.key': System.getenv('GRADLE_PROPERTY_GPR_KEY')")
    );
}

#[test]
fn a_hidden_git_login_is_only_a_note_until_a_package_needs_it() {
    let mut home = home(&[(
        "~/.git-credentials",
        "https://ada:SECRETone@h.test%3a8443\n",
    )]);
    assert_eq!(home.report(&[]).notes(), ["credential-hidden h.test:8443"]);
    home.file(
        "~/work/app/requirements.txt",
        "git+https://h.test:8443/a.git\n",
    );
    assert_eq!(home.report(&[]).loud(), ["credential-hidden h.test:8443"]);
    assert_eq!(
        home.projected(&["--token", "ada@h.test:8443=T"]).loud(),
        NONE
    );
    assert!(
        home.projection()
            .contains("[credential \"https://h.test:8443\"]")
    );
}

#[test]
fn goprivate_hosts_need_no_login_if_every_module_uses_the_proxy() {
    let home = home(&[
        ("~/.config/go/env", "GOPRIVATE=h.test\nGONOPROXY=none\n"),
        NETRC,
    ]);
    assert_eq!(home.projected(&[]).loud(), NONE);
    assert!(
        home.projection()
            .contains("GOPRIVATE=h.test\nGONOPROXY=none\n")
    );
}

#[test]
fn the_user_name_is_inferred_from_a_keyring_url_or_a_vendors_host() {
    for (url, login) in [
        ("VssSessionToken@h.test/", "VssSessionToken@h.test/"),
        (
            "eu-python.pkg.dev/a/",
            "oauth2accesstoken@eu-python.pkg.dev/a/",
        ),
    ] {
        let home = home(&[(PIP_CONF, &format!("[global]\nindex-url = https://{url}\n"))]);
        assert_eq!(
            home.projected(&["--token", "T"]).export("PIP_INDEX_URL"),
            Some(&*format!("https://{login}"))
        );
    }
}

#[test]
fn a_variable_reference_is_not_a_leaked_login_in_any_client() {
    for file in [
        (".npmrc", "//h.test/:_authToken=$NPM_TOKEN\n"),
        (
            ".venv/pip.conf",
            "[global]\nindex-url = https://ada:${PASSWORD}@h.test/\n",
        ),
        (".pypirc", "[pypi]\npassword = %PYPI_TOKEN%\n"),
        (".cargo/config.toml", "[registries.a]\ntoken = '${TOKEN}'\n"),
    ] {
        assert_eq!(home(&[file]).report(&[]).loud(), NONE, "{file:?}");
    }
}

#[test]
fn a_git_rewrite_rule_for_ssh_urls_is_projected_with_its_token() {
    let rule = "[url \"https://oauth2:SECRETone@h.test/\"]\ninsteadOf = ssh://git@h.test/\n";
    let home = home(&[("~/.gitconfig", rule)]);
    assert!(
        home.projected(&["--token", "h.test=T"])
            .export("GIT_CONFIG_GLOBAL")
            .is_some()
    );
    let projection = home.projection();
    assert!(
        projection.contains("[url \"https://h.test/\"]\n  insteadOf = \"ssh://git@h.test/\""),
        "{projection}"
    );
    assert!(projection.contains("'oauth2'") && !projection.contains("SECRET"));
}

#[test]
fn no_pip_or_uv_index_url_contains_a_token() {
    let mut home = home(&[(
        PIP_CONF,
        "[global]\nindex-url = https://h.test/s\nextra-index-url = https://h.test/t\nconstraint = <HOME>/work/app/pins.txt\n",
    )]);
    home.set("UV_DEFAULT_INDEX", "https://ada:SECRETone@h.test/s");
    let report = home.projected(&["--token", "ada@h.test=T"]);
    let exports = report.0["exports"].as_object().unwrap().values();
    let urls = Vec::from_iter(
        exports
            .filter_map(|value| value.as_str())
            .filter(|value| value.contains("://")),
    );
    assert_eq!(
        urls,
        [
            "https://ada@h.test/t",
            "https://ada@h.test/s",
            "https://h.test/s"
        ]
    );
    assert!(home.read("~/.cache/rp/pip-logins.txt").contains("pins.txt"));
}
