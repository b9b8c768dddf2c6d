//! Tests the locations that clients read besides their main config files, and text that must not be
//! mistaken for a registry or a secret.

use super::{MAVEN_MIRROR, NETRC, home, maven_settings, reading};
use crate::NONE;
use crate::support::PROFILE;

const NPMRC: &str = "@a:registry=https://h.test/\n";
const CHANNELS: &str = "channels: [https://h.test/main]\n";
const PIP_CONF: &str = "[global]\nindex-url = https://h.test/simple\n";

#[test]
fn a_file_referenced_by_another_config_file_is_read() {
    let nuget = r#"<configuration><packageSources><add key="a" value="https://h.test/"/></packageSources></configuration>"#;
    let cargo = "[registries.a]\nindex = 'sparse+https://h.test/'\n";
    for files in [
        &[("~/.npmrc", "prefix=~/node\n"), ("~/node/etc/npmrc", NPMRC)][..],
        &[
            ("~/.npmrc", "globalconfig=${HOME}/global\n"),
            ("~/global", NPMRC),
        ],
        &[
            ("~/.config/pnpm/config.yaml", "npmrcAuthFile: ~/logins\n"),
            ("~/logins", NPMRC),
        ],
        &[
            ("~/.cargo/config.toml", "include = [{path = 'a.toml'}]\n"),
            ("~/.cargo/a.toml", cargo),
        ],
        &[("~/.conda/condarc.d/a.yml", CHANNELS)],
        &[("~/.nuget/NuGet/config/a.config", nuget)],
        &[
            ("~/.gitconfig", "[include]\npath = more\n"),
            (
                "~/more",
                "[url \"https://h.test/\"]\ninsteadOf = https://b.test/\n",
            ),
        ],
    ] {
        let home = home(files);
        assert_eq!(
            home.report(&[]).loud(),
            ["mapping-hidden h.test"],
            "{files:?}"
        );
        assert_eq!(home.projected(&[]).loud(), NONE, "{files:?}");
    }
}

#[test]
fn a_file_located_through_a_variable_or_an_installed_program_is_read() {
    let settings = maven_settings(&MAVEN_MIRROR.replace("m.test", "h.test"));
    for (variable, value, files) in [
        (
            "PATH",
            "<HOME>/node/bin",
            &[("~/node/bin/node", ""), ("~/node/etc/npmrc", NPMRC)][..],
        ),
        (
            "PATH",
            "<HOME>/mvn/bin",
            &[
                ("~/mvn/bin/mvn", ""),
                ("~/mvn/conf/settings.xml", &settings),
            ],
        ),
        (
            "MAVEN_ARGS",
            "-B -s <HOME>/team.xml",
            &[("~/team.xml", &settings)],
        ),
        (
            "CONDA_PREFIX",
            "<HOME>/env",
            &[("~/env/.condarc", CHANNELS)],
        ),
        (
            "BUNDLE_APP_CONFIG",
            "<HOME>/app",
            &[("~/app/config", "BUNDLE_MIRROR__ALL: https://h.test/\n")],
        ),
    ] {
        let loud = home(files).set(variable, value).report(&[]).loud();
        assert_eq!(loud, ["mapping-hidden h.test"], "{variable}");
    }
}

#[test]
fn macos_config_locations_are_read() {
    let on_macos = |files: &[(&str, &str)]| {
        let mut home = home(files);
        home.set("REGISTRY_PREFLIGHT_PLATFORM", "macos");
        home
    };
    let other = PIP_CONF.replace("h.test", "unread.test");
    for files in [
        &[("~/.config/pip/pip.conf", PIP_CONF)][..],
        &[
            ("~/Library/Application Support/pip/pip.conf", PIP_CONF),
            ("~/.config/pip/pip.conf", &other),
        ],
        &[
            (
                "~/Library/Application Support/go/env",
                "GOPROXY=https://h.test\n",
            ),
            ("~/../etc/pip.conf", &other),
        ],
    ] {
        assert_eq!(
            on_macos(files).report(&[]).loud(),
            ["mapping-hidden h.test"],
            "{files:?}"
        );
    }
    let mut home = on_macos(&[(
        "~/xdg/pypoetry/config.toml",
        "[repositories.a]\nurl = 'https://h.test/'\n",
    )]);
    assert_eq!(
        home.set("XDG_CONFIG_HOME", "<HOME>/xdg").report(&[]).loud(),
        ["mapping-hidden h.test"]
    );
}

