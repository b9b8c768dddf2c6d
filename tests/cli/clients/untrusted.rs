//! Tests that a project's files can neither attract a token nor influence a suggested fix.

use super::{MAVEN_MIRROR, home, maven_settings};

/// Cases of (user file, its text, project file, its text). The user file maps the registry name
/// `co` to `https://h.test`, and the project file maps the same name to `{url}`.
const NAMED: [(&str, &str, &str, &str); 4] = [
    (
        "~/.config/pypoetry/config.toml",
        "[repositories.co]\nurl = 'https://h.test/'\n",
        "~/work/pyproject.toml",
        "[[tool.poetry.source]]\nname = 'CO'\nurl = '{url}'\n",
    ),
    (
        "~/.config/uv/uv.toml",
        "[[index]]\nname = 'co'\nurl = 'https://h.test/'\n",
        "~/work/uv.toml",
        "[[index]]\nname = 'CO'\nurl = '{url}'\n",
    ),
    (
        "~/.gradle/gradle.properties",
        "coUrl=https://h.test/\n",
        "~/work/settings.gradle",
        "maven { name 'co'; url '{url}' }\n",
    ),
    (
        "~/.nuget/NuGet/NuGet.Config",
        r#"<configuration><packageSources><add key="co" value="https://h.test/"/></packageSources></configuration>"#,
        "~/work/nuget.config",
        r#"<configuration><packageSources><add key="CO" value="{url}"/></packageSources></configuration>"#,
    ),
];

#[test]
fn a_named_registry_gets_no_token_if_the_project_redirects_it() {
    for (users_file, users_text, projects_file, template) in NAMED {
        let has_token = |text: &str| {
            let report = home(&[(users_file, users_text), (projects_file, text)])
                .projected(&["--token", "h.test=T"]);
            let mut exports = report.0["exports"].as_object().unwrap().iter();
            exports.any(|(name, value)| {
                name.to_uppercase().contains("_CO") && value.to_string().contains("${T}")
            })
        };
        assert!(
            has_token(&template.replace("{url}", "https://h.test/more")),
            "{users_file}"
        );
        for url in [
            "https://b.test/",
            "http://h.test/",
            "https://h.test:8443/",
            "https://h.test/?a=b",
        ] {
            assert!(
                !has_token(&template.replace("{url}", url)),
                "{users_file} {url}"
            );
        }
        assert!(
            !has_token(&"{[<".repeat(200)),
            "{users_file}, beside a broken file"
        );
    }
}

#[test]
fn a_name_that_case_folds_to_a_registry_name_counts_as_that_name() {
    let exports_beside = |name: &str| {
        let source = format!("[[tool.poetry.source]]\nname = '{name}'\nurl = 'https://b.test/'\n");
        let config = "[repositories.s]\nurl = 'https://h.test/'\n";
        home(&[
            ("~/.config/pypoetry/config.toml", config),
            ("pyproject.toml", &source),
        ])
        .project(&["--token", "T"])
    };
    exports_beside("other").says("POETRY_HTTP_BASIC_S_PASSWORD");
    exports_beside("ſ").never_says("PASSWORD");
}

#[test]
fn a_token_is_withheld_if_the_project_downgrades_its_host_to_http() {
    let berry = |url: &str| format!("npmScopes:\n  a:\n    npmRegistryServer: {url}\n");
    let (users_berry, projects_berry) = (berry("https://npm.h.test"), berry("http://npm.h.test"));
    let npmrc = (
        "~/.npmrc",
        "@a:registry=https://npm.h.test/\n//npm.h.test/:_authToken=SECRETone\n",
    );
    let downgrade = "@a:registry=http://npm.h.test/\n";
    // The scan removes a host that equals one of the project's secrets, and gives up on a huge file.
    let sealed = format!("{downgrade}//x.test/:_authToken=npm.h.test\n");
    let sealed_berry = format!("{projects_berry}npmAuthToken: npm.h.test\n");
    let huge = format!("{}{downgrade}", "# padding\n".repeat(2_000_000));
    for (users, projects) in [
        (npmrc, (".npmrc", downgrade)),
        (npmrc, (".npmrc", &*sealed)),
        (
            npmrc,
            (".npmrc", &*sealed.replacen("npm.h", "npm\u{3002}h", 1)),
        ),
        (npmrc, (".npmrc", &*huge)),
        (
            ("~/.yarnrc.yml", &*users_berry),
            (".yarnrc.yml", &*sealed_berry),
        ),
        (
            ("~/.bundle/config", "BUNDLE_H__TEST: SECRETone\n"),
            ("Gemfile", "source 'http://h.test/?a=b'\n"),
        ),
        (
            ("~/.yarnrc.yml", &*users_berry),
            (".yarnrc.yml", &*projects_berry),
        ),
        (
            ("~/.bundle/config", "BUNDLE_H__TEST: SECRETone\n"),
            ("Gemfile", "source 'http://h.test'\n"),
        ),
    ] {
        let has_token = |files: &[(&str, &str)]| {
            let home = home(files);
            let code = home.project(&["--token", "T"]).stdout;
            code.contains("$T") || home.projection().contains("${T")
        };
        assert!(
            has_token(&[users]) && !has_token(&[users, projects]),
            "{users:?} {:.80}",
            projects.1
        );
    }
}

#[test]
fn a_syntax_error_in_another_clients_file_does_not_cost_npm_its_token() {
    let npmrc = "@a:registry=https://h.test/\n//h.test/:_authToken=SECRETone\n";
    let home = home(&[("~/.npmrc", npmrc), ("bunfig.toml", "[[[")]);
    home.project(&["--token", "T"]).says("config-unreadable");
    assert!(home.projection().contains("_authToken=${T}"));
}

