//! The man page, the completions and the docs against their one definition. `UPDATE=1 cargo test generated` rewrites them.

use std::fs;
use std::path::Path;

use clap::ValueEnum;

use registry_preflight::check::Id;

use crate::support::Home;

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

#[test]
fn man_page() {
    let page = Home::new()
        .run(&["--generate", "man"])
        .exits(0)
        .stdout
        .clone();
    assert!(page.contains("~/.npmrc\n") && page.contains("trust\\-path"));
    assert_current("man/registry-preflight.1", &page);
}

#[test]
fn completions() {
    for shell in ["bash", "zsh", "fish"] {
        Home::new()
            .unset("HOME")
            .run(&["--generate", shell])
            .exits(0)
            .says("trust-path");
    }
}

#[test]
fn each_finding_has_its_row_and_its_place_in_the_schema() {
    let names: Vec<&str> = Id::value_variants()
        .iter()
        .map(|id| id.definition().name)
        .collect();
    let docs = read("docs/findings.md");
    assert_eq!(
        docs.lines()
            .filter_map(|line| line.strip_prefix("| `")?.split('`').next())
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
