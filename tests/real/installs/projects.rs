//! For each client: a package in the registry, a project that needs it, and the user's mapping.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::desk::Desk;
use crate::clients::{conda, nuget, ruby};
use crate::rig::{cargo_registry, go_proxy, npm_registry, python_index, tool};

/// A sample project for one client.
pub struct Project {
    /// The project's folder, which also names the client's version if there are several.
    pub name: &'static str,
    /// The client's name in the manual's table. `client` is its name for `--client`.
    pub title: &'static str,
    pub client: &'static str,
    pub prepare: fn(&mut Desk, &str),
    /// The client's ordinary install command, followed by a check that the package was installed.
    pub install: &'static str,
}

const fn project(
    name: &'static str,
    title: &'static str,
    client: &'static str,
    prepare: fn(&mut Desk, &str),
    install: &'static str,
) -> Project {
    Project {
        name,
        title,
        client,
        prepare,
        install,
    }
}

const PNPM: &str = "pnpm install && ls node_modules/@acme/widget/index.js";
const YARN: &str = "yarn install && ls node_modules/@acme/widget/index.js";

#[rustfmt::skip]
const PROJECTS: &[Project] = &[
    project("npm", "npm", "npm", npm, "npm install && ls node_modules/@acme/widget/index.js"),
    project("pnpm10", "pnpm", "pnpm", pnpm, PNPM),
    project("pnpm11", "pnpm", "pnpm", pnpm, PNPM),
    project("pnpm12", "pnpm", "pnpm", pnpm, PNPM),
    project("yarn1", "Yarn 1", "yarn", yarn, YARN),
    project("berry", "Yarn Berry", "berry", berry, YARN),
    project("bun", "Bun", "bun", by_its_tool, "bun install && ls node_modules/@acme/widget/index.js"),
    project("deno", "Deno", "deno", by_its_tool, "deno install && ls node_modules/@acme/widget/index.js"),
    project("corepack", "Corepack", "corepack", corepack, "corepack pnpm | grep private"),
    project("pip", "pip", "pip", pip, "python -m pip install --target lib widget && ls lib/widget.py"),
    project("uv", "uv", "uv", uv, "uv pip install --target lib widget && ls lib/widget.py"),
    project("poetry", "Poetry", "poetry", poetry, "poetry install && poetry run python -m widget"),
    project("cargo", "Cargo", "cargo", cargo, "cargo get"),
    project("go", "go", "go", go, "go get git.acme.test/lib@v1.0.0"),
    project("bundler", "Bundler", "bundler", bundler, "bundle install && bundle list | grep widget"),
    project("nuget", "NuGet", "nuget", nuget, "dotnet restore && grep Widget/1.0.0 obj/project.assets.json"),
    project("conda", "conda", "conda", conda, "conda create --yes --dry-run --prefix ./env widget"),
    project("maven", "Maven", "maven", maven, "sh mvnw -B validate"),
    project("gradle", "Gradle", "gradle", gradle, "sh gradlew resolve | grep private"),
];

pub fn named(name: &str) -> &'static Project {
    PROJECTS
        .iter()
        .find(|project| project.name == name)
        .unwrap()
}

/// Sets up an npm project that uses only the private registry. The public one is unreachable here, and under
/// Codex one failed request ends a command.
fn npm(desk: &mut Desk, folder: &str) {
    npm_registry::publish(&desk.registry, "/npm/", "@acme/widget");
    desk.file(
        "~/.npmrc",
        "registry=<URL>/npm/\n@acme:registry=<URL>/npm/\nfetch-retries=0\n",
    );
    desk.file(
        &format!("{folder}/package.json"),
        r#"{"name": "app", "version": "1.0.0", "dependencies": {"@acme/widget": "1.0.0"}}"#,
    );
}

/// Puts a script named `program` on `PATH` that starts the version in `$RELEASE`, because the versions share
/// a name.
fn add_releases(desk: &mut Desk, program: &str) {
    let tools = tool("node").parent().unwrap().display().to_string();
    let name = format!("~/../bin/{program}");
    desk.file(
        &name,
        &format!("#!/bin/sh\nexec {tools}/$RELEASE/bin/{program} \"$@\"\n"),
    );
    fs::set_permissions(desk.home.path(&name), fs::Permissions::from_mode(0o755)).unwrap();
}

