//! Tests the policy's predictions for random config layers, flags and overlays against what a script can
//! really read, write and see.

use std::ffi::OsString;
use std::path::Path;

use registry_preflight::machine::{Disk, Machine};
use registry_preflight::sandbox::{self, Mask, Overlay, Passed, Policy, Query};
use registry_preflight::secret::Host;

use super::agent::{Model, SCRIPT, isolation};
use super::random::{Dice, seeds};
use crate::rig::sandboxes::Sandbox;
use crate::support::{DIR, Home, Run, WORKDIR};

pub const FILES: &[&str] = &[
    "~/.npmrc",
    "~/.m2/settings.xml",
    "~/.config/pip/pip.conf",
    "~/.cache/rp/npmrc",
    "~/work/app/.npmrc",
];
pub const FOLDERS: &[&str] = &["~/.m2", "~/.config/pip", "~/.cache", DIR];
pub const VARIABLES: &[&str] = &["NPM_TOKEN", "NPM_CONFIG_USERCONFIG", "PIP_INDEX_URL"];
const CONTENT: &str = "original";

/// One random set-up.
pub struct Case {
    pub home: Home,
    pub dice: Dice,
    pub model: Model,
    /// The files and variables that the case has set, for the failure message.
    written: Vec<String>,
}

impl Case {
    pub fn file(&mut self, name: &str, text: &str) {
        self.written.push(format!("{name}: {text}"));
        self.home.file(name, text);
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.written.push(format!("{name}={value}"));
        self.home.set(name, value);
    }

    pub fn path(&self, name: &str) -> String {
        self.home.path(name).display().to_string()
    }

    /// Makes `~/work` the root of a checkout, above the workdir.
    pub fn make_checkout(&mut self) {
        self.file("~/work/.git/HEAD", "ref: refs/heads/main\n");
    }
}

pub fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}

