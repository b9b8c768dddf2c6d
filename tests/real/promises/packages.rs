//! A package called `widget` for each ecosystem. It is at one path for a private registry, and also
//! where the ecosystem's public registry has it.

use serde_json::json;

use crate::clients::{nuget, ruby};
use crate::rig::server::Server;
use crate::rig::{cargo_registry, go_proxy, home_with, npm_registry, python_index};

pub fn npm(server: &Server) {
    npm_registry::publish(server, "/npm/", "@acme/widget");
    server.copy("/npm/", "/");
}

pub fn pnpm(server: &Server) {
    npm_registry::publish_with(server, "/corepack/", "pnpm", json!({"main": "bin/pnpm.js"}));
    server.copy("/corepack/", "/");
}

pub fn python(server: &Server) {
    python_index::publish(server, "/simple/", "widget", "somewhere");
}

pub fn cargo(server: &Server) {
    cargo_registry::publish(server, server.requires_token());
    server.copy("/index/", "/");
}

pub fn go(server: &Server) {
    go_proxy::publish(server, "git.acme.test/widget");
    server.copy("/go/", "/");
}

pub fn ruby(server: &Server) {
    ruby::publish(server);
    server.copy("/ruby/", "/");
}

pub fn nuget(server: &Server) {
    nuget::publish(server);
}

pub fn conda(server: &Server) {
    let mut widget = json!({"name": "widget", "version": "1.0", "build": "0", "build_number": 0, "depends": [], "subdir": "noarch", "noarch": "generic"});
    let mut scratch = home_with(&[]);
    scratch
        .file("~/work/app/info/index.json", &widget.to_string())
        .file("~/work/app/info/files", "");
    scratch.shell("sh", "tar -cjf ~/widget.bin info").exits(0);
    let archive = std::fs::read(scratch.path("~/widget.bin")).unwrap();
    widget["size"] = archive.len().into();
    widget["md5"] = scratch.shell("sh", "md5sum ~/widget.bin").stdout[..32].into();
    let index = json!({"packages": {"widget-1.0-0.tar.bz2": widget}});
    server.serve("/acme/noarch/repodata.json", index.to_string());
    server.serve("/acme/noarch/widget-1.0-0.tar.bz2", archive);
    server.copy("/acme/", "/community/");
    server.serve("/empty/noarch/repodata.json", "{}");
}

pub const COORDINATES: &str =
    "<groupId>acme</groupId><artifactId>widget</artifactId><version>1</version>";

pub fn pom(body: &str) -> String {
    format!("<project><modelVersion>4.0.0</modelVersion><packaging>pom</packaging>{body}</project>")
}

pub fn maven(server: &Server) {
    server.serve("/maven/acme/widget/1/widget-1.pom", pom(COORDINATES));
    server.copy("/maven/", "/maven2/");
}
