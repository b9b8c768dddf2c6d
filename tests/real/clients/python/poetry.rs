//! Tests that Poetry gets its login in the sandbox. Poetry installs only from the project's sources, so the
//! login is all that it can lose.

use super::{forward_awkward_token, stage};
use crate::rig::stage::Stage;

const PYPROJECT: &str = "[tool.poetry]\npackage-mode = false\n\
    [tool.poetry.dependencies]\npython = '^3.12'\nwidget = '1.0.0'\n\
    [[tool.poetry.source]]\nname = 'acme-x'\nurl = '<URL>/simple/'\n";

fn project() -> Stage {
    let mut stage = stage();
    stage
        .file("~/work/app/pyproject.toml", PYPROJECT)
        .set("POETRY_KEYRING_ENABLED", "false");
    stage
}

#[test]
fn a_hidden_login_gives_401_until_a_token_is_forwarded() {
    let mut stage = project();
    stage.file(
        "~/.config/pypoetry/auth.toml",
        "[http-basic.acme-x]\nusername = 'ada'\npassword = '<TOKEN>'\n",
    );
    stage.outside("python -m venv --without-pip .venv").exits(0);
    forward_awkward_token(&mut stage);
    let script = "poetry install && .venv/bin/python -m widget";
    stage.bare(script).fails();
    assert!(stage.private.answered(401));
    stage.after_eval(script).exits(0).says("from private");
    assert!(stage.report().loud().is_empty());
}

#[test]
fn a_repository_for_uploads_is_known_by_name_again() {
    let mut stage = stage();
    stage
        .file(
            "~/work/app/pyproject.toml",
            "[project]\nname = 'app'\nversion = '1'\n",
        )
        .file("~/work/app/app.py", "");
    stage.file(
        "~/.config/pypoetry/config.toml",
        "[repositories.acme-x]\nurl = '<URL>/upload/'\n",
    );
    stage.file(
        "~/.config/pypoetry/auth.toml",
        "[pypi-token]\nacme-x = '<TOKEN>'\n",
    );
    stage
        .set("POETRY_KEYRING_ENABLED", "false")
        .set("POETRY_VIRTUALENVS_CREATE", "false")
        .forward_token();
    stage.private.serve("/upload/", "");
    stage.outside("poetry build --format wheel").exits(0);
    stage
        .bare("poetry publish --repository acme-x")
        .fails()
        .says("not defined");
    stage
        .after_eval("poetry publish --repository acme-x")
        .exits(0);
    assert!(stage.private.answered(200));
}

#[test]
fn a_project_that_takes_the_name_gets_no_token() {
    let taken = PYPROJECT.replace("<URL>", "<PUBLIC>");
    let escaped = taken.replace("[[tool.poetry.", r#"[[tool."\u0070oetry"."#);
    for (file, text) in [
        ("~/work/app/pyproject.toml", &taken),
        ("~/work/app/pyproject.toml", &escaped),
        (
            "~/work/app/pyproject.toml",
            &taken.replace("acme-x", "ACME.X"),
        ),
        ("~/work/pyproject.toml", &taken),
    ] {
        let mut stage = stage();
        stage
            .in_checkout()
            .file(file, text)
            .set("POETRY_KEYRING_ENABLED", "false");
        stage
            .set("POETRY_VIRTUALENVS_CREATE", "false")
            .public
            .require("nothing that is sent");
        stage.file(
            "~/.config/pypoetry/config.toml",
            "[repositories.acme-x]\nurl = '<URL>/simple/'\n",
        );
        stage.file(
            "~/.config/pypoetry/auth.toml",
            "[http-basic.acme-x]\nusername = 'ada'\npassword = '<TOKEN>'\n",
        );
        stage.forward_token().after_eval("poetry lock").fails();
        assert!(stage.public.answered(401), "{text}");
    }
}
