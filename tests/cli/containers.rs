//! docker, podman and dev containers, with a script in the engine's place.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{Home, Report, Run};
use crate::{CERTIFICATE, LOGIN, MAPPING, NONE, with_npmrc};

const FILE: &str = "~/work/app/.devcontainer/devcontainer.json";
const EXAMPLE: &str = include_str!("../../examples/devcontainer/devcontainer.json");
const MAVEN: &str = "<settings><mirrors><mirror><id>acme</id><url>https://maven.acme.test/</url><mirrorOf>*</mirrorOf></mirror></mirrors></settings>";

/// It knows the image `box`, and otherwise prints its words and its variables.
const ENGINE: &str = r#"#!/bin/sh
case "$*" in
*'image inspect'*' box') echo '["PATH=/opt/box:/bin","MAVEN_OPTS=-Dimage=own"]' ;;
*'image inspect'*) exit 1 ;;
*) echo "words: $*;"; env | sed 's/^/has /' ;;
esac
"#;

fn home(npmrc: &[&str]) -> Home {
    let mut home = with_npmrc(npmrc);
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .set("PATH", "<HOME>/../bin:/usr/bin:/bin")
        .file("~/work/app/package.json", "{}");
    for name in ["~/../bin/docker", "~/../bin/podman"] {
        home.file(name, ENGINE);
        fs::set_permissions(home.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    home
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

fn run(home: &Home, line: &str) -> Run {
    home.run(&words(&format!("run {line}")))
}

fn dry(home: &Home, line: &str) -> Report {
    home.report(&words(&format!("run --dry-run {line}")))
}

fn command_line(run: &Run) -> &str {
    run.stdout.lines().next().unwrap()
}

#[test]
fn our_flags_go_before_the_image_in_every_spelling() {
    let home = home(&[MAPPING]);
    for (before, after) in [
        ("docker run", "box npm -e x"),
        (
            "docker -D --context run -l debug container run -ite A -h name",
            "box -v",
        ),
        (
            "docker create --rm=true -eA -e=B=2 -t=false --name run",
            "-- box",
        ),
        (
            "podman --root x run --env-host --tz UTC --read-only",
            "box --help",
        ),
    ] {
        let run = run(&home, &format!("--only npm {before} {after}"));
        let (line, own) = (command_line(&run), before.split_once(' ').unwrap().1);
        assert!(line.starts_with(&format!("words: {own} -v /")), "{line}");
        assert!(line.ends_with(&format!(" {after};")), "{line}");
        run.says(
            ":/run/registry-preflight:ro,z -e NPM_CONFIG_USERCONFIG=/run/registry-preflight/npmrc",
        )
        .never_says("has NPM_CONFIG_USERCONFIG");
        assert_eq!(run.stderr, "");
    }
}

#[test]
fn other_words_pass_or_are_refused_by_name() {
    let mut home = home(&[MAPPING]);
    for line in [
        "ps -a",
        "exec box run",
        "run --help",
        "image ls build",
        "compose logs",
    ] {
        run(&home, &format!("docker {line}")).says(&format!("words: {line};"));
    }
    for (line, name) in [
        ("docker compose -f x.yml up", "compose up"),
        ("docker-compose run web", "compose run"),
        ("docker --config x build .", "build"),
        ("docker buildx bake", "buildx bake"),
        ("podman kube play x.yml", "kube play"),
        ("nerdctl run box", "nerdctl"),
        ("devcontainer up", "devcontainer up"),
        ("--sandbox container sudo docker run box", "docker itself"),
        ("docker -H ssh://ada@far.test run box", "another machine"),
    ] {
        run(&home, line).exits(2).says(name).never_says("words:");
    }
    home.set("DOCKER_HOST", "tcp://127.0.0.1:2375");
    run(&home, "docker run box").exits(0);
}

#[test]
fn a_token_goes_by_name_and_only_when_exposed() {
    let home = home(&[MAPPING, LOGIN]);
    run(&home, "--login all docker run box")
        .says("--expose npm.acme.test")
        .says("inspect")
        .never_says("SECRET");
    let exposed = run(&home, "--expose all docker run box");
    exposed.says("-e RP_LOGIN_").says("=SECRETone");
    assert!(!command_line(&exposed).contains("SECRET"));
    assert!(!home.text_below("~/.local").contains("SECRET"));
    run(
        &home,
        "--dry-run docker run -e A_TOKEN=SECRETa --env=A_KEY=SECRETb box",
    )
    .never_says("SECRET");
}

#[test]
fn a_list_keeps_the_containers_own_value() {
    let mut home = home(&[MAPPING]);
    home.file("~/work/app/bun.lock", "")
        .file("~/.m2/settings.xml", MAVEN)
        .file(
            "~/work/app/vars",
            "# a comment\nMAVEN_OPTS=-Dpassword=SECRETown\n",
        )
        .set("MAVEN_OPTS", "-Dhost=own");
    let bin = "PATH=/run/registry-preflight/bin:";
    run(&home, "docker run box")
        .says(&format!("-e {bin}/opt/box:/bin "))
        .says("has MAVEN_OPTS=-Dimage=own -D");
    run(&home, "podman run box")
        .says(&format!("--env-merge {bin}${{PATH:-"))
        .says("--env-merge MAVEN_OPTS=${MAVEN_OPTS} -D");
    for engine in ["docker", "podman"] {
        let own = run(
            &home,
            &format!("{engine} run -e PATH=/mine --env-file vars other"),
        );
        own.says(&format!("-e {bin}/mine "))
            .says("has MAVEN_OPTS=-Dpassword=SECRETown -D");
        assert!(
            !command_line(&own).contains("SECRET") && own.stderr.is_empty(),
            "{own:?}"
        );
    }
    let unpulled = run(&home, "docker run other");
    unpulled.says("export-blocked").says("pull the image");
    assert!(!command_line(&unpulled).contains("PATH="));
}

#[test]
fn an_engine_that_the_sandbox_can_write_is_not_asked() {
    let mut home = home(&[MAPPING]);
    home.file("~/work/app/bun.lock", "")
        .file("~/work/app/docker", "#!/bin/sh\ntouch <HOME>/asked\n");
    fs::set_permissions(
        home.path("~/work/app/docker"),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    run(&home, "--dry-run ./docker run box").says("export-blocked");
    assert!(!home.path("~/asked").exists());
}

#[test]
fn any_user_can_read_the_folder_and_no_link_in_it_dangles() {
    let mut home = home(&[MAPPING]);
    home.file("~/work/app/bun.lock", "")
        .file("~/.config/git/ignore", "");
    let script = r#"umask 077; "$BIN" run docker run --rm box >/dev/null
        "$BIN" --sandbox container --project ~/dir --shell env-file >/dev/null 2>&1
        cd ~/.local/state/registry-preflight && ls run-*/bin/bun ~/dir/bin/bun >/dev/null &&
        find run-????????????????????????/ ~/dir -type l -o ! -perm -o=r -o -type d ! -perm 755"#;
    assert_eq!(home.shell("sh", script).exits(0).said(), "");
    assert!(!home.text_below("~/.local").contains(&home.fill("<HOME>")));
}

#[test]
fn a_folder_is_kept_for_a_container_that_outlives_its_launcher() {
    let home = home(&[MAPPING]);
    run(&home, "docker run --rm box").never_says("-kept");
    for line in ["run box", "run --rm -itd box", "create --rm box"] {
        run(&home, &format!("docker {line}")).says("-kept:");
    }
    let script = r#"cd ~/.local/state/registry-preflight; touch -d '60 days ago' run-*
        "$BIN" run docker run --rm box >/dev/null; ls"#;
    home.shell("sh", script).says("-kept");
}

#[test]
fn the_mount_suits_the_path_the_platform_and_the_users_own_mounts() {
    let mut home = home(&[MAPPING]);
    run(&home, "docker run -v /run:/run:ro box").says("=/registry-preflight/npmrc");
    home.set("XDG_STATE_HOME", "<HOME>/a:b,c");
    run(&home, "podman run box")
        .says("--mount type=bind,\"source=")
        .says("\",target=/run/registry-preflight,readonly,relabel=shared");
    home.set("REGISTRY_PREFLIGHT_PLATFORM", "macos");
    run(&home, "podman run box").never_says("relabel");
}

#[test]
fn mounts_decide_what_leaks_and_what_is_lost() {
    let home = home(&[MAPPING, LOGIN]);
    let (hidden, exposed) = (
        "credential-hidden npm.acme.test",
        "credential-exposed npm.acme.test",
    );
    for (flags, loud, route) in [
        ("-v <HOME>/.npmrc:/root/.npmrc", &[][..], "file"),
        ("-u node -v <HOME>/.npmrc:/home/node/.npmrc:ro", &[], "file"),
        (
            "-v <HOME>/.npmrc:/x:ro -e NPM_CONFIG_USERCONFIG=/x",
            &[],
            "file",
        ),
        (
            "-u node -v <HOME>/.npmrc:/root/.npmrc:ro",
            &[hidden],
            "file",
        ),
        ("-v <HOME>:/root:ro", &[exposed], "file"),
        ("-v ../..:/host:ro", &[exposed, hidden], "file"),
        (
            "--mount type=bind,\"src=<HOME>\",dst=/host",
            &[exposed, hidden],
            "file",
        ),
        (
            "-v <HOME>:/host:ro -v /dev/null:/host/.npmrc",
            &[hidden],
            "none",
        ),
        ("-v <HOME>/work/app/package.json:/root/.npmrc", &[], "none"),
        (
            "-v home:/root --mount src=home,dst=/x -v .:/app",
            &[hidden],
            "none",
        ),
    ] {
        let report = dry(&home, &format!("docker run {flags} box"));
        assert_eq!(report.loud(), loud, "{flags}");
        assert_eq!(report.0["logins"][0]["route"], route, "{flags}");
    }
    let line = "--expose all docker run -v <HOME>:/a:ro -v <HOME>:/b:ro box";
    assert_eq!(dry(&home, line).0["logins"][0]["route"], "variable");
    run(&home, line)
        .says("source=/dev/null,target=/a/.npmrc")
        .says("source=/dev/null,target=/b/.npmrc");
}

#[test]
fn a_bundle_is_copied_though_its_folder_is_mounted_elsewhere() {
    let mut home = home(&[MAPPING, "cafile=<HOME>/certs/ca.pem\n"]);
    home.file("~/certs/ca.pem", CERTIFICATE);
    run(&home, "docker run -v <HOME>/certs:/certs:ro box");
    assert!(
        home.text_below("~/.local")
            .contains("cafile=/run/registry-preflight/")
    );
}

#[test]
fn variables_and_the_network_are_read_from_the_words() {
    let mut home = home(&[MAPPING, "//npm.acme.test/:_authToken=${NPM_TOKEN}\n"]);
    home.set("NPM_TOKEN", "SECRETvariable")
        .file("~/work/app/vars", "NPM_TOKEN\n");
    for flags in ["-e NPM_TOKEN", "--env-file vars", "-e NPM_*", "--env-host"] {
        assert_eq!(
            dry(&home, &format!("podman run {flags} box")).loud(),
            NONE,
            "{flags}"
        );
    }
    assert_eq!(
        dry(&home, "podman run box").loud(),
        ["credential-hidden npm.acme.test"]
    );
    let own = run(&home, "docker run -e NPM_CONFIG_USERCONFIG=/mine box");
    own.says("export-blocked").never_says("USERCONFIG=/run");

    home.file("~/.npmrc", "@acme:registry=http://localhost:4873/\n");
    assert_eq!(dry(&home, "docker run --net host box").loud(), NONE);
    run(&home, "docker run box")
        .says("host-blocked")
        .says("--network=host");
    run(
        &home,
        "--allow-host localhost:4873 docker run --network=none box",
    )
    .says("host-blocked")
    .never_says("proxy");
}

#[test]
fn the_example_is_all_that_a_dev_container_needs() {
    let mut home = home(&[MAPPING, LOGIN]);
    home.file(FILE, EXAMPLE).set("NPM_TOKEN", "SECRETforwarded");
    assert_eq!(home.report(&[]).loud(), NONE);
    let command = EXAMPLE.split('"').find(|text| text.starts_with("mkdir"));
    let command = command
        .unwrap()
        .replace("&& registry-preflight", "&& \"$BIN\"");
    assert_eq!(home.shell("sh", &command).exits(0).said(), "");
    let lines = home.read("~/.cache/registry-preflight.env");
    assert!(lines.contains("NPM_CONFIG_USERCONFIG=/run/registry-preflight/npmrc\n"));
    assert!(
        !lines.contains("SECRET") && !lines.contains("PATH="),
        "{lines}"
    );
}

#[test]
fn an_env_file_has_no_quotes_no_token_and_no_shell_code() {
    let mut home = home(&[MAPPING]);
    home.file(
        "~/.config/pip/pip.conf",
        "[global]\nindex-url = https://ada:SECRETtwo@py.acme.test/simple/\n",
    )
    .set("PY_TOKEN", "SECRETforwarded");
    let options = words(
        "--sandbox container --shell env-file --token ada@py.acme.test=PY_TOKEN --fail-on note --project",
    );
    let run = home.run(&[&options[..], &["<HOME>/it's here"]].concat());
    run.exits(1)
        .says(&home.fill("USERCONFIG=<HOME>/it's here/npmrc\n"));
    assert!(
        !run.stdout.contains([';', '$']) && !run.said().contains("SECRET"),
        "{run:?}"
    );
    assert_eq!(
        home.run(&[&options[..], &["x", "--bad"]].concat())
            .exits(2)
            .stdout,
        ""
    );
}

#[test]
fn a_dev_containers_file_is_judged_and_not_trusted() {
    let mut home = home(&[MAPPING, LOGIN]);
    home.set("OTHER", "SECRETother");
    for keys in [
        r#""mounts": ["source=${localEnv:HOME}${localEnv:USERPROFILE}/.npmrc,target=/root/.npmrc,type=bind"]"#,
        r#""mounts": [{"type": "bind", "source": "${localWorkspaceFolder}/../..", "target": "/${localEnv:OTHER}"}]"#,
        r#""runArgs": ["-v", "${env:HOME}/.npmrc:/root/.npmrc:ro"]"#,
        r#""workspaceMount": "type=bind,src=${localEnv:HOME},dst=/w""#,
    ] {
        home.file(
            FILE,
            &format!("{{ // ours\n \"image\": \"box\", {keys}, }}"),
        );
        home.run(&[])
            .exits(1)
            .says("error[credential-exposed]")
            .says("remove ")
            .says("run registry-preflight again")
            .never_says("SECRET");
        // A launch by its own words has nothing to do with that file.
        assert_eq!(
            dry(&home, "docker run box").loud(),
            ["credential-hidden npm.acme.test"]
        );
    }
}

#[test]
fn a_dev_containers_file_is_edited_only_when_it_is_named() {
    let text = "{\n  // ours\n  \"image\": \"box\",\n  \"runArgs\": [\"--init\"]\n}\n";
    let mut home = home(&[MAPPING]);
    home.file(FILE, text);
    home.run(&["--fix"]).exits(0).says("initializeCommand");
    assert_eq!(home.read(FILE), text);
    let fix = words("--fix --profile .devcontainer/devcontainer.json");
    home.run(&fix)
        .exits(0)
        .says("rebuild")
        .never_says("Left undone");
    assert!(home.read(FILE).contains("// ours") && home.read(FILE).contains("--init"));
    assert_eq!(home.report(&[]).loud(), NONE);
    home.run(&fix).says("Nothing to change");
    home.run(&[&fix[..], &["--undo"]].concat()).exits(0);
    assert_eq!(home.read(FILE), text);
}

#[test]
fn advice_replaces_nothing_that_a_dev_container_has() {
    let mut home = home(&[MAPPING]);
    home.file("~/work/app/bun.lock", "").file(
        FILE,
        r#"{"dockerComposeFile": "x.yml", "initializeCommand": "make", "remoteEnv": {"PATH": "/own"}}"#,
    );
    home.run(&[])
        .says("to the initializeCommand that is there")
        .says("into the PATH that remoteEnv has")
        .says("env_file")
        .never_says("\"initializeCommand\":")
        .never_says("runArgs");
}
