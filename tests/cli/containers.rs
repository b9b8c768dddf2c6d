//! Tests docker, podman and dev containers, using a shell script as a fake container engine.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{Home, Report, Run};
use crate::{CERTIFICATE, LOGIN, MAPPING, NONE, with_npmrc};

const FILE: &str = "~/work/app/.devcontainer/devcontainer.json";
/// The `devcontainer.json` that release 0.3.0 wrote.
const RELEASED: &str = include_str!("../released/0.3.0/devcontainer.json");
const EXAMPLE: &str = include_str!("../../examples/devcontainer/devcontainer.json");
const MAVEN: &str = "<settings><mirrors><mirror><id>acme</id><url>https://maven.acme.test/</url><mirrorOf>*</mirrorOf></mirror></mirrors></settings>";

/// A fake container engine that has the image `box` and can pull `pulled`. It logs queries to
/// `~/asked`. For any other command it prints its arguments and environment.
const ENGINE: &str = r#"#!/bin/sh
case "$*" in *'image inspect'* | 'pull '* | *' pull '* | *--entrypoint=/bin/sh*) echo "$*" >>~/asked ;; esac
case "$*" in
*'image inspect'*' box') cat ~/../image.json ;;
*'image inspect'*' pulled') cat ~/pulled ;;
*'image inspect'*) exit 1 ;;
'pull '* | *' pull '*) echo progress; cp ~/../image.json ~/pulled ;;
*--entrypoint=/bin/sh*) cat ~/../image.pem ;;
*) echo "words: $*;"; env | sed 's/^/has /' ;;
esac
"#;

fn set_image(home: &mut Home, user: &str, variables: &[&str]) {
    let own = ["PATH=/opt/box:/bin", "MAVEN_OPTS=-Dimage=own"];
    let config = serde_json::json!({"User": user, "Env": ([&own, variables].concat())});
    home.file("~/../image.json", &config.to_string());
}

