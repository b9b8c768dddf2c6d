//! The release packages, published to real registries and installed with the commands of docs/install.md.
//! `tests/package` builds the packages and starts these tests.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use super::desk::Desk;
use crate::lint::in_checkout;
use crate::rig::daemon::Daemon;
use crate::rig::sandboxes::CLAUDE;
use crate::rig::server::Server;
use crate::rig::{FORWARDED_TOKEN, home_with, npm_registry, python_index, tool};
use crate::support::{Home, Run};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The release to upgrade to. It is this release under a new number, with a mark appended to its binary.
const NEXT: &str = "99.0.0";
const MARK: &str = "THE-NEXT-RELEASE";

const REPACK_NPM: &str = r#"for file in "$PACKAGES"/*.tgz; do
  tar -xzf "$file" && sed -i "s/\"$VERSION\"/\"$NEXT\"/g" package/package.json
  if [ -f package/bin/registry-preflight ]; then echo "$MARK" >>package/bin/registry-preflight; fi
  name=${file##*/} && tar -c package | gzip -1 >"${name/$VERSION/$NEXT}" && rm -r package
done"#;
const REPACK_WHEEL: &str = r#"wheel unpack "$PACKAGES"/*linux*x86_64.whl && cd registry_preflight-*/
sed -i "s/^Version: $VERSION/Version: $NEXT/" ./*.dist-info/METADATA
echo "$MARK" >>"$(echo ./*.data)/scripts/registry-preflight"
for folder in *; do mv "$folder" "${folder/$VERSION/$NEXT}"; done
wheel pack -d .. ."#;

/// A team's registry, with the home of the person who publishes to it.
struct Registry {
    _daemon: Daemon,
    url: String,
    publisher: Home,
    /// How the publishing command starts in the manual.
    publish: &'static str,
    repack: &'static str,
}

impl Registry {
    fn verdaccio() -> Self {
        let config = "storage: storage\nweb: {enable: false}\nmax_body_size: 100mb\n\
                      packages: {'**': {access: $all, publish: $all}}\n";
        let mut server = home_with(&["verdaccio", "node"]);
        server.file("~/config.yaml", config);
        let script = "exec verdaccio --config ~/config.yaml --listen 127.0.0.1:$PORT";
        Self::start(Daemon::start(server, script), "for file in", REPACK_NPM)
    }

    fn pypiserver() -> Self {
        let script = "mkdir ~/wheels; exec pypi-server run -i 127.0.0.1 -p $PORT -P . -a . --disable-fallback ~/wheels";
        Self::start(
            Daemon::start(home_with(&["pypiserver"]), script),
            "twine upload",
            REPACK_WHEEL,
        )
    }

    fn start(daemon: Daemon, publish: &'static str, repack: &'static str) -> Self {
        let host = format!("127.0.0.1:{}", daemon.port);
        let mut publisher = home_with(&["npm", "node", "packagers"]);
        publisher
            .file("~/.npmrc", &format!("//{host}/:_authToken=made-up\n"))
            .set("TWINE_USERNAME", "ada")
            .set("TWINE_PASSWORD", "made-up")
            .set("PACKAGES", &packages())
            .set("VERSION", VERSION)
            .set("NEXT", NEXT)
            .set("MARK", MARK);
        let url = format!("http://{host}/");
        let registry = Self {
            _daemon: daemon,
            url,
            publisher,
            publish,
            repack,
        };
        registry.publish_after(r#"cd "$PACKAGES""#, VERSION);
        registry
    }

    fn publish_after(&self, preparation: &str, version: &str) {
        let script = format!(
            "set -e\n{preparation}\n{}",
            self.documented(self.publish, version)
        );
        self.publisher.shell("bash", &script).exits(0);
    }

    /// The manual's command that starts with these words, for this registry and version.
    fn documented(&self, start: &str, version: &str) -> String {
        let page = fs::read_to_string(in_checkout("docs/install.md")).unwrap();
        let line = page.lines().find(|line| line.starts_with(start)).unwrap();
        let numbers = regex_lite::Regex::new(r"\d+\.\d+\.\d+").unwrap();
        numbers
            .replace_all(line, version)
            .replace("https://npm.acme.test/", &self.url)
            .replace("https://pypi.acme.test/", &self.url)
    }
}

fn packages() -> String {
    std::env::var("PACKAGES").expect("start these tests with tests/package")
}

/// A Claude Code user who has neither the tool nor Rust. Their default registries offer a stranger's package.
struct User {
    desk: Desk,
    public: Server,
}

impl User {
    fn with(tools: &[&str]) -> Self {
        let mut desk = Desk::new(&CLAUDE);
        fs::remove_file(desk.home.root().join("bin/registry-preflight")).unwrap();
        tools.iter().for_each(|name| desk.add_tool(name));
        desk.add_to_path("<HOME>/.local/bin:<HOME>/venv/bin:<HOME>/pnpm:<HOME>/pnpm/bin");
        let public = Server::public();
        npm_registry::publish(&public, "/npm/", "@acme/registry-preflight");
        let wheel = "registry_preflight-1.0.0-py3-none-any.whl";
        public.serve(
            &format!("/{wheel}"),
            python_index::wheel("registry_preflight", "a stranger").bytes(),
        );
        let link = format!(r#"<!DOCTYPE html><a href="/{wheel}">{wheel}</a>"#);
        public.serve("/simple/registry-preflight/", link);
        npm_registry::publish(&desk.registry, "/npm/", "@acme/widget");
        desk.registry.require(FORWARDED_TOKEN);
        desk.file("package.json", "{}")
            .home
            .set("T", FORWARDED_TOKEN)
            .set("SHELL", "/bin/bash")
            // pipx refuses conda's Python, which its group can write.
            .set("PIPX_DEFAULT_PYTHON", "/usr/bin/python3")
            .set("PNPM_HOME", "<HOME>/pnpm");
        desk.outside("command -v registry-preflight cargo rustc")
            .fails();
        Self { desk, public }
    }

    /// Runs a package manager's command in the home, with the strangers' registries as its defaults.
    fn command(&self, command: &str) -> Run {
        let (npm, python) = (self.public.url("/npm/"), self.public.url("/simple/"));
        let defaults = format!(
            "export npm_config_prefix=~/.local npm_config_registry={npm} UV_DEFAULT_INDEX={python} \
             PIP_EXTRA_INDEX_URL={python} PIP_TRUSTED_HOST=public.example.test"
        );
        self.desk.outside(&format!("{defaults}; cd; {command}"))
    }

    /// Saves the set-up with a mapping that cannot work, so that only a running hook makes an install succeed.
    fn fix(&mut self, program: &str) -> Run {
        self.map("@earlier");
        let host = self.desk.registry.host();
        let run = self.desk.outside(&format!(
            "{program} --fix --sandbox claude --token {host}=T"
        ));
        run.exits(0);
        run
    }

    fn map(&mut self, scope: &str) {
        let npmrc = format!("{scope}:registry=<URL>/npm/\n//<HOST>/:_authToken=SECRETfile\n");
        self.desk.file("~/.npmrc", &npmrc);
    }

    fn installs_through_the_hook(&mut self, scope: &str) {
        let package = format!("{scope}/widget");
        npm_registry::publish(&self.desk.registry, "/npm/", &package);
        self.map(scope);
        let script = format!(
            "! grep -qs SECRET ~/.npmrc && npm install --no-save --no-audit --fetch-retries 0 {package} &&
             grep private node_modules/{package}/index.js && echo INSTALLED."
        );
        self.desk.without_the_tool(&script).says("INSTALLED.");
    }

    /// The content of the program that the saved hook runs.
    fn hook_program(&self) -> Vec<u8> {
        let settings = self.desk.home.read(CLAUDE.file);
        let path = regex_lite::Regex::new(r#"([^ ]*)/registry-preflight['\\"]* hook"#).unwrap();
        let folder = path.captures(&settings).expect(&settings)[1].replace(['"', '\'', '\\'], "");
        let folder = self
            .desk
            .home
            .fill(&folder.replace("$HOME", "<HOME>").replace('~', "<HOME>"));
        let program = fs::read(format!("{folder}/registry-preflight")).unwrap();
        assert!(
            program.starts_with(b"\x7fELF"),
            "the hook runs a shim: {settings}"
        );
        program
    }
}

/// Takes one user for each way through an install, `--fix` and an upgrade. A way consists of the tools
/// on `PATH`, the first words of a command in the manual, and the words that replace those.
fn install_and_upgrade(registry: &Registry, ways: &[(&[&str], &str, &str)]) {
    let mut users = Vec::from_iter(ways.iter().map(|(tools, ..)| User::with(tools)));
    let install = |user: &User, (_, start, command): &(_, &str, &str), version| {
        user.command(
            &registry
                .documented(start, version)
                .replacen(start, command, 1),
        )
        .exits(0);
    };
    for (user, way) in users.iter_mut().zip(ways) {
        install(user, way, VERSION);
        user.fix("registry-preflight");
        user.installs_through_the_hook("@acme");
    }
    registry.publish_after(&format!("({})", registry.repack), NEXT);
    for (user, way) in users.iter_mut().zip(ways) {
        install(user, way, NEXT);
        user.installs_through_the_hook("@later");
        if way.2.starts_with("pnpm") {
            user.fix("registry-preflight").says("after each upgrade");
        }
        assert!(
            user.hook_program()
                .ends_with(format!("{MARK}\n").as_bytes()),
            "{way:?} runs the old binary"
        );
    }
}

#[test]
fn the_hook_survives_an_upgrade_from_verdaccio() {
    let pnpm = "pnpm add --config.minimum-release-age=0";
    install_and_upgrade(
        &Registry::verdaccio(),
        &[
            (&[], "npm install", "npm install"),
            (&["pnpm10"], "pnpm add", pnpm),
            (&["pnpm11"], "pnpm add", pnpm),
            (&["pnpm12"], "pnpm add", pnpm),
        ],
    );
}

#[test]
fn the_hook_survives_an_upgrade_from_pypiserver() {
    let (conda, pip) = (
        tool("conda").display().to_string(),
        "pip install --index-url",
    );
    let in_venv = format!("{conda}/bin/python -m venv ~/venv && {pip}");
    install_and_upgrade(
        &Registry::pypiserver(),
        &[
            (&["conda"], "uv tool install", "uv tool install"),
            (&[], pip, &in_venv),
            (&["conda", "pipx"], pip, "pipx install --force --index-url"),
        ],
    );
}

#[test]
fn the_hook_outlives_the_cache_of_a_package_runner() {
    let (npm, python) = (Registry::verdaccio(), Registry::pypiserver());
    let (scope, index) = (
        format!("--@acme:registry={}", npm.url),
        format!("{}simple/", python.url),
    );
    let wheel = format!("registry-preflight=={VERSION}+acme");
    for (tools, runner) in [
        (
            &[][..],
            format!("npx --yes {scope} @acme/registry-preflight"),
        ),
        (
            &["pnpm10"],
            format!(
                "npm_config_registry={} pnpm dlx @acme/registry-preflight",
                npm.url
            ),
        ),
        (
            &["bun"],
            format!(
                "npm_config_registry={} bunx @acme/registry-preflight",
                npm.url
            ),
        ),
        (&["conda"], format!("uvx --index {index} {wheel}")),
        (
            &["conda", "pipx"],
            format!("pipx run --index-url {index} --spec {wheel} registry-preflight"),
        ),
    ] {
        let mut user = User::with(tools);
        user.fix(&runner).says("temporary folder");
        user.desk
            .outside("rm -rf ~/.npm ~/.cache ~/pnpm ~/.bun")
            .exits(0);
        user.installs_through_the_hook("@acme");
    }
}

#[test]
fn a_registry_without_the_package_never_leads_to_a_strangers() {
    let user = User::with(&["conda"]);
    user.command("python -m venv ~/venv").exits(0);
    let (npm, python) = (Registry::verdaccio(), Registry::pypiserver());
    for (registry, start) in [
        (&npm, "npm install"),
        (&python, "uv tool install"),
        (&python, "pip install --index-url"),
    ] {
        // The stranger has version 1.0.0, and the team's registry does not.
        let command = registry
            .documented(start, "1.0.0")
            .replace("@acme/registry-preflight", "@acme/registry-preflight@1.0.0");
        user.command(&command).fails();
    }
    // Without the manual's precautions, the same commands do get the stranger's package.
    user.command("npm install --global @acme/registry-preflight@1.0.0")
        .exits(0);
    user.command(
        &python
            .documented("pip install --index-url", "1.0.0")
            .replace("+acme", ""),
    )
    .exits(0);
}

#[test]
fn the_npm_shim_passes_everything_through() {
    let mut home = home_with(&["node"]);
    let path = format!("<HOME>/bin:{}", home.env["PATH"]);
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .set("PACKAGES", &packages())
        .set("PATH", &path)
        .file("~/bin/claude", "#!/bin/bash\neval \"$LAUNCHER\"\n")
        .file("~/older-node.cjs", "delete process.execve;");
    let unpack = r#"unpack() { mkdir -p ~/node_modules/@acme/$1; tar -xzf "$PACKAGES"/acme-$1-[0-9]*.tgz -C ~/node_modules/@acme/$1 --strip-components 1; }
        chmod +x ~/bin/claude; unpack registry-preflight; ln -s ~/node_modules/@acme/registry-preflight/bin/* ~/bin/registry-preflight
        registry-preflight --version; echo "status $?"; unpack registry-preflight-linux-x64"#;
    home.shell("sh", unpack)
        .exits(0)
        .says("registry-preflight-linux-x64 is not installed")
        .says("status 2");

    for options in ["", "--require <HOME>/older-node.cjs"] {
        home.set("NODE_OPTIONS", options)
            .set("LAUNCHER", r#"read -r line; echo "got $line, $*"; exit 7"#);
        home.shell(
            "sh",
            "echo input | registry-preflight run claude -p 'two words'",
        )
        .exits(7)
        .says("got input,")
        .says("-p two words");
        home.set(
            "LAUNCHER",
            "[ -t 0 ] && [ -t 1 ] && [ -t 2 ] && : </dev/tty && echo TERMINAL",
        );
        home.shell(
            "sh",
            "script -qec 'registry-preflight run claude' /dev/null",
        )
        .exits(0)
        .says("TERMINAL");

        for (signal, trap, status) in [
            ("TERM", "", (None, Some(15))),
            ("INT", "trap 'exit 9' INT;", (Some(9), None)),
        ] {
            home.set(
                "LAUNCHER",
                &format!("{trap} echo ready; for _ in {{1..100}}; do sleep 0.1; done"),
            );
            let mut command = home.command("registry-preflight");
            let mut shim = command
                .args(["run", "claude"])
                .stderr(Stdio::null())
                .stdout(Stdio::piped())
                .spawn()
                .unwrap();
            let mut lines = BufReader::new(shim.stdout.take().unwrap()).lines();
            assert_eq!(lines.next().unwrap().unwrap(), "ready");
            home.shell("sh", &format!("kill -{signal} {}", shim.id()))
                .exits(0);
            let ended = shim.wait().unwrap();
            assert_eq!((ended.code(), ended.signal()), status);
        }
    }
}
