//! Tests dependencies that git fetches, with a login in each place where git can store one.

use super::js::Project;
use crate::rig::git_host;
use crate::rig::stage::Stage;
use crate::rig::tls::Front;

const STORE: &str = "[credential]\n  helper = store\n";

fn npm_project() -> Project {
    let mut project = Project::using("npm");
    let manifest = r#"{"name": "lib", "version": "1.0.0"}"#;
    git_host::publish(
        &project.private,
        &["/lib.git"],
        &[("package.json", manifest), ("index.js", "'private'")],
    );
    project.file(
        "~/work/app/package.json",
        r#"{"dependencies": {"lib": "git+<URL>/lib.git"}}"#,
    );
    project.set("GIT_TERMINAL_PROMPT", "0");
    project
}

#[test]
fn each_hidden_login_is_found_and_a_token_takes_its_place() {
    for files in [
        &[
            ("~/.gitconfig", STORE),
            ("~/.git-credentials", "http://ada:<TOKEN>@<HOST>\n"),
        ][..],
        &[(
            "~/.gitconfig",
            "[url \"http://ada:<TOKEN>@<HOST>/\"]\n  insteadOf = <URL>/\n",
        )],
        &[(
            "~/.netrc",
            "machine private.acme.test login ada password <TOKEN>\n",
        )],
    ] {
        let mut project = npm_project();
        for (name, text) in files {
            project.file(name, text);
        }
        assert_eq!(
            project.report().loud(),
            [project.fill("credential-hidden <HOST>")]
        );
        project.forward_token();
        project.bare(&project.install).fails();
        assert!(project.private.answered(401));
        assert_eq!(project.report().loud(), [""; 0]);
        project.installs("lib");
    }
}

#[test]
fn a_readable_config_stays_in_effect_and_stores_no_token() {
    let mut project = npm_project();
    let config = project.home.root().join("gitconfig");
    std::fs::write(&config, format!("[user]\n  name = Ada\n{STORE}")).unwrap();
    let config = config.to_str().unwrap();
    let profile = crate::support::PROFILE.replace("read: [", &format!("read: [{config}, "));
    project.home.profile(&profile);
    project.set("GIT_CONFIG_GLOBAL", config).forward_token();
    let script =
        "git ls-remote <URL>/lib.git && git config user.name && ! test -e ~/.git-credentials";
    project
        .after_eval(script)
        .exits(0)
        .says("v1.0.0")
        .says("Ada");
}

#[test]
fn a_hidden_rule_that_names_a_mirror_is_restored() {
    let mut project = npm_project();
    project.file(
        "~/.gitconfig",
        "[url \"<URL>/\"]\n  insteadOf = https://example.test/\n",
    );
    project
        .after_eval("git ls-remote https://example.test/lib.git")
        .exits(0)
        .says("v1.0.0");
}

#[test]
fn go_fetches_a_private_module_behind_a_company_ca() {
    let mut stage = Stage::with(&["conda"]);
    let files = [
        ("go.mod", "module code.acme.test/lib.git\n"),
        ("lib.go", "package lib\n"),
    ];
    git_host::publish(&stage.private, &["/lib"], &files);
    let front = Front::on_the_usual_port(&stage.private);
    stage.file(
        "~/ca.pem",
        &std::fs::read_to_string(front.authority()).unwrap(),
    );
    stage
        .set("GIT_SSL_CAINFO", "<HOME>/ca.pem")
        .require_token_in("READ_TOKEN");
    stage
        .file("~/work/app/go.mod", "module app\n")
        .file("~/.config/go/env", "GOPRIVATE=*.acme.test\n");
    stage.file(
        "~/.netrc",
        "machine code.acme.test login ada password <TOKEN>\n",
    );
    assert_eq!(stage.report().loud(), ["credential-hidden code.acme.test"]);

    // A server of static files cannot do the shallow fetch that go tries first for a tag.
    let get = "go get code.acme.test/lib.git@main";
    stage.after_eval(get).fails();
    assert!(stage.private.answered(401));
    stage.option("--token ada@code.acme.test=READ_TOKEN");
    assert_eq!(stage.report().loud(), [""; 0]);
    stage
        .after_eval(get)
        .exits(0)
        .says("added code.acme.test/lib.git");
}