#[test]
fn uvs_older_store_and_pips_data_home_are_read_on_macos() {
    let store =
        "[[credential]]\nservice = 'https://h.test'\nscheme = 'bearer'\ntoken = 'SECRETone'\n";
    let mut home = home(&[
        (
            "~/data/pip/pip.conf",
            &PIP_CONF.replace("h.test", "pip.test"),
        ),
        (
            "~/.config/uv/uv.toml",
            "index-url = 'https://h.test/simple'\n",
        ),
        (
            "~/Library/Application Support/uv/credentials/credentials.toml",
            store,
        ),
    ]);
    home.set("REGISTRY_PREFLIGHT_PLATFORM", "macos")
        .set("XDG_DATA_HOME", "<HOME>/data");
    assert_eq!(
        home.report(&[]).loud(),
        [
            "credential-hidden h.test",
            "mapping-hidden h.test",
            "mapping-hidden pip.test"
        ]
    );
}

#[test]
fn npms_builtin_config_relocates_the_global_npmrc_as_under_homebrew() {
    let mut home = home(&[
        ("~/brew/lib/node_modules/npm/bin/npm-cli.js", ""),
        (
            "~/brew/lib/node_modules/npm/npmrc",
            "prefix = <HOME>/brew\n",
        ),
        ("~/brew/Cellar/node/26/bin/node", ""),
        ("~/brew/etc/npmrc", NPMRC),
    ]);
    home.link("~/brew/bin/npm", "../lib/node_modules/npm/bin/npm-cli.js")
        .link("~/brew/bin/node", "../Cellar/node/26/bin/node")
        .set("PATH", "<HOME>/brew/bin");
    assert_eq!(home.report(&[]).loud(), ["mapping-hidden h.test"]);
    home.file("~/.npmrc", "prefix=~/elsewhere\n");
    assert_eq!(home.report(&[]).loud(), [""; 0]);
}

#[test]
fn a_manifest_or_a_lock_file_names_the_host_of_a_hidden_login() {
    for file in [
        (
            "requirements/dev.txt",
            "--extra-index-url=https://h.test/simple\n",
        ),
        ("requirements.txt", "a @ https://h.test/a-1.whl\n"),
        ("requirements.txt", "-e git+https://h.test/a.git@v1#egg=a\n"),
        ("Pipfile", "[[source]]\nurl = \"https://h.test/simple\"\n"),
        (
            "uv.lock",
            "source = { registry = \"https://h.test/simple\" }\n",
        ),
        (
            "poetry.lock",
            "[package.source]\ntype = \"git\"\nurl = \"https://h.test/a\"\n",
        ),
        (
            "Cargo.toml",
            "[dependencies]\na = { git = \"https://h.test/a\" }\n",
        ),
        ("Gemfile", "gem 'a', git: 'https://h.test/a'\n"),
        ("environment.yml", "channels:\n  - https://h.test/main\n"),
        (
            "package.json",
            r#"{"devDependencies": {"a": "git+https://h.test/a"}}"#,
        ),
    ] {
        assert_eq!(
            home(&[file, NETRC]).report(&[]).loud(),
            ["credential-hidden h.test"],
            "{file:?}"
        );
    }
}

