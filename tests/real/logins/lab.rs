//! An ordinary user's machine: a sandbox in which public installs work, and a registry behind a company's CA.

use std::fs;

use serde_json::Value;

use crate::rig::server::Server;
use crate::rig::tls::Front;
use crate::rig::{home_with, tool};
use crate::sandboxes::agent::{Model, SCRIPT, isolation};
use crate::support::{BINARY, Home, Run, WORKDIR};

pub const TOKEN: &str = "made0123456789abcdef0123456789abcdefup";

/// The token plain, in base64 after the user's name, and in base64 alone. It does not match itself.
pub const SPELLINGS: &str =
    "made[0-9a-f]{32}up|YWRhOm1hZG[A-Za-z0-9+/]{30}|bWFkZT[A-Za-z0-9+/]{30}";

pub struct Launcher {
    pub name: &'static str,
    pub title: &'static str,
    file: &'static str,
    /// The entries for loopback are there only because the registries are on it.
    profile: &'static str,
    words: &'static [&'static str],
}

pub const SRT: Launcher = Launcher {
    name: "srt",
    title: "srt",
    file: "~/.srt-settings.json",
    profile: r#"{"network": {"allowedDomains": ["registry.npmjs.org", "127.0.0.1"], "deniedDomains": []},
        "filesystem": {"denyRead": [], "allowWrite": [".", "/tmp", "~/.cargo/registry"], "denyWrite": []}}"#,
    words: &["srt", "--", "sh", SCRIPT],
};

pub const CLAUDE: Launcher = Launcher {
    name: "claude",
    title: "Claude Code",
    file: "~/.claude/settings.json",
    profile: r#"{"sandbox": {"enabled": true, "network": {"allowedDomains": ["registry.npmjs.org", "127.0.0.1"]},
        "filesystem": {"allowWrite": ["/tmp", "~/.cargo/registry"]}}}"#,
    words: &["claude", "-p", "go", "--allowedTools", "Bash"],
};

pub const NONO: Launcher = Launcher {
    name: "nono",
    title: "nono",
    file: "~/.config/nono/profiles/dev.json",
    profile: r#"{"meta": {"name": "dev"}, "workdir": {"access": "readwrite"},
        "network": {"allow_domain": ["registry.npmjs.org"]},
        "filesystem": {"read": ["<TOOLS>", "<RUST>", "<HOME>/../company"], "allow": ["~/.cargo/registry", "/tmp"], "read_file": ["/etc/debian_version", "/etc/passwd"]}}"#,
    words: &[
        "nono",
        "run",
        "--silent",
        "--allow-cwd",
        "--profile",
        "dev",
        "--",
        "sh",
        SCRIPT,
    ],
};

pub const CODEX: Launcher = Launcher {
    name: "codex",
    title: "Codex",
    file: "~/.codex/config.toml",
    profile: r#"default_permissions = "dev"
features.network_proxy.enabled = true
[permissions.dev]
extends = ":workspace"
filesystem = { "~/.cargo/registry" = "write" }
network = { enabled = true, allow_local_binding = true, domains = { "registry.npmjs.org" = "allow" } }
"#,
    words: &["codex", "sandbox", "--", "sh", SCRIPT],
};

pub struct Lab {
    pub home: Home,
    pub registry: Server,
    /// What `--login` names.
    pub host: String,
    pub spellings: String,
    launcher: &'static Launcher,
    _front: Front,
}

impl Lab {
    pub fn new(launcher: &'static Launcher, tools: &[&str]) -> Self {
        let mut registry = Server::private();
        let front = Front::of(&registry);
        registry.move_behind(&front);
        let mut home = home_with(&[&[launcher.name], tools, &["node"]].concat());
        let rust = std::env::var("REAL_RUST").unwrap();
        let tools = tool("node").parent().unwrap().display().to_string();
        home.file(
            launcher.file,
            &launcher
                .profile
                .replace("<TOOLS>", &tools)
                .replace("<RUST>", &rust),
        );
        home.file("~/.cargo/registry/CACHEDIR.TAG", "")
            .unset("REGISTRY_PREFLIGHT_PROFILE");
        fs::create_dir(home.root().join("bin")).unwrap();
        fs::copy(BINARY, home.root().join("bin/registry-preflight")).unwrap();
        let path = format!(
            "{}/bin:{rust}/bin:{}:{tools}/dotnet/lib/dotnet",
            home.root().display(),
            home.env["PATH"]
        );
        home.set("PATH", &path);
        if launcher.name == "claude" {
            Model::start(Vec::new()).for_claude(&mut home);
        }
        let mut lab = Self {
            home,
            host: registry.host(),
            registry,
            spellings: SPELLINGS.to_owned(),
            launcher,
            _front: front,
        };
        lab.trust(&fs::read(lab._front.authority()).unwrap());
        lab
    }

