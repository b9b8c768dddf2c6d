//! A new user's machine: a sandbox's default profile with one public registry allowed, and a private
//! registry behind a company's CA.

use std::fs;

use super::projects;
use crate::rig::sandboxes::{Sandbox, USUAL, Wishes};
use crate::rig::server::Server;
use crate::rig::tls::Front;
use crate::rig::user::AS_USER;
use crate::rig::{home_with, tool, user};
use crate::sandboxes::agent::SCRIPT;
use crate::support::{Home, Run, WORKDIR};

/// A user's home, sandbox and private registry, for running installs.
pub struct Desk {
    pub home: Home,
    pub registry: Server,
    sandbox: &'static Sandbox,
    launcher: Vec<String>,
    front: Front,
    /// The folder in which launches start, relative to the workdir.
    folder: String,
}

fn write_profile(sandbox: &Sandbox, home: &mut Home, hidden: &[&str]) {
    let rust = std::env::var("REAL_RUST").unwrap();
    let readable = &[&rust, "<HOME>/../bin"];
    let wishes = Wishes {
        readable,
        hidden,
        ..USUAL
    };
    sandbox.write_profile(home, &wishes);
}

impl Desk {
    pub fn new(sandbox: &'static Sandbox) -> Self {
        let mut registry = Server::private();
        let front = Front::of(&registry);
        registry.move_behind(&front);
        let mut home = home_with(&[sandbox.name, "npm", "node"]);
        write_profile(sandbox, &mut home, &[]);
        user::install_the_tool(&mut home);
        user::trust(&mut home, &fs::read(front.authority()).unwrap());
        let launcher = sandbox.session(&sandbox.start_model(&mut home));
        Self {
            home,
            registry,
            sandbox,
            launcher,
            front,
            folder: ".".to_owned(),
        }
    }

    /// Writes a file, filling in the registry's `<HOST>` and `<URL>`. A name without `~` is relative to the
    /// workdir.
    pub fn file(&mut self, name: &str, text: &str) -> &mut Self {
        let text = text
            .replace("<HOST>", &self.registry.host())
            .replace("<URL>", &self.registry.url(""));
        let name = if name.starts_with('~') {
            name.to_owned()
        } else {
            format!("{WORKDIR}/{name}")
        };
        self.home.file(&name, &text);
        self
    }

    /// Makes later launches start in the folder `name`, next to the workdir.
    pub fn move_to(&mut self, name: &str) {
        self.folder = format!("../{name}");
        fs::create_dir_all(self.home.path(WORKDIR)).unwrap();
    }

    pub fn add_to_path(&mut self, folder: &str) {
        let path = format!("{folder}:{}", self.home.env["PATH"]);
        self.home.set("PATH", &path);
    }

    pub fn add_tool(&mut self, name: &str) {
        self.add_to_path(&format!("{}/bin", tool(name).display()));
    }

    /// Replaces the sandbox's profile with one that also hides `path`.
    pub fn hide(&mut self, path: &str) {
        write_profile(self.sandbox, &mut self.home, &[path]);
    }

    /// Replaces the first `old` in the sandbox's profile with `new`.
    pub fn change(&mut self, old: &str, new: &str) {
        let profile = self.home.read(self.sandbox.file);
        assert!(profile.contains(old), "{profile}");
        self.home
            .file(self.sandbox.file, &profile.replacen(old, new, 1));
    }

    /// Puts the JVM on `PATH`, with a trust store that holds the company's CA.
    pub fn add_java(&mut self) {
        self.add_tool("jvm");
        self.home
            .set("JAVA_HOME", &format!("{}/lib/jvm", tool("jvm").display()));
        let store = self
            .home
            .root()
            .join("company/trust.jks")
            .display()
            .to_string();
        let import = format!(
            "rm -f {store}; keytool -importcert -noprompt -storetype JKS -storepass made-up -keystore {store} -file {}",
            self.front.authority().display()
        );
        self.home.shell("sh", &import).exits(0);
        let options =
            format!("-Djavax.net.ssl.trustStore={store} -XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
        self.home.set("JAVA_TOOL_OPTIONS", &options);
    }

    /// Makes a project for each client in a subfolder, and returns the script that installs them all.
    pub fn add_projects(&mut self, names: &[&str]) -> String {
        let mut script = String::new();
        for project in names.iter().map(|name| projects::named(name)) {
            (project.prepare)(self, project.name);
            script += &format!(
                "(cd {0}; export RELEASE={0}; {1}) && echo INSTALLED {0}.\n",
                project.name, project.install
            );
        }
        script
    }

    /// Runs a script in the sandbox through `registry-preflight run` with these options.
    pub fn run(&mut self, options: &[&str], script: &str) -> Run {
        self.launch(&[&["registry-preflight", "run"], options].concat(), script)
    }

    pub fn without_the_tool(&mut self, script: &str) -> Run {
        self.launch(&[], script)
    }

    /// Runs a script in the sandbox after the documented `eval` line, with these options.
    pub fn after_eval(&mut self, options: &str, script: &str) -> Run {
        let line = format!(
            r#"eval $(registry-preflight --project ~/.cache/registry-preflight {options}) && exec "$@""#
        );
        self.launch(&["sh", "-c", &line, "sh"], script)
    }

    /// Runs a script with no sandbox.
    pub fn outside(&self, script: &str) -> Run {
        user::run(&self.home, &["sh", "-c", AS_USER, "sh", "sh", "-c", script])
    }

    fn launch(&mut self, first_words: &[&str], script: &str) -> Run {
        // A login shell puts the user's own folders first again.
        let profile = format!("PATH={}\n", self.home.env["PATH"]);
        let file = format!("{}/{SCRIPT}", self.folder);
        self.file("~/.profile", &profile)
            .file(&file, &format!("exec 2>&1\n{script}"));
        let launcher = Vec::from_iter(self.launcher.iter().map(String::as_str));
        let start = ["sh", "-c", AS_USER, "sh", "env", "-C", &self.folder];
        user::run(&self.home, &[&start, first_words, &launcher].concat())
    }
}
