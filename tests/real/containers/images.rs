//! Tests images that have their own user, environment variables, CA, registry config and start script.
//! Whatever installs without the tool must install with it, and so must the user's packages.

use std::collections::BTreeSet;
use std::fs;

use super::Desk;
use crate::rig::server::Server;
use crate::rig::tls::Front;
use crate::rig::{npm_registry, python_index, tool};
use crate::support::dice::Dice;

/// A script that prints one line for each thing that works. `@own` and `tool` are in the image's own
/// registry.
const PROBE: &str = r#"cd "$(mktemp -d)"
npm_has() { mkdir "$1" && cd "$1" && echo {} >package.json && shift && "$@" >&2; }
NPM='npm install --no-audit --no-update-notifier --fetch-retries 0'
PIP='pip install -q --disable-pip-version-check --no-input --retries 0 --target lib'
(npm_has a $NPM @own/tool) && echo "works: npm, own"
(npm_has b $NPM @acme/widget) && echo "works: npm, user's"
(npm_has c $NPM unscoped) && echo "works: npm, user's default"
(npm_has d yarn add --non-interactive --network-timeout 3000 @acme/widget) && echo "works: yarn, user's"
[ -z "$(yarn -s config get @own:registry | grep own)" ] || echo "works: yarn, own"
$PIP tool >&2 && echo "works: pip, own"
$PIP widget >&2 && echo "works: pip, user's"
npm config set fund false && [ "$(npm config get fund)" = false ] && echo "works: npm config set"
git config --global user.name Ada && echo "works: git config"
echo "works: $(id -un) with $NODE_OPTIONS" | cut -d' ' -f1-4
"#;

/// A randomly generated image, with the start script that runs before the probe.
#[derive(Debug)]
struct Seeded {
    user: &'static str,
    variables: Vec<String>,
    files: Vec<(String, String)>,
    start: String,
    sets_pip_index: bool,
}

impl Seeded {
    /// Generates an image. Consecutive seeds configure npm in different places, so a few seeds cover them
    /// all.
    fn new(seed: u64, own: &Server, authority: &str) -> Self {
        let mut dice = Dice(seed);
        let (user, home) = [("root", "/root"), ("node", "/home/node")][dice.below(2)];
        let mut image = Self {
            user,
            variables: vec!["NODE_OPTIONS=--max-old-space-size=900".to_owned()],
            files: vec![("/etc/own.pem".to_owned(), authority.to_owned())],
            start: String::new(),
            sets_pip_index: seed % 2 == 1,
        };
        let mut set = |pair: &str| image.variables.push(pair.to_owned());
        set("NODE_EXTRA_CA_CERTS=/etc/own.pem");
        set(dice.one_of(&["PIP_CERT=/etc/own.pem", "REQUESTS_CA_BUNDLE=/etc/own.pem"]));
        if !image.sets_pip_index {
            set("PIP_INDEX_URL=https://pypi.org/simple/");
            set("NPM_CONFIG_REGISTRY=https://registry.npmjs.org/");
        }
        let line = format!("@own:registry={}", own.url("/own/"));
        let file = match seed % 5 {
            0 => Some(format!("{home}/.npmrc")),
            1 => {
                image.start += &format!("npm config set {line}\n");
                None
            }
            2 => {
                image.start += &format!("echo {line} >~/.npmrc\n");
                None
            }
            3 => {
                set("NPM_CONFIG_PREFIX=/opt/image");
                Some("/opt/image/etc/npmrc".to_owned())
            }
            _ => {
                set(&format!("NPM_CONFIG_USERCONFIG={home}/moved-npmrc"));
                Some(format!("{home}/moved-npmrc"))
            }
        };
        image.files.extend(file.map(|file| (file, line + "\n")));
        if image.sets_pip_index {
            image.start += &format!(
                "pip config -q set global.index-url {}\n",
                own.url("/simple/")
            );
        }
        image
    }

    /// Imports the image into the engine as `localhost/seeded`.
    fn import(&self, desk: &mut Desk) {
        let root = desk.home.root().join("seeded");
        let _ = fs::remove_dir_all(&root);
        desk.home
            .shell("sh", "cp -a ~/../engine/image ~/../seeded")
            .exits(0);
        for (path, text) in &self.files {
            desk.home.file(&format!("~/../seeded{path}"), text);
        }
        let pack = "cd ~/../seeded && chown -R 1000:1000 home/node && tar -cf ~/seeded.tar .";
        desk.home.shell("sh", pack).exits(0);
        let folders = ["npm", "yarn1", "node", "conda"];
        let folders = folders.map(|name| format!("{}/bin:", tool(name).display()));
        let path = format!("PATH={}/usr/bin", folders.concat());
        let variables = self.variables.iter().chain([&path]);
        let changes = String::from_iter(variables.map(|pair| format!(" --change 'ENV {pair}'")));
        let user = self.user;
        desk.shell(&format!(
            "podman import --quiet --change 'USER {user}'{changes} ~/seeded.tar localhost/seeded"
        ))
        .exits(0);
        desk.home
            .file("~/work/app/probe.sh", &format!("{}{PROBE}", self.start));
    }
}

