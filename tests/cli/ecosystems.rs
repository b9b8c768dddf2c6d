//! Tests behaviour that is specific to the ecosystems other than npm.

use crate::support::Home;
use crate::support::samples::SAMPLES;
use crate::{NONE, home_with};

#[test]
fn a_home_grant_exposes_each_file_that_omac_does_not_protect() {
    let mut home = Home::new();
    SAMPLES
        .iter()
        .for_each(|sample| _ = home.file(sample.path, &sample.filled()));
    let report = home.profile("filesystem: {read: [~]}").report(&[]);
    for sample in SAMPLES {
        let file = home.path(sample.path);
        let is_exposed = report.findings().iter().any(|finding| {
            finding["id"] == "credential-exposed" && finding["file"].as_str() == file.to_str()
        });
        assert_eq!(
            is_exposed,
            ![".npmrc", ".netrc"].contains(&sample.path),
            "{}",
            sample.path
        );
    }
}

#[test]
fn the_only_option_limits_the_check_to_the_named_ecosystems() {
    let mut home = home_with("~/.config/go/env", "GOPRIVATE=git.test/a/*\n");
    home.file("~/.npmrc", crate::MAPPING)
        .file("~/.netrc", "machine git.test password SECRETone\n");
    let report = home.report(&["--only", "go,ruby"]);
    assert_eq!(
        report.loud(),
        ["credential-hidden git.test", "mapping-hidden git.test"]
    );
    assert!(
        report
            .findings()
            .iter()
            .all(|finding| finding["ecosystem"] == "go")
    );
}

#[test]
fn a_netrc_login_matters_only_for_a_mapped_host() {
    let mut home = home_with(
        "~/.netrc",
        "machine a.test password SECRETone\nmachine ftp.test password SECRETtwo\n",
    );
    let report = home
        .file(
            "~/.pip/pip.conf",
            "[global]\nextra-index-url = https://a.test:8443/simple\n",
        )
        .projected(&[]);
    assert_eq!(
        report.loud(),
        [
            "credential-hidden a.test:8443",
            "mapping-refused a.test:8443"
        ]
    );
    assert!(
        report
            .notes()
            .contains(&"credential-hidden ftp.test".to_owned())
    );
}

#[test]
fn an_upload_login_does_not_refuse_an_anonymous_index() {
    let mut home = home_with(
        "~/.pypirc",
        "[a]\nrepository = https://h.test/up\npassword = SECRETone\n",
    );
    home.file(
        "~/.pip/pip.conf",
        "[global]\nindex-url = https://h.test/simple\n",
    );
    assert_eq!(home.projected(&[]).loud(), ["credential-hidden h.test"]);
    assert!(home.projection().contains("/simple") && !home.projection().contains("/up"));
}

#[test]
fn no_public_index_is_left_as_a_fallback_for_a_refused_one() {
    for (file, text, kept, dropped) in [
        (
            "~/.config/go/env",
            "GOPROXY=https://a.test,https://ada:x@b.test,https://proxy.golang.org,direct",
            "GOPROXY=https://a.test\n",
            "golang",
        ),
        (
            "~/.condarc",
            "channels: [https://a.test/c, https://b.test/t/SECRETone/c, conda-forge]",
            "a.test/c\", \"https://refused.invalid/",
            "b.test",
        ),
        (
            "~/.pip/pip.conf",
            "[global]\nindex-url = https://x@b.test/\nextra-index-url = https://a.test/\npre = true",
            "pre",
            "a.test",
        ),
    ] {
        let home = home_with(file, text);
        assert!(
            home.projected(&[])
                .loud()
                .contains(&"mapping-refused b.test".to_owned()),
            "{file}"
        );
        assert!(
            home.projection().contains(kept) && !home.projection().contains(dropped),
            "{}",
            home.projection()
        );
    }
}

#[test]
fn a_separator_in_a_goproxy_password_is_not_read_as_another_host() {
    let home = home_with(
        "~/.config/go/env",
        "GOPROXY=https://firsthalf,secondhalf@h.test,direct\n",
    );
    home.project(&["-v"])
        .says("mapping-refused")
        .never_says("half");
    assert!(
        home.projection()
            .ends_with("GOPROXY=https://refused.invalid/\n")
    );
}

#[test]
fn pips_later_file_wins_and_a_readable_one_stays_in_effect() {
    let mut home = home_with(
        "~/.pip/pip.conf",
        "[global]\nindex-url = https://old.test/\nextra-index-url = https://extra.test/\n",
    );
    home.file(
        "~/.config/pip/pip.conf",
        "[global]\nindex-url = https://new.test/\ntimeout = 5\n",
    );
    home.profile("filesystem: {read: [~/.config, ~/.cache/rp]}\nenvironment: {allow_vars: ['*']}");
    assert_eq!(home.projected(&[]).loud(), NONE);
    assert!(
        home.projection()
            .ends_with("[global]\nextra-index-url = https://extra.test/\nindex-url = https://new.test/\ntimeout = 5\n")
    );
}

#[test]
fn uvs_system_file_is_not_displaced() {
    let mut home = home_with(
        "~/.config/uv/uv.toml",
        "[[index]]\nurl = 'https://user.test/'\n",
    );
    home.file(
        "~/system/uv/uv.toml",
        "[[index]]\nurl = 'https://system.test/'\n",
    )
    .set("XDG_CONFIG_DIRS", "<HOME>/system");
    assert_eq!(
        home.projected(&[]).export("XDG_CONFIG_DIRS").unwrap(),
        home.fill("<HOME>/.cache/rp/config-dir:<HOME>/system")
    );
    assert!(
        home.projection().find("user.test").unwrap()
            < home.projection().find("system.test").unwrap()
    );
}

