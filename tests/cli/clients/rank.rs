//! Tests that a projection never changes which registry or setting takes precedence. `tests/real`
//! checks the same against the real clients.

use super::home;
use crate::NONE;

#[test]
fn no_exported_variable_overrides_a_project_setting() {
    let poetry = "[solver]\nmin-release-age = 1\n";
    let repository = "[repositories.a]\nurl = 'https://h.test/'\n";
    for (users, projects, variable) in [
        (
            ("~/.config/pnpm/config.yaml", "trustPolicy: off\n"),
            ("~/work/pnpm-workspace.yaml", "trustPolicy: no-downgrade\n"),
            "PNPM_CONFIG_TRUST_POLICY",
        ),
        (
            ("~/.yarnrc", "ignore-scripts true\n"),
            (".yarnrc", "ignore-scripts false\n"),
            "YARN_IGNORE_SCRIPTS",
        ),
        (
            ("~/.cargo/config.toml", "net.offline = false\n"),
            (".cargo/config.toml", "net.offline = true\n"),
            "CARGO_NET_OFFLINE",
        ),
        (
            ("~/.config/pypoetry/config.toml", poetry),
            ("poetry.toml", poetry),
            "POETRY_SOLVER_MIN_RELEASE_AGE",
        ),
        (
            ("~/.config/pypoetry/config.toml", repository),
            ("poetry.toml", repository),
            "POETRY_REPOSITORIES_A_URL",
        ),
    ] {
        assert!(
            home(&[users]).projected(&[]).export(variable).is_some(),
            "{variable}"
        );
        assert_eq!(
            home(&[users, projects]).projected(&[]).export(variable),
            None
        );
    }
}

#[test]
fn yarn_and_pnpm_config_files_do_not_affect_npm() {
    for file in [
        ("~/.yarnrc", "registry \"https://h.test/\"\n"),
        ("~/.config/pnpm/rc", "registry=https://h.test/\n"),
    ] {
        let home = home(&[file, ("package-lock.json", "{}")]);
        let report = home.projected(&[]);
        assert_eq!(report.loud(), NONE);
        assert_eq!(report.notes(), ["mapping-hidden h.test"]);
        assert_eq!(report.export("NPM_CONFIG_USERCONFIG"), None);
    }
}

#[test]
fn no_public_conda_channel_overrides_the_active_environments_private_one() {
    for (environments, keeps_public) in [("https://env.test/a", false), ("bioconda", true)] {
        let mut home = home(&[
            ("~/.condarc", "channels: [conda-forge, https://h.test/a]\n"),
            ("env/.condarc", &format!("channels: [{environments}]\n")),
        ]);
        let report = home
            .set("CONDA_PREFIX", "<HOME>/work/app/env")
            .projected(&[]);
        assert!(report.export("CONDARC").is_some() && home.projection().contains("h.test"));
        assert_eq!(home.projection().contains("conda-forge"), keeps_public);
    }
}

#[test]
fn pnpms_own_config_still_outranks_the_projects_npmrc() {
    let home = home(&[
        ("~/.config/pnpm/config.yaml", "registry: https://h.test/\n"),
        ("pnpm-lock.yaml", ""),
        (".npmrc", "registry=https://b.test/\n"),
    ]);
    assert_eq!(home.projected(&[]).loud(), NONE);
    assert!(
        home.read("~/.cache/rp/bin/pnpm")
            .contains("--config.registry=https://h.test/")
    );
}

#[test]
fn a_token_for_the_users_index_does_not_outrank_the_venvs() {
    let home = home(&[
        (
            "~/.config/pip/pip.conf",
            "[global]\nindex-url = https://SECRETone@h.test/simple\n",
        ),
        (
            ".venv/pip.conf",
            "[global]\nindex-url = https://b.test/simple\n",
        ),
    ]);
    assert_eq!(
        home.projected(&["--token", "T"]).export("PIP_INDEX_URL"),
        None
    );
}

#[test]
fn a_stripped_variable_that_keeps_installs_safe_is_reported() {
    for (variable, value) in [
        ("CARGO_NET_OFFLINE", "true"),
        ("YARN_IGNORE_SCRIPTS", "true"),
        ("YARN_ENABLE_SCRIPTS", "false"),
        ("POETRY_SOLVER_MIN_RELEASE_AGE", "7"),
        ("PNPM_CONFIG_IGNORE_SCRIPTS", "true"),
    ] {
        let mut home = home(&[]);
        home.set(variable, value)
            .profile("filesystem: {read: [~/.cache/rp]}");
        assert_eq!(
            home.projected(&[]).finding("export-blocked")["variable"],
            variable
        );
    }
}

#[test]
fn nuget_gets_the_users_sources_at_lower_precedence_than_the_projects() {
    let config = |key: &str, url: &str| {
        format!(
            r#"<configuration><packageSources><add key="{key}" value="{url}"/></packageSources></configuration>"#
        )
    };
    let disabled = r#"<add key="nuget.org" value="true" />"#;
    for (users, projects, written, disables_default) in [
        ("a", "b", r#"key="a""#, true),
        ("a", "nuget.org", r#"key="a""#, false),
        ("nuget.org", "b", r#"key="nuget.org-mirror""#, true),
    ] {
        let home = home(&[
            (
                "~/.nuget/NuGet/NuGet.Config",
                &config(users, "https://h.test/"),
            ),
            ("a.sln", ""),
            (
                "src/a/nuget.config",
                &config(projects, "https://api.nuget.org/v3/index.json"),
            ),
        ]);
        let report = home.projected(&[]);
        assert_eq!(report.loud(), NONE);
        assert_eq!(report.export("RestoreConfigFile"), None);
        assert!(report.export("NUGET_COMMON_APPLICATION_DATA").is_some());
        assert!(home.projection().contains(written));
        assert_eq!(home.projection().contains(disabled), disables_default);
    }
}

#[test]
fn bun_without_a_wrapper_still_gets_the_scopes_of_a_hidden_bunfig() {
    let bunfig = (
        "~/.bunfig.toml",
        "[install.scopes]\nacme = 'https://h.test/'\n",
    );
    for (programs, is_moved) in [
        (&[][..], true),
        (&["bun"], false),
        (&["bun", "opencode"], true),
    ] {
        let mut home = home(&[bunfig]);
        for program in programs {
            home.file(&format!("~/bin/{program}"), "");
        }
        let report = home.set("PATH", "<HOME>/bin").projected(&[]);
        assert_eq!(
            report.export("XDG_CONFIG_HOME").is_some(),
            is_moved,
            "{programs:?}"
        );
    }
}
