//! Tests that the report's advice, `--fix` and `run` make the same decisions for the same home,
//! profile and options.

use std::collections::BTreeSet;
use std::ffi::OsString;

use registry_preflight::machine::{Disk, Machine};
use registry_preflight::sandbox::{self, Launch, LaunchFile, Query, Sandbox};
use registry_preflight::secret::Host;

use crate::support::dice::Dice;
use crate::support::profiles::{self, DIALECTS, PRIVATE_HOSTS, PROJECTS_HOST, Pen};
use crate::support::{Home, WORKDIR};

const SEEDS: u64 = 16;
const FILES: [&str; 3] = ["~/.npmrc", "~/.config/pip/pip.conf", "~/.m2/settings.xml"];

/// The hosts that a sandbox blocks, and the registry files that it hides.
fn decisions(sandbox: &Sandbox, machine: &Machine) -> BTreeSet<&'static str> {
    let hosts =
        PRIVATE_HOSTS
            .into_iter()
            .chain([PROJECTS_HOST, "registry.npmjs.org", "extra.test"]);
    let blocked = hosts.filter(|host| sandbox.policy.host(&Host::parse(host).unwrap()).is_some());
    let hidden = FILES
        .into_iter()
        .filter(|file| sandbox.policy.exposure(&machine.absolute(file)).is_none());
    blocked.chain(hidden).collect()
}

fn load(dialect: &str, machine: &Machine, words: &[&str]) -> Sandbox {
    let named = sandbox::DIALECTS
        .into_iter()
        .find(|known| known.name == dialect);
    let launcher = words.iter().map(OsString::from).collect();
    Sandbox::load(
        Query {
            launcher,
            named,
            is_run: true,
            ..Query::default()
        },
        machine,
    )
    .unwrap()
}

/// Returns the sandbox that `run` would start, rebuilt from the arguments and files of a dry run.
/// Returns `None` if the dry run withholds any of them.
fn under_run(home: &Home, before: &Sandbox, words: &[&str]) -> Option<Sandbox> {
    let report = home.report(&[&["run", "--dry-run"], words].concat()).0;
    let words: Vec<OsString> = report["launch"]["command"]
        .as_array()
        .unwrap()
        .iter()
        .map(|word| word.as_str().unwrap().into())
        .collect();
    let mut launch = Launch::from(words.clone());
    for (name, text) in report["launch"]["files"].as_object().unwrap() {
        // The JSON does not show a file that may hold a secret.
        launch.files.push(LaunchFile {
            name: name.clone(),
            text: text.as_str()?.to_owned(),
            is_piped: false,
            must_be_regular: false,
        });
        if let Some(path) = words
            .iter()
            .map(std::path::Path::new)
            .find(|word| word.ends_with(name))
        {
            launch.folder = path.parent().unwrap().to_owned();
        }
    }
    (!words.contains(&"…".into())).then(|| before.read_back(&launch).unwrap())
}

#[test]
fn advice_fix_and_run_allow_the_same_hosts_and_hide_the_same_files() {
    let (mut compared, mut changed) = (0, 0);
    for dialect in DIALECTS {
        for seed in 0..SEEDS {
            let (mut home, mut dice) = (Home::new(), Dice(seed));
            profiles::furnish(&mut home);
            let (profile, _) =
                Pen::for_dialect(dialect, &profiles::random(dialect, &mut dice), &mut dice);
            home.file(profiles::place(dialect), &profile)
                .set("T", "SECRETforwarded");
            let place = home.fill(&profiles::place(dialect).replace('~', "<HOME>"));
            let launcher: &[&str] = match dialect {
                "omac" => &["omac", "sandbox", "run", "--", "true"],
                "nono" => &["nono", "run", "--profile", &place, "--", "true"],
                "srt" => &["srt", "--", "true"],
                _ => &[dialect],
            };
            let options: &[&str] = [
                &[][..],
                &["--token", "npm.acme.test=T"],
                &["--allow-host", "extra.test"],
            ][seed as usize % 3];
            let machine = Machine {
                home: home.path("~"),
                workdir: home.path(WORKDIR),
                env: home.env.clone().into_iter().collect(),
                real_workdir: None,
                files: std::rc::Rc::new(Disk::default()),
                is_macos: false,
                is_root: false,
                programs: Default::default(),
            };
            let case = format!("{dialect}, seed {seed}, {options:?}:\n{profile}");
            let before = load(dialect, &machine, launcher);
            let at_first = decisions(&before, &machine);
            let Some(by_run) = under_run(&home, &before, &[options, launcher].concat()) else {
                continue;
            };
            let by_run = decisions(&by_run, &machine);

            // `run` must allow every host that the report says it will.
            let report = home.report(&["--sandbox", dialect]);
            for finding in report
                .findings()
                .iter()
                .filter(|finding| finding["id"] == "host-blocked")
            {
                let (host, fix) = (
                    finding["host"].as_str().unwrap(),
                    finding["fixes"][0].as_str().unwrap(),
                );
                if fix.starts_with("registry-preflight run") && !fix.contains("--allow-host") {
                    assert!(!by_run.contains(host), "{host}; {case}");
                }
            }
            let advised: BTreeSet<&str> = report.0["needs"]["hosts"]
                .as_array()
                .unwrap()
                .iter()
                .map(|host| host.as_str().unwrap())
                .collect();
            for host in at_first
                .difference(&by_run)
                .filter(|host| **host != "extra.test")
            {
                assert!(
                    dialect == "nono" || advised.contains(host),
                    "{host}; {case}"
                );
            }

            // omac has no flag that turns its network on, so only the profile can take that edit.
            if dialect == "omac" && profile.contains("blocked") && options.contains(&"--allow-host")
            {
                continue;
            }
            let fix =
                home.run(&[&["--fix", "--sandbox", dialect], options, &["--"], launcher].concat());
            if fix.status == Some(0)
                && !fix.stdout.contains("Nothing was changed")
                && !profile.contains("trust_level")
            {
                assert_eq!(
                    decisions(&load(dialect, &machine, launcher), &machine),
                    by_run,
                    "{case}\n{}",
                    fix.said()
                );
                compared += 1;
                changed += u64::from(by_run != at_first);
            }
        }
    }
    assert!(
        compared > 3 * SEEDS && changed > SEEDS,
        "{compared} were compared, and {changed} changed"
    );
}
