//! A private registry, a public one under the real names, and a user whose sandbox hides every
//! registry file.

use std::fs;
use std::sync::atomic::{AtomicU8, Ordering};

use super::clients::Client;
use crate::rig::sandboxes::{CLAUDE, SRT, USUAL, Wishes};
use crate::rig::server::Server;
use crate::rig::tls::{Front, PUBLIC_HOSTS};
use crate::rig::user::AS_USER;
use crate::rig::{bubblewrap, home_with, tool, user};
use crate::sandboxes::agent::SCRIPT;
use crate::support::{DIR, Home, Run, WORKDIR};

pub const TOKEN: &str = "made0123456789abcdef0123456789abcdefup";

#[rustfmt::skip]
const HIDDEN: [&str; 13] = [
    "~/.npmrc", "~/.yarnrc", "~/.yarnrc.yml", "~/.bunfig.toml", "~/.gemrc", "~/.condarc", "~/.netrc",
    "~/.config", "~/.cargo", "~/.m2", "~/.gradle", "~/.nuget", "~/.bundle",
];

/// A way to launch the sandbox.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    /// bubblewrap, without the tool.
    Bare,
    /// bubblewrap, after `eval`.
    Eval,
    /// `run srt`.
    Run,
    /// `run claude`, under which a named login always goes into a variable.
    RunClaude,
    /// Claude Code started directly, after `--fix`.
    Hook,
}

pub struct World {
    pub private: Server,
    pub public: Server,
    clients: Vec<&'static Client>,
    /// The address that the public hosts resolve to. Each world has its own, because the port is fixed.
    pub address: String,
    /// The company's CA, as a PEM file and as a Java trust store.
    company: Home,
    _fronts: [Front; 2],
}

impl World {
    pub fn new(clients: &[&'static Client], needs_login: bool) -> Self {
        static WORLDS: AtomicU8 = AtomicU8::new(1);
        let address = format!("127.0.4.{}", WORLDS.fetch_add(1, Ordering::Relaxed));
        let (mut private, mut public) = (Server::private(), Server::start(PUBLIC_HOSTS[0]));
        let front = Front::of(&private);
        let public_front = front.beside_at(&address, &public);
        private.move_behind(&front);
        public.move_behind(&public_front);
        if needs_login {
            private.require(TOKEN);
        }
        for client in clients {
            (client.publish)(&private);
            (client.publish)(&public);
        }
        let mut company = home_with(&["jvm"]);
        company.bytes("~/ca.pem", &fs::read(front.authority()).unwrap());
        if clients.iter().any(|client| client.tool == "jvm") {
            let import = "keytool -importcert -noprompt -storetype JKS -storepass made-up -keystore ~/trust.jks -file ~/ca.pem";
            company.shell("sh", import).exits(0);
        }
        Self {
            private,
            public,
            clients: clients.to_vec(),
            address,
            company,
            _fronts: [front, public_front],
        }
    }

    /// A fresh home, with each client's files for the user and a project that needs the package.
    pub fn user(&self, has_project_config: bool) -> User<'_> {
        let mut tools = Vec::from_iter(self.clients.iter().map(|client| client.tool));
        tools.retain(|name| !name.is_empty());
        let mut home = home_with(&[&tools[..], &["srt", "claude", "node"]].concat());
        user::install_the_tool(&mut home);
        user::trust(&mut home, self.company.read("~/ca.pem").as_bytes());
        let rust = std::env::var("REAL_RUST").unwrap();
        let path = format!(
            "{}:{rust}/bin:{}/lib/dotnet",
            home.env["PATH"],
            tool("dotnet").display()
        );
        let store = self.company.path("~/trust.jks");
        let options = format!(
            "-Djavax.net.ssl.trustStore={} -XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
            store.display()
        );
        home.set("PATH", &path);
        if store.exists() {
            home.set("JAVA_HOME", &format!("{}/lib/jvm", tool("jvm").display()))
                .set("JAVA_TOOL_OPTIONS", &options);
        }
        let hosts = format!(
            "127.0.0.1 localhost private.acme.test\n{} {}\n",
            self.address,
            PUBLIC_HOSTS.join(" ")
        );
        home.file("~/../etc/hosts", &hosts);
        let mut user = User {
            home,
            world: self,
            has_project_config,
        };
        for client in &self.clients {
            (client.prepare)(&mut user);
        }
        user
    }

