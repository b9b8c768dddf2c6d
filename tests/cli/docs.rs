//! The manual against the product: its commands run, and its links and option names are real.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::support::{BINARY, Home};
use crate::{LOGIN, MAPPING, with_npmrc};

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

fn pages() -> Vec<PathBuf> {
    let docs = fs::read_dir(in_project("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let docs = docs.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    docs.chain([in_project("README.md")]).collect()
}

/// The lines of the page's shell blocks that start the tool.
fn commands(page: &str) -> Vec<&str> {
    let blocks = page
        .split("```sh\n")
        .skip(1)
        .filter_map(|block| block.split("```").next());
    let lines = blocks.flat_map(str::lines);
    lines
        .filter(|line| line.starts_with("registry-preflight") || line.starts_with("(eval "))
        .collect()
}

#[test]
fn the_readmes_commands_run_in_order() {
    let mut home = with_npmrc(&[MAPPING, LOGIN]);
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .set("PATH", "<HOME>/bin")
        .set("NPM_TOKEN", "SECRETforwarded")
        .link("~/bin/registry-preflight", BINARY)
        .file(
            "~/work/app/sandbox.yaml",
            &read(&in_project("examples/profiles/omac.yaml")),
        );
    home.file(
        "~/.claude/settings.json",
        r#"{"sandbox": {"enabled": true}, "disableAllHooks": true}"#,
    );
    for launcher in ["claude", "omac"] {
        let name = format!("~/bin/{launcher}");
        home.file(&name, "#!/bin/sh\necho LAUNCHED 0.0.84\n[ -z \"$NPM_CONFIG_USERCONFIG\" ] || /bin/cat \"$NPM_CONFIG_USERCONFIG\"\n");
        fs::set_permissions(home.path(&name), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let readme = read(&in_project("README.md"));
    let runs = Vec::from_iter(
        commands(&readme)
            .into_iter()
            .map(|line| home.shell("/bin/sh", line)),
    );
    let [report, lint, fix, wrapper, claude, with_login] = &runs[..] else {
        panic!("the README has other commands")
    };
    claude.exits(0).says("LAUNCHED");
    with_login.exits(0).says("_authToken=${");
    report
        .exits(1)
        .says("mapping-hidden")
        .says("--fix --token NPM_TOKEN");
    lint.exits(0);
    fix.exits(0).says("Changed");
    wrapper
        .exits(0)
        .says(MAPPING)
        .says("_authToken=${NPM_TOKEN}");
    assert_eq!(wrapper.stderr, "");
}

#[test]
fn the_troubleshooting_page_shows_what_its_example_prints() {
    let mut home = with_npmrc(&[MAPPING]);
    let settings = r#"{"network": {"allowedDomains": ["npm.acme.test"], "deniedDomains": []},
        "filesystem": {"denyRead": ["~/.npmrc"], "allowWrite": ["."], "denyWrite": []}}"#;
    home.file("~/.srt-settings.json", settings);
    let report = home
        .unset("REGISTRY_PREFLIGHT_PROFILE")
        .set("COLUMNS", "80")
        .run(&[])
        .stdout;
    assert!(
        read(&in_project("docs/troubleshooting.md")).contains(&report),
        "the page should show:\n{report}"
    );
}

/// As GitHub makes it from a heading.
fn anchor(heading: &str) -> String {
    let kept = heading
        .trim()
        .chars()
        .filter(|c| c.is_alphanumeric() || " -_".contains(*c));
    String::from_iter(kept).to_lowercase().replace(' ', "-")
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let mut linked = BTreeSet::new();
    for page in pages() {
        let text = read(&page);
        let targets = text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next());
        for target in targets.filter(|target| !target.starts_with("https://")) {
            let (file, heading) = target.split_once('#').unwrap_or((target, ""));
            let path = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            assert!(path.exists(), "{} links to {target}", page.display());
            let has_it = || {
                read(&path).lines().any(|line| {
                    line.starts_with('#') && anchor(line.trim_start_matches('#')) == heading
                })
            };
            assert!(
                heading.is_empty() || has_it(),
                "{} links to {target}",
                page.display()
            );
            linked.insert(path);
        }
    }
    for page in pages().iter().filter(|page| !page.ends_with("README.md")) {
        assert!(linked.contains(page), "nothing links to {}", page.display());
    }
}

#[test]
fn each_option_that_the_docs_give_the_tool_is_in_its_help() {
    let help = Home::new().run(&["--help"]).stdout;
    let words = |text: &str| {
        BTreeSet::from_iter(
            text.split(|c: char| !c.is_ascii_lowercase() && c != '-')
                .map(str::to_owned),
        )
    };
    let known = words(&help);
    let short = [
        Home::new().run(&["-h"]).stdout,
        Home::new().run(&["run", "-h"]).stdout,
    ]
    .concat();
    let mut named = BTreeSet::new();
    for text in pages().iter().map(|page| read(page)).chain([short]) {
        for command in text.split("registry-preflight ").skip(1) {
            // The tool's own words end where a launcher's start.
            let line = command.split(['\n', '`', '#', '|', ')']).next().unwrap();
            let is_launcher = |word: &&str| {
                [
                    "--", "claude", "codex", "srt", "nono", "omac", "docker", "podman",
                ]
                .contains(word)
            };
            let mut own = line.split(' ').take_while(|word| !is_launcher(word));
            let unknown = own.find(|word| {
                word.starts_with("--") && !known.contains(word.trim_end_matches([',', '.', '"']))
            });
            assert_eq!(unknown, None, "in {line}");
        }
        named.extend(words(&text));
    }
    let undocumented = known
        .iter()
        .filter(|word| word.starts_with("--") && !named.contains(*word));
    let only_in_the_man_page = ["--color", "--quiet", "--verbose"];
    assert_eq!(Vec::from_iter(undocumented), only_in_the_man_page);
}

#[test]
fn each_file_that_the_auditors_guide_names_is_there() {
    let guide = read(&in_project("docs/development.md"));
    let quoted = guide.split('`').skip(1).step_by(2);
    for file in quoted.filter(|word| word.contains('/') && word.ends_with(".rs")) {
        assert!(
            ["", "src", "tests"]
                .iter()
                .any(|top| in_project(top).join(file).exists()),
            "{file}"
        );
    }
}
