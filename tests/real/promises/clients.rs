//! For each client: the user's files, a project that needs `widget`, and the client's commands.

use super::packages::{self, COORDINATES, pom};
use super::world::User;
use crate::clients::nuget;
use crate::rig::server::Server;
use crate::rig::tool;

/// How to set up and run one client.
pub struct Client {
    pub name: &'static str,
    /// The client's name in `tests/real/install`, or empty if that script does not name it.
    pub tool: &'static str,
    pub publish: fn(&Server),
    /// The suffix of the package archive's URL path.
    pub package: &'static str,
    pub prepare: fn(&mut User<'_>),
    pub install: &'static str,
    /// The usual commands that lock or export, after the install. Each must succeed.
    pub record: &'static str,
    /// Whether the private registry is mapped for all packages, and not just for a scope.
    pub maps_all: bool,
}

/// The clients of a group share a project, to save launches.
#[rustfmt::skip]
pub static GROUPS: [&[Client]; 9] = [
    &[js("npm", npm, "npm install", "npm shrinkwrap && npm ls --json >tree.json && npm sbom --sbom-format spdx >sbom.json"), PIP, CARGO],
    &[js("pnpm10", pnpm, "pnpm install", PNPM_RECORD), UV],
    &[js("pnpm11", recent_pnpm, "pnpm install", PNPM_RECORD), POETRY],
    &[js("pnpm12", recent_pnpm, "pnpm install", PNPM_RECORD), GO],
    &[js("yarn1", yarn, "yarn install --non-interactive", "yarn list --json >tree.json"), BUNDLER],
    &[js("berry", berry, "yarn install", "yarn info --json >tree.json"), NUGET, MICROMAMBA],
    &[js("bun", bun, "bun install", "bun install --yarn"), CONDA],
    &[js("deno", deno, "deno install", "deno install --frozen"), MAVEN, GEM],
    &[COREPACK, GRADLE],
];

const PNPM_RECORD: &str = "pnpm list --json >tree.json";

const fn js(
    name: &'static str,
    prepare: fn(&mut User<'_>),
    install: &'static str,
    record: &'static str,
) -> Client {
    Client {
        name,
        tool: name,
        publish: packages::npm,
        package: ".tgz",
        prepare,
        install,
        record,
        maps_all: false,
    }
}

fn js_project(user: &mut User<'_>) {
    let manifest =
        r#"{"name": "app", "version": "1.0.0", "dependencies": {"@acme/widget": "1.0.0"}}"#;
    user.file("package.json", manifest)
        .set("npm_config_fetch_retries", "0")
        .set("PNPM_CONFIG_FETCH_RETRIES", "0");
}

const OTHER_SCOPE: &str = "@other:registry=https://registry.npmjs.org/\n";

fn npm(user: &mut User<'_>) {
    js_project(user);
    user.file("~/.npmrc", "@acme:registry=<URL>/npm/\n")
        .login("~/.npmrc", "//<HOST>/npm/:_authToken=<TOKEN>\n")
        .config(".npmrc", OTHER_SCOPE);
}

fn pnpm(user: &mut User<'_>) {
    npm(user);
    user.config("pnpm-workspace.yaml", "updateNotifier: false\n");
}

/// Sets up pnpm 11 or 12. The project maps the scope to the public registry, and the user's config outranks
/// it.
fn recent_pnpm(user: &mut User<'_>) {
    js_project(user);
    user.file(
        "~/.config/pnpm/config.yaml",
        "registries:\n  '@acme': <URL>/npm/\n",
    )
    .login(
        "~/.config/pnpm/auth.ini",
        "//<HOST>/npm/:_authToken=<TOKEN>\n",
    )
    .config("pnpm-workspace.yaml", "updateNotifier: false\n")
    .config(".npmrc", "@acme:registry=https://registry.npmjs.org/\n");
}

fn yarn(user: &mut User<'_>) {
    npm(user);
    user.config(".yarnrc", "disable-self-update-check true\n");
}

fn berry(user: &mut User<'_>) {
    js_project(user);
    user.file("yarn.lock", "")
        .set("YARN_ENABLE_TELEMETRY", "0")
        .file(
            "~/.yarnrc.yml",
            "npmScopes:\n  acme:\n    npmRegistryServer: <URL>/npm\n",
        )
        .login("~/.yarnrc.yml", "    npmAuthToken: <TOKEN>\n")
        .config(
            ".yarnrc.yml",
            "npmScopes:\n  other:\n    npmRegistryServer: https://registry.npmjs.org\n",
        );
}

fn bun(user: &mut User<'_>) {
    js_project(user);
    user.file(
        "~/.bunfig.toml",
        "[install.scopes.acme]\nurl = '<URL>/npm/'\n",
    )
    .login("~/.bunfig.toml", "token = '<TOKEN>'\n")
    .config("bunfig.toml", "[install]\nexact = true\n");
}

fn deno(user: &mut User<'_>) {
    npm(user);
    user.set("DENO_NO_UPDATE_CHECK", "1")
        .config("deno.json", "{}");
}

/// Corepack. Only environment variables name its registry, and no sandbox here strips them.
const COREPACK: Client = Client {
    publish: packages::pnpm,
    ..js(
        "corepack",
        |user| {
            user.file("package.json", "{}")
                .config(".corepack.env", "COREPACK_ENABLE_STRICT=0\n")
                .set("COREPACK_INTEGRITY_KEYS", "0")
                .set("COREPACK_NPM_REGISTRY", "<URL>/corepack");
        },
        "corepack pnpm@1.0.0",
        "corepack pack pnpm@1.0.0",
    )
};

const NETRC: &str = "machine private.acme.test login ada password <TOKEN>\n";

const fn for_all(
    name: &'static str,
    tool: &'static str,
    publish: fn(&Server),
    package: &'static str,
) -> Client {
    Client {
        name,
        tool,
        publish,
        package,
        prepare: |_| {},
        install: "",
        record: "true",
        maps_all: true,
    }
}

const PIP: Client = Client {
    prepare: |user| {
        let compile = tool("pip-tools").join("bin/pip-compile");
        user.set("COMPILE", compile.to_str().unwrap())
            .set("PIP_RETRIES", "0")
            .set("PIP_DISABLE_PIP_VERSION_CHECK", "1")
            .file(
                "~/.config/pip/pip.conf",
                "[global]\nindex-url = <URL>/simple/\n",
            )
            .login("~/.netrc", NETRC)
            .config(".venv/pip.conf", "[global]\ntimeout = 20\n")
            .file("requirements.in", "widget\n");
    },
    install: "python -m pip install --no-input --target lib -r requirements.in",
    record: "$COMPILE --cache-dir .pip-tools --generate-hashes && python -m pip lock -r requirements.in && \
        python -m pip freeze --path lib >frozen.txt && python -m pip config list >config.txt && \
        python -m pip install --dry-run --report report.json widget",
    ..for_all("pip", "conda", packages::python, ".whl")
};

const UV: Client = Client {
    prepare: |user| {
        let project = "[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.12'\ndependencies = ['widget']\n";
        user.file(
            "~/.config/uv/uv.toml",
            "[[index]]\nurl = '<LOGIN>/simple/'\n",
        )
        .file("pyproject.toml", project)
        .config("uv.toml", "prerelease = 'allow'\n");
    },
    install: "uv sync",
    record: "uv add widget && uv export >exported.txt && uv export --format pylock.toml >pylock.toml && \
        uv pip compile --emit-index-url pyproject.toml >compiled.txt",
    ..for_all("uv", "conda", packages::python, ".whl")
};

/// Poetry. Only a project can name its sources, so the sandbox can hide nothing but the login.
const POETRY: Client = Client {
    prepare: |user| {
        let source = |name: &str, url: &str| {
            format!("[[tool.poetry.source]]\nname = '{name}'\nurl = '{url}'\n")
        };
        user.set("POETRY_KEYRING_ENABLED", "false")
            .file("pyproject.toml", "[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = '^3.12'\nwidget = '1.0.0'\n")
            .file("pyproject.toml", &source("acme", "<URL>/simple/"))
            .file("pyproject.toml", &source("public", "https://repo1.maven.org/simple/"))
            .login("~/.config/pypoetry/auth.toml", "[http-basic.acme]\nusername = 'ada'\npassword = '<TOKEN>'\n")
            .config("poetry.toml", "[virtualenvs]\nin-project = true\n");
    },
    install: "POETRY_VIRTUALENVS_OPTIONS_NO_PIP=1 poetry install",
    record: "poetry lock && poetry show >tree.txt",
    ..for_all("poetry", "conda", packages::python, ".whl")
};

const CARGO: Client = Client {
    prepare: |user| {
        let mirror = "[source.crates-io]\nreplace-with = 'acme'\n\
            [registries.acme]\nindex = 'sparse+<URL>/index/'\ncredential-provider = 'cargo:token'\n";
        user.file("~/.cargo/config.toml", mirror)
            .login(
                "~/.cargo/credentials.toml",
                "[registries.acme]\ntoken = '<TOKEN>'\n",
            )
            .set("CARGO_NET_RETRY", "0")
            .file(
                "Cargo.toml",
                "[package]\nname = 'app'\nedition = '2021'\n[dependencies]\nwidget = '1'\n",
            )
            .file("src/lib.rs", "")
            .config(".cargo/config.toml", "[build]\njobs = 1\n");
    },
    install: "cargo fetch",
    record: "cargo metadata --format-version 1 >metadata.json && cargo vendor --respect-source-config >vendor.toml",
    ..for_all("cargo", "", packages::cargo, "/download")
};

const GO: Client = Client {
    prepare: |user| {
        user.file(
            "~/.config/go/env",
            "GOPROXY=<URL>/go,https://proxy.golang.org\n",
        )
        .login("~/.netrc", "machine <HOST> login ada password <TOKEN>\n")
        .set("GOSUMDB", "off")
        .set("GOFLAGS", "-modcacherw")
        .file("go.mod", "module app\ngo 1.26\n")
        .config("go.work", "go 1.26\nuse .\n");
    },
    install: "go get git.acme.test/widget@v1.0.0",
    record: "go mod download -json >modules.json && go env >go-env.txt",
    ..for_all("go", "conda", packages::go, ".zip")
};

const BUNDLER: Client = Client {
    prepare: |user| {
        user.file(
            "~/.bundle/config",
            "---\nBUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: \"<URL>/ruby/\"\n",
        )
        .login(
            "~/.bundle/config",
            "BUNDLE_PRIVATE__ACME__TEST: \"ada:<TOKEN>\"\n",
        )
        .file("Gemfile", "source 'https://rubygems.org'\ngem 'widget'\n")
        .config(".bundle/config", "---\nBUNDLE_JOBS: \"1\"\n");
    },
    install: "BUNDLE_PATH=gems bundle install --retry 0",
    record: "BUNDLE_PATH=gems bundle lock && BUNDLE_PATH=gems bundle cache",
    ..for_all("bundler", "", packages::ruby, ".gem")
};

/// gem, which has no project config and takes no token.
const GEM: Client = Client {
    prepare: |user| _ = user.file("~/.gemrc", ":sources: ['<LOGIN>/ruby/']\n"),
    install: "GEM_SPEC_CACHE=.specs gem install --install-dir gems --no-document widget",
    ..for_all("gem", "", packages::ruby, ".gem")
};

const NUGET: Client = Client {
    prepare: |user| {
        let users = "~/.nuget/NuGet/NuGet.Config";
        let login = r#"<packageSourceCredentials><acme><add key="Username" value="ada" /><add key="ClearTextPassword" value="<TOKEN>" /></acme></packageSourceCredentials>"#;
        nuget::add_project(&mut user.home);
        // The SDK has run before, and set itself up in the home.
        user.home.shell("sh", "dotnet nuget --version").exits(0);
        user.home.file(users, "");
        user.file(users, r#"<configuration><packageSources><clear /><add key="acme" value="<URL>/v3/index.json" /></packageSources>"#)
            .login(users, login)
            .file(users, "</configuration>")
            .config("local/.keep", "")
            .config("nuget.config", r#"<configuration><packageSources><add key="local" value="local" /></packageSources></configuration>"#);
    },
    install: "dotnet restore --disable-build-servers --use-lock-file",
    record: "dotnet restore --disable-build-servers --locked-mode",
    ..for_all("nuget", "", packages::nuget, ".nupkg")
};

/// conda, whose project config is that of an active environment in the workdir.
const CONDA: Client = Client {
    prepare: |user| {
        user.file("~/.condarc", "channels: ['<LOGIN>/acme']\n")
            .file("~/../etc/conda/.condarc", "channels: [community]\n")
            .set("CONDA_REMOTE_MAX_RETRIES", "0")
            .set("MAMBA_SSL_VERIFY", crate::rig::user::AUTHORITY)
            .set("CONDA_REGISTER_ENVS", "false")
            .file("environment.yml", "dependencies: [widget]\n")
            .config("active/conda-meta/history", "")
            .config(
                "active/.condarc",
                "channels: [https://conda.anaconda.org/empty]\n",
            );
        if user.has_project_config {
            user.set("CONDA_PREFIX", "<HOME>/work/app/active");
        }
    },
    install: "conda create --quiet --yes --prefix ./env widget",
    record: "conda env export --prefix ./env >exported.yml && conda list --explicit --prefix ./env >explicit.txt",
    ..for_all("conda", "conda", packages::conda, ".tar.bz2")
};

/// micromamba, which fails unless it can register the new environment in its home.
const MICROMAMBA: Client = Client {
    name: "micromamba",
    tool: "micromamba",
    install: "MAMBA_ROOT_PREFIX=$PWD/.mamba MAMBA_REMOTE_MAX_RETRIES=0 HOME=$PWD/.mamba micromamba create --yes --prefix ./env widget",
    record: "micromamba env export --prefix ./env >exported.yml && micromamba env export --explicit --prefix ./env >explicit.txt",
    ..CONDA
};

/// Maven. Plugins are unavailable without Maven Central, so the build only resolves a parent POM.
const MAVEN: Client = Client {
    prepare: |user| {
        let settings = "~/.m2/settings.xml";
        let profile = "<settings><activeProfiles><activeProfile>acme</activeProfile></activeProfiles><profiles><profile><id>acme</id>\
            <repositories><repository><id>acme</id><url><URL>/maven</url></repository></repositories></profile></profiles>";
        user.file(settings, profile)
            .login(settings, "<servers><server><id>acme</id><username>ada</username><password><TOKEN></password></server></servers>")
            .file(settings, "</settings>")
            .file("pom.xml", &pom(&format!("<parent>{COORDINATES}<relativePath/></parent><artifactId>app</artifactId>")))
            .config(".mvn/maven.config", "-gs\n.mvn/global.xml\n")
            .config(".mvn/global.xml", "<settings/>");
    },
    install: "mvn -B -q validate",
    ..for_all("maven", "jvm", packages::maven, ".pom")
};

/// Gradle. The project config includes a `gradlew` which, like the real one, starts Gradle by its full path.
const GRADLE: Client = Client {
    prepare: |user| {
        let script = "~/.gradle/init.d/acme.gradle";
        let build = "repositories { mavenCentral() }\nconfigurations { probe }\ndependencies { probe 'acme:widget:1' }\n\
            dependencyLocking { lockAllConfigurations() }\n\
            tasks.register('resolve') { def files = configurations.probe; doLast { println files.files } }\n";
        user.file(
            script,
            "allprojects { repositories { maven {\n  url = '<URL>/maven'\n",
        )
        .login(
            script,
            "  credentials { username = 'ada'; password = '<TOKEN>' }\n",
        )
        .file(script, "} } }\n")
        .file("settings.gradle", "")
        .file("build.gradle", build)
        .config("gradle.properties", "org.gradle.vfs.watch=false\n")
        .config(
            "gradlew",
            &format!("exec {}/bin/gradle \"$@\"\n", tool("jvm").display()),
        );
    },
    install: "$([ -e gradlew ] && echo sh gradlew || echo gradle) --no-daemon --write-locks resolve",
    ..for_all("gradle", "jvm", packages::maven, ".pom")
};
