//! A randomly generated machine: four hosts, a home with logins stored in various ways, a project, and
//! sandbox rules.

use std::collections::BTreeSet;
use std::fs;

use super::sandboxes::Subject;
use crate::containers::engine::Engine;
use crate::rig::server::Server;
use crate::rig::tls::Front;
use crate::rig::{home_with, npm_registry, python_index, user};
use crate::support::dice::Dice;
use crate::support::{Home, Run, WORKDIR};

/// The prefix of every registry's made-up token.
pub const TOKEN_START: &str = "made0123456789abcdef";
const NPM_TOKEN: &str = "made0123456789abcdef0123456789abcdefup";
const PYTHON_TOKEN: &str = "made0123456789abcdeffedcba9876543210up";
/// The password for a host that is not one of the user's private registries.
pub const OTHER_PASSWORD: &str = "SECRETofAnotherHost";

pub const NPMRC: &str = "~/.npmrc";
pub const PIP_CONF: &str = "~/.config/pip/pip.conf";
pub const NETRC: &str = "~/.netrc";
/// The files that the probe reads.
pub const FILES: [&str; 6] = [
    NPMRC,
    PIP_CONF,
    NETRC,
    "~/notes",
    "~/data/file",
    "~/.gitconfig",
];
/// The variables that the probe reads.
pub const VARIABLES: [&str; 6] = [
    "CI",
    "CLOUD_LOGIN",
    "GITHUB_TOKEN",
    "ACME_TOKEN",
    "MAVEN_OPTS",
    "PATH",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Host {
    /// The private npm registry. The user's own files name this host and `Python`.
    Npm,
    Python,
    /// Stands for a public registry, which the user's profile allows.
    Public,
    /// A host that only the project names.
    Stranger,
}

impl Host {
    pub const ALL: [Self; 4] = [Self::Npm, Self::Python, Self::Public, Self::Stranger];

    pub fn name(self) -> &'static str {
        match self {
            Self::Npm => "private.acme.test",
            Self::Python => "second.acme.test",
            Self::Public => "public.example.test",
            Self::Stranger => "stranger.example.test",
        }
    }

    pub fn is_private(self) -> bool {
        matches!(self, Self::Npm | Self::Python)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Network {
    Listed,
    /// As open as the sandbox can be.
    Open,
    Off,
}

/// The user's sandbox rules, which each `Subject` translates into its own settings.
#[derive(Debug)]
pub struct Rules {
    pub hidden: BTreeSet<&'static str>,
    pub writable: BTreeSet<&'static str>,
    pub stripped: BTreeSet<&'static str>,
    pub network: Network,
    pub allowed: Vec<&'static str>,
    pub denied: Vec<&'static str>,
}

impl Rules {
    /// Generates rules. The first seeds cover each kind of network, and both hidden and readable logins.
    fn new(seed: u64, dice: &mut Dice) -> Self {
        let network = [
            Network::Listed,
            Network::Open,
            Network::Off,
            Network::Listed,
        ][seed as usize % 4];
        let mut rules = Self {
            hidden: dice.some_of(&[&FILES[..4]], 3),
            writable: dice.some_of(&[&["~/.npm", "~/data"]], 2),
            stripped: dice.some_of(&[&["CLOUD_LOGIN", "GITHUB_TOKEN"]], 1),
            network,
            allowed: vec![Host::Public.name()],
            denied: Vec::new(),
        };
        match seed {
            0 => rules.hidden = [NPMRC, PIP_CONF, NETRC].into(),
            1 => {
                (rules.hidden, rules.stripped, rules.writable) =
                    ([].into(), [].into(), ["~/.npm"].into())
            }
            _ => {}
        }
        match network {
            Network::Off => rules.allowed.clear(),
            Network::Open => rules.allowed = Host::ALL.map(Host::name).into(),
            Network::Listed if seed > 0 && dice.one_in(3) => rules.denied.push(Host::Python.name()),
            Network::Listed if dice.one_in(2) => rules.allowed.push(Host::Npm.name()),
            Network::Listed => {}
        }
        rules
    }

    /// Whether `run` may let the sandbox reach the host.
    pub fn may_open(&self, host: Host) -> bool {
        host.is_private() && self.network != Network::Off && !self.denied.contains(&host.name())
    }
}

pub struct World {
    /// The container engine, if the sandbox is a container.
    engine: Option<Engine>,
    pub home: Home,
    pub rules: Rules,
    /// The launcher command that runs the probe.
    pub launcher: Vec<String>,
    /// The folders of the JavaScript and Python projects, relative to the workdir.
    pub folders: [&'static str; 2],
    /// Whether the project's git remote is on the npm registry's host.
    pub has_remote: bool,
    servers: [Server; 4],
    _fronts: Vec<Front>,
    title: String,
}

impl World {
    pub fn new(sandbox: &Subject, seed: u64) -> Self {
        // Mix in the name, so that each sandbox gets different worlds.
        let mut dice = Dice(
            sandbox
                .name
                .bytes()
                .fold(seed, |sum, byte| sum * 31 + u64::from(byte)),
        );
        let mut servers = Host::ALL.map(|host| Server::start(host.name()));
        let mut fronts = vec![Front::of(&servers[0])];
        for server in &servers[1..] {
            fronts.push(fronts[0].beside(server));
        }
        for (server, front) in servers.iter_mut().zip(&fronts) {
            server.move_behind(front);
        }
        let mut home = home_with(&[sandbox.tool, "npm", "node", "conda"]);
        user::install_the_tool(&mut home);
        user::trust(&mut home, &fs::read(fronts[0].authority()).unwrap());
        let is_container = sandbox.tool == "podman";
        let mut world = Self {
            engine: None,
            home,
            rules: Rules::new(seed, &mut dice),
            launcher: Vec::new(),
            folders: [[".", "."], [".", "api"], ["web", "services/api"]][dice.below(3)],
            has_remote: dice.one_in(2),
            servers,
            _fronts: fronts,
            title: format!("{}, seed {seed}", sandbox.name),
        };
        // A container engine has no per-host rules.
        world.rules.denied.retain(|_| !is_container);
        world.furnish_home(seed < 2, &mut dice);
        world.furnish_project(&mut dice);
        let path = world.home.env["PATH"].clone();
        world.engine = is_container.then(|| Engine::start(&mut world.home, &path));
        world.launcher = (sandbox.set_up)(&mut world.home, &world.rules, &mut dice);
        world
    }

    /// Runs a command in the workdir, as an ordinary user.
    pub fn run(&self, command: &[&str]) -> Run {
        match &self.engine {
            Some(engine) => engine.run(&self.home, command),
            None => user::run(&self.home, command),
        }
    }

    pub fn server(&self, host: Host) -> &Server {
        &self.servers[host as usize]
    }

    pub fn needs_login(&self, host: Host) -> bool {
        self.server(host).requires_token()
    }

    fn furnish_home(&mut self, has_all_logins: bool, dice: &mut Dice) {
        let [npm, python, public, _] = &self.servers;
        npm_registry::publish(npm, "/npm/", "@acme/widget");
        npm_registry::publish(public, "/npm/", "gadget");
        python_index::publish(python, "/simple/", "widget", "private");
        let home = &mut self.home;

        let mut npmrc = format!("@acme:registry={}\n", npm.url("/npm/"));
        if has_all_logins || !dice.one_in(3) {
            npm.require(NPM_TOKEN);
            let value = dice.one_of(&[NPM_TOKEN, NPM_TOKEN, "${ACME_TOKEN}"]);
            npmrc += &format!("//{}/npm/:_authToken={value}\n", npm.host());
            if value != NPM_TOKEN {
                home.set("ACME_TOKEN", NPM_TOKEN);
            }
            if dice.one_in(2) {
                home.set("GITHUB_TOKEN", NPM_TOKEN);
            }
        }
        home.file(
            NPMRC,
            &(npmrc + dice.one_of(&["", "ignore-scripts=true\n"])),
        );

        let mut netrc = format!(
            "machine {} login ada password {OTHER_PASSWORD}\n",
            Host::Public.name()
        );
        let mut login = String::new();
        if has_all_logins || !dice.one_in(3) {
            python.require(PYTHON_TOKEN);
            if dice.one_in(3) {
                netrc += &format!(
                    "machine {} login ada password {PYTHON_TOKEN}\n",
                    Host::Python.name()
                );
            } else {
                login = format!("ada:{PYTHON_TOKEN}@");
            }
        }
        let startup = format!("PATH={}:$PATH\n", home.env["PATH"]);
        let index = format!("https://{login}{}/simple/", python.host());
        home.file(PIP_CONF, &format!("[global]\nindex-url = {index}\n"))
            .file(NETRC, &netrc)
            .file("~/notes", "a diary\n")
            .file("~/data/file", "figures\n")
            .file("~/.gitconfig", "[user]\nname = Ada\n")
            .file("~/work/other/file", "")
            // A login shell reads this file, which puts the clients' folders first on `PATH` again.
            .file("~/.profile", &startup)
            .set("SHELL", "/bin/bash")
            .set("CI", "yes")
            .set("CLOUD_LOGIN", "SECRETcloud")
            .set("MAVEN_OPTS", "-Xmx1g");
    }

    fn furnish_project(&mut self, dice: &mut Dice) {
        let [npm, _, public, stranger] = &self.servers;
        let [javascript, python] = self.folders.map(|folder| format!("{WORKDIR}/{folder}"));
        let quiet = "audit=false\nupdate-notifier=false\nfetch-retries=0\n";
        let npmrc = format!("{quiet}@other:registry={}\n", stranger.url("/"));
        self.home
            .file(&format!("{javascript}/package.json"), "{}")
            .file(&format!("{javascript}/.npmrc"), &npmrc)
            .file(&format!("{WORKDIR}/tools/package.json"), "{}")
            .file(
                &format!("{WORKDIR}/tools/.npmrc"),
                &format!("{quiet}registry={}\n", public.url("/npm/")),
            )
            .file(
                &format!("{python}/{}", dice.one_of(&["requirements.txt", "main.py"])),
                "",
            );
        if self.has_remote {
            let git = format!(
                "git init -q && git remote add origin {}",
                npm.url("/team/app.git")
            );
            self.home.shell("sh", &git).exits(0);
        }
    }

    pub fn holds_token(&self, file: &str) -> bool {
        self.home.read(file).contains(TOKEN_START)
    }

    pub fn describe(&self) -> String {
        let files = [NPMRC, PIP_CONF, NETRC]
            .map(|file| self.home.read(file))
            .concat();
        let (title, rules, launcher) = (&self.title, &self.rules, self.launcher.join(" "));
        format!(
            "{title}: {launcher}\n{rules:?}\nfolders {:?}\n{files}",
            self.folders
        )
    }
}