fn an_image_loses_nothing(program: &str, first_seed: u64) {
    let mut desk = Desk::new(&[]);
    let mut own = Server::start("second.acme.test");
    let front = Front::of(&own);
    own.move_behind(&front);
    npm_registry::publish(&own, "/own/", "@own/tool");
    python_index::publish(&own, "/simple/", "tool", "the image's index");
    // The user's registries want no login here, so that the launch needs no option.
    let mut open = Server::private();
    let open_front = desk.front.beside(&open);
    open.move_behind(&open_front);
    npm_registry::publish(&open, "/npm/", "@acme/widget");
    npm_registry::publish(&open, "/npm/", "unscoped");
    python_index::publish(&open, "/simple/", "widget", "the private index");
    let (npm, index) = (open.url("/npm/"), open.url("/simple/"));
    let authority = desk.home.env["SSL_CERT_FILE"].clone();
    desk.home
        .file(
            "~/.npmrc",
            &format!("registry={npm}\n@acme:registry={npm}\n"),
        )
        .file(
            "~/.config/pip/pip.conf",
            &format!("[global]\nindex-url = {index}\ncert = {authority}\n"),
        )
        .file(
            "~/.gitconfig",
            &format!("[url \"{npm}\"]\ninsteadOf = acme:\n"),
        );

    let count: u64 = std::env::var("REAL_SEEDS").map_or(3, |count| count.parse().unwrap());
    let authority = fs::read_to_string(front.authority()).unwrap();
    for seed in first_seed..first_seed + count {
        let image = Seeded::new(seed, &own, &authority);
        image.import(&mut desk);
        let launch = format!(
            "{program} run --rm --network=host -v \"$PWD:/app:ro\" localhost/seeded sh /app/probe.sh"
        );
        let working = |launch: &str| {
            let run = desk.shell(launch);
            let lines = run
                .stdout
                .lines()
                .filter_map(|line| line.strip_prefix("works: "));
            (BTreeSet::from_iter(lines.map(str::to_owned)), run.stderr)
        };
        let (mut wanted, said) = working(&launch);
        for own in ["npm, own", "npm config set", "git config"] {
            assert!(wanted.contains(own), "{own} in {image:#?}\n{said}");
        }
        assert_eq!(wanted.contains("pip, own"), image.sets_pip_index, "{said}");
        wanted.extend(["npm, user's", "npm, user's default", "yarn, user's"].map(str::to_owned));
        wanted.extend((!image.sets_pip_index).then(|| "pip, user's".to_owned()));
        let (with_tool, said) = working(&format!("registry-preflight run {launch}"));
        assert_eq!(with_tool, wanted, "seed {seed}: {image:#?}\n{said}");
        assert!(!said.contains("registry-preflight:"), "{said}");
    }
}

#[test]
fn an_image_loses_nothing_under_podman() {
    an_image_loses_nothing("podman", 0);
}

#[test]
fn an_image_loses_nothing_under_docker() {
    an_image_loses_nothing("docker", 3);
}

#[test]
fn maven_installs_when_its_shared_settings_are_covered() {
    let mut desk = Desk::new(&[]);
    let registry = Server::private();
    let pom = "<project><modelVersion>4.0.0</modelVersion><groupId>acme</groupId><artifactId>parent</artifactId><version>1</version><packaging>pom</packaging></project>";
    registry.serve("/maven/acme/parent/1/parent-1.pom", pom);
    registry.require("SECRETmaven");
    let settings = format!(
        "<settings><servers><server><id>acme</id><username>ada</username><password>SECRETmaven</password></server></servers>
        <mirrors><mirror><id>acme</id><url>{}</url><mirrorOf>*</mirrorOf></mirror></mirrors></settings>",
        registry.url("/maven/")
    );
    let project = "<project><modelVersion>4.0.0</modelVersion><artifactId>app</artifactId>
        <parent><groupId>acme</groupId><artifactId>parent</artifactId><version>1</version><relativePath/></parent></project>";
    desk.home
        .file("~/.m2/settings.xml", &settings)
        .file("~/work/app/pom.xml", project);
    let jvm = tool("jvm").display().to_string();
    desk.shell(&format!(
        "registry-preflight run --expose all podman run --rm --network=host -v $PWD:/app -w /app -v ~/.m2:/root/.m2 \
         -e JAVA_HOME={jvm}/lib/jvm {} sh -c 'cat ~/.m2/settings.xml; {jvm}/bin/mvn -B -q validate'",
        super::IMAGE
    ))
    .exits(0)
    .never_says("SECRET");
    assert!(registry.answered(200));
}
