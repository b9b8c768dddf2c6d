//! Tests the manual's client table on a used home. Each project is first installed outside, which fills the
//! user's caches, and the sandbox then adds one more package.

use super::desk::Desk;
use super::projects;
use crate::clients::{conda, nuget, ruby};
use crate::rig::sandboxes::Sandbox;
use crate::rig::{cargo_registry, go_proxy, npm_registry, python_index};

const HAS_BOTH: &str = "ls node_modules/@acme/widget/index.js node_modules/@acme/gadget/index.js";

/// Publishes `gadget`, and returns the commands that add it to the project.
fn adding(desk: &mut Desk, name: &str) -> String {
    let registry = &desk.registry;
    match name {
        "npm" | "pnpm10" | "pnpm11" | "pnpm12" | "yarn1" | "berry" | "bun" | "deno" => {
            npm_registry::publish(registry, "/npm/", "@acme/gadget");
            let add = match name {
                // As the launch's warning about the store advises.
                _ if name.starts_with("pnpm") => "CI=1 pnpm install && pnpm add @acme/gadget",
                "yarn1" | "berry" => "yarn add @acme/gadget",
                "deno" => "deno add npm:@acme/gadget",
                "bun" => "bun add @acme/gadget",
                _ => "npm install @acme/gadget",
            };
            format!("{add} && {HAS_BOTH}")
        }
        "corepack" => {
            let manifest = serde_json::json!({"main": "bin/npm-cli.js"});
            npm_registry::publish_with(registry, "/corepack/", "npm", manifest);
            "corepack pnpm && cd .. && corepack npm@1.0.0 | grep private".to_owned()
        }
        "pip" | "uv" | "poetry" => {
            python_index::publish(registry, "/simple/", "gadget", "private");
            match name {
                "pip" => "python -m pip install --target lib gadget && ls lib/gadget.py",
                "uv" => "uv pip install --target lib gadget && ls lib/gadget.py",
                _ => "poetry add gadget && poetry run widget && poetry run gadget",
            }
            .to_owned()
        }
        "cargo" => {
            cargo_registry::publish_crate(registry, "/index", "gadget");
            "cargo add gadget --registry acme && cargo get && cargo tree --offline".to_owned()
        }
        "go" => {
            go_proxy::publish(registry, "git.acme.test/gadget");
            "go get git.acme.test/gadget@v1.0.0".to_owned()
        }
        "bundler" => {
            ruby::publish_gems(registry, &["widget", "gadget"]);
            "echo \"gem 'gadget'\" >>Gemfile && bundle install && bundle list | grep gadget"
                .to_owned()
        }
        "nuget" => {
            nuget::publish_package(registry, "Gadget");
            "dotnet add package Gadget --version 1.0.0 && grep Gadget/1.0.0 obj/project.assets.json"
                .to_owned()
        }
        "conda" => {
            conda::publish_packages(registry, &["widget", "gadget"]);
            "conda create --yes --dry-run --prefix ./env widget gadget".to_owned()
        }
        "maven" | "gradle" => {
            let pom = "<project><modelVersion>4.0.0</modelVersion><groupId>acme</groupId><artifactId>gadget</artifactId><version>1</version>";
            let packaging = if name == "maven" { "pom" } else { "jar" };
            let pom = format!("{pom}<packaging>{packaging}</packaging></project>");
            registry.serve("/maven/acme/gadget/1/gadget-1.pom", pom);
            registry.serve("/maven/acme/gadget/1/gadget-1.jar", "private");
            let file = if name == "maven" {
                "pom.xml"
            } else {
                "build.gradle"
            };
            let install = projects::named(name).install;
            format!("sed -i 's/>parent</>gadget</; s/:widget:/:gadget:/' {file} && {install}")
        }
        _ => panic!("no project {name}"),
    }
}

pub fn table_holds(sandbox: &'static Sandbox, names: &[&str]) {
    let mut desk = Desk::new(sandbox);
    let installs = desk.add_projects(names);
    let outside = desk.outside(&format!("git init -q .\n{installs}"));
    let mut script = String::new();
    for name in names {
        outside.says(&format!("INSTALLED {name}."));
        let add = adding(&mut desk, name);
        script += &format!("(cd {name}; export RELEASE={name}; {add}) && echo INSTALLED {name}.\n");
    }
    super::each_installs_or_is_explained(&mut desk, sandbox, names, &script);
}