    /// The user's shell names the company's CA, as each client wants it.
    pub fn trust(&mut self, authority: &[u8]) {
        self.home.bytes("~/../company/ca.pem", authority);
        let file = self.home.root().join("company/ca.pem");
        for name in [
            "SSL_CERT_FILE",
            "NODE_EXTRA_CA_CERTS",
            "REQUESTS_CA_BUNDLE",
            "CARGO_HTTP_CAINFO",
            "DENO_CERT",
        ] {
            self.home.set(name, file.to_str().unwrap());
        }
    }

    /// Fills in the registry's `<HOST>` and `<URL>`, and the `<TOKEN>`.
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

    /// nono refuses to open a hidden file even with its folder hidden, and some clients stop at that.
    pub fn can_hide_a_folder(&self) -> bool {
        self.launcher.name != "nono"
    }

    /// A file with no secret in it, without which its client does not start. nono has to grant it.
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

    /// For a launcher whose profile is JSON.
    pub fn change_profile(&mut self, change: impl FnOnce(&mut Value)) {
        let mut profile = serde_json::from_str(&self.home.read(self.launcher.file)).unwrap();
        change(&mut profile);
        self.home.file(self.launcher.file, &profile.to_string());
    }

    /// The routes that `--dry-run` gives for the registry.
    pub fn routes(&self, option: &str) -> Vec<String> {
        let run = self.start(&[
            "registry-preflight",
            "run",
            "--dry-run",
            "--json",
            option,
            &self.host,
        ]);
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

    /// Runs the command inside, where it must succeed, and then searches there for the token.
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

    pub fn verify(&self) -> Run {
        let tool = ["registry-preflight", "run", "--verify", "--login", "all"];
        self.start(&[&tool, self.launcher.words].concat())
    }

    #[track_caller]
    pub fn without_the_tool(&mut self, command: &str) -> Run {
        self.launch_after(&[], command)
    }

    #[track_caller]
    pub fn launch_after(&mut self, first_words: &[&str], command: &str) -> Run {
        let script = format!(
            r#"exec 2>&1
            mkdir -p .scratch; scratch=$PWD/.scratch
            (
              export TMPDIR=$scratch XDG_RUNTIME_DIR=$scratch XDG_CACHE_HOME=$scratch XDG_STATE_HOME=$scratch
              {command}
            ) && echo SUCCEEDED
            holds() {{ grep -qsaE -D skip '{}' "$@"; }}
            env | holds && echo FOUND in variables
            holds /proc/[0-9]*/environ /proc/[0-9]*/cmdline && echo FOUND in processes
            rm -rf "$scratch"
            holds -r "$HOME" "$HOME"/.[a-z]* /tmp . && echo FOUND in files
            echo SEARCHED"#,
            self.spellings
        );
        self.home.file(&format!("{WORKDIR}/{SCRIPT}"), &script);
        let run = self.start(&[first_words, self.launcher.words].concat());
        println!("{:#?}", self.registry.requests());
        run.says("SUCCEEDED").says("SEARCHED").never_says(TOKEN);
        assert!(
            !self
                .home
                .text_below("~/.local/state/registry-preflight")
                .contains(TOKEN)
        );
        run
    }

    /// Root could read the environment of nono's supervisor.
    fn start(&self, first_words: &[&str]) -> Run {
        let mut words = isolation(&self.home);
        let rust = std::env::var("REAL_RUST").unwrap();
        let unshare = words.iter().position(|word| word == "unshare").unwrap();
        words.splice(
            unshare..unshare,
            ["--ro-bind", &rust, &rust, "--dir", "/tmp/claude"].map(str::to_owned),
        );
        words.extend(
            ["unshare", "--user", "--map-user=1000", "--map-group=1000"].map(str::to_owned),
        );
        let launcher = if first_words.contains(&"--dry-run") {
            self.launcher.words
        } else {
            &[]
        };
        Run::of(
            self.home
                .command(&words[0])
                .args(&words[1..])
                .args(first_words)
                .args(launcher),
        )
    }
}