#[test]
fn a_password_in_a_manifest_leaks() {
    for file in [
        (
            "environment.yml",
            "channels:\n  - https://h.test/t/SECRETone/main\n",
        ),
        (
            "environment.yml",
            "dependencies:\n- pip:\n  - -i https://ada:SECRETone@h.test/\n",
        ),
        ("Gemfile", "source \"https://ada:SECRETone@h.test/\"\n"),
        (
            "Pipfile",
            "[[source]]\nurl = \"https://SECRETone@h.test/simple\"\n",
        ),
        (
            "yarn.lock",
            "a@1:\n  resolved \"https://ada:SECRETone@h.test/a.tgz\"\n",
        ),
        (
            "build.gradle.kts",
            "repositories { maven(\"https://h.test/\") { credentials { password = \"SECRETone\" } } }",
        ),
    ] {
        let home = home(&[file]);
        assert_eq!(
            home.report(&[]).loud(),
            ["credential-exposed h.test"],
            "{file:?}"
        );
        home.run(&["-v"]).never_says("SECRET");
    }
}

#[test]
fn unrelated_urls_and_placeholders_are_not_reported() {
    let maven = |password: &str| {
        maven_settings(&format!(
            "<servers><server><id>a</id><password>{password}</password></server></servers>"
        ))
    };
    for file in [
        (
            "package.json",
            r#"{"repository": {"url": "git+https://h.test/a.git"}, "homepage": "https://h.test/"}"#,
        ),
        (
            "package-lock.json",
            "{\"funding\": {\n\"url\": \"https://h.test/\"\n}}",
        ),
        (
            "pyproject.toml",
            "[project.urls]\nSource = 'https://h.test/a.git'\n",
        ),
        (
            "Cargo.lock",
            "source = \"registry+https://github.com/rust-lang/crates.io-index\"\n",
        ),
        (
            "Gemfile",
            "source \"https://#{ENV['LOGIN']}@rubygems.org\"\n",
        ),
        (
            "requirements.txt",
            "-i https://ada:${PASSWORD}@pypi.org/simple\n# -i https://h.test/\n",
        ),
        (
            "build.gradle",
            "publishing { repositories { maven { url 'https://h.test/' } } }\nsigning { keyPassword 'android' }",
        ),
        ("settings.xml", &maven(r"\${env.PASSWORD}")),
        ("settings.xml", &maven("${repo.password}")),
        (
            "~/.gradle/init.gradle",
            "buildScan { server = 'https://h.test' }\n",
        ),
        (
            "~/.cargo/config.toml",
            "[source.unused]\nregistry = 'https://h.test/'\n",
        ),
    ] {
        let mut home = home(&[file, NETRC]);
        home.profile("workdir: {access: readwrite}\nnetwork: {mode: blocked}\n");
        assert_eq!(home.report(&[]).loud(), NONE, "{file:?}");
    }
}

#[test]
fn a_huge_lock_file_causes_no_warning() {
    let lock = "  resolved \"https://registry.yarnpkg.com/a/-/a-1.tgz\"\n".repeat(400_000);
    assert_eq!(home(&[("yarn.lock", &lock)]).report(&[]).loud(), NONE);
}

#[test]
fn no_404_is_predicted_for_a_hidden_mirror_of_the_public_registry() {
    let config =
        "[source.crates-io]\nreplace-with = 'a'\n[source.a]\nregistry = 'sparse+https://h.test/'\n";
    home(&[("~/.cargo/config.toml", config)])
        .run(&[])
        .says("mapping-hidden")
        .never_says("404");
}

#[test]
fn the_master_password_is_a_login_where_a_password_is_encrypted() {
    let server = "<servers><server><id>co</id><password>{abc=}</password></server></servers>";
    let mut home = home(&[
        (
            "~/.m2/settings.xml",
            &maven_settings(&[server, MAVEN_MIRROR].concat()),
        ),
        (
            "~/.m2/settings-security.xml",
            "<settingsSecurity><master>{SECRETone=}</master></settingsSecurity>",
        ),
    ]);
    home.profile(&reading("~/.m2/settings.xml"));
    assert_eq!(home.report(&[]).loud(), ["credential-hidden m.test"]);
    home.profile(&reading("~/.m2"));
    assert_eq!(home.report(&[]).loud(), ["credential-exposed m.test"]);
}

