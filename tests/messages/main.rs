//! Shows an example of every `Reason` in one snapshot, so that all findings can be read in one place.
//! Each example is a real finding on a made-up home. `INSTA_UPDATE=always cargo test --test messages`
//! rewrites the snapshot.
//!
//! This is a test target of its own because it changes the process's directory.

#[path = "../support/mod.rs"]
mod support;

mod situations;

use std::collections::BTreeMap;

use clap::Parser;
use registry_preflight::check::Finding;
use registry_preflight::cli::analysis::Analysis;
use registry_preflight::cli::{Cli, Config, Options, Setup};
use registry_preflight::machine::Environment;
use registry_preflight::report::wording::{Message, in_one_text};

use support::{Home, WORKDIR};

/// The names of the variants of `Reason`, in order.
fn reason_names() -> Vec<&'static str> {
    let source = include_str!("../../src/check/reason.rs");
    let (_, variants) = source.split_once("pub enum Reason {\n").unwrap();
    let lines = variants.lines().take_while(|line| *line != "}");
    let names = lines.filter_map(|line| line.strip_prefix("    ")?.split(['(', ' ', ',']).next());
    names
        .filter(|name| name.starts_with(char::is_uppercase))
        .collect()
}

fn findings(home: &Home, arguments: &str) -> Vec<Finding> {
    std::env::set_current_dir(home.path(WORKDIR)).unwrap();
    let env = Environment::from_iter(home.env.clone());
    let cli = Cli::parse_from(
        ["registry-preflight"]
            .into_iter()
            .chain(arguments.split_whitespace()),
    );
    let typed = Options::new(cli.clone(), Config::default(), &env).unwrap();
    let setup =
        Setup::new(&cli, typed, &env).unwrap_or_else(|error| panic!("{arguments}: {error:#}"));
    let analysis = Analysis {
        setup: &setup,
        shells_env: &env,
        terminal: Default::default(),
        is_on_terminal: false,
        writes: true,
    };
    analysis
        .run()
        .unwrap_or_else(|error| panic!("{arguments}: {error:#}"))
        .findings
}

fn example(finding: &Finding, arguments: &str) -> String {
    let (level, id) = (finding.level().name(), finding.id().definition().name);
    let mut text = format!(
        "$ registry-preflight {arguments}\n{level}[{id}] {}\n",
        in_one_text(finding)
    );
    for (index, fix) in finding.fixes.iter().enumerate() {
        let lead = if index == 0 { "fix" } else { " or" };
        text += &format!("  {lead}: {}\n       {}\n", fix.action, fix.effect);
    }
    text
}

#[test]
fn every_reason_has_an_example() {
    let names = reason_names();
    // Keep one example for each distinct consequence of a reason.
    let mut examples: Vec<BTreeMap<String, String>> = vec![BTreeMap::new(); names.len()];
    for (home, arguments) in situations::all() {
        // With --json, notes are not skipped.
        for finding in findings(
            &home,
            &format!("--json {arguments}").replace("--json run", "run --json"),
        ) {
            let discriminant = format!("{:?}", std::mem::discriminant(&finding.reason));
            let index: usize = discriminant
                .trim_matches(|c: char| !c.is_ascii_digit())
                .parse()
                .unwrap();
            let text = example(&finding, &arguments).replace(home.root().to_str().unwrap(), "");
            examples[index]
                .entry(Message::of(&finding).consequence)
                .or_insert(text);
        }
    }
    let (mut page, mut missing) = (String::new(), Vec::<&str>::new());
    for (name, of_reason) in names.iter().zip(examples) {
        missing.extend(of_reason.is_empty().then_some(*name));
        page.extend(of_reason.values().map(|text| format!("# {name}\n{text}\n")));
    }
    let digests = regex_lite::Regex::new("[0-9a-f]{24}").unwrap();
    insta::assert_snapshot!("all", digests.replace_all(&page, "DIGEST"));
    assert!(missing.is_empty(), "add a situation for {missing:?}");
}
