//! Tests the tool's model of each sandbox against the real sandbox.

mod advice;
pub mod agent;
pub mod claude;
mod codex;
mod examples;
mod fix;
mod layers;
mod nono;
mod random;
mod srt;

use serde_json::Value;

use crate::rig::sandboxes::Sandbox;
use crate::rig::server::Server;
use crate::rig::{FILE_TOKEN, home_with, npm_registry, user};
use crate::support::{Home, Run};

impl Sandbox {
    pub fn home(&self) -> Home {
        let mut home = home_with(&[self.name, "npm", "node"]);
        user::install_the_tool(&mut home);
        if self.name == "nono" {
            home.set("NONO_PROFILE", "dev");
        }
        home
    }

    /// Renders a profile in the format of the sandbox's file.
    fn render(&self, profile: &Value) -> String {
        match self.file.ends_with(".toml") {
            true => codex::render(profile),
            false => profile.to_string(),
        }
    }

    fn install(&self, home: &mut Home, profile: &Value) {
        home.file(self.file, &self.render(profile));
    }

    fn run(&self, home: &Home, script: &str) -> Run {
        let (program, words) = self.launcher().split_first().unwrap();
        Run::of(home.command(program).args(words).args(["sh", "-c", script]))
    }

    fn diagnose(&self, home: &Home) -> Run {
        home.run(&["--sandbox", self.name])
    }

    /// Follows the report's advice for `profile`, and asserts that a private install works.
    fn assert_advice_fixes(&self, profile: Value) {
        let (mut home, private) = (self.home(), Server::private());
        use_private_registry(&mut home, &private);
        self.install(&mut home, &profile);
        self.advice_installs(&mut home);
    }

    /// Follows the report's advice, and asserts that the install works. The login may be passed in a
    /// variable, but its file must be hidden.
    fn advice_installs(&self, home: &mut Home) {
        let script = format!(
            "cat ~/.npmrc ~/dotfiles/npmrc; {INSTALL} && cat node_modules/@acme/widget/index.js"
        );
        advice::follow(self, home, &script)
            .says("console.log('private')")
            .never_says(FILE_TOKEN)
            .never_says("error[");
    }
}

const INSTALL: &str = "npm install --no-audit --no-update-notifier --fetch-retries 0 @acme/widget";

/// Maps `@acme` to `private`, in a `~/.npmrc` that is a symlink as a dotfile manager would leave it.
fn use_private_registry(home: &mut Home, private: &Server) {
    npm_registry::publish(private, "/npm/", "@acme/widget");
    private.require(FILE_TOKEN);
    let npmrc = format!(
        "@acme:registry={}\n//{}/:_authToken={FILE_TOKEN}\n",
        private.url("/npm/"),
        private.host()
    );
    home.file("~/dotfiles/npmrc", &npmrc)
        .link("~/.npmrc", "dotfiles/npmrc");
    home.file("~/work/app/package.json", "{}");
}