fn pnpm(desk: &mut Desk, folder: &str) {
    npm(desk, folder);
    add_releases(desk, "pnpm");
    desk.file(
        &format!("{folder}/pnpm-workspace.yaml"),
        "fetchRetries: 0\n",
    );
}

fn yarn(desk: &mut Desk, folder: &str) {
    npm(desk, folder);
    add_releases(desk, "yarn");
    desk.file(&format!("{folder}/yarn.lock"), "")
        .file("~/.yarnrc", "disable-self-update-check true\n");
}

fn berry(desk: &mut Desk, folder: &str) {
    yarn(desk, folder);
    desk.file(
        &format!("{folder}/.yarnrc.yml"),
        "nodeLinker: node-modules\n",
    )
    .file(
        "~/.yarnrc.yml",
        "npmRegistryServer: <URL>/npm\nenableTelemetry: false\nhttpRetry: 0\n",
    );
}

fn by_its_tool(desk: &mut Desk, folder: &str) {
    npm(desk, folder);
    desk.add_tool(folder);
    desk.home.set("DENO_NO_UPDATE_CHECK", "1");
}

fn corepack(desk: &mut Desk, folder: &str) {
    npm_registry::publish_with(
        &desk.registry,
        "/corepack/",
        "pnpm",
        json!({"main": "bin/pnpm.js"}),
    );
    desk.file(
        &format!("{folder}/package.json"),
        r#"{"packageManager": "pnpm@1.0.0"}"#,
    );
    let folder = desk.home.root().join("bin/corepack");
    std::os::unix::fs::symlink(tool("corepack").join("bin/corepack"), folder).unwrap();
    // The made-up package has no signature.
    desk.home
        .set("COREPACK_INTEGRITY_KEYS", "0")
        .set("COREPACK_NPM_REGISTRY", &desk.registry.url("/corepack"));
}

fn python(desk: &mut Desk, folder: &str) {
    python_index::publish(&desk.registry, "/simple/", "widget", "private");
    desk.file(&format!("{folder}/requirements.txt"), "widget\n")
        .add_tool("conda");
}

fn pip(desk: &mut Desk, folder: &str) {
    python(desk, folder);
    desk.file(
        "~/.config/pip/pip.conf",
        "[global]\nindex-url = <URL>/simple/\nretries = 0\n",
    );
}

fn uv(desk: &mut Desk, folder: &str) {
    python(desk, folder);
    desk.file(
        "~/.config/uv/uv.toml",
        "[[index]]\nurl = '<URL>/simple/'\ndefault = true\n",
    );
}

fn poetry(desk: &mut Desk, folder: &str) {
    python(desk, folder);
    desk.file(
        "~/.config/pypoetry/config.toml",
        "[repositories.acme]\nurl = '<URL>/simple/'\n",
    );
    desk.file(&format!("{folder}/pyproject.toml"), "[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = '^3.12'\nwidget = '1.0.0'\n\
         [[tool.poetry.source]]\nname = 'acme'\nurl = '<URL>/simple/'\n");
}

/// Sets up a Cargo project, with an alias that breaks if Cargo reads the config twice.
fn cargo(desk: &mut Desk, folder: &str) {
    cargo_registry::publish(&desk.registry, false);
    desk.add_to_path(&format!("{}/bin", std::env::var("REAL_RUST").unwrap()));
    desk.file(
        "~/.cargo/config.toml",
        "[registries.acme]\nindex = 'sparse+<URL>/index/'\n[net]\nretry = 0\n[alias]\nget = ['fetch']\n",
    )
    .file(&format!("{folder}/src/lib.rs"), "");
    desk.file(&format!("{folder}/Cargo.toml"), "[package]\nname = 'app'\nedition = '2021'\n[dependencies]\nwidget = { version = '1', registry = 'acme' }\n");
}

fn go(desk: &mut Desk, folder: &str) {
    go_proxy::publish(&desk.registry, "git.acme.test/lib");
    desk.add_tool("conda");
    desk.file(&format!("{folder}/go.mod"), "module app\n").file(
        "~/.config/go/env",
        "GOPROXY=<URL>/go\nGONOSUMDB=*.acme.test\n",
    );
}