fn home(npmrc: &[&str]) -> Home {
    let mut home = with_npmrc(npmrc);
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .set("PATH", "<HOME>/../bin:/usr/bin:/bin")
        .file("~/work/app/package.json", "{}");
    for name in ["~/../bin/docker", "~/../bin/podman"] {
        home.file(name, ENGINE);
        fs::set_permissions(home.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    set_image(&mut home, "", &[]);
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
fn added_flags_go_before_the_image_however_the_command_is_written() {
    let home = home(&[MAPPING]);
    for (before, after) in [
        ("docker run", "box npm -e x"),
        (
            "docker -D --config run -l debug container run -ite A -h name",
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
fn other_subcommands_pass_through_or_are_refused_by_name() {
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
        ("--sandbox container sudo docker run box", "docker directly"),
        ("docker -H ssh://ada@far.test run box", "another machine"),
    ] {
        run(&home, line).exits(2).says(name).never_says("words:");
    }
    home.set("DOCKER_HOST", "tcp://127.0.0.1:2375");
    run(&home, "docker run box").exits(0);
}

#[test]
fn a_token_is_passed_by_variable_name_and_only_when_exposed() {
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
fn extending_a_list_variable_keeps_the_containers_own_value() {
    let mut home = home(&[MAPPING]);
    home.file("~/work/app/bun.lock", "")
        .file("~/.m2/settings.xml", MAVEN)
        .file(
            "~/work/app/vars",
            "# a comment\nMAVEN_OPTS=-Dpassword=SECRETown\n",
        )
        .set("MAVEN_OPTS", "-Dhost=own");
    let bin = "PATH=/run/registry-preflight/bin:";
    for engine in ["docker", "podman"] {
        run(&home, &format!("{engine} run box"))
            .says(&format!("-e {bin}/opt/box:/bin "))
            .says("has MAVEN_OPTS=-Dimage=own -D")
            .never_says("--env-merge");
        let own = run(
            &home,
            &format!("{engine} run -e PATH=/mine --env-file vars box"),
        );
        own.says(&format!("-e {bin}/mine "))
            .says("has MAVEN_OPTS=-Dpassword=SECRETown -D");
        assert!(
            !command_line(&own).contains("SECRET") && own.stderr.is_empty(),
            "{own:?}"
        );
    }
    let unpulled = run(&home, "docker run other");
    unpulled.says("export-blocked").says("has the image");
    assert!(!command_line(&unpulled).contains("PATH="));
}

#[test]
fn the_engine_is_asked_once_and_pulls_only_when_the_command_would() {
    let inspect = "image inspect --format {{json .Config}}";
    for (line, asked) in [
        ("docker run box", format!("{inspect} box\n")),
        (
            "docker -l debug run --platform linux/arm64 -q pulled",
            format!(
                "-l debug {inspect} pulled\n-l debug pull --platform=linux/arm64 -q pulled\n-l debug {inspect} pulled\n"
            ),
        ),
        (
            "podman run --pull=always box",
            format!("pull box\n{inspect} box\n"),
        ),
        (
            "podman run --root /r --pull never pulled",
            format!("--root=/r {inspect} pulled\n"),
        ),
        (
            "--dry-run docker run --pull=always pulled",
            format!("{inspect} pulled\n"),
        ),
    ] {
        let home = home(&[MAPPING]);
        let run = run(&home, line);
        assert_eq!(home.read("~/asked"), asked, "{line}");
        assert!(!run.stdout.contains("progress"), "{run:?}");
    }
    let mut home = home(&[MAPPING]);
    home.file("~/work/app/bun.lock", "");
    run(&home, "--dry-run docker run other")
        .says("note: the image is not on this machine")
        .never_says("export-blocked");
}

#[test]
fn an_engine_on_another_machine_is_refused_however_it_is_selected() {
    // Docker names a context's folder after the SHA-256 of the context's name.
    let context = |name: &str| {
        let digest = <sha2::Sha256 as sha2::Digest>::digest(name);
        let digest = String::from_iter(digest.iter().map(|byte| format!("{byte:02x}")));
        format!("~/.docker/contexts/meta/{digest}/meta.json")
    };
    let connections = r#"{"Connection": {"Default": "far", "Connections": {
        "far": {"URI": "ssh://ada@far.test/run/podman.sock"}, "vm": {"URI": "ssh://core@127.0.0.1:50022/run/podman.sock"}}}}"#;
    let old_style = "[engine.service_destinations.old]\nuri = 'tcp://far.test:8080'\n";
    for (variable, current, line, is_refused) in [
        ("A=", "near", "docker", false),
        ("A=", "far", "docker", true),
        ("A=", "far", "docker --context near", false),
        ("A=", "far", "docker --context default", false),
        ("A=", "near", "docker -c far", true),
        ("DOCKER_CONTEXT=far", "near", "docker", true),
        (
            "DOCKER_CONTEXT=far",
            "far",
            "docker -H unix:///x.sock",
            false,
        ),
        ("DOCKER_HOST=far.test:2375", "near", "docker", true),
        ("DOCKER_HOST=localhost:2375", "far", "docker", false),
        ("A=", "far", "podman", false),
        ("A=", "near", "podman --remote", true),
        ("REGISTRY_PREFLIGHT_PLATFORM=macos", "near", "podman", true),
        ("A=", "near", "podman -c vm", false),
        ("A=", "near", "podman --connection old", true),
        ("CONTAINER_CONNECTION=far", "near", "podman", true),
        ("CONTAINER_HOST=unix:///x.sock", "near", "podman -r", false),
        ("CONTAINER_HOST=ssh://ada@far.test", "near", "podman", true),
    ] {
        let mut home = home(&[MAPPING]);
        let (name, value) = variable.split_once('=').unwrap();
        home.set(name, value)
            .file(
                "~/.docker/config.json",
                &format!(r#"{{"currentContext": "{current}"}}"#),
            )
            .file(
                &context("far"),
                r#"{"Endpoints": {"docker": {"Host": "ssh://far.test"}}}"#,
            )
            .file(
                &context("near"),
                r#"{"Endpoints": {"docker": {"Host": "unix:///colima.sock"}}}"#,
            )
            .file("~/.config/containers/podman-connections.json", connections)
            .file("~/.config/containers/containers.conf", old_style);
        let run = run(&home, &format!("{line} run box"));
        let said = if is_refused {
            "another machine"
        } else {
            "words:"
        };
        assert!(run.said().contains(said), "{variable} {line}: {run:?}");
        assert_eq!(home.path("~/asked").exists(), !is_refused);
    }
}

#[test]
fn an_images_public_registry_is_overridden_and_its_private_one_is_reported() {
    let mut home = home(&["registry=https://npm.acme.test/\n"]);
    home.file(
        "~/.config/pip/pip.conf",
        "[global]\nindex-url = https://py.acme.test/simple/\n",
    )
    .file("~/work/app/requirements.txt", "");
    let public = [
        "npm_config_registry=https://registry.npmjs.org/",
        "YARN_REGISTRY=https://registry.yarnpkg.com",
        "PIP_INDEX_URL=https://pypi.org/simple",
    ];
    set_image(&mut home, "", &public);
    let launch = run(&home, "docker run box");
    launch
        .says("-e npm_config_registry= ")
        .says("-e YARN_REGISTRY=https://npm.acme.test/ ")
        .says("-e PIP_INDEX_URL= ");
    assert_eq!(launch.stderr, "");
    run(
        &home,
        "docker run -e PIP_INDEX_URL=https://pypi.org/simple box",
    )
    .never_says("PIP_INDEX_URL= ");

    set_image(
        &mut home,
        "",
        &["PIP_INDEX_URL=https://ada:SECRETimage@own.test/simple"],
    );
    run(&home, "docker run box")
        .says("the image sets PIP_INDEX_URL to another registry")
        .never_says("-e PIP_INDEX_URL")
        .never_says("SECRET");
}

#[test]
fn an_images_certificates_are_combined_with_the_users() {
    let mut home = home(&[MAPPING]);
    home.file("~/ca.pem", CERTIFICATE)
        .set("NODE_EXTRA_CA_CERTS", "<HOME>/ca.pem");
    let ours = "-e NODE_EXTRA_CA_CERTS=/run/registry-preflight/";
    run(&home, "docker run box").says(ours);
    assert!(!home.read("~/asked").contains("entrypoint"));

    set_image(&mut home, "", &["NODE_EXTRA_CA_CERTS=/own.pem"]);
    run(&home, "docker run box").says("words:").never_says(ours);
    home.file("~/../image.pem", CERTIFICATE);
    run(&home, "docker run box").says(ours);
    let both = [CERTIFICATE, CERTIFICATE].concat();
    assert!(home.text_below("~/.local").contains(&both));
}

#[test]
fn a_mounted_file_counts_only_where_its_client_looks() {
    let cargo = "[registries.acme]\nindex = 'sparse+https://cargo.acme.test/'\n";
    for (user, variable, file, words, is_found) in [
        ("", "A=", ".npmrc", "/home/node/.npmrc box", false),
        ("node", "A=", ".npmrc", "/home/node/.npmrc box", true),
        ("node", "A=", ".npmrc", "/root/.npmrc box", false),
        ("1000", "A=", ".npmrc", "/home/node/.npmrc box", false),
        ("1000", "HOME=/h", ".npmrc", "/h/.npmrc box", true),
        (
            "",
            "A=",
            ".npmrc",
            "/root/.npmrc --userns=keep-id box",
            false,
        ),
        (
            "",
            "A=",
            ".cargo/config.toml",
            "/root/.cargo/config.toml box",
            true,
        ),
        (
            "",
            "CARGO_HOME=/c",
            ".cargo/config.toml",
            "/root/.cargo/config.toml box",
            false,
        ),
        (
            "",
            "CARGO_HOME=/c",
            ".cargo/config.toml",
            "/c/config.toml box",
            true,
        ),
        (
            "",
            "HOME=/h",
            ".m2/settings.xml",
            "/h/.m2/settings.xml box",
            false,
        ),
        (
            "",
            "HOME=/h",
            ".m2/settings.xml",
            "/root/.m2/settings.xml box",
            true,
        ),
        (
            "",
            "A=",
            ".m2/settings.xml",
            "/h/.m2/settings.xml box mvn -Duser.home=/h",
            true,
        ),
    ] {
        let mut home = home(&[]);
        let text = match file {
            ".npmrc" => MAPPING,
            ".m2/settings.xml" => MAVEN,
            _ => cargo,
        };
        home.file(&format!("~/{file}"), text);
        set_image(&mut home, user, &[variable]);
        let run = run(&home, &format!("podman run -v <HOME>/{file}:{words}"));
        let is_projected = command_line(&run).contains(" -e ");
        assert_eq!(
            is_projected, !is_found,
            "{user} {variable} {words}: {run:?}"
        );
    }
}

#[test]
fn expose_replaces_a_file_in_a_mounted_folder_unless_the_file_refers_to_a_variable() {
    let settings = |password: &str| {
        let server = format!(
            "<servers><server><id>acme</id><username>ada</username><password>{password}</password></server></servers><mirrors>"
        );
        MAVEN.replace("<mirrors>", &server)
    };
    let mut home = home(&[]);
    home.file("~/.m2/settings.xml", &settings("SECRETmaven"))
        .set("CLOUD_KEY", "SECRETcloud");
    let line = "--expose all docker run -v <HOME>/.m2:/root/.m2 box";
    // Run twice, because the second launch finds the first one's replacement file on disk.
    for _ in 0..2 {
        run(&home, line)
            .says("/settings.xml:/root/.m2/settings.xml:ro")
            .says("-e RP_LOGIN_");
    }
    let properties =
        "corpUrl=https://mvn.acme.test/\ncorpUsername=ada\ncorpPassword=SECRETgradle\n";
    home.file("~/.gradle/gradle.properties", properties);
    run(
        &home,
        "--only gradle --expose mvn.acme.test docker run -v <HOME>/.gradle:/root/.gradle box",
    )
    .says("source=/dev/null,target=/root/.gradle/gradle.properties")
    .says("-e ORG_GRADLE_PROJECT_corpUrl=https://mvn.acme.test/ ");
    home.file("~/.m2/settings.xml", &settings("${env.CLOUD_KEY}"));
    let planted = run(&home, line);
    planted.says("words:").never_says("RP_LOGIN_");
    assert!(!command_line(&planted).contains("CLOUD_KEY"));
}

#[test]
fn expose_is_advised_for_a_login_that_has_only_a_name() {
    let mut home = home(&[]);
    home.file(
        "~/.gradle/gradle.properties",
        "corpUsername=ada\ncorpPassword=SECRETgradle\n",
    )
    .file("~/work/app/build.gradle", "");
    run(&home, "docker run box").says("--expose corp");
    run(&home, "--expose corp docker run box").says("-e ORG_GRADLE_PROJECT_corpPassword");
}

#[test]
fn an_engine_that_the_sandbox_can_write_is_not_run() {
    let mut home = home(&[MAPPING]);
    home.file("~/work/app/bun.lock", "")
        .file("~/work/app/docker", "#!/bin/sh\ntouch <HOME>/asked\n");
    fs::set_permissions(
        home.path("~/work/app/docker"),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    run(&home, "--dry-run ./docker run box").says("assumes that the image sets no variables");
    assert!(!home.path("~/asked").exists());
}

#[test]
fn any_user_can_read_the_projection_and_it_has_no_symlinks() {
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
    let script = r#"cd ~/.local/state/registry-preflight; touch -t 202001010000 run-*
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
fn variables_and_the_network_mode_are_read_from_the_arguments() {
    let mut home = home(&[MAPPING, "//npm.acme.test/:_authToken=${NPM_TOKEN}\n"]);
    home.set("NPM_TOKEN", "SECRETvariable")
        .file("~/work/app/vars", "NPM_TOKEN\n");
    for flags in [
        "-e NPM_TOKEN",
        "-e NPM_TOKEN=other",
        "--env-file vars",
        "-e NPM_*",
        "--env-host",
    ] {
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
fn the_example_and_the_0_3_0_config_are_enough_for_a_dev_container() {
    for text in [EXAMPLE, RELEASED] {
        let mut home = home(&[MAPPING, LOGIN]);
        home.file(FILE, text)
            .set("NPM_TOKEN", "SECRETforwarded")
            .link("~/../bin/registry-preflight", crate::support::BINARY);
        assert_eq!(home.report(&[]).loud(), NONE);
        let command = text.split('"').find(|text| text.starts_with("mkdir"));
        assert_eq!(home.shell("sh", command.unwrap()).exits(0).said(), "");
        let written = home.text_below("~/.cache") + &home.text_below("~/.local");
        assert!(written.contains("NPM_CONFIG_USERCONFIG=/run/registry-preflight/npmrc\n"));
        assert!(written.contains("_authToken=${NPM_TOKEN}"));
        assert!(
            !written.contains("SECRET") && !written.contains("PATH="),
            "{written}"
        );
    }
}

#[test]
fn fix_passes_only_named_tokens_and_keeps_them_at_the_next_fix() {
    let mut home = home(&[
        MAPPING,
        LOGIN,
        "//git.acme.test/:_authToken=${GITHUB_TOKEN}\n",
    ]);
    home.file(FILE, r#"{"image": "box"}"#)
        .set("GITHUB_TOKEN", "SECRETgithub")
        .set("MINE", "SECRETmine")
        .set("OTHER", "SECRETother");
    let fix = |options: &str| {
        let line = format!("--fix --profile .devcontainer/devcontainer.json{options}");
        home.run(&words(&line)).exits(0);
        home.read(FILE)
    };
    assert!(!fix("").contains("TOKEN"));
    let named = fix(" --token npm.acme.test=MINE");
    assert!(named.contains("${localEnv:MINE}") && !named.contains("GITHUB_TOKEN"));
    assert_eq!(fix(""), named);
    assert!(!home.report(&[]).loud().concat().contains("npm.acme.test"));
    let replaced = fix(" --token npm.acme.test=OTHER");
    assert!(
        replaced.contains("=OTHER") && !replaced.contains("=MINE"),
        "{replaced}"
    );
    assert_eq!(
        fix(" --undo").replace([' ', '\n'], ""),
        r#"{"image":"box"}"#
    );
}

#[test]
fn fix_keeps_an_existing_initialize_command_and_never_prints_it() {
    for own in [
        r#""login SECRETown""#,
        r#"["login","SECRETown"]"#,
        r#"{"a":"login SECRETown"}"#,
    ] {
        let text = format!(r#"{{"image": "box", "initializeCommand": {own}}}"#);
        let json = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
        let mut home = home(&[MAPPING]);
        home.file(FILE, &text);
        home.run(&[]).says("initializeCommand").never_says("SECRET");
        let fix = words("--fix --profile .devcontainer/devcontainer.json");
        home.run(&fix).exits(0).never_says("SECRET");
        let commands = &json(&home.read(FILE))["initializeCommand"];
        assert!(commands["project"] == json(own) || commands["a"] == json(own)["a"]);
        assert!(commands["registry-preflight"].is_string());
        assert_eq!(home.report(&[]).loud(), NONE);
        home.run(&[&fix[..], &["--undo"]].concat())
            .exits(0)
            .never_says("SECRET");
        assert_eq!(json(&home.read(FILE)), json(&text));
    }
}

#[test]
fn a_compose_service_is_read_in_short_and_long_syntax() {
    let file = r#"{"dockerComposeFile": ["base.yml", "more.yml"], "service": "app",
        "initializeCommand": "registry-preflight --sandbox container --project ~/rp --shell env-file > ~/rp.env"}"#;
    let (blocked, writable) = ("export-blocked", "projection-writable");
    let long = "{type: bind, source: $HOME/rp, target: /run/registry-preflight, read_only: true}";
    for (volume, env_file, loud) in [
        (
            "'${HOME}/rp:/run/registry-preflight:ro'",
            "~/rp.env",
            &NONE[..],
        ),
        (long, "[{path: '${NONE:-~}/rp.env'}]", &[]),
        (
            "'../../../rp:/run/registry-preflight:ro,z'",
            "[../../../rp.env]",
            &[],
        ),
        ("'~/rp:/run/registry-preflight'", "~/rp.env", &[writable]),
        ("'~/rp:/run/registry-preflight:ro'", "other.env", &[blocked]),
        ("'..:/app'", "~/rp.env", &["projection-unreadable"]),
    ] {
        let mut home = home(&[MAPPING]);
        home.file(FILE, file)
            .file(
                "~/work/app/.devcontainer/base.yml",
                &format!("services: {{app: {{image: box, volumes: [{volume}]}}}}"),
            )
            .file(
                "~/work/app/.devcontainer/more.yml",
                &format!("services: {{app: {{env_file: {env_file}}}}}"),
            );
        assert_eq!(home.report(&[]).loud(), loud, "{volume} {env_file}");
    }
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
fn devcontainer_json_mounts_that_expose_a_login_are_reported() {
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
        // A plain `docker run` does not use `devcontainer.json`.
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
        .never_says("These problems remain");
    assert!(home.read(FILE).contains("// ours") && home.read(FILE).contains("--init"));
    assert_eq!(home.report(&[]).loud(), NONE);
    home.run(&fix).says("Nothing to change");
    home.run(&[&fix[..], &["--undo"]].concat()).exits(0);
    assert_eq!(home.read(FILE).replace(' ', ""), text.replace(' ', ""));
}

#[test]
fn advice_does_not_overwrite_existing_devcontainer_json_settings() {
    let mut home = home(&[MAPPING]);
    home.file("~/work/app/bun.lock", "").file(
        FILE,
        r#"{"dockerComposeFile": "x.yml", "initializeCommand": "make", "remoteEnv": {"PATH": "/own"}}"#,
    );
    home.run(&[])
        .says("keeps your current command")
        .says("existing value of PATH in remoteEnv")
        .says("env_file")
        .never_says("\"initializeCommand\":")
        .never_says("runArgs");
}

#[test]
fn online_takes_no_host_or_login_from_a_file_that_the_container_can_write() {
    let mut home = home(&[]);
    home.file(
        "~/.cargo/config.toml",
        "[registries.co]\nindex = 'sparse+https://co.test/'\n",
    )
    .file(
        "~/.cargo/credentials.toml",
        "[registries.co]\ntoken = 'SECRETone'\n",
    );
    crate::run::script(
        &mut home,
        "~/../bin/curl",
        "#!/bin/sh\ncat >>\"$HOME/sent\"",
    );
    let sends_the_token = |file: &str, mode: &str| {
        std::fs::write(home.path("~/sent"), "").unwrap();
        let mount = format!("<HOME>/.cargo/{file}:/root/.cargo/{file}:{mode}");
        run(
            &home,
            &format!("--online --dry-run docker run -v {mount} box"),
        );
        home.read("~/sent").contains("SECRETone")
    };
    for file in ["config.toml", "credentials.toml"] {
        assert!(sends_the_token(file, "ro"), "{file}");
        assert!(!sends_the_token(file, "rw"), "{file}");
    }
}

#[test]
fn many_covered_mounts_do_not_conceal_one_that_leaks() {
    let covered = (0..40).map(|n| format!("-v <HOME>:/{n}:ro -v /dev/null:/{n}/.npmrc "));
    let line = format!(
        "docker run {}-v <HOME>:/last:ro box",
        String::from_iter(covered)
    );
    let loud = dry(&home(&[MAPPING, LOGIN]), &line).loud();
    assert!(loud.contains(&"credential-exposed npm.acme.test".to_owned()));
}