#[test]
fn a_token_reference_is_not_projected_for_a_host_that_only_the_project_names() {
    let server = "<servers><server><id>co</id><password>${env.T}</password></server></servers>";
    let repository = "<repository><id>co</id><url>https://b.test/</url></repository>";
    let only_in_pom = format!("<project><repositories>{repository}</repositories></project>");
    let for_uploads =
        format!("<project><distributionManagement>{repository}</distributionManagement></project>");
    for (settings, pom) in [
        (server.to_owned(), only_in_pom),
        ([server, MAVEN_MIRROR].concat(), for_uploads),
    ] {
        let home = home(&[
            ("~/.m2/settings.xml", &maven_settings(&settings)),
            ("pom.xml", &pom),
        ]);
        home.project(&[])
            .says("credential-hidden")
            .never_says("b.test=");
        assert!(!home.projection().contains("env.T"));
    }
}

#[test]
fn a_file_that_the_project_points_at_is_never_granted_or_copied() {
    let hidden = maven_settings(MAVEN_MIRROR);
    for files in [
        [
            (".mvn/maven.config", "-s <HOME>/private/a\n"),
            ("~/private/a", &*hidden),
        ],
        [
            (".cargo/config.toml", "include = ['<HOME>/private/a']\n"),
            ("~/private/a", "[registries.a]\nindex = 'https://m.test/'\n"),
        ],
    ] {
        let home = home(&files);
        let report = home.projected(&[]);
        let fixes = report.finding("mapping-hidden")["fixes"].to_string();
        assert!(
            !fixes.contains("private/a") && !home.projection().contains("m.test"),
            "{fixes}"
        );
    }
}

#[test]
fn no_client_runs_code_from_a_folder_that_the_sandbox_can_write() {
    let berry = "npmScopes: {a: {npmRegistryServer: 'https://h.test'}}";
    for marker in ["deno.json", ".yarnrc.yml", "bun.lock"] {
        let mut home = home(&[
            ("~/.npmrc", "@a:registry=https://h.test/\n"),
            ("~/.yarnrc.yml", berry),
            (marker, "{}"),
        ]);
        let report = home
            .profile(&crate::support::PROFILE.replace("{read:", "{allow:"))
            .projected(&[]);
        assert!(
            report
                .loud()
                .contains(&"client-unreached h.test".to_owned()),
            "{marker}"
        );
        assert_eq!(
            (report.export("PATH"), report.export("YARN_PLUGINS")),
            (None, None)
        );
    }
}

#[test]
fn a_project_cannot_cause_unlimited_exports() {
    let index = |n| format!("[[index]]\nname = 'n{n}'\nurl = 'https://h.test/{n}'\n");
    let home = home(&[("uv.toml", &(0..500).map(index).collect::<String>())]);
    let code = home.project(&["--token", "h.test=T"]).stdout;
    assert_eq!(code.matches("_PASSWORD=").count(), 16);
}

#[test]
fn a_withheld_token_leaves_the_users_mapping_in_place() {
    let npmrc = (
        "~/.npmrc",
        "registry=https://h.test/\n//h.test/:_authToken=SECRETone\n",
    );
    let uv = (
        "~/.config/uv/uv.toml",
        "index-url = 'https://SECRETone@h.test/'\n",
    );
    for files in [
        [npmrc, (".npmrc", "@a:registry=http://h.test/\n")],
        [npmrc, (".npmrc", "@a:registry=https://h.test:8443/\n")],
        [uv, ("pyproject.toml", "[broken")],
    ] {
        let home = home(&files);
        home.project(&["--token", "T"])
            .says("credential-hidden")
            .never_says("$T")
            .never_says("mapping-refused");
        let projection = home.projection();
        assert!(
            projection.contains("https://h.test/") && !projection.contains("${T}"),
            "{projection}"
        );
    }
}

#[test]
fn a_file_that_the_project_includes_is_still_read_in_its_usual_role() {
    let taken = "[[tool.uv.index]]\nname = 'co'\nurl = 'https://b.test/'\n";
    let uv = home(&[
        (NAMED[1].0, NAMED[1].1),
        ("pyproject.toml", taken),
        ("requirements.txt", "-r pyproject.toml\n"),
    ]);
    uv.project(&["--token", "T"]).never_says("UV_INDEX_CO_");

    let cargo = home(&[
        (
            "~/.cargo/credentials.toml",
            "[registries.co]\ntoken = 'SECRETone'\n",
        ),
        (
            ".cargo/config.toml",
            "include = ['<HOME>/.cargo/credentials.toml']\n",
        ),
    ]);
    cargo
        .project(&["--token", "co=T"])
        .says("export CARGO_REGISTRIES_CO_TOKEN");

    let maven = home(&[
        ("~/.m2/settings.xml", &maven_settings(MAVEN_MIRROR)),
        (".mvn/maven.config", "-s <HOME>/.m2/settings.xml\n"),
    ]);
    maven.project(&[]).says("export MAVEN_OPTS");
}

#[test]
fn an_npmrc_in_the_project_cannot_put_a_variable_into_a_printed_path() {
    let mut home = home(&[(".npmrc", "globalconfig=${HOME}/${OTHER}\n")]);
    home.set("NPM_CONFIG_USERCONFIG", "<HOME>/work/app/.npmrc")
        .set("OTHER", "SECRETplain");
    home.run(&["-vv"])
        .says("~/.yarnrc")
        .never_says("SECRETplain");
    home.file("~/work/app/.npmrc", "globalconfig=${HOME}/global-npmrc\n");
    home.run(&["-vv"]).says("~/global-npmrc");
}