    /// Whether a registry has served this client's package since the last launch began.
    pub fn has_served(server: &Server, client: &Client) -> bool {
        let mut requests = server.requests().into_iter();
        requests.any(|request| request.status == 200 && request.path.ends_with(client.package))
    }
}

pub struct User<'a> {
    pub home: Home,
    pub has_project_config: bool,
    world: &'a World,
}

impl User<'_> {
    /// Fills in the private registry's `<HOST>` and `<URL>`, the `<TOKEN>`, and `<LOGIN>`, which is
    /// the URL with the login if one is needed.
    pub fn fill(&self, text: &str) -> String {
        let private = &self.world.private;
        let login = if self.has_login() {
            "https://ada:<TOKEN>@<HOST>"
        } else {
            "<URL>"
        };
        text.replace("<LOGIN>", login)
            .replace("<HOST>", &private.host())
            .replace("<URL>", &private.url(""))
            .replace("<TOKEN>", TOKEN)
    }

    pub fn has_login(&self) -> bool {
        self.world.private.requires_token()
    }

    /// Appends to a file. A name without `~` is relative to the workdir.
    pub fn file(&mut self, name: &str, text: &str) -> &mut Self {
        let name = if name.starts_with('~') {
            name.to_owned()
        } else {
            format!("{WORKDIR}/{name}")
        };
        let text = fs::read_to_string(self.home.path(&name)).unwrap_or_default() + &self.fill(text);
        self.home.file(&name, &text);
        self
    }

    /// Appends to a file only if the registry requires a login.
    pub fn login(&mut self, name: &str, text: &str) -> &mut Self {
        if self.has_login() {
            self.file(name, text)
        } else {
            self
        }
    }

    /// Appends to a file only if the project has its own config in this trial.
    pub fn config(&mut self, name: &str, text: &str) -> &mut Self {
        if self.has_project_config {
            self.file(name, text)
        } else {
            self
        }
    }

    pub fn set(&mut self, name: &str, value: &str) -> &mut Self {
        let value = self.fill(value);
        self.home.set(name, &value);
        self
    }

    /// Runs a script in a sandbox. `options` are the tool's.
    pub fn launch(&mut self, way: Way, options: &str, script: &str) -> Run {
        let allowed = [
            &PUBLIC_HOSTS[..],
            &["private.acme.test", &self.world.address],
        ]
        .concat();
        let hidden = Vec::from_iter(
            HIDDEN
                .into_iter()
                .filter(|name| self.home.path(name).exists()),
        );
        let (srt, claude) = (SRT.words.join(" "), CLAUDE.words.join(" "));
        let in_bubblewrap = bubblewrap::launcher(&self.home).join(" ") + " sh " + SCRIPT;
        let options = self.fill(options);
        let line = match way {
            Way::Bare => in_bubblewrap,
            Way::Eval => format!(
                "eval $(registry-preflight --profile ~/profile.yaml --project {DIR} {options}) && {in_bubblewrap}"
            ),
            Way::Run => format!("registry-preflight run {options} {srt}"),
            Way::RunClaude => format!("registry-preflight run {options} {claude}"),
            Way::Hook => format!("registry-preflight --fix --sandbox claude {options}; {claude}"),
        };
        let wishes = Wishes {
            hosts: &allowed,
            hidden: &hidden,
            ..USUAL
        };
        if way == Way::Run {
            let writable = &["/tmp"];
            SRT.write_profile(&mut self.home, &Wishes { writable, ..wishes });
        } else if matches!(way, Way::RunClaude | Way::Hook) {
            CLAUDE.write_profile(&mut self.home, &wishes);
            CLAUDE.start_model(&mut self.home);
        }
        self.file(SCRIPT, &format!("exec 2>&1\n{script}echo FINISHED\n"));
        self.world.private.forget();
        self.world.public.forget();
        let run = user::run(&self.home, &["sh", "-c", AS_USER, "sh", "sh", "-c", &line]);
        run.says("FINISHED");
        run
    }
}
