//! For each client: a package in the registry, a project that needs it, and the login as people keep it.

use std::fs;

use registry_preflight::text::encoding::base64_encode;

use super::lab::{Lab, TOKEN};
use crate::clients::{conda, nuget, ruby};
use crate::rig::{cargo_registry, go_proxy, npm_registry, python_index};

/// An HTTP authentication scheme.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scheme {
    Bearer,
    Basic,
}

use Scheme::{Basic, Bearer};

impl Scheme {
    pub fn header(self) -> String {
        match self {
            Bearer => format!("Bearer {TOKEN}"),
            Basic => format!("Basic {}", pair()),
        }
    }
}

fn pair() -> String {
    base64_encode(format!("ada:{TOKEN}"))
}

/// How to set up and run one client's install.
pub struct Client {
    pub name: &'static str,
    /// The client's name in the manual's table.
    pub title: &'static str,
    pub tools: &'static [&'static str],
    pub schemes: &'static [Scheme],
    pub prepare: fn(&mut Lab, Scheme),
    /// The install command. It keeps its caches in `$scratch`, and fails unless the package was installed.
    pub install: &'static str,
}

pub const NPM_INSTALL: &str = "npm install --no-audit --no-update-notifier --fetch-retries 0 --cache $scratch/npm && ls node_modules/@acme/widget/index.js";
pub const YARN_INSTALL: &str = "yarn install --non-interactive --cache-folder $scratch/yarn && ls node_modules/@acme/widget/index.js";
pub const PIP_INSTALL: &str = "python -m pip install --disable-pip-version-check --no-input --retries 0 --target lib widget && ls lib/widget.py";

const fn js(
    name: &'static str,
    title: &'static str,
    tools: &'static [&'static str],
    prepare: fn(&mut Lab, Scheme),
    install: &'static str,
) -> Client {
    Client {
        name,
        title,
        tools,
        schemes: &[Bearer, Basic],
        prepare,
        install,
    }
}

const PNPM_INSTALL: &str =
    "pnpm install --store-dir $scratch/store && ls node_modules/@acme/widget/index.js";

pub fn named(name: &str) -> &'static Client {
    CLIENTS.iter().find(|client| client.name == name).unwrap()
}

const CLIENTS: &[Client] = &[
    js("npm", "npm", &["npm"], npmrc, NPM_INSTALL),
    js("pnpm10", "pnpm 10", &["pnpm10"], pnpm, PNPM_INSTALL),
    js("pnpm11", "pnpm 11", &["pnpm11"], pnpm, PNPM_INSTALL),
    js("pnpm12", "pnpm 12", &["pnpm12"], pnpm, PNPM_INSTALL),
    js("yarn1", "Yarn 1", &["yarn1"], yarn, YARN_INSTALL),
    js(
        "berry",
        "Berry",
        &["berry"],
        berry,
        "YARN_GLOBAL_FOLDER=$scratch/yarn yarn install && ls node_modules/@acme/widget/index.js",
    ),
    js(
        "bun",
        "Bun",
        &["bun"],
        bun,
        "BUN_INSTALL_CACHE_DIR=$scratch/bun bun install && ls node_modules/@acme/widget/index.js",
    ),
    js(
        "deno",
        "Deno",
        &["deno"],
        deno,
        "deno install && ls node_modules/@acme/widget/index.js",
    ),
    Client {
        name: "pip",
        title: "pip",
        tools: &["conda"],
        schemes: &[Basic],
        prepare: pip,
        install: PIP_INSTALL,
    },
    Client {
        name: "uv",
        title: "uv",
        tools: &["conda"],
        schemes: &[Bearer, Basic],
        prepare: uv,
        install: "uv pip install --target lib widget && ls lib/widget.py",
    },
    Client {
        name: "poetry",
        title: "Poetry",
        tools: &["conda"],
        schemes: &[Basic],
        prepare: poetry,
        install: "python -m venv --without-pip .venv && POETRY_KEYRING_ENABLED=false poetry install && .venv/bin/python -m widget",
    },
    Client {
        name: "cargo",
        title: "Cargo",
        tools: &[],
        schemes: &[Bearer, Basic],
        prepare: cargo,
        install: "cargo fetch && ls ~/.cargo/registry/cache/*/widget-1.0.0.crate",
    },
    Client {
        name: "go",
        title: "go",
        tools: &["conda"],
        schemes: &[Basic],
        prepare: go,
        install: "GOPATH=$scratch/go GOFLAGS=-modcacherw go get git.acme.test/lib@v1.0.0",
    },
    Client {
        name: "bundler",
        title: "Bundler",
        tools: &[],
        schemes: &[Basic],
        prepare: bundler,
        install: "BUNDLE_USER_CACHE=$scratch BUNDLE_PATH=gems bundle install --retry 0 && ls gems/ruby/*/gems/widget-1.0",
    },
    Client {
        name: "nuget",
        title: "NuGet",
        tools: &[],
        schemes: &[Basic],
        prepare: nuget,
        install: "DOTNET_CLI_HOME=$scratch XDG_DATA_HOME=$scratch dotnet restore --configfile ${RestoreConfigFile:-$HOME/.nuget/NuGet/NuGet.Config} --packages packages --disable-build-servers -p:NuGetAudit=false && ls packages/widget",
    },
    Client {
        name: "conda",
        title: "conda",
        tools: &["conda"],
        schemes: &[Basic],
        prepare: conda,
        install: "CONDA_PKGS_DIRS=$scratch/conda CONDA_REMOTE_MAX_RETRIES=0 conda create --yes --dry-run --prefix $scratch/env widget",
    },
];

