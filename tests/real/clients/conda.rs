//! Tests that conda and micromamba get their channels and tokens in the sandbox.

use serde_json::json;

use crate::clients::scenarios::{
    WITH_TOKEN, aborts_as_predicted, assert_decodes_alike, assert_projection_restores,
    assert_token_arrives,
};
use crate::rig::server::Server;
use crate::rig::{FILE_TOKEN, bubblewrap, home_with};
use crate::support::Home;

const CONDARC: &str = "~/.condarc";
const AWKWARD_TOKEN: &str = "SECRET/a@b+c=";

fn registry() -> Server {
    let server = Server::private();
    publish(&server);
    server
}

pub fn publish(server: &Server) {
    publish_packages(server, &["widget"]);
}

pub fn publish_packages(server: &Server, names: &[&str]) {
    let mut index = json!({});
    for name in names {
        index["packages"][format!("{name}-1.0-0.tar.bz2")] = json!({"name": name, "version": "1.0", "build": "0", "build_number": 0, "depends": [], "size": 1});
    }
    server.serve("/acme/noarch/repodata.json", index.to_string());
}

fn home(client: &str) -> Home {
    let mut home = home_with(&[client]);
    home.set("CONDA_PKGS_DIRS", "<HOME>/packages")
        .set("MAMBA_ROOT_PREFIX", "<HOME>/mamba");
    home.set("CONDA_REMOTE_MAX_RETRIES", "0")
        .set("MAMBA_REMOTE_MAX_RETRIES", "0");
    home
}

fn solve(client: &str) -> String {
    format!("{client} create --yes --dry-run --prefix ~/env widget")
}

fn channels(url: &str) -> String {
    format!("channels:\n  - {url}\n# é\n")
}

fn a_channel_is_restored_and_takes_a_token(client: &str) {
    let (mut home, private) = (home(client), registry());
    home.file(CONDARC, &channels(&private.url("/acme")));
    assert_projection_restores(&home, &private, &solve(client));
    home.file(
        CONDARC,
        &channels(&format!("http://ada:{FILE_TOKEN}@{}/acme", private.host())),
    );
    assert_token_arrives(&mut home, &private, WITH_TOKEN, &solve(client));

    private.require(AWKWARD_TOKEN);
    bubblewrap::by_exec(
        home.set("ACME_TOKEN", AWKWARD_TOKEN),
        WITH_TOKEN,
        &solve(client),
    )
    .exits(0);
}

#[test]
fn conda() {
    a_channel_is_restored_and_takes_a_token("conda");
}

#[test]
fn micromamba() {
    a_channel_is_restored_and_takes_a_token("micromamba");
}

#[test]
fn the_tool_reads_the_same_encodings_as_conda() {
    let private = registry();
    assert_decodes_alike(
        || home("conda"),
        CONDARC,
        &channels(&private.url("/acme")),
        &private,
        &solve("conda"),
    );
}

#[test]
fn an_abort_on_an_unreadable_file_is_predicted() {
    let (mut home, private) = (home("conda"), registry());
    aborts_as_predicted(
        home.file(CONDARC, &channels(&private.url("/acme"))),
        CONDARC,
        "conda",
        &solve("conda"),
    );
}
