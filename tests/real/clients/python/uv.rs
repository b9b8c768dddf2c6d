//! Tests that uv gets its indexes, settings and tokens in the sandbox.

use super::{forward_awkward_token, stage};
use crate::rig::python_index;
use crate::rig::stage::Stage;

const CONFIG: &str = "~/.config/uv/uv.toml";
const NAMED: &str = "[[index]]\nname = 'acme-x'\nurl = 'http://ada:<TOKEN>@<HOST>/simple/'\n";
const RUN: &str = "uv run python -m widget";
const PIP_INSTALL: &str = "uv pip install --target /tmp/site widget && python /tmp/site/widget.py";

/// Sets up a project that depends on `widget`, with `more` appended to its `pyproject.toml`.
fn project(more: &str) -> Stage {
    let mut stage = stage();
    let head = "[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.12'\ndependencies = ['widget']\n";
    stage
        .file("~/work/app/pyproject.toml", &format!("{head}{more}"))
        .set("UV_PYTHON_DOWNLOADS", "never");
    stage
}

#[test]
fn a_hidden_index_sends_uv_to_pypi_until_it_is_projected() {
    let mut stage = project("");
    stage
        .file(CONFIG, "[[index]]\nurl = '<URL>/simple/'\ndefault = true\n")
        .bare(RUN)
        .fails();
    assert!(stage.public.saw("pypi.org") && stage.private.requests().is_empty());
    stage.after_eval(RUN).exits(0).says("from private");
}

#[test]
fn each_form_of_index_gets_a_forwarded_token_intact() {
    let unnamed = NAMED.replace("name = 'acme-x'\n", "");
    let pinned = "[[tool.uv.index]]\nname = 'own'\nurl = '<URL>/simple/'\nexplicit = true\n\
        [tool.uv.sources]\nwidget = { index = 'own' }\n";
    for (config, pyproject, script) in [
        (NAMED, "", RUN),
        (&unnamed, "", RUN),
        ("index-url = 'http://ada:<TOKEN>@<HOST>/simple'\n", "", RUN),
        (
            "index-url = 'http://ada:<TOKEN>@<HOST>/simple'\n",
            "",
            PIP_INSTALL,
        ),
        (
            "extra-index-url = ['http://ada:<TOKEN>@<HOST>/simple/']\n",
            "",
            RUN,
        ),
        (
            "[pip]\nindex-url = 'http://ada:<TOKEN>@<HOST>/simple/'\n",
            "",
            PIP_INSTALL,
        ),
        ("", pinned, RUN),
        ("", "[[tool.uv.index]]\nurl = '<URL>/simple/'\n", RUN),
        ("", "[tool.uv]\nindex-url = '<URL>/simple/'\n", RUN),
    ] {
        println!("{config}{pyproject}{script}");
        let mut stage = project(pyproject);
        stage.file(CONFIG, config).file(
            "~/.netrc",
            "machine private.acme.test login ada password <TOKEN>\n",
        );
        forward_awkward_token(&mut stage);
        stage.bare(script).fails();
        stage.after_eval(script).exits(0).says("from private");
        assert!(stage.report().loud().is_empty());
    }
}

#[test]
fn the_projects_settings_and_indexes_keep_precedence() {
    let mut stage =
        project("[tool.uv]\ncompile-bytecode = true\n[[tool.uv.index]]\nurl = '<PUBLIC>/own/'\n");
    python_index::publish(&stage.public, "/own/", "widget", "the project");
    python_index::publish(&stage.private, "/simple/", "gadget", "the first");
    python_index::publish(&stage.private, "/later/", "gadget", "the second");
    stage
        .file(
            CONFIG,
            &format!("compile-bytecode = false\n{NAMED}[[index]]\nurl = '<URL>/later/'\n"),
        )
        .forward_token();
    let run = stage.after_eval(&format!(
        "uv add gadget && {RUN} && uv run python -m gadget"
    ));
    run.exits(0)
        .says("Bytecode compiled")
        .says("from the project")
        .says("from the first");
}

#[test]
fn a_project_that_reuses_the_name_gets_no_token() {
    let mut stage = project("[[tool.uv.index]]\nname = 'acme-x'\nurl = '<PUBLIC>/own/'\n");
    stage.public.require("nothing that is sent");
    stage
        .file(CONFIG, NAMED)
        .forward_token()
        .after_eval(RUN)
        .fails();
    assert!(stage.public.answered(401));
}

