//! Tests that system faults cause no panic, no hang and no half-written file.

use std::os::unix::net::UnixListener;
use std::process::Stdio;

use crate::support::{BINARY, DIR, Home, Run};
use crate::{MAPPING, home_with, with_npmrc};

const MIB: usize = 1024 * 1024;

fn many_mappings(host: &str) -> String {
    (0..400)
        .map(|n| format!("@s{n}:registry=https://{host}/\n"))
        .collect()
}

#[test]
fn an_unset_home_is_an_error_and_a_missing_one_is_not() {
    Home::new()
        .unset("HOME")
        .run(&[])
        .exits(2)
        .says("HOME must be set");
    Home::new().set("HOME", "/no/such/folder").run(&[]).exits(0);
}

#[test]
fn a_config_path_that_is_not_a_regular_file_is_reported() {
    let mut home = home_with("~/.pypirc/inside", "");
    home.shell("sh", "mkfifo ~/.netrc").exits(0);
    let _socket = UnixListener::bind(home.path("~/.gemrc")).unwrap();
    home.link("~/.condarc", "/dev/zero")
        .link("~/.yarnrc", "loop")
        .link("~/loop", ".yarnrc")
        .link("~/.bunfig.toml", "nowhere");
    let run = home.file("~/.npmrc", MAPPING).run(&[]);
    for said in [
        "is a folder",
        "is a FIFO",
        "is a socket",
        "is a device",
        "symbolic links",
        "mapping-hidden",
    ] {
        run.exits(1).says(said).never_says("bunfig");
    }
}

/// Runs the binary with a limited address space, on systems that support the limit.
fn run_limited(home: &Home, arguments: &str) -> Run {
    home.shell(
        "sh",
        &format!("ulimit -v 400000 2>/dev/null; exec \"$BIN\" {arguments}"),
    )
}

#[test]
fn oversized_input_is_refused_clearly_and_with_little_memory() {
    let bomb = (1..30).fold("a0: &a0 [x]\n".to_owned(), |text, n| {
        format!("{text}a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)
    });
    let wide_bomb = format!("a: &a {}\nb: [{}]", "x".repeat(MIB), "*a,".repeat(5000));
    let entities = "<!DOCTYPE s [<!ENTITY a 'x'><!ENTITY b '&a;&a;'>]><s>&b;</s>".to_owned();
    for (file, text, said) in [
        (".npmrc", "#".repeat(16 * MIB + 1), "16 MiB"),
        (".condarc", "[".repeat(8 * MIB), "nested too deeply"),
        (
            ".condarc",
            format!("a: |\n  [\"\nb: {}", "[".repeat(MIB)),
            "nested too deeply",
        ),
        (".condarc", "- ".repeat(200) + "x", "nested too deeply"),
        (".condarc", "- x\n".repeat(4 * MIB), "too many values"),
        (".condarc", bomb, "too many values"),
        (".condarc", wide_bomb, "too many values"),
        (
            ".bunfig.toml",
            format!("a = {}", "[".repeat(5000)),
            "nested too deeply",
        ),
        (
            ".bunfig.toml",
            format!("a = [{}]", "1,".repeat(7 * MIB)),
            "too many values",
        ),
        (".m2/settings.xml", "<a>".repeat(MIB), "nested too deeply"),
        (
            ".m2/settings.xml",
            format!("<s>{}</s>", "<a/>".repeat(3 * MIB)),
            "too many values",
        ),
        (".m2/settings.xml", entities, "XML entities"),
        (".npmrc", "a\n".repeat(8 * MIB), "too many values"),
        (".netrc", "default ".repeat(2 * MIB), "too many values"),
    ] {
        let home = home_with(file, &text);
        run_limited(&home, "")
            .exits(1)
            .says("config-unreadable")
            .says(said);
        // XML is not a profile format.
        if file != ".m2/settings.xml" {
            run_limited(&home, &format!("--profile ~/{file}"))
                .exits(2)
                .says(said);
        }
    }
    run_limited(&Home::new(), "--profile /dev/zero")
        .exits(2)
        .says("16 MiB");
    run_limited(
        &with_npmrc(&[MAPPING, &"#".repeat(16 * MIB - MAPPING.len())]),
        "",
    )
    .says("mapping-hidden");
}

#[test]
fn a_write_that_fails_leaves_the_old_projection_whole() {
    let mut home = with_npmrc(&[MAPPING]);
    home.project(&[]).exits(0);
    let before = home.projection();
    let run = home.file("~/.npmrc", &many_mappings("a.test")).shell(
        "sh",
        r#"trap '' XFSZ; ulimit -f 1; "$BIN" --project ~/.cache/rp"#,
    );
    assert_eq!(run.exits(2).says("cannot write").stdout, "false;\n");
    assert_eq!(home.projection(), before);
}

#[test]
fn a_kill_in_mid_write_is_cleaned_up_by_the_next_run() {
    let mut home = with_npmrc(&[MAPPING]);
    home.project(&[]).exits(0);
    let before = home.read("~/.cache/rp/npmrc");
    // SIGXFSZ kills the process part of the way through the file.
    let killed = home.file("~/.npmrc", &many_mappings("a.test")).shell(
        "sh",
        r#"ulimit -c 0; ulimit -f 1; exec "$BIN" --project ~/.cache/rp"#,
    );
    assert_eq!(
        (killed.status, home.read("~/.cache/rp/npmrc")),
        (None, before)
    );
    home.project(&[]).exits(0);
    assert_eq!(home.projection(), home.read("~/.cache/rp/npmrc"));
}

#[test]
fn a_projection_folder_that_cannot_be_created_is_an_error() {
    with_npmrc(&[MAPPING])
        .run(&["--project", "~/.npmrc/dir"])
        .exits(2)
        .says("cannot open or create");
}

#[test]
fn concurrent_runs_leave_one_complete_projection() {
    let mut home = Home::new();
    home.file("~/0", &many_mappings("0.test"))
        .file("~/1", &many_mappings("1.test"));
    let start = |n: usize| {
        let mut command = home.command(BINARY);
        command
            .args(["--project", DIR])
            .env("NPM_CONFIG_USERCONFIG", home.path(&(n % 2).to_string()))
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    };
    let children: Vec<_> = (0..32).map(start).collect();
    assert!(
        children
            .into_iter()
            .all(|mut child| child.wait().unwrap().success())
    );
    let projection = home.projection();
    assert_eq!(
        (
            projection.lines().count(),
            projection.contains("0.test/\n") != projection.contains("1.test/\n")
        ),
        (401, true)
    );
}

#[test]
fn closed_output_streams_cause_no_panic() {
    let home = with_npmrc(&[MAPPING]);
    home.shell("sh", r#""$BIN" >&- 2>&-"#).exits(1);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    Run::of(home.command(BINARY).stdout(writer))
        .exits(2)
        .says("cannot write the report");
}
