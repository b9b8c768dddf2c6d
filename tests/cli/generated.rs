//! The man page, the completions and the docs against their one definition. `UPDATE=1 cargo test generated` rewrites them.

use std::fs;
use std::path::Path;

use clap::{CommandFactory, ValueEnum};
use clap_complete::Shell;
use registry_preflight::check::Id;
use registry_preflight::cli::Cli;

use crate::support::Home;

const NAME: &str = "registry-preflight";

fn in_project(path: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn read(path: &str) -> String {
    fs::read_to_string(in_project(path)).unwrap_or_default()
}

fn assert_current(path: &str, content: &str) {
    if std::env::var_os("UPDATE").is_some() {
        fs::write(in_project(path), content).unwrap();
    }
    assert!(
        read(path) == content,
        "{path} is stale: run UPDATE=1 cargo test generated"
    );
}

fn roff(text: &str) -> String {
    text.replace('-', r"\-")
}

/// mandoc wants text lines of at most 80 bytes.
fn wrap(line: &str) -> String {
    match line
        .get(..80)
        .filter(|_| !line.starts_with('.'))
        .and_then(|start| start.rfind(' '))
    {
        Some(blank) if line[blank..].starts_with(" .") => {
            format!(
                "{}\n{}",
                &line[..blank],
                wrap(&format!(r"\&{}", &line[blank + 1..]))
            )
        }
        Some(blank) => format!("{}\n{}", &line[..blank], wrap(&line[blank + 1..])),
        None => format!("{line}\n"),
    }
}

#[test]
fn man_page() {
    let man = clap_mangen::Man::new(Cli::command());
    let mut options = Vec::new();
    man.render_options_section(&mut options).unwrap();
    let options = String::from_utf8(options).unwrap();
    // clap_mangen's spacing requests trip `mandoc -T lint`.
    let options: String = options
        .lines()
        .filter(|line| !["", ".br"].contains(line))
        .map(|line| line.trim_end().to_owned() + "\n")
        .collect();
    let findings = Id::value_variants().iter().map(|id| id.definition());
    let findings: String = findings
        .map(|it| {
            format!(
                ".TP\n\\fB{}\\fR ({})\n{}\n{}\n",
                roff(it.name),
                it.severity.name(),
                it.summary,
                roff(it.remedy)
            )
        })
        .collect();

    let mut home = Home::new();
    let listing = home
        .unset("REGISTRY_PREFLIGHT_ETC")
        .run(&["-v", "--profile-only"])
        .stdout;
    let paths = listing
        .lines()
        .filter_map(|line| line.strip_prefix("  no file  "))
        .filter(|path| !path.starts_with("~/work"));
    let files: String = paths
        .filter(|path| path.starts_with('~') || path.starts_with("/etc"))
        .map(|path| roff(path) + "\n")
        .collect();

    let page = read("man/template.roff")
        .replace("@OPTIONS@\n", &options)
        .replace("@FINDINGS@\n", &findings)
        .replace("@FILES@\n", &files);
    let page: String = page
        .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
        .lines()
        .map(wrap)
        .collect();
    // The list of files is that of Linux.
    if cfg!(target_os = "linux") {
        assert_current("man/registry-preflight.1", &page);
    }
    assert!(page.contains("~/.npmrc\n") && page.contains("trust\\-path"));
}

#[test]
fn completions() {
    for (shell, file) in [
        (Shell::Bash, "registry-preflight.bash"),
        (Shell::Zsh, "_registry-preflight"),
        (Shell::Fish, "registry-preflight.fish"),
    ] {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Cli::command(), NAME, &mut script);
        assert_current(
            &format!("completions/{file}"),
            &String::from_utf8(script).unwrap(),
        );
    }
}

#[test]
fn each_finding_has_its_section_and_its_place_in_the_schema() {
    let names: Vec<&str> = Id::value_variants()
        .iter()
        .map(|id| id.definition().name)
        .collect();
    let docs = read("docs/findings.md");
    assert_eq!(
        docs.lines()
            .filter_map(|line| line.strip_prefix("## "))
            .collect::<Vec<_>>(),
        names
    );
    let schema: serde_json::Value = serde_json::from_str(&read("docs/report.schema.json")).unwrap();
    assert_eq!(
        schema["$defs"]["finding"]["properties"]["id"]["enum"],
        serde_json::json!(names)
    );
    assert!(
        names
            .iter()
            .all(|name| Id::from_str(name, false).is_ok_and(|id| id.definition().name == *name))
    );
}

#[test]
fn the_readme_shows_what_its_example_prints() {
    let mut home = Home::new();
    home.file("~/.npmrc", &read("examples/home/.npmrc"))
        .file("~/omac.yaml", &read("examples/profiles/omac.yaml"));
    let report = home
        .set("REGISTRY_PREFLIGHT_PROFILE", "<HOME>/omac.yaml")
        .run(&[])
        .exits(1)
        .stdout
        .clone();
    assert!(
        read("README.md").contains(&report),
        "README.md should show:\n{report}"
    );
}