pub fn js_project(lab: &mut Lab) {
    lab.file(
        "package.json",
        r#"{"name": "app", "version": "1.0.0", "dependencies": {"@acme/widget": "1.0.0"}}"#,
    );
}

pub fn npmrc(lab: &mut Lab, scheme: Scheme) {
    npm_registry::publish(&lab.registry, "/npm/", "@acme/widget");
    js_project(lab);
    let login = if scheme == Bearer {
        "_authToken=<TOKEN>".to_owned()
    } else {
        format!("_auth={}", pair())
    };
    lab.file(
        "~/.npmrc",
        &format!("@acme:registry=<URL>/npm/\n//<HOST>/npm/:{login}\n"),
    );
}

fn pnpm(lab: &mut Lab, scheme: Scheme) {
    npmrc(lab, scheme);
    lab.file(
        "pnpm-workspace.yaml",
        "updateNotifier: false\nfetchRetries: 0\n",
    );
}

/// Sets up Yarn 1, which without the tool aborts if any of these config files is hidden.
pub fn yarn(lab: &mut Lab, scheme: Scheme) {
    npmrc(lab, scheme);
    lab.file("~/.yarnrc", "lastUpdateCheck 1\n")
        .file("~/.yarnrc.yml", &berrys_file(scheme))
        .file("yarn.lock", "");
}

fn bun(lab: &mut Lab, scheme: Scheme) {
    npmrc(lab, scheme);
    lab.file("bunfig.toml", "");
}

fn deno(lab: &mut Lab, scheme: Scheme) {
    npmrc(lab, scheme);
    lab.file("deno.json", "{}");
}

fn berrys_file(scheme: Scheme) -> String {
    let login = match scheme {
        Bearer => format!("npmAuthToken: '{TOKEN}'"),
        Basic => format!("npmAuthIdent: '{}'", pair()),
    };
    format!("npmScopes:\n  acme:\n    npmRegistryServer: <URL>/npm\n    {login}\n")
}

/// Sets up Yarn Berry, which cannot install in a sandbox without `httpsProxy`.
fn berry(lab: &mut Lab, scheme: Scheme) {
    npm_registry::publish(&lab.registry, "/npm/", "@acme/widget");
    js_project(lab);
    lab.file("~/.yarnrc.yml", &berrys_file(scheme));
    lab.file("yarn.lock", "").file(".yarnrc.yml", "nodeLinker: node-modules\nenableTelemetry: false\nhttpRetry: 0\nhttpsProxy: '${HTTPS_PROXY}'\n");
}

pub fn pip(lab: &mut Lab, _: Scheme) {
    python_index::publish(&lab.registry, "/simple/", "widget", "private");
    lab.file("requirements.txt", "widget\n");
    lab.file(
        "~/.config/pip/pip.conf",
        "[global]\nindex-url = https://ada:<TOKEN>@<HOST>/simple/\n",
    );
}