#[test]
fn settings_that_accompany_a_registry_are_projected_unless_they_hold_a_login() {
    let berry = "networkSettings:\n  '*.h.test': {enableNetwork: false}\n";
    for (file, text, kept) in [
        (
            "~/.npmrc",
            "disturl=https://h.test/node\n",
            "disturl=https://h.test/node",
        ),
        (
            "~/.npmrc",
            "electron_mirror=https://h.test/e/\n",
            "electron_mirror=https://h.test/e/",
        ),
        (
            "~/.bunfig.toml",
            "[install.security]\nscanner = '@a/scan'\n",
            "[install]\nsecurity.scanner = \"@a/scan\"",
        ),
        (
            "~/.yarnrc.yml",
            berry,
            "\"*.h.test\":\n    enableNetwork: false",
        ),
    ] {
        let home = home(&[(file, text)]);
        home.project(&[]).exits(0);
        assert!(home.projection().contains(kept), "{}", home.projection());
    }
    let cargo = home(&[("~/.cargo/config.toml", "[registry]\ndefault = 'a'\n")]);
    assert_eq!(
        cargo.projected(&[]).export("CARGO_REGISTRY_DEFAULT"),
        Some("a")
    );

    let with_login = home(&[(
        "~/.npmrc",
        "disturl=https://ada:SECRETone@h.test/\nsave-exact=true\n",
    )]);
    with_login.project(&[]).exits(0);
    assert!(!with_login.projection().contains("disturl"));
}

#[test]
fn a_readable_file_is_lost_if_the_file_that_refers_to_it_is_hidden() {
    let mut home = home(&[("~/.npmrc", "prefix=~/node\n"), ("~/node/etc/npmrc", NPMRC)]);
    home.profile(&reading("~/node"))
        .run(&[])
        .exits(1)
        .says("the path to it is set in ~/.npmrc");
    assert_eq!(home.projected(&[]).loud(), NONE);
    assert!(home.projection().contains(NPMRC));
}

#[test]
fn a_pom_repository_behind_the_users_mirror_need_not_be_reachable() {
    let pom = "<project><repositories><repository><id>a</id><url>https://h.test/</url></repository></repositories></project>";
    let mut home = home(&[("pom.xml", pom)]);
    home.profile(&PROFILE.replace("mode: open", "mode: filtered, allow_domain: [m.test]"));
    assert_eq!(home.projected(&[]).loud(), ["host-blocked h.test"]);
    home.file("~/.m2/settings.xml", &maven_settings(MAVEN_MIRROR));
    assert_eq!(home.projected(&[]).loud(), NONE);
}

#[test]
fn repositories_are_found_in_each_gradle_script_syntax() {
    for script in [
        "repositories { maven { url = uri(\n  'https://h.test/'\n) } }",
        "val base = \"https://h.test\"\nrepositories.maven(url = base + \"/all\")",
        "allprojects { repositories.all { it.url = 'https://h.test/' } }",
        "allprojects { repositories { maven { url \"https://h.test/${System.getenv('A')}\" } } }",
    ] {
        let home = home(&[("~/.gradle/init.gradle", script)]);
        assert_eq!(
            home.report(&[]).loud(),
            ["mapping-hidden h.test"],
            "{script}"
        );
    }
}

#[test]
fn requirements_includes_are_followed_only_inside_the_project() {
    let index = "-i https://ada:SECRETone@h.test/simple\n";
    let mut home = home(&[
        ("requirements.txt", "-r deps/a.in\n"),
        ("deps/a.in", index),
        ("~/a.in", index),
    ]);
    assert_eq!(home.report(&[]).loud(), ["credential-exposed h.test"]);
    home.file("~/work/app/requirements.txt", "-r ../../a.in\n");
    assert_eq!(home.report(&[]).loud(), NONE);
}

#[test]
fn maven_4_finds_its_own_properties_from_the_projected_folder() {
    let home = home(&[(
        "~/.m2/settings.xml",
        &super::maven_settings(super::MAVEN_MIRROR),
    )]);
    home.project(&[]).says("-Dmaven.conf=");
    let properties = home.read("~/.cache/rp/maven/maven-system.properties");
    assert!(properties.contains("${maven.home}/conf/maven-system.properties"));
}
