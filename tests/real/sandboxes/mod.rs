//! The models against the real sandboxes.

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

use crate::rig::server::Server;
use crate::rig::{FILE_TOKEN, FORWARDED_TOKEN, home_with, npm_registry, tool};
use crate::support::{BINARY, Home, Run};

pub struct Sandbox {
    /// As `--sandbox` and `tests/real/install` call it.
    pub name: &'static str,
    /// Where both the sandbox and the tool find the profile.
    pub profile: &'static str,
    launcher: &'static [&'static str],
    render: fn(&Value) -> String,
    /// The sandbox's own setting for names that resolve to loopback, as those of the tests' registries do.
    allow_loopback: fn(&mut Value),
}

impl Sandbox {
    pub fn home(&self) -> Home {
        let mut home = home_with(&[self.name, "npm", "node"]);
        let own_folder = std::path::Path::new(BINARY).parent().unwrap().display();
        let path = format!("{own_folder}:{}", home.env["PATH"]);
        home.set("PATH", &path).unset("REGISTRY_PREFLIGHT_PROFILE");
        if self.name == "nono" {
            home.set("NONO_PROFILE", "dev");
        }
        home
    }

    fn install(&self, home: &mut Home, profile: &Value) {
        home.file(self.profile, &(self.render)(profile));
    }

    /// Runs a script in the sandbox, after a line of shell code outside it.
    fn run_after(&self, home: &Home, prelude: &str, script: &str) -> Run {
        let outer = format!("{prelude} && exec \"$@\"");
        Run::of(
            home.command("sh")
                .args(["-c", &outer, "sh"])
                .args(self.launcher)
                .args(["sh", "-c", script]),
        )
    }

    fn run(&self, home: &Home, script: &str) -> Run {
        self.run_after(home, "true", script)
    }

    fn diagnose(&self, home: &Home) -> Run {
        home.run(&["--sandbox", self.name])
    }

    /// Does what the report says, and then expects a private install that never sees the home's token.
    fn advice_cures(&self, mut profile: Value) {
        let (mut home, private) = (self.home(), Server::private());
        use_private_registry(&mut home, &private);
        self.install(&mut home, &profile);
        let command = advice::follow(&self.diagnose(&home).exits(1).stdout, &mut profile);
        (self.allow_loopback)(&mut profile);
        self.install(&mut home, &profile);
        self.installs_after(&home, &command, &private);
    }

    fn installs_after(&self, home: &Home, command: &str, private: &Server) {
        let run = self.run_after(
            home,
            command,
            &format!("env | grep SECRET; cat ~/.npmrc ~/dotfiles/npmrc; {INSTALL}"),
        );
        run.exits(0)
            .never_says(FILE_TOKEN)
            .never_says("warning[")
            .never_says("error[");
        assert!(
            home.read("~/work/app/node_modules/@acme/widget/index.js")
                .contains("private")
        );
        assert!(private.saw(FORWARDED_TOKEN) && !private.saw(FILE_TOKEN));
    }
}

const INSTALL: &str =
    "npm install --no-audit --no-update-notifier --fetch-retries 0 --cache .cache @acme/widget";

/// `~/.npmrc` is a symlink, as a dotfile manager leaves it.
fn use_private_registry(home: &mut Home, private: &Server) {
    npm_registry::publish(private, "/npm/", "@acme/widget");
    private.require(FORWARDED_TOKEN);
    let npmrc = format!(
        "@acme:registry={}\n//{}/:_authToken={FILE_TOKEN}\n",
        private.url("/npm/"),
        private.host()
    );
    home.file("~/dotfiles/npmrc", &npmrc)
        .link("~/.npmrc", "dotfiles/npmrc")
        .set("NPM_TOKEN", FORWARDED_TOKEN);
    home.file("~/work/app/package.json", "{}");
}

/// For sandboxes that show only what is granted.
fn tools_folder() -> String {
    tool("node").parent().unwrap().display().to_string()
}
