use super::{forward_awkward_token, stage};
use crate::rig::python_index;
use crate::rig::stage::Stage;

const CONFIG: &str = "~/.config/uv/uv.toml";
const NAMED: &str = "[[index]]\nname = 'acme-x'\nurl = 'http://ada:<TOKEN>@<HOST>/simple/'\n";
const RUN: &str = "uv run python -m widget";
const PIP_INSTALL: &str = "uv pip install --target /tmp/site widget && python /tmp/site/widget.py";

/// A project that depends on `widget`, with more lines in its `pyproject.toml`.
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
fn the_projects_settings_and_indexes_stay_on_top() {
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
fn a_file_that_the_user_named_is_replaced_by_name() {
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
