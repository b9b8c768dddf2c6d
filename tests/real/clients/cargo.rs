//! Tests that Cargo gets its registries, mirrors, tokens and CA bundle in the sandbox.

use crate::rig::cargo_registry;
use crate::rig::stage::Stage;
use crate::rig::tls::Front;

const CONFIG: &str = "~/.cargo/config.toml";
const NAMED: &str = "[registries.acme-x]\nindex = 'sparse+<URL>/index/'\n";
const FROM_NAMED: &str = "{ version = '1', registry = 'acme-x' }";
const REPLACED: &str = "[source.crates-io]\nreplace-with = 'acme-x'\n";
const SOURCE: &str = "[source.acme-x]\nregistry = 'sparse+<URL>/index/'\n";

/// Sets up a Cargo package that depends on `widget`. `dependency` is the value in `Cargo.toml`.
pub fn project(dependency: &str, has_token: bool) -> Stage {
    let mut stage = Stage::with(&[]);
    cargo_registry::publish(&stage.private, has_token);
    stage.set(
        "PATH",
        &format!("{}/bin:/usr/bin:/bin", std::env::var("REAL_RUST").unwrap()),
    );
    let manifest = format!(
        "[package]\nname = 'app'\nedition = '2021'\n[dependencies]\nwidget = {dependency}\n"
    );
    stage
        .file("~/work/app/Cargo.toml", &manifest)
        .file("~/work/app/src/lib.rs", "pub use widget;\n");
    if has_token {
        stage
            .file(
                "~/.cargo/credentials.toml",
                "[registries.acme-x]\ntoken = '<TOKEN>'\n",
            )
            .forward_token();
    }
    stage
}

#[test]
fn a_named_registry_is_unknown_until_it_is_projected() {
    for has_token in [false, true] {
        let mut stage = project(FROM_NAMED, has_token);
        stage
            .file(CONFIG, NAMED)
            .bare("cargo build")
            .fails()
            .says("acme-x");
        stage
            .after_eval("cargo build")
            .exits(0)
            .says("Compiling widget");
        assert!(stage.report().loud().is_empty());
    }
}

#[test]
fn the_projects_registry_gets_the_homes_token() {
    let mut stage = project(FROM_NAMED, true);
    stage
        .file("~/work/app/.cargo/config.toml", NAMED)
        .bare("cargo build")
        .fails();
    assert!(stage.private.answered(401));
    stage
        .by_exec("cargo build")
        .exits(0)
        .says("Compiling widget");
}

#[test]
fn a_project_cannot_redirect_a_token_by_redefining_the_registry() {
    let mut stage = project(FROM_NAMED, true);
    cargo_registry::publish(&stage.public, true);
    stage.file(CONFIG, NAMED).file(
        "~/work/app/.cargo/config.toml",
        &NAMED.replace("<URL>", "<PUBLIC>"),
    );
    stage.after_eval("cargo build").exits(0);
    assert!(stage.private.answered(200));
}

#[test]
fn a_wrapper_restores_a_mirror() {
    for (mirror, has_token) in [
        (SOURCE, false),
        (SOURCE, true),
        (NAMED, false),
        (NAMED, true),
    ] {
        let mut stage = project("'1'", has_token);
        stage
            .file(CONFIG, &[REPLACED, mirror].concat())
            .bare("cargo build")
            .fails();
        assert!(stage.public.saw("index.crates.io"));
        assert_eq!(stage.report().loud(), [""; 0]);
        stage
            .after_eval("cargo clean && cargo build")
            .exits(0)
            .says("Compiling widget");
    }
}

#[test]
fn a_mirror_may_be_chosen_in_one_file_and_defined_in_another() {
    for (users, projects) in [
        (REPLACED, NAMED),
        (REPLACED, SOURCE),
        (SOURCE, REPLACED),
        (NAMED, REPLACED),
    ] {
        let mut stage = project("'1'", false);
        stage
            .file(CONFIG, users)
            .file("~/work/app/.cargo/config.toml", projects);
        stage.bare("cargo build").fails();
        assert!(stage.home.report(&[]).loud()[0].starts_with("mapping-hidden"));
        stage
            .option("--fail-closed")
            .after_eval("cargo build")
            .exits(0)
            .says("Compiling widget");
    }
}

#[test]
fn an_included_registry_and_its_provider_are_restored() {
    let mut stage = project(FROM_NAMED, false);
    cargo_registry::publish(&stage.private, true);
    let config =
        "include = ['corp.toml']\n[registry]\nglobal-credential-providers = ['cargo:token']\n";
    stage.file(CONFIG, config).file("~/.cargo/corp.toml", NAMED);
    stage.require_token_in("CARGO_REGISTRIES_ACME_X_TOKEN");
    stage
        .after_eval("cargo build")
        .exits(0)
        .says("Compiling widget");
}

#[test]
fn a_parent_folder_that_reuses_the_registry_name_gets_no_token() {
    let mut stage = project(FROM_NAMED, true);
    cargo_registry::publish(&stage.public, true);
    let taken = NAMED.replace("<URL>", "<PUBLIC>");
    stage
        .in_checkout()
        .file("~/work/.cargo/config.toml", &taken);
    // The user's config has no URL to pin the registry name to, so the token is not forwarded.
    stage.after_eval("cargo build").fails();
    assert!(stage.public.saw("config.json"));
    stage.file(CONFIG, NAMED).after_eval("cargo build").exits(0);
}

#[test]
fn a_hidden_ca_bundle_is_copied() {
    let mut stage = project(FROM_NAMED, false);
    let front = Front::of(&stage.private);
    let registry = NAMED.replace("<URL>", &format!("https://{}", front.host));
    stage.file(
        "~/ca.pem",
        &std::fs::read_to_string(front.authority()).unwrap(),
    );
    // Cargo takes a relative path from the folder that holds `.cargo`.
    stage.file(CONFIG, &format!("{registry}[http]\ncainfo = 'ca.pem'\n"));
    stage.outside("cargo generate-lockfile").exits(0);
    stage
        .after_eval("cargo build")
        .exits(0)
        .says("Compiling widget");
}
