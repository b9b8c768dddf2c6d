//! One user's machine: sandboxes, registries, a project, and the way in which the user launches.

use std::fs;

use serde_json::Value;

use crate::rig::sandboxes::{CLAUDE, CODEX, NONO, SRT, Sandbox, USUAL, Wishes};
use crate::rig::server::Server;
use crate::rig::tls::Front;
use crate::rig::user::AS_USER;
use crate::rig::{home_with, npm_registry, python_index, tool, user};
use crate::sandboxes::agent::{Model, SCRIPT};
use crate::support::dice::Dice;
use crate::support::{Home, Run};

pub const SANDBOXES: [Sandbox; 4] = [CLAUDE, CODEX, NONO, SRT];

pub const NPMRC: &str = "~/.npmrc";
pub const UV_TOML: &str = "~/.config/uv/uv.toml";

/// The state of the simulated user's machine.
pub struct User {
    pub home: Home,
    pub sandbox: &'static Sandbox,
    /// The options of `run`, if the user launches through it.
    pub run_options: Option<String>,
    /// The checkout in which the user works.
    pub workdir: &'static str,
    /// The registry for the npm scope `@acme` and the Python index, which requires the token.
    pub registry: Server,
    /// The registry for the npm scope `@beta`, which needs no login.
    pub second_registry: Server,
    /// The token that the registry takes now.
    pub token: String,
    model: Model,
    diary: Vec<String>,
    _fronts: [Front; 2],
}

impl User {
    pub fn new(dice: &mut Dice, seed: u64) -> Self {
        let (mut registry, mut second_registry) =
            (Server::private(), Server::start("second.acme.test"));
        let front = Front::of(&registry);
        let second_front = front.beside(&second_registry);
        registry.move_behind(&front);
        second_registry.move_behind(&second_front);
        npm_registry::publish(&registry, "/npm/", "@acme/widget");
        npm_registry::publish(&second_registry, "/npm/", "@beta/gadget");
        python_index::publish(&registry, "/simple/", "widget", "the private index");
        let token = "SECRETtoken0".to_owned();
        registry.require(&token);

        let mut home = home_with(&["claude", "codex", "nono", "srt", "npm", "node"]);
        user::install_the_tool(&mut home);
        user::trust(&mut home, &fs::read(front.authority()).unwrap());
        for sandbox in &SANDBOXES {
            let wishes = Wishes {
                hosts: &["registry.npmjs.org", "pypi.org", "files.pythonhosted.org"],
                hidden: &Vec::from_iter(dice.some_of(&[&[NPMRC, UV_TOML]], 3)),
                binds_tools: true,
                ..USUAL
            };
            sandbox.write_profile(&mut home, &wishes);
        }
        let model = Model::start(Vec::new());
        model.for_claude(&mut home);
        let (url, host) = (registry.url("/npm/"), registry.host());
        home.file(
            NPMRC,
            &format!("@acme:registry={url}\n//{host}/npm/:_authToken={token}\n"),
        )
        .file(
            "~/work/app/package.json",
            r#"{"dependencies": {"@acme/widget": "1.0.0"}}"#,
        )
        .set("NPM_TOKEN", &token)
        .set("SHELL", "/bin/bash");
        let mut user = Self {
            home,
            sandbox: &SANDBOXES[seed as usize % SANDBOXES.len()],
            run_options: None,
            workdir: "~/work/app",
            registry,
            second_registry,
            token,
            model,
            diary: Vec::new(),
            _fronts: [front, second_front],
        };
        user.shell("git init -q && git -c user.name=Ada -c user.email=ada@acme.test commit -q --allow-empty -m start");
        user
    }

    /// Runs a command line in the workdir, and logs it with its output for the failure message.
    pub fn shell(&mut self, line: &str) -> Run {
        // A login shell puts the user's own folders first again.
        let profile = format!("PATH={}\n", self.home.env["PATH"]);
        self.home.file("~/.profile", &profile);
        let script = format!("cd {}; {line}", self.workdir);
        let run = user::run(
            &self.home,
            &["sh", "-c", AS_USER, "sh", "sh", "-c", &script],
        );
        let said = if line.contains("--json") {
            String::new()
        } else {
            run.said()
        };
        self.note(&format!("$ {line}\n{said}"));
        run
    }

    pub fn note(&mut self, text: &str) {
        self.diary.push(text.to_owned());
    }

    pub fn story(&mut self, fault: &str) -> String {
        self.check();
        format!("{fault}\n{}", self.diary.join("\n"))
    }

    pub fn launcher(&self) -> String {
        let quoted = |word: String| match word.contains('"') {
            true => format!("'{word}'"),
            false => word,
        };
        let words = self.sandbox.session(&self.model).into_iter();
        Vec::from_iter(words.map(quoted)).join(" ")
    }

    fn check_line(&self, options: &str) -> String {
        match &self.run_options {
            Some(own) => format!(
                "registry-preflight run --dry-run --online {options} {own} {}",
                self.launcher()
            ),
            None => format!(
                "registry-preflight --online {options} {}",
                self.sandbox.options
            ),
        }
    }

    /// Runs the check that matches the user's way of launching, and returns its output.
    pub fn check(&mut self) -> String {
        self.shell(&self.check_line("")).said()
    }

    pub fn check_as_json(&mut self) -> Result<Value, String> {
        let run = self.shell(&self.check_line("--json"));
        serde_json::from_str(&run.stdout).map_err(|_| self.story("the check gave no report"))
    }

    /// Installs every project of the checkout with `launch` or the user's usual launch, and returns whether
    /// it worked.
    pub fn install(&mut self, launch: Option<&str>) -> bool {
        let conda = tool("conda").display().to_string();
        let script = format!(
            "exec 2>&1; set -e; rm -rf node_modules api/lib
            npm install --no-package-lock --no-audit --no-update-notifier --prefer-online --fetch-retries 0 --fetch-timeout 8000
            grep -q private node_modules/@acme/widget/index.js
            if [ -d api ]; then
              cd api; UV_HTTP_RETRIES=0 {conda}/bin/uv pip install --refresh --python {conda}/bin/python --target lib -r pyproject.toml
              grep -q private lib/widget.py
            fi
            echo Outcome_installed"
        );
        self.home
            .file(&format!("{}/{SCRIPT}", self.workdir), &script);
        let usual = match &self.run_options {
            Some(options) => format!("registry-preflight run {options} {}", self.launcher()),
            None => self.launcher(),
        };
        self.shell(launch.unwrap_or(&usual))
            .said()
            .contains("Outcome_installed")
    }

    /// Puts the registry's current token in this file, or in the variable `$NAME`.
    pub fn renew(&mut self, place: &str) {
        self.note(&format!("The user puts {} in {place}.", self.token));
        if let Some(variable) = place.strip_prefix('$') {
            self.home.set(variable, &self.token);
        } else if let Ok(text) = fs::read_to_string(self.home.path(place)) {
            let (before, after) = text.split_once("SECRETtoken").unwrap();
            self.home
                .file(place, &format!("{before}{}{}", self.token, &after[1..]));
        }
    }
}
