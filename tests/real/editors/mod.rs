//! Tests the real agents when editors and terminals start them directly, without `run`.

mod claude;
mod codex;
mod conversation;

use std::fs;

use conversation::Conversation;

use crate::lint::in_checkout;
use crate::rig::server::Server;
use crate::rig::{FILE_TOKEN, FORWARDED_TOKEN, home_with, npm_registry, user};
use crate::sandboxes::agent::{Model, SCRIPT};
use crate::support::{Home, Run, WORKDIR};

/// Markers for the outcome. The script prints one of them last, and the mock model repeats it.
const INSTALLED: &str = "Outcome_installed";
const FAILED: &str = "Outcome_failed";

/// Markers that the user's own hook and instructions send to the model.
const OWN_HOOK: &str = "Said_by_my_own_hook";
const OWN_INSTRUCTIONS: &str = "Said_by_my_own_instructions";

/// A team member's machine. `~/.npmrc` maps `@acme` to a registry that requires a token, and `@other` to one
/// whose login is never forwarded, so that every session has a warning to show.
struct Member {
    home: Home,
    model: Model,
    registry: Server,
}

impl Member {
    fn with(agent: &str) -> Self {
        let (mut home, registry) = (home_with(&[agent, "npm", "node"]), Server::private());
        user::install_the_tool(&mut home);
        npm_registry::publish(&registry, "/npm/", "@acme/widget");
        registry.require(FORWARDED_TOKEN);
        let (url, host) = (registry.url("/npm/"), registry.host());
        let npmrc = format!(
            "@acme:registry={url}\n//{host}/:_authToken={FILE_TOKEN}\naudit=false\nupdate-notifier=false\n\
             @other:registry=https://other.acme.test/\n//other.acme.test/:_authToken={FILE_TOKEN}\n"
        );
        let script = format!(
            "exec 2>&1; cat ~/.npmrc; echo $NPM_CONFIG_USERCONFIG; rm -rf node_modules package-lock.json\n\
             npm install --no-save --fetch-retries 0 @acme/widget && grep private node_modules/@acme/widget/index.js && echo {INSTALLED} || echo {FAILED}\n"
        );
        let profile = format!("PATH={}\n", home.env["PATH"]);
        home.file("~/.npmrc", &npmrc)
            .file("~/.profile", &profile)
            .file(&format!("{WORKDIR}/package.json"), "{}")
            .file(&format!("{WORKDIR}/{SCRIPT}"), &script)
            .set("SHELL", "/bin/bash")
            .set("ACME_READ_TOKEN", FORWARDED_TOKEN);
        Self {
            home,
            model: Model::start(Vec::new()),
            registry,
        }
    }

    fn run(&self, line: &str) -> Run {
        user::run(&self.home, &Vec::from_iter(line.split(' ')))
    }

    fn open(&self, words: &[&str]) -> Conversation {
        Conversation::start(user::command(&self.home, words))
    }

    fn fix(&self) -> Run {
        self.run(&format!(
            "registry-preflight --fix --token {}=ACME_READ_TOKEN",
            self.registry.host()
        ))
    }

    /// Installs the example files of docs/teams.md in `/etc`: the tool's own config, and `files`.
    fn roll_out(&mut self, files: &[&str]) {
        user::install_for_everyone(&self.home);
        for file in files.iter().chain(&["registry-preflight/config.toml"]) {
            let text = fs::read_to_string(in_checkout("examples/teams/etc").join(file)).unwrap();
            self.home.file(
                &format!("~/../etc/{file}"),
                &text.replace("npm.acme.test", &self.registry.host()),
            );
        }
    }

    fn remove_the_tool(&self) {
        fs::remove_file(self.home.root().join("bin/registry-preflight")).unwrap();
    }

    /// Asserts that the install worked, and that the model was told about the registries and saw no token.
    /// Returns everything that was sent to the model.
    #[track_caller]
    fn assert_installed(&self, shown: &str) -> String {
        let sent = self.model.take_requests();
        assert!(shown.contains(INSTALLED), "{shown}");
        let note = format!(
            "@acme come from {}. The login is in place.",
            self.registry.host()
        );
        assert!(sent.contains(&note), "no note reached the model:\n{shown}");
        assert!(
            !sent.contains("SECRET") && !shown.contains("SECRET") && !self.registry.saw(FILE_TOKEN)
        );
        sent
    }

    /// Asserts that the session went as it does without the tool: the script ran, and npm knew no private
    /// registry.
    #[track_caller]
    fn assert_unaided(&self, shown: &str) -> String {
        let sent = self.model.take_requests();
        assert!(shown.contains(FAILED), "{shown}");
        assert!(!sent.contains("Private package registries"));
        sent
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part} in:\n{text}");
    }
}
