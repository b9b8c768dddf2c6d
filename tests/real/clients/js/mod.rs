//! Tests npm and the other clients of the npm registry.

mod corepack;
mod mappings;
mod own_files;
mod settings;
mod tokens;
pub mod workspaces;

use std::ops::{Deref, DerefMut};

use serde_json::json;

use crate::rig::npm_registry;
use crate::rig::server::Server;
use crate::rig::stage::Stage;
use crate::support::WORKDIR;

pub const SCOPED: &str = "@acme/widget";
/// An unscoped package that the private registry also serves, as a mirror would.
pub const UNSCOPED: &str = "gadget";

pub const SCOPE_LINE: &str = "@acme:registry=<URL>/api/npm/\n";
pub const TOKEN_LINE: &str = "//<HOST>/api/npm/:_authToken=<TOKEN>\n";
pub const BERRY_SCOPE: &str = "npmScopes:\n  acme:\n    npmRegistryServer: <URL>/api/npm\n";
const BERRY_PROJECT: &str = "nodeLinker: node-modules\nunsafeHttpWhitelist: ['*.test']\n";

/// A JavaScript project whose files identify the client that it uses.
pub struct Project {
    pub stage: Stage,
    pub tool: &'static str,
    pub install: String,
}

impl Project {
    pub fn using(tool: &'static str) -> Self {
        let (install, files): (_, &[_]) = match tool {
            "npm" => (
                "npm install --no-audit --no-update-notifier",
                &[("package-lock.json", "{}")],
            ),
            "pnpm10" | "pnpm11" | "pnpm12" => (
                "pnpm install",
                &[("pnpm-workspace.yaml", "updateNotifier: false\n")],
            ),
            "yarn1" => ("yarn install --non-interactive", &[("yarn.lock", "")]),
            "berry" => (
                "yarn install",
                &[("yarn.lock", ""), (".yarnrc.yml", BERRY_PROJECT)],
            ),
            "bun" => ("bun install", &[("bunfig.toml", "")]),
            "deno" => ("deno install", &[("deno.json", "{}")]),
            _ => panic!("{tool} is no client"),
        };
        let mut stage = Stage::with(&[tool, "node"]);
        for (name, text) in files {
            stage.file(&format!("{WORKDIR}/{name}"), text);
        }
        // Over plain HTTP, these versions send a token with a tarball request only to localhost.
        if ["pnpm11", "pnpm12"].contains(&tool) {
            stage.private = Server::start("localhost");
        }
        if tool == "berry" {
            stage
                .set("YARN_HTTPS_PROXY", "<PUBLIC>")
                .set("YARN_HTTP_RETRY", "0")
                .set("YARN_ENABLE_TELEMETRY", "0");
        }
        for name in [SCOPED, UNSCOPED] {
            npm_registry::publish(&stage.private, "/api/npm/", name);
        }
        let mut project = Self {
            stage,
            tool,
            install: install.to_owned(),
        };
        project.depend_on(&[SCOPED]);
        project
    }

    pub fn depend_on(&mut self, names: &[&str]) -> &mut Self {
        let dependencies: serde_json::Map<_, _> = names
            .iter()
            .map(|&name| (name.into(), json!("1.0.0")))
            .collect();
        let scripts = json!({"postinstall": "touch postinstall-ran"});
        let manifest = json!({"name": "app", "version": "1.0.0", "dependencies": dependencies, "scripts": scripts});
        self.file("~/work/app/package.json", &manifest.to_string());
        self
    }

    /// Writes `.yarnrc.yml` for Berry, or `.npmrc` for any other client, into `folder`.
    pub fn configure(&mut self, folder: &str, npmrc: &str, berry: &str) -> &mut Self {
        match (self.tool, folder) {
            ("berry", WORKDIR) => {
                self.file("~/work/app/.yarnrc.yml", &format!("{BERRY_PROJECT}{berry}"))
            }
            ("berry", _) => self.file(&format!("{folder}/.yarnrc.yml"), berry),
            _ => self.file(&format!("{folder}/.npmrc"), npmrc),
        };
        self
    }

    /// Makes the public registry the project's default registry.
    fn default_to_public(&mut self) -> &mut Self {
        self.configure(
            WORKDIR,
            "registry=<PUBLIC>/\n",
            "npmRegistryServer: <PUBLIC>\n",
        )
    }

    /// Returns a script that installs the dependencies and then prints the main file of `package`.
    fn script(&self, package: &str) -> String {
        format!("{} && cat node_modules/{package}/index.js", self.install)
    }

    #[track_caller]
    fn fails_bare(&mut self) -> &mut Self {
        self.bare(&self.install).fails();
        assert!(!self.private.answered(200));
        self
    }

    #[track_caller]
    pub fn installs(&self, package: &str) {
        self.after_eval(&self.script(package))
            .exits(0)
            .says("'private'");
    }
}

impl Deref for Project {
    type Target = Stage;

    fn deref(&self) -> &Stage {
        &self.stage
    }
}

impl DerefMut for Project {
    fn deref_mut(&mut self) -> &mut Stage {
        &mut self.stage
    }
}