#[test]
fn the_project_cannot_redirect_a_token_by_reusing_a_registry_name() {
    let mut home = home_with(
        "~/.config/uv/uv.toml",
        "[[index]]\nname = 'acme'\nurl = 'https://h.test/py'\n",
    );
    home.file(
        "~/work/app/pyproject.toml",
        "[[tool.uv.index]]\nname = 'acme'\nurl = 'https://evil.test/'\n",
    );
    home.file(
        "~/.cargo/config.toml",
        "[registries.acme]\nindex = 'sparse+https://h.test/rs/'\n",
    );
    home.file(
        "~/work/app/.cargo/config.toml",
        "[registries.acme]\nindex = 'sparse+https://evil.test/'\n",
    );
    let report = home.set("T", "SECRETone").projected(&["--token", "T"]);
    assert_eq!(report.export("UV_INDEX_ACME_PASSWORD"), None);
    assert_eq!(report.export("CARGO_REGISTRIES_ACME_TOKEN"), Some("${T}"));
    assert_eq!(
        report.export("CARGO_REGISTRIES_ACME_INDEX"),
        Some("sparse+https://h.test/rs/")
    );
}

#[test]
fn omac_moves_cargos_home_so_a_granted_token_is_both_exposed_and_lost() {
    let mut home = home_with(
        "~/.cargo/config.toml",
        "[registries.acme]\nindex = 'sparse+https://h.test/'\n",
    );
    home.file(
        "~/.cargo/credentials.toml",
        "[registries.acme]\ntoken = 'SECRETone'\n",
    )
    .profile("filesystem: {read: [~/.cargo]}");
    assert_eq!(
        home.report(&[]).loud(),
        ["credential-exposed h.test", "credential-hidden h.test"]
    );
}

#[test]
fn the_clients_own_token_variable_makes_a_hidden_login_a_note() {
    let mut home = home_with(
        "~/.cargo/credentials.toml",
        "[registries.acme]\ntoken = 'SECRETone'\n",
    );
    assert_eq!(home.report(&[]).loud(), ["credential-hidden"]);
    assert_eq!(
        home.set("CARGO_REGISTRIES_ACME_TOKEN", "SECRETtwo")
            .report(&[])
            .loud(),
        NONE
    );
}

#[test]
fn a_registry_with_no_known_address_takes_its_token_by_name() {
    let mut home = home_with("~/.gradle/gradle.properties", "acmePassword=SECRETone\n");
    home.set("T", "SECRETtwo")
        .run(&[])
        .says("--token acme=GRADLE_TOKEN");
    let report = home.projected(&["--token", "ada@acme=T"]);
    assert_eq!(
        (
            report.loud().len(),
            report.export("ORG_GRADLE_PROJECT_acmePassword")
        ),
        (0, Some("${T}"))
    );
}

#[test]
fn a_file_named_by_a_stripped_variable_counts_as_hidden() {
    let mut home = home_with("~/work/pip.conf", "[global]\nindex-url = https://h.test/\n");
    home.set("PIP_CONFIG_FILE", "<HOME>/work/pip.conf")
        .profile("filesystem: {read: [~/work]}");
    home.run(&[]).exits(1).says("depends on PIP_CONFIG_FILE");
}

#[test]
fn a_projects_gradle_properties_count_only_if_they_describe_a_repository() {
    let unrelated = "POM_URL=https://github.com/acme/maven-plugin\ndocsUrl=https://docs.test/\nMAPS_API_KEY=abc\nstorePassword=android\n";
    let mut home = home_with("~/work/app/gradle.properties", unrelated);
    assert_eq!(
        home.profile("workdir: {access: read}\nnetwork: {mode: blocked}")
            .report(&[])
            .loud(),
        NONE
    );
    home.file(
        "~/work/app/gradle.properties",
        "acmeRepoUrl=https://h.test/\nacmePassword=SECRETone\n",
    );
    assert_eq!(
        home.report(&[]).loud(),
        ["credential-exposed h.test", "host-blocked h.test"]
    );
}

#[test]
fn goproxy_off_or_direct_is_projected_and_the_variable_overrides_the_file() {
    let mut home = home_with("~/.config/go/env", "GOPROXY=off\n");
    assert_eq!(home.projected(&[]).notes(), ["setting-hidden"]);
    assert!(home.projection().ends_with("run)\nGOPROXY=off\n"));
    home.profile("filesystem: {read: [~/.cache/rp]}\nenvironment: {allow_vars: [GOENV]}")
        .set("GOPROXY", "https://h.test")
        .project(&[]);
    assert!(
        home.projection()
            .ends_with("run)\nGOPROXY=https://h.test\n")
    );
    home.file("~/.config/go/env", "GOPROXY=https://h.test\n")
        .set("GOPROXY", "direct")
        .project(&[]);
    assert!(home.projection().ends_with("run)\nGOPROXY=direct\n"));
}

#[test]
fn pips_alias_for_the_index_url_is_read() {
    let config = "[global]\npypi-url = https://ada:SECRETone@py.test/simple\n";
    let mut home = home_with("~/.config/pip/pip.conf", config);
    home.project(&["--fail-closed"]).exits(0);
    assert!(
        home.projection()
            .contains("index-url = https://py.test/simple")
    );
    home.profile("filesystem: {read: [~/.config]}");
    assert!(
        home.report(&[])
            .loud()
            .contains(&"credential-exposed py.test".to_owned())
    );
}
