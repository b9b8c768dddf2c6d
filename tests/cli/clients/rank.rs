//! A projection never changes which registry or setting wins. `tests/real` holds it to the clients.

use super::home;
use crate::NONE;

#[test]
fn no_variable_outranks_what_the_project_sets() {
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
fn a_file_of_one_client_does_not_move_another() {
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
fn where_no_redirect_keeps_the_order_the_client_is_unreached() {
    let nuget = |key: &str| {
        format!(
            r#"<configuration><packageSources><add key="{key}" value="https://h.test/"/></packageSources></configuration>"#
        )
    };
    let channels = "channels: [https://h.test/a]\n";
    let (users_nuget, projects_nuget) = (nuget("a"), nuget("b"));
    for (files, variable) in [
        (
            [
                ("~/.nuget/NuGet/NuGet.Config", &*users_nuget),
                ("a.sln", ""),
                ("src/a/nuget.config", &projects_nuget),
            ],
            "RestoreConfigFile",
        ),
        (
            [
                ("~/.condarc", channels),
                ("environment.yml", ""),
                ("env/.condarc", channels),
            ],
            "CONDARC",
        ),
        (
            [
                ("~/.config/pnpm/config.yaml", "registry: https://h.test/\n"),
                ("pnpm-lock.yaml", ""),
                (".npmrc", "registry=https://b.test/\n"),
            ],
            "PNPM_CONFIG_REGISTRY",
        ),
    ] {
        let report = home(&files)
            .set("CONDA_PREFIX", "<HOME>/work/app/env")
            .projected(&[]);
        assert_eq!(report.loud(), ["client-unreached h.test"], "{variable}");
        assert_eq!(report.export(variable), None);
    }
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
fn a_stripped_variable_that_keeps_installs_safe_is_asked_for() {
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
