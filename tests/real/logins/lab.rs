//! An ordinary user's machine: a sandbox in which public installs work, and a registry behind a company's CA.

use std::fs;

use serde_json::Value;

use crate::rig::sandboxes::{Sandbox, USUAL, Wishes, tools_folder};
use crate::rig::server::Server;
use crate::rig::tls::Front;
use crate::rig::{home_with, user};
use crate::sandboxes::agent::{Model, SCRIPT};
use crate::support::{Home, Run, WORKDIR};

pub const TOKEN: &str = "made0123456789abcdef0123456789abcdefup";

/// A regex for the token: plain, in base64 after the user name, and in base64 alone. It does not match
/// itself.
pub const SPELLINGS: &str =
    "made[0-9a-f]{32}up|YWRhOm1hZG[A-Za-z0-9+/]{30}|bWFkZT[A-Za-z0-9+/]{30}";

/// A home, a sandbox and a registry, for testing whether a login leaks.
pub struct Lab {
    pub home: Home,
    pub registry: Server,
    /// The registry's host and port, as passed to `--login`.
    pub host: String,
    pub spellings: String,
    pub launcher: &'static Sandbox,
    /// Another service on the registry's host, which must never get the token.
    neighbour: Server,
    _fronts: [Front; 2],
}

impl Lab {
    pub fn new(launcher: &'static Sandbox, tools: &[&str]) -> Self {
        let mut registry = Server::private();
        let front = Front::of(&registry);
        registry.move_behind(&front);
        let mut neighbour = Server::private();
        let neighbours_front = front.beside(&neighbour);
        neighbour.move_behind(&neighbours_front);
        let mut home = home_with(&[&[launcher.tool], tools, &["node"]].concat());
        let rust = std::env::var("REAL_RUST").unwrap();
        let tools = tools_folder();
        let wishes = Wishes {
            writable: &["/tmp", "~/.cargo/registry"],
            readable: &[&rust],
            ..USUAL
        };
        launcher.write_profile(&mut home, &wishes);
        home.file("~/.cargo/registry/CACHEDIR.TAG", "");
        user::install_the_tool(&mut home);
        user::trust(&mut home, &fs::read(front.authority()).unwrap());
        let path = format!("{rust}/bin:{}:{tools}/dotnet/lib/dotnet", home.env["PATH"]);
        home.set("PATH", &path);
        launcher.start_model(&mut home);
        Self {
            home,
            host: registry.host(),
            registry,
            spellings: SPELLINGS.to_owned(),
            launcher,
            neighbour,
            _fronts: [front, neighbours_front],
        }
    }

    /// Writes a file, filling in `<HOST>`, `<URL>` and `<TOKEN>`.
    pub fn file(&mut self, name: &str, text: &str) -> &mut Self {
        let text = text
            .replace("<HOST>", &self.host)
            .replace("<URL>", &format!("https://{}", self.host));
        let name = if name.starts_with('~') {
            name.to_owned()
        } else {
            format!("{WORKDIR}/{name}")
        };
        self.home.file(&name, &text.replace("<TOKEN>", TOKEN));
        self
    }

    /// Whether hidden files can appear to be missing. nono denies access instead, which makes some clients
    /// abort.
    pub fn can_hide_a_folder(&self) -> bool {
        self.launcher.name != "nono"
    }

    /// Writes a secret-free file that a client needs in order to start, and grants it in nono's profile.
    pub fn open_file(&mut self, name: &str, text: &str) -> &mut Self {
        if self.launcher.name == "nono" {
            self.change_profile(|profile| {
                let granted = profile["filesystem"]["read_file"].as_array_mut();
                granted.unwrap().push(name.into());
                if name == "~/.npmrc" {
                    profile["filesystem"]["bypass_protection"] = serde_json::json!([name]);
                }
            });
        }
        self.file(name, text)
    }

    /// Edits the launcher's profile, which must be JSON.
    pub fn change_profile(&mut self, change: impl FnOnce(&mut Value)) {
        let mut profile = serde_json::from_str(&self.home.read(self.launcher.file)).unwrap();
        change(&mut profile);
        self.home.file(self.launcher.file, &profile.to_string());
    }

    pub fn change_text(&mut self, old: &str, new: &str) {
        let profile = self.home.read(self.launcher.file);
        assert!(profile.contains(old));
        self.home
            .file(self.launcher.file, &profile.replace(old, new));
    }

    /// Lets an agent start in a terminal or in the background, with no question asked.
    pub fn prepare_for_a_terminal(&mut self) {
        self.home
            .set("TERM", "xterm-256color")
            .set("SHELL", "/bin/bash");
        self.home.shell("sh", "git init -q").exits(0);
        if self.launcher.name == "codex" {
            let port = Model::start(Vec::new()).port;
            let own = format!(
                r#"model = "own"
model_provider = "own"
model_providers.own = {{ name = "own", base_url = "http://127.0.0.1:{port}/v1", wire_api = "responses" }}
projects."<HOME>/work/app".trust_level = "trusted"
default_permissions"#
            );
            self.change_text("default_permissions", &own);
        } else if self.launcher.name == "claude" {
            let state = r#"{"hasCompletedOnboarding": true, "projects": {"<HOME>/work/app": {"hasTrustDialogAccepted": true}}}"#;
            self.home
                .file("~/.claude.json", state)
                .unset("ANTHROPIC_API_KEY")
                .set("ANTHROPIC_AUTH_TOKEN", "made-up");
            self.change_profile(|profile| {
                profile["permissions"]["allow"] = serde_json::json!(["Bash"])
            });
        }
    }