#[test]
fn a_file_named_by_uv_config_file_is_restored() {
    let mut stage = project("");
    stage
        .file("~/acme.toml", NAMED)
        .set("UV_CONFIG_FILE", "<HOME>/acme.toml")
        .forward_token()
        .bare(RUN)
        .fails();
    stage.after_eval(RUN).exits(0).says("from private");
}

#[test]
fn an_index_in_a_variable_gets_a_forwarded_token() {
    let mut stage = project("");
    stage.set("UV_DEFAULT_INDEX", "acme=<URL>/simple/");
    forward_awkward_token(&mut stage);
    stage.by_exec(RUN).exits(0).says("from private");
}

#[test]
fn a_reused_index_name_is_detected_in_every_spelling() {
    let index =
        |table: &str, name: &str| format!("[[{table}]]\nname = '{name}'\nurl = '<PUBLIC>/own/'\n");
    let unnamed = NAMED.replace("name = 'acme-x'\n", "");
    let workspace = "[tool.uv.workspace]\nmembers = ['app']\n".to_owned();
    for (config, own, root) in [
        (
            NAMED,
            index(r#"tool."\u0075v".index"#, "acme-x"),
            String::new(),
        ),
        (NAMED, index("tool.uv.index", "ACME.x"), String::new()),
        (
            NAMED,
            String::new(),
            workspace + &index("tool.uv.index", "acme-x"),
        ),
        (
            &unnamed,
            index("tool.uv.index", "registry_preflight_1"),
            String::new(),
        ),
    ] {
        let mut stage = project(&own);
        stage.in_checkout().file("~/work/pyproject.toml", &root);
        stage.public.require("nothing that is sent");
        stage
            .file(CONFIG, config)
            .forward_token()
            .after_eval(RUN)
            .fails();
        assert!(stage.public.answered(401), "{own}{root}");
    }
}

#[test]
fn a_member_installs_from_the_roots_index() {
    let mut stage = project("");
    let root = "[tool.uv.workspace]\nmembers = ['app']\n[[tool.uv.index]]\nname = 'corp'\nurl = '<URL>/simple/'\n";
    stage.in_checkout().file("~/work/pyproject.toml", root);
    stage.file(
        "~/.netrc",
        "machine private.acme.test login ada password <TOKEN>\n",
    );
    assert_eq!(
        stage.report().loud(),
        [stage.fill("credential-hidden <HOST>")]
    );
    stage
        .forward_token()
        .after_eval(RUN)
        .exits(0)
        .says("from private");
}

#[test]
fn exclude_newer_exceptions_and_ignored_error_codes_are_kept() {
    let mut stage = project("");
    stage.public.require("nothing that is sent");
    let config = "exclude-newer = '2001-01-01'\nexclude-newer-package = { widget = false }\n\
        [[index]]\nurl = '<PUBLIC>/first/'\nignore-error-codes = [401]\n[[index]]\nurl = '<URL>/simple/'\n";
    stage
        .file(CONFIG, config)
        .after_eval(RUN)
        .exits(0)
        .says("from private");
}

#[test]
fn an_index_that_a_requirements_file_or_a_lock_file_names_gets_the_token() {
    let mut stage = project("");
    stage
        .file("~/work/app/requirements.txt", "-i <URL>/simple/\nwidget\n")
        .forward_token();
    stage
        .after_eval("uv pip install --target /tmp/site -r requirements.txt")
        .exits(0);

    let mut stage = project("");
    stage
        .outside("uv lock --default-index <URL>/simple/")
        .exits(0);
    stage
        .forward_token()
        .after_eval("uv run --frozen python -m widget")
        .exits(0)
        .says("from private");
}

#[test]
fn the_token_for_an_index_in_a_variable_is_not_written_into_compiled_requirements() {
    let mut stage = stage();
    stage.set("UV_INDEX_URL", "<URL>/simple/").forward_token();
    stage
        .after_eval("echo widget | uv pip compile --emit-index-url -")
        .exits(0)
        .says("--index-url http://private")
        .never_says("SECRET");
}
