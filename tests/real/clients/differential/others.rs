//! Tests that a projection keeps the config precedence of pip, uv, Cargo and Maven.

use super::{Case, LEVELS, Level, Subject, agrees};
use crate::clients::cargo;
use crate::rig::server::Server;
use crate::rig::stage::Stage;
use crate::rig::{cargo_registry, python_index, tool};

const USUAL: [Level; 5] = [
    Level::System,
    Level::User,
    Level::Root,
    Level::Project,
    Level::Variable,
];

fn python(case: &Case, script: &str) -> Subject {
    let mut stage = Stage::with(&["conda"]);
    for level in LEVELS {
        python_index::publish(&stage.private, &format!("/{level:?}/"), "widget", "private");
    }
    let system = stage.home.root().join(if case.hides_system {
        "home/system"
    } else {
        "system"
    });
    stage.set("XDG_CONFIG_DIRS", system.to_str().unwrap());
    Subject::new(stage, script)
}

#[test]
fn pip() {
    let levels = [
        Level::System,
        Level::User,
        Level::Own,
        Level::Project,
        Level::ProjectsOwn,
        Level::Variable,
    ];
    agrees(14, &levels, |case| {
        let script = ".venv/bin/python -m pip download --disable-pip-version-check --trusted-host <HOST> -r requirements.txt";
        let mut subject = python(case, script);
        subject
            .stage
            .outside("python -m venv --without-pip --system-site-packages .venv")
            .exits(0);
        subject
            .stage
            .file("~/work/app/requirements.txt", "widget\n");
        for says in &case.levels {
            let options = says.text("index-url = {url}\n", "require-hashes = {safe}\n");
            let global = format!("[global]\n{options}");
            let stage = &mut subject.stage;
            match says.level {
                Level::System => {
                    _ = stage.file(&format!("{}/pip/pip.conf", case.system_folder()), &global)
                }
                Level::User => _ = stage.file("~/.config/pip/pip.conf", &global),
                Level::Own => _ = stage.file("~/.pip/pip.conf", &format!("[download]\n{options}")),
                Level::Project => _ = stage.file("~/work/app/.venv/pip.conf", &global),
                Level::Variable => {
                    subject.set(says, ("PIP_INDEX_URL", "{url}"), "PIP_REQUIRE_HASHES")
                }
                _ => {
                    _ = stage.file(
                        "~/work/app/requirements.txt",
                        &(says.text("-i {url}\n", "") + "widget\n"),
                    )
                }
            }
        }
        subject
    });
}

#[test]
fn uv() {
    agrees(24, &USUAL, |case| {
        let mut subject = python(case, "uv lock");
        let member = "[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.12'\ndependencies = ['widget']\n";
        let members = "[tool.uv.workspace]\nmembers = ['app']\n";
        subject
            .stage
            .file("~/work/app/pyproject.toml", member)
            .file("~/work/pyproject.toml", members);
        for says in &case.levels {
            let (setting, index) = (
                says.text("", "offline = {safe}\n"),
                says.text("[[index]]\nurl = '{url}'\n", ""),
            );
            let config = format!("{setting}{index}");
            let in_pyproject = format!(
                "[tool.uv]\n{}",
                config.replace("[[index", "[[tool.uv.index")
            );
            let stage = &mut subject.stage;
            match says.level {
                Level::System => {
                    _ = stage.file(&format!("{}/uv/uv.toml", case.system_folder()), &config)
                }
                Level::User => _ = stage.file("~/.config/uv/uv.toml", &config),
                Level::Root => _ = stage.file("~/work/pyproject.toml", &(in_pyproject + members)),
                Level::Project => {
                    _ = stage.file(
                        "~/work/app/pyproject.toml",
                        &format!("{member}{in_pyproject}"),
                    )
                }
                _ => subject.set(says, ("UV_INDEX", "{url}"), "UV_OFFLINE"),
            }
        }
        subject
    });
}