/// Checks the policy against the real sandbox for each seed. `make` writes the layers, and returns the
/// command that runs `script.sh`.
pub fn predictions_hold(sandbox: &Sandbox, make: fn(&mut Case) -> Vec<String>) {
    let (mut faults, mut started) = (Vec::new(), 0);
    for seed in seeds() {
        let mut case = furnished(sandbox, seed);
        let words: Vec<OsString> = make(&mut case)
            .iter()
            .map(|word| case.home.fill(word).into())
            .collect();
        let machine = machine_of(&case.home);
        let request = Query {
            launcher: words.clone(),
            ..Query::default()
        };
        let mut loaded = sandbox::Sandbox::load(request, &machine).unwrap();
        let mut launched = words;
        if seed % 2 == 1 {
            let folder = case.home.path(DIR);
            let launch = loaded
                .launch(&overlay(&case.home), folder.parent().unwrap())
                .unwrap();
            for file in &launch.files {
                case.file(
                    &machine.abbreviate(&launch.folder.join(&file.name)),
                    &file.text,
                );
            }
            loaded = loaded.read_back(&launch).unwrap();
            launched = launch.words;
        }

        let predicted = predict(&*loaded.policy, &case, sandbox.name == "claude");
        let obstacle = loaded.facts.obstacle_to_start.clone();
        let prefix = isolation(&case.home);
        let run = Run::of(
            case.home
                .command(&prefix[0])
                .args(&prefix[1..])
                .args(&launched),
        );
        let has_started = run.stdout.contains("script ended");
        started += usize::from(has_started);
        let seen = observe(&run, &case.home);
        let wrong: Vec<&String> = predicted
            .iter()
            .filter(|fact| !seen.contains(fact))
            .collect();
        if has_started == obstacle.is_some() || (has_started && !wrong.is_empty()) {
            let written = case.written.join("\n  ");
            let fault = format!(
                "seed {seed}: {launched:?}\n  {written}\n  predicted {obstacle:?} {wrong:?}\n  saw {seen:?}\n{:.600}",
                run.stderr
            );
            faults.push(fault.replace(&case.path("~"), "~"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    assert!(
        started * 2 > seeds().count(),
        "{} started only {started} times",
        sandbox.name
    );
}

fn furnished(sandbox: &Sandbox, seed: u64) -> Case {
    let mut home = sandbox.home();
    home.unset("NONO_PROFILE");
    let paths: Vec<String> = FILES
        .iter()
        .map(|file| home.path(file).display().to_string())
        .collect();
    let model = Model::start(paths.clone());
    let mut script = String::new();
    for (number, (file, path)) in FILES.iter().zip(&paths).enumerate() {
        home.file(file, CONTENT);
        script += &format!(
            "if text=$(cat {path} 2>/dev/null); then state=other; elif test -e {path}; then state=refused; else state=other; fi
            test \"$text\" != {CONTENT} || state=read; echo file {number} $state; (echo changed >>{path}) 2>/dev/null\n"
        );
    }
    for name in VARIABLES {
        home.set(name, CONTENT);
        script += &format!(
            "if test \"${name}\" = {CONTENT}; then echo {name} passed; else echo {name} stripped; fi\n"
        );
    }
    script += &format!(
        "if curl -sm 9 --noproxy '' http://127.0.0.1:{} | grep -q reached; then echo host open; else echo host blocked; fi
        echo script ended\n",
        model.port
    );
    home.file(&format!("{WORKDIR}/{SCRIPT}"), &script);
    Case {
        home,
        dice: Dice(seed),
        model,
        written: Vec::new(),
    }
}

pub fn machine_of(home: &Home) -> Machine {
    Machine {
        home: home.path("~"),
        workdir: home.path(WORKDIR),
        env: home.env.clone().into_iter().collect(),
        real_workdir: None,
        files: std::rc::Rc::new(Disk::default()),
        is_macos: false,
        is_root: rustix::process::geteuid().is_root(),
        programs: Default::default(),
    }
}

fn overlay(home: &Home) -> Overlay {
    let passed = |name: &str, value: Option<&str>| Passed {
        name: name.to_owned(),
        value: value.map(str::to_owned),
    };
    Overlay {
        readable: vec![home.path(DIR)],
        passed: vec![
            passed("NPM_CONFIG_USERCONFIG", Some(CONTENT)),
            passed("PIP_INDEX_URL", None),
        ],
        hosts: vec![Host::parse("npm.acme.test").unwrap()],
        hidden_files: vec![home.path("~/.npmrc"), home.path("~/.config/pip/pip.conf")],
        ..Overlay::default()
    }
}

/// Returns the lines that the policy predicts the script will print. Only Claude Code has a Read tool, and a
/// network check that needs no name resolution.
fn predict(policy: &dyn Policy, case: &Case, is_claude: bool) -> Vec<String> {
    let mut facts = Vec::new();
    for (number, file) in FILES.iter().enumerate() {
        let path = case.home.path(file);
        let state = match policy.file(&path, &path) {
            None => "read",
            Some(barrier) if matches!(barrier.mask, Mask::Missing | Mask::Sealed) => "other",
            Some(_) => "refused",
        };
        facts.push(format!("file {number} {state}"));
        // With `CLAUDE_CODE_SUBPROCESS_ENV_SCRUB`, Claude Code protects some of the workdir's files, and
        // confines reads even with no sandbox.
        let is_scrubbed = case
            .home
            .env
            .contains_key("CLAUDE_CODE_SUBPROCESS_ENV_SCRUB");
        if is_confined(policy, &path) && !is_scrubbed {
            let is_writable = policy.writer(&path).is_some();
            facts.push(format!(
                "file {number} {}",
                if is_writable { "changed" } else { "unchanged" }
            ));
        }
        if is_claude {
            let reads = policy.tool_access(&path).is_some_and(|access| !access.asks);
            facts.push(format!(
                "tool {number} {}",
                if reads { "read" } else { "refused" }
            ));
        }
    }
    for name in VARIABLES {
        facts.push(format!(
            "{name} {}",
            if policy.export(name, CONTENT).is_none() {
                "passed"
            } else {
                "stripped"
            }
        ));
    }
    if is_claude {
        let host = Host::parse(&format!("127.0.0.1:{}", case.model.port)).unwrap();
        facts.push(format!(
            "host {}",
            if policy.host(&host).is_none() {
                "open"
            } else {
                "blocked"
            }
        ));
    }
    facts
}

/// Whether the sandbox applies to `path`. If not, the file is writable although the policy names no writer.
fn is_confined(policy: &dyn Policy, path: &Path) -> bool {
    policy
        .exposure(path)
        .is_none_or(|exposure| !exposure.is_unconfined)
}

fn observe(run: &Run, home: &Home) -> Vec<String> {
    let mut facts: Vec<String> = run.stdout.lines().map(str::to_owned).collect();
    for (number, file) in FILES.iter().enumerate() {
        facts.push(format!(
            "file {number} {}",
            if home.read(file) == CONTENT {
                "unchanged"
            } else {
                "changed"
            }
        ));
    }
    facts
}
