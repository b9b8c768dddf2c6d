//! Tests that Bundler and gem get their mirrors, sources and tokens in the sandbox.

use std::fs;

use crate::clients::scenarios::{
    WITH_TOKEN, aborts_as_predicted, assert_decodes_alike, assert_projection_restores,
    assert_token_arrives,
};
use crate::rig::server::Server;
use crate::rig::{FILE_TOKEN, bubblewrap, home_with};
use crate::support::Home;

const CONFIG: &str = "~/.bundle/config";
const BUNDLE: &str = "rm -f Gemfile.lock; BUNDLE_PATH=~/gems bundle install --retry 0";
const GEM: &str = "gem install --install-dir ~/gems --no-document widget";

fn registry() -> Server {
    let server = Server::private();
    publish(&server);
    server
}

pub fn publish(server: &Server) {
    publish_gems(server, &["widget"]);
}

pub fn publish_gems(server: &Server, names: &[&str]) {
    let mut scratch = home_with(&[]);
    for name in names {
        let gemspec = format!(
            "Gem::Specification.new('{name}', '1.0') {{ |gem| gem.summary = gem.author = 'acme' }}"
        );
        let build =
            format!("mkdir -p gems && gem build {name}.gemspec --output gems/{name}-1.0.gem");
        scratch
            .file(&format!("~/work/app/{name}.gemspec"), &gemspec)
            .shell("sh", &build)
            .exits(0);
    }
    scratch.shell("sh", "gem generate_index").exits(0);
    for name in scratch.shell("sh", "find * -type f").stdout.lines() {
        server.serve(
            &format!("/ruby/{name}"),
            fs::read(scratch.path("~/work/app").join(name)).unwrap(),
        );
    }
}

fn project(source: &str) -> Home {
    let mut home = home_with(&[]);
    home.file(
        "~/work/app/Gemfile",
        &format!("source '{source}'\ngem 'widget'\n"),
    );
    home
}

fn mirror(private: &Server) -> String {
    format!(
        "---\nBUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: \"{}\"\n# é\n",
        private.url("/ruby/")
    )
}

fn gemrc(private: &Server) -> String {
    format!("---\n:sources:\n- {}\n# é\n", private.url("/ruby/"))
}

fn login() -> String {
    format!("BUNDLE_PRIVATE__ACME__TEST: \"ada:{FILE_TOKEN}\"\n")
}

#[test]
fn bundlers_mirror_is_restored_and_takes_a_token() {
    let (mut home, private) = (project("https://rubygems.org"), registry());
    home.file(CONFIG, &mirror(&private));
    assert_projection_restores(&home, &private, BUNDLE);
    home.file(CONFIG, &(mirror(&private) + &login()));
    assert_token_arrives(&mut home, &private, WITH_TOKEN, BUNDLE);
}

#[test]
fn bundler_logs_in_to_a_gemfiles_source() {
    let private = registry();
    let mut home = project(&private.url("/ruby/"));
    home.file(CONFIG, &login());
    private.require(FILE_TOKEN);
    bubblewrap::bare(&home, BUNDLE)
        .fails()
        .says("Authentication is required");
    assert_token_arrives(
        &mut home,
        &private,
        "--token ada@private.acme.test=ACME_TOKEN",
        BUNDLE,
    );
}

#[test]
fn gems_sources_are_restored() {
    let (mut home, private) = (home_with(&[]), registry());
    home.file("~/.gemrc", &gemrc(&private));
    assert_projection_restores(&home, &private, GEM);
}

#[test]
fn the_tool_reads_the_same_encodings_as_bundler() {
    let private = registry();
    assert_decodes_alike(
        || project("https://rubygems.org"),
        CONFIG,
        &mirror(&private),
        &private,
        BUNDLE,
    );
}

#[test]
fn the_tool_reads_the_same_encodings_as_gem() {
    let private = registry();
    assert_decodes_alike(
        || home_with(&[]),
        "~/.gemrc",
        &gemrc(&private),
        &private,
        GEM,
    );
}

#[test]
fn an_abort_on_an_unreadable_file_is_predicted() {
    let private = registry();
    aborts_as_predicted(
        project("https://rubygems.org").file(CONFIG, &mirror(&private)),
        CONFIG,
        "bundler",
        BUNDLE,
    );
    aborts_as_predicted(
        home_with(&[]).file("~/.gemrc", &gemrc(&private)),
        "~/.gemrc",
        "gem",
        GEM,
    );
}