#[test]
fn cargo() {
    agrees(24, &USUAL, |case| {
        let stage = cargo::project("{ version = '1', registry = 'acme' }", false);
        for level in LEVELS {
            cargo_registry::publish_at(&stage.private, &format!("/{level:?}"), false);
        }
        let mut subject = Subject::new(stage, "cargo generate-lockfile");
        for says in &case.levels {
            let config = says.text(
                "[registries.acme]\nindex = 'sparse+{url}'\n",
                "[net]\noffline = {safe}\n",
            );
            let stage = &mut subject.stage;
            match says.level {
                // Cargo has no system-wide config, so use a file that the user's config includes.
                Level::System => _ = stage.file("~/.cargo/included.toml", &config),
                Level::User => _ = stage.file("~/.cargo/config.toml", &config),
                Level::Root => _ = stage.file("~/work/.cargo/config.toml", &config),
                Level::Project => _ = stage.file("~/work/app/.cargo/config.toml", &config),
                _ => subject.set(
                    says,
                    ("CARGO_REGISTRIES_ACME_INDEX", "sparse+{url}"),
                    "CARGO_NET_OFFLINE",
                ),
            }
        }
        let include = "cd ~/.cargo && test -e included.toml && touch config.toml &&
            { echo \"include = ['included.toml']\"; cat config.toml; } >new && mv new config.toml";
        subject.stage.outside(include);
        subject
    });
}

#[test]
fn maven() {
    const PARENT: &str =
        "<groupId>acme</groupId><artifactId>parent</artifactId><version>1</version>";
    let pom = |body: &str| {
        format!(
            "<project><modelVersion>4.0.0</modelVersion><packaging>pom</packaging>{body}</project>"
        )
    };
    let child = |more: &str| {
        pom(&format!(
            "<parent>{PARENT}<relativePath/></parent><artifactId>app</artifactId>{more}"
        ))
    };
    let repository =
        "<repositories><repository><id>{id}</id><url>{url}</url></repository></repositories>";
    let in_profile = format!(
        "<profiles><profile><id>{{id}}</id>{repository}</profile></profiles>\
        <activeProfiles><activeProfile>{{id}}</activeProfile></activeProfiles>"
    );
    let mirror = "<mirrors><mirror><id>{id}</id><mirrorOf>central</mirrorOf><url>{url}</url></mirror></mirrors>";
    agrees(8, &USUAL, |case| {
        let mut stage = Stage::with(&["jvm"]);
        stage.private = Server::start("localhost");
        for level in LEVELS {
            stage.private.serve(
                &format!("/{level:?}/acme/parent/1/parent-1.pom"),
                pom(PARENT),
            );
        }
        stage.set(
            "JAVA_TOOL_OPTIONS",
            "-Duser.home=<HOME> -XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        );
        install_maven(&mut stage);
        stage.file("~/work/app/pom.xml", &child(""));
        let mut subject = Subject::new(stage, "mvn --batch-mode validate");
        for says in &case.levels {
            let with_id = |text: &str| text.replace("{id}", &format!("{:?}", says.level));
            // `hides_system` is otherwise unused here, so it chooses between a mirror and a profile.
            let registry = with_id(if case.hides_system {
                mirror
            } else {
                &in_profile
            });
            let settings = format!(
                "<settings>{}</settings>",
                says.text(&registry, "<offline>{safe}</offline>")
            );
            let stage = &mut subject.stage;
            match says.level {
                Level::System => _ = stage.file("~/../system/conf/settings.xml", &settings),
                Level::User => _ = stage.file("~/.m2/settings.xml", &settings),
                Level::Root => {
                    stage.file("~/work/.mvn/team.xml", &settings);
                    stage.file(
                        "~/work/.mvn/maven.config",
                        "--settings=<HOME>/work/.mvn/team.xml\n",
                    );
                }
                Level::Project => {
                    _ = stage.file(
                        "~/work/app/pom.xml",
                        &child(&says.text(&with_id(repository), "")),
                    )
                }
                _ => {
                    stage
                        .file("~/named.xml", &settings)
                        .set("MAVEN_ARGS", "-s <HOME>/named.xml");
                    subject.variables.push("MAVEN_ARGS");
                }
            }
        }
        subject
    });
}

/// Puts a copy of Maven with its own `conf` folder on `PATH`.
fn install_maven(stage: &mut Stage) {
    let launcher = std::fs::canonicalize(tool("jvm").join("bin/mvn")).unwrap();
    let real = launcher.parent().unwrap().parent().unwrap().display();
    let copy = format!(
        "mkdir ~/../system && cd ~/../system && cp -rL {real}/bin {real}/conf . && ln -s {real}/boot {real}/lib ."
    );
    stage.outside(&copy).exits(0);
    let path = format!(
        "{}/system/bin:{}",
        stage.home.root().display(),
        stage.home.env["PATH"]
    );
    stage.set("PATH", &path);
}