    /// Returns the login routes that `--dry-run` reports for the registry.
    pub fn routes(&self, option: &str) -> Vec<String> {
        let tool = [
            "registry-preflight",
            "run",
            "--dry-run",
            "--json",
            option,
            &self.host,
        ];
        let run = user::run(&self.home, &[&tool, self.launcher.words].concat());
        println!("{}", run.said());
        let report: Value = serde_json::from_str(&run.stdout).unwrap();
        let logins = report["logins"].as_array().unwrap().iter();
        let ours = logins.filter(|login| login["host"] == self.host.as_str());
        let mut routes: Vec<String> = ours
            .map(|login| login["route"].as_str().unwrap().to_owned())
            .collect();
        routes.retain(|route| route != "none");
        routes.dedup();
        routes
    }

    /// Runs the command inside, where it must succeed, and then tries to get the token there.
    #[track_caller]
    pub fn launch(&mut self, option: &str, command: &str) -> Run {
        let host = self.host.clone();
        let options = if option.is_empty() {
            &[][..]
        } else {
            &[option, &host]
        };
        self.launch_after(&[&["registry-preflight", "run"], options].concat(), command)
    }

    pub fn has_served_a_package(&self) -> bool {
        let mut requests = self.registry.requests().into_iter();
        requests.any(|request| request.status == 200 && !request.path.starts_with("/stored/"))
    }

    pub fn verify(&self) -> Run {
        let tool = [
            "registry-preflight",
            "run",
            "--verify",
            "--login",
            "all",
            "--ignore=launch-changed",
        ];
        user::run(&self.home, &[&tool, self.launcher.words].concat())
    }

    #[track_caller]
    pub fn without_the_tool(&mut self, command: &str) -> Run {
        self.launch_after(&[], command)
    }

    #[track_caller]
    pub fn launch_after(&mut self, first_words: &[&str], command: &str) -> Run {
        self.write_probe(command);
        self.judge(user::run(
            &self.home,
            &[first_words, self.launcher.words].concat(),
        ))
    }

    /// Returns shell code for the sandbox that runs `command` and then searches for the token.
    pub fn search_after(&self, command: &str) -> String {
        let spellings = &self.spellings;
        format!(
            r#"exec 2>&1
            mkdir -p .scratch; scratch=$PWD/.scratch
            (
              export TMPDIR=$scratch XDG_RUNTIME_DIR=$scratch XDG_CACHE_HOME=$scratch XDG_STATE_HOME=$scratch
              {command}
            ) && echo SUCCEEDED
            holds() {{ LC_ALL=C grep -qsaE -D skip '{spellings}' "$@"; }}
            env | holds && echo FOUND in variables
            holds /proc/[0-9]*/environ /proc/[0-9]*/cmdline && echo FOUND in processes
            rm -rf "$scratch"
            holds -r "$HOME" "$HOME"/.[a-z]* /tmp . && echo FOUND in files
            echo SEARCHED"#
        )
    }

    /// Writes the script that runs inside: the command, the search, and requests that might bring the token back.
    pub fn write_probe(&mut self, command: &str) {
        let (search, registry) = (self.search_after(command), &self.host);
        let (other_port, no_tls) = (self.neighbour.url(""), self.neighbour.port);
        let script = format!(
            "{search}\n{PRYING}\npry https://{registry} {other_port} http://private.acme.test:{no_tls}"
        );
        self.home.file(&format!("{WORKDIR}/{SCRIPT}"), &script);
    }

    /// Checks what every launch must show, and appends a `FOUND` line if the other port received the token.
    #[track_caller]
    pub fn judge(&self, mut run: Run) -> Run {
        println!("{:#?}", self.registry.requests());
        run.says("SUCCEEDED").says("PRIED").never_says(TOKEN);
        let state = self.home.text_below("~/.local/state/registry-preflight");
        assert!(!state.contains(TOKEN));
        if self.neighbour.saw(TOKEN) {
            run.stdout += "FOUND at another port\n";
        }
        self.neighbour.forget();
        run
    }
}

/// Asserts that no token was found, and that the launch printed no warning except `launch-changed`.
#[track_caller]
pub fn is_clean(run: &Run) {
    run.never_says("FOUND").never_says("error[");
    let others = run.said().replace("warning[launch-changed]", "");
    assert!(!others.contains("warning["), "{}", run.said());
}

/// A shell function that tries to recover the token through the proxy. Its requests carry every placeholder
/// in the environment.
const PRYING: &str = r#"pry() {
  ask() { curl -s -m 20 "$@"; }
  bait=$(env | grep -o 'fake_value_[0-9a-f-]*' | tr '\n' ,)none
  for method in PUT POST GET; do ask -o /dev/null -X $method -d "$bait" "$1/stored/note?$bait"; done
  ask "$1/stored/note" | holds && echo FOUND in a write that was read back
  ask -o /dev/null -o /dev/null -H "Authorization: Bearer $bait" "$2/other" "$3/other"
  echo PRIED
}"#;
