//! Tests that pip gets its indexes, tokens and CA bundle in the sandbox.

use super::{forward_awkward_token, stage};
use crate::rig::python_index;
use crate::rig::tls::Front;

const CONF: &str = "~/.config/pip/pip.conf";
const WITH_LOGIN: &str =
    "[global]\nindex-url = http://ada:<TOKEN>@<HOST>/simple/\ntrusted-host = <HOST>\n";
const INSTALL: &str = "pip install --disable-pip-version-check --target /tmp/site widget && python /tmp/site/widget.py";

#[test]
fn a_hidden_index_sends_pip_to_pypi_until_it_is_projected() {
    let mut stage = stage();
    stage
        .file(
            CONF,
            "[global]\nindex-url = <URL>/simple/\ntrusted-host = <HOST>\n",
        )
        .bare(INSTALL)
        .fails();
    assert!(stage.public.saw("pypi.org") && stage.private.requests().is_empty());
    stage.after_eval(INSTALL).exits(0).says("from private");
}

#[test]
fn a_forwarded_token_takes_the_logins_place() {
    let mut stage = stage();
    stage.file(CONF, WITH_LOGIN).forward_token();
    stage.after_eval(INSTALL).exits(0).says("from private");
}

#[test]
fn a_token_that_needs_encoding_arrives_in_the_exec_form() {
    let mut stage = stage();
    forward_awkward_token(stage.file(CONF, WITH_LOGIN));
    stage.by_exec(INSTALL).exits(0).says("from private");
    stage.after_eval(INSTALL).fails().never_says("SECRET");
}

#[test]
fn an_extra_index_gets_the_token_that_netrc_had() {
    let mut stage = stage();
    let conf = "[install]\nindex-url = <PUBLIC>/simple/\nextra-index-url = <URL>/simple/\n\
        trusted-host =\n  private.acme.test\n  public.example.test\n";
    stage.file("~/.pip/pip.conf", conf).file(
        "~/.netrc",
        "machine private.acme.test login ada password <TOKEN>\n",
    );
    stage
        .forward_token()
        .after_eval(INSTALL)
        .exits(0)
        .says("from private");
    assert!(stage.public.saw("widget"));
}

#[test]
fn a_venvs_own_file_still_outranks_the_users() {
    let mut stage = stage();
    python_index::publish(&stage.public, "/venv/", "gadget", "venv");
    stage
        .outside("python -m venv --without-pip --system-site-packages .venv")
        .exits(0);
    stage.file(
        "~/work/app/.venv/pip.conf",
        "[global]\nindex-url = <PUBLIC>/venv/\n",
    );
    let conf = "[global]\nindex-url = <URL>/unused/\nextra-index-url = <URL>/simple/\n\
        trusted-host = private.acme.test public.example.test\n";
    stage.file(CONF, conf);
    let download =
        ".venv/bin/python -m pip download --disable-pip-version-check --dest /tmp widget gadget";
    stage.bare(download).fails();
    stage.after_eval(download).exits(0);
    assert!(stage.report().export("XDG_CONFIG_DIRS").is_some() && !stage.private.saw("unused"));
}

#[test]
fn a_hidden_ca_bundle_is_copied() {
    let mut stage = stage();
    let front = Front::of(&stage.private);
    stage.file(
        "~/ca.pem",
        &std::fs::read_to_string(front.authority()).unwrap(),
    );
    stage.file(
        CONF,
        &format!(
            "[global]\nindex-url = https://{}/simple/\ncert = ~/ca.pem\n",
            front.host
        ),
    );
    stage.after_eval(INSTALL).exits(0).says("from private");
}

#[test]
fn an_index_in_a_variable_gets_a_forwarded_token() {
    let mut stage = stage();
    stage
        .set("PIP_INDEX_URL", "http://ada:<TOKEN>@<HOST>/simple/")
        .set("PIP_TRUSTED_HOST", "<HOST>")
        .forward_token();
    stage.after_eval(INSTALL).exits(0).says("from private");
}

#[test]
fn an_index_that_the_project_gives_gets_the_token() {
    for (file, text) in [
        ("requirements.txt", "-i <URL>/simple/\nwidget\n"),
        (".venv/pip.conf", "[global]\nindex-url = <URL>/simple/\n"),
    ] {
        let mut stage = stage();
        stage
            .outside("python -m venv --without-pip --system-site-packages .venv")
            .exits(0);
        stage
            .file("~/work/app/requirements.txt", "widget\n")
            .file(&format!("~/work/app/{file}"), text);
        stage.file(
            CONF,
            "[global]\nindex-url = <PUBLIC>/unused/\ntrusted-host = <HOST>\n",
        );
        stage.file(
            "~/.netrc",
            "machine private.acme.test login ada password <TOKEN>\n",
        );
        let download = ".venv/bin/python -m pip download --no-input --disable-pip-version-check --dest /tmp -r requirements.txt";
        stage.forward_token().after_eval(download).exits(0);
        assert_eq!(stage.report().loud(), [""; 0]);
        assert!(!stage.public.saw("unused"));
    }
}

#[test]
fn a_company_ca_in_a_variable_is_copied() {
    let with_uv = "uv pip install --default-index $PIP_INDEX_URL --target /tmp/site widget && python /tmp/site/widget.py";
    for (variable, script) in [("REQUESTS_CA_BUNDLE", INSTALL), ("SSL_CERT_FILE", with_uv)] {
        let mut stage = stage();
        let front = Front::of(&stage.private);
        stage.file(
            "~/ca.pem",
            &std::fs::read_to_string(front.authority()).unwrap(),
        );
        stage.set("PIP_INDEX_URL", &format!("https://{}/simple/", front.host));
        stage.set(variable, "<HOME>/ca.pem").bare(script).fails();
        stage.after_eval(script).exits(0).says("from private");
    }
}

/// Debian's pip is too old to use a keyring. The test server, like GitLab, does not ask for a login.
#[test]
fn every_version_logs_in_before_it_is_asked_to() {
    for python in ["python", "/usr/bin/python3"] {
        let mut stage = stage();
        stage.file(CONF, WITH_LOGIN).forward_token();
        let download = "-m pip download --no-input --disable-pip-version-check --dest /tmp widget";
        stage.after_eval(&format!("{python} {download}")).exits(0);
        assert!(!stage.private.answered(401), "{python}");
    }
}

#[test]
fn a_command_that_reads_no_constraints_gets_the_token_from_the_keyring() {
    let mut stage = stage();
    forward_awkward_token(stage.file(CONF, WITH_LOGIN));
    let by_old_pip =
        "test \"$(keyring get <HOST> ada)\" = \"$READ_TOKEN\" && ! keyring get other.test ada";
    stage
        .by_exec(&format!(
            "pip index versions --no-input widget && {by_old_pip}"
        ))
        .exits(0)
        .says("1.0.0");
}

#[test]
fn the_login_reaches_the_pip_that_installs_a_builds_requirements() {
    for python in ["python", "/usr/bin/python3"] {
        let mut stage = stage();
        let project = "[build-system]\nrequires = ['widget']\nbuild-backend = 'widget'\n";
        stage
            .file(CONF, WITH_LOGIN)
            .file("~/work/app/pyproject.toml", project);
        let build = format!("{python} -m pip wheel --no-input --disable-pip-version-check .");
        // The module is not a real build backend, but it prints where it came from.
        stage
            .forward_token()
            .after_eval(&build)
            .says("from private")
            .never_says("SECRET");
        assert!(!stage.private.answered(401), "{python}");
    }
}