fn bundler(desk: &mut Desk, folder: &str) {
    ruby::publish(&desk.registry);
    // Ruby's default gem folder is system-wide.
    desk.home.set("GEM_HOME", "<HOME>/.gem");
    desk.file(
        &format!("{folder}/Gemfile"),
        "source 'https://rubygems.org'\ngem 'widget'\n",
    );
    desk.file(
        "~/.bundle/config",
        "---\nBUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: \"<URL>/ruby/\"\nBUNDLE_RETRY: \"0\"\n",
    );
}

fn nuget(desk: &mut Desk, folder: &str) {
    nuget::publish(&desk.registry);
    nuget::add_project(&mut desk.home);
    desk.add_to_path(&format!("{}/lib/dotnet", tool("dotnet").display()));
    desk.file("~/.nuget/NuGet/NuGet.Config", r#"<configuration><packageSources><clear /><add key="acme" value="<URL>/v3/index.json" /></packageSources></configuration>"#);
    // The SDK sets itself up in the home when it first runs.
    desk.outside(&format!(
        "mkdir {folder} && mv app.csproj {folder} && dotnet nuget list source"
    ))
    .exits(0);
}

fn conda(desk: &mut Desk, folder: &str) {
    conda::publish(&desk.registry);
    desk.add_tool("conda");
    desk.file(
        &format!("{folder}/environment.yml"),
        "dependencies: [widget]\n",
    )
    .file(
        "~/.condarc",
        "channels:\n  - <URL>/acme\nremote_max_retries: 0\n",
    );
}

pub const PARENT: &str =
    "<groupId>acme</groupId><artifactId>parent</artifactId><version>1</version>";
pub const MIRROR: &str =
    "<mirrors><mirror><id>acme</id><mirrorOf>*</mirrorOf><url><URL>/maven</url></mirror></mirrors>";

/// Writes a project script such as `mvnw` which, like the real one, starts the client by its full path.
fn add_launcher(desk: &mut Desk, name: &str, program: &str) {
    desk.add_java();
    desk.file(
        name,
        &format!("exec {}/bin/{program} \"$@\"\n", tool("jvm").display()),
    );
}

/// Sets up a Maven project. Plugins are unavailable without Maven Central, so the build only resolves a
/// parent POM.
fn maven(desk: &mut Desk, folder: &str) {
    let pom = |body: &str| {
        format!(
            "<project><modelVersion>4.0.0</modelVersion><packaging>pom</packaging>{body}</project>"
        )
    };
    desk.registry
        .serve("/maven/acme/parent/1/parent-1.pom", pom(PARENT));
    add_launcher(desk, &format!("{folder}/mvnw"), "mvn");
    desk.file(
        &format!("{folder}/pom.xml"),
        &pom(&format!(
            "<parent>{PARENT}<relativePath/></parent><artifactId>app</artifactId>"
        )),
    );
    desk.file(
        "~/.m2/settings.xml",
        &format!("<settings>{MIRROR}</settings>"),
    );
}

pub const RESOLVE: &str = "configurations { probe }
dependencies { probe 'acme:widget:1' }
tasks.register('resolve') { def files = configurations.probe; doLast { println files.singleFile.text } }
";

fn gradle(desk: &mut Desk, folder: &str) {
    let coordinates = "<groupId>acme</groupId><artifactId>widget</artifactId><version>1</version>";
    desk.registry.serve(
        "/maven/acme/widget/1/widget-1.pom",
        format!("<project>{coordinates}</project>"),
    );
    desk.registry
        .serve("/maven/acme/widget/1/widget-1.jar", "private");
    add_launcher(desk, &format!("{folder}/gradlew"), "gradle");
    desk.file(&format!("{folder}/settings.gradle"), "")
        .file(&format!("{folder}/build.gradle"), RESOLVE);
    desk.file("~/.gradle/gradle.properties", "org.gradle.daemon=false\n");
    desk.file(
        "~/.gradle/init.d/acme.gradle",
        "allprojects { repositories { maven { url = '<URL>/maven' } } }\n",
    );
}
