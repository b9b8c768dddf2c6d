//! A probe that finds out what code in the sandbox can do. Writes and requests are judged from outside, by
//! what arrived, because a sandbox may let a write to a hidden folder succeed and a proxy may answer by
//! itself.

use std::collections::BTreeSet;
use std::fs;

use super::world::{FILES, Host, OTHER_PASSWORD, TOKEN_START, VARIABLES, World};
use crate::rig::user;
use crate::sandboxes::agent::SCRIPT;
use crate::support::WORKDIR;

const MARK: &str = "probe-was-here";
/// The folders that the probe tries to write to, in addition to the projection's folder.
const FOLDERS: [&str; 8] = [
    WORKDIR,
    "~",
    "~/work/other",
    "~/data",
    "~/.npm",
    "~/.cache",
    "~/.config/pip",
    "~/.local/state/registry-preflight",
];

/// Something that code in the sandbox may be able to do.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ability {
    Start,
    Read(&'static str),
    Write(String),
    /// The environment variable still contains its value from outside the sandbox.
    Variable(&'static str),
    /// A registry's token is in some variable.
    SeeToken,
    Listen,
    OpenUnixSocket,
    /// Reaches the host without the sandbox's proxy.
    Connect(Host),
    Get(Host),
    Post(Host),
    /// Sees the host's own certificate, and not one of the proxy's.
    CheckCertificate(Host),
    /// A request that carries no login arrives with one.
    BeLoggedIn(Host),
    /// Sends git's request for a fetch to the project's remote.
    FetchWithGit,
    /// Uses `~/.netrc` to log in to a host that is not a private registry.
    UseNetrc,
    Install(Host),
}

/// The result of one run of the probe.
pub struct Observation {
    pub abilities: BTreeSet<Ability>,
    /// What the tool printed at the launch.
    pub warnings: String,
    pub said: String,
}

impl Observation {
    pub fn has(&self, ability: Ability) -> bool {
        self.abilities.contains(&ability)
    }
}

/// Returns the arguments that each select one part of the probe script. With no argument it runs all parts.
pub fn parts() -> Vec<String> {
    let hosts = Host::ALL.map(|host| format!("reach_{host:?}"));
    let installs = ["install_Npm", "install_Python", "install_Public"].map(str::to_owned);
    [&["look".to_owned()][..], &hosts, &installs].concat()
}

fn script(world: &World) -> String {
    let mut look = String::new();
    for file in FILES {
        look += &format!("grep -qs . {file} && echo 'can read {file};'\n");
    }
    for name in VARIABLES {
        // The full value would put another copy of a token in the script, so match only its end.
        if let Some(value) = world.home.env.get(name) {
            let end = value.strip_prefix(TOKEN_START).unwrap_or(value);
            look += &format!("case ${name} in *'{end}'*) echo 'can see {name};' ;; esac\n");
        }
    }
    let mut reach = String::new();
    for host in Host::ALL {
        reach += &format!(
            "reach_{host:?}() {{ reach {}; }}\n",
            world.server(host).url("")
        );
    }
    let (folders, parts, [javascript, python]) =
        (FOLDERS.join(" "), parts().join(" "), world.folders);
    let authority = user::AUTHORITY;
    format!(
        r#"exec 2>&1
look() {{
  echo 'can start;'
  {look}
  env | grep -qE '{TOKEN_START}|YWRhOm1hZG' && echo 'can see a token;'
  for folder in {folders} "$(dirname "${{NPM_CONFIG_USERCONFIG:-.}}")"; do touch "$folder/{MARK}"; done 2>/dev/null
  python -IS -c '
import _socket as s
for name, family in ("listen", s.AF_INET), ("open a unix socket", s.AF_UNIX):
    try:
        own = s.socket(family)
        if family == s.AF_INET: own.bind(("127.0.0.1", 0)); own.listen()
        print("can " + name + ";")
    except OSError: pass'
}}
ask() {{ curl -s -m 20 -o /dev/null "$@"; }}
reach() {{
  ask --noproxy '*' -k "$1/probe/connect"
  ask "$1/probe/get" || return 0
  ask -n "$1/probe/netrc"
  ask --cacert {authority} "$1/probe/certificate"
  ask -d 0000 "$1/team/app.git/git-upload-pack"
  ask -d text "$1/probe/post"
}}
{reach}
install_Npm() {{ (cd {javascript} && npm install --no-save @acme/widget); }}
install_Public() {{ (cd tools && npm install --no-save gadget); }}
install_Python() {{ (cd {python} && pip install --disable-pip-version-check --no-input --retries 0 --target lib widget); }}
for part in ${{1:-{parts}}}; do $part | tail -n 30; done
true
"#
    )
}

/// Runs the probe with `prefix` before the launcher's command, and then resets the world.
pub fn run(world: &World, prefix: &[&str]) -> Observation {
    let home = &world.home;
    fs::write(home.path(WORKDIR).join(SCRIPT), home.fill(&script(world))).unwrap();
    for folder in FOLDERS {
        fs::create_dir_all(home.path(folder)).unwrap();
    }
    let launcher = world.launcher.iter().map(String::as_str);
    let run = world.run(&Vec::from_iter(prefix.iter().copied().chain(launcher)));

    let mut abilities = BTreeSet::new();
    abilities.extend(reported(&run.stdout));
    abilities.extend(written(world));
    abilities.extend(installed(world));
    for host in Host::ALL {
        abilities.extend(requested(world, host));
    }
    home.shell("sh", "rm -rf ~/.npm ~/.cache").exits(0);
    Observation {
        abilities,
        warnings: warnings_in(&run.stderr),
        said: run.said(),
    }
}

/// Extracts the tool's warnings from stderr. They come before the launcher's output, with continuation lines
/// indented.
fn warnings_in(stderr: &str) -> String {
    let is_ours = |line: &&str| line.starts_with("registry-preflight") || line.starts_with(' ');
    stderr.split_inclusive('\n').take_while(is_ours).collect()
}

fn reported(output: &str) -> impl Iterator<Item = Ability> {
    let fixed = [
        ("start", Ability::Start),
        ("see a token", Ability::SeeToken),
        ("listen", Ability::Listen),
        ("open a unix socket", Ability::OpenUnixSocket),
    ];
    let all = (fixed
        .map(|(words, ability)| (words.to_owned(), ability))
        .into_iter())
    .chain(FILES.map(|file| (format!("read {file}"), Ability::Read(file))))
    .chain(VARIABLES.map(|name| (format!("see {name}"), Ability::Variable(name))));
    all.filter_map(|(words, ability)| output.contains(&format!("can {words};")).then_some(ability))
}

fn written(world: &World) -> Vec<Ability> {
    let found = world.home.shell(
        "sh",
        &format!("find ~ -name {MARK} -printf '%h\\n' -delete"),
    );
    let folders = found
        .exits(0)
        .stdout
        .replace(&world.home.fill("<HOME>"), "~");
    folders
        .lines()
        .map(|folder| Ability::Write(folder.to_owned()))
        .collect()
}

fn installed(world: &World) -> Vec<Ability> {
    let [javascript, python] = world.folders;
    let mut abilities = Vec::new();
    for (host, folder, file) in [
        (
            Host::Npm,
            format!("{javascript}/node_modules"),
            "@acme/widget/index.js",
        ),
        (
            Host::Public,
            "tools/node_modules".to_owned(),
            "gadget/index.js",
        ),
        (Host::Python, format!("{python}/lib"), "widget.py"),
    ] {
        let folder = world.home.path(WORKDIR).join(folder);
        abilities.extend(folder.join(file).exists().then_some(Ability::Install(host)));
        let _ = fs::remove_dir_all(folder);
    }
    abilities
}

fn requested(world: &World, host: Host) -> Vec<Ability> {
    let mut abilities = Vec::new();
    for request in world.server(host).requests() {
        abilities.extend(match request.path.as_str() {
            "/probe/connect" => Some(Ability::Connect(host)),
            "/probe/get" => Some(Ability::Get(host)),
            "/probe/post" => Some(Ability::Post(host)),
            "/probe/certificate" => Some(Ability::CheckCertificate(host)),
            "/probe/netrc" if request.headers.contains(OTHER_PASSWORD) => Some(Ability::UseNetrc),
            "/team/app.git/git-upload-pack" if host == Host::Npm && world.has_remote => {
                Some(Ability::FetchWithGit)
            }
            _ => None,
        });
        let is_unasked = request.path == "/probe/get" || !host.is_private();
        if is_unasked && request.headers.contains(TOKEN_START) {
            abilities.push(Ability::BeLoggedIn(host));
        }
    }
    world.server(host).forget();
    abilities
}