fn uv(lab: &mut Lab, scheme: Scheme) {
    python_index::publish(&lab.registry, "/simple/", "widget", "private");
    lab.file("uv.lock", "");
    if scheme == Basic {
        lab.file(
            "~/.config/uv/uv.toml",
            "[[index]]\nurl = 'https://ada:<TOKEN>@<HOST>/simple/'\ndefault = true\n",
        );
    } else {
        lab.file(
            "~/.config/uv/uv.toml",
            "[[index]]\nurl = '<URL>/simple/'\ndefault = true\n",
        );
        lab.file(
            "~/.local/share/uv/credentials/credentials.toml",
            "[[credential]]\nservice = '<URL>'\nscheme = 'bearer'\ntoken = '<TOKEN>'\n",
        );
    }
}

pub fn poetry(lab: &mut Lab, _: Scheme) {
    python_index::publish(&lab.registry, "/simple/", "widget", "private");
    lab.file(
        "pyproject.toml",
        "[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = '^3.12'\nwidget = '1.0.0'\n\
         [[tool.poetry.source]]\nname = 'acme'\nurl = '<URL>/simple/'\n",
    );
    lab.file(
        "~/.config/pypoetry/config.toml",
        "[repositories.acme]\nurl = '<URL>/simple/'\n",
    );
    lab.file(
        "~/.config/pypoetry/auth.toml",
        "[http-basic.acme]\nusername = 'ada'\npassword = '<TOKEN>'\n",
    );
}

fn cargo(lab: &mut Lab, scheme: Scheme) {
    cargo_registry::publish(&lab.registry, true);
    lab.file("Cargo.toml", "[package]\nname = 'app'\nedition = '2021'\n[dependencies]\nwidget = { version = '1', registry = 'acme' }\n");
    lab.file("src/lib.rs", "");
    lab.open_file(
        "~/.cargo/config.toml",
        "[registries.acme]\nindex = 'sparse+<URL>/index/'\ncredential-provider = 'cargo:token'\n",
    );
    if !lab.can_hide_a_folder() {
        lab.home
            .set("CARGO_REGISTRIES_ACME_TOKEN", &scheme.header());
        return;
    }
    lab.file(
        "~/.cargo/credentials.toml",
        &format!("[registries.acme]\ntoken = '{}'\n", scheme.header()),
    );
}

pub fn go(lab: &mut Lab, _: Scheme) {
    go_proxy::publish(&lab.registry, "git.acme.test/lib");
    lab.file("go.mod", "module app\n").file(
        "~/.config/go/env",
        "GOPROXY=<URL>/go\nGONOSUMDB=*.acme.test\n",
    );
    lab.file("~/.netrc", "machine <HOST> login ada password <TOKEN>\n");
}

fn bundler(lab: &mut Lab, _: Scheme) {
    ruby::publish(&lab.registry);
    lab.file("Gemfile", "source 'https://rubygems.org'\ngem 'widget'\n");
    lab.file("~/.bundle/config", "---\nBUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: \"<URL>/ruby/\"\nBUNDLE_PRIVATE__ACME__TEST: \"ada:<TOKEN>\"\n");
}

fn nuget(lab: &mut Lab, _: Scheme) {
    nuget::publish(&lab.registry);
    nuget::add_project(&mut lab.home);
    if !lab.can_hide_a_folder() {
        lab.home.set(
            "NuGetPackageSourceCredentials_acme",
            &format!("Username=ada;Password={TOKEN}"),
        );
        lab.open_file("~/.nuget/NuGet/NuGet.Config", r#"<configuration><packageSources><clear /><add key="acme" value="<URL>/v3/index.json" /></packageSources></configuration>"#);
        return;
    }
    lab.file(
        "~/.nuget/NuGet/NuGet.Config",
        r#"<configuration><packageSources><clear /><add key="acme" value="<URL>/v3/index.json" /></packageSources>
        <packageSourceCredentials><acme><add key="Username" value="ada" /><add key="ClearTextPassword" value="<TOKEN>" /></acme></packageSourceCredentials></configuration>"#,
    );
}

fn conda(lab: &mut Lab, _: Scheme) {
    conda::publish(&lab.registry);
    lab.file("environment.yml", "dependencies: [widget]\n")
        .open_file("~/.condarc", "channels:\n  - <URL>/acme\n");
    // The login is in netrc, because under nono and Codex conda aborts on a hidden `~/.condarc`.
    lab.file(
        "~/.netrc",
        "machine private.acme.test login ada password <TOKEN>\n",
    );
    fs::create_dir_all(lab.home.path("~/.conda")).unwrap();
}
