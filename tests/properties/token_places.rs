//! Tests that `run` puts a token only where the report's `logins` field says, across random
//! profiles, settings layers, launcher flags and options.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use registry_preflight::machine::{Disk, Machine};
use registry_preflight::sandbox::{self, Query, Sandbox};
use registry_preflight::text::encoding::base64_encode;

use crate::support::dice::Dice;
use crate::support::profiles::{self, DIALECTS, Pen};
use crate::support::{Home, WORKDIR};

const SEEDS: u64 = 40;

/// A fake launcher that saves its arguments, its environment and the contents of inherited pipes. A
/// `/dev/fd` argument is replaced with the path of a copy.
const RECORDER: &str = r#"#!/bin/sh
[ "$1" != --version ] || exec echo 99.0.0

for word in "$0" "$@"; do
    case $word in /dev/fd/*) cat "$word" >~/../inherited.json; word=$HOME/../inherited.json ;; esac
    printf '%s\0' "$word"
done >~/../words
env >~/../variables
for pipe in /dev/fd/6[4-9]; do [ ! -e "$pipe" ] || cat "$pipe"; done >~/../pipes
"#;

struct Token {
    host: &'static str,
    file: &'static str,
    secret: &'static str,
}

const TOKENS: [Token; 3] = [
    Token {
        host: "npm.acme.test",
        file: "~/.npmrc",
        secret: "SECRETnpm",
    },
    Token {
        host: "pypi.acme.test",
        file: "~/.config/pip/pip.conf",
        secret: "SECRETpip",
    },
    Token {
        host: "maven.acme.test",
        file: "~/.m2/settings.xml",
        secret: "SECRETmaven",
    },
];

impl Token {
    fn is_in(&self, text: &str) -> bool {
        text.contains(self.secret) || text.contains(&base64_encode(format!("ada:{}", self.secret)))
    }
}

/// Generates a random home, and the arguments that follow `run`.
fn case(dialect: &str, seed: u64) -> (Home, Vec<String>) {
    let (mut home, mut dice) = (Home::new(), Dice(seed));
    profiles::furnish(&mut home);
    home.file(
        TOKENS[1].file,
        "[global]\nextra-index-url = https://ada:SECRETpip@pypi.acme.test/simple\n",
    );
    for marker in dice.some_of(&[&["package.json", "requirements.txt", "pom.xml"]], 2) {
        fs::remove_file(home.path(WORKDIR).join(marker)).unwrap();
    }
    let (profile, _) = Pen::for_dialect(dialect, &profiles::random(dialect, &mut dice), &mut dice);
    home.file(profiles::place(dialect), &profile)
        .set("PATH", "<HOME>/bin:/usr/bin:/bin");
    for program in [
        format!("~/bin/{dialect}"),
        "~/claude/versions/2.1.358".to_owned(),
    ] {
        home.file(&program, RECORDER);
        fs::set_permissions(home.path(&program), fs::Permissions::from_mode(0o755)).unwrap();
    }

    let options = [
        "--login all",
        "--login npm.acme.test",
        "--expose pypi.acme.test",
        "--expose maven.acme.test",
        "--fail-closed",
    ];
    let options = Vec::from_iter(dice.some_of(&[&options], 3)).join(" ");
    let mut words: Vec<String> = format!("--sandbox {dialect} {options} --")
        .split_whitespace()
        .map(str::to_owned)
        .collect();
    let launcher = profiles::launcher(dialect, &mut home, &mut dice);
    words.extend(launcher.into_iter().map(|word| word.into_string().unwrap()));
    (home, words)
}

/// Loads the sandbox that the recorded arguments would start, from the files on disk.
fn launched(dialect: &str, home: &Home, machine: &Machine) -> Sandbox {
    let request = Query {
        launcher: home
            .read("~/../words")
            .split_terminator('\0')
            .map(OsString::from)
            .collect(),
        named: sandbox::DIALECTS
            .into_iter()
            .find(|known| known.name == dialect),
        is_run: true,
        ..Query::default()
    };
    Sandbox::load(request, machine).unwrap()
}

/// Asserts that each token took the reported route in one random case. Returns the routes.
fn assert_routes_match_report(dialect: &str, seed: u64) -> Vec<String> {
    let (home, words) = case(dialect, seed);
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let dry = home.run(&[&["run", "--dry-run", "--json"], words.as_slice()].concat());
    let run = home.run(&[&["run"], words.as_slice()].concat());
    let case = format!(
        "{dialect}, seed {seed}: {words:?}\n{}\n{}",
        home.read(profiles::place(dialect)),
        run.said()
    );
    assert_eq!((dry.status, run.status), (Some(0), Some(0)), "{case}");
    let report: serde_json::Value = serde_json::from_str(&dry.stdout).unwrap();

    let variables = home.read("~/../variables");
    let variables: Vec<(&str, &str)> = variables
        .lines()
        .filter_map(|line| line.split_once('='))
        .collect();
    let machine = Machine {
        home: home.path("~"),
        workdir: home.path(WORKDIR),
        env: variables
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect(),
        real_workdir: None,
        files: std::rc::Rc::new(Disk::default()),
        is_macos: false,
        is_root: rustix::process::geteuid().is_root(),
        programs: Default::default(),
    };
    let policy = launched(dialect, &home, &machine).policy;
    let public = [
        dry.said(),
        run.said(),
        home.read("~/../words"),
        home.text_below("~/.local"),
        home.text_below("~/.cache"),
    ]
    .concat();
    assert!(!public.contains("SECRETsetting"), "{case}");

    let mut routes = Vec::new();
    for token in TOKENS {
        assert!(!token.is_in(&public), "{}; {case}", token.host);
        let holders: Vec<&str> = variables
            .iter()
            .filter(|(_, value)| token.is_in(value))
            .map(|(name, _)| *name)
            .collect();
        let seen = if policy.exposure(&home.path(token.file)).is_some() {
            "file"
        } else if holders
            .iter()
            .any(|name| policy.variable(name).is_none() && policy.masked_variable(name).is_none())
        {
            "variable"
        } else if holders.is_empty() && !token.is_in(&home.read("~/../pipes")) {
            "none"
        } else {
            "proxy"
        };
        let logins = report["logins"].as_array().unwrap();
        let route = logins
            .iter()
            .find(|login| login["host"] == token.host)
            .unwrap()["route"]
            .as_str()
            .unwrap();
        assert_eq!(seen, route, "{} in {holders:?}; {case}", token.host);
        if route == "proxy" {
            for name in &holders {
                assert_eq!(policy.way_to_command(name), None, "{name}; {case}");
            }
        }
        let was_asked = words
            .windows(2)
            .any(|pair| pair == ["--expose", token.host]);
        assert!(route != "variable" || was_asked, "{}; {case}", token.host);
        routes.push(route.to_owned());
    }
    routes
}

#[test]
fn a_token_is_only_where_the_report_says() {
    let mut routes = Vec::new();
    for dialect in DIALECTS {
        routes.extend((0..SEEDS).flat_map(|seed| assert_routes_match_report(dialect, seed)));
    }
    for route in ["proxy", "variable", "file", "none"] {
        let count = routes.iter().filter(|seen| *seen == route).count();
        assert!(count >= 10, "only {count} logins took the route {route}");
    }
}
